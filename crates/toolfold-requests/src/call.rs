//! A call of the model, read against the catalog.

use toolfold_core::{
    Activation, Builtin, Catalog, InvalidArguments, OwnTool, Recipient, Refusal, Risk,
    ScriptRights, ToolCall, ToolRequest, Via,
};
use toolfold_json::{Json, Object};

use crate::{
    Api, Output,
    api::{Function, INVALID_ARGUMENTS, Invocation, replayable_arguments},
    json::object,
};

/// A call that waits for its result.
///
/// It is bound to the risk that it had when it was read: if the tool becomes a stronger one while
/// the user is being asked or its server starts, the call is refused.
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) invocation: Invocation,
    /// Among the calls of its reply. It tells apart equal calls that have no ids.
    pub(crate) position: usize,
    pub(crate) action: Action,
    tool: String,
    arguments: Json,
    risk: Risk,
    is_allowed: bool,
    /// The risk of the call tool that it came in, if any.
    call_tool: Option<Risk>,
    is_in_script: bool,
}

/// What running a [`Call`] takes.
#[derive(Clone, Debug)]
pub enum Action {
    /// Asking the catalog, for [`Dialogue::finish_activation`](crate::Dialogue::finish_activation).
    Activate(Activation),
    /// Sending this to its server, under the policy check.
    Send(ToolCall),
    /// Nothing: it cannot be run, and this tells the model why.
    Refuse(Output),
}

/// What came of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// What the model will get.
    pub output: Output,
    /// For an activation, the tools that it made callable.
    pub activated: Vec<String>,
}

impl Call {
    /// The provider's id for it. Gemini may give none, and then it is empty.
    pub fn id(&self) -> &str {
        &self.invocation.id
    }

    /// The id of the tool, even if the model used a shortened name or a call tool. For a tool that
    /// Toolfold does not know, the name as the model wrote it.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The tool's arguments, as JSON text.
    pub fn arguments(&self) -> &str {
        self.arguments.text()
    }

    /// The most that running it can do. An activation, and a call that will be refused, only read.
    /// For a script it is the risk of the strongest tool in its reach.
    pub fn risk(&self) -> Risk {
        self.risk
    }

    /// Whether the config's `allow` lets the tool run unasked. If that ends first, the call is refused.
    pub fn is_allowed(&self) -> bool {
        self.is_allowed
    }

    /// Whether a script made it. The model never sees such a call, and it is never pending.
    pub fn is_in_script(&self) -> bool {
        self.is_in_script
    }

    /// Reads a call that a script makes. With it comes what is to be sent, bound to its risk.
    pub fn in_script(
        written: ToolCall,
        catalog: &Catalog,
    ) -> (Self, Result<ToolCall, InvalidArguments>) {
        let invocation =
            Invocation { id: String::new(), name: written.name.clone(), arguments: String::new() };
        let action = Action::Send(written.clone());
        let mut call = Self::unbound(invocation, usize::MAX, action, Json::literal("{}"));
        call.is_in_script = true;
        let bound = call.bind(written, None, catalog);
        (call, bound)
    }

    /// Whether it is a call to `activate_mcp_tools`.
    pub fn is_activation(&self) -> bool {
        OwnTool::named(&self.invocation.name) == Some(OwnTool::Activate)
    }

    /// Whether it can run beside its neighbours in the reply, if they can too. Only reads can.
    ///
    /// A write may be what the next call builds on, even on another server: a file is written, and
    /// then committed. Activations load and evict tools in the model's order.
    pub fn can_overlap(&self) -> bool {
        self.risk == Risk::Read && !self.is_activation()
    }

    /// What the model is told when the policy check refuses the call.
    pub fn refused(&self, refusal: &Refusal) -> Output {
        match refusal {
            // Its own text names a call tool, which the model does not have or has just used.
            Refusal::TooStrong { id, risk } if self.call_tool.is_none_or(|used| *risk <= used) => {
                has_changed(id)
            }
            Refusal::NotAllowed { id, .. } if self.is_allowed => has_changed(id),
            _ => Output::error(refusal.to_string()),
        }
    }

