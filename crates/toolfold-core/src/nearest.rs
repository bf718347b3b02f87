//! The names that a mistyped one most likely meant.

/// How many names are suggested.
pub(crate) const SUGGESTIONS: usize = 3;

/// Edit distance is costly, so it is measured only for this many names, chosen by the letter pairs that they share.
const SHORTLIST: usize = 8;

/// Below this share of unedited characters, a name is another name and no slip.
const MIN_LIKENESS: f64 = 0.5;

/// A name that is further than this behind the nearest one is noise beside it.
const MAX_GAP_TO_NEAREST: f64 = 0.2;

/// A name that holds the other whole, as when a host's prefix is left on, counts as this near.
const LIKENESS_OF_A_PART: f64 = 0.7;

/// Longer input is no slip of a name, and edit distance is quadratic in it.
const MAX_COMPARED_CHARS: usize = 96;

/// Nearest first. Each candidate comes with the names that it is known by.
pub(crate) fn nearest<'a, T: Copy, const NAMES: usize>(
    wanted: &str,
    candidates: impl Iterator<Item = ([&'a str; NAMES], T)>,
) -> Vec<T> {
    let wanted = letters(wanted);
    let mut wanted_pairs = [false; 1 << 10];
    for pair in pairs(&wanted) {
        wanted_pairs[pair] = true;
    }
    let overlap = |name: &str| {
        let (shared, count) = pairs(name).fold((0, 0), |(shared, count), pair| {
            (shared + usize::from(wanted_pairs[pair]), count + 1)
        });
        // Pairs that the name repeats must not count for more than there are to share.
        shared.min(wanted.len()) as f32 / (count + wanted.len() + 1) as f32
    };
    let mut shortlist: Vec<_> = candidates
        .map(|(names, item)| (names.map(overlap).into_iter().fold(0.0, f32::max), names, item))
        .collect();
    if shortlist.len() > SHORTLIST {
        shortlist.select_nth_unstable_by(SHORTLIST, |left, right| {
            right.0.total_cmp(&left.0).then_with(|| left.1.cmp(&right.1))
        });
        shortlist.truncate(SHORTLIST);
    }

    let likeness = |name: &str| {
        let name = letters(name);
        let is_part =
            name.len().min(wanted.len()) > 2 && (name.contains(&wanted) || wanted.contains(&name));
        let longest = wanted.chars().count().max(name.chars().count()).max(1);
        let unedited = 1.0 - strsim::osa_distance(&wanted, &name) as f64 / longest as f64;
        unedited.max(if is_part { LIKENESS_OF_A_PART } else { 0.0 })
    };
    let mut ranked: Vec<_> = shortlist
        .into_iter()
        .map(|(_, names, item)| (names.map(likeness).into_iter().fold(0.0, f64::max), names, item))
        .collect();
    ranked.sort_by(|left, right| right.0.total_cmp(&left.0).then(left.1.cmp(&right.1)));
    let least = ranked.first().map_or(0.0, |best| best.0 - MAX_GAP_TO_NEAREST).max(MIN_LIKENESS);
    ranked.into_iter().filter(|each| each.0 >= least).take(SUGGESTIONS).map(|each| each.2).collect()
}

/// A name without its case and separators, which models most often get wrong.
fn letters(name: &str) -> String {
    crate::names::letters(name).take(MAX_COMPARED_CHARS).collect()
}

/// Each two neighbouring letters as a number below 1,024. The low five bits of a letter ignore its case.
fn pairs(name: &str) -> impl Iterator<Item = usize> {
    let letters = name.bytes().filter(|byte| !byte.is_ascii_punctuation());
    letters.scan(0, |pair, byte| {
        *pair = (*pair << 5 | usize::from(byte & 31)) & 1023;
        Some(*pair)
    })
}
