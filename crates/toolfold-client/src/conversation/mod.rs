//! One conversation: its history, and the requests that follow from it.

mod rebuild;
mod state;

use std::sync::Arc;

use serde::Serialize;
use toolfold_core::{Activation, Mode};
use toolfold_runtime::Session;
use toolfold_wire::{Json, Object};

pub use self::state::State;
use crate::{
    Call, Error, Method, Options, Outcome, Output, Reply, Stop,
    api::{self, Answer, Dialect, Item, NOTE},
    json::{Members, ToJson, Verbatim},
    options::author_object,
    toolbox::{Occasion, Toolbox, View},
};

const INTERRUPTED: &str = "This call was interrupted. It may or may not have taken effect.";
const ABANDONED: &str = "This call did not run: the user moved on.";
const INCOMPLETE: &str = "This call did not run, because your reply was cut off.";

/// A conversation with a model, over the tools of a [`Session`].
///
/// It goes round [`say`](Self::say), [`request`](Self::request), [`receive`](Self::receive) and
/// [`run`](Self::run), of which only `run` does I/O. Requests and responses are JSON text, so any
/// HTTP client will do, and the model's messages are replayed as they came. Conversations that
/// share a session share its servers, and nothing else.
///
/// ```no_run
/// # async fn post(body: String) -> Result<String, toolfold_client::Error> { Ok(body) }
/// # async fn example() -> Result<(), toolfold_client::Error> {
/// use toolfold_client::{Api, Conversation, Options, Servers};
///
/// let session = Servers::from_file("mcp.json")?.connect().await?;
/// let mut conversation = Conversation::new(&session, Options::new(Api::Anthropic))?;
/// conversation.say("Which tickets are still open?")?;
/// loop {
///     let body = conversation.request(&serde_json::json!({ "model": "claude-sonnet-5-5" }))?;
///     let reply = conversation.receive(&post(body).await?)?;
///     println!("{}", reply.text);
///     if reply.calls.is_empty() {
///         break;
///     }
///     for call in &reply.calls {
///         conversation.run(call).await?;
///     }
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Conversation {
    session: Session,
    state: State,
    /// The catalog of which the model has had the news.
    view: Option<Arc<View>>,
}

impl Conversation {
    /// Begins a conversation. The advertisement is fixed now, since changing it later would lose
    /// the prompt cache; activations and calls always use the newest catalog.
    ///
    /// The config's `mode` applies: under `flat`, and under `auto` with few tools, all are loaded.
    ///
    /// # Errors
    /// If the API lacks the method, or takes fewer tools than the config lists for good.
    pub fn new(session: &Session, options: Options) -> Result<Self, Error> {
        let catalog = session.catalog();
        let mut state =
            State::new(Toolbox::open(options, &catalog, session.engine().config().mode)?);
        // Servers whose tools need no activation have no other way to give their instructions.
        if let Some(instructions) = catalog.instructions(state.toolbox.mode()) {
            state
                .outbox
                .texts
                .push(format!("{NOTE} Instructions from the tools' servers:\n{instructions}"));
        }
        Ok(Self::resume(session, state))
    }

    /// Goes on from a saved [`State`], in any process.
    pub fn resume(session: &Session, state: State) -> Self {
        Self { session: session.clone(), state, view: None }
    }

    /// Everything that [`Self::resume`] needs.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The choices with which it began.
    pub fn options(&self) -> &Options {
        &self.state.toolbox.options
    }

    /// The names of the tools that the model has been given, in alphabetical order.
    pub fn active_tools(&self) -> Vec<&str> {
        self.state.toolbox.active()
    }

    /// The history as a JSON array of the API's own messages, for [`Self::rebuild`].
    pub fn transcript(&self) -> String {
        let unsent = self.dialect().write(&self.state.outbox);
        let sent = self.state.messages.iter().map(|message| message.0.clone());
        Json::array(sent.chain(unsent.iter().map(Object::text))).text().to_owned()
    }

    /// Adds the user's message, and returns the names of the tools that were loaded with it.
    /// Calls that still wait are answered as not run.
    ///
    /// # Errors
    /// If the message is blank.
    pub fn say(&mut self, message: &str) -> Result<Vec<String>, Error> {
        if message.trim().is_empty() {
            return Err(Error::Invalid("the message is empty".into()));
        }
        self.fail_pending(ABANDONED);
        let State { toolbox, outbox, messages, .. } = &mut self.state;
        let occasion = if messages.is_empty() { Occasion::Opening } else { Occasion::Later };
        outbox.texts.push(message.to_owned());
        Ok(toolbox.preactivate(&self.session.catalog(), message, occasion, outbox))
    }

