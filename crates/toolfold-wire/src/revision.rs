//! The protocol's revisions, and the `_meta` keys that replace the handshake in the newest.

use serde::{Deserialize, Serialize};

pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";
pub(crate) const SERVER_INFO_KEY: &str = "io.modelcontextprotocol/serverInfo";
pub(crate) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

/// A revision of MCP that Toolfold speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Revision {
    /// 2024-11-05
    #[serde(rename = "2024-11-05")]
    Nov2024,
    /// 2025-03-26
    #[serde(rename = "2025-03-26")]
    Mar2025,
    /// 2025-06-18
    #[serde(rename = "2025-06-18")]
    Jun2025,
    /// 2025-11-25, the last with a handshake.
    #[serde(rename = "2025-11-25")]
    Nov2025,
    /// 2026-07-28, the first without one.
    #[serde(rename = "2026-07-28")]
    Jul2026,
}

impl Revision {
    /// Newest first.
    pub const ALL: [Self; 5] =
        [Self::Jul2026, Self::Nov2025, Self::Jun2025, Self::Mar2025, Self::Nov2024];

    /// The revision with this date.
    pub fn parse(date: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == date)
    }

    /// The revision's date.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Nov2024 => "2024-11-05",
            Self::Mar2025 => "2025-03-26",
            Self::Jun2025 => "2025-06-18",
            Self::Nov2025 => "2025-11-25",
            Self::Jul2026 => "2026-07-28",
        }
    }

    /// The one place that decides a revision's era.
    pub(crate) fn is_stateless(self) -> bool {
        self >= Self::Jul2026
    }
}
