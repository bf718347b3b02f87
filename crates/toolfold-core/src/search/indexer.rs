//! Builds a server's index: weighs every term by the fields in which a tool has it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::index::{Entry, Posting, ServerIndex, ServerRole, ToolTraits, pair_term, spelling_term};
use super::spelling::normalized;
use super::tool_name::{NameWord, ToolNames};
use super::vocabulary::Action;
use crate::groups::Grouping;
use crate::line::first_sentence;
use crate::parsed::ParsedTool;
use crate::words::{compound, is_stop_word, pieces, runs, stem};
use crate::{Listing, Risk, Rules};

/// BM25's `k1`: the weighted frequency at which a term has half of its greatest strength.
const HALF_SATURATION: f32 = 1.5;

/// BM25's `b`: how far a field's length dilutes its terms.
const LENGTH_DILUTION: f32 = 0.65;

// The usual lengths are fixed, not the catalog's means, so that an index depends on its server alone.
const NAME: Field = Field { weight: 2.0, usual_terms: 4.0 };
const TITLE: Field = Field { weight: 1.0, usual_terms: 4.0 };
const LEAD: Field = Field { weight: 1.5, usual_terms: 10.0 };
const BODY: Field = Field { weight: 0.55, usual_terms: 30.0 };
const PARAMETER_NAMES: Field = Field { weight: 0.8, usual_terms: 8.0 };
const CHOICES: Field = Field { weight: 0.6, usual_terms: 8.0 };
const PARAMETER_PROSE: Field = Field { weight: 0.35, usual_terms: 60.0 };
const GROUP: Field = Field { weight: 1.0, usual_terms: 10.0 };

/// A longer first sentence is a whole description that lacks full stops.
const MAX_LEAD_BYTES: usize = 240;

/// Past these, prose is examples and small print, and would only swell the index.
const MAX_BODY_BYTES: usize = 3000;
const MAX_PARAMETER_PROSE_BYTES: usize = 400;

/// Instructions open with what the server is for, and go on to how to use it.
const MAX_INSTRUCTIONS_BYTES: usize = 400;

/// Longer runs of letters are hashes and encoded data.
const MAX_TERM_BYTES: usize = 64;

/// The shortest stem that has room for two words.
const MIN_JOINED_BYTES: usize = 6;

/// A deprecated tool should lose a near tie to its successor.
const DEPRECATED_PRIOR: f32 = 0.8;

/// Tools that their siblings refer to are a server's entry points. This is per logarithm of the count.
const REFERRAL_BONUS: f32 = 0.05;

/// A big server matches more queries by chance: this takes a fifth off at a thousand tools.
const SERVER_SIZE_EXPONENT: f32 = -0.03;

#[derive(Clone, Copy)]
struct Field {
    weight: f32,
    usual_terms: f32,
}

/// Numbers terms as they are met, and reads each distinct run of letters only once.
#[derive(Default)]
struct TermTable {
    numbers: HashMap<String, usize>,
    entries: Vec<(ServerRole, Vec<Posting>)>,
    of_runs: HashMap<String, Vec<usize>>,
    /// By lower-case word.
    stems: HashMap<String, String>,
}

/// One tool's terms, each with its weighted frequency and its share of the name.
#[derive(Default)]
struct Tally {
    /// By the term's number. It serves one tool after another, and is left empty in between.
    weights: Vec<Option<(f32, f32)>>,
    present: Vec<usize>,
}

