//! An MCP proxy that shows the model a line per group of tools and loads only what it needs.
fn main() {}
