//! A REST service behind the gateway.

use serde_json::{Value, json};

use super::{Gateway, new_token};
use crate::{rest::Service, rig::Era};

#[test]
fn callers_share_one_reading_of_the_document_and_each_is_named_and_audited() {
    let service = Service::echoing();
    let rig = service.rig(json!({"identityHeader": "X-User"}));
    let tokens = ["ada", "bo"].map(|name| (name, new_token(&rig, &[name])));
    let gateway = Gateway::start(&rig);
    for (name, token) in tokens {
        let caller = gateway.caller(&token, Era::Stateless);
        let echo = caller.call("pets__listPets", json!({})).success();
        let echo: Value = serde_json::from_str(&echo).unwrap();
        assert_eq!(echo["headers"]["x-user"], format!("token:{name}"));
        assert_eq!(echo["headers"]["authorization"], Value::Null);
        caller.call("pets__listPets", json!({"X-User": "token:root"})).failure();
    }
    assert_eq!(service.take_lines(), ["GET /openapi.json", "GET /v1/pets", "GET /v1/pets"]);
    let audited =
        || gateway.audit().iter().filter(|it| it.to_string().contains("listPets")).count();
    crate::rig::eventually(|| audited() == 4);
}
