//! Finds out which era an upstream speaks, and greets it in that era.
//!
//! The specification has a client probe with `server/discover`. Old servers refuse the probe, ignore
//! it or die of it, and a slow start looks like silence, so every one of these must end well.

use std::{pin::pin, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    call::Call,
    endpoint::Endpoint,
    failure::Failure,
    options::Options,
    transport::{Carrier, Transport},
};
use crate::{
    GROUPS_EXTENSION, Host, Json, LogLevel, Notification, Object, Revision, RpcError,
    TASKS_EXTENSION, implementation,
    revision::{CAPABILITIES_KEY, CLIENT_INFO_KEY, LOG_LEVEL_KEY, SERVER_INFO_KEY, VERSION_KEY},
};

/// After this much silence `initialize` is sent too. The probe stays open, so nothing is lost if
/// the server was only slow.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
/// An HTTP+SSE server names its endpoint at once. A newer one may accept the GET and stay silent.
const FALLBACK_PATIENCE: Duration = Duration::from_secs(10);
/// The client capabilities that Toolfold can carry between a host and an upstream.
const RELAYED_CAPABILITIES: [&str; 4] = ["roots", "sampling", "elicitation", "experimental"];

/// What an upstream said of itself on opening.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Greeting {
    /// The revision agreed on.
    pub revision: Revision,
    /// Its server capabilities.
    pub capabilities: serde_json::Value,
    /// Its name for people.
    pub title: Option<String>,
    /// What it says it is.
    pub description: Option<String>,
    /// How it wants to be used.
    pub instructions: Option<String>,
}

impl Greeting {
    /// Its results have the form that they had before `resultType`.
    fn of_rest_service() -> Self {
        let (revision, capabilities) = (Revision::Nov2025, serde_json::json!({"tools": {}}));
        Self { revision, capabilities, title: None, description: None, instructions: None }
    }
}

pub(super) async fn open(
    endpoint: &Endpoint,
    options: &Options,
) -> Result<(Transport, Greeting), Failure> {
    let knows_handshake = options.revision.is_some_and(|revision| !revision.is_stateless())
        || matches!(endpoint, Endpoint::Sse(_));
    let mut transport = Transport::open(endpoint, options).await?;
    if matches!(endpoint, Endpoint::Rest(_)) {
        return Ok((transport, Greeting::of_rest_service()));
    }
    let mut greeted = if knows_handshake {
        recall(&transport, options).await
    } else {
        probe(&transport, options).await
    };
    let second_endpoint = match (&greeted, endpoint) {
        (Err(Failure::Broken(_) | Failure::Closed(_)), _) if !knows_handshake => {
            Some(endpoint.clone())
        }
        (Err(failure), Endpoint::Http(remote)) if suggests_legacy_sse(failure) => {
            Some(Endpoint::Sse(remote.clone()))
        }
        _ => None,
    };
    if let Some(endpoint) = second_endpoint {
        transport.close().await;
        match tokio::time::timeout(FALLBACK_PATIENCE, Transport::open(&endpoint, options)).await {
            Ok(Ok(second)) => {
                transport = second;
                greeted = initialize(&transport, options).await;
            }
            Ok(Err(refusal @ Failure::Unauthorized { .. })) => greeted = Err(refusal),
            _ => {}
        }
    }
    match greeted {
        Ok(greeting) => Ok((transport, greeting)),
        Err(failure) => {
            transport.close().await;
            Err(failure)
        }
    }
}

/// The `_meta` that stands in for the handshake on every stateless request.
pub(super) fn stateless_meta(meta: Object, host: &Host, revision: Revision) -> Object {
    let meta = meta
        .with(VERSION_KEY, Json::of(&revision))
        .with(CLIENT_INFO_KEY, implementation())
        .with(CAPABILITIES_KEY, claimed_capabilities(host, revision));
    // A session's host gets log messages without asking for them.
    match host.log_level().or(host.has_session().then_some(LogLevel::Info)) {
        Some(level) => meta.with(LOG_LEVEL_KEY, Json::of(&level)),
        None => meta,
    }
}

/// The statuses that the specification names, which a framework may have dressed as JSON-RPC. Only
/// an error of 2026-07-28 rules the old transport out.
fn suggests_legacy_sse(failure: &Failure) -> bool {
    match failure {
        Failure::Status { status, .. } => matches!(status, 400 | 404 | 405),
        Failure::Answered(error) => !error.is_about_form(),
        _ => false,
    }
}

/// Opens as last time, and probes only if the server has moved on since.
async fn recall(transport: &Transport, options: &Options) -> Result<Greeting, Failure> {
    match initialize(transport, options).await {
        Err(refusal @ (Failure::Answered(_) | Failure::Status { status: 400 | 404, .. })) => {
            discover(transport, options).await.or(Err(refusal))
        }
        outcome => outcome,
    }
}

