//! The commands, and the config's keys.

use std::fs;

use serde_json::{Value, json};

use super::{Service, pets, write_document};
use crate::rig::{Rig, assert_mentions};

#[test]
fn add_writes_an_entry_that_works_from_any_folder() {
    let (service, rig) = (Service::echoing(), Rig::new());
    write_document(&rig, "pets.json", &pets());
    let flags = ["--base-url", &service.origin, "--credential", "key=a=b", "-H", "X-Team: blue"];
    let ran = rig.run(&[&["add", "pets", "--openapi", "pets.json"], &flags[..]].concat());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let config: Value =
        serde_json::from_slice(&fs::read(rig.path("config.json")).unwrap()).unwrap();
    let file = config["mcpServers"]["pets"]["openapi"].as_str().unwrap();
    assert!(std::path::Path::new(file).is_absolute(), "{file}");
    assert_mentions(&rig.run(&["call", "pets__listPets"]).stdout, &["/pets?key=a%3Db", "blue"]);

    for wrong in [
        &["--openapi", "absent.json"][..],
        &["--openapi", "pets.json", "--base-url", "localhost"],
        &["--openapi", "pets.json", &service.origin],
        &["--base-url", &service.origin, &service.origin],
    ] {
        assert_ne!(rig.run(&[&["add", "other"], wrong].concat()).code, Some(0), "{wrong:?}");
    }
}

#[test]
fn sync_and_doctor_name_what_is_skipped_and_list_and_report_count_the_rest() {
    let service = Service::echoing();
    let parameters = json!([{"$ref": "#/components/parameters/absent"}]);
    service.document.lock()["paths"]["/odd"] = json!({"get": {"parameters": parameters}});
    let rig = service.rig(json!({}));
    assert_mentions(&rig.run(&["sync"]).stderr, &["GET /odd is skipped"]);
    assert_mentions(&rig.run(&["doctor", "pets"]).stdout, &["5 tools", "GET /odd is skipped"]);
    let listed: Value = serde_json::from_str(&rig.run(&["list", "--json"]).stdout).unwrap();
    assert_eq!(listed["servers"][0]["tools"], 5);
    assert_mentions(&rig.run(&["report"]).stdout, &["pets", "5"]);
}

#[test]
fn a_slip_beside_openapi_is_named_and_the_same_keys_elsewhere_are_a_hosts() {
    let (service, mut rig) = (Service::echoing(), Rig::new());
    for (key, advice) in [("baseURL", "`baseUrl`"), ("url", "`baseUrl`"), ("command", "keep one")] {
        rig.entry("pets", json!({"openapi": service.document_url(), key: service.origin}));
        assert_mentions(&rig.run(&["sync"]).stderr, &[advice]);
    }
    assert_eq!(service.take_lines(), [""; 0]);

    let mut rig = Rig::new();
    let foreign = json!({"baseUrl": 1, "base_url": 2, "credentials": "x", "openai": true});
    let _upstream = rig.server_with("s", Default::default(), foreign);
    rig.sync();
}
