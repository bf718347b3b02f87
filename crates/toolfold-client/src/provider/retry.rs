//! When to send a request again, as each provider's own SDK does. Only a request whose response
//! never began is repeated, so no tool call is.

use std::time::{Duration, SystemTime};

use toolfold_wire::http::HeaderMap;

use crate::Api;

/// OpenAI's SDK gives up rather than wait longer than this, and so would a person.
const MAX_REQUESTED_WAIT: Duration = Duration::from_secs(120);
/// The share of a wait that is taken off at random, so that workers do not retry in step.
const JITTER: f64 = 0.25;

/// Why an attempt failed.
pub(super) enum Failure<'a> {
    Connection,
    Status(u16, &'a HeaderMap),
}

struct Schedule {
    retries: u32,
    first_wait: Duration,
    longest_wait: Duration,
}

const ANTHROPIC_AND_OPENAI: Schedule = Schedule {
    retries: 2,
    first_wait: Duration::from_millis(500),
    longest_wait: Duration::from_secs(8),
};
const GEMINI: Schedule = Schedule {
    retries: 4,
    first_wait: Duration::from_secs(1),
    longest_wait: Duration::from_secs(60),
};

/// How long to wait before another attempt, if there is to be one.
pub(super) fn wait(api: Api, failure: &Failure<'_>, retries_so_far: u32) -> Option<Duration> {
    let schedule = if api == Api::Gemini { GEMINI } else { ANTHROPIC_AND_OPENAI };
    if retries_so_far >= schedule.retries {
        return None;
    }
    if let Failure::Status(status, headers) = *failure {
        let is_transient = match (api, header(headers, "x-should-retry")) {
            (Api::Gemini, _) => matches!(status, 408 | 429 | 500 | 502..=504 | 529),
            (_, Some("true")) => true,
            (_, Some("false")) => false,
            _ => matches!(status, 408 | 409 | 429 | 500..),
        };
        if !is_transient {
            return None;
        }
        if let Some(requested) = requested_wait(headers) {
            return (requested <= MAX_REQUESTED_WAIT).then_some(requested);
        }
    }
    let backoff = (schedule.first_wait * (1 << retries_so_far)).min(schedule.longest_wait);
    Some(backoff.mul_f64(1.0 - JITTER * fastrand::f64()))
}

/// The wait in `retry-after-ms`, or in `retry-after` as seconds or a date.
pub(super) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let scaled = |name, unit: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * unit).ok()
    };
    let until_date = || {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    };
    let wait = scaled("retry-after-ms", 0.001).or_else(|| scaled("retry-after", 1.0));
    wait.or_else(until_date).filter(|wait| !wait.is_zero())
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
