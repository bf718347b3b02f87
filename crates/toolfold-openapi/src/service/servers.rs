//! The servers that a document names, with their variables filled in.

use toolfold_json::Object;

use crate::document::Document;
use crate::json::Lenient;

/// Longer than any address that a server accepts.
const MAX_SERVER_BYTES: usize = 8 << 10;

/// Each operation may look through them, so only so many are kept.
const MAX_SERVERS: usize = 256;

pub(super) fn of_document(document: &Document) -> Vec<String> {
    if document.is_swagger {
        return swagger_servers(&document.root);
    }
    listed(&document.root).unwrap_or_else(|| vec!["/".to_owned()])
}

/// Those that a document, a path item or an operation lists, if it lists any.
pub(super) fn listed(holder: &Object) -> Option<Vec<String>> {
    let listed = holder.list("servers");
    let usable = listed.iter().filter_map(|server| address(&server.as_object()?));
    (!listed.is_empty()).then(|| usable.take(MAX_SERVERS).collect())
}

/// A server's address with the default of each variable, unless one has none.
fn address(server: &Object) -> Option<String> {
    let written = server.words("url").unwrap_or_else(|| "/".to_owned());
    let variables = server.object("variables").unwrap_or_default();
    let (mut address, mut rest) =
        (String::new(), written.get(..written.len().min(MAX_SERVER_BYTES))?);
    while let Some((text, opened)) = rest.split_once('{') {
        let (name, after) = opened.split_once('}')?;
        address.extend([text, &crate::json::scalar(variables.object(name)?.get("default")?)?]);
        rest = Some(after).filter(|_| address.len() < MAX_SERVER_BYTES)?;
    }
    Some(address + rest).filter(|_| written.len() <= MAX_SERVER_BYTES)
}

/// What Swagger leaves out of the address is as it is for the document itself.
fn swagger_servers(root: &Object) -> Vec<String> {
    let base = root.words("basePath").unwrap_or_default();
    let path = format!("/{}", base.trim_start_matches('/'));
    let Some(host) = root.words("host") else {
        // Some generators put a whole address here.
        return vec![if base.contains("://") { base } else { path }];
    };
    let host = host.trim_end_matches('/');
    if host.contains("://") {
        return vec![format!("{host}{path}")];
    }
    let listed = root.strings("schemes");
    let schemes = ["https", "http"].into_iter().filter(|it| listed.iter().any(|own| own == it));
    let absolute = schemes.map(|scheme| format!("{scheme}://{host}{path}"));
    absolute.chain([format!("//{host}{path}")]).collect()
}
