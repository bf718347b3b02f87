//! The settings of a server's entry that only Toolfold has.

use std::time::Duration;

use toolfold_core::{DeclaredGroup, Risk};

use super::node::Node;
use super::{Problem, ServerConfig, keys, results};

/// The keys that `apply` reads, and `tls`, which has a module of its own.
pub(super) const KEYS: &[&str] = &[
    "summary",
    "keywords",
    "groups",
    "pin",
    "allow",
    "risk",
    "prefix",
    "deriveSummaries",
    "results",
    "idleSeconds",
    "review",
    "maxConcurrentCalls",
    "protocolVersion",
    "shared",
    "shareLogin",
    "identityHeader",
    "tls",
];

const GROUP_KEYS: &[&str] = &["summary", "keywords", "instructions", "parent", "tools"];
const RISKS: &[(&str, Risk)] =
    &[("read", Risk::Read), ("write", Risk::Write), ("destructive", Risk::Destructive)];

pub(super) fn apply(server: &mut ServerConfig, name: &str, node: &Node) -> Result<(), Problem> {
    let rules = &mut server.rules;
    match name {
        "summary" => rules.summary = Some(node.string()?.to_owned()),
        "keywords" => rules.keywords = node.strings()?,
        "groups" => rules.groups = node.members()?.iter().map(group).collect::<Result<_, _>>()?,
        "pin" => rules.pin.extend(node.strings()?),
        "allow" => rules.allow.extend(node.strings()?),
        "risk" => {
            for (tools, risk) in node.members()? {
                rules.risk.push((tools.clone(), risk.choice(RISKS)?));
            }
        }
        "prefix" => rules.prefix = node.bool()?,
        "deriveSummaries" => rules.derive_summaries = node.bool()?,
        "results" => server.results = Some(results::read(node)?),
        "idleSeconds" => server.idle = Some(node.duration(Duration::from_secs(1))?),
        "review" => server.review = node.bool()?,
        "maxConcurrentCalls" => server.max_concurrent_calls = Some(node.count()?),
        "protocolVersion" => server.protocol = Some(node.string()?.to_owned()),
        "shared" => server.shared = node.bool()?,
        "shareLogin" => server.share_login = node.bool()?,
        "identityHeader" => server.identity_header = Some(node.string()?.to_owned()),
        _ => return Err(keys::unknown(name, node, KEYS)),
    }
    Ok(())
}

fn group((name, object): &(String, Node)) -> Result<DeclaredGroup, Problem> {
    let mut group = DeclaredGroup { name: name.clone(), ..DeclaredGroup::default() };
    for (name, node) in object.members()? {
        match name.as_str() {
            "summary" => group.summary = Some(node.string()?.to_owned()),
            "keywords" => group.keywords = node.strings()?,
            "instructions" => group.instructions = Some(node.string()?.to_owned()),
            "parent" => group.parent = Some(node.string()?.to_owned()),
            "tools" => group.tools = node.strings()?,
            _ => return Err(keys::unknown(name, node, GROUP_KEYS)),
        }
    }
    Ok(group)
}
