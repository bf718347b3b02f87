//! A tool's definition as the model reads it: whole where there is room, and otherwise with the least loss.

mod notation;
mod signature;
mod type_names;

use notation::Detail;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use signature::{Signatures, outline};
use type_names::TypeNames;

use crate::boilerplate::Boilerplate;
use crate::line::{encoded_length, line_within};
use crate::parsed::parse_definition;
use crate::schema::Schema;
use crate::{Tool, clean_line};

/// The characters of a definition that has a reply to itself. The rest of the page is for remarks on it.
const REPLY_ROOM: usize = 6800;

/// The characters of a query's best match: about 400 tokens, which four in five real tools stay within.
const PREVIEW_ROOM: usize = 1700;

/// A definition with more JSON than this is too slow to parse for every query, so its preview is stored.
const STORED_PREVIEW_BYTES: usize = 6000;

/// What is given up once no comments are left: long `enum`s, then ever shallower objects. Levels, then choices.
const OUTLINES: [(usize, usize); 11] = [
    (usize::MAX, usize::MAX),
    (usize::MAX, 24),
    (9, 24),
    (7, 24),
    (6, 24),
    (5, 16),
    (4, 16),
    (3, 12),
    (2, 12),
    (1, 8),
    (0, 4),
];

/// The lengths of comment that are tried, longest first.
const COMMENT_CHARS: [usize; 7] = [usize::MAX, 240, 120, 80, 50, 30, 15];

/// A definition cut to some room.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fitted {
    pub(crate) text: String,
    pub(crate) loss: Loss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Loss {
    None,
    /// Descriptions are shortened, and every field is there.
    Prose,
    /// Nested fields or choices are left out too.
    Fields,
}

/// A tool's definition, parsed in order to be written.
pub(crate) struct Definition<'a> {
    tool: &'a Tool,
    boilerplate: &'a Boilerplate,
    json: Value,
}

/// The definition that leads the reply to a query.
pub(crate) fn preview(tool: &Tool, boilerplate: &Boilerplate) -> Fitted {
    tool.preview
        .clone()
        .unwrap_or_else(|| Definition::of(tool, boilerplate).fit(PREVIEW_ROOM, PREVIEW_ROOM / 4))
}

/// The preview, if it is worth storing with the tool.
pub(crate) fn preview_to_store(tool: &Tool, boilerplate: &Boilerplate) -> Option<Fitted> {
    (tool.json().len() > STORED_PREVIEW_BYTES).then(|| preview(tool, boilerplate))
}

