//! Toolfold's engine: config, store, upstream supervision and the one call path.

pub mod atomic_file;
pub mod blocking;
mod catalog;
pub mod config;
mod engine;
mod home;
pub mod oauth;
mod rest;
mod secrets;
mod semantic;
mod session;
pub mod store;
mod upstream;

pub use catalog::{ApprovalError, Change, ChangeKind, LocalTools};
pub use config::{
    Config, ConfigError, Endpoint, OAuth, Profile, Search, ServerConfig, Variables, Withheld,
};
pub use engine::{Caller, ConfigFollower, Engine, Generation, Suspension, UnknownProfile};
pub use home::{Home, NoHome};
pub use secrets::Secrets;
pub use semantic::{ModelError, Semantic, SemanticError};
pub use session::{
    CallError, CallEvent, CallOutcome, CallWatch, Observer, ResultTokens, ScriptGate, Session,
    SyncReport, Target, error_result, text_result,
};
pub use upstream::{ExplainedFailure, Recursion, ServerError, check_for_recursion};
