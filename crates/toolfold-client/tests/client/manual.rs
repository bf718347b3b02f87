//! The programs of docs/library.md, which must go on compiling. `ready_loop` and `own_loop` are
//! as the first release gave them, and are never edited.

#![expect(dead_code, reason = "they would call a hosted model")]

use std::collections::BTreeMap;

use toolfold_client::{Error, Session, State};

#[rustfmt::skip]
async fn ready_loop() -> Result<(), Error> {
    use toolfold_client::{Agent, AllowUpTo, Api, Conversation, Provider, Risk, Servers};

    let session = Servers::from_file("mcp.json")?.connect().await?;
    let provider = Provider::from_env(Api::Anthropic, "claude-sonnet-5-5", None)?;
    let mut conversation = Conversation::new(&session, provider.options())?;
    let agent = Agent::new(provider);
    let turn = agent.turn(&mut conversation, "What is still open?", &mut AllowUpTo(Risk::Read)).await?;
    println!("{}", turn.text);
    session.close().await;
    Ok(())
}

#[rustfmt::skip]
async fn own_loop(session: Session, model: &str) -> Result<(), Error> {
    use serde_json::json;
    use toolfold_client::{Api, Conversation, Options, Output, Risk};

    let mut conversation = Conversation::new(&session, Options::new(Api::Responses))?;
    conversation.say("What is still open?")?;
    loop {
        let body = conversation.request(&json!({ "model": model }))?;
        let reply = conversation.receive(&post(body).await?)?;
        if reply.calls.is_empty() {
            break;
        }
        for call in &reply.calls {
            if call.risk() == Risk::Read {
                conversation.run(call).await?;
            } else {
                conversation.answer(call, Output::error("This agent may only read."))?;
            }
        }
    }
    Ok(())
}

#[rustfmt::skip]
async fn side_by_side(mut conversation: toolfold_client::Conversation, reply: toolfold_client::Reply) -> Result<(), Error> {
    use toolfold_client::{Output, Risk};

    let (reads, others): (Vec<_>, Vec<_>) =
        reply.calls.into_iter().partition(|call| call.risk() == Risk::Read);
    for call in &others {
        conversation.answer(call, Output::error("This agent may only read."))?;
    }
    conversation.run_all(&reads).await?;
    Ok(())
}

struct Worker {
    database: Database,
}

struct Database;

impl Database {
    async fn put(&self, _: &str) -> std::io::Result<()> {
        Ok(())
    }
}

#[rustfmt::skip]
impl toolfold_client::Supervisor for Worker {
    async fn approve(&mut self, _: &toolfold_client::Call) -> bool {
        true
    }

    async fn save(&mut self, state: &State) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.database.put(&serde_json::to_string(state)?).await?)
    }
}

fn troubles(session: &Session) -> BTreeMap<String, String> {
    session.troubles()
}

fn named_errors(error: Error) -> Option<(usize, String)> {
    match error {
        Error::Refused { status, message, .. } => Some((status.into(), message)),
        Error::StepLimit(steps) => Some((steps, String::new())),
        _ => None,
    }
}

fn own_agent(
    tools: &str,
    arguments: &str,
    request: &str,
) -> Result<[String; 3], Box<dyn std::error::Error>> {
    use toolfold_requests::{Api, Fold};

    // `tools` is JSON text: a list of definitions, or lists by group.
    let fold = Fold::new(tools, r#"{"pin": ["get_time"]}"#)?;
    // Declare this beside all of your tools, and answer its calls with `activate`.
    let tool = fold.tool_for(Api::Anthropic);
    let result = fold.activate(arguments);
    // Send this in place of each request.
    let body = fold.rewrite(Api::Anthropic, request)?;
    Ok([tool, result, body])
}

async fn post(body: String) -> Result<String, Error> {
    Ok(body)
}

#[test]
fn every_program_in_the_manual_is_compiled_here() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let compiled = squeezed(include_str!("manual.rs"));
    let manual = include_str!("../../../../docs/library.md");
    let programs: Vec<&str> =
        manual.split("```").filter_map(|block| block.strip_prefix("rust")).collect();
    assert_eq!(programs.len(), 5);
    for program in programs {
        assert!(compiled.contains(&squeezed(program)), "{program}");
    }
}

/// It compiles only while an author can name what the library's own types lead to.
fn named_types(catalog: &toolfold_client::Catalog, config: &toolfold_client::Config) {
    use toolfold_client::{
        Call, DeclaredGroup, Object, Output, Refusal, Rules, toolfold_core, toolfold_requests,
        toolfold_runtime,
    };

    let _: fn(&Call, &Refusal) -> Output = Call::refused;
    let _: fn(&Object) -> Output = Output::from_result;
    let _: Vec<DeclaredGroup> = Rules::default().groups;
    let _: toolfold_core::Scripts = catalog.scripts();
    let _: &toolfold_runtime::config::Results = &config.results;
    let _: Result<toolfold_client::Api, toolfold_requests::Error> = "chat".parse();
}
