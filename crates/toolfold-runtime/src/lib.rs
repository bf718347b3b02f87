//! Toolfold's engine: config, store, upstream supervision and the one call path.

pub mod atomic_file;
mod catalog;
pub mod config;
mod engine;
mod home;
pub mod oauth;
mod secrets;
mod semantic;
mod session;
pub mod store;
mod upstream;

pub use catalog::{ApprovalError, Change, ChangeKind};
pub use config::{
    Config, ConfigError, Endpoint, OAuth, Profile, Search, ServerConfig, Variables, Withheld,
};
pub use engine::{Caller, Engine, Generation, LocalTools, UnknownProfile};
pub use home::{Home, NoHome};
pub use secrets::Secrets;
pub use semantic::{ModelError, Semantic, SemanticError};
pub use session::{
    CallError, CallEvent, CallOutcome, Observer, Session, SyncReport, checked_arguments,
    error_result, text_result, unwrap_call,
};
pub use upstream::{Recursion, check_for_recursion};
