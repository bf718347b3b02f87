//! A scripted model on loopback, which refuses with a 400 what its provider documents as refused.
//! It shares no code with the library.
//!
//! A model named like a provider's own (`claude-…`, `gpt-…`, `gemini-…`) behaves as that provider's.
//! Any other also has the quirks of compatible servers, such as reasoning on Chat.

mod media;
pub mod prompt;
mod replies;
pub mod rules;
mod store;

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use toolfold_requests::Api;

use self::store::Store;

pub const KEY: &str = "dummy-key-for-tests";
const GEMINI_STREAM: &str = "streamGenerateContent?alt=sse";

/// How the model answers one request.
#[derive(Clone, Debug)]
pub enum Step {
    Say(&'static str),
    /// Calls, as names and argument texts, of tools that the model must have been shown.
    Calls(Vec<(String, String)>),
    /// A call of a tool that the model must not have been shown as a real one.
    BlindCall(&'static str, &'static str),
    /// A reply that reaches the limit on output tokens.
    Truncated(Box<Step>),
    /// A reply whose stream ends before its last events.
    CutShort(Box<Step>),
    /// A reply whose stream stays open, without its last events, until the client hangs up.
    Stalled(Box<Step>),
    /// An error in a stream that began with a 200.
    StreamError,
    /// This status, with these header lines.
    Status(u16, &'static str),
    /// A 200 with this media type and body.
    Body(&'static str, String),
    /// No answer until the client hangs up.
    Hang,
}

pub struct MockModel {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

/// A request that the model has received.
#[derive(Clone)]
pub struct Exchange {
    /// As it was written.
    pub body: String,
    /// With what the provider has stored put back.
    pub request: Value,
    /// Why it was refused.
    pub complaint: Option<String>,
}

struct Shared {
    api: Api,
    steps: VecDeque<Step>,
    exchanges: Vec<Exchange>,
    store: Store,
}

enum Answer {
    Whole(String),
    /// After this text, the connection stays open until the client hangs up.
    Open(String),
}

/// A status and a message.
type Refusal = (u16, String);

pub fn call(name: &str, arguments: &str) -> Step {
    Step::Calls(vec![(name.to_owned(), arguments.to_owned())])
}

impl MockModel {
    pub fn start(api: Api, steps: impl IntoIterator<Item = Step>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("a bound port"));
        let steps = steps.into_iter().collect();
        let shared = Shared { api, steps, exchanges: Vec::new(), store: Store::default() };
        let shared = Arc::new(Mutex::new(shared));
        let served = Arc::clone(&shared);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let served = Arc::clone(&served);
                thread::spawn(move || serve(stream, &served));
            }
        });
        Self { url, shared }
    }

    /// Adds steps that depend on what the model has read.
    pub fn go_on(&self, steps: impl IntoIterator<Item = Step>) {
        self.shared.lock().expect("no panic").steps.extend(steps);
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        self.shared.lock().expect("no panic").exchanges.clone()
    }

    /// The bodies received so far, as they were written.
    pub fn bodies(&self) -> Vec<String> {
        self.exchanges().into_iter().map(|exchange| exchange.body).collect()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.bodies().iter().map(|body| serde_json::from_str(body).expect("JSON")).collect()
    }
}

impl Shared {
    fn answer(&mut self, path: &str, headers: &BTreeMap<String, String>, body: String) -> Answer {
        let mut request: Value = serde_json::from_str(&body).unwrap_or_default();
        let outcome = self.admit(path, headers, &mut request).and_then(|()| self.reply(&request));
        let complaint = outcome.as_ref().err().map(|(_, complaint)| complaint.clone());
        self.exchanges.push(Exchange { body, request, complaint });
        outcome.unwrap_or_else(|(status, complaint)| Answer::Whole(refusal(status, "", &complaint)))
    }

