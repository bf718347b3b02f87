//! One module per command.

pub(crate) mod add;
pub(crate) mod approve;
pub(crate) mod chat;
pub(crate) mod completions;
pub(crate) mod demo;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod groups;
pub(crate) mod init;
pub(crate) mod login;
pub(crate) mod logout;
pub(crate) mod remove;
pub(crate) mod report;
pub(crate) mod schema;
pub(crate) mod serve;
pub(crate) mod shell;
pub(crate) mod sync;
pub(crate) mod token;
