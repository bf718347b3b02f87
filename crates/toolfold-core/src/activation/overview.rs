//! The reply to nothing, and to a query without a match: every group, and the state of its server.

use super::Draft;
use crate::Group;

const ADVICE: &str = "Pass a group for its tools, a query to search them all, or both.";

impl Draft<'_> {
    /// Every server comes before any narrower group, so that the first page leaves out as little as it can.
    pub(super) fn overview(&mut self) {
        let catalog = self.catalog;
        if catalog.servers().is_empty() {
            return self
                .pages
                .push("No servers are configured. The user can add one with `toolfold add`.");
        }
        for group in catalog.groups().iter().filter(|group| group.parent().is_none()) {
            let server = catalog.server(group.server());
            if server.is_none_or(|server| server.is_listed()) {
                let line = self.group_line(group);
                self.pages.push(&line);
            }
            if let Some(server) = server {
                self.report(server);
            }
            self.pages.advise(ADVICE);
        }
        for groups in catalog.groups().chunk_by(|left, right| left.server() == right.server()) {
            let narrower: Vec<&str> =
                groups.iter().filter(|group| group.parent().is_some()).map(Group::name).collect();
            if !narrower.is_empty() {
                self.pages.push(&format!(
                    "Groups in {}: {}",
                    groups[0].server(),
                    narrower.join(", ")
                ));
                self.pages.advise(ADVICE);
            }
        }
    }
}
