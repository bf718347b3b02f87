//! Chooses the shortest form of a document that has all its values.

use super::{
    Document,
    legend::{Form, Legend},
    parser::Purpose,
    tree::Value,
    writer::rewritten,
};
use crate::results::estimated_tokens;

/// No text that is worth compacting has more bytes to a token.
const MAX_BYTES_PER_TOKEN: usize = 6;
/// What the line above takes beside its legend.
const NOTICE_TOKENS: usize = 70;

pub(in crate::results) struct Compacted {
    pub(in crate::results) text: String,
    pub(in crate::results) legend: Legend,
    pub(in crate::results) tokens: usize,
}

/// The shortest form of a document of so many `tokens`, if that saves a tenth and might be within `limit`.
/// Forms that need a legend must save a tenth more than plain JSON does, legend included.
pub(in crate::results) fn compact(
    document: &Document<'_>,
    tokens: usize,
    limit: usize,
) -> Option<Compacted> {
    let limit_bytes = limit.saturating_mul(MAX_BYTES_PER_TOKEN);
    let saves_a_tenth = |shorter: usize, longer: usize| shorter <= longer - longer / 10;
    let plain =
        without_spacing(document, limit_bytes).filter(|plain| saves_a_tenth(plain.tokens, tokens));
    let rival = plain.as_ref().map_or(tokens, |plain| plain.tokens);
    let reshaped = reshaped(document, limit, limit_bytes).filter(|it| {
        let legend: usize = it.legend.iter().map(|form| estimated_tokens(form.meaning())).sum();
        rival > limit && it.tokens <= limit
            || saves_a_tenth(it.tokens + legend + NOTICE_TOKENS, rival)
    });
    reshaped.or(plain)
}

fn without_spacing(document: &Document<'_>, limit: usize) -> Option<Compacted> {
    let (parsed, root) = (&document.parsed, document.root());
    if !document.is_strict()
        || document.is_broken()
        || !root.is_whole()
        || root.text().len() > limit
    {
        return None;
    }
    let json = match (parsed.has_nested, document.is_run()) {
        (false, false) => root.text().to_owned(),
        (false, true) => root.children().map(Value::text).collect::<Vec<_>>().join("\n"),
        (true, false) => {
            Document::read(document.source, Purpose::Convert)?.root().text().to_owned()
        }
        (true, true) => return None,
    };
    Some(in_its_prose(document, &json, Legend::new()))
}

fn reshaped(document: &Document<'_>, limit: usize, limit_bytes: usize) -> Option<Compacted> {
    let (parsed, root) = (&document.parsed, document.root());
    if parsed.has_reserved
        || !root.is_whole()
        || document.before().len() + document.after().len() > limit_bytes
    {
        return None;
    }
    let (mut json, mut legend) = rewritten(root, limit, limit_bytes)?;
    for (form, is_used) in [
        (Form::Python, parsed.is_python),
        (Form::Repaired, parsed.is_repaired),
        (Form::Run, document.is_run()),
        (Form::Broken, document.is_broken()),
        (Form::Nested, parsed.has_nested),
    ] {
        legend.extend(is_used.then_some(form));
    }

    if document.is_broken() {
        json.push('\n');
    }
    Some(in_its_prose(document, &json, legend))
}

fn in_its_prose(document: &Document<'_>, json: &str, legend: Legend) -> Compacted {
    let text = [document.before(), json, document.after()].concat();
    Compacted { tokens: estimated_tokens(&text), text, legend }
}