    /// Adds a message in the API's own shape, such as one with a picture. Calls that still wait
    /// are answered as not run.
    ///
    /// # Errors
    /// If `message` is not a JSON object.
    pub fn append(&mut self, message: &impl Serialize) -> Result<(), Error> {
        let message = author_object(message)?;
        self.fail_pending(ABANDONED);
        self.catch_up();
        self.flush();
        self.state.messages.push(Verbatim(message.text()));
        Ok(())
    }

    /// The body of the next request, as JSON text.
    ///
    /// `settings` is an object of the author's own members, such as `model`, `stream` and any
    /// further `tools`. Asking again gives the same body, unless the catalog has changed.
    ///
    /// # Errors
    /// If a call has no result yet, or `settings` is no object or holds the messages.
    pub fn request(&mut self, settings: &impl Serialize) -> Result<String, Error> {
        Ok(self.shape(author_object(settings)?)?.text().to_owned())
    }

    /// Takes the body of the response, or what a [`StreamReader`](crate::StreamReader) assembled.
    ///
    /// # Errors
    /// If it reports an error or has another shape. The conversation is then as it was.
    pub fn receive(&mut self, response: &str) -> Result<Reply, Error> {
        self.check_answered()?;
        let response = Object::parse(response)
            .map_err(|error| Error::Unreadable(format!("it is not a JSON object: {error}")))?;
        if let Some(message) = api::error_message(&response) {
            return Err(Error::Provider(message));
        }
        let api::Response { messages, stop, mut usage } = self.dialect().read(&response)?;
        self.flush();
        let mut text = String::new();
        for message in messages {
            for item in self.dialect().items(&message) {
                match item {
                    Item::ModelText(piece) => text.push_str(&piece),
                    Item::Call(call) => self.state.outbox.answers.push(Answer::awaited(call)),
                    _ => {}
                }
            }
            self.state.messages.push(Verbatim(message.text()));
        }
        if matches!(stop, Stop::Truncated | Stop::Blocked(_)) {
            self.fail_pending(INCOMPLETE);
        }
        let calls = self.pending();
        let is_extra_step = !calls.is_empty() && calls.iter().all(Call::is_activation);
        usage.saved = if is_extra_step {
            0_i64.saturating_sub_unsigned(usage.sent)
        } else {
            self.hidden_tokens()
        };
        Ok(Reply { text, calls, stop, usage })
    }

    /// The calls that wait for a result, in the model's order.
    pub fn pending(&self) -> Vec<Call> {
        let (api, catalog) = (self.options().api, self.session.catalog());
        let waiting = self.state.outbox.answers.iter().filter(|answer| answer.output.is_none());
        waiting.map(|answer| Call::read(answer.call.clone(), api, &catalog)).collect()
    }

    /// Runs a call under the config's policy, and keeps its result for the next request. It asks
    /// nobody: look at [`Call::risk`] first. The tool need not have been activated.
    ///
    /// Dropping the future cancels the call, and the model is told that its outcome is unknown.
    ///
    /// # Errors
    /// If the call is not waiting, so that none runs twice. A tool's failure is in the [`Outcome`].
    pub async fn run(&mut self, call: &Call) -> Result<Outcome, Error> {
        let position = self.position(call)?;
        self.record(position, Output::error(INTERRUPTED));
        let outcome = match &call.fault {
            Some(fault) => Output::error(fault).into(),
            None if call.is_activation() => self.activate(position, call.arguments()).await,
            None => {
                self.state.toolbox.touch(&self.session.catalog(), call.tool());
                call.send(&self.session).await.into()
            }
        };
        self.record(position, outcome.output.clone());
        Ok(outcome)
    }

    /// Gives a call its result without running it: to decline it, or for a tool of the author's
    /// own that was declared in the settings.
    ///
    /// # Errors
    /// If the call is not waiting.
    pub fn answer(&mut self, call: &Call, output: Output) -> Result<(), Error> {
        self.position(call).map(|position| self.record(position, output))
    }

