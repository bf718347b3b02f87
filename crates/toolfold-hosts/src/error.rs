//! Why a host's file, or Toolfold's own, could not be read or changed.

use std::fs::TryLockError;
use std::io;
use std::path::PathBuf;

use toolfold_runtime::ConfigError;
use toolfold_runtime::config::Problem;

/// What failed. Show it with its chain of sources, which says why.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HostsError {
    /// A file cannot be read, or is not valid.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// An entry of Toolfold's config is not valid.
    #[error(transparent)]
    Entry(#[from] Problem),
    /// The system refused something that needs no further words.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A run's record is not the JSON that it should be.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// The system names no home folder.
    #[error("cannot find your home folder")]
    NoHome,
    /// A host cannot be told how to start Toolfold.
    #[error("cannot find the path of this program")]
    NoProgram(#[source] io::Error),
    /// The program's path cannot be written to a config.
    #[error("the path of this program is not valid Unicode")]
    ProgramNotUnicode,
    /// Remote servers cannot be asked whether they want a login.
    #[error("cannot reach remote servers")]
    CannotProbe(#[source] toolfold_wire::http::Error),
    /// The file that should take the servers is one that they would leave.
    #[error("{} is a host's own file; give --config a file for Toolfold alone", .0.display())]
    HostsOwnFile(PathBuf),
    /// The edited text did not read back as what was meant.
    #[error("cannot edit {} without changing something else in it", .0.display())]
    NotEditable(PathBuf),
    /// A file of the host with this name cannot be edited.
    #[error("cannot set up {0}; --host chooses the others")]
    HostNotEditable(&'static str, #[source] Box<HostsError>),
    /// The file is no longer as it was read.
    #[error("{} has just been changed by another program; try again", .0.display())]
    ChangedMeanwhile(PathBuf),
    /// Another command holds the file's lock, and does not let go.
    #[error("another toolfold command is editing {}; end it and try again", .0.display())]
    Locked(PathBuf),
    /// The file cannot be written or removed.
    #[error("cannot write {}", .0.display())]
    NotWritten(PathBuf, #[source] io::Error),
    /// The file cannot be made owner-only.
    #[error("cannot make {} private", .0.display())]
    NotPrivate(PathBuf, #[source] io::Error),
    /// The folder of backups cannot be written.
    #[error("cannot write backups to {}", .0.display())]
    NoBackups(PathBuf, #[source] io::Error),
    /// The journal's lock cannot be taken.
    #[error("another `toolfold init` is at work")]
    Busy(#[source] TryLockError),
    /// A write failed, and those before it were taken back.
    #[error("nothing was changed")]
    RolledBack(#[source] Box<HostsError>),
    /// The record of an earlier run cannot be used.
    #[error("cannot read {}", .0.display())]
    UnreadableRun(PathBuf, #[source] Box<HostsError>),
    /// A run's record has a version that this build does not know.
    #[error("another version of Toolfold wrote it")]
    OtherVersion,
}
