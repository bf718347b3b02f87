//! The official Rust SDK as both host and server, across eras and transports.

use std::{borrow::Cow, sync::Arc};

use hyper_util::rt::TokioIo;
use rmcp::{
    ClientLifecycleMode, ClientServiceExt, ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
        PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, TokioChildProcess,
        streamable_http_server::session::local::LocalSessionManager,
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
};

use crate::rig::{Era, Rig, assert_mentions};

/// Speaks only the revisions of one era, and says in each result which one it was called in.
#[derive(Clone)]
struct Adder(Era);

impl ServerHandler for Adder {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![version(self.0)].into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = json!({"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}});
        Ok(ListToolsResult::with_all_items(vec![typed(
            json!({"name": "add", "description": "Add two numbers.", "inputSchema": schema}),
        )]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let sum: i64 = call.arguments.unwrap().values().filter_map(Value::as_i64).sum();
        Ok(CallToolResult::structured(json!({"sum": sum, "revision": context.protocol_version()}))
            .into())
    }
}

fn version(era: Era) -> ProtocolVersion {
    match era {
        Era::Handshake => ProtocolVersion::V_2025_11_25,
        Era::Stateless => ProtocolVersion::V_2026_07_28,
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

async fn over_stdio(server: Adder) -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let entry = Rig::stand_in_entry(listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let (server, (reader, writer)) = (server.clone(), socket.into_split());
            tokio::spawn(async move {
                let mut reader = BufReader::new(reader);
                reader.read_line(&mut String::new()).await.unwrap();
                server.serve((reader, writer)).await.ok()?.waiting().await.ok()
            });
        }
    });
    entry
}

async fn over_http(server: Adder) -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let entry = json!({"url": format!("http://{}/mcp", listener.local_addr().unwrap())});
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        sessions,
        StreamableHttpServerConfig::default(),
    );
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let service = service.clone();
            let answer = hyper::service::service_fn(move |request| {
                let service = service.clone();
                async move { Ok::<_, std::convert::Infallible>(service.handle(request).await) }
            });
            tokio::spawn(
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(TokioIo::new(socket), answer),
            );
        }
    });
    entry
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_tool_is_found_and_called_in_every_pairing_of_eras_and_transports() {
    let mut rig = Rig::new();
    let mut servers = Vec::new();
    for era in Era::BOTH {
        for (transport, entry) in
            [("stdio", over_stdio(Adder(era)).await), ("http", over_http(Adder(era)).await)]
        {
            let name = format!("{transport}-{era:?}").to_lowercase();
            rig.entry(&name, entry);
            servers.push((name, era));
        }
    }
    rig.sync();
    let stateless =
        ClientLifecycleMode::Discover { preferred_versions: vec![version(Era::Stateless)] };
    for lifecycle in [ClientLifecycleMode::Initialize, stateless] {
        let proxy =
            TokioChildProcess::new(tokio::process::Command::from(rig.command(&["serve"]))).unwrap();
        let host = ().serve_with_lifecycle(proxy, lifecycle).await.unwrap();
        assert_eq!(host.list_all_tools().await.unwrap().len(), 4);
        for (server, era) in &servers {
            let ask = json!({"name": "activate_mcp_tools", "arguments": {"query": "add numbers", "group": server}});
            let (found, id) = (host.call_tool(typed(ask)).await.unwrap(), format!("{server}__add"));
            assert_mentions(&found.content[0].as_text().unwrap().text, &[&id, "b?: integer"]);
            let call = json!({"name": "call_write_tool", "arguments": {"name": id, "arguments": {"a": 40, "b": 2}}});
            let result = host.call_tool(typed(call)).await.unwrap();
            assert_eq!(
                result.structured_content,
                Some(json!({"sum": 42, "revision": version(*era)})),
                "{server}"
            );
        }
        host.cancel().await.unwrap();
    }
}
