//! One conversation's history, and the requests that follow from it.

mod calls;
mod rebuild;
mod state;

use std::sync::Arc;

use toolfold_core::{Catalog, Mode};
use toolfold_json::{Json, Object};

pub use self::{calls::Begun, state::State};
use crate::{
    Call, Error, Options, Reply, Stop,
    api::{self, Answer, Dialect, Item, NOTE},
    json::{Members, ToJson, Verbatim},
    toolbox::{LoadTime, Toolbox, View},
};

const ABANDONED: &str = "This call did not run: the user moved on.";
const INCOMPLETE: &str = "This call did not run, because your reply was cut off.";

/// A conversation without its servers. Each step is handed the newest catalog.
///
/// It goes round [`say`](Self::say), [`request`](Self::request) and [`receive`](Self::receive), and
/// then for each call [`begin`](Self::begin) and [`finish`](Self::finish), or
/// [`answer`](Self::answer). What is derived from a catalog is kept with it, for all dialogues.
#[derive(Clone)]
pub struct Dialogue {
    state: State,
    /// The catalog of which the model has had the news.
    view: Option<View>,
}

impl Dialogue {
    /// Begins a conversation, and fixes its advertisement. Where `mode` is flat, all tools are loaded.
    ///
    /// # Errors
    /// If the API lacks the method, or takes fewer tools than are listed for good.
    pub fn new(catalog: &Catalog, mode: Mode, options: Options) -> Result<Self, Error> {
        let mut state = State::new(Toolbox::open(options, catalog, mode)?);
        // Servers whose tools need no activation have no other way to give their instructions.
        if let Some(instructions) = catalog.instructions(state.toolbox.mode()) {
            let note = format!("{NOTE} Instructions from the tools' servers:\n{instructions}");
            state.outbox.texts.push(note);
        }
        Ok(Self::resume(state))
    }

    /// Goes on from a saved [`State`].
    pub fn resume(state: State) -> Self {
        Self { state, view: None }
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
    pub fn say(&mut self, catalog: &Catalog, message: &str) -> Result<Vec<String>, Error> {
        if message.trim().is_empty() {
            return Err(Error::Invalid("the message is empty".into()));
        }
        self.fail_pending(ABANDONED);
        let State { toolbox, outbox, messages, .. } = &mut self.state;
        let load_time = if messages.is_empty() { LoadTime::Opening } else { LoadTime::Later };
        outbox.texts.push(message.to_owned());
        Ok(toolbox.preactivate(catalog, message, load_time, outbox))
    }

    /// Adds a message in the API's own shape. Calls that still wait are answered as not run.
    pub fn append(&mut self, catalog: &Arc<Catalog>, message: &Object) {
        self.fail_pending(ABANDONED);
        self.catch_up(catalog);
        self.flush();
        self.state.messages.push(Verbatim(message.text()));
    }

    /// Adds the history and the tools to `body`, which has the author's own members.
    ///
    /// It first moves the results, the user's words and any news of the catalog into the history.
    /// Asking again gives the same body, unless the catalog has changed.
    ///
    /// # Errors
    /// If a call has no result yet, or `body` holds the messages.
    pub fn request(&mut self, catalog: &Arc<Catalog>, mut body: Object) -> Result<Json, Error> {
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
            outbox if outbox.answers.is_empty() && outbox.texts.is_empty() => {
                self.last_view(catalog)
            }
            _ => self.catch_up(catalog),
        };
        self.flush();

        let toolbox = &self.state.toolbox;
        let authors = api::tools::named(self.options().api, &body);
        let mut placed = toolbox.placed(&view);
        placed.retain(|(name, _)| authors.iter().all(|(taken, _)| taken != name));
        let declarations = api::tools::arrange(placed.into_iter().map(|(_, tool)| tool).collect());
        let mut tools: Vec<Json> = body.objects_at("tools").iter().map(Object::text).collect();
        tools.extend(dialect.tool_entries(declarations));

        let mut history = self.state.messages.iter().map(|message| message.0.clone()).collect();
        dialect.complete(&mut body, &mut history, toolbox.options.system.as_deref());
        if !tools.is_empty() {
            body.set("tools", tools.to_json());
        }
        Ok(body.with(member, history.to_json()).text())
    }

    /// Takes the body of the response, or what a [`StreamAssembler`](crate::StreamAssembler) made.
    ///
    /// # Errors
    /// If it reports an error or has another shape. The dialogue is then as it was.
    pub fn receive(&mut self, catalog: &Arc<Catalog>, response: &str) -> Result<Reply, Error> {
        self.check_answered()?;
        let response = Object::parse(response)
            .map_err(|error| Error::Unreadable(format!("it is not a JSON object: {error}")))?;
        if let Some(message) = api::error_message(&response) {
            return Err(Error::Provider(message));
        }
        let api::Response { messages, stop, mut usage } =
            self.dialect().read(&response, self.state.messages.len())?;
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
        let calls = self.pending(catalog);
        let is_extra_step = !calls.is_empty() && calls.iter().all(Call::is_activation);
        usage.saved = if is_extra_step {
            0_i64.saturating_sub_unsigned(usage.sent)
        } else {
            self.hidden_tokens(catalog)
        };
        Ok(Reply { text, calls, stop, usage })
    }

    /// Queues the news of a changed catalog.
    fn catch_up(&mut self, catalog: &Arc<Catalog>) -> View {
        let known = self.view.take().filter(|view| Arc::ptr_eq(view.catalog(), catalog));
        let view = known.unwrap_or_else(|| {
            self.state.toolbox.catch_up(catalog, &mut self.state.outbox);
            View::of(catalog)
        });
        self.view.insert(view).clone()
    }

    fn last_view(&self, catalog: &Arc<Catalog>) -> View {
        self.view.clone().unwrap_or_else(|| View::of(catalog))
    }

    fn hidden_tokens(&self, catalog: &Arc<Catalog>) -> i64 {
        if self.state.toolbox.mode() == Mode::Flat {
            return 0;
        }
        self.last_view(catalog).whole_tokens() as i64 - self.state.toolbox.tokens() as i64
    }

    /// Moves what the user's side has gathered into the history, where it never changes again.
    fn flush(&mut self) {
        let messages = self.dialect().write(&std::mem::take(&mut self.state.outbox));
        self.state.messages.extend(messages.iter().map(|message| Verbatim(message.text())));
    }

    fn dialect(&self) -> &'static dyn Dialect {
        self.options().api.dialect()
    }
}

impl std::fmt::Debug for Dialogue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Dialogue").field("state", &self.state).finish_non_exhaustive()
    }
}
