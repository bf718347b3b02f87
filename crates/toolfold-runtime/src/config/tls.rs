//! The `tls` of a server's entry: the files of its certificates.

use toolfold_wire::http::Certificates;

use super::dialect::Dialect;
use super::node::Node;
use super::template::Template;
use super::variables::Variables;
use super::{Problem, ServerConfig, keys};
use crate::Secrets;

const KEYS: &[&str] = &["ca", "cert", "key"];

/// A path that cannot be filled in switches the server off, as it does in any other key.
pub(super) fn apply(
    server: &mut ServerConfig,
    object: &Node,
    variables: &Variables,
    secrets: &mut Secrets,
) -> Result<(), Problem> {
    if object.get("key").is_some() && object.get("cert").is_none() {
        return Err(object.problem("has a `key`, so it needs a `cert`"));
    }
    let Certificates { ca, cert, key } = &mut server.certificates;
    for (name, node) in object.members()? {
        let slot = match name.as_str() {
            "ca" => &mut *ca,
            "cert" => &mut *cert,
            "key" => &mut *key,
            _ => return Err(keys::unknown(name, node, KEYS)),
        };
        let text = variables.expand(&Template::parse(node.string()?, Dialect::OWN.forms), secrets);
        // The error for a missing file would print it.
        if text.as_ref().is_ok_and(|text| text.contains("-----BEGIN")) {
            return Err(node.problem("must be the path of a PEM file, not its content"));
        }
        match text.and_then(|text| variables.path(&text)) {
            // An empty path is how an optional variable says "none".
            Ok(path) => *slot = Some(path).filter(|path| !path.as_os_str().is_empty()),
            Err(reason) => server.endpoint = Err(reason),
        }
    }
    Ok(())
}
