//! Supervision: when a server is started, listed, restarted and stopped.

mod backoff;
mod endpoint;
mod error;
mod intake;
mod listening;
mod listing;
mod pool;
mod supervisor;

pub(crate) use endpoint::identity;
pub use endpoint::{Recursion, check_for_recursion};
pub(crate) use error::abridged;
pub use error::{ExplainedFailure, ServerError};
pub(crate) use listing::Part;
pub(crate) use pool::{Membership, Pool, Users};
pub(crate) use supervisor::{Lease, Upstream};
