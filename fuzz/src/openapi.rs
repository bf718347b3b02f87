//! Whatever a fetched document says and a model writes, tools stand alone and calls stay at home.

use std::collections::HashSet;

use serde_json::Value;
use toolfold_json::{Json, Object};
use toolfold_openapi::{Access, CallError, read, request};

const HOME: &str = "https://own.test/v1/";

/// The first line is the value of every argument, and the rest is the document.
pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (value, document) = text.split_once('\n').unwrap_or_default();
    let value = Json::parse(value).unwrap_or_else(|_| Json::of(value));
    let fetched = Access { document_url: HOME.parse().ok(), ..Access::default() };
    let based = Access { base_url: HOME.parse().ok(), ..Access::default() };
    for access in [fetched, based] {
        let Ok(service) = read(document.into(), &access) else { continue };
        let mut names = HashSet::new();
        for tool in &service.tools {
            assert!(!tool.get().contains('\n'));
            let Ok(parsed) = serde_json::from_str::<Value>(tool.get()) else { continue };
            assert!(names.insert(parsed["name"].to_string()), "two tools are {}", parsed["name"]);
            let mut arguments = Object::new();
            for name in parsed["inputSchema"]["properties"].as_object().unwrap().keys() {
                arguments.set(name, value.clone());
            }
            check_call(tool.get(), &arguments, &access);
        }
    }
}

fn check_call(tool: &str, arguments: &Object, access: &Access) {
    match request(tool, arguments, access) {
        Ok(sent) => {
            assert_eq!(sent.url.origin().ascii_serialization(), "https://own.test");
            assert!(access.base_url.is_none() || sent.url.as_str().starts_with(HOME), "{sent:?}");
            assert!(
                !sent.headers.contains_key("host") && !sent.headers.contains_key("authorization")
            );
        }
        Err(CallError::Value { .. } | CallError::TakenKey { .. } | CallError::Missing(_)) => {}
        Err(error) => panic!("a tool cannot be called as it is defined: {error}"),
    }
}
