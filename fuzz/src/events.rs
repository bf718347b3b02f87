//! Any chunking of an event stream gives the same events, which are those of the HTML standard.

use std::time::Duration;

use crate::{chunks, wire::sse::Decoder};

/// Small enough for the fuzzer to pass it often.
const LIMIT: usize = 48;

#[derive(Debug, Default, PartialEq)]
struct Decoded {
    events: Vec<(String, String)>,
    last_id: Option<String>,
    retry: Option<Duration>,
    is_refused: bool,
}

pub fn check(input: &[u8]) {
    for limit in [LIMIT, usize::MAX] {
        let whole = decode([input], limit);
        assert_eq!(decode(input.chunks(1), limit), whole);
        assert_eq!(decode(chunks(input), limit), whole);
        assert!(whole.is_refused || whole == by_the_standard(input));
        assert!(!whole.is_refused || input.len() > limit);
    }
}

fn decode<'a>(chunks: impl IntoIterator<Item = &'a [u8]>, limit: usize) -> Decoded {
    let mut decoder = Decoder::new(limit);
    let is_refused = chunks.into_iter().any(|chunk| decoder.push(chunk).is_err());
    let events = std::iter::from_fn(|| decoder.pop()).map(|event| {
        assert!(event.data.len() <= limit);
        (event.name, String::from_utf8_lossy(&event.data).into_owned())
    });
    let events = events.collect();
    let (last_id, retry) = (decoder.last_id().map(str::to_owned), decoder.retry());
    Decoded { events, last_id, retry, is_refused }
}

/// "Interpreting an event stream", on the whole text at once.
fn by_the_standard(input: &[u8]) -> Decoded {
    let text = String::from_utf8_lossy(input).replace("\r\n", "\n").replace('\r', "\n");
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let (mut decoded, mut name, mut data, mut id) = (Decoded::default(), "", Vec::new(), "");
    for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            _ if line.is_empty() => {
                decoded.last_id = Some(id.to_owned()).filter(|id| !id.is_empty());
                if !data.is_empty() {
                    let name = if name.is_empty() { "message" } else { name };
                    decoded.events.push((name.to_owned(), data.join("\n")));
                }
                (name, data) = ("", Vec::new());
            }
            "event" => name = value,
            "data" => data.push(value),
            "id" if !value.contains('\0') => id = value,
            "retry" if value.bytes().all(|byte| byte.is_ascii_digit()) => {
                decoded.retry = value.parse().map(Duration::from_millis).ok().or(decoded.retry);
            }
            _ => {}
        }
    }
    decoded
}
