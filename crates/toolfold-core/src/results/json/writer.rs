//! Writes records as rows, and what repeats once. What it writes is JSON too, so nothing in it is ambiguous.

use std::{collections::BTreeMap, ops::Range};

use super::{
    fields::Field,
    legend::{Form, Legend},
    path::Step,
    table::{Column, Table},
    tree::{Kind, Value},
};

/// A shorter value is cheaper to read again than to look up.
const MIN_NAMED_BYTES: usize = 100;
const MIN_REPEATED_BYTES: usize = 100;
/// Rows inside a row or a group share its line if they are shorter than this on average, or few.
const SHORT_ROW_BYTES: usize = 40;
const FEW_ROWS: usize = 30;

/// Each method gives `None` once the text is past a limit.
#[derive(Default)]
struct Writer<'a> {
    text: String,
    max_tokens: usize,
    max_bytes: usize,
    legend: Legend,
    /// The long values so far. The length leads the key, since it settles most comparisons.
    seen: BTreeMap<(usize, &'a str), Seen>,
    named_count: usize,
}

struct Seen {
    /// Where it was first written.
    range: Range<usize>,
    /// It gets one when it comes again.
    number: Option<usize>,
}

/// The text and the forms that it uses, unless it has more bytes or is sure to have more tokens.
pub(super) fn rewritten(
    value: Value<'_>,
    max_tokens: usize,
    max_bytes: usize,
) -> Option<(String, Legend)> {
    let mut writer = Writer { max_tokens, max_bytes, ..Writer::default() };
    writer.value(value)?;
    Some((writer.with_names(), writer.legend))
}

impl<'a> Writer<'a> {
    fn value(&mut self, value: Value<'a>) -> Option<()> {
        let (json, start) = (value.text(), self.text.len());
        if json.len() < MIN_NAMED_BYTES {
            return self.write(json);
        }
        if let Some(Seen { number, .. }) = self.seen.get_mut(&(json.len(), json)) {
            let number = *number.get_or_insert(self.named_count + 1);
            self.named_count = self.named_count.max(number);
            self.legend.insert(Form::Named);
            return self.write(&format!("\"$v{number}\""));
        }
        self.has_tokens_for(value).then_some(())?;
        match (value.kind(), Table::of(value)) {
            (_, Some(table)) => self.table(table, value.kind())?,
            (Kind::List, None) => {
                let items: Vec<Value<'a>> = value.children().collect();
                self.write("[")?;
                self.items(&items, ",", |writer, at| writer.value(items[at]))?;
                self.write("]")?;
            }
            (Kind::Object, None) => {
                self.members(value.children(), ",", |writer, _, member| writer.value(member))?
            }
            (Kind::String | Kind::Literal, None) => self.write(json)?,
        }
        self.seen.insert((json.len(), json), Seen { range: start..self.text.len(), number: None });
        Some(())
    }

    /// An item that differs from the one before it takes a token in any form. Thousands of tiny ones
    /// would take longer to lay out than all else, and in vain.
    fn has_tokens_for(&self, value: Value<'a>) -> bool {
        let texts = value.children().map(Value::text);
        let mut changes = texts.clone().zip(texts.skip(1)).filter(|(one, next)| one != next);
        value.len() <= self.max_tokens || changes.nth(self.max_tokens).is_none()
    }

