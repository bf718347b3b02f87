//! Building and storing raw JSON. Nothing here decodes a payload, so numbers keep their digits.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use toolfold_json::{Json, Object};

/// Builds an [`Object`] from `"name": value` pairs, in their order.
macro_rules! object {
    ($($name:literal : $value:expr),* $(,)?) => {
        toolfold_json::Object::new()$(.with($name, $crate::json::ToJson::to_json(&$value)))*
    };
}
pub(crate) use object;

/// JSON that is serialised as a string, so that no store or serde format can reorder or round it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Verbatim(pub(crate) Json);

/// A value that [`object!`] accepts.
pub(crate) trait ToJson {
    fn to_json(&self) -> Json;
}

/// Lenient reading of a provider's JSON, in which an absent member is the same as an empty one.
pub(crate) trait Members {
    fn text_at(&self, name: &str) -> String;
    fn count_at(&self, name: &str) -> u64;
    fn object_at(&self, name: &str) -> Object;
    fn objects_at(&self, name: &str) -> Vec<Object>;
    /// Whether the member is there, and is not null.
    fn has(&self, name: &str) -> bool;
    /// Whether the member is this string.
    fn is(&self, name: &str, value: &str) -> bool;
    /// Sets a member that is not set yet.
    fn set_default(&mut self, name: &str, value: impl ToJson);
}

/// Whether two texts are the same JSON value, whatever their spacing and order of members.
pub(crate) fn is_same_value(left: &str, right: &str) -> bool {
    let decode = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    left == right || decode(left).is_some_and(|value| Some(value) == decode(right))
}

impl Serialize for Verbatim {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.text())
    }
}

impl<'de> Deserialize<'de> for Verbatim {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::parse(&String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

impl Members for Object {
    fn text_at(&self, name: &str) -> String {
        self.string(name).unwrap_or_default().into_owned()
    }

    fn count_at(&self, name: &str) -> u64 {
        self.decode(name).unwrap_or_default()
    }

    fn object_at(&self, name: &str) -> Object {
        self.object(name).unwrap_or_default()
    }

    fn objects_at(&self, name: &str) -> Vec<Object> {
        let among_others =
            |list: &Json| Some(list.as_array()?.iter().filter_map(Json::as_object).collect());
        self.get(name)
            .and_then(|list| list.as_objects().or_else(|| among_others(list)))
            .unwrap_or_default()
    }

    fn has(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| !value.is_null())
    }

    fn is(&self, name: &str, value: &str) -> bool {
        self.string(name).is_some_and(|text| text == value)
    }

    fn set_default(&mut self, name: &str, value: impl ToJson) {
        if self.get(name).is_none() {
            self.set(name, value.to_json());
        }
    }
}

macro_rules! encode_with_serde {
    ($($type:ty),*) => {
        $(impl ToJson for $type {
            fn to_json(&self) -> Json {
                Json::of(self)
            }
        })*
    };
}
encode_with_serde!(str, String, Cow<'_, str>, bool, u64);

impl ToJson for Json {
    fn to_json(&self) -> Json {
        self.clone()
    }
}

impl ToJson for Object {
    fn to_json(&self) -> Json {
        self.text()
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn to_json(&self) -> Json {
        Json::array(self.iter().map(ToJson::to_json))
    }
}

impl<T: ToJson + ?Sized> ToJson for &T {
    fn to_json(&self) -> Json {
        T::to_json(self)
    }
}