    pub(crate) fn read(
        invocation: Invocation,
        position: usize,
        api: Api,
        recipient: Recipient,
        catalog: &Catalog,
    ) -> Self {
        let arguments = replayable_arguments(&invocation.arguments);
        let (explanation, arguments) = (explain_invalid(&arguments), arguments.text());
        let action = match explanation {
            Some(explanation) => Action::Refuse(Output::error(explanation)),
            None => match ToolRequest::read(invocation.name.clone(), params(&arguments)) {
                Ok(ToolRequest::Activate(activation)) => Action::Activate(activation),
                Ok(ToolRequest::Call(tool_call)) => Action::Send(tool_call),
                Err(fault) => Action::Refuse(Output::error(fault.to_string())),
            },
        };
        let mut call = Self::unbound(invocation, position, action, arguments);
        if let Action::Send(tool_call) = &call.action {
            call.action =
                match call.bind(ToolCall { recipient, ..tool_call.clone() }, Some(api), catalog) {
                    Ok(bound) => Action::Send(bound),
                    Err(invalid) => Action::Refuse(Output::error(invalid.to_string())),
                };
        }
        call
    }

    fn unbound(invocation: Invocation, position: usize, action: Action, arguments: Json) -> Self {
        Self {
            tool: invocation.name.clone(),
            invocation,
            position,
            action,
            arguments,
            risk: Risk::Read,
            is_allowed: false,
            call_tool: None,
            is_in_script: false,
        }
    }

    /// Takes the tool's id and risk from the catalog, and gives the call that is bound to them. `api`
    /// is the one whose names for parameters the call uses.
    fn bind(
        &mut self,
        written: ToolCall,
        api: Option<Api>,
        catalog: &Catalog,
    ) -> Result<ToolCall, InvalidArguments> {
        self.tool = written.name;
        self.arguments = written.params.get("arguments").cloned().unwrap_or(Json::literal("{}"));
        let tool = match written.via {
            Via::CallTool(risk) | Via::Allowed(risk) => {
                self.call_tool = Some(risk);
                catalog.judge(&self.tool, written.via).ok().map(|key| catalog.tool(key))
            }
            Via::Script(_) => {
                catalog.judge(&self.tool, written.via).ok().map(|key| catalog.tool(key))
            }
            Via::Direct | Via::Approved(_) => catalog.visible_tool(&self.tool),
        };
        // Any other is sent as a read, since a fresher catalog may know it.
        if let Some(tool) = tool {
            self.tool = tool.id().to_owned();
            let function = Function::from_native(&tool.native_json());
            if let Some(restored) =
                api.and_then(|api| api.dialect().restore_names(&function, &self.arguments))
            {
                self.arguments = restored.text();
            }
            let (risk, is_allowed) = match Builtin::with_id(tool.id()) {
                Some(Builtin::RunScript) => (
                    catalog.script_risk(ScriptRights::of(written.via)),
                    matches!(written.via, Via::Allowed(_)),
                ),
                _ => (tool.risk(), tool.is_allowed()),
            };
            // Nobody should be asked to approve a call that cannot be sent.
            if risk > Risk::Read {
                catalog.arguments_for(tool, &params(&self.arguments))?;
            }
            (self.risk, self.is_allowed) = (risk, is_allowed);
        }
        let via = match written.via {
            Via::Script(rights) => Via::Script(rights.narrowed(self.risk, self.is_allowed)),
            _ if self.is_allowed => Via::Allowed(self.risk),
            Via::Allowed(_) => Via::Allowed(self.risk),
            Via::CallTool(_) => Via::CallTool(self.risk),
            Via::Direct | Via::Approved(_) => Via::Approved(self.risk),
        };
        Ok(ToolCall {
            name: self.tool.clone(),
            via,
            recipient: written.recipient,
            params: params(&self.arguments),
        })
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self { output, activated: Vec::new() }
    }
}

fn has_changed(id: &str) -> Output {
    Output::error(format!("{id} has just changed, so it was not run. Call it again."))
}

/// Those of a `tools/call`.
fn params(arguments: &Json) -> Object {
    object! { "arguments": arguments }
}

fn explain_invalid(arguments: &Object) -> Option<String> {
    let written: String = arguments.decode(INVALID_ARGUMENTS)?;
    let reason = Object::parse(written).err()?;
    Some(format!("The arguments are not a JSON object ({reason}). Nothing ran; call again."))
}
