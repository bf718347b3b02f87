//! Moves hosts' servers into Toolfold's config, and back.
//!
//! A [`Survey`] reads the hosts' files into scopes. `moves` decides which entries can move faithfully, a [`Plan`] words
//! that as edits, and the [`Journal`] backs up and applies them. Only the last step writes.

mod admission;
mod host;
mod journal;
mod login_probe;
mod moves;
mod plan;
mod profiles;
mod proxy_entry;
mod rule_files;
mod rules;
mod survey;
mod table;
mod undo;

pub(crate) use self::host::{Folders, Host};
pub(crate) use self::journal::Journal;
pub(crate) use self::login_probe::urls_needing_login;
pub(crate) use self::plan::Plan;
pub(crate) use self::proxy_entry::Launcher;
pub(crate) use self::survey::{Reach, Survey};
pub(crate) use self::table::HOSTS;
pub(crate) use self::undo::Undo;
