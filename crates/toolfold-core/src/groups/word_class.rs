//! What a word does in the name or description of a tool, whatever the product.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::words::is_stop_word;

/// Verbs that hardly ever name a thing.
const VERBS: &str = "accept add analyze append apply approve assign attach browse calculate cancel \
    clear close compare confirm convert create decline del delete describe destroy detach disable \
    dismiss edit enable execute fetch find generate get handle hide insert inspect install list \
    lookup make manage modify move pause put read reject remove rename reorder replace reset resize \
    resolve restart restore resume retrieve revoke save select send set show start stop submit take \
    toggle unassign uninstall unset update upsert validate write";

/// Verbs that also name things: `run_query` runs a query, and `list_runs` lists runs.
const VERBS_OR_NOUNS: &str = "archive change check clone copy count download export forward \
    import load mark merge open patch post publish query reply run search sync upload view";

/// Words that qualify a subject, or that any tool could use of itself.
const FILLERS: &str = "able active additional always api apis args argument arguments associated available \
    based batch bulk certain comprehensive current currently custom detail detailed details different \
    endpoint error every existing first following full given global id ids including info information interface \
    latest like many mcp multiple name named names need never new one operation operations optional optionally param parameter \
    parameters per perform performs provide provided provides purpose recent related response \
    responses rest result results return returned returns self several single specific specified support supported \
    supports tool tools two use used uses using various well without";

static CLASSES: LazyLock<HashMap<&str, WordClass>> = LazyLock::new(|| {
    let lists = [
        (VERBS, WordClass::Verb),
        (VERBS_OR_NOUNS, WordClass::VerbOrNoun),
        (FILLERS, WordClass::Filler),
    ];
    lists.iter().flat_map(|&(list, class)| list.split(' ').map(move |word| (word, class))).collect()
});

/// The part that a word can play.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WordClass {
    Noun,
    Verb,
    VerbOrNoun,
    Filler,
}

impl WordClass {
    /// The class of a lower-case word. Whatever is not listed here counts as a noun.
    pub(super) fn of(word: &str) -> Self {
        match CLASSES.get(word) {
            Some(&class) => class,
            None if is_stop_word(word) || is_number(word) => Self::Filler,
            None => Self::Noun,
        }
    }
}

/// Whether a lower-case word is a verb as prose inflects it: `lists`, `created`.
pub(super) fn is_inflected_verb(word: &str) -> bool {
    ["s", "es", "d", "ed"]
        .iter()
        .filter_map(|ending| word.strip_suffix(ending))
        .any(|base| CLASSES.get(base) == Some(&WordClass::Verb))
}

/// Whether `word` is one of the words of `list`.
pub(super) fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// A number, a version such as `v2`, or a lone letter.
fn is_number(word: &str) -> bool {
    word.len() == 1 || word.trim_start_matches('v').bytes().all(|byte| byte.is_ascii_digit())
}
