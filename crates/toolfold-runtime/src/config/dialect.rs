//! What a host means by the spellings that hosts share but read differently.

use std::time::Duration;

use super::template::{Form, Part, Template};

/// The points on which hosts differ. Spellings that only ever mean one thing are in `keys`, and always understood.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// How variables are written in the command, its arguments, paths and the URL.
    pub forms: &'static [Form],
    /// How variables are written in the values of `env` and `headers`.
    pub value_forms: &'static [Form],
    /// Whether an unset variable is empty text, where otherwise it is a fault.
    pub unset_is_empty: bool,
    /// The unit of `timeout`; `None` where the size of the number has to tell.
    pub timeout_unit: Option<Duration>,
    /// Whether a `url` with no `type` is the old HTTP+SSE transport.
    pub url_is_sse: bool,
}

impl Dialect {
    /// Toolfold's own, which takes an entry pasted from any host. `$V` in an argument is left for a shell to read.
    pub const OWN: Dialect = {
        use Form::*;
        Dialect {
            forms: &[Braces, Fallback, EnvPrefix, Editor, FilePrefix, NoDollar, Escape],
            value_forms: &[
                Braces, Fallback, EnvPrefix, Editor, FilePrefix, NoDollar, Escape, BareWord,
            ],
            ..Dialect::LITERAL
        }
    };

    /// A host with no variables.
    pub const LITERAL: Dialect = Dialect {
        forms: &[],
        value_forms: &[],
        unset_is_empty: false,
        timeout_unit: None,
        url_is_sse: false,
    };

    pub(super) fn template(&self, text: &str, forms: &[Form]) -> Template {
        let mut template = Template::parse(text, forms);
        for part in &mut template.0 {
            if let Part::Variable { fallback, .. } = part
                && self.unset_is_empty
            {
                fallback.get_or_insert_default();
            }
        }
        template
    }
}
