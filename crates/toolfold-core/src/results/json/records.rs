//! The preview of many records: every field with a word on its values, and then the records by the
//! fields that identify them.

use std::cmp::Reverse;

use super::{
    abridge::abridged,
    fields::{Field, Opening, fields},
    path::{Step, label},
    rank::{CELL_BYTES, TELLING_RANK, column_tokens, rank},
    tree::{Kind, NESTED, Value},
};
use crate::results::{
    estimated_tokens,
    script::Expression,
    tally::{clipped, tally},
};

const EXAMPLE_BYTES: usize = 40;
const MAX_PATH_BYTES: usize = 120;
const MAX_COLUMNS: usize = 10;
const MAX_LIST_DEPTH: usize = 2;
/// Where the records cannot all be listed a script is needed anyway, and a few show what they are like.
const SAMPLE_ROWS: usize = 8;
const LAST_ROWS: usize = 2;

pub(super) struct Records<'a> {
    container: Value<'a>,
    /// Those that the parser has kept.
    items: Vec<Value<'a>>,
    /// The most telling first.
    fields: Vec<Described<'a>>,
}

struct Described<'a> {
    field: Field<'a>,
    /// Its place in a record.
    position: usize,
    /// How many records could have it: inside a list, that list's.
    records: usize,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Constant,
    /// Repeats the field at this position.
    Copy(usize),
    /// It is inside a list, holds one, or is rare, so it makes no column.
    Detail,
    Column {
        rank: i32,
    },
}

impl<'a> Records<'a> {
    /// `None` unless most of what `container` holds are objects with much the same fields.
    pub(super) fn of(container: Value<'a>) -> Option<Self> {
        container.children().find(|item| item.is_record())?;
        let items: Vec<Value<'a>> = container.children().collect();
        let mut described = Vec::new();
        describe(&items, &[], &mut described);
        let is_common = |it: &Described<'_>| {
            !it.field.path.contains(&Step::Each) && 2 * it.field.cells.len() > items.len()
        };
        let common = described.iter().filter(|it| is_common(it)).count();
        let are_alike =
            common > 0 && (container.kind() == Kind::List || 2 * common >= described.len());
        described.sort_by_key(|it| Reverse(it.role));
        are_alike.then_some(Records { container, items, fields: described })
    }

    pub(super) fn preview(&self, room: usize) -> String {
        let field_list = self.field_list(room * 2 / 5);
        let rows = self.rows(room.saturating_sub(estimated_tokens(&field_list) + 30));
        field_list + &rows
    }

    /// Names as many fields as it can, and then says more of the most telling. Those that are constant, or
    /// repeat another, get the room that is left.
    pub(super) fn field_list(&self, room: usize) -> String {
        let mut left = room.saturating_sub(30);
        let mut take = |tokens: usize| left.checked_sub(tokens).map(|rest| left = rest).is_some();
        let mut lines = Vec::new();
        let varying = self.fields.partition_point(|it| it.role >= Role::Detail);
        for fields in [&self.fields[..varying], &self.fields[varying..]] {
            let first = lines.len();
            let names = fields.iter().map(|it| (it, it.name(), None));
            lines.extend(names.take_while(|(_, name, _)| take(estimated_tokens(name) + 1)));
            for (described, _, summary) in &mut lines[first..] {
                let words = self.summary(described);
                if !take(estimated_tokens(&words) + 1) {
                    break;
                }
                *summary = Some(words);
            }
        }
        lines.sort_by_key(|(described, ..)| described.position);

        let mut text = match self.items.len() {
            kept if kept < self.container.len() => {
                format!("[Fields, with their values in the first {kept} records:]\n")
            }
            _ => "[Fields, with their values:]\n".to_owned(),
        };
        let mut bare = Vec::new();
        for (_, name, summary) in &lines {
            match summary {
                Some(summary) => text += &format!("{name}: {summary}\n"),
                None => bare.push(String::clone(name)),
            }
        }
        if lines.len() < self.fields.len() {
            bare.push(format!("…{} more", self.fields.len() - lines.len()));
        }
        if !bare.is_empty() {
            text += &format!("[Other fields:] {}\n", bare.join(", "));
        }
        text
    }

    /// Gives the two most telling fields of the first records in `container`.
    pub(super) fn script(&self, container: &Expression) -> Expression {
        let is_plain = |it: &&Described<'_>| !it.field.path.contains(&Step::Name(NESTED));
        let values: Vec<String> =
            self.columns().filter(is_plain).take(2).map(|it| self.script_value(it)).collect();
        let (list, parameter, key) = match self.container.kind() {
            Kind::Object => (container.passed_to("Object.entries"), "([key, r])", "key, "),
            _ => (container.clone(), "r", ""),
        };
        match values.join(", ") {
            values if values.is_empty() => list.then(".slice(0, 3)"),
            values => list.then(&format!(".slice(0, 50).map({parameter} => [{key}{values}])")),
        }
    }

    fn script_value(&self, column: &Described<'_>) -> String {
        let is_optional = column.field.cells.len() < self.items.len();
        let steps = column.field.path.iter().map(|step| match step.accessor() {
            step if is_optional => format!("?.{}", step.trim_start_matches('.')),
            step => step,
        });
        format!("r{}", steps.collect::<String>())
    }

    fn columns(&self) -> impl Iterator<Item = &Described<'a>> {
        self.fields.iter().filter(|it| matches!(it.role, Role::Column { .. }))
    }

    /// Every record, by as many fields as then fit, or else the first records and the last.
    fn rows(&self, room: usize) -> String {
        let (count, total) = (self.items.len(), self.container.len());
        let mut left =
            room.checked_sub(count * if self.container.kind() == Kind::Object { 8 } else { 2 });
        let mut fitting = Vec::new();
        let is_telling = |it: &&Described<'_>| it.role >= Role::Column { rank: TELLING_RANK };
        for column in self.columns().filter(is_telling).take(2 * MAX_COLUMNS) {
            let cost = column_tokens(&column.field);
            match left.and_then(|left| left.checked_sub(cost)) {
                Some(rest) if fitting.len() < MAX_COLUMNS => {
                    fitting.push(column);
                    left = Some(rest);
                }
                // Without its most telling field, a row would identify nothing.
                _ if fitting.is_empty() => break,
                _ => {}
            }
        }
        let is_sample = fitting.is_empty() || count < total;
        let mut columns =
            if is_sample { self.columns().take(MAX_COLUMNS).collect() } else { fitting };
        if columns.is_empty() {
            return String::new();
        }
        columns.sort_by_key(|column| column.position);

        let last_count = if count == total { LAST_ROWS } else { 0 };
        let last: String =
            (count - last_count..count).map(|record| self.row(record, &columns)).collect();
        let (mut first, mut shown) = (String::new(), last_count);
        let names: Vec<String> = columns.iter().map(|column| column.name()).collect();
        let names = names.join(", ");
        let mut left = room.saturating_sub(estimated_tokens(&last) + estimated_tokens(&names));
        for record in (0..count - last_count).take(if is_sample { SAMPLE_ROWS } else { count }) {
            let row = self.row(record, &columns);
            let Some(rest) = left.checked_sub(estimated_tokens(&row)) else { break };
            (first, shown, left) = (first + &row, shown + 1, rest);
        }
        let (field_count, all_fields) = (columns.len(), self.fields.len());
        let heading = format!(
            "[{shown} of {total} records, by {field_count} of {all_fields} fields: {names}]\n"
        );
        match total - shown {
            0 => heading + &first + &last,
            hidden => format!("{heading}{first}[… {hidden} records …]\n{last}"),
        }
    }

    fn row(&self, record: usize, columns: &[&Described<'_>]) -> String {
        let cell = |column: &&Described<'_>| {
            let cells = &column.field.cells;
            let found = cells.binary_search_by_key(&record, |cell| cell.record);
            found.map_or_else(|_| "absent".to_owned(), |at| abridged(cells[at].value, CELL_BYTES))
        };
        let cells = columns.iter().map(cell).collect::<Vec<_>>().join(",");
        match self.container.kind() {
            Kind::Object => {
                format!("\"{}\":[{cells}]\n", clipped(self.items[record].name(), CELL_BYTES))
            }
            _ => format!("[{cells}]\n"),
        }
    }

    fn summary(&self, described: &Described<'_>) -> String {
        let Described { field, records, role, .. } = described;
        let values = field.cells.iter().map(|cell| cell.value);
        let example =
            values.clone().find(|value| !matches!(value.text(), "null" | "\"\"" | "[]" | "{}"));
        let example = example.unwrap_or(field.cells[0].value);
        let summary = match *role {
            Role::Constant => format!("always {}", abridged(example, EXAMPLE_BYTES)),
            Role::Copy(position) => {
                let original = self.fields.iter().find(|it| it.position == position);
                format!("the same as {}", original.map(Described::name).unwrap_or_default())
            }
            _ if example.kind() == Kind::List => {
                let longest = values.map(Value::len).max().unwrap_or_default();
                format!("lists of up to {longest}, like {}", abridged(example, EXAMPLE_BYTES))
            }
            _ => tally(field.texts())
                .unwrap_or_else(|| format!("like {}", abridged(example, EXAMPLE_BYTES))),
        };
        match field.cells.len() {
            count if count < *records => format!("{summary} (in {count} of {records})"),
            _ => summary,
        }
    }
}

