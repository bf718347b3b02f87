//! MCP on the wire for Toolfold: raw JSON-RPC, both protocol eras, stdio and HTTP.
