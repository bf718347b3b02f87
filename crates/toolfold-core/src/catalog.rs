//! Every server that one session can reach.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::boilerplate::{self, Boilerplate};
use crate::definition::{Definition, Fitted, Loss};
use crate::groups::GroupTable;
use crate::resolve::{NameTable, settle_clashes};
use crate::{ACTIVATE_TOOL, Scripts, Server, Tool};

/// An immutable set of prepared servers. It is cheap to build, so a change to one server makes a new catalog.
#[derive(Debug)]
pub struct Catalog {
    servers: Vec<Arc<Server>>,
    clashes: Vec<String>,
    pub(crate) names: NameTable,
    pub(crate) group_table: GroupTable,
    pub(crate) scripts: Scripts,
    pub(crate) advertisement: OnceLock<String>,
    memos: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

/// A tool's definition in our notation, within the size of one reply. `Display` gives it for a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompactDefinition {
    pub text: String,
    pub is_shortened: bool,
}

impl Catalog {
    /// The order of `servers` changes nothing. Their names must differ.
    pub fn new(mut servers: Vec<Arc<Server>>) -> Catalog {
        servers.sort_by(|left, right| left.name().cmp(right.name()));
        let clashes = settle_clashes(&mut servers);
        Catalog {
            clashes,
            names: NameTable::new(&servers),
            group_table: GroupTable::new(&servers),
            servers,
            scripts: Scripts::Off,
            advertisement: OnceLock::new(),
            memos: Mutex::default(),
        }
    }

    /// This catalog's one value of a type, in which another crate keeps what it derives from the
    /// tools. All who hold the catalog share it, so it must depend on nothing else.
    pub fn memo<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut memos = self.memos.lock().unwrap_or_else(PoisonError::into_inner);
        memos.iter().find_map(|memo| Arc::clone(memo).downcast().ok()).unwrap_or_else(|| {
            let memo = Arc::new(T::default());
            memos.push(memo.clone());
            memo
        })
    }

    /// Sorted by name.
    pub fn servers(&self) -> &[Arc<Server>] {
        &self.servers
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        let position = self.servers.binary_search_by(|server| server.name().cmp(name)).ok()?;
        Some(&self.servers[position])
    }

    /// The tools that exist for the model, server by server.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.servers.iter().flat_map(|server| server.tools())
    }

    /// A line for each tool that cannot be listed under the name that its config asks for.
    pub fn clashes(&self) -> Vec<String> {
        self.clashes.clone()
    }

    pub fn definition(&self, tool: &Tool) -> CompactDefinition {
        let Fitted { text, loss } = self.parsed_definition(tool).for_reply();
        CompactDefinition { text, is_shortened: loss != Loss::None }
    }

    /// One line: the id, parameter names, risk and first sentence.
    pub fn signature(&self, tool: &Tool) -> String {
        tool.signature.clone()
    }

    pub(crate) fn parsed_definition<'a>(&'a self, tool: &'a Tool) -> Definition<'a> {
        Definition::of(tool, self.boilerplate_of(tool))
    }

    pub(crate) fn boilerplate_of(&self, tool: &Tool) -> &Boilerplate {
        self.server(tool.server()).map_or(&boilerplate::NONE, |server| &server.boilerplate)
    }

    /// An id that `tool` requires, and the tool that looks such ids up.
    pub(crate) fn finder_for<'a>(&'a self, tool: &'a Tool) -> Option<(&'a str, &'a Tool)> {
        let finder = tool.finder.as_ref()?;
        Some((&finder.parameter, self.server(tool.server())?.tools().get(finder.position)?))
    }
}

impl fmt::Display for CompactDefinition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)?;
        if self.is_shortened {
            write!(formatter, "\n (Shortened. {ACTIVATE_TOOL} has all of it, by name.)")?;
        }
        Ok(())
    }
}
