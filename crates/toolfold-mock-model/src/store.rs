//! What the Responses API keeps of a conversation, unless a request says `"store": false`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::rules::{Verdict, list};

#[derive(Default)]
pub(crate) struct Store {
    /// By the id of each response, every item up to its end.
    histories: BTreeMap<String, Vec<Value>>,
}

impl Store {
    pub(crate) fn keep(&mut self, request: &Value, response: &Value) {
        if request["store"] != false {
            let items = [list(&request["input"]), list(&response["output"])].concat();
            self.histories.insert(response["id"].as_str().unwrap_or_default().into(), items);
        }
    }

    /// Puts into `input` whatever the request only refers to.
    pub(crate) fn restore(&self, request: &mut Value) -> Verdict {
        let mut items = match request["previous_response_id"].as_str() {
            Some(id) => self.histories.get(id).ok_or("the previous response is unknown")?.clone(),
            None => Vec::new(),
        };
        if let Some(text) = request["input"].as_str() {
            items.push(json!({ "role": "user", "content": text }));
        }
        for item in list(&request["input"]) {
            let mut known = self.histories.values().flatten();
            let stored = known.find(|it| it["id"].is_string() && it["id"] == item["id"]);
            items.push(match item["type"].as_str() {
                Some("item_reference") => stored.ok_or("a reference names no item")?.clone(),
                Some("reasoning") if item["encrypted_content"].is_null() => {
                    stored.unwrap_or(item).clone()
                }
                _ => item.clone(),
            });
        }
        request["input"] = items.into();
        Ok(())
    }
}
