//! `toolfold add`: adds a server to the config.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use serde_json::{Map, Value, json};
use toolfold_core::server_name;
use toolfold_hosts::{Edit, Journal, LockedDocument, keys};
use toolfold_runtime::config;

use crate::context::Context;
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolfold add git -- uvx mcp-server-git
  toolfold add wiki https://wiki.example.com/mcp --header 'Authorization: Bearer ${WIKI_TOKEN}'
  toolfold add billing --openapi https://billing.example.com/openapi.json")]
pub(crate) struct Args {
    /// The server's name, which starts the ids of its tools
    name: String,
    /// Its URL, or after `--` its command and arguments
    #[arg(required_unless_present = "openapi", value_name = "URL | COMMAND")]
    target: Vec<String>,
    /// The OpenAPI document of a REST service, in place of an MCP server
    #[arg(long, value_name = "URL | FILE", conflicts_with_all = ["target", "env", "cwd"])]
    openapi: Option<String>,
    /// Where the REST service is [default: where its document says]
    #[arg(long, value_name = "URL", requires = "openapi", conflicts_with = "target")]
    base_url: Option<String>,
    /// The secret for a security scheme of the document; the value may be '${VARIABLE}'
    #[arg(long, value_name = "SCHEME=VALUE", requires = "openapi", conflicts_with = "target")]
    credential: Vec<String>,
    /// A variable for the command; the value may be '${VARIABLE}'
    #[arg(short, long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for the URL or the REST service; the value may hold '${VARIABLE}'
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The folder to run the command in
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<String>,
    /// The line that tells the model what the server is for
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// Hide every tool but these
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only: Vec<String>,
    /// Hide these tools
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    deny: Vec<String>,
    /// Always list these tools natively
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pin: Vec<String>,
    /// The profiles that get the server [default: those that `toolfold init` gave your hosts]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    profile: Vec<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let document = LockedDocument::open_config(&context.config_path())?;
    let name = server_name(&args.name);
    ensure!(!name.is_empty(), "a server's name needs a letter from a to z or a digit");
    let listed = config::entries(&document.root)?;
    if let Some(other) = listed.iter().find(|listed| server_name(listed.key) == name) {
        bail!(
            "{}, line {}: there is already a server named {name}",
            document.path.display(),
            other.node.line
        );
    }
    let table = listed.first().map_or(&["mcpServers"][..], |first| first.table);
    let mut edits = vec![Edit::Set(keys(table, &[&args.name]), entry(&args)?)];

    let journal = Journal::read(&context.home)?;
    let exists = |profile: &&str| document.root.at(&["profiles", profile]).is_some();
    let mut profiles: Vec<&str> = args.profile.iter().map(String::as_str).collect();
    if let Some(unknown) = profiles.iter().find(|profile| !exists(profile)) {
        bail!("{} has no profile named {unknown}", document.path.display());
    }
    if profiles.is_empty() {
        profiles.extend(journal.profiles().filter(exists));
    }
    let lists = profiles.iter().map(|profile| keys(&["profiles", profile], &["servers"]));
    edits.extend(
        lists
            .filter(|list| document.root.at(list).is_some())
            .map(|list| Edit::Push(list, name.clone())),
    );

    let change = document.edit_config(&edits)?;
    change.make_private()?;
    document.save(&change)?;
    let mut said = format!("Added {name} to {}", change.path.display());
    if !profiles.is_empty() {
        said += &format!(", for {}", profiles.join(", "));
    }
    said += &format!(".\n`toolfold sync {name}` tests it and lists its tools.");
    let values = [&args.target, &args.env, &args.header, &args.credential].into_iter().flatten();
    let mut words = values.chain(&args.openapi).chain(&args.base_url);
    if journal.profiles().next().is_some() && words.any(|word| word.contains('$')) {
        said += "\n`toolfold init` tells the hosts that filter the environment to forward its variables.";
    }
    terminal::print(terminal::safe(&said))?;
    Ok(ExitCode::SUCCESS)
}

