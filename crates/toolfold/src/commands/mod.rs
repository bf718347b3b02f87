//! One module per command.

pub(crate) mod add;
pub(crate) mod allow;
pub(crate) mod approve;
pub(crate) mod chat;
mod columns;
pub(crate) mod completions;
mod config_edit;
pub(crate) mod demo;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod groups;
pub(crate) mod init;
pub(crate) mod list;
pub(crate) mod log;
pub(crate) mod login;
pub(crate) mod logout;
pub(crate) mod rekey;
pub(crate) mod remove;
pub(crate) mod report;
pub(crate) mod schema;
mod scratch_home;
pub(crate) mod serve;
pub(crate) mod shell;
pub(crate) mod switch;
pub(crate) mod sync;
pub(crate) mod token;
