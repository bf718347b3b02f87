//! OpenTelemetry's environment variables. As its specification says, an empty one is unset, and one
//! that cannot be used is ignored with a warning.

use std::time::Duration;

use percent_encoding::percent_decode_str;

pub(super) fn is_disabled() -> bool {
    choice("OTEL_SDK_DISABLED", &["true", "false"]) == Some("true")
}

pub(super) fn text(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The warning never quotes the value, which may be a secret.
pub(super) fn parsed<T>(
    name: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Option<T> {
    let value = parse(&text(name)?);
    if value.is_none() {
        tracing::warn!("{name} is ignored, since it must be {expected}");
    }
    value
}

pub(super) fn choice(name: &str, known: &[&'static str]) -> Option<&'static str> {
    let find = |value: &str| known.iter().copied().find(|it| it.eq_ignore_ascii_case(value));
    parsed(name, &known.join(" or "), find)
}

pub(super) fn count(name: &str, default: u32) -> u32 {
    let positive = |value: &str| value.parse().ok().filter(|number| *number > 0);
    parsed(name, "a whole number above 0", positive).unwrap_or(default)
}

pub(super) fn period(name: &str, default_millis: u32) -> Duration {
    Duration::from_millis(count(name, default_millis).into())
}

/// Zero stands for no limit.
pub(super) fn timeout(name: &str) -> Option<Duration> {
    let millis: u32 = parsed(name, "a number of milliseconds", |value| value.parse().ok())?;
    Some(Duration::from_millis(if millis == 0 { u32::MAX } else { millis }.into()))
}

pub(super) fn pairs(name: &str) -> Vec<(String, String)> {
    let decoded = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into());
    let pair = |pair: &str| {
        let (key, value) = pair.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
        decoded(key).zip(decoded(value))
    };
    let all = |list: &str| list.split(',').filter(|it| !it.trim().is_empty()).map(pair).collect();
    parsed(name, "like key=value,key=value", all).unwrap_or_default()
}
