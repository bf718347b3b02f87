//! The JSON-RPC envelope.

use toolfold_wire::{Fault, Message};

#[test]
fn only_text_that_is_not_json_is_a_parse_error() {
    let no_object = Fault::NotJsonRpc("it must be an object");
    for (text, fault) in [
        (r#""\ud800""#, no_object),
        ("1e999", no_object),
        ("[]", no_object),
        ("[INFO] started", Fault::NotJson),
        ("3 tools loaded", Fault::NotJson),
    ] {
        assert_eq!(Message::parse(text.into()).unwrap_err().fault, fault, "{text}");
    }
}
