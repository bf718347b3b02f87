//! What must hold for any input to Toolfold's parsers.
//!
//! toolfold-wire's parsers are compiled from their own files. That reaches its private line reader,
//! and leaves its HTTP and TLS stack out of the instrumented build.

pub mod envelope;
pub mod events;
pub mod openapi;
pub mod results;
pub mod schema;

#[expect(dead_code, reason = "only the parsers are used")]
#[path = "../../crates/toolfold-wire/src"]
mod wire {
    pub(crate) mod error;
    pub(crate) mod headers;
    pub(crate) mod lines;
    pub(crate) mod message;
    pub(crate) mod outline;
    pub(crate) mod sse;
}

use toolfold_json::{Json, Object, capacity};
use wire::{
    error::RpcError,
    message::{Fault, Malformed, Message},
    outline,
};

/// Cuts `input` into chunks whose lengths follow from its own bytes, so that the fuzzer steers them.
fn chunks(mut input: &[u8]) -> Vec<&[u8]> {
    let mut chunks = Vec::new();
    while let Some(first) = input.first() {
        let length = (usize::from(*first) + chunks.len()) % 9 + 1;
        chunks.extend(input.split_off(..length.min(input.len())));
    }
    chunks
}
