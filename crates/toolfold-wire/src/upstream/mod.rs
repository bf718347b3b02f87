//! The side that we call. A [`Connection`] speaks either era over any transport.

mod call;
mod connection;
mod endpoint;
mod excerpt;
mod failure;
mod legacy_sse;
mod line;
mod opening;
mod options;
mod posting;
mod process;
mod remote_client;
mod reopening;
mod reply;
mod rest;
mod rooting;
mod rounds;
mod sent_tokens;
mod streamable;
mod subscriptions;
mod switchboard;
mod transport;
mod tree;
#[cfg(unix)]
mod warden;

pub use call::{Call, Guard};
pub use connection::Connection;
pub use endpoint::{Credentials, Endpoint, Program, Remote};
pub use failure::Failure;
pub use opening::Greeting;
pub use options::{Listener, Options};
pub use rest::{RestService, Translator};