async fn probe(transport: &Transport, options: &Options) -> Result<Greeting, Failure> {
    let mut discovery = pin!(discover(transport, options));
    let is_process = matches!(transport.carrier, Carrier::Process(_));
    let patience = if is_process { PROBE_PATIENCE } else { options.start_timeout / 4 };
    match tokio::time::timeout(patience, &mut discovery).await {
        Ok(Err(Failure::Answered(_) | Failure::Status { .. } | Failure::Unreadable(_))) => {
            initialize(transport, options).await
        }
        Ok(outcome) => outcome,
        Err(_silent) => {
            let mut handshake = pin!(initialize(transport, options));
            // A server answers in the order of asking, and then keeps to the era that it first
            // accepted. Both futures are only borrowed, so the loser can still be awaited.
            tokio::select! {
                biased;
                discovered = &mut discovery => match discovered {
                    Ok(greeting) => Ok(greeting),
                    Err(_) => handshake.await,
                },
                initialized = &mut handshake => match initialized {
                    Err(refusal @ Failure::Answered(_)) => {
                        let late = tokio::time::timeout(PROBE_PATIENCE, discovery).await;
                        late.ok().and_then(Result::ok).ok_or(refusal)
                    }
                    outcome => outcome,
                },
            }
        }
    }
}

async fn discover(transport: &Transport, options: &Options) -> Result<Greeting, Failure> {
    let revision = Revision::Jul2026;
    let ask = || {
        let call =
            Call::new("server/discover", Object::new(), &options.host, options.start_timeout);
        let meta = stateless_meta(Object::new(), &options.host, revision);
        transport.exchange(call, meta, None, revision)
    };
    let offers_ours = |dates: Option<Vec<String>>| {
        dates.is_some_and(|it| it.iter().any(|date| date == revision.as_str()))
    };
    let supported = |error: &RpcError| error.data()?.as_object()?.decode("supported");
    let result = match ask().await {
        // The specification has a client retry with a version from the error's list.
        Err(Failure::Answered(error))
            if error.code() == RpcError::UNSUPPORTED_VERSION && offers_ours(supported(&error)) =>
        {
            ask().await?
        }
        outcome => outcome?,
    };
    if !offers_ours(result.decode("supportedVersions")) {
        return Err(Failure::Answered(RpcError::method_not_found("server/discover")));
    }
    let info = result.object("_meta").and_then(|meta| meta.object(SERVER_INFO_KEY));
    Ok(Greeting::read(revision, &result, info))
}

async fn initialize(transport: &Transport, options: &Options) -> Result<Greeting, Failure> {
    let asked = options.revision.filter(|it| !it.is_stateless()).unwrap_or(Revision::Nov2025);
    let params = Object::new()
        .with("protocolVersion", Json::of(&asked))
        .with("capabilities", claimed_capabilities(&options.host, asked))
        .with("clientInfo", implementation());
    let call = Call::new("initialize", params, &options.host, options.start_timeout);
    let result = transport.exchange(call, Object::new(), None, asked).await?;
    let date = result.string("protocolVersion").unwrap_or_default();
    // Servers from before the first revision name a draft of it, and work all the same.
    let revision = Revision::parse(&date).or((*date < *"2025").then_some(Revision::Nov2024));
    let revision = revision.ok_or_else(|| {
        Failure::NotDelivered(format!("it speaks only MCP {date:.40}, which Toolfold does not"))
    })?;
    let revision = revision.min(Revision::Nov2025);
    if let Some(http) = transport.streamable() {
        http.begin_session(revision);
    }
    transport.notify(Notification::new("notifications/initialized", Object::new())).await?;
    if let Some(http) = transport.streamable() {
        http.open_standing_stream().await;
    }
    Ok(Greeting::read(revision, &result, result.object("serverInfo")))
}

/// What the host can do, as far as it survives the way to an upstream of this revision.
fn claimed_capabilities(host: &Host, revision: Revision) -> Object {
    let declared = host.capabilities();
    let mut extensions = declared.object("extensions").unwrap_or_default();
    if !(revision.is_stateless() && host.is_stateless()) {
        extensions.remove(TASKS_EXTENSION);
    }
    if !host.is_ordinary() {
        extensions.set(GROUPS_EXTENSION, Object::new());
    }
    let relayed = declared.iter().filter(|(name, _)| RELAYED_CAPABILITIES.contains(name));
    relayed
        .fold(Object::new(), |claimed, (name, value)| claimed.with(name, value.clone()))
        .with("extensions", extensions)
}

impl Greeting {
    /// Whether the upstream declared the capability at this JSON pointer, such as `/prompts`.
    pub fn declares(&self, pointer: &str) -> bool {
        let declared = pointer.split('/').skip(1).fold(&self.capabilities, |it, name| &it[name]);
        !declared.is_null() && *declared != false
    }

    /// Whether the upstream declared an extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.capabilities["extensions"].get(name).is_some()
    }

    /// Whether the upstream runs calls as tasks, in either era's way.
    pub fn has_tasks(&self) -> bool {
        self.declares("/tasks") || self.has_extension(TASKS_EXTENSION)
    }

    fn read(revision: Revision, result: &Object, server_info: Option<Object>) -> Self {
        let info = server_info.unwrap_or_default();
        let text =
            |object: &Object, name| object.decode(name).filter(|it: &String| !it.trim().is_empty());
        Self {
            revision,
            capabilities: result.decode("capabilities").unwrap_or_default(),
            title: text(&info, "title"),
            description: text(&info, "description"),
            instructions: text(result, "instructions"),
        }
    }
}
