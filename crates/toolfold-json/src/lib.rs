//! JSON that stays text. Objects are opened one level at a time, so whatever is not routed on is
//! never decoded, and keeps its numbers, order and escapes.

pub mod capacity;
mod scan;

use std::{borrow::Cow, collections::BTreeMap, fmt};

use bytestring::ByteString;
use serde::{
    Deserialize, Serialize,
    de::{Error, IgnoredAny},
};
use serde_json::value::RawValue;

use crate::scan::Scanner;

/// Members that are opened in the same pass as their parent, because every call is routed on them.
/// Opening them later would read a large payload once per level.
const OPENED_AT_ONCE: [&str; 3] = ["params", "arguments", "result"];
/// Reaches `params.arguments.arguments`, the arguments inside a call tool's own.
const OPENED_DEPTH: u8 = 3;
/// How many members are opened in one pass. Each takes some 150 bytes, however short it is. Those
/// inside values that stay text do not count.
pub const MAX_MEMBERS: usize = 100_000;

/// The text of one valid JSON value. Clones and members share the bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(ByteString);

/// A JSON object whose members are still text. Unless it is edited, it is written as it was read.
#[derive(Clone, Default)]
pub struct Object {
    members: Vec<Member>,
    source: Option<Json>,
}

#[derive(Clone)]
struct Member {
    name: ByteString,
    /// The quoted name, where it has escapes.
    spelling: Option<Json>,
    value: Json,
    opened: Option<Object>,
}

impl Json {
    /// Checks that `text` is one JSON value.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str::<&RawValue>(text).map(Self::from)
    }

    /// Encodes a value whose map keys are all strings.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        Self(serde_json::to_string(value).expect("the value has only string keys").into())
    }

    /// Joins values into an array.
    pub fn array<T: AsRef<str>>(valid_items: impl IntoIterator<Item = T>) -> Self {
        let mut text = String::from("[");
        for item in valid_items {
            if text.len() > 1 {
                text.push(',');
            }
            text.push_str(item.as_ref());
        }
        text.push(']');
        Self(text.into())
    }

    /// The JSON text.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The string that this value is, if it is one.
    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if inner.contains('\\') { self.decode().map(Cow::Owned) } else { Some(inner.into()) }
    }

    /// Opens the value, if it is an object.
    pub fn as_object(&self) -> Option<Object> {
        self.0.starts_with('{').then(|| Object::parse(self.0.clone()).ok())?
    }

    /// The items, if the value is an array.
    pub fn as_array(&self) -> Option<Vec<Json>> {
        self.items(|scanner| {
            let start = scanner.peek().map(|_| scanner.at)?;
            scanner.value()?;
            Some(Self(self.0.slice_ref(&self.0[start..scanner.at])))
        })
    }

    /// The items, opened in the same pass, if the value is an array of nothing but objects.
    pub fn as_objects(&self) -> Option<Vec<Object>> {
        self.items(|scanner| open(&self.0, scanner, 0, &mut { MAX_MEMBERS }))
    }

    /// Decodes the value, if it has that type.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_str(&self.0).ok()
    }

    /// Whether the value is `null`.
    pub fn is_null(&self) -> bool {
        self.text() == "null"
    }

    /// The value as serde_json's raw type, for storing.
    pub fn to_raw(&self) -> Box<RawValue> {
        RawValue::from_string(self.text().to_owned()).expect("the text is valid JSON")
    }

    /// A constant, which is not checked.
    pub const fn literal(valid_text: &'static str) -> Self {
        Self(ByteString::from_static(valid_text))
    }

    /// Like [`Self::as_str`], sharing the bytes where it can.
    pub fn as_shared_str(&self) -> Option<ByteString> {
        Some(match self.as_str()? {
            Cow::Borrowed(inner) => self.0.slice_ref(inner),
            Cow::Owned(decoded) => decoded.into(),
        })
    }

    fn items<T>(&self, read: impl Fn(&mut Scanner<'_>) -> Option<T>) -> Option<Vec<T>> {
        let (mut scanner, mut items) = (Scanner::new(&self.0), Vec::new());
        scanner.take(b'[')?;
        while scanner.take(b']').is_none() {
            if !items.is_empty() {
                scanner.take(b',')?;
            }
            items.push(read(&mut scanner)?);
        }
        Some(items)
    }
}

