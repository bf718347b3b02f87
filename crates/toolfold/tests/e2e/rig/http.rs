//! An HTTP server on loopback whose every byte the test decides, so that it can misbehave.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use serde_json::{Value, json};

use super::{PATIENCE, Script};

/// One request, and its connection, which closes when this is dropped.
pub(crate) struct HttpExchange {
    pub(crate) method: String,
    /// With the query.
    pub(crate) path: String,
    /// By lower-case name.
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: String,
    /// The body as it came, which may be no text.
    pub(crate) bytes: Vec<u8>,
    /// The body, if it is JSON.
    pub(crate) json: Value,
    socket: TcpStream,
}

/// Gives the server's origin, such as `http://127.0.0.1:40123`.
pub(crate) fn http_server(handler: impl Fn(HttpExchange) + Send + Sync + 'static) -> String {
    let (listener, handler) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handler));
    let origin = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming() {
            let handler = handler.clone();
            thread::spawn(move || HttpExchange::read(socket.unwrap()).map(&*handler));
        }
    });
    origin
}

impl HttpExchange {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The body ends when the connection does, so more can be written after it.
    pub(crate) fn respond(&self, status: u16, headers: &[(&str, &str)], body: &str) {
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        self.write(format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}"));
    }

    pub(crate) fn write(&self, bytes: impl AsRef<[u8]>) {
        (&self.socket).write_all(bytes.as_ref()).ok();
    }

    pub(crate) fn begin_events(&self, first: &str) {
        self.respond(200, &[("content-type", "text/event-stream")], first);
    }

    /// Waits for the client to hang up.
    pub(crate) fn is_closed_by_client(&self) -> bool {
        self.socket.set_read_timeout(Some(PATIENCE)).unwrap();
        (&self.socket)
            .read(&mut [0])
            .map_or_else(|it| it.kind() == ErrorKind::ConnectionReset, |count| count == 0)
    }

    /// The response that `script` gives to this request, if it gives one.
    pub(crate) fn scripted(&self, script: &Script) -> Option<Value> {
        let (member, value) = script.outcome(&self.body, &self.json)?;
        Some(json!({"jsonrpc": "2.0", "id": self.json["id"], member: value}))
    }

    /// Acts as a Streamable HTTP server that follows `script`, pretty-prints and has no GET stream.
    pub(crate) fn follow(&self, script: &Script, headers: &[(&str, &str)]) {
        match self.scripted(script) {
            Some(response) => {
                let headers = [headers, &[("content-type", "application/json")]].concat();
                self.respond(200, &headers, &format!("{response:#}"));
            }
            None => self.respond(if self.method == "POST" { 202 } else { 405 }, &[], ""),
        }
    }

    fn read(socket: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(socket.try_clone().ok()?);
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let mut start = head.first()?.split(' ').map(str::to_owned);
        let named = head[1..].iter().filter_map(|line| line.split_once(':'));
        let headers: BTreeMap<_, _> =
            named.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        let mut bytes = Vec::new();
        reader.take(length).read_to_end(&mut bytes).ok()?;
        let body = String::from_utf8_lossy(&bytes).into_owned();
        let json = serde_json::from_str(&body).unwrap_or_default();
        Some(Self {
            method: start.next()?,
            path: start.next()?,
            headers,
            body,
            bytes,
            json,
            socket,
        })
    }
}