impl<'a> Definition<'a> {
    pub(crate) fn of(tool: &'a Tool, boilerplate: &'a Boilerplate) -> Definition<'a> {
        // It parsed when the tool was prepared.
        Definition { tool, boilerplate, json: parse_definition(tool.json()).unwrap_or_default() }
    }

    /// Within [`REPLY_ROOM`], with the whole description if every field leaves room for it.
    pub(crate) fn for_reply(&self) -> Fitted {
        self.fit(REPLY_ROOM, REPLY_ROOM)
    }

    /// Everything, if it takes no more than `room`.
    pub(crate) fn whole(&self, room: usize) -> Option<String> {
        let schema = self.schema();
        self.whole_of(&schema, &TypeNames::new(&schema), room)
    }

    /// Every field, without prose.
    pub(crate) fn bare(&self) -> String {
        let schema = self.schema();
        let detail = Detail { comment_chars: 0, ..Detail::WHOLE };
        self.head()
            + &notation::fields(&schema, &TypeNames::new(&schema), detail, usize::MAX)
                .unwrap_or_default()
    }

    /// Comments on fields give way to the description, until that has `description_share` characters.
    fn fit(&self, room: usize, description_share: usize) -> Fitted {
        let schema = self.schema();
        let names = TypeNames::new(&schema);
        if let Some(text) = self.whole_of(&schema, &names, room) {
            return Fitted { text, loss: Loss::None };
        }
        let fields_within = |detail, room| {
            notation::fields(&schema, &names, detail, room)
                .filter(|fields| encoded_length(fields) <= room)
        };
        let head = self.head();
        let room = room.saturating_sub(encoded_length(&head));
        let description = prose(self.description());
        let own_description = self.boilerplate.strip(self.description());
        let least_description = encoded_length(&prose(&own_description)).min(room / 8);

        let outline = OUTLINES.iter().find_map(|&(levels, choices)| {
            let detail = Detail { comment_chars: 0, levels, choices };
            Some((detail, fields_within(detail, room - least_description)?))
        });
        let Some((outline, bare)) = outline else {
            let text = head
                + &cut(&own_description, least_description)
                + &names_only(&schema, room - least_description);
            return Fitted { text, loss: Loss::Fields };
        };
        let spare = room - encoded_length(&bare);
        let wanted = [encoded_length(&description), encoded_length(&prose(&own_description))];
        let reserved = wanted.into_iter().find(|length| *length <= spare.min(description_share));
        let reserved =
            reserved.unwrap_or((spare / 2).min(description_share).max(least_description));
        let commented = COMMENT_CHARS.iter().find_map(|&comment_chars| {
            fields_within(Detail { comment_chars, ..outline }, room - reserved)
        });
        let fields = commented.unwrap_or(bare);
        let left = room - encoded_length(&fields);
        let description = if wanted[0] <= left { description } else { cut(&own_description, left) };
        let loss = if outline.choices == usize::MAX { Loss::Prose } else { Loss::Fields };
        Fitted { text: head + &description + &fields, loss }
    }

    fn whole_of(&self, schema: &Schema, names: &TypeNames, room: usize) -> Option<String> {
        let fields = notation::fields(schema, names, Detail::WHOLE, room)?;
        Some(self.head() + &prose(self.description()) + &fields)
            .filter(|text| encoded_length(text) <= room)
    }

    fn head(&self) -> String {
        format!("{} [{}]", self.tool.id(), self.tool.risk())
    }

    fn description(&self) -> &str {
        let json = &self.json;
        let texts = [
            &json["description"],
            &json["inputSchema"]["description"],
            &json["title"],
            &json["annotations"]["title"],
        ];
        texts
            .into_iter()
            .filter_map(Value::as_str)
            .find(|text| !text.trim().is_empty())
            .unwrap_or_default()
    }

    fn schema(&self) -> Schema<'_> {
        Schema::read(&self.json["inputSchema"])
    }
}

/// A description as it follows the head. Further lines are indented past the fields, so that none can pose as one.
fn prose(description: &str) -> String {
    let mut lines = description
        .lines()
        .map(|line| (line, clean_line(line, usize::MAX)))
        .filter(|line| !line.1.is_empty());
    let Some((_, first)) = lines.next() else { return String::new() };
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let rest: Vec<(usize, String)> = lines.map(|(line, clean)| (indent_of(line), clean)).collect();
    let margin = rest.iter().map(|line| line.0).min().unwrap_or_default();
    rest.iter().fold(format!(" {first}"), |text, (indent, line)| {
        text + "\n    " + &" ".repeat(indent - margin) + line
    })
}

/// The description as [`prose`] if that fits in `room`, and otherwise as much of it as fits on one line.
fn cut(description: &str, room: usize) -> String {
    let whole = prose(description);
    if encoded_length(&whole) <= room {
        return whole;
    }
    prose(&line_within(description, room.saturating_sub(1)))
}

/// The last resort: as many top-level names as fit, required ones first.
fn names_only(schema: &Schema, room: usize) -> String {
    /// For the indentation, and the count of the names that are left out.
    const FRAME: usize = 16;
    let mut properties = schema.properties(&[schema.root]);
    properties.sort_by_key(|property| !property.required);
    let mut spent = FRAME;
    let labels = properties.iter().map(|each| notation::label(each.name, each.required));
    let fitting = labels.take_while(|label| {
        spent += encoded_length(label) + ", ".len();
        spent <= room
    });
    let mut labels: Vec<String> = fitting.collect();
    if labels.len() < properties.len() {
        labels.push(format!("+{}", properties.len() - labels.len()));
    }
    format!("\n  {}", labels.join(", "))
}