    /// Checks the request, and adds to it what the path says and what the provider has stored.
    fn admit(
        &self,
        path: &str,
        headers: &BTreeMap<String, String>,
        request: &mut Value,
    ) -> Result<(), Refusal> {
        if !request.is_object() {
            return Err((400, "the body is not a JSON object".into()));
        }
        let model = path.strip_prefix("/v1beta/models/").or(path.strip_prefix("/v1/models/"));
        let gemini = model.and_then(|rest| rest.split_once(':'));
        match (self.api, path, gemini) {
            (Api::Anthropic, "/v1/messages" | "/v1/messages?beta=true", _)
            | (Api::Responses, "/v1/responses", _)
            | (Api::Chat, "/v1/chat/completions", _) => {}
            (Api::Gemini, _, Some((model, verb @ ("generateContent" | GEMINI_STREAM)))) => {
                request["model"] = model.into();
                request["stream"] = (verb == GEMINI_STREAM).into();
            }
            _ => return Err((404, path.into())),
        }
        let header = |name: &str| headers.get(name).map(String::as_str);
        let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let key = match self.api {
            Api::Anthropic => bearer.or(header("x-api-key")),
            Api::Responses | Api::Chat => bearer,
            Api::Gemini => header("x-goog-api-key"),
        };
        if key != Some(KEY) {
            return Err((401, format!("incorrect key {:?}", header("authorization").or(key))));
        }
        if self.api == Api::Anthropic && header("anthropic-version").is_none() {
            return Err((400, "anthropic-version is required".into()));
        }
        let restored =
            if self.api == Api::Responses { self.store.restore(request) } else { Ok(()) };
        restored.and_then(|()| rules::check(self.api, request)).map_err(|broken| (400, broken))
    }

    fn reply(&mut self, request: &Value) -> Result<Answer, Refusal> {
        let step = self.steps.pop_front().ok_or((400, "scripted failure: no steps".into()))?;
        let shown = rules::shown(self.api, request);
        let is_shown = |name: &str| shown.iter().any(|tool| rules::name(tool) == name);
        let response = match &step {
            Step::Hang => return Ok(Answer::Open(String::new())),
            Step::Body(media_type, body) => success(media_type, body),
            Step::Status(status, headers) => refusal(*status, headers, "scripted failure"),
            Step::Calls(calls) if !calls.iter().all(|(name, _)| is_shown(name)) => {
                return Err((400, format!("the model was not shown {calls:?}")));
            }
            Step::BlindCall(name, _) if is_shown(name) => {
                return Err((400, format!("the model was shown {name}")));
            }
            _ => {
                let reply = replies::write(self.api, &step, request, self.exchanges.len() + 1);
                if self.api == Api::Responses {
                    self.store.keep(request, &reply.whole);
                }
                if request["stream"] == true {
                    success("text/event-stream", &reply.stream(self.api, &step))
                } else {
                    success("application/json", &reply.whole.to_string())
                }
            }
        };
        let is_stalled = matches!(step, Step::Stalled(_));
        Ok(if is_stalled { Answer::Open(response) } else { Answer::Whole(response) })
    }
}

fn serve(mut stream: TcpStream, shared: &Mutex<Shared>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let mut head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    // Node's `fetch` opens a spare connection after a stream is cancelled, and may never use it.
    let Some(request_line) = head.next() else { return Ok(()) };
    let path = request_line.split(' ').nth(1).unwrap_or_default().to_owned();
    let headers: BTreeMap<String, String> = head
        .filter_map(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()))
        })
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    let body = io::read_to_string((&mut reader).take(length))?;
    let response = shared.lock().expect("no panic").answer(&path, &headers, body);
    match response {
        Answer::Whole(response) => stream.write_all(response.as_bytes()),
        Answer::Open(start) => {
            stream.write_all(start.as_bytes())?;
            io::read_to_string(reader).map(drop)
        }
    }
}

fn success(media_type: &str, body: &str) -> String {
    format!("HTTP/1.1 200 OK\r\ncontent-type: {media_type}\r\nconnection: close\r\n\r\n{body}")
}

fn refusal(status: u16, headers: &str, message: &str) -> String {
    let body = json!({ "error": { "message": message } });
    format!(
        "HTTP/1.1 {status} No\r\ncontent-type: application/json\r\nconnection: close\r\n{headers}\r\n{body}"
    )
}
