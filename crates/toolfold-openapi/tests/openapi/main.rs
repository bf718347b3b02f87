//! Documents, calls and replies, as data.

mod access;
mod bodies;
mod documents;
mod escapes;
mod names;
mod parameters;
mod replies;
mod rig;
mod schemas;
