//! MCP on the wire: raw JSON-RPC, both protocol eras, and the transports on either side.
//!
//! This is the only crate that knows about eras. Code above it implements a [`host::Service`] and
//! calls an [`upstream::Connection`], and both look the same whichever revision the other end speaks.

mod error;
pub mod headers;
pub mod host;
pub mod http;
mod lines;
mod log_level;
mod message;
mod outbox;
mod outline;
mod revision;
mod roots;
mod signer;
pub mod sse;
mod trace;
pub mod upstream;

pub use error::RpcError;
pub use host::Host;
pub use log_level::LogLevel;
pub use message::{Fault, Malformed, Message, Notification, Request, Response};
pub use revision::Revision;
pub use signer::Signer;
pub use toolfold_json::{Json, Object, capacity};
pub use trace::{Watch, Watcher};

/// The draft extension by which a server describes its groups of tools.
pub const GROUPS_EXTENSION: &str = "io.modelcontextprotocol/groups";
/// The extension that carries tasks from revision 2026-07-28 on.
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// 128 random bits as hexadecimal digits, for names that must not be guessed.
pub fn random_token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("every supported system has a source of randomness");
    format!("{:032x}", u128::from_le_bytes(bytes))
}

/// How Toolfold names itself to hosts and upstreams.
fn implementation() -> Json {
    Json::literal(concat!(r#"{"name":"toolfold","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#))
}
