//! One server's entry, read from any host's spelling and not yet expanded.

use std::time::Duration;

use super::Problem;
use super::dialect::Dialect;
use super::keys::{self, Key};
use super::node::{Node, Value};
use super::rest::{self, RestEntry};
use super::template::{Part, Template};

/// What an entry says, in one spelling.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub command: Option<Template>,
    pub args: Vec<Template>,
    /// `None` removes an inherited variable.
    pub env: Vec<(String, Option<Template>)>,
    pub env_file: Option<Template>,
    /// Variables that this server gets, if they are set, and others do not.
    pub pass_env: Vec<String>,
    pub cwd: Option<Template>,
    pub url: Option<Template>,
    pub transport: Option<Transport>,
    pub rest: Option<RestEntry>,
    pub headers: Vec<(String, Template)>,
    /// Toolfold's name for each setting, and its value.
    pub oauth: Vec<(String, Node)>,
    /// Whether the entry sets up a login, in whatever way.
    pub has_login: bool,
    pub disabled: bool,
    /// A tool must match every list.
    pub only: Vec<Vec<String>>,
    pub deny: Vec<String>,
    pub timeout: Option<Duration>,
    /// The settings that only Toolfold has.
    pub options: Vec<(String, Node)>,
    /// Why only its host can reach this server.
    pub obstacle: Option<String>,
    /// The first key that Toolfold does not read, and that may change how the server starts or logs in.
    unknown_key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

/// Hosts that count `timeout` in milliseconds have no use for less than this.
const MIN_MILLISECONDS: f64 = 1000.0;
/// Cline and Roo Code, which count `timeout` in seconds, take no more than this.
const MAX_SECONDS: f64 = 3600.0;
const SECOND: Duration = Duration::from_secs(1);

impl Transport {
    /// The transport of a `url` with no `type`. The SDKs put the old one at the path `/sse`.
    pub fn usual_for(url: &str) -> Transport {
        let path = url.split(['?', '#']).next().unwrap_or_default();
        if path.trim_end_matches('/').ends_with("/sse") { Transport::Sse } else { Transport::Http }
    }
}

impl Entry {
    pub fn read(node: &Node, dialect: &Dialect) -> Result<Entry, Problem> {
        let mut entry = Entry { rest: RestEntry::read(node, dialect)?, ..Entry::default() };
        entry.read_members(node, dialect)?;
        if entry.obstacle.is_none() {
            entry.settle_transport(node, dialect)?;
        }
        if let Some(key) = entry.unknown_key.as_ref().filter(|_| !dialect.is_own) {
            entry.obstacle.get_or_insert(format!(
                "its `{key}` may change how it starts or logs in; without that key it would move"
            ));
        }
        Ok(entry)
    }

