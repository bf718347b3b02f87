//! Keeps a model's reasoning fit to be sent back, on OpenAI's two APIs.

use toolfold_json::{Json, Object};

use crate::json::{Members, ToJson};

const ENCRYPTED: &str = "encrypted_content";
const INCLUDE_ENCRYPTED: &str = "reasoning.encrypted_content";

/// The `reasoning_details` that OpenRouter streams on Chat. A signature covers the whole text of a
/// block, so the pieces are refused if they come back one by one.
#[derive(Default)]
pub(super) struct Details(Vec<Detail>);

#[derive(Default)]
struct Detail {
    members: Object,
    text: String,
}

impl Details {
    pub(super) fn extend(&mut self, piece: &Object) {
        let text = text_member(piece).map(|name| piece.text_at(name)).unwrap_or_default();
        let is_continued = |last: &&mut Detail| {
            // A signature ends its block.
            let is_open = text.is_empty() || last.members.text_at("signature").is_empty();
            text_member(piece).is_some()
                && text_member(piece) == text_member(&last.members)
                && is_open
        };
        let Some(last) = self.0.last_mut().filter(is_continued) else {
            return self.0.push(Detail { members: piece.clone(), text });
        };
        last.text.push_str(&text);
        for (name, value) in piece.iter() {
            if last.members.get(name).is_none_or(|known| known.is_null() || known.text() == r#""""#)
            {
                last.members.set(name, value.clone());
            }
        }
    }

    pub(super) fn finish(self) -> Vec<Object> {
        let whole = |Detail { members, text }| match text_member(&members) {
            Some(name) => members.with(name, text.to_json()),
            None => members,
        };
        self.0.into_iter().map(whole).collect()
    }
}

/// Prepares a request to Responses that the provider does not store. Reasoning can then come back
/// only encrypted, which some endpoints do only when asked; and a model that does not reason
/// refuses to be asked.
pub(super) fn carry_unstored(body: &mut Object, history: &mut Vec<Json>) {
    let has_lost_reasoning = drop_lost_reasoning(history);
    let has_settings = body.object("reasoning").is_some();
    if has_lost_reasoning || has_settings || is_reasoning_model(&body.text_at("model")) {
        let mut include: Vec<String> = body.decode("include").unwrap_or_default();
        if !include.iter().any(|name| name == INCLUDE_ENCRYPTED) {
            include.push(INCLUDE_ENCRYPTED.to_owned());
            body.set("include", include.to_json());
        }
    }
}

/// Some endpoints give an item's encrypted reasoning only with its copy in the stream's last event.
pub(super) fn with_late_encryption(item: Object, copy: Option<&Object>) -> Object {
    let copy = copy.filter(|copy| copy.get("id") == item.get("id"));
    match copy.and_then(|copy| copy.get(ENCRYPTED)) {
        Some(late) if item.text_at(ENCRYPTED).is_empty() => item.with(ENCRYPTED, late.clone()),
        _ => item,
    }
}

/// Leaves out reasoning that is only an id, which the provider would look up in vain, and says
/// whether there was any. What followed it loses its own id, by which it would be missed.
fn drop_lost_reasoning(history: &mut Vec<Json>) -> bool {
    let length = history.len();
    let mut follows_lost = false;
    history.retain_mut(|written| {
        // Searching a long result is many times quicker than opening it.
        let may_matter = follows_lost || written.text().contains("reasoning");
        let Some(mut item) = may_matter.then(|| written.as_object()).flatten() else { return true };
        if item.is("type", "reasoning") {
            let is_bare =
                item.text_at(ENCRYPTED).is_empty() && item.objects_at("content").is_empty();
            follows_lost = is_bare && item.get("id").is_some();
            return !follows_lost;
        }
        let is_the_models = item.is("type", "function_call") || item.is("role", "assistant");
        if follows_lost && is_the_models && item.remove("id").is_some() {
            *written = item.text();
        }
        true
    });
    history.len() < length
}

/// Whether the name is that of an OpenAI model that reasons: the `o` series, or GPT-5 and later
/// but for their chat variants.
fn is_reasoning_model(model: &str) -> bool {
    let number_after = |prefix| {
        let mut numbers = model.strip_prefix(prefix)?.split(['.', '-']);
        numbers.next()?.parse::<u8>().ok()
    };
    // Azure spells GPT-3.5 as `gpt-35`.
    let is_recent_gpt = number_after("gpt-").is_some_and(|number| number >= 5 && number != 35);
    number_after("o").is_some() || (is_recent_gpt && !model.contains("-chat"))
}

/// The member of a detail that arrives in pieces. Encrypted details arrive whole.
fn text_member(detail: &Object) -> Option<&'static str> {
    match detail.text_at("type").as_str() {
        "reasoning.text" => Some("text"),
        "reasoning.summary" => Some("summary"),
        _ => None,
    }
}
