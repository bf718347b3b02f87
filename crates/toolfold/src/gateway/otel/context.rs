//! W3C Trace Context in `_meta`, and the choice of which traces to record.

use toolfold_wire::{Json, Object, random_token};

use super::variables;

const PARENT: &str = "traceparent";
const SAMPLED: u8 = 1;
/// Says that the end of the trace's id is random. It is the only other flag that is passed on.
const RANDOM: u8 = 2;
/// The part of a trace's id that samplers compare, so that all services keep the same traces.
const RANDOM_RANGE: u128 = 1 << 56;

/// A span's place in its trace.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) trace: u128,
    pub(super) span: u64,
    flags: u8,
}

pub(super) struct Sampler {
    follows_parent: bool,
    ratio: f64,
}

impl Context {
    pub(super) fn read(meta: &Object) -> Option<Self> {
        let text = meta.string(PARENT)?;
        let mut parts = text.trim().split('-');
        let mut hex = |digits: usize| {
            let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let part = parts.next().filter(|it| it.len() == digits && it.bytes().all(is_hex))?;
            u128::from_str_radix(part, 16).ok()
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)? as u8);
        // Only a later version may have more parts.
        let is_known = version != 0xff && (version > 0 || parts.next().is_none());
        (is_known && trace != 0 && span != 0).then_some(Self { trace, span, flags })
    }

    pub(super) fn write(self, meta: Object, params: &mut Object) {
        let Self { trace, span, flags } = self;
        let text = format!("00-{trace:032x}-{span:016x}-{flags:02x}");
        params.set("_meta", meta.with(PARENT, Json::of(&text)));
    }

    pub(super) fn child(self) -> Self {
        Self { span: fastrand::u64(1..), ..self }
    }

    pub(super) fn is_sampled(self) -> bool {
        self.flags & SAMPLED != 0
    }
}

impl Sampler {
    pub(super) fn from_variables() -> Self {
        let known = [
            "parentbased_always_on",
            "parentbased_always_off",
            "parentbased_traceidratio",
            "always_on",
            "always_off",
            "traceidratio",
        ];
        let name = variables::choice("OTEL_TRACES_SAMPLER", &known).unwrap_or(known[0]);
        let share = |value: &str| value.parse().ok().filter(|it| (0.0..=1.0).contains(it));
        let ratio = match name.trim_start_matches("parentbased_") {
            "always_on" => 1.0,
            "always_off" => 0.0,
            _ => variables::parsed("OTEL_TRACES_SAMPLER_ARG", "from 0 to 1", share).unwrap_or(1.0),
        };
        Self { follows_parent: name.starts_with("parentbased_"), ratio }
    }

    /// The context of a request's first span, which begins a trace if the host has none.
    pub(super) fn enter(&self, parent: Option<Context>) -> Context {
        let new_trace = || u128::from_str_radix(&random_token(), 16).expect("it is hexadecimal");
        let trace = parent.map_or_else(new_trace, |parent| parent.trace);
        let is_sampled = match parent {
            Some(parent) if self.follows_parent => parent.is_sampled(),
            _ => trace % RANDOM_RANGE >= ((1.0 - self.ratio) * RANDOM_RANGE as f64) as u128,
        };
        let flags = parent.map_or(0, |parent| parent.flags & RANDOM) | u8::from(is_sampled);
        Context { trace, span: 0, flags }.child()
    }
}
