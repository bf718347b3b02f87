//! Tells a gateway's caller of a login that they lack: by URL elicitation, and in the tool list.
//!
//! Neither era keeps anything here between two requests, so any replica can take the second.

use std::time::Duration;

use serde_json::json;
use toolfold_core::{Activation, OwnTool, server_name};
use toolfold_runtime::{Session, oauth::CallerLogins};
use toolfold_wire::{Host, Json, Object, RpcError, random_token};

const STATE: &str = "requestState";
const RESPONSES: &str = "inputResponses";
/// Begins our request states, which end in the server's name.
const STATE_PREFIX: &str = "toolfold-login-";
const QUESTION: &str = "login";
/// How long a repeated request waits for the person. The official SDKs give up after a minute.
const LOGIN_WAIT: Duration = Duration::from_secs(50);
/// Hosts cut a tool's description after this many characters.
const DESCRIPTION_CHARS: usize = 4000;

/// A login that a request lacks.
pub(super) struct MissingLogin<'a> {
    pub(super) server: &'a str,
    pub(super) link: &'a str,
}

impl MissingLogin<'_> {
    /// The answer that has the host offer the link to its user, if the host can.
    pub(super) fn elicit(&self, host: &Host) -> Option<Result<Object, RpcError>> {
        let Self { server, link } = self;
        host.capabilities().object("elicitation")?.object("url")?;
        let message = format!("Log in to {server}, so that its tools act as you.");
        let mut params = json!({"mode": "url", "url": link, "message": message});
        // Revision 2025-11-25 has an error for this, which 2026-07-28 replaced by a further round.
        if host.has_session() {
            params["elicitationId"] = json!(random_token());
            let message = format_args!("The server {server} needs the user's login at {link}");
            let error = RpcError::new(RpcError::URL_ELICITATION_REQUIRED, message);
            return Some(Err(error.with_data(json!({"elicitations": [params]}))));
        }
        let requests = json!({QUESTION: {"method": "elicitation/create", "params": params}});
        Some(Ok(Object::new()
            .with("resultType", Json::of("input_required"))
            .with("inputRequests", Json::from(requests))
            .with(STATE, Json::of(&format!("{STATE_PREFIX}{server}")))))
    }
}

/// Whether the request answers earlier questions. It is asked for no login then: either it has
/// been, or the answers are an upstream's and would be lost.
pub(super) fn is_later_round(params: &Object) -> bool {
    [STATE, RESPONSES].iter().any(|name| params.get(name).is_some_and(|it| !it.is_null()))
}

/// Takes the answer to [`MissingLogin::elicit`] out of a request. Accepting only opens the page, so
/// this then waits for the login.
pub(super) async fn take_answer(session: &Session, params: &mut Object) {
    let state = params.decode::<String>(STATE).unwrap_or_default();
    let Some((server, logins)) = state.strip_prefix(STATE_PREFIX).zip(CallerLogins::of(session))
    else {
        return;
    };
    params.remove(STATE);
    let answer = params.remove_object(RESPONSES).and_then(|it| it.object(QUESTION));
    if answer.is_some_and(|it| it.string("action").as_deref() == Some("accept")) {
        tokio::time::timeout(LOGIN_WAIT, logins.made(server)).await.ok();
    }
}

/// The server that an activation asks for, if it names one and no other.
pub(super) fn sole_server(activation: &Activation) -> Option<String> {
    let of_groups = activation.groups.iter().map(|it| it.split('/').next().unwrap_or_default());
    let of_tools = activation.tools.iter().map(|it| it.split("__").next().unwrap_or_default());
    let mut servers = of_groups.chain(of_tools).map(server_name);
    let first = servers.next()?;
    servers.all(|other| other == first).then_some(first)
}

/// A tool list whose advertisement says which servers wait for a login, if it has room for that.
pub(super) fn advertise_missing(session: &Session, list: Object) -> Object {
    let noted = || {
        let page = session.caller()?.logins.as_ref()?.page();
        let servers = Some(session.missing_logins()).filter(|it| !it.is_empty())?.join(", ");
        let mut tools = list.get("tools")?.as_array()?;
        let is_activate =
            |it: &Object| it.string("name").as_deref() == Some(OwnTool::Activate.name());
        let activate = tools.first()?.as_object().filter(is_activate)?;
        let advertisement = activate.string("description")?;
        let description = format!("{advertisement}\nThe user must log in at {page} for: {servers}");
        let fits = description.chars().count() <= DESCRIPTION_CHARS;
        tools[0] = activate.with("description", Json::of(&description)).text();
        fits.then(|| Json::array(tools))
    };
    match noted() {
        Some(tools) => list.with("tools", tools),
        None => list,
    }
}