    pub(crate) fn shape(&mut self, mut body: Object) -> Result<Json, Error> {
        let dialect = self.dialect();
        let member = dialect.history_member();
        if body.get(member).is_some() {
            let message = format!("the settings hold `{member}`, which the conversation supplies");
            return Err(Error::Invalid(message));
        }
        self.check_answered()?;
        // News waits for the user's side to have something to send, so that it never comes between
        // a paused reply and its continuation.
        let view = match &self.state.outbox {
            outbox if outbox.answers.is_empty() && outbox.texts.is_empty() => self.last_view(),
            _ => self.catch_up(),
        };
        self.flush();

        let toolbox = &self.state.toolbox;
        let own = api::declarations(&body);
        let mut declarations = toolbox.declarations(&view);
        declarations.retain(|(name, _)| own.iter().all(|(own, _)| own != name));
        let mut tools: Vec<Json> = body.objects_at("tools").iter().map(Object::text).collect();
        tools
            .extend(dialect.tool_entries(declarations.into_iter().map(|(_, json)| json).collect()));

        let mut history = self.state.messages.iter().map(|message| message.0.clone()).collect();
        dialect.complete(&mut body, &mut history, toolbox.options.system.as_deref());
        if !tools.is_empty() {
            body.set("tools", tools.to_json());
        }
        Ok(body.with(member, history.to_json()).text())
    }

    async fn activate(&mut self, position: usize, arguments: &str) -> Outcome {
        let activation = match Activation::from_json(arguments) {
            Ok(activation) => activation,
            Err(error) => return Output::error(error.to_string()).into(),
        };
        let reply = match self.options().method {
            Method::Stable => self.session.activate(&activation).await,
            Method::Native | Method::Append => self.session.activate_for_agent(&activation).await,
        };
        let State { toolbox, outbox, .. } = &mut self.state;
        let loading = toolbox.activate(&self.session.catalog(), &activation, &reply, outbox);
        outbox.answers[position].references = loading.references;
        let output = Output { is_error: reply.is_error, ..Output::text(loading.lines.join("\n")) };
        Outcome { output, activated: loading.callable }
    }

    /// Queues the news of a changed catalog.
    fn catch_up(&mut self) -> Arc<View> {
        let catalog = self.session.catalog();
        let known = self.view.take().filter(|view| Arc::ptr_eq(view.catalog(), &catalog));
        let view = known.unwrap_or_else(|| {
            self.state.toolbox.catch_up(&catalog, &mut self.state.outbox);
            Arc::new(View::of(catalog))
        });
        Arc::clone(self.view.insert(view))
    }

    fn last_view(&self) -> Arc<View> {
        self.view.clone().unwrap_or_else(|| Arc::new(View::of(self.session.catalog())))
    }

    fn hidden_tokens(&self) -> i64 {
        if self.state.toolbox.mode() == Mode::Flat {
            return 0;
        }
        self.last_view().whole_tokens() as i64 - self.state.toolbox.tokens() as i64
    }

    /// Moves what the user's side has gathered into the history, where it never changes again.
    fn flush(&mut self) {
        let messages = self.dialect().write(&std::mem::take(&mut self.state.outbox));
        self.state.messages.extend(messages.iter().map(|message| Verbatim(message.text())));
    }

    fn record(&mut self, position: usize, mut output: Output) {
        output.keep_media(|mime_type, data| {
            self.options().media && self.dialect().accepts(mime_type, data)
        });
        self.state.outbox.answers[position].output = Some(output);
    }

    fn fail_pending(&mut self, reason: &str) {
        for answer in &mut self.state.outbox.answers {
            answer.output.get_or_insert_with(|| Output::error(reason));
        }
    }

    fn position(&self, call: &Call) -> Result<usize, Error> {
        let is_it = |answer: &Answer| answer.output.is_none() && answer.call == call.invocation;
        let position = self.state.outbox.answers.iter().position(is_it);
        position.ok_or_else(|| Error::NotPending(call.tool().to_owned()))
    }

    fn check_answered(&self) -> Result<(), Error> {
        let waiting = self.state.outbox.answers.iter().find(|answer| answer.output.is_none());
        waiting.map_or(Ok(()), |answer| Err(Error::Unanswered(answer.call.name.clone())))
    }

    fn dialect(&self) -> &'static dyn Dialect {
        self.options().api.dialect()
    }
}

impl std::fmt::Debug for Conversation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Conversation").field("state", &self.state).finish_non_exhaustive()
    }
}