impl ServerIndex {
    /// `tools` are the server's visible tools, in the order of [`Server::tools`](crate::Server::tools).
    pub(crate) fn build(
        server: &str,
        listing: &Listing,
        rules: &Rules,
        tools: &[ParsedTool],
        grouping: &Grouping,
    ) -> ServerIndex {
        let mut terms = TermTable::default();
        let instructions =
            listing.instructions.as_deref().map(|text| start_of(text, MAX_INSTRUCTIONS_BYTES));
        let descriptions =
            [&rules.summary, &listing.title, &listing.description].into_iter().flatten();
        let own_group = grouping.groups.iter().take(1).filter(|group| group.authored);
        let descriptions =
            descriptions.map(|text| start_of(text, MAX_BODY_BYTES)).chain(instructions);
        terms.give_role(
            descriptions.chain(own_group.flat_map(written_about)),
            ServerRole::Describes,
        );
        terms.give_role(
            rules.keywords.iter().map(String::as_str).chain([server]),
            ServerRole::Names,
        );

        let mut group_terms = vec![Vec::new(); tools.len()];
        for (at, group) in
            grouping.groups.iter().enumerate().skip(1).filter(|(_, group)| group.authored)
        {
            let written = terms.in_texts(written_about(group).chain([group.name()]));
            let subtree = &grouping.groups[at..=at + group.descendants];
            for position in subtree.iter().flat_map(|each| each.members.iter().chain(&each.guests))
            {
                group_terms[*position as usize].extend(&written);
            }
        }

        let names = ToolNames::new(tools);
        let (mut long_name_stems, mut tally) = (BTreeSet::new(), Tally::default());
        for ((position, tool), mut of_groups) in (0..).zip(tools).zip(group_terms) {
            let name = names.words(position as usize);
            tally.add_name(&mut terms, &name, &tool.title);
            tally.add_prose(&mut terms, tool);
            of_groups.extend(terms.in_texts(tool.tags.iter().map(String::as_str)));
            tally.add(GROUP, &of_groups);
            for (term, (frequency, name_share)) in tally.drain() {
                let strength = frequency / (frequency + HALF_SATURATION);
                terms.entries[term].1.push(Posting::new(position, strength, name_share));
            }
            long_name_stems.extend(
                name.into_iter()
                    .map(|word| word.stem)
                    .filter(|stem| stem.len() >= MIN_JOINED_BYTES),
            );
        }

        let mut index = terms.into_index();
        index.long_name_stems = Vec::from_iter(long_name_stems).join(" ");
        index.traits = traits(tools);
        index
    }
}

impl TermTable {
    fn number(&mut self, term: String) -> usize {
        *self.numbers.entry(term).or_insert_with(|| {
            self.entries.push(Default::default());
            self.entries.len() - 1
        })
    }

    fn in_texts<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
        let mut found = Vec::new();
        let texts = Vec::from_iter(texts.into_iter().map(normalized));
        for run in texts.iter().flat_map(|text| runs(text)) {
            if let Some(numbers) = self.of_runs.get(run) {
                found.extend(numbers);
                continue;
            }
            let words = pieces(run).chain(compound(run)).map(str::to_lowercase);
            let words = words.filter(|word| word.len() <= MAX_TERM_BYTES && !is_stop_word(word));
            let stems = Vec::from_iter(words.map(|word| self.stem(word)));
            let numbers = Vec::from_iter(stems.into_iter().map(|stem| self.number(stem)));
            found.extend(&numbers);
            self.of_runs.insert(run.to_owned(), numbers);
        }
        found
    }

    fn stem(&mut self, word: String) -> String {
        self.stems.entry(word).or_insert_with_key(|word| stem(word)).clone()
    }

    fn pairs(&mut self, stems: &[&str]) -> Vec<usize> {
        stems.windows(2).map(|pair| self.number(pair_term(pair[0], pair[1]))).collect()
    }

    fn give_role<'a>(&mut self, texts: impl Iterator<Item = &'a str>, role: ServerRole) {
        for term in self.in_texts(texts) {
            self.entries[term].0 = role;
        }
    }

    fn into_index(self) -> ServerIndex {
        let mut sorted = Vec::from_iter(self.numbers);
        sorted.sort_unstable();
        let mut index = ServerIndex::default();
        for (term, number) in &sorted {
            let (role, postings) = &self.entries[*number];
            index.push(Entry { term, role: *role, postings });
        }
        index
    }
}

impl Tally {
    fn add_name(&mut self, terms: &mut TermTable, name: &[NameWord], title: &str) {
        let mut stems = Vec::new();
        for word in name {
            let spelled = terms.number(spelling_term(&word.text));
            // A stop word has no stem in the index, so its spelling carries its share.
            let sharing =
                if is_stop_word(&word.text) { spelled } else { terms.number(word.stem.clone()) };
            *self.weight(spelled) = (NAME.weight, 0.0);
            self.weight(sharing).1 = word.share;
            if sharing != spelled && !stems.contains(&sharing) {
                stems.push(sharing);
            }
        }
        self.add(NAME, &stems);
        let in_order = name.iter().filter(|word| !word.is_compound && !is_stop_word(&word.text));
        let pairs = terms.pairs(&Vec::from_iter(in_order.map(|word| word.stem.as_str())));
        self.add_each(NAME.per_term(stems.len()), &pairs);

        // Most titles only spell the name out again.
        let mut title = terms.in_texts([start_of(title, MAX_LEAD_BYTES)]);
        title.retain(|term| !stems.contains(term));
        self.add(TITLE, &title);
    }

