//! Reads an OpenAPI document, and prints how long that took, what was skipped, and some tools.
//!
//! `cargo run --release -p toolfold-openapi --example read_document FILE [TOOL...]`

use std::error::Error;
use std::time::Instant;

use toolfold_json::Object;
use toolfold_openapi::{Access, read};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let document = std::fs::read(arguments.next().ok_or("name a document")?)?;
    let wanted: Vec<String> = arguments.collect();
    let access = Access { base_url: Some("http://localhost".parse()?), ..Access::default() };

    let began = Instant::now();
    let service = read(document, &access).map_err(|error| error.to_string())?;
    eprintln!(
        "{} tools, {} skipped, {} groups, {} KB, {} ms",
        service.tools.len(),
        service.skipped.len(),
        service.groups.len(),
        service.tools.iter().map(|tool| tool.get().len()).sum::<usize>() / 1000,
        began.elapsed().as_millis(),
    );
    for skipped in &service.skipped {
        eprintln!("{skipped}");
    }
    for tool in service.tools.iter().filter(|_| !wanted.is_empty()) {
        let definition = Object::parse(tool.get())?;
        let name = definition.string("name").unwrap_or_default();
        if wanted.iter().any(|wanted| wanted == "*" || *wanted == name) {
            println!("{tool}");
        }
    }
    Ok(())
}
