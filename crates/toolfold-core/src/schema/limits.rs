//! The bounds, formats and other rules of one schema, in few tokens.

use serde_json::Value;

use crate::line::{literal, visible};

/// Validation libraries bound every integer by what JavaScript can hold, which tells a model nothing.
const LARGEST_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// Keywords that are too rare to earn a notation. They are shown as the JSON that they are.
const VERBATIM: [&str; 12] = [
    "contains",
    "contentEncoding",
    "contentMediaType",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "if",
    "multipleOf",
    "not",
    "patternProperties",
    "then",
];

pub(super) fn limits(schema: &Value) -> Vec<String> {
    let mut limits = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        limits.extend(match keyword.as_str() {
            "format" => value.as_str().map(visible),
            "pattern" => value.as_str().map(|pattern| format!("/{}/", visible(pattern))),
            "uniqueItems" if *value == true => Some("unique".to_owned()),
            "deprecated" | "readOnly" if *value == true => Some(keyword.clone()),
            // Every key is a string, so only a further rule on keys is news.
            "propertyNames"
                if value
                    .as_object()
                    .is_some_and(|rules| rules.keys().any(|rule| rule != "type")) =>
            {
                Some(format!("keys {}", literal(value)))
            }
            _ => VERBATIM
                .contains(&keyword.as_str())
                .then(|| format!("{keyword} {}", literal(value))),
        });
    }
    limits.extend(number_range(schema));
    let sizes = [
        ("minLength", "maxLength", "chars"),
        ("minItems", "maxItems", "items"),
        ("minProperties", "maxProperties", "keys"),
    ];
    for (least, most, unit) in sizes {
        let least = bound(schema, least).filter(|least| **least != 0);
        limits.extend(range(least, bound(schema, most)).map(|range| format!("{range} {unit}")));
    }
    limits
}

fn number_range(schema: &Value) -> Vec<String> {
    // In draft 4 an exclusive bound is a flag beside the inclusive one.
    let split = |inclusive: &str, exclusive: &str| match schema[exclusive] {
        Value::Bool(true) => (None, bound(schema, inclusive)),
        _ => (bound(schema, inclusive), bound(schema, exclusive)),
    };
    let ((least, above), (most, below)) =
        (split("minimum", "exclusiveMinimum"), split("maximum", "exclusiveMaximum"));
    let parts = [
        above.map(|above| format!(">{above}")),
        range(least, most),
        below.map(|below| format!("<{below}")),
    ];
    parts.into_iter().flatten().collect()
}

fn bound<'a>(schema: &'a Value, keyword: &str) -> Option<&'a Value> {
    schema
        .get(keyword)
        .filter(|value| value.as_f64().is_some_and(|number| number.abs() != LARGEST_SAFE_INTEGER))
}

fn range(least: Option<&Value>, most: Option<&Value>) -> Option<String> {
    match (least, most) {
        (Some(least), Some(most)) if least == most => Some(least.to_string()),
        (Some(least), Some(most)) => Some(format!("{least}..{most}")),
        (Some(least), None) => Some(format!(">={least}")),
        (None, Some(most)) => Some(format!("<={most}")),
        (None, None) => None,
    }
}
