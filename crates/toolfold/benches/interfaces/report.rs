//! Tables of times by size, and the worst growth of each feature.

use std::time::Duration;

use crate::measure::milliseconds;

/// At ten times the size, nothing should take more than so many times as long.
const MAX_GROWTH: f64 = 12.0;

/// The worst growth so far, for each feature in the order of its first table.
#[derive(Default)]
pub(crate) struct Report(Vec<Growth>);

/// A table whose columns are sizes. Its rows are printed as they come.
pub(crate) struct Table<'a> {
    report: &'a mut Report,
    feature: &'static str,
    sizes: Vec<Size>,
}

#[derive(Clone, Copy)]
pub(crate) enum Size {
    Bytes(usize),
    /// So many of these.
    Count(usize, &'static str),
}

struct Growth {
    feature: &'static str,
    factor: f64,
    place: String,
}

impl Report {
    /// Prints the head of a table. `more` names the columns that follow the growth.
    pub(crate) fn table(
        &mut self,
        feature: &'static str,
        unit: &str,
        sizes: &[Size],
        more: &[&str],
    ) -> Table<'_> {
        let mut columns: Vec<String> = sizes.iter().map(|size| size.label()).collect();
        columns.extend(["Growth"].iter().chain(more).map(|name| (*name).to_owned()));
        println!("\n| {feature}, {unit} | {} |", columns.join(" | "));
        println!("|---|{}", "--:|".repeat(columns.len()));
        Table { report: self, feature, sizes: sizes.to_vec() }
    }

    /// Notes how `times` grow, and gives the worst factor. Only steps of about ten count.
    pub(crate) fn note(
        &mut self,
        feature: &'static str,
        label: &str,
        times: &[(Size, Duration)],
    ) -> Option<f64> {
        let steps = times.iter().zip(times.iter().skip(1)).filter_map(|(small, large)| {
            let step = large.0.amount() / small.0.amount();
            let factor = large.1.div_duration_f64(small.1) * 10.0 / step;
            let place = format!("{label}, from {} to {}", small.0.label(), large.0.label());
            (9.0..12.0).contains(&step).then_some(Growth { feature, factor, place })
        });
        let worst = steps.max_by(|one, other| one.factor.total_cmp(&other.factor))?;
        let factor = worst.factor;
        match self.0.iter_mut().find(|known| known.feature == feature) {
            Some(known) if known.factor < factor => *known = worst,
            Some(_) => {}
            None => self.0.push(worst),
        }
        Some(factor)
    }

    pub(crate) fn print_worst(&self) {
        if !self.0.is_empty() {
            println!("\n| Feature | Worst growth at ten times the size | Where |\n|---|--:|---|");
        }
        for Growth { feature, factor, place } in &self.0 {
            println!("| {feature} | {} | {place} |", times_as_long(*factor));
        }
    }
}

impl Table<'_> {
    /// There is a time for each size, or `None` where the row has nothing to measure.
    pub(crate) fn row(&mut self, label: &str, times: &[Option<Duration>], more: &[String]) {
        let sized = self.sizes.iter().zip(times).filter_map(|(size, time)| Some((*size, (*time)?)));
        let growth = self.report.note(self.feature, label, &sized.collect::<Vec<_>>());
        let cells = times.iter().map(|time| time.map(cell)).chain([growth.map(times_as_long)]);
        let cells: Vec<_> = cells.map(Option::unwrap_or_default).chain(more.to_vec()).collect();
        println!("| {label} | {} |", cells.join(" | "));
    }
}

impl Size {
    fn amount(self) -> f64 {
        let (Self::Bytes(amount) | Self::Count(amount, _)) = self;
        amount as f64
    }

    fn label(self) -> String {
        match self {
            Self::Bytes(bytes @ 1_000_000..) => format!("{} MB", bytes / 1_000_000),
            Self::Bytes(bytes @ 1000..) => format!("{} KB", bytes / 1000),
            Self::Bytes(bytes) => format!("{bytes} B"),
            Self::Count(count, things) => format!("{count} {things}"),
        }
    }
}

/// In milliseconds, with two or three digits that matter.
fn cell(time: Duration) -> String {
    match milliseconds(time) {
        time @ 100.0.. => format!("{time:.0}"),
        time @ 1.0.. => format!("{time:.1}"),
        time => format!("{time:.2}"),
    }
}

fn times_as_long(factor: f64) -> String {
    let emphasis = if factor > MAX_GROWTH { "**" } else { "" };
    format!("{emphasis}{factor:.1}×{emphasis}")
}
