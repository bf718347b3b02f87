//! A document as a listing: when it is read, where from, and what its changes do.

use std::fs;

use serde_json::{Value, json};

use super::{KEY, Service, moved, pets, write_document};
use crate::rig::{Rig, assert_mentions};

/// Has `pets.json`, and its calls go to `service`.
fn rig_with_file(service: &Service) -> Rig {
    let mut rig = Rig::new();
    write_document(&rig, "pets.json", &pets());
    rig.entry("pets", json!({"openapi": "pets.json", "baseUrl": service.origin}));
    rig
}

#[track_caller]
fn failed_sync(rig: &Rig) -> String {
    let ran = rig.run(&["sync"]);
    assert_eq!(ran.code, Some(1), "{ran:?}");
    ran.stderr
}

#[test]
fn only_the_first_start_and_sync_read_the_document() {
    let service = Service::echoing();
    let rig = service.rig(json!({}));
    rig.host().call("pets__listPets", json!({})).success();
    assert_eq!(service.take_lines(), ["GET /openapi.json", "GET /v1/pets"]);

    *service.document.lock() = moved(pets());
    let mut host = rig.host();
    assert_mentions(&host.activate(json!({"query": "list pets"})), &["pets__listPets"]);
    host.call("pets__listPets", json!({})).success();
    assert_eq!(service.take_lines(), ["GET /v1/pets"]);

    rig.sync().host().call("pets__listPets", json!({})).success();
    assert_eq!(service.take_lines(), ["GET /openapi.json", "GET /v1/animals"]);
}

#[test]
fn a_call_to_an_operation_that_is_new_finds_it() {
    let service = Service::echoing();
    let rig = service.rig(json!({}));
    let mut host = rig.sync().host();
    service.document.lock()["paths"]["/toys"] = json!({"get": {"operationId": "listToys"}});
    assert_mentions(&host.call("pets__listToys", json!({})).success(), &["GET /v1/toys"]);
}

#[test]
fn an_edited_file_counts_from_the_next_call_activation_or_start() {
    let service = Service::echoing();
    let rig = rig_with_file(&service);
    let (mut calling, mut activating) = (rig.sync().host(), rig.host());
    calling.call("pets__listPets", json!({})).success();
    let mut document = moved(pets());
    write_document(&rig, "pets.json", &document);
    assert_mentions(&calling.call("pets__listPets", json!({})).success(), &["GET /animals"]);

    document["paths"]["/toys"] = json!({"get": {"operationId": "listToys"}});
    write_document(&rig, "pets.json", &document);
    assert_mentions(&activating.activate(json!({"query": "toys"})), &["pets__listToys"]);

    drop((calling, activating));
    document["paths"]["/vets"] = json!({"get": {"operationId": "listVets"}});
    write_document(&rig, "pets.json", &document);
    assert_mentions(&rig.run(&["search", "vets"]).stdout, &["pets__listVets"]);
}

#[test]
fn calls_wait_for_a_spoiled_file_to_be_mended_and_need_none_that_is_gone() {
    let service = Service::echoing();
    let rig = rig_with_file(&service);
    let mut host = rig.sync().host();
    fs::write(rig.path("pets.json"), "{\"openapi\": ").unwrap();
    host.call("pets__listPets", json!({})).failure();
    assert_eq!(service.take_lines(), [""; 0]);
    write_document(&rig, "pets.json", &pets());
    host.call("pets__listPets", json!({})).success();
    fs::remove_file(rig.path("pets.json")).unwrap();
    rig.host().call("pets__listPets", json!({})).success();
}

#[test]
fn undoing_an_edit_frees_the_tool_that_review_has_held() {
    let mut rig = rig_with_file(&Service::echoing());
    rig.config["mcpServers"]["pets"]["review"] = json!(true);
    rig.save();
    let mut host = rig.sync().host();
    write_document(&rig, "pets.json", &moved(pets()));
    assert_mentions(&host.call("pets__listPets", json!({})).failure(), &["toolfold approve"]);
    write_document(&rig, "pets.json", &pets());
    assert_mentions(&host.call("pets__listPets", json!({})).success(), &["GET /pets"]);
}

#[test]
fn a_relative_path_starts_at_the_configs_folder() {
    let rig = rig_with_file(&Service::echoing());
    fs::create_dir(rig.path("project")).unwrap();
    let output = rig.command(&["sync"]).current_dir(rig.path("project")).output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["5 tools"]);
}