impl Object {
    /// An object with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks that `text` is one JSON object, and finds its members, [`MAX_MEMBERS`] at most.
    pub fn parse(text: impl Into<ByteString>) -> serde_json::Result<Self> {
        let source = text.into();
        let (mut scanner, mut room) = (Scanner::new(&source), MAX_MEMBERS);
        let object = open(&source, &mut scanner, OPENED_DEPTH, &mut room);
        object.filter(|_| scanner.peek().is_none()).ok_or_else(|| {
            if room == 0 {
                return Error::custom(format_args!("it has more than {MAX_MEMBERS} members"));
            }
            // The scanner only knows that something is wrong; serde_json says what and where.
            let error = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&source).err();
            error.unwrap_or_else(|| Error::custom("expected a JSON object"))
        })
    }

    /// A member's value. Of a doubled name the last counts, as in JavaScript and Python.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.member(name).map(|member| &member.value)
    }

    /// A member that is a string.
    pub fn string(&self, name: &str) -> Option<Cow<'_, str>> {
        self.get(name)?.as_str()
    }

    /// A member that is an object.
    pub fn object(&self, name: &str) -> Option<Object> {
        let member = self.member(name)?;
        member.opened.clone().or_else(|| member.value.as_object())
    }

    /// A member of the given type.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Option<T> {
        self.get(name)?.decode()
    }

    /// The members in their order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.members.iter().map(|member| (&*member.name, &member.value))
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Replaces a member in place, or adds it at the end.
    pub fn set(&mut self, name: &str, value: impl Into<Json>) {
        let (value, mut is_present) = (value.into(), false);
        for member in self.members.iter_mut().filter(|member| member.name == name) {
            is_present = true;
            if member.value != value {
                (member.value, member.opened, self.source) = (value.clone(), None, None);
            }
        }
        if !is_present {
            let needs_escapes = name.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..b' '));
            let spelling = needs_escapes.then(|| Json::of(name));
            self.members.push(Member { name: name.into(), spelling, value, opened: None });
            self.source = None;
        }
    }

    /// [`Self::set`], for building.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.set(name, value);
        self
    }

    /// Removes a member and returns its value.
    pub fn remove(&mut self, name: &str) -> Option<Json> {
        self.extract(name).map(|member| member.value)
    }

    /// Removes a member and returns it if it is an object.
    pub fn remove_object(&mut self, name: &str) -> Option<Object> {
        let member = self.extract(name)?;
        member.opened.or_else(|| member.value.as_object())
    }

    /// Moves a member here from `other`, if that has it. It does not have to be opened again.
    pub fn move_from(&mut self, other: &mut Object, name: &str) {
        if let Some(member) = other.extract(name) {
            self.extract(name);
            self.members.push(member);
            self.source = None;
        }
    }

    /// Whether `name` occurs twice, in any letter case. Readers disagree on such an object (Go's
    /// ignore case), so a policy check and an upstream might each see a different value.
    pub fn doubles(&self, name: &str) -> bool {
        self.members.iter().filter(|member| member.name.eq_ignore_ascii_case(name)).count() > 1
    }

    /// The object as JSON text.
    pub fn text(&self) -> Json {
        self.source.clone().unwrap_or_else(|| {
            let mut text = String::with_capacity(self.size());
            self.write(&mut text);
            Json(text.into())
        })
    }

    /// An upper bound on what [`Self::write`] adds, escaped names aside.
    pub fn size(&self) -> usize {
        let member_size = |member: &Member| member.name.len() + member.value.0.len() + 4;
        match &self.source {
            Some(source) => source.0.len(),
            None => self.members.iter().map(member_size).sum::<usize>() + 2,
        }
    }

    /// Appends the object's text, without a copy in between.
    pub fn write(&self, text: &mut String) {
        if let Some(source) = &self.source {
            return text.push_str(source.text());
        }
        text.push('{');
        for (position, member) in self.members.iter().enumerate() {
            if position > 0 {
                text.push(',');
            }
            match &member.spelling {
                Some(spelling) => text.push_str(spelling.text()),
                None => text.extend(["\"", &member.name, "\""]),
            }
            text.extend([":", member.value.text()]);
        }
        text.push('}');
    }

    fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().rev().find(|member| member.name == name)
    }

    fn extract(&mut self, name: &str) -> Option<Member> {
        let last = self.members.extract_if(.., |member| member.name == name).last()?;
        self.source = None;
        Some(last)
    }
}

impl AsRef<str> for Json {
    fn as_ref(&self) -> &str {
        self.text()
    }
}

impl From<&RawValue> for Json {
    fn from(raw: &RawValue) -> Self {
        Self(raw.get().into())
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        object.text()
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self::of(&value)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text())
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(formatter)
    }
}

/// Finds the members of the object that `scanner` has reached in `source`.
fn open(
    source: &ByteString,
    scanner: &mut Scanner<'_>,
    depth: u8,
    room: &mut usize,
) -> Option<Object> {
    let share = |start: usize, end: usize| source.slice_ref(&source[start..end]);
    scanner.take(b'{')?;
    let (start, mut members) = (scanner.at - 1, Vec::new());
    while scanner.take(b'}').is_none() {
        *room = room.checked_sub(1)?;
        if !members.is_empty() {
            scanner.take(b',')?;
        }
        let key_start = scanner.peek().map(|_| scanner.at)?;
        scanner.string()?;
        let unquoted = share(key_start + 1, scanner.at - 1);
        let spelling = unquoted.contains('\\').then(|| Json(share(key_start, scanner.at)));
        let name = spelling.as_ref().and_then(Json::as_shared_str).unwrap_or(unquoted);
        scanner.take(b':')?;
        let (first_byte, value_start) = (scanner.peek()?, scanner.at);
        let opened = if first_byte == b'{' && depth > 0 && OPENED_AT_ONCE.contains(&&*name) {
            Some(open(source, scanner, depth - 1, room)?)
        } else {
            scanner.value().map(|()| None)?
        };
        members.push(Member {
            name,
            spelling,
            value: Json(share(value_start, scanner.at)),
            opened,
        });
    }
    Some(Object { members, source: Some(Json(share(start, scanner.at))) })
}
