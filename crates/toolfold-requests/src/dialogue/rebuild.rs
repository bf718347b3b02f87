//! A conversation's state, worked out again from its messages.

use toolfold_core::{ActivationContext, Catalog, Mode};
use toolfold_json::{Json, Object};

use super::{Dialogue, State};
use crate::{
    Action, Api, Call, Error, Method, Options,
    api::{self, Answer, Invocation, Item, NOTE, Outbox},
    json::Verbatim,
    toolbox::LoadTime,
};

impl Dialogue {
    /// Goes on from a transcript: JSON text of an array of the API's messages, or of a request's
    /// body, whose `tools` are then kept to the letter. Calls without a result wait again.
    ///
    /// # Errors
    /// If the transcript has neither shape or holds the calls of another API, and as [`Self::new`].
    pub fn rebuild(
        catalog: &Catalog,
        mode: Mode,
        options: Options,
        transcript: &str,
    ) -> Result<Self, Error> {
        let mut dialogue = Self::new(catalog, mode, options)?;
        let dialect = dialogue.dialect();
        let member = dialect.history_member();
        let invalid = || {
            Error::Invalid(format!(
                "a transcript is a JSON array of messages, or an object with `{member}`"
            ))
        };
        let transcript =
            Json::parse(transcript.trim_start_matches('\u{feff}')).map_err(|_| invalid())?;
        let request =
            transcript.as_object().unwrap_or_else(|| Object::new().with(member, transcript));
        let messages = request.get(member).and_then(Json::as_array).ok_or_else(invalid)?;
        if !messages.is_empty() {
            dialogue.state.outbox = Outbox::default();
        }
        let mut load_time = LoadTime::Opening;
        for message in messages {
            let object = message.as_object().ok_or_else(invalid)?;
            check_api(&object, dialogue.options().api)?;
            for item in dialect.items(&object) {
                if matches!(item, Item::ModelText(_) | Item::Call(_)) {
                    load_time = LoadTime::Later;
                }
                dialogue.state.replay(catalog, item, load_time);
            }
            dialogue.state.messages.push(Verbatim(message));
        }
        if request.get("tools").is_some() {
            let sent = api::tools::named(dialogue.options().api, &request);
            dialogue.state.toolbox.recover_declarations(catalog, sent);
        }
        Ok(dialogue)
    }
}

impl State {
    /// Repeats an item's effect on the toolbox. What that would send is in the transcript already.
    fn replay(&mut self, catalog: &Catalog, item: Item, load_time: LoadTime) {
        match item {
            Item::UserText(text) if !text.starts_with(NOTE) && !self.toolbox.inserts() => {
                self.toolbox.preactivate(catalog, &text, load_time, &mut Outbox::default());
            }
            Item::UserText(text) if !self.toolbox.inserts() => {
                self.toolbox.recover_builtins(catalog, &text)
            }
            Item::UserText(_) | Item::ModelText(_) => {}
            Item::Call(call) => self.outbox.answers.push(Answer::awaited(call)),
            Item::Result(result) => {
                if let Some(position) =
                    self.outbox.answers.iter().position(|answer| answer.call.id == result.id)
                {
                    let call = self.outbox.answers.remove(position).call;
                    self.replay_call(catalog, call, position);
                }
            }
            Item::Reference(name) => self.toolbox.recover_reference(catalog, &name),
            Item::Inserted(declaration) => self.toolbox.recover_inserted(&declaration),
        }
    }

    fn replay_call(&mut self, catalog: &Catalog, call: Invocation, position: usize) {
        let Options { api, method, .. } = self.toolbox.options;
        let call = Call::read(call, position, api, self.toolbox.recipient(), catalog);
        match &call.action {
            // A native activation leaves its tools in the transcript. Another is simply made again.
            Action::Activate(activation) if method != Method::Native => {
                let context =
                    ActivationContext { loads_tools: method.loads_tools(), ..Default::default() };
                let reply = catalog.activate(activation, &context);
                self.toolbox.activate(catalog, activation, &reply, &mut Outbox::default());
            }
            Action::Send(_) => self.toolbox.touch(catalog, call.tool()),
            Action::Activate(_) | Action::Refuse(_) => {}
        }
    }
}

/// Refuses a message whose calls or results `api` would overlook.
fn check_api(message: &Object, api: Api) -> Result<(), Error> {
    let has_calls = |api: &Api| {
        let items = api.dialect().tool_items(message);
        items.iter().any(|item| matches!(item, Item::Call(_) | Item::Result(_)))
    };
    if !has_calls(&api)
        && let Some(other) = Api::ALL.into_iter().find(has_calls)
    {
        return Err(Error::Invalid(format!(
            "the transcript is for the {other} API, not for {api}"
        )));
    }
    Ok(())
}
