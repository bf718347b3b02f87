//! How much of a description a field keeps, and where on its line that goes.

use super::{Place, Writer, Written};
use crate::clean_line;
use crate::definition::Detail;
use crate::definition::gist::{explanation, gist, without_links};
use crate::definition::importance::Importance;

/// A comment cut shorter than this says nothing.
const MIN_COMMENT_CHARS: usize = 30;

impl Writer<'_, '_> {
    /// A newline and the line, with its comments at the end, or after the opening brace if it spans several.
    pub(super) fn line(
        &mut self,
        label: String,
        mut written: Written,
        place: Place,
    ) -> Option<String> {
        self.settle_comments(&mut written, place)?;
        Some(format!("\n{}{label}{}", place.margin(), written.code))
    }

    pub(super) fn settle_comments(&mut self, written: &mut Written, place: Place) -> Option<()> {
        written.comments.dedup();
        let mut comment = std::mem::take(&mut written.comments).join(" / ");
        if !self.notation.is_terse() {
            comment = clean_line(&comment, self.comment_chars(place));
        }
        if !comment.is_empty() {
            let end_of_line = written.code.find('\n').unwrap_or(written.code.len());
            written.code.insert_str(end_of_line, &format!(" // {}", self.spend(comment)?));
        }
        Some(())
    }

    pub(super) fn comment(&self, description: &str, place: Place) -> Option<String> {
        let chars = Some(self.comment_chars(place)).filter(|&chars| chars > 0)?;
        let comment = match place.importance {
            _ if !self.notation.is_terse() => clean_line(&without_links(description), chars),
            Importance::Needed | Importance::Switch => explanation(description, chars),
            Importance::Usual | Importance::Rare => gist(description, chars),
        };
        Some(comment).filter(|comment| !comment.is_empty())
    }

    fn comment_chars(&self, place: Place) -> usize {
        let Detail { comment_chars, needed_chars, rare_chars, .. } = self.detail;
        let chars = match place.importance {
            _ if !self.notation.is_terse() => {
                comment_chars.saturating_mul(1 + usize::from(place.required))
            }
            Importance::Needed => needed_chars,
            Importance::Switch if comment_chars > 0 => comment_chars.max(needed_chars / 2),
            Importance::Switch | Importance::Usual => comment_chars,
            Importance::Rare => rare_chars,
        };
        if chars < MIN_COMMENT_CHARS { 0 } else { chars }
    }
}
