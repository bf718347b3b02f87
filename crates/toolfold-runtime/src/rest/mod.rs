//! REST services as upstreams.
//!
//! A service's OpenAPI document is its listing, and each tool's definition holds its own route. So
//! a route is stored, refreshed and reviewed as its tool is, and a call needs no document.

#[cfg(feature = "openapi")]
mod document;
#[cfg_attr(not(feature = "openapi"), path = "no_service.rs")]
mod service;

#[cfg(all(feature = "openapi", feature = "oauth"))]
pub(crate) use self::document::read as read_document;
pub(crate) use self::service::{ROUTE_VERSION, endpoint, fetch_tools};
use crate::{
    Endpoint, ServerConfig,
    catalog::Record,
    config::{Document, Rest},
    store::{Stamp, file_stamp},
};

impl ServerConfig {
    pub(crate) fn rest(&self) -> Option<&Rest> {
        if let Ok(Endpoint::Rest(rest)) = &self.endpoint { Some(rest) } else { None }
    }

    /// The stamp of its document, if that is a file. Calls look for themselves, as they do at the
    /// config's file, since a change of thread would cost more than the look.
    pub(crate) fn document_stamp(&self) -> Stamp {
        let Document::File(path) = &self.rest()?.document else { return None };
        file_stamp(path)
    }

    /// Whether its document's file has been written since `record` was made of it.
    pub(crate) fn has_edited_document(&self, record: &Record) -> bool {
        let now = self.document_stamp();
        now.is_some() && now != record.document_stamp
    }
}
