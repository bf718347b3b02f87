//! A dialogue with nothing but a catalog. The client's tests take it through every API and method,
//! against a model that enforces its provider's rules.

use std::sync::Arc;

use serde_json::json;
use toolfold_core::{Catalog, Mode, Rules, Server};
use toolfold_json::Object;
use toolfold_requests::{Api, Call, Dialogue, Error, Options, Output};

fn catalog() -> Arc<Catalog> {
    let listing =
        serde_json::from_str(r#"{"tools":[{"name":"list_tickets"}]}"#).expect("a listing");
    Arc::new(Catalog::new(vec![Arc::new(Server::prepare("tracker", &listing, &Rules::default()))]))
}

fn begin(catalog: &Catalog, api: Api) -> Dialogue {
    let mut dialogue = Dialogue::new(catalog, Mode::Fold, Options::new(api)).expect("a method");
    dialogue.say(catalog, "Look").expect("a message");
    dialogue
}

/// The model writes the same call twice, without ids.
fn receive_twins(dialogue: &mut Dialogue, catalog: &Arc<Catalog>) -> Vec<Call> {
    let function = json!({ "name": "tracker__list_tickets" });
    let response = if dialogue.options().api == Api::Gemini {
        let part = json!({ "functionCall": function });
        json!({ "candidates": [{ "content": { "parts": [part, part] } }] })
    } else {
        let call = json!({ "function": function });
        json!({ "choices": [{ "message": { "role": "assistant", "tool_calls": [call, call] } }] })
    };
    dialogue.receive(catalog, &response.to_string()).expect("a response").calls
}

#[test]
fn calls_without_ids_get_distinct_ones_that_are_the_same_in_every_run() {
    let catalog = catalog();
    let run = || {
        let mut dialogue = begin(&catalog, Api::Chat);
        let mut calls = receive_twins(&mut dialogue, &catalog);
        dialogue.say(&catalog, "Again").unwrap();
        dialogue.request(&catalog, Object::new()).unwrap();
        calls.extend(receive_twins(&mut dialogue, &catalog));
        calls.iter().map(|call| call.id().to_owned()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(run().len(), 4);
    assert_eq!(run(), run());
}

#[test]
fn dialogues_that_share_a_catalog_get_the_requests_that_they_would_get_alone() {
    let request = |catalog: &Arc<Catalog>, api| {
        begin(catalog, api).request(catalog, Object::new()).unwrap().text().to_owned()
    };
    let shared = catalog();
    for api in Api::ALL.into_iter().chain(Api::ALL) {
        assert_eq!(request(&shared, api), request(&catalog(), api));
    }
    assert!(request(&shared, Api::Anthropic).contains("tracker__list_tickets"));
    let emptied = Arc::new(Catalog::new(Vec::new()));
    assert!(!request(&emptied, Api::Anthropic).contains("tracker"));
}

#[test]
fn equal_calls_without_ids_each_get_their_own_result() {
    let catalog = catalog();
    let mut dialogue = begin(&catalog, Api::Gemini);
    let calls = receive_twins(&mut dialogue, &catalog);
    dialogue.answer(&calls[1], Output::text("second")).unwrap();
    assert!(matches!(dialogue.begin(&calls[1]), Err(Error::NotPending(_))));
    dialogue.answer(&calls[0], Output::text("first")).unwrap();
    let transcript = dialogue.transcript();
    assert!(transcript.find("first").unwrap() < transcript.find("second").unwrap());
}

#[test]
fn a_result_that_comes_after_the_next_request_is_refused() {
    let catalog = catalog();
    let mut dialogue = begin(&catalog, Api::Chat);
    let calls = receive_twins(&mut dialogue, &catalog);
    let (begun, _) = dialogue.begin(&calls[0]).unwrap();
    dialogue.say(&catalog, "Never mind").unwrap();
    dialogue.request(&catalog, Object::new()).unwrap();
    receive_twins(&mut dialogue, &catalog);
    assert!(matches!(dialogue.finish(begun, Output::text("late")), Err(Error::NotPending(_))));
    assert_eq!(dialogue.pending(&catalog).len(), 2);
}

#[test]
fn structured_content_links_and_resources_reach_the_model_unrounded() {
    let cases = [
        (
            r#"{"content":[{"type":"text","text":"ok"}],"structuredContent":{"id":99999999999999999999}}"#,
            "ok\n{\"id\":99999999999999999999}",
        ),
        (
            r#"{"content":[{"type":"text","text":"{ \"a\": 0.5 }","annotations":{"priority":0.5}}],"structuredContent":{"a":0.5}}"#,
            "{ \"a\": 0.5 }",
        ),
        (r#"{"content":[{"type":"resource","resource":{"uri":"a:b","text":"c"}}]}"#, "[a:b]\nc"),
        (
            r#"{"content":[{"type":"resource_link","uri":"a:b"}]}"#,
            r#"{"type":"resource_link","uri":"a:b"}"#,
        ),
    ];
    for (result, expected) in cases {
        assert_eq!(Output::from_result(&Object::parse(result).unwrap()).to_text(), expected);
    }
}
