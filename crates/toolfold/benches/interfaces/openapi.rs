//! What a REST service costs, by the operations in its OpenAPI document.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::json;

use crate::{
    documents::{self, FIRST_OPERATION},
    front::Interface,
    installation::Installation,
    measure,
    report::{Report, Size},
};

const OPERATIONS: [usize; 4] = [10, 100, 1000, 10_000];
const STEPS: [&str; 3] = ["First start and call", "Later start", "Call"];

/// A document's name, how to write it for so many operations, and what it is served through.
type Kind = (&'static str, fn(usize) -> String, &'static [Interface]);

const KINDS: [Kind; 3] = [
    ("JSON", |size| format!("{:#}", documents::generate(size, 0)), &Interface::ALL),
    ("YAML", yaml, &[Interface::Stdio]),
    ("linked schemas", |size| documents::generate(size, 3).to_string(), &[Interface::Stdio]),
];

pub(crate) fn print(report: &mut Report) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            thread::spawn(move || serve(&stream));
        }
    });
    let sizes = OPERATIONS.map(|operations| Size::Count(operations, "operations"));
    let mut table = report.table("OpenAPI", "ms", &sizes, &[]);
    for (kind, write, interfaces) in KINDS {
        let documents = OPERATIONS.map(write);
        for interface in interfaces {
            let columns = documents.iter().map(|document| steps(*interface, document, address));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            for (position, step) in STEPS.iter().enumerate() {
                let times: Vec<_> = columns.iter().map(|times| Some(times[position])).collect();
                table.row(&format!("{step}, {kind}, {interface}"), &times, &[]);
            }
        }
    }
    Ok(())
}

/// A time for each of [`STEPS`]. The first call is what waits until the whole document is read.
fn steps(interface: Interface, document: &str, address: SocketAddr) -> Result<[Duration; 3]> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, document)?;
    let entry = json!({"openapi": file.path(), "baseUrl": format!("http://{address}")});
    let installation = Installation::with_config(&[], json!({"mcpServers": {"rest": entry}}))?;

    let began = Instant::now();
    let mut front = interface.start(&installation)?;
    let message = front.message(&format!("rest__{FIRST_OPERATION}"), r#"{"page":2}"#);
    front.send(&message)?;
    let first = began.elapsed();
    let call = measure::time(|| front.send(&message))?;
    drop(front);

    let began = Instant::now();
    let _front = interface.start(&installation)?;
    Ok([first, began.elapsed(), call])
}

fn yaml(operations: usize) -> String {
    let mut text = String::new();
    documents::write_yaml(&documents::generate(operations, 0), "", &mut text);
    text
}

/// Answers each request on a connection with an empty list. None has a body.
fn serve(mut stream: &TcpStream) -> Result<()> {
    for line in BufReader::new(stream).lines() {
        if line?.is_empty() {
            stream.write_all(
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 2\r\n\r\n[]",
            )?;
        }
    }
    Ok(())
}
