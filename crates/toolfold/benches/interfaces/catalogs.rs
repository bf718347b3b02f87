//! The catalogs that are served: generated, or read from a folder.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::report::Size;

/// Servers and tools in all. Each step is about tenfold in one of them.
pub(crate) const SHAPES: [(usize, usize); 7] =
    [(1, 34), (10, 340), (44, 3_400), (44, 34_000), (500, 34_000), (1, 3_400), (1, 34_000)];

/// The first shapes, which differ in the number of tools.
pub(crate) const TENFOLD_STEPS: usize = 4;

const VERBS: [&str; 8] =
    ["list", "get", "create", "update", "delete", "search", "export", "archive"];
const SYLLABLES: [&str; 16] = [
    "ba", "ko", "ri", "mu", "sel", "tan", "vo", "de", "lin", "pra", "zu", "gor", "fi", "nem", "ta",
    "wo",
];

pub(crate) struct Catalog {
    pub(crate) name: String,
    pub(crate) tools: Vec<Value>,
}

/// Definitions of about the median real size, over a vocabulary that grows with the catalog.
pub(crate) fn generate(servers: usize, tools: usize) -> Vec<Catalog> {
    let mut random = Rng::with_seed(1);
    let vocabulary = vocabulary(tools, &mut random);
    let server = |number: usize| {
        let share = tools / servers + usize::from(number < tools % servers);
        let topics: Vec<_> = (0..share.isqrt()).map(|_| word(&mut random)).collect();
        let tools = (0..share).map(|position| {
            let (topic, object) =
                (&topics[position / VERBS.len() % topics.len()], position / VERBS.len());
            let name = format!(
                "{topic}_{}_{}{object}",
                VERBS[position % VERBS.len()],
                vocabulary[object % vocabulary.len()]
            );
            tool(&name, &vocabulary, &mut random)
        });
        Catalog { name: format!("server{number}"), tools: tools.collect() }
    };
    (0..servers).map(server).collect()
}

pub(crate) fn read(folder: &Path) -> Result<Vec<Catalog>> {
    let mut catalogs = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "json") {
            let mut file: Value = serde_json::from_slice(&fs::read(&path)?)?;
            let name = serde_json::from_value(file["name"].take())?;
            catalogs.push(Catalog { name, tools: serde_json::from_value(file["tools"].take())? });
        }
    }
    Ok(catalogs)
}

/// Such as "44 / 3400".
pub(crate) fn label(set: &[Catalog]) -> String {
    format!("{} / {}", set.len(), tool_count(set))
}

pub(crate) fn size(set: &[Catalog]) -> Size {
    Size::Count(tool_count(set), "tools")
}

/// The first words of tools' descriptions, spread over the set.
pub(crate) fn queries(set: &[Catalog], count: usize) -> Vec<String> {
    let tools: Vec<_> = set.iter().flat_map(|catalog| &catalog.tools).collect();
    let words = |tool: &Value| {
        tool["description"]
            .as_str()
            .unwrap_or("list")
            .split_whitespace()
            .take(5)
            .collect::<Vec<_>>()
            .join(" ")
    };
    (0..count).map(|number| words(tools[number * tools.len() / count])).collect()
}

/// Made-up words for so many tools.
pub(crate) fn vocabulary(tools: usize, random: &mut Rng) -> Vec<String> {
    (0..200 + tools / 2).map(|_| word(random)).collect()
}

/// Low ranks are drawn far more often, as in real prose.
pub(crate) fn prose(vocabulary: &[String], length: usize, random: &mut Rng) -> String {
    let mut draw = || &*vocabulary[(vocabulary.len() as f64).powf(random.f64()) as usize - 1];
    (0..length).map(|_| draw()).collect::<Vec<_>>().join(" ")
}

fn tool_count(set: &[Catalog]) -> usize {
    set.iter().map(|catalog| catalog.tools.len()).sum()
}

fn tool(name: &str, vocabulary: &[String], random: &mut Rng) -> Value {
    let mut prose = |length| prose(vocabulary, length, random);
    let parameter =
        |kind| (prose(2).replace(' ', "_"), json!({"type": kind, "description": prose(9)}));
    let properties: Map<_, _> =
        ["string", "string", "integer", "boolean", "array"].into_iter().map(parameter).collect();
    let description = format!("{}. {}.", name.replace('_', " "), prose(25));
    json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}})
}

fn word(random: &mut Rng) -> String {
    (0..random.usize(2..5)).map(|_| SYLLABLES[random.usize(..SYLLABLES.len())]).collect()
}
