//! A service's document as a listing, and the calls to its tools as HTTP.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use toolfold_core::{DeclaredGroup, Listing, Provenance, clean_line};
pub(crate) use toolfold_openapi::ROUTE_VERSION;
use toolfold_openapi::{self as openapi, Access, Group, Service};
use toolfold_wire::{
    Object,
    http::{Client, HeaderMap, Request, StatusCode},
    upstream::{self as wire, Credentials, Failure, Greeting, RestService, Translator},
};

use super::document::{self, Described, unusable};
use crate::{
    ServerConfig,
    blocking::off_thread,
    catalog::Fetched,
    config::{EntryError, Rest},
    error_result,
    secrets::Masker,
};

/// Room for a long path and a reason.
const WARNING_CHARS: usize = 400;
/// Every start reads the warnings, and nobody reads more than these.
const MAX_WARNINGS: usize = 200;
/// Turning more than this into a result would hold up other calls.
const MAX_INLINE_BYTES: usize = 256 << 10;

/// The calls of one connection, and so of one caller.
struct Calls {
    access: Access,
    /// A service repeats keys in its errors, and in the address of the next page.
    masker: Arc<Masker>,
}

pub(crate) fn endpoint(
    config: &ServerConfig,
    rest: &Rest,
    caller: Option<&str>,
    credentials: Option<Arc<dyn Credentials>>,
) -> Result<wire::Endpoint, EntryError> {
    let access = document::access(rest, config.identity_header.as_deref().zip(caller))?;
    let translator =
        Arc::new(Calls { access, masker: Arc::new(config.secrets.credential_masker()) });
    let client = Client::under(&config.certificates);
    Ok(wire::Endpoint::Rest(RestService { client, credentials, translator }))
}

pub(crate) async fn fetch_tools(
    config: &ServerConfig,
    rest: &Rest,
    greeting: &Greeting,
    login: Option<&dyn Credentials>,
) -> Result<Fetched, Failure> {
    // Before the reading, so that an edit during it is noticed.
    let document_stamp = config.document_stamp();
    let reading =
        document::read(rest, &config.certificates, config.identity_header.as_deref(), login);
    let Described { service, is_under_login } = reading.await?;
    let (greeting, secrets) = (greeting.clone(), config.secrets.clone());
    let storable = off_thread(move || {
        let Service { title, description, tools, groups, skipped, .. } = service;
        let groups = groups.into_iter().map(declared).collect();
        let listing = Listing { title, description, tools, groups, ..Listing::default() };
        let shown = skipped.iter().take(MAX_WARNINGS).map(|it| secrets.hide(&it.to_string()));
        let mut warnings: Vec<_> = shown.map(|text| clean_line(&text, WARNING_CHARS)).collect();
        if skipped.len() > MAX_WARNINGS {
            warnings.push(format!("{} operations are skipped in all", skipped.len()));
        }
        Fetched::new(greeting, &listing, warnings, &secrets)
    });
    let mut fetched =
        storable.await.map_err(|it| unusable(format!("it cannot be stored: {it}")))?;
    fetched.record.is_under_login = is_under_login;
    fetched.record.document_stamp = document_stamp;
    Ok(fetched)
}

impl Translator for Calls {
    fn request(&self, tool_json: &str, arguments: &Object) -> Result<Request, Object> {
        let openapi::Request { method, url, headers, body, .. } =
            openapi::request(tool_json, arguments, &self.access)
                .map_err(|error| error_result(&format!("The call was not run: {error}")))?;
        let request = Request::new(method, url).with_headers(headers);
        Ok(match body {
            Some(body) => request.with_body(body),
            None => request,
        })
    }

    fn result(&self, status: StatusCode, headers: HeaderMap, body: Bytes) -> BoxFuture<'_, Object> {
        let (masker, is_large) = (self.masker.clone(), body.len() > MAX_INLINE_BYTES);
        let convert = move || masked(openapi::tool_result(status, &headers, &body), &masker);
        Box::pin(async move { if is_large { off_thread(convert).await } else { convert() } })
    }
}

fn masked(result: Object, masker: &Masker) -> Object {
    match masker.hide(result.text().text()) {
        Cow::Borrowed(_) => result,
        Cow::Owned(hidden) => Object::parse(hidden).expect("masking keeps JSON valid"),
    }
}

/// A tag was not written for the advertisement, so it gets only what room the budget has.
fn declared(Group { name, summary, tools }: Group) -> DeclaredGroup {
    let provenance = Provenance { is_derived: true, is_server: false };
    DeclaredGroup { name, summary, tools, provenance, ..DeclaredGroup::default() }
}