    /// Writes each item by its index, and a long run of equal ones once.
    fn items(
        &mut self,
        items: &[Value<'a>],
        separator: &str,
        mut write: impl FnMut(&mut Self, usize) -> Option<()>,
    ) -> Option<()> {
        let mut at = 0;
        for run in items.chunk_by(|a, b| a.text() == b.text()) {
            let is_long =
                run.len() > 2 && (run.len() - 1) * (run[0].text().len() + 1) >= MIN_REPEATED_BYTES;
            for at in at..at + if is_long { 1 } else { run.len() } {
                self.write(if at > 0 { separator } else { "" })?;
                if is_long {
                    self.legend.insert(Form::Repeat);
                    self.write("{\"$repeat\":")?;
                    write(self, at)?;
                    self.write(&format!(",\"$times\":{}}}", run.len()))?;
                } else {
                    write(self, at)?;
                }
            }
            at += run.len();
        }
        Some(())
    }

    fn members(
        &mut self,
        members: impl Iterator<Item = Value<'a>>,
        separator: &str,
        mut write: impl FnMut(&mut Self, usize, Value<'a>) -> Option<()>,
    ) -> Option<()> {
        self.write("{")?;
        for (at, member) in members.enumerate() {
            self.name(if at > 0 { separator } else { &separator[1..] }, member.name());
            write(self, at, member)?;
        }
        self.write("}")
    }

    fn table(&mut self, mut table: Table<'a>, kind: Kind) -> Option<()> {
        let items = table.items.clone();
        self.write("{")?;
        let separator = self.header(&table)?;
        if let Some(Column { label, field, .. }) = table.group.take() {
            self.legend.insert(Form::Groups);
            self.name(separator, "$groups");
            let between = if table.bytes < SHORT_ROW_BYTES * items.len() { "," } else { ",\n" };
            for run in field.cells.chunk_by(|a, b| a.value.text() == b.value.text()) {
                let first = run[0].record;
                self.name(if first == 0 { "[\n[{" } else { "],\n[{" }, &label);
                self.value(run[0].value)?;
                self.text.extend(["}", between]);
                self.items(&items[first..first + run.len()], between, |writer, at| {
                    writer.row(&mut table, first + at)
                })?;
            }
            return self.write("]]}");
        }
        self.name(separator, "$rows");
        if kind == Kind::Object {
            self.members(items.into_iter(), ",\n", |writer, at, _| writer.row(&mut table, at))?;
        } else {
            self.write("[\n")?;
            self.items(&items, ",\n", |writer, at| writer.row(&mut table, at))?;
            self.write("]")?;
        }
        self.write("}")
    }

    /// Writes the members that describe the rows, and gives what must come before another.
    fn header(&mut self, table: &Table<'a>) -> Option<&'static str> {
        let mut separator = "";
        let mut begin = |writer: &mut Self, form: Form, name: &str| {
            writer.legend.insert(form);
            writer.name(std::mem::replace(&mut separator, ","), name);
        };
        if !table.constants.is_empty() {
            begin(self, Form::Every, "$every");
            self.constants(&table.constants, 0)?;
        }
        if !table.defaults.is_empty() {
            begin(self, Form::Usual, "$default");
            self.constants(&table.defaults, 0)?;
        }
        if !table.copies.is_empty() {
            begin(self, Form::Copies, "$copies");
            let pairs =
                table.copies.iter().map(|(copy, original)| format!("\"{copy}\":\"{original}\""));
            self.write(&format!("{{{}}}", pairs.collect::<Vec<_>>().join(",")))?;
        }
        let all = table.columns.iter().chain(&table.named);
        let inner: Vec<_> = all.filter_map(|it| Some((&it.label, it.inner.as_ref()?))).collect();
        if !inner.is_empty() {
            begin(self, Form::Inner, "$inner");
            for (at, (label, table)) in inner.into_iter().enumerate() {
                self.name(if at == 0 { "{" } else { "}," }, label);
                self.write("{")?;
                self.header(table)?;
            }
            self.write("}}")?;
        }
        if table.columns.is_empty() {
            self.legend.insert(Form::Names);
        } else {
            // Last, so that they stand right above the rows.
            begin(self, Form::Columns, "$columns");
            let labels: Vec<&str> = table.columns.iter().map(|column| &*column.label).collect();
            self.write(&format!("[\"{}\"]", labels.join("\",\"")))?;
            self.legend.extend((!table.named.is_empty()).then_some(Form::ColumnsAndNames));
        }
        Some(separator)
    }

    /// Writes `fields`, whose paths agree up to `depth`, in the nesting that they have in a record.
    fn constants(&mut self, fields: &[Field<'a>], depth: usize) -> Option<()> {
        match fields[0].path.get(depth) {
            None => self.value(fields[0].cells[0].value),
            Some(Step::Index(_) | Step::Each) => {
                self.write("[")?;
                self.constants(fields, depth + 1)?;
                self.write("]")
            }
            Some(Step::Name(_)) => {
                for (at, member) in
                    fields.chunk_by(|a, b| a.path[depth] == b.path[depth]).enumerate()
                {
                    let Step::Name(name) = member[0].path[depth] else { continue };
                    self.name(if at == 0 { "{" } else { "," }, name);
                    self.constants(member, depth + 1)?;
                }
                self.write("}")
            }
        }
    }

    fn row(&mut self, table: &mut Table<'a>, record: usize) -> Option<()> {
        if !table.items[record].is_record() {
            return self.write(table.items[record].text());
        }
        for (at, column) in table.columns.iter_mut().enumerate() {
            self.text.push(if at == 0 { '[' } else { ',' });
            match column.take(record) {
                Some(value) => self.cell(column, value)?,
                None => self.write("\"$absent\"")?,
            }
        }
        let (has_columns, mut has_named) = (!table.columns.is_empty(), false);
        for column in &mut table.named {
            let Some(value) = column.take(record) else { continue };
            let opening = if has_columns { ",{" } else { "{" };
            self.name(
                if std::mem::replace(&mut has_named, true) { "," } else { opening },
                &column.label,
            );
            self.cell(column, value)?;
        }
        self.write(match (has_columns, has_named) {
            (true, true) => "}]",
            (true, false) => "]",
            (false, true) => "}",
            (false, false) => "{}",
        })
    }

    fn cell(&mut self, column: &mut Column<'a>, value: Value<'a>) -> Option<()> {
        let Some(inner) = column.inner.as_mut().filter(|_| value.kind() == Kind::List) else {
            return self.value(value);
        };
        let items: Vec<Value<'a>> = value.children().collect();
        let first = inner.items.partition_point(|item| item.precedes(value));
        let is_long = items.len() > FEW_ROWS && inner.bytes > SHORT_ROW_BYTES * inner.items.len();
        self.write("[")?;
        self.items(&items, if is_long { ",\n" } else { "," }, |writer, at| {
            writer.row(inner, first + at)
        })?;
        self.write("]")
    }

    fn name(&mut self, before: &str, name: &str) {
        self.text.extend([before, "\"", name, "\":"]);
    }

    #[inline]
    fn write(&mut self, json: &str) -> Option<()> {
        (self.text.len() + json.len() <= self.max_bytes).then(|| self.text.push_str(json))
    }

    /// The text, with a mark around the first occurrence of each value that is referred to later.
    fn with_names(&self) -> String {
        let mut marks = Vec::new();
        for Seen { range, number } in self.seen.values() {
            if let Some(number) = number {
                marks.extend([
                    (range.start, format!("{{\"$v{number}\":")),
                    (range.end, "}".to_owned()),
                ]);
            }
        }
        marks.sort();
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (at, mark) in marks {
            text.extend([&self.text[copied..at], &mark]);
            copied = at;
        }
        text + &self.text[copied..]
    }
}
