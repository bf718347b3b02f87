//! The line per group that the model sees before it activates anything.

use crate::Catalog;

impl Catalog {
    /// At most 3,800 characters, which leaves the activate tool's description room for its instruction.
    pub fn advertisement(&self) -> String {
        let lines =
            self.groups().iter().map(|group| format!("{}: {}", group.name(), group.summary()));
        lines.collect::<Vec<_>>().join("\n")
    }
}
