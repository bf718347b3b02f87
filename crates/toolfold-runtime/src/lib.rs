//! Toolfold's engine: config, store, upstream supervision and the one call path.

pub mod atomic_file;
pub mod config;
mod home;
mod secrets;

pub use config::{
    Config, ConfigError, Endpoint, OAuth, Profile, Search, ServerConfig, Variables, Withheld,
};
pub use home::{Home, NoHome};
pub use secrets::Secrets;
