//! Stands in for REST services in a build without them, and says why there is none.

use std::sync::Arc;

use toolfold_wire::upstream::{self as wire, Credentials, Failure};

use crate::{
    ServerConfig,
    catalog::Fetched,
    config::{EntryError, Rest},
};

pub(crate) const ROUTE_VERSION: u32 = 0;
const REASON: &str = "this program was built without Toolfold's `openapi` feature";

pub(crate) fn endpoint(
    _: &ServerConfig,
    _: &Rest,
    _: Option<&str>,
    _: Option<Arc<dyn Credentials>>,
) -> Result<wire::Endpoint, EntryError> {
    Err(EntryError::Obstacle(REASON.to_owned()))
}

pub(crate) async fn fetch_tools(
    _: &ServerConfig,
    _: &Rest,
    _: &wire::Greeting,
    _: Option<&dyn Credentials>,
) -> Result<Fetched, Failure> {
    Err(Failure::NotDelivered(REASON.to_owned()))
}
