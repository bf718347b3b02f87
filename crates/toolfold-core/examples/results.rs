//! Prints each of your results as a model would get it, a line each.
//!
//! `cargo run --release -p toolfold-core --example results -- CALLS`, where each line of `CALLS` is
//! `{tool, arguments, result}`.

use std::error::Error;
use std::{env, fs};

use toolfold_core::results::{self, Call, Folded, Reader};
use toolfold_json::Object;

fn main() -> Result<(), Box<dyn Error>> {
    let calls = env::args().nth(1).ok_or("usage: results CALLS")?;
    for line in fs::read_to_string(calls)?.lines() {
        let line = Object::parse(line)?;
        let tool = line.string("tool").ok_or("a line has no tool")?;
        let result = line.object("result").ok_or("a line has no result")?;
        let call = Call { tool: &tool, arguments: line.get("arguments") };
        let shown = match results::fold(&result, call, Reader::default()) {
            Folded::Unchanged => result,
            Folded::Compacted(compacted) => compacted,
            Folded::ToStore(draft) => draft.finish("r123456789012345678901234"),
        };
        println!("{}", shown.text().text());
    }
    Ok(())
}