impl Described<'_> {
    fn name(&self) -> String {
        clipped(&label(&self.field.path), MAX_PATH_BYTES)
    }
}

/// Adds the fields of `items`, which are at `prefix`, and those of the records in their lists.
fn describe<'a>(items: &[Value<'a>], prefix: &[Step<'a>], all: &mut Vec<Described<'a>>) {
    let records = items.len();
    let depth = prefix.iter().filter(|&&step| step == Step::Each).count();
    let mut siblings: Vec<usize> = Vec::new();
    for mut field in fields(items, Opening::All).unwrap_or_default() {
        field.path.splice(..0, prefix.iter().copied());
        // A rare field tells something by being there, even if its value never changes.
        let role = if field.is_constant(field.cells.len()) && 2 * field.cells.len() > records {
            Role::Constant
        } else if let Some(&original) = siblings.iter().find(|&&at| field.repeats(&all[at].field)) {
            Role::Copy(original)
        } else {
            siblings.push(all.len());
            let is_scalar = field.cells.iter().all(|cell| cell.value.len() == 0);
            let is_column = depth == 0 && is_scalar && 2 * field.cells.len() >= records;
            if is_column { Role::Column { rank: rank(&field, records) } } else { Role::Detail }
        };
        let inner =
            if role == Role::Detail && depth < MAX_LIST_DEPTH { field.items() } else { Vec::new() };
        let prefix = [&field.path[..], &[Step::Each]].concat();
        all.push(Described { field, position: all.len(), records, role });
        if inner.iter().any(|item| item.is_record()) {
            describe(&inner, &prefix, all);
        }
    }
}
