//! A stateless MCP server that answers at once.

use std::net::{Ipv4Addr, SocketAddr};

use serde::Deserialize;
use serde_json::{json, value::RawValue};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpSocket, TcpStream},
};

use crate::messages;

/// What every call returns.
pub(crate) const ANSWER: &str = "SHOP-42: The checkout page is slow (open)";

#[derive(Deserialize)]
struct Request<'a> {
    id: &'a RawValue,
    method: &'a str,
}

pub(crate) fn start() -> anyhow::Result<SocketAddr> {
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
        let (_, body) = messages::read(&mut stream, &mut buffer).await?;
        let Request { id, method } = serde_json::from_str(body)?;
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
