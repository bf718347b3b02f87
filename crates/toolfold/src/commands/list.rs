//! `toolfold list`: each server with its state, its tools and the hosts that get it. It starts none.

use std::{collections::BTreeSet, process::ExitCode};

use console::Alignment;
use serde::Serialize;
use serde_json::json;
use toolfold_hosts::Connection;
use toolfold_runtime::{Config, ServerError, Session};

use super::columns;
use crate::{
    context::Context,
    terminal::{self, counted, safe, thousands},
};

const LEFT_OUT: &str = "no host gets it in this folder until a host's profile has it in `servers`";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the servers as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    state: &'static str,
    /// `None` while they are not known.
    tools: Option<usize>,
    /// As `--host` names them.
    hosts: BTreeSet<&'static str>,
    /// What is amiss, or what waits for the user.
    note: Option<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let engine = context.engine().await?;
    let config = engine.config();
    let mut rows = switched_on(&engine.session(None)?, &context.connections(&config)?).await;
    rows.extend(config.switched_off.iter().map(|name| Row {
        name: name.clone(),
        state: "off",
        tools: None,
        hosts: BTreeSet::new(),
        note: None,
    }));
    rows.sort_by(|left, right| left.name.cmp(&right.name));
    engine.close().await;

    if args.json {
        terminal::print_json(&format!("{:#}", json!({"version": 1, "servers": rows})))?;
    } else if rows.is_empty() {
        terminal::print("The config has no servers. `toolfold add` adds one.")?;
    } else {
        let cells: Vec<_> = rows.iter().map(Row::cells).collect();
        let alignment = |column| if column == 2 { Alignment::Right } else { Alignment::Left };
        let heading = ["Server", "State", "Tools", "Hosts"];
        terminal::print(columns::lay_out(&heading, &cells, alignment))?;
        for (name, note) in rows.iter().filter_map(|row| Some((&row.name, row.note.as_ref()?))) {
            terminal::print(safe(&format!("{name}: {note}")))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn switched_on(session: &Session, connections: &[Connection]) -> Vec<Row> {
    let (engine, catalog, troubles) = (session.engine(), session.catalog(), session.troubles());
    let config = engine.config();
    let mut rows = Vec::new();
    for server in catalog.servers() {
        let name = server.name();
        let (state, note) = match troubles.get(name) {
            Some(ServerError::Starting) => {
                ("new", Some(format!("`toolfold sync {name}` lists its tools")))
            }
            Some(trouble) => ("broken", Some(trouble.to_string())),
            None => {
                let changes = engine.changes(name).await.unwrap_or_default().len();
                let note = format!("{}; see `toolfold diff {name}`", counted(changes, "change"));
                ("on", (changes > 0).then_some(note))
            }
        };
        let hosts = connections.iter().filter(|connection| gets(connection, name, &config));
        let hosts: BTreeSet<_> = hosts.map(|connection| connection.host).collect();
        let is_left_out = hosts.is_empty() && !connections.is_empty();
        let notes = Vec::from_iter(note.into_iter().chain(is_left_out.then(|| LEFT_OUT.into())));
        rows.push(Row {
            name: name.to_owned(),
            state,
            tools: server.is_listed().then(|| server.tools().len()),
            hosts,
            note: (!notes.is_empty()).then(|| notes.join("; ")),
        });
    }
    rows
}

fn gets(connection: &Connection, server: &str, config: &Config) -> bool {
    let profile = connection.profile.as_ref().and_then(|name| config.profiles.get(name));
    profile.and_then(|profile| profile.servers.as_ref()).is_none_or(|names| names.contains(server))
}

impl Row {
    fn cells(&self) -> Vec<String> {
        let hosts = Vec::from_iter(self.hosts.iter().copied()).join(", ");
        vec![
            self.name.clone(),
            self.state.to_owned(),
            self.tools.map_or("-".to_owned(), thousands),
            if hosts.is_empty() { "-".to_owned() } else { hosts },
        ]
    }
}
