//! `toolfold chat`: a model and the config's tools, in the terminal.

mod input;
mod screen;

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use toolfold_client::{Agent, Api, Conversation, Error, Method, Provider, Servers, Stop};

use self::{input::Line, screen::Screen};
use crate::{Context, terminal};

/// As a shell reports a process that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
const HELP: &str = "/retry takes a turn up again, /undo forgets the last one, /tools lists what is \
                    loaded, /quit or Ctrl-D ends. Ctrl-C cancels a turn.";

type Settings = serde_json::Map<String, serde_json::Value>;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model's API; its key comes from the provider's usual variable
    #[arg(long, value_parser = PossibleValuesParser::new(Api::ALL.map(Api::name)).try_map(|name| name.parse::<Api>()))]
    api: Api,
    /// The model's name
    #[arg(long)]
    model: String,
    /// Another endpoint for this API, such as a local server
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How activated tools reach the model [default: the best that is safe at the endpoint]
    #[arg(long, value_name = "METHOD")]
    #[arg(value_parser = PossibleValuesParser::new(Method::ALL.map(Method::name)).try_map(|name| name.parse::<Method>()))]
    activation: Option<Method>,
    /// Answer this one message and exit
    #[arg(short, long, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Run write and destructive calls without asking
    #[arg(short, long)]
    yes: bool,
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Use only the servers of this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// A JSON object whose members are added to each request
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Settings>(text))]
    settings: Option<Settings>,
    /// The most requests in one turn
    #[arg(long, value_name = "N", default_value_t = Agent::DEFAULT_MAX_STEPS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_steps: usize,
    /// Load the tools that a message points at before the model asks for them
    #[arg(long)]
    preactivate: bool,
    /// Keep images and PDFs from a model that takes only text
    #[arg(long)]
    no_media: bool,
}

struct Chat {
    agent: Agent,
    conversation: Conversation,
    /// The conversation before the last message.
    earlier: Option<Conversation>,
    screen: Screen,
}

#[derive(Clone, Copy)]
enum Ending {
    Answered,
    /// The model has had its say, but not all of it.
    Curtailed,
    Failed,
    Cancelled,
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let mut provider = Provider::from_env(args.api, &args.model, args.base_url.as_deref())?;
    if let Some(settings) = &args.settings {
        provider = provider.with_settings(settings)?;
    }
    let mut options =
        provider.options().with_media(!args.no_media).with_preactivation(args.preactivate);
    options.method = args.activation.unwrap_or(options.method);
    options.system = args.system;

    let mut servers =
        Servers::new(context.config()?).with_home(context.home.clone()).withholding_only(args.api);
    if let Some(profile) = args.profile {
        servers = servers.with_profile(profile);
    }
    let session = servers.connect().await?;
    for (server, trouble) in session.troubles() {
        terminal::note(terminal::safe(&format!("{server} is unavailable: {trouble}")));
    }
    let chatting = async {
        let mut chat = Chat {
            agent: Agent::new(provider).with_max_steps(args.max_steps),
            conversation: Conversation::new(&session, options)?,
            earlier: None,
            screen: Screen::new(args.yes),
        };
        let Some(prompt) = args.prompt else {
            let tools = terminal::counted(session.catalog().tools().count(), "tool");
            let method = chat.conversation.options().method;
            screen::remark(&format!("{} with {tools}, activation {method}. {HELP}", args.model));
            return chat.converse().await;
        };
        Ok(match chat.turn(Some(&prompt)).await {
            Ending::Answered => ExitCode::SUCCESS,
            Ending::Curtailed | Ending::Failed => ExitCode::FAILURE,
            Ending::Cancelled => ExitCode::from(INTERRUPTED),
        })
    };
    let outcome = chatting.await;
    session.close().await;
    outcome
}

impl Chat {
    async fn converse(&mut self) -> anyhow::Result<ExitCode> {
        let mut is_unfinished = false;
        loop {
            let line = tokio::select! {
                line = self.screen.input.message() => line?,
                // A terminal gives Ctrl-C to the editor, so this signal is from a pipeline.
                _ = tokio::signal::ctrl_c() => return Ok(ExitCode::from(INTERRUPTED)),
            };
            let text = match line {
                Line::Text(text) => text,
                Line::Garbled => {
                    screen::remark("That line is not UTF-8, so it was not sent.");
                    continue;
                }
                Line::Interrupted => continue,
                Line::End => break,
            };
            match text.trim() {
                "" => {}
                "/quit" | "/exit" => break,
                "/help" => screen::remark(HELP),
                "/tools" => screen::remark(&format!(
                    "Loaded: [{}]",
                    self.conversation.active_tools().join(", ")
                )),
                "/undo" if self.undo() => {
                    is_unfinished = false;
                    screen::remark(
                        "The model has forgotten the last turn. What its calls did stays done.",
                    );
                }
                "/retry" if is_unfinished => {
                    is_unfinished = self.turn(None).await.can_be_taken_up()
                }
                "/undo" | "/retry" => screen::remark("There is no such turn."),
                word if is_command(word) => {
                    screen::remark(&format!("{word} is no command. {HELP}"))
                }
                message => {
                    self.earlier = Some(self.conversation.clone());
                    is_unfinished = self.turn(Some(message)).await.can_be_taken_up();
                    if is_unfinished {
                        screen::remark("Go on with a message, /retry or /undo.");
                    }
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Runs a turn for a new message, or takes up the last one.
    async fn turn(&mut self, message: Option<&str>) -> Ending {
        let Self { agent, conversation, screen, .. } = self;
        let cancelled = screen.begin_turn();
        let working = async {
            match message {
                Some(message) => agent.turn(conversation, message, screen).await,
                None => agent.proceed(conversation, screen).await,
            }
        };
        // Dropping the turn is safe: it cancels the request or call, and the conversation records that.
        let outcome = tokio::select! {
            outcome = working => Some(outcome.map(|turn| turn.stop)),
            _ = tokio::signal::ctrl_c() => None,
            () = cancelled.cancelled() => None,
        };
        let (ending, complaint) = match outcome {
            None => (Ending::Cancelled, Some("Cancelled.".to_owned())),
            Some(Ok(Stop::Truncated)) => (
                Ending::Curtailed,
                Some("The reply reached the model's limit on tokens.".to_owned()),
            ),
            Some(Ok(Stop::Blocked(reason))) => {
                (Ending::Curtailed, Some(format!("The provider ended the reply: {reason}")))
            }
            Some(Ok(_)) => (Ending::Answered, None),
            Some(Err(error)) => (Ending::Failed, Some(explain(error))),
        };
        self.screen.end_turn(complaint.as_deref());
        ending
    }

    fn undo(&mut self) -> bool {
        self.earlier.take().map(|earlier| self.conversation = earlier).is_some()
    }
}

impl Ending {
    fn can_be_taken_up(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }
}

/// A slash and one word, which a path or a sentence is not.
fn is_command(line: &str) -> bool {
    line.strip_prefix('/').is_some_and(|word| word.chars().all(char::is_alphabetic))
}

fn explain(error: Error) -> String {
    let advice = match &error {
        Error::StepLimit(_) => "; --max-steps raises the limit".to_owned(),
        Error::Refused { retry_after: Some(wait), .. } => {
            format!("; try again in {:.0} s", wait.as_secs_f64().ceil())
        }
        _ => String::new(),
    };
    format!("error: {:#}{advice}", anyhow::Error::from(error))
}
