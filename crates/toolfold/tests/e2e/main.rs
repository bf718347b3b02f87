//! The binary, from outside: each module is one behaviour.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod rig;
mod transit;
