//! The line per group that the model sees before it activates anything.
//!
//! Room is given out in a fixed order: every server's name, a few words on each, whatever the user
//! and the servers' authors wrote, and then derived detail. The result depends on the catalog alone.
//!
//! The servers behind another Toolfold are given room as servers, and are shown under its name.

mod room;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use self::room::{Room, estimated_tokens};
use crate::clauses::stops;
use crate::groups::slug;
use crate::words::is_stop_word;
use crate::{Catalog, Group};

/// Tokens of summary that say what a server is about.
const BRIEF_TOKENS: usize = 10;

/// Tokens of summary that every server could have, before any is given lines for its topic groups.
const FULL_TOKENS: usize = 24;

/// With less than this left, the topic groups shown would be a few arbitrary ones.
const TOPICS_TOKENS: usize = 50;

/// One group's line, as far as it has been given room.
struct Line<'a> {
    group: &'a Group,
    /// How many groups it is under.
    depth: usize,
    /// The depth of its server's line, which comes before it with no other server's in between.
    server_depth: usize,
    tools: usize,
    is_split: bool,
    /// Whether it is only the name of another Toolfold, whose servers follow.
    is_front: bool,
    text: &'a str,
    /// Whether the text is derived keywords, as against prose.
    is_list: bool,
    /// Where the text may end, last first; the line has passed none of these.
    stops: Vec<usize>,
    /// How much of the text is shown, if the line is.
    shown: Option<usize>,
}

struct Layout<'a> {
    lines: Vec<Line<'a>>,
    room: Room,
}

impl Catalog {
    /// At most 3,800 characters, which leaves the activate tool's description room for its instruction.
    pub fn advertisement(&self) -> String {
        self.advertisement.get_or_init(|| self.write_advertisement()).clone()
    }

    fn write_advertisement(&self) -> String {
        let mut layout = Layout::new(self);
        let is_server = |line: &Line| line.is_server();
        let is_authored = |line: &Line| line.group.authored;
        if layout.name_servers(|line| line.depth == 0) {
            // However many servers another Toolfold has, they leave ours their few words.
            layout.lengthen(is_server, BRIEF_TOKENS);
            layout.name_servers(|line| line.depth > 0);
            layout.lengthen(is_server, BRIEF_TOKENS);
            layout.name_groups(is_authored);
            layout.lengthen(is_authored, usize::MAX);
            let full_lines = server_count(&layout.lines) * (FULL_TOKENS - BRIEF_TOKENS);
            if layout.room.has_tokens(full_lines + TOPICS_TOKENS) {
                layout.lengthen(|line| is_server(line) && !line.is_split, FULL_TOKENS);
                layout.name_groups(|line| !is_authored(line));
            }
            layout.lengthen(|line| !is_server(line), usize::MAX);
            layout.lengthen(is_server, usize::MAX);
        }
        layout.render()
    }
}

