//! Splits a big server into topics, from the names and descriptions of its tools.
//!
//! Names give each tool a subject. Descriptions then settle the doubtful cases: a name with several
//! nouns, and a tool that is alone. Every step is one pass over the tools.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::labels::Label;
use super::lexicon::{BIG_SERVER, Lexicon, Term, tally};
use super::subjects::Subjects;

/// A subject with more than this part of a big server is a product, whose own subjects are topics.
const PRODUCT_SHARE: usize = 3;

/// How much closer (in cosine) another topic must be to take a tool from the one that its name leads with.
const LOYALTY: f32 = 0.2;

/// A compound joins the topic of its last part only while it is small enough to be a variety of it.
const SMALL_TOPIC: usize = 8;

/// From about this size a topic has tools to create, read, change and delete, and stands by itself.
const TINY_TOPIC: usize = 4;

/// The shortest last part of a compound: shorter endings match by accident (`report`, `port`).
const COMPOUND_PART: usize = 5;

/// Two or more tools with one subject.
pub(super) struct Topic {
    /// The maker's words for it.
    pub(super) label: String,
    pub(super) tools: Vec<usize>,
}

/// The topics of `tools`. A tool that fits none is left out, and a small server has none.
pub(super) fn topics(lexicon: &Lexicon, tools: &[usize]) -> Vec<Topic> {
    if tools.len() < BIG_SERVER {
        return Vec::new();
    }
    let mut topics = Vec::new();
    let (found, common) = split(lexicon, tools, &[]);
    for (term, mut topic) in found {
        if topic.tools.len() > BIG_SERVER.max(tools.len() / PRODUCT_SHARE) {
            let (parts, _) = split(lexicon, &topic.tools, &[&common[..], &[term]].concat());
            let mut taken: Vec<_> = parts.iter().flat_map(|(_, part)| part.tools.clone()).collect();
            taken.sort_unstable();
            topic.tools.retain(|tool| taken.binary_search(tool).is_err());
            topics.extend(parts.into_iter().map(|(_, part)| Topic {
                label: format!("{} {}", topic.label, part.label),
                tools: part.tools,
            }));
        }
        topics.push(topic);
    }
    topics.retain(|topic| topic.tools.len() > 1);
    topics
}

/// The topics with their subjects, and the nouns that all of them share.
fn split(lexicon: &Lexicon, tools: &[usize], ignored: &[Term]) -> (Vec<(Term, Topic)>, Vec<Term>) {
    let mut subjects = Subjects::find(lexicon, tools, ignored);
    if !subjects.is_namespaced {
        join_compounds(lexicon, &mut subjects);
        follow_descriptions(lexicon, &mut subjects);
    }
    join_varieties(&mut subjects);
    let ignored = [ignored, &subjects.common].concat();
    let sets = subjects.sets().into_iter().filter(|(_, tools)| tools.len() > 1);
    let topics = sets.map(|(term, tools)| {
        let label = Label { lexicon, tools: &tools, ignored: &ignored };
        let label = match subjects.is_namespaced {
            true => label.of_namespace(term),
            false => label.of_subject(term),
        };
        (term, Topic { label, tools })
    });
    (topics.collect(), subjects.common)
}

/// An English compound is a kind of its last part: `localstorage` belongs with `storage`.
fn join_compounds(lexicon: &Lexicon, subjects: &mut Subjects) {
    let sizes = subjects.sizes();
    let by_stem: HashMap<_, _> = sizes.keys().map(|&term| (lexicon.stem(term), term)).collect();
    for placed in &mut subjects.tools {
        let Some(subject) = placed.subject.filter(|term| sizes[term] <= SMALL_TOPIC) else {
            continue;
        };
        let stem = lexicon.stem(subject);
        let endings = stem.char_indices().skip(3).map(|(at, _)| &stem[at..]);
        let mut endings = endings.filter(|end| end.len() >= COMPOUND_PART);
        placed.subject = endings.find_map(|end| by_stem.get(end).copied()).or(placed.subject);
    }
}

