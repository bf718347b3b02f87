//! Writes the fields of objects, a tool's parameters among them.

use std::collections::HashSet;

use serde_json::Value;

use super::{Place, Writer, Written};
use crate::definition::gist::news_about;
use crate::definition::importance::{Importance, is_flag, is_late};
use crate::line::{field_label, literal};
use crate::schema::{Field, Kind, ShapeId};

impl<'s, 'a> Writer<'s, 'a> {
    pub(super) fn top_level(&mut self) -> Option<String> {
        let mut text = String::new();
        let mut visited = HashSet::new();
        let mut stack = vec![self.schema.root];
        while let Some(id) = stack.pop() {
            let shape = self.schema.shape(id);
            match &shape.kind {
                _ if !visited.insert(id) => continue,
                Kind::Reference(number) => stack.push(self.schema.target(*number)),
                Kind::Intersection(parts) => stack.extend(parts.iter().rev()),
                Kind::Union(branches) => {
                    let branches = self.alternatives(branches, Place::TOP)?;
                    text += &self.line("one of: ".to_owned(), branches, Place::TOP)?;
                }
                Kind::Object { fields, rest } => {
                    // Schema libraries allow other arguments by default, which is no reason to send any.
                    let rest = rest.filter(|rest| fields.is_empty() || !self.is_any(*rest));
                    text += &self.parameters(fields, rest)?;
                }
                _ => {}
            }
            let rules = self.limits(shape)?;
            if !rules.is_empty() {
                text += &format!("\n rules: {rules}");
            }
        }
        Some(text)
    }

    pub(super) fn object(
        &mut self,
        fields: &'s [Field<'a>],
        rest: Option<ShapeId>,
        place: Place<'a>,
    ) -> Option<Written> {
        if fields.is_empty() && rest.is_none_or(|rest| self.is_any(rest)) {
            return self.word("object".to_owned());
        }
        if place.level > self.detail.levels {
            return self.word("{…}".to_owned());
        }
        let members = self.members(
            fields.iter().collect(),
            rest,
            Place { indent: place.indent + 1, ..place },
        )?;
        let code = if members
            .iter()
            .all(|(_, member, _)| member.comments.is_empty() && !member.code.contains('\n'))
        {
            let members: Vec<String> =
                members.into_iter().map(|(label, member, _)| label + &member.code).collect();
            format!("{{ {} }}", members.join(", "))
        } else {
            let lines =
                members.into_iter().map(|(label, member, place)| self.line(label, member, place));
            format!("{{{}\n{}}}", lines.collect::<Option<String>>()?, place.margin())
        };
        Some(Written { code, ..Written::default() })
    }

    fn parameters(&mut self, fields: &'s [Field<'a>], rest: Option<ShapeId>) -> Option<String> {
        let boilerplate = self.notation.boilerplate;
        let (common, own): (Vec<&Field>, Vec<&Field>) = fields.iter().partition(|field| {
            boilerplate
                .is_some_and(|boilerplate| boilerplate.is_common_option(field.name, field.required))
        });
        // Naming one option saves too little to be worth its type.
        let (common, own) =
            if common.len() > 1 { (common, own) } else { (Vec::new(), fields.iter().collect()) };
        let mut text = String::new();
        for (label, written, place) in self.members(own, rest, Place::TOP)? {
            text += &self.line(label, written, place)?;
        }
        if !common.is_empty() {
            let labels: Vec<String> =
                common.iter().map(|field| field_label(field.name, false)).collect();
            text += &format!("\n {}", labels.join(", "));
        }
        Some(text)
    }

    /// Each field's label and type, and where it stands. `object` is the place of their lines.
    fn members(
        &mut self,
        mut fields: Vec<&'s Field<'a>>,
        rest: Option<ShapeId>,
        object: Place<'a>,
    ) -> Option<Vec<(String, Written, Place<'a>)>> {
        let mut members = Vec::new();
        if self.notation.is_terse() {
            fields.sort_by_key(|field| !field.required);
        }
        let required = fields.iter().filter(|field| field.required).count();
        let mut only_named = Vec::new();
        for (position, field) in fields.into_iter().enumerate() {
            let earlier_options = position.saturating_sub(required);
            let is_switch = self.notation.has_switches && is_flag(self.schema, field);
            let importance = object.importance.of_field(field, earlier_options, is_switch);
            let label = field_label(field.name, field.required);
            if self.detail.only_names_rare
                && is_late(earlier_options)
                && importance == Importance::Rare
            {
                only_named.push(self.spend(label)?);
                continue;
            }
            let level = object.level + if field.required { 1 } else { 2 };
            let place =
                Place { field: field.name, required: field.required, importance, level, ..object };
            members.push((self.spend(label + ": ")?, self.field(field, place)?, place));
        }
        if !only_named.is_empty() {
            members.push((only_named.join(", "), Written::default(), object));
        }
        let place = Place { level: object.level + 1, ..object };
        match rest {
            Some(rest) if !self.is_any(rest) => {
                members.push(("[key: string]: ".to_owned(), self.shape(rest, place)?, place))
            }
            Some(_) if !self.notation.is_terse() => {
                members.push(("...".to_owned(), Written::default(), place))
            }
            _ => {}
        }
        Some(members)
    }

    fn field(&mut self, field: &Field<'a>, place: Place<'a>) -> Option<Written> {
        let mut written = match field.shape {
            Some(shape) => self.shape(shape, place)?,
            None => self.word("any".to_owned())?,
        };
        let default =
            self.schema.default_of(field).filter(|default| field.required || !default.is_null());
        // Where null is the default, leaving the field out is how to send it.
        let is_null_by_default = self.schema.default_of(field).is_some_and(Value::is_null);
        if !field.required && (is_null_by_default || self.notation.is_terse()) {
            written
                .code
                .truncate(written.code.strip_suffix(" | null").unwrap_or(&written.code).len());
        }
        if let Some(default) = default {
            written.code += &self.spend(format!(" = {}", self.shortened(&literal(default))))?;
        }
        written.comments.splice(..0, self.comment(news_about(field), place));
        Some(written)
    }
}