impl<'a> Layout<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        let mut lines = Vec::new();
        // The positions of the groups that the current one is under, each with whether it is a server.
        let mut above: Vec<(usize, bool)> = Vec::new();
        let groups = catalog.groups();
        for (at, group) in groups.iter().enumerate() {
            above.retain(|&(start, _)| at <= start + groups[start].descendants);
            let is_server = group.is_server && above.iter().all(|&(_, is_server)| is_server);
            above.push((at, is_server));
            let server_depth = above.iter().rposition(|&(_, is_server)| is_server).unwrap_or(0);
            let subtree = catalog.subtree(group);
            let tools = subtree.iter().map(|g| g.members.len() + g.guests.len()).sum();
            let is_front = !group.authored
                && group.members.is_empty()
                && subtree[1..].iter().any(|below| below.is_server);
            let text = match (is_server, is_front) {
                // The lines of its servers say it all.
                (true, true) => "",
                (true, false) => group.summary(),
                (false, _) => without_own_name(group),
            };
            let line = Line {
                group,
                depth: above.len() - 1,
                server_depth,
                tools,
                is_split: subtree.len() > 1,
                is_front,
                text,
                is_list: !group.authored && !text.split(' ').any(is_stop_word),
                stops: Vec::new(),
                shown: None,
            };
            lines.push((above[server_depth].0, line));
        }
        lines.sort_by_key(|&(server, _)| server);
        let lines = Vec::from_iter(lines.into_iter().map(|(_, line)| line));
        let mut room = Room::for_servers(server_count(&lines));
        room.take_anyway(&more_servers(lines.len()), "");
        Layout { lines, room }
    }

    /// Whether every server could be named. Names may pass the token budget: an unnamed server is lost.
    fn name_servers(&mut self, admits: impl Fn(&Line) -> bool) -> bool {
        for line in self.lines.iter_mut().filter(|line| line.is_server() && admits(line)) {
            let label = line.label();
            if !self.room.take_anyway(&label, &label) {
                return false;
            }
            line.show();
        }
        true
    }

    /// Names groups while there is room: the largest of each server first, then the next largest.
    fn name_groups(&mut self, admits: impl Fn(&Line) -> bool) {
        let mut queue = Vec::new();
        let numbered = Vec::from_iter(self.lines.iter().enumerate());
        let servers = numbered.chunk_by(|_, (_, next)| !next.is_server());
        for server in servers.filter(|server| server[0].1.shown.is_some()) {
            let mut groups: Vec<_> = server[1..].iter().filter(|(_, line)| admits(line)).collect();
            groups.sort_by_key(|(_, line)| Reverse(line.tools));
            queue.extend(groups.into_iter().enumerate().map(|(rank, &(at, _))| (rank, at)));
        }
        queue.sort_unstable();
        let total = self.lines.len();
        for (rank, at) in queue {
            let line = &mut self.lines[at];
            // A name that is jargon comes with its meaning.
            let meaning = line.text.split_once(": ").filter(|_| !line.group.authored);
            let end = meaning.map_or(0, |(title, _)| title.len());
            let remainder =
                if rank == 0 { more_groups(total, line.server_depth) } else { String::new() };
            let text = format!("{}{}{remainder}", line.label(), line.detail(0, end));
            if !self.room.take(&text, line.group.authored) {
                return;
            }
            line.show();
            line.stops.retain(|&stop| stop > end);
            line.shown = Some(end);
        }
    }

    /// Adds clause after clause, always to the line that has had least for its number of tools,
    /// until each has `max_tokens` or the next clause does not fit.
    fn lengthen(&mut self, admits: impl Fn(&Line) -> bool, max_tokens: usize) {
        let admitted = self.lines.iter().enumerate().filter(|(_, line)| admits(line));
        let mut queue: BinaryHeap<_> =
            admitted.filter_map(|(at, line)| Some(Reverse((line.spent()?, at)))).collect();
        while let Some(Reverse((spent, at))) = queue.pop() {
            let line = &mut self.lines[at];
            if let (Some(shown), Some(&stop)) = (line.shown, line.stops.last())
                && spent / 100 < max_tokens
                && self.room.take(&line.detail(shown, stop), line.group.authored)
            {
                line.shown = line.stops.pop();
                queue.extend(line.spent().map(|spent| Reverse((spent, at))));
            }
        }
    }

    fn render(&self) -> String {
        let mut text = String::new();
        let mut unnamed = 0;
        for server in self.lines.chunk_by(|_, next| !next.is_server()) {
            let shown = server.iter().filter_map(|line| Some((line, line.shown?)));
            let mut count = 0;
            for (line, end) in shown {
                text += &line.label();
                text += &line.detail(0, end);
                count += 1;
            }
            unnamed += usize::from(count == 0);
            if count > 1 && count < server.len() {
                text += &more_groups(server.len() - count, server[0].depth);
            }
        }
        if unnamed > 0 {
            text += &more_servers(unnamed);
        }
        text.trim_start().to_owned()
    }
}

impl Line<'_> {
    fn is_server(&self) -> bool {
        self.depth == self.server_depth
    }

    fn show(&mut self) {
        self.shown = Some(0);
        self.stops = stops(self.text).into_iter().rev().filter(|&stop| stop > 0).collect();
        if !self.is_server() && !self.group.authored {
            // One or two items would pass for all that the group has.
            self.stops.truncate(self.stops.len().saturating_sub(2).max(1));
        }
    }

    fn label(&self) -> String {
        format!("\n{}{}", " ".repeat(self.depth), self.group.name())
    }

    fn detail(&self, start: usize, end: usize) -> String {
        let colon = if start == 0 && end > 0 { ": " } else { "" };
        // Each comma costs as much as a word, and a model reads a list of keywords as well without.
        let comma = if self.is_list { " " } else { ", " };
        format!("{colon}{}", self.text[start..end].replace(", ", comma))
    }

    /// Hundredths of tokens shown, discounted for size: a thousand tools get over twice the room of ten.
    fn spent(&self) -> Option<usize> {
        let weight = 30 + 20 * self.tools.max(1).ilog2() as usize;
        Some(estimated_tokens(&self.detail(0, self.shown?)) * 100 * 100 / weight)
    }
}

/// A derived summary starts with its group's title, which the line need not say twice.
fn without_own_name(group: &Group) -> &str {
    let summary = group.summary();
    if group.authored {
        return summary;
    }
    let letters = |text: &str| slug(text).replace('-', "");
    let name = letters(group.name());
    let title = summary.split_once(": ").unwrap_or((summary, ""));
    let said = [Some(title), summary.split_once(' ')].into_iter().flatten();
    let mut said = said.filter(|(start, _)| name.ends_with(&letters(start)));
    said.next().map_or(summary, |(_, rest)| rest)
}

fn server_count(lines: &[Line]) -> usize {
    lines.iter().filter(|line| line.is_server() && !line.is_front).count()
}

fn more_groups(count: usize, server_depth: usize) -> String {
    format!("\n{} +{count} more", " ".repeat(server_depth))
}

fn more_servers(count: usize) -> String {
    format!("\n+{count} more servers: search by query, or pass no arguments to list them.")
}
