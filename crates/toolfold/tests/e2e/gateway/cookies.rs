//! An upstream's cookies never pass from one caller to another.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use super::isolation::two_callers;
use crate::rig::{Era, Rig, Script, http_server};

#[test]
fn a_cookie_that_a_call_earns_goes_with_no_other_callers_call() {
    for (is_shared, adas_second) in [(false, "node=a; user=ada"), (true, "node=a")] {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let server = http_server(move |exchange| {
            let cookie = match exchange.json["params"]["arguments"]["user"].as_str() {
                Some(user) => {
                    log.lock().push(exchange.header("cookie").unwrap_or_default().to_owned());
                    format!("user={user}")
                }
                None => "node=a".to_owned(),
            };
            exchange.follow(&Script::default(), &[("set-cookie", &cookie)]);
        });
        let mut rig = Rig::new();
        rig.entry("s", json!({"url": server, "shared": is_shared}));
        let (_gateway, ada, bo) = two_callers(rig.sync(), Era::Handshake);
        for (caller, user) in [(&ada, "ada"), (&bo, "bo"), (&ada, "ada")] {
            caller.call("s__echo", json!({"user": user})).success();
        }
        assert_eq!(*seen.lock(), ["node=a", "node=a", adas_second]);
    }
}
