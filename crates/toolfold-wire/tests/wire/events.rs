//! Server-sent events.

use std::time::Duration;

use toolfold_wire::sse::Decoder;

#[test]
fn a_retry_that_is_not_all_digits_is_ignored() {
    let mut decoder = Decoder::new(100);
    decoder.push(b"retry: 500\nretry: +0\nretry: 1 \nretry:\n").unwrap();
    assert_eq!(decoder.retry(), Some(Duration::from_millis(500)));
}
