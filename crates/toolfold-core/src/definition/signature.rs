//! A tool on one line: enough to choose it, and to call it if it is simple.

use std::collections::HashMap;

use super::notation::label;
use crate::line::sentences;
use crate::parsed::{Parameter, ParsedTool};
use crate::schema::{Property, Schema};
use crate::{Tool, clean_line};

/// Optional parameters are named until there are this many in all, since `query` or `content` is often optional.
const NAMED_PARAMETERS: usize = 6;

/// Enough to show what a wrapper such as `body` is for.
const NAMED_INNER_FIELDS: usize = 3;

/// Required parameters are named up to this many characters, which only a freak schema reaches.
const MAX_PARAMETER_CHARS: usize = 600;

/// About a dozen words: what it does, and to what.
const SUMMARY_CHARS: usize = 72;

/// A server must have this many tools before a parameter that most of them take counts as plumbing.
const MIN_TOOLS_FOR_PLUMBING: usize = 8;

/// Shorter than this, a sentence is a heading or the number of a list item.
const MIN_SUMMARY_BYTES: usize = 12;

/// Writes the signatures of one server's tools.
pub(crate) struct Signatures<'a> {
    /// How many of the tools take each parameter.
    takers: HashMap<&'a str, usize>,
    tool_count: usize,
}

impl<'a> Signatures<'a> {
    pub(crate) fn new(tools: &'a [ParsedTool]) -> Signatures<'a> {
        let mut takers = HashMap::new();
        for parameter in tools.iter().flat_map(|tool| &tool.parameters) {
            *takers.entry(parameter.name.as_str()).or_default() += 1;
        }
        Signatures { takers, tool_count: tools.len() }
    }

    pub(crate) fn write(&self, tool: &Tool, view: &ParsedTool) -> String {
        let summary =
            summary(&view.description).or_else(|| summary(&view.title)).unwrap_or_default();
        let line = format!(
            "{}({}) [{}] {summary}",
            tool.id(),
            self.parameters(&view.parameters),
            tool.risk()
        );
        line.trim_end().to_owned()
    }

    fn parameters(&self, parameters: &[Parameter]) -> String {
        let mut ranked: Vec<&Parameter> = parameters.iter().collect();
        ranked.sort_by_key(|parameter| {
            (!parameter.required, !parameter.required && self.is_plumbing(parameter))
        });
        // One more name costs no more than "+1".
        let limit = NAMED_PARAMETERS + usize::from(ranked.len() == NAMED_PARAMETERS + 1);
        let mut labels = Vec::new();
        let mut length = 0;
        for parameter in ranked {
            let label = label(&parameter.name, parameter.required) + &parameter.outline;
            length += label.len();
            if length > MAX_PARAMETER_CHARS || (!parameter.required && labels.len() >= limit) {
                labels.push(format!("+{}", parameters.len() - labels.len()));
                break;
            }
            labels.push(label);
        }
        labels.join(", ")
    }

    /// Whether it is an option that the server adds to nearly everything, such as a retry count.
    fn is_plumbing(&self, parameter: &Parameter) -> bool {
        let takers = self.takers.get(parameter.name.as_str()).copied().unwrap_or_default();
        self.tool_count >= MIN_TOOLS_FOR_PLUMBING && takers * 2 > self.tool_count
    }
}

/// The first names inside a required object, without which a tool that wraps all its arguments would show none.
pub(crate) fn outline<'a>(schema: &Schema<'a>, property: &Property<'_, 'a>) -> String {
    let mut inner =
        if property.required { schema.properties(&property.shapes()) } else { Vec::new() };
    if inner.is_empty() {
        return String::new();
    }
    inner.sort_by_key(|each| !each.required);
    let shown = inner.iter().take(NAMED_INNER_FIELDS).map(|each| label(each.name, each.required));
    let more = (inner.len() > NAMED_INNER_FIELDS)
        .then(|| format!("+{}", inner.len() - NAMED_INNER_FIELDS));
    format!("{{{}}}", shown.chain(more).collect::<Vec<_>>().join(", "))
}

/// The first sentence that is no heading; failing that, the start of the text.
fn summary(text: &str) -> Option<String> {
    let is_statement =
        |sentence: &&str| sentence.len() >= MIN_SUMMARY_BYTES && !sentence.ends_with(':');
    let mut leading =
        sentences(text).map(str::trim).filter(|sentence| sentence.contains(char::is_alphabetic));
    let first = leading.next()?;
    let is_heading = !is_statement(&first) && !first.ends_with(['.', '。']);
    let chosen =
        if is_heading { leading.next().filter(is_statement).unwrap_or(text) } else { first };
    Some(clean_line(
        chosen.trim_start_matches(['#', '-', '*', ' ']).trim_end_matches('.'),
        SUMMARY_CHARS,
    ))
}