    fn add_prose(&mut self, terms: &mut TermTable, tool: &ParsedTool) {
        let description = start_of(tool.description.trim(), MAX_BODY_BYTES);
        let lead = start_of(first_sentence(description), MAX_LEAD_BYTES);
        self.add(LEAD, &terms.in_texts([lead]));
        self.add(BODY, &terms.in_texts(description.strip_prefix(lead)));

        let stems: Vec<String> = crate::words::words(&normalized(lead))
            .filter(|word| !is_stop_word(word))
            .map(|word| terms.stem(word))
            .collect();
        let pairs = terms.pairs(&Vec::from_iter(stems.iter().map(String::as_str)));
        self.add_each(LEAD.per_term(stems.len()), &pairs);

        let parameters = || tool.parameters.iter();
        self.add(PARAMETER_NAMES, &terms.in_texts(parameters().map(|each| each.name.as_str())));
        self.add(
            CHOICES,
            &terms.in_texts(parameters().flat_map(|each| &each.choices).map(String::as_str)),
        );
        let prose = parameters().map(|each| start_of(&each.description, MAX_PARAMETER_PROSE_BYTES));
        self.add(PARAMETER_PROSE, &terms.in_texts(prose));
    }

    fn add(&mut self, field: Field, terms: &[usize]) {
        self.add_each(field.per_term(terms.len()), terms);
    }

    fn add_each(&mut self, frequency: f32, terms: &[usize]) {
        for term in terms {
            self.weight(*term).0 += frequency;
        }
    }

    fn weight(&mut self, term: usize) -> &mut (f32, f32) {
        if term >= self.weights.len() {
            self.weights.resize(term + 1, None);
        }
        self.weights[term].get_or_insert_with(|| {
            self.present.push(term);
            (0.0, 0.0)
        })
    }

    fn drain(&mut self) -> impl Iterator<Item = (usize, (f32, f32))> {
        self.present.drain(..).filter_map(|term| Some((term, self.weights[term].take()?)))
    }
}

impl Field {
    fn per_term(self, length: usize) -> f32 {
        self.weight / (1.0 - LENGTH_DILUTION + LENGTH_DILUTION * length as f32 / self.usual_terms)
    }
}

fn written_about(group: &crate::Group) -> impl Iterator<Item = &str> {
    group.keywords().iter().map(String::as_str).chain([group.summary()])
}

fn traits(tools: &[ParsedTool]) -> Vec<ToolTraits> {
    let identifiers =
        tools.iter().map(|tool| tool.name.as_str()).filter(|name| super::is_identifier(name));
    let mut referrals: HashMap<&str, f32> = identifiers.map(|name| (name, 0.0)).collect();
    for tool in tools {
        let texts = tool.parameters.iter().map(|each| &each.description).chain([&tool.description]);
        let tokens = texts
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-'));
        // Most tokens are plain words, which no identifier is.
        let tokens =
            tokens.filter(|token| !token.bytes().skip(1).all(|it| it.is_ascii_lowercase()));
        let others: HashSet<&str> =
            tokens.filter(|token| *token != tool.name && referrals.contains_key(token)).collect();
        for name in others {
            referrals.entry(name).and_modify(|count| *count += 1.0);
        }
    }
    let size_prior = (tools.len() as f32).powf(SERVER_SIZE_EXPONENT);
    let of_tool = |tool: &ParsedTool| {
        let referrals = referrals.get(tool.name.as_str()).copied().unwrap_or_default();
        let is_deprecated =
            start_of(&tool.description, MAX_LEAD_BYTES).to_lowercase().contains("deprecated");
        let standing =
            if is_deprecated { DEPRECATED_PRIOR } else { 1.0 + REFERRAL_BONUS * referrals.ln_1p() };
        let declared = (tool.risk == Risk::Read).then_some(Action::Read);
        let action = declared
            .or_else(|| crate::words::words(&tool.name).find_map(|word| Action::of_verb(&word)));
        ToolTraits { action, prior: size_prior * standing }
    };
    tools.iter().map(of_tool).collect()
}

pub(super) fn start_of(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}
