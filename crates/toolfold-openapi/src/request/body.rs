//! Writes the `body` argument as JSON, a form, multipart, text or a file.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use toolfold_json::Json;

use super::style::{self, Escaping, Fault};
use crate::json::{Lenient, compact, members};
use crate::media_type::{self, BYTES, FORM, JSON, MULTIPART};
use crate::route::{Body, Field, Format, Style};

pub(super) const BAD_MEDIA_TYPE: Fault = "has a `contentType` that is not a media type";
const NOT_A_FILE: Fault = "must give a file as its text, or as an object with `text` or `base64`";

/// A part of a multipart body, or a whole body that is a file.
#[derive(Default)]
struct Content {
    filename: Option<String>,
    media_type: Option<String>,
    bytes: Vec<u8>,
}

/// The media type and the bytes.
pub(super) fn write(body: &Body, value: &Json) -> Result<(String, Vec<u8>), Fault> {
    let declared = body.media_type.clone();
    match body.format {
        Format::Json => Ok((declared, value.text().into())),
        Format::Form => Ok((declared, form(body, value)?.into())),
        Format::Multipart => multipart(body, value),
        Format::Text if value.text().starts_with(['{', '[']) => Err("must be given as text"),
        Format::Text => {
            let text = style::text(value)?;
            // Without a charset, many servers read `text/*` as Latin-1.
            let needs_charset = !text.is_ascii() && media_type::charset(&declared) != Some("utf-8");
            let with_charset = || format!("{}; charset=utf-8", media_type::essence(&declared));
            Ok((if needs_charset { with_charset() } else { declared }, text.into()))
        }
        Format::File => {
            let Content { media_type, bytes, .. } = file(value)?;
            // A server would read a form's fields as parameters, credentials among them.
            match media_type.as_deref().map(media_type::essence).as_deref() {
                Some(FORM | MULTIPART) => {
                    Err("is a file, so its `contentType` cannot be that of a form")
                }
                _ => Ok((media_type.unwrap_or(declared), bytes)),
            }
        }
    }
}

fn form(body: &Body, value: &Json) -> Result<String, Fault> {
    let mut written = Vec::new();
    for (name, value, field) in fields(body, value)? {
        let is_object = value.text().starts_with('{');
        let is_json = is_object || field.media_type.as_deref().is_some_and(media_type::is_json);
        let style = field.style.unwrap_or(if is_json { Style::Json } else { Style::Exploded });
        let pairs = style::pairs(&name, &value, style, Escaping::Full)?;
        written.extend(pairs.iter().map(|(key, text)| style::pair(key, text, Escaping::Full)));
    }
    Ok(written.join("&"))
}

fn multipart(body: &Body, value: &Json) -> Result<(String, Vec<u8>), Fault> {
    let (mut fields, mut parts) = (fields(body, value)?, Vec::new());
    // A server that streams a file, as S3 and Box do, needs the other fields before it.
    fields.sort_by_key(|(_, _, field)| field.is_file);
    for (name, value, field) in fields {
        parts.extend(parts_of(style::checked(&name)?, value, field)?);
    }
    // No content can hold its own hash, so none can end its part.
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part)).finalize();
    let boundary: String = hash.iter().take(20).map(|byte| format!("{byte:02x}")).collect();
    let mut bytes = Vec::new();
    for part in parts {
        bytes.extend([b"--", boundary.as_bytes(), b"\r\n", &part, b"\r\n"].concat());
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok((format!("{MULTIPART}; boundary={boundary}"), bytes))
}

fn parts_of(name: &str, value: Json, field: Field) -> Result<Vec<Vec<u8>>, Fault> {
    let Field { style, media_type, is_file } = field;
    let plain =
        |text: String, media_type| Content { filename: None, media_type, bytes: text.into() };
    if let Some(style) = style.filter(|_| !is_file) {
        let pairs = style::pairs(name, &value, style, Escaping::None)?.into_iter();
        return Ok(pairs.map(|(name, text)| part(&name, plain(text, None))).collect());
    }
    if !is_file && media_type.as_deref().is_some_and(media_type::is_json) {
        return Ok(vec![part(name, plain(compact(&value), media_type))]);
    }
    let contents = style::list(value).into_iter().map(|item| {
        if !is_file {
            let implied = item.text().starts_with(['{', '[']).then(|| JSON.to_owned());
            return Ok(plain(style::text(&item)?, implied.or(media_type.clone())));
        }
        let file = file(&item)?;
        Ok::<_, Fault>(Content {
            // Servers take a part for a file only if it has a name.
            filename: file.filename.or(Some(name.to_owned())),
            media_type: file.media_type.or(media_type.clone()).or(Some(BYTES.to_owned())),
            bytes: file.bytes,
        })
    });
    contents.map(|content| Ok(part(name, content?))).collect()
}

fn part(name: &str, Content { filename, media_type, bytes }: Content) -> Vec<u8> {
    let mut head = format!("Content-Disposition: form-data; name=\"{}\"", quotable(name));
    head.extend(filename.map(|filename| format!("; filename=\"{}\"", quotable(&filename))));
    head.extend(media_type.map(|media_type| format!("\r\nContent-Type: {media_type}")));
    [head.as_bytes(), b"\r\n\r\n", &bytes].concat()
}

/// Escaped as browsers do it, and without the backslash that some servers take for an escape.
fn quotable(name: &str) -> String {
    let escaped = |character: char| match character {
        '"' | '\\' | '\0'..' ' => format!("%{:02X}", u32::from(character)),
        _ => character.to_string(),
    };
    name.chars().map(escaped).collect()
}

fn fields(body: &Body, value: &Json) -> Result<Vec<(String, Json, Field)>, Fault> {
    let given = members(&value.as_object().ok_or("must be an object of the form's fields")?);
    let fields = given.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| {
        let field = body.fields.get(&name).cloned().unwrap_or_default();
        (name, value, field)
    });
    Ok(fields.collect())
}

fn file(value: &Json) -> Result<Content, Fault> {
    let Some(file) = value.as_object() else {
        let bytes = value.as_str().ok_or(NOT_A_FILE)?.into_owned().into();
        return Ok(Content { bytes, ..Content::default() });
    };
    let bytes = match (file.string("text"), file.string("base64")) {
        (Some(text), None) => text.into_owned().into(),
        (None, Some(encoded)) => {
            let digits: String = encoded.split_ascii_whitespace().collect();
            let decoded = BASE64_STANDARD_NO_PAD.decode(digits.trim_end_matches('='));
            decoded.map_err(|_| "has a `base64` that is not valid")?
        }
        _ => return Err(NOT_A_FILE),
    };
    let media_type = file.words("contentType");
    if media_type.as_deref().is_some_and(|given| !media_type::is_sendable(given)) {
        return Err(BAD_MEDIA_TYPE);
    }
    Ok(Content { filename: file.words("filename"), media_type, bytes })
}
