//! Tools and activations in the requests of four model APIs.
//!
//! A [`Dialogue`] is a conversation without its servers: it is handed the catalog, shapes each
//! request and reads each response. There is no I/O, async, clock or chance here, so the same state,
//! catalog and calls give the same bytes. `toolfold-client` adds the servers and HTTP.
//!
//! A [`Fold`] serves an agent that keeps its own tools and history: it rewrites the agent's requests.
//!
//! ```
//! use std::sync::Arc;
//! use toolfold_core::{Catalog, Listing, Mode, Rules, Server};
//! use toolfold_json::Object;
//! use toolfold_requests::{Api, Dialogue, Options};
//!
//! let listing: Listing = serde_json::from_str(r#"{"tools": [{"name": "list_tickets"}]}"#)?;
//! let server = Server::prepare("tracker", &listing, &Rules::default());
//! let catalog = Arc::new(Catalog::new(vec![Arc::new(server)]));
//!
//! let mut dialogue = Dialogue::new(&catalog, Mode::Fold, Options::new(Api::Chat))?;
//! dialogue.say(&catalog, "What is still open?")?;
//! let body = dialogue.request(&catalog, Object::new())?;
//! assert!(body.text().contains("activate_mcp_tools"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod allowance;
mod api;
mod call;
mod dialogue;
mod error;
mod fold;
mod json;
mod options;
mod output;
mod reply;
mod toolbox;

pub use api::{Api, StreamAssembler, error_message};
pub use call::{Action, Call, Outcome};
pub use dialogue::{Begun, Dialogue, State};
pub use error::Error;
pub use fold::{Fold, FoldError, Intercepted, ReplyFilter};
pub use options::{Method, Options};
pub use output::{Output, Part};
pub use reply::{Reply, Stop, Usage};