    /// Every text in which a variable can stand, but for OAuth's.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let single = [&self.command, &self.env_file, &self.cwd, &self.url].into_iter().flatten();
        let env = self.env.iter().filter_map(|(_, value)| value.as_ref());
        let headers = self.headers.iter().map(|(_, value)| value);
        let rest = self.rest.iter().flat_map(RestEntry::templates);
        single.chain(&self.args).chain(env).chain(headers).chain(rest)
    }

    /// The environment variables that the entry gives to its server.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.templates()
            .flat_map(Template::variables)
            .chain(self.pass_env.iter().map(String::as_str))
    }

    fn read_members(&mut self, object: &Node, dialect: &Dialect) -> Result<(), Problem> {
        for (name, node) in object.members()? {
            if self.rest.is_some() && rest::KEYS.contains(&name.as_str()) {
                continue;
            }
            let Some(key) = keys::entry_key(name, node)? else {
                keys::refuse_buried(node)?;
                self.pass_over(name, node);
                continue;
            };
            // Hosts write null for a setting that is not given; a safety key has to say what it means.
            let is_safety_key =
                matches!(key, Key::Only | Key::Deny | Key::Disabled | Key::Enabled | Key::Own);
            if is_safety_key || !matches!(node.value, Value::Null) {
                self.read_member(key, name, node, object, dialect)?;
            }
        }
        Ok(())
    }

    fn pass_over(&mut self, name: &str, node: &Node) {
        if self.unknown_key.is_none() && !keys::is_harmless(name, node) {
            self.unknown_key = Some(name.to_owned());
        }
    }

    fn read_member(
        &mut self,
        key: Key,
        name: &str,
        node: &Node,
        parent: &Node,
        dialect: &Dialect,
    ) -> Result<(), Problem> {
        let template =
            |node: &Node| node.string().map(|text| dialect.template(text, dialect.forms));
        let value =
            |node: &Node| node.text().map(|text| dialect.template(text, dialect.value_forms));
        match key {
            Key::Command => self.read_command(node, dialect)?,
            Key::Args => self.args.extend(arguments(node.list()?, dialect)?),
            Key::Env => {
                for (name, node) in node.members()? {
                    let is_removed = matches!(node.value, Value::Null);
                    self.env
                        .push((name.clone(), if is_removed { None } else { Some(value(node)?) }));
                }
            }
            Key::EnvFile => self.env_file = Some(template(node)?),
            Key::PassEnv => {
                for item in node.list()? {
                    if item.get("source").is_some_and(|source| source.string() != Ok("local")) {
                        self.obstacle = Some("it takes a variable from another machine".to_owned());
                    }
                    self.pass_env.push(item.get("name").unwrap_or(item).string()?.to_owned());
                }
            }
            Key::Cwd => self.cwd = Some(template(node)?),
            Key::Transport if node.is_object() => self.read_members(node, dialect)?,
            Key::Type | Key::Transport => self.read_transport(node)?,
            Key::Url | Key::HttpUrl => {
                set_once(&mut self.url, template(node)?, node)?;
                self.transport =
                    self.transport.or((key == Key::HttpUrl).then_some(Transport::Http));
            }
            Key::Headers => {
                for (name, node) in node.members()? {
                    self.headers.push((name.clone(), value(node)?));
                }
            }
            Key::BearerVariable => {
                let token = Part::Variable { name: node.string()?.to_owned(), fallback: None };
                self.headers.push((
                    "Authorization".to_owned(),
                    Template(vec![Part::Text("Bearer ".to_owned()), token]),
                ));
            }
            Key::HeaderVariables => {
                for (header, node) in node.members()? {
                    let variable = Part::Variable {
                        name: node.string()?.to_owned(),
                        fallback: Some(String::new()),
                    };
                    self.headers.push((header.clone(), Template(vec![variable])));
                }
            }
            Key::OAuth if node.is_object() => self.read_oauth(node)?,
            // Some hosts take a switch, or the name of a method, for a login that needs no settings.
            Key::OAuth if name == "oauth" => self.has_login = node.bool()?,
            Key::Disabled => self.disabled |= node.bool()?,
            Key::Enabled => self.disabled |= !node.bool()?,
            Key::Tools if node.is_object() => {
                for (tool, settings) in node.members()? {
                    self.read_tool_settings(tool, settings)?;
                }
            }
            Key::Only | Key::Tools => self.only.push(node.strings()?),
            Key::OnlyUnlessEmpty => {
                self.only.extend(Some(node.strings()?).filter(|only| !only.is_empty()))
            }
            Key::Deny => self.deny.extend(node.strings()?),
            Key::TimeoutSeconds => self.timeout = Some(node.duration(SECOND)?),
            Key::Timeout => {
                let unit = dialect.timeout_unit.unwrap_or(timeout_unit(node.number()?, parent));
                self.timeout = self
                    .timeout
                    .or(Some(node.duration(unit)?).filter(|timeout| !timeout.is_zero()));
            }
            // The host does not let these tools run unasked, so neither may Toolfold in its place.
            Key::Own if name == "allow" && !dialect.is_own => self.pass_over(name, node),
            // Whatever a host means by this key, it is not what we do.
            Key::Own if name == "tls" && !dialect.is_own => self.pass_over(name, node),
            Key::Own => self.options.push((name.to_owned(), node.clone())),
            Key::HostOnly if node.bool() != Ok(false) => {
                self.obstacle = Some(format!("only its host knows `{name}`"))
            }
            Key::OAuth | Key::Foreign => self.pass_over(name, node),
            Key::Approvals | Key::HostOnly => {}
        }
        Ok(())
    }

    /// A program, a list of the program and its arguments, or an object with `path`, `args` and `env`.
    fn read_command(&mut self, node: &Node, dialect: &Dialect) -> Result<(), Problem> {
        let (program, rest) = match (&node.value, node.get("path")) {
            (Value::List(words), _) => {
                words.split_first().ok_or_else(|| node.problem("must name a program"))?
            }
            (_, Some(path)) => {
                let others = node.members()?.iter().filter(|(name, _)| name != "path").cloned();
                let others = Node::object(node.line, node.key.clone(), others.collect())?;
                self.read_members(&others, dialect)?;
                (path, &[][..])
            }
            _ => (node, &[][..]),
        };
        self.args.splice(..0, arguments(rest, dialect)?);
        if program.string()?.trim().is_empty() {
            return Err(program.problem("must name a program"));
        }
        let Some(mut words) = dialect.command_words(program.string()?) else {
            let reason =
                "only its host can split its `command`; with the arguments in `args` it would move";
            self.obstacle = Some(reason.to_owned());
            return Ok(());
        };
        self.args.splice(..0, words.split_off(1));
        set_once(&mut self.command, words.remove(0), node)
    }

    fn read_transport(&mut self, node: &Node) -> Result<(), Problem> {
        match node.string()?.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" | "local" => self.transport = Some(Transport::Stdio),
            "http" | "streamablehttp" => self.transport = Some(Transport::Http),
            "sse" => self.transport = Some(Transport::Sse),
            "remote" => {}
            "ws" | "websocket" => {
                self.obstacle = Some("Toolfold has no WebSocket transport".to_owned())
            }
            "builtin" | "platform" | "frontend" | "inlinepython" | "sdk" => {
                self.obstacle = Some("it runs inside its host".to_owned());
            }
            _ => return Err(node.problem("must be one of \"stdio\", \"http\", \"sse\"")),
        }
        Ok(())
    }

    fn read_oauth(&mut self, object: &Node) -> Result<(), Problem> {
        self.has_login = object.get("enabled").is_none_or(|enabled| enabled.bool() != Ok(false));
        self.oauth.extend(super::oauth::members(object)?);
        Ok(())
    }

    fn read_tool_settings(&mut self, tool: &str, settings: &Node) -> Result<(), Problem> {
        if settings.get("enabled").unwrap_or(settings).bool() == Ok(false) {
            self.deny.push(tool.to_owned());
        } else if settings.list().is_ok() {
            keys::refuse_misplaced(tool, settings)?;
            return Err(settings
                .problem("is a list, where one tool's settings belong; use `only` or `deny`"));
        }
        Ok(())
    }

    fn settle_transport(&mut self, node: &Node, dialect: &Dialect) -> Result<(), Problem> {
        match (&self.command, &self.url, self.transport) {
            (None, None, _) if self.rest.is_some() => {}
            (Some(_), _, _) if self.rest.is_some() => {
                return Err(node.problem("has both `command` and `openapi`; keep one"));
            }
            _ if self.rest.is_some() => {
                let advice = "has both `url` and `openapi`; a REST service's address is `baseUrl`";
                return Err(node.problem(advice));
            }
            (Some(_), Some(_), None) => {
                return Err(node.problem("has both `command` and `url`; keep one"));
            }
            (Some(_), _, Some(Transport::Stdio) | None) => self.url = None,
            (_, Some(_), Some(Transport::Http | Transport::Sse)) => self.command = None,
            (_, Some(_), None) => self.transport = dialect.url_is_sse.then_some(Transport::Sse),
            (None, None, _)
                if self.disabled
                    || ["settings", "source", "enabled"]
                        .iter()
                        .any(|key| node.get(key).is_some()) =>
            {
                self.obstacle = Some("the entry does not say how to start it".to_owned());
            }
            (None, None, _) => {
                let third = if dialect.is_own { ", or an `openapi` document" } else { "" };
                let advice = format!("needs a `command` to run or a `url` to reach{third}");
                return Err(node.problem(advice));
            }
            (None, _, _) => {
                return Err(node.problem("is of type \"stdio\", so it needs a `command`"));
            }
            (_, None, _) => return Err(node.problem("is of a remote type, so it needs a `url`")),
        }
        Ok(())
    }
}

fn arguments(words: &[Node], dialect: &Dialect) -> Result<Vec<Template>, Problem> {
    words.iter().map(|word| word.text().map(|text| dialect.template(text, dialect.forms))).collect()
}

fn set_once(slot: &mut Option<Template>, value: Template, node: &Node) -> Result<(), Problem> {
    slot.replace(value)
        .map_or(Ok(()), |_| Err(node.problem("repeats another key of this entry; keep one")))
}

/// The unit of a pasted `timeout`. Where the ranges overlap, the keys that Cline and Roo Code write decide.
fn timeout_unit(number: f64, entry: &Node) -> Duration {
    let counts_seconds =
        ["autoApprove", "alwaysAllow", "disabled"].iter().any(|key| entry.get(key).is_some());
    if number < MIN_MILLISECONDS || counts_seconds && number <= MAX_SECONDS {
        SECOND
    } else {
        Duration::from_millis(1)
    }
}
