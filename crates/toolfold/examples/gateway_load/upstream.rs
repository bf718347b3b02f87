//! A stateless MCP server that answers at once.

use std::net::{Ipv4Addr, SocketAddr};

use serde::Deserialize;
use serde_json::{json, value::RawValue};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpSocket, TcpStream},
    runtime::Handle,
    task::block_in_place,
};

use crate::{logins, messages};

/// What every call returns.
pub(crate) const ANSWER: &str = "SHOP-42: The checkout page is slow (open)";
/// Reading more would delay the answers to others, which is not the gateway's doing.
const LARGE_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct Request<'a> {
    id: &'a RawValue,
    method: &'a str,
}

pub(crate) fn start(runtime: &Handle) -> anyhow::Result<SocketAddr> {
    let _inside = runtime.enter();
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(4096)?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    Ok(address)
}

async fn serve(mut stream: TcpStream) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    let mut buffer = Vec::new();
    loop {
        let (head, body) = messages::read(&mut stream, &mut buffer).await?;
        if let Some(answer) = logins::answer(head) {
            stream.write_all(answer.as_bytes()).await?;
            continue;
        }
        let parse = || serde_json::from_str(body);
        let Request { id, method } =
            if body.len() > LARGE_BYTES { block_in_place(parse) } else { parse() }?;
        let result = match method {
            "tools/call" => {
                format!(
                    r#"{{"resultType":"complete","content":[{{"type":"text","text":"{ANSWER}"}}]}}"#
                )
            }
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
                    .to_string()
            }
            _ if head.starts_with("POST /big") => big_listing(),
            _ => {
                let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
                let annotations = json!({"readOnlyHint": true});
                let tool = json!({"name": "get_ticket", "inputSchema": schema, "annotations": annotations});
                json!({"tools": [tool]}).to_string()
            }
        };
        let response = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
        stream.write_all(messages::with_json("HTTP/1.1 200 OK\r\n", &response).as_bytes()).await?;
    }
}

/// A thousand tools, which is about the most that a real server has.
fn big_listing() -> String {
    let words = |text: &'static str| text.split(' ');
    let mut tools = Vec::new();
    for verb in words("list get create update delete search close move copy watch") {
        for owner in words("issue project member team board sprint release page file build") {
            for part in words("comment label link event rule field note alert tag log") {
                tools.push(json!({
                    "name": format!("{verb}_{owner}_{part}"),
                    "description": format!("Lets you {verb} an open {part} of the given {owner}."),
                    "inputSchema": {"type": "object", "properties": {owner: {"type": "string"}}},
                }));
            }
        }
    }
    json!({"tools": tools}).to_string()
}