/// A tiny topic whose every name also has a larger topic's subject is a variety of that one:
/// `pin_chat_message` and `list_pinned_chat_messages` are about chats.
fn join_varieties(subjects: &mut Subjects) {
    let sizes = subjects.sizes();
    let mentions = tally(subjects.tools.iter().flat_map(|placed| {
        let nouns: BTreeSet<_> = placed.nouns.iter().collect();
        nouns.into_iter().filter_map(|&noun| Some((placed.subject?, noun)))
    }));
    let mut parents = BTreeMap::new();
    for ((subject, noun), count) in mentions {
        let (size, larger) = (sizes[&subject], sizes.get(&noun).copied().unwrap_or(0));
        if count == size && size <= TINY_TOPIC && larger > TINY_TOPIC {
            let parent = parents.entry(subject).or_insert((larger, noun));
            *parent = (larger, noun).max(*parent);
        }
    }
    for subject in subjects.tools.iter_mut().filter_map(|placed| placed.subject.as_mut()) {
        *subject = parents.get(subject).map_or(*subject, |&(_, parent)| parent);
    }
}

/// Moves each tool to the most similar of the topics that its name mentions or, if it is alone,
/// that its description mentions.
fn follow_descriptions(lexicon: &Lexicon, subjects: &mut Subjects) {
    let sizes = subjects.sizes();
    let vectors: Vec<_> = subjects.tools.iter().map(|p| vector(lexicon, p.tool)).collect();
    let mut centres: BTreeMap<Term, Centre> = BTreeMap::new();
    for (placed, vector) in subjects.tools.iter().zip(&vectors) {
        if let Some(subject) = placed.subject.filter(|term| sizes[term] > 1) {
            centres.entry(subject).or_default().add(vector);
        }
    }
    for (placed, vector) in subjects.tools.iter_mut().zip(&vectors) {
        let home = placed.subject.and_then(|term| centres.get(&term));
        let (mentioned, mut best) = match home {
            Some(home) => (&placed.nouns, home.likeness_of_member(vector) + LOYALTY),
            None => (&lexicon.tools[placed.tool].nouns, 0.0),
        };
        let own = placed.subject;
        for &term in mentioned.iter().filter(|&&term| Some(term) != own) {
            let likeness = centres.get(&term).map_or(0.0, |centre| centre.likeness(vector));
            if likeness > best {
                (best, placed.subject) = (likeness, Some(term));
            }
        }
    }
}

/// A tool's nouns, weighted by rarity and doubled in its name, at unit length.
fn vector(lexicon: &Lexicon, tool: usize) -> Vec<(Term, f32)> {
    let wording = &lexicon.tools[tool];
    let shared = wording.nouns.iter().filter(|&&term| lexicon.spread(term) > 1);
    let weighted = shared.map(|&term| {
        let rarity = (lexicon.tools.len() as f32 / lexicon.spread(term) as f32).ln();
        let is_named = wording.name.iter().any(|word| word.term == term);
        (term, if is_named { 2.0 * rarity } else { rarity })
    });
    let weighted: Vec<_> = weighted.filter(|&(_, weight)| weight > 0.0).collect();
    let length = weighted.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    weighted.into_iter().map(|(term, weight)| (term, weight / length)).collect()
}

/// The sum of a topic's vectors.
#[derive(Default)]
struct Centre {
    sum: HashMap<Term, f32>,
    /// Kept as vectors are added, since summing the map would depend on its order.
    squared_length: f32,
}

impl Centre {
    fn add(&mut self, vector: &[(Term, f32)]) {
        self.squared_length += 2.0 * self.dot(vector) + 1.0;
        for &(term, weight) in vector {
            *self.sum.entry(term).or_default() += weight;
        }
    }

    fn likeness(&self, vector: &[(Term, f32)]) -> f32 {
        self.dot(vector) / self.squared_length.sqrt()
    }

    /// The cosine with the other members, so that a tool does not vouch for itself.
    fn likeness_of_member(&self, vector: &[(Term, f32)]) -> f32 {
        let dot = self.dot(vector);
        (dot - 1.0).max(0.0) / (self.squared_length - 2.0 * dot + 1.0).max(1.0).sqrt()
    }

    fn dot(&self, vector: &[(Term, f32)]) -> f32 {
        vector.iter().filter_map(|(term, weight)| Some(self.sum.get(term)? * weight)).sum()
    }
}