#[test]
fn review_holds_a_tool_whose_path_method_or_server_has_changed() {
    let mut patched = pets();
    let item = patched["paths"]["/pets"].as_object_mut().unwrap();
    let operation = item.remove("post").unwrap();
    item.insert("patch".to_owned(), operation);
    let mut promoted = pets();
    promoted["servers"] = json!([{"url": "/admin"}]);
    for (document, tool, change) in [
        (moved(pets()), "listPets", "/animals"),
        (patched, "addPet", "PATCH"),
        (promoted, "listPets", "/admin"),
    ] {
        let (service, id) = (Service::echoing(), format!("pets__{tool}"));
        let rig = service.rig(json!({"review": true}));
        rig.sync();
        *service.document.lock() = document;
        assert_mentions(&rig.sync().host().call(&id, json!({})).failure(), &["toolfold approve"]);
        assert_mentions(&rig.run(&["diff", "pets"]).stdout, &[tool, change]);
        rig.run(&["approve", "pets"]);
        assert_mentions(&rig.host().call(&id, json!({})).success(), &[change]);
    }
}

#[test]
fn headers_go_with_a_documents_request_only_to_the_services_own_origin() {
    let (service, publisher) = (Service::echoing(), Service::echoing());
    let key_of = |service: &Service| service.take_requests()[0]["headers"]["x-api-key"].clone();
    let mut entry = json!({"headers": {"X-Api-Key": KEY}});
    service.rig(entry.clone()).sync();
    assert_eq!(key_of(&service), KEY);

    entry["baseUrl"] = json!(service.origin);
    publisher.rig(entry).sync().host().call("pets__listPets", json!({})).success();
    assert_eq!([key_of(&publisher), key_of(&service)], [Value::Null, json!(KEY)]);
}

#[test]
fn neither_a_fetched_document_nor_its_redirect_sends_calls_to_another_origin() {
    let (service, elsewhere) = (Service::echoing(), Service::echoing());
    service.document.lock()["servers"] = json!([{"url": elsewhere.origin}]);
    let mut rig = service.rig(json!({"headers": {"X-Api-Key": KEY}}));
    assert_mentions(&failed_sync(&rig), &[&elsewhere.origin, "baseUrl"]);

    let target = elsewhere.document_url();
    let moving = Service::answering(move |it| match it.path.as_str() {
        "/spec" => it.respond(302, &[("location", &target)], ""),
        _ => it.respond(200, &[], "at home"),
    });
    rig.config["mcpServers"]["pets"]["openapi"] = json!(format!("{}/spec", moving.origin));
    rig.save();
    assert_eq!(rig.sync().host().call("pets__listPets", json!({})).success(), "at home");
    let [request] = &elsewhere.take_requests()[..] else { panic!("not one request") };
    assert_eq!(request["headers"]["x-api-key"], Value::Null);
}

#[test]
fn a_fetched_document_cannot_have_a_file_read() {
    let service = Service::echoing();
    let rig = service.rig(json!({}));
    write_document(&rig, "private.json", &json!({"type": "string", "description": "top secret"}));
    for reference in
        [format!("file://{}", rig.path("private.json").display()), "private.json".into()]
    {
        let parameter = json!({"name": "q", "in": "query", "schema": {"$ref": reference}});
        service.document.lock()["paths"]["/pets"]["get"]["parameters"] = json!([parameter]);
        let shown = rig.sync().run(&["show", "pets", "--json"]).stdout;
        assert!(shown.contains("addPet") && !shown.contains("top secret"), "{shown}");
    }
}

#[test]
fn a_document_that_is_missing_or_none_or_too_large_gets_a_clear_error() {
    let service = Service::answering(|it| match it.path.as_str() {
        "/docs" => it.respond(200, &[("content-type", "text/html")], "<!doctype html><p>Hello"),
        "/large" => it.respond(200, &[("content-length", "200000000")], "{"),
        _ => it.respond(404, &[], ""),
    });
    let (mut rig, at) = (Rig::new(), |path| format!("{}/{path}", service.origin));
    fs::File::create(rig.path("large.json")).unwrap().set_len(200_000_000).unwrap();
    for (document, reason) in [
        (at("docs"), "OpenAPI"),
        (at("large"), "128 MiB"),
        (at("nothing"), "HTTP 404"),
        ("large.json".to_owned(), "128 MiB"),
        ("absent.json".to_owned(), "cannot read"),
        ("ftp://localhost/pets.json".to_owned(), "`openapi` is not a valid"),
    ] {
        rig.entry("pets", json!({"openapi": document}));
        assert_mentions(&failed_sync(&rig), &[reason]);
    }
}