fn entry(args: &Args) -> anyhow::Result<Value> {
    let mut entry = match &args.openapi {
        Some(document) => rest_service(document, args)?,
        None => mcp_server(args)?,
    };
    let members = entry.as_object_mut().context("an entry is an object")?;
    let options = [
        ("summary", json!(args.summary)),
        ("only", json!(args.only)),
        ("deny", json!(args.deny)),
        ("pin", json!(args.pin)),
    ];
    members.extend(options.map(|(key, value)| (key.to_owned(), value)));
    members.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
    Ok(entry)
}

fn rest_service(document: &str, args: &Args) -> anyhow::Result<Value> {
    let is_address = |text: &str| is_url(text) || text.starts_with(['$', '{']);
    ensure!(
        args.base_url.as_deref().is_none_or(is_address),
        "--base-url must start with http:// or https://"
    );
    ensure!(
        is_address(document) || document.starts_with('~') || Path::new(document).is_file(),
        "--openapi is neither a file nor a URL that starts with http:// or https://"
    );
    let document = if is_url(document) { document.to_owned() } else { absolute(document) };
    let credentials = pairs(&args.credential, '=').context("write --credential as SCHEME=VALUE")?;
    Ok(
        json!({ "openapi": document, "baseUrl": args.base_url, "headers": headers(args)?, "credentials": credentials }),
    )
}

fn mcp_server(args: &Args) -> anyhow::Result<Value> {
    let (first, rest) = args.target.split_first().context("give a URL or a command")?;
    Ok(if is_url(first) {
        ensure!(
            rest.is_empty() && args.env.is_empty() && args.cwd.is_none(),
            "a URL takes no arguments, --env or --cwd"
        );
        json!({ "url": first, "headers": headers(args)? })
    } else {
        ensure!(
            args.header.is_empty(),
            "--header needs a URL that starts with http:// or https://"
        );
        ensure!(!first.contains("://"), "a URL must start with http:// or https://");
        ensure!(
            !rest.is_empty() || !is_command_line(first),
            "give the command and its arguments as separate words after `--`, without quotes around them all"
        );
        let env = pairs(&args.env, '=').context("write --env as NAME=VALUE")?;
        // A host starts Toolfold in some other folder than this one.
        let anchored = |word: &String| {
            let is_file_here = word.contains(std::path::is_separator) && Path::new(word).is_file();
            if is_file_here && args.cwd.is_none() { absolute(word) } else { word.clone() }
        };
        let rest: Vec<_> = rest.iter().map(anchored).collect();
        json!({ "command": anchored(first), "args": rest, "env": env, "cwd": args.cwd.as_deref().map(absolute) })
    })
}

fn headers(args: &Args) -> anyhow::Result<Map<String, Value>> {
    pairs(&args.header, ':').context("write --header as 'NAME: VALUE'")
}

fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

/// Whether `word` is a whole command line, as against a program's path with a space in it.
fn is_command_line(word: &str) -> bool {
    word.split_once(' ').is_some_and(|(program, _)| !program.contains(['/', '\\', '$']))
        && !Path::new(word).exists()
}

/// `path` from the working folder, unless it starts with `~` or a variable.
fn absolute(path: &str) -> String {
    let resolved = std::path::absolute(path).ok().filter(|_| !path.starts_with(['~', '$', '{']));
    resolved.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or(path.to_owned())
}

/// Split here and not by clap, whose error would repeat a value that may be a secret.
fn pairs(texts: &[String], separator: char) -> Option<Map<String, Value>> {
    let split = texts
        .iter()
        .map(|text| text.split_once(separator).filter(|(name, _)| !name.trim().is_empty()));
    split
        .map(|pair| pair.map(|(name, value)| (name.trim().to_owned(), json!(value.trim_start()))))
        .collect()
}
