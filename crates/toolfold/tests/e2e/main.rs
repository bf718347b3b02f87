//! The binary, from outside: each module is one behaviour.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod allow;
mod broken_config;
mod call_log;
mod catalogs;
mod chaos;
mod chat;
mod config_commands;
mod demo;
mod doctor;
mod eras;
mod fail_closed;
mod gateway;
mod groups;
#[cfg(feature = "hybrid")]
mod hybrid;
mod independent_peers;
mod init;
mod logins;
mod modes;
mod offers;
mod permissions;
mod questions;
mod remote;
mod report;
mod rest;
mod results;
mod rig;
#[cfg(feature = "scripts")]
mod scripts;
mod shell;
mod supervision;
mod transit;
mod usage;
