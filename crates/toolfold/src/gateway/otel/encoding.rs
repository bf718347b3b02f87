//! The two encodings of an OTLP message: protobuf, and OTLP's variant of protobuf's JSON.

use serde::{Serialize, Serializer};

/// Protobuf's wire types.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_PREFIXED: u64 = 2;

/// Its fields, each with its number in protobuf and its name in JSON.
#[derive(Default)]
pub(super) struct Message(Vec<(u8, &'static str, Value)>);

pub(super) enum Value {
    Text(String),
    /// Bytes, which JSON has in hexadecimal.
    Id(Vec<u8>),
    Enum(u8),
    Bool(bool),
    Fixed(u64),
    SignedFixed(i64),
    Double(f64),
    Message(Message),
    /// It is never packed, which every reader of protobuf must accept.
    Repeated(Vec<Value>),
}

impl Message {
    pub(super) fn of(number: u8, name: &'static str, value: impl Into<Value>) -> Self {
        Self::default().with(number, name, value)
    }

    pub(super) fn with(mut self, number: u8, name: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((number, name, value.into()));
        self
    }

    pub(super) fn with_all<T: Into<Value>>(
        self,
        number: u8,
        name: &'static str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        self.with(number, name, Value::Repeated(values.into_iter().map(T::into).collect()))
    }

    pub(super) fn json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("every key is text")
    }

    pub(super) fn protobuf(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.iter().for_each(|(number, _, value)| value.write(*number, &mut bytes));
        bytes
    }
}

impl Value {
    fn write(&self, number: u8, bytes: &mut Vec<u8>) {
        let mut field = |wire_type: u64, payload: &[u8]| {
            write_varint(u64::from(number) << 3 | wire_type, bytes);
            if wire_type == LENGTH_PREFIXED {
                write_varint(payload.len() as u64, bytes);
            }
            bytes.extend_from_slice(payload);
        };
        match self {
            Self::Text(text) => field(LENGTH_PREFIXED, text.as_bytes()),
            Self::Id(id) => field(LENGTH_PREFIXED, id),
            // Below 128, a varint is the byte itself.
            Self::Enum(variant) => field(VARINT, &[*variant]),
            Self::Bool(flag) => field(VARINT, &[u8::from(*flag)]),
            Self::Fixed(value) => field(FIXED_64, &value.to_le_bytes()),
            Self::SignedFixed(value) => field(FIXED_64, &value.to_le_bytes()),
            Self::Double(value) => field(FIXED_64, &value.to_le_bytes()),
            Self::Message(message) => field(LENGTH_PREFIXED, &message.protobuf()),
            Self::Repeated(values) => values.iter().for_each(|value| value.write(number, bytes)),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Message> for Value {
    fn from(message: Message) -> Self {
        Self::Message(message)
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.0.iter().map(|(_, name, value)| (name, value)))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(json),
            Self::Id(id) => {
                id.iter().map(|byte| format!("{byte:02x}")).collect::<String>().serialize(json)
            }
            Self::Enum(variant) => variant.serialize(json),
            Self::Bool(flag) => flag.serialize(json),
            // Integers of 64 bits are strings.
            Self::Fixed(value) => json.collect_str(value),
            Self::SignedFixed(value) => json.collect_str(value),
            Self::Double(value) => value.serialize(json),
            Self::Message(message) => message.serialize(json),
            Self::Repeated(values) => values.serialize(json),
        }
    }
}

fn write_varint(mut value: u64, bytes: &mut Vec<u8>) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}
