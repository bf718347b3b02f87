//! One module per command.

pub(crate) mod approve;
pub(crate) mod diff;
pub(crate) mod groups;
pub(crate) mod serve;
pub(crate) mod sync;
