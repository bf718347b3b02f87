//! `toolfold chat`, between the library's mock model and a real server process.

use std::{
    io::Write,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use toolfold_client::{ACTIVATE_TOOL, Api};
use toolfold_mock_model::{KEY, MockModel, Step, call};

use crate::rig::{Ran, Rig, Script, Upstream, assert_mentions};

struct Chat {
    rig: Rig,
    upstream: Upstream,
    model: MockModel,
    api: Api,
}

impl Chat {
    fn new(api: Api, steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with_entry(api, json!({}), steps)
    }

    fn with_entry(api: Api, entry: Value, steps: impl IntoIterator<Item = Step>) -> Self {
        let mut rig = Rig::new();
        let upstream = rig.server_with("desk", Script::default(), entry);
        rig.env.push((api.key_variables()[0], KEY.into()));
        Self { rig, upstream, model: MockModel::start(api, steps), api }
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.rig.command(&["chat", "--api", self.api.name(), "--model", "mock"]);
        command.args(["--base-url", &self.model.url]).args(flags);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn start(&self, flags: &[&str], input: impl AsRef<[u8]>) -> Child {
        let mut child = self.command(flags).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(input.as_ref()).unwrap();
        child
    }

    fn run(&self, flags: &[&str], input: &str) -> Ran {
        finish(self.start(flags, input))
    }
}

fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn echo() -> Step {
    Step::BlindCall("desk__echo", r#"{"n":1}"#)
}

#[test]
fn one_prompt_activates_calls_and_reports_its_tokens_on_every_api() {
    for (api, method) in Api::ALL.into_iter().zip(["native", "native", "append", "append"]) {
        let steps = [
            call(ACTIVATE_TOOL, r#"{"group":"desk"}"#),
            call("desk__echo", r#"{"n":1}"#),
            Step::Say("Done."),
        ];
        let chat = Chat::new(api, steps);
        let ran = chat.run(&["--activation", method, "--yes", "-p", "Echo"], "");
        assert_eq!((ran.code, &*ran.stdout), (Some(0), "Done.\n"), "{ran:?}");
        let shown = [
            "+ desk__echo, desk__work\n",
            "> desk__echo {\"n\":1}\n",
            "300 sent, 180 cached, 15 received, about",
        ];
        assert_mentions(&ran.stderr, &shown);
        assert_eq!(chat.upstream.seen("tools/call")[0]["arguments"], json!({"n": 1}));
        assert!(chat.upstream.surroundings().1.iter().all(|variable| !variable.contains(KEY)));
        crate::rig::eventually(|| chat.upstream.running() == 0);
    }
}

#[test]
fn a_result_that_does_not_follow_its_own_call_names_it() {
    let echo = |n: u8| ("desk__echo".to_owned(), format!(r#"{{"n":{n}}}"#));
    let steps = [Step::Calls(vec![echo(1), echo(2)]), Step::Say("Well.")];
    let entry = json!({"pin": ["echo"], "risk": {"echo": "read"}});
    let ran = Chat::with_entry(Api::Chat, entry, steps).run(&["-p", "Echo"], "");
    let shown = ["> desk__echo {\"n\":1}\n> desk__echo {\"n\":2}\n", "(from desk__echo {\"n\":1})"];
    assert_mentions(&ran.stderr, &shown);
}

#[test]
fn a_write_runs_only_on_a_yes() {
    for (answer, calls) in [("y\n", 1), (" YES\r\n", 1), ("\n", 0), ("yesterday\n", 0), ("", 0)] {
        let chat = Chat::new(Api::Chat, [echo(), Step::Say("Well.")]);
        let ran = chat.run(&["-p", "Echo"], answer);
        assert_eq!(
            (ran.code, chat.upstream.seen("tools/call").len()),
            (Some(0), calls),
            "{answer:?}"
        );
        assert_mentions(&ran.stderr, &["Run desk__echo [write] with {\"n\":1}?"]);
        assert_eq!(ran.stderr.contains("Pass --yes"), ["", "yesterday\n"].contains(&answer));
    }
}

#[test]
fn a_pinned_tool_that_is_stronger_once_its_server_has_started_is_asked_about_again() {
    let steps = [call("desk__echo", "{}"), call("desk__echo", "{}"), Step::Say("Well.")];
    let chat = Chat::with_entry(Api::Chat, json!({"pin": ["echo"]}), steps);
    chat.rig.sync();
    let stronger = json!({"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": true}});
    chat.upstream.rescript(Script::with_tools([stronger]));
    let ran = chat.run(&["-p", "Echo"], "y\nn\n");
    assert!(chat.upstream.seen("tools/call").is_empty(), "{ran:?}");
    assert_mentions(&ran.stderr, &["[write]", "has just changed", "[destructive]"]);
}

#[cfg(unix)]
#[test]
fn a_yes_that_was_typed_before_the_question_approves_nothing() {
    use std::io::{BufRead, BufReader};

    let chat = Chat::new(Api::Chat, [echo(), Step::Say("Well.")]);
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut keyboard = std::fs::File::from(terminal.master);
    keyboard.write_all(b"y\n").unwrap();
    // With any other kind, the editor would open the terminal that runs the tests.
    let mut child =
        chat.command(&["-p", "Echo"]).env("TERM", "dumb").stdin(terminal.slave).spawn().unwrap();
    let mut shown = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(shown.any(|line| line.unwrap().starts_with("Run desk__echo")));
    keyboard.write_all(b"n\n").unwrap();
    assert_eq!((finish(child).code, chat.upstream.seen("tools/call").len()), (Some(0), 0));
}

#[test]
fn a_piped_message_is_not_lost_to_a_question() {
    let chat = Chat::new(Api::Chat, [echo(), echo(), Step::Say("One."), Step::Say("Two.")]);
    let ran = chat.run(&[], "First\nSecond\n");
    assert_eq!((&*ran.stdout, chat.upstream.seen("tools/call").len()), ("One.\nTwo.\n", 0));
    assert_mentions(&chat.model.bodies()[3], &["Second"]);
}

#[test]
fn a_misspelt_command_or_a_garbled_line_is_not_sent_and_the_chat_goes_on() {
    let chat = Chat::new(Api::Chat, [Step::Say("A file.")]);
    let ran = finish(chat.start(&[], b"/udno\ncaf\xe9\n/etc/hosts\n"));
    assert_eq!((ran.code, &*ran.stdout, chat.model.bodies().len()), (Some(0), "A file.\n", 1));
    assert_mentions(&ran.stderr, &["/udno is no command", "not UTF-8"]);
}

#[test]
fn a_turn_that_cost_more_than_loading_everything_says_so() {
    let steps = [call(ACTIVATE_TOOL, r#"{"group":"desk"}"#), Step::Say("Done.")];
    let ran = Chat::new(Api::Chat, steps).run(&["-p", "Look"], "");
    assert!(ran.stderr.ends_with(" more than with every tool loaded\n"), "{ran:?}");
}

#[test]
fn a_flag_with_an_impossible_value_is_named() {
    for flags in [["--max-steps", "0"], ["--settings", "[1]"]] {
        let ran = Chat::new(Api::Chat, []).run(&flags, "");
        assert_eq!(ran.code, Some(2));
        assert_mentions(&ran.stderr, &[flags[0]]);
    }
}

#[test]
fn the_conversation_outlives_each_failure() {
    let steps = [
        Step::Status(400, ""),
        Step::CutShort(Step::Say("Half").into()),
        Step::Say("Whole."),
        echo(),
        Step::Say("Bye."),
    ];
    let chat = Chat::new(Api::Anthropic, steps);
    let ran =
        chat.run(&["--yes", "--max-steps", "1"], "Refused\n/undo\nSecond\n/retry\nLoop\nLast\n");
    assert_eq!((ran.code, &*ran.stdout), (Some(0), "Half\nWhole.\nBye.\n"), "{ran:?}");
    assert_mentions(
        &ran.stderr,
        &["status 400: scripted failure", "was cut short", "--max-steps raises the limit"],
    );
    let last = chat.model.bodies().pop().unwrap();
    assert_eq!(
        ["Refused", "Second", "Half", "Loop"].map(|text| last.contains(text)),
        [false, true, false, true]
    );
}

#[test]
fn one_prompt_that_fails_says_so_in_its_exit_code() {
    let chat = Chat::new(Api::Gemini, [Step::Truncated(Step::Say("So far").into())]);
    let ran = chat.run(&["-p", "Talk"], "");
    assert_eq!((ran.code, &*ran.stdout), (Some(1), "So far\n"));
    assert_mentions(&ran.stderr, &["limit on tokens"]);
}

#[test]
fn a_missing_key_is_named_before_anything_starts() {
    // The absent config keeps this test off the network even if the key were not checked.
    let ran = Rig::new().run(&["chat", "--api", "anthropic", "--model", "m", "--config", "absent"]);
    assert_eq!(
        (ran.code, &*ran.stderr),
        (Some(1), "toolfold: no API key: set ANTHROPIC_API_KEY\n")
    );
}

#[test]
fn the_model_cannot_steer_the_terminal() {
    let steps = [
        Step::BlindCall("desk__echo", "{\"a\":\"\u{9b}2J\u{202e}\"}"),
        Step::Say("\u{1b}[2Jclear"),
    ];
    let ran = Chat::new(Api::Chat, steps).run(&["-p", "Go"], "y\n");
    assert_eq!(ran.stdout, "\\u001b[2Jclear\n");
    assert!(!ran.stderr.contains(['\u{9b}', '\u{202e}']), "{ran:?}");
}

#[cfg(unix)]
#[test]
fn an_interrupt_cancels_the_call_upstream_and_the_chat_goes_on() {
    let chat =
        Chat::new(Api::Responses, [Step::BlindCall("desk__work", "{}"), Step::Say("Stopped.")]);
    let child = chat.start(&["--yes"], "Work\nNever mind\n");
    let work = chat.upstream.next("tools/call");
    let interrupt = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!(
        chat.upstream.next("notifications/cancelled").params()["requestId"],
        work.json["id"]
    );
    let ran = finish(child);
    assert_eq!((ran.code, &*ran.stdout), (Some(0), "Stopped.\n"), "{ran:?}");
    assert_mentions(&chat.model.bodies()[1], &["may or may not have taken effect"]);
}
