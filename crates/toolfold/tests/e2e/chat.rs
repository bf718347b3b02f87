//! `toolfold chat`, between the library's mock model and a real server process.

#[expect(dead_code, reason = "the library's own tests use the rest")]
#[path = "../../../toolfold-client/tests/client/mock_model/mod.rs"]
mod mock_model;

use std::{
    io::Write,
    process::{Child, Stdio},
};

use serde_json::json;
use toolfold_client::{ACTIVATE_TOOL, Api};

use self::mock_model::{KEY, MockModel, Step, call};
use crate::rig::{Ran, Rig, Script, Upstream, assert_mentions};

struct Chat {
    rig: Rig,
    upstream: Upstream,
    model: MockModel,
    api: Api,
}

impl Chat {
    fn new(api: Api, steps: impl IntoIterator<Item = Step>) -> Self {
        let mut rig = Rig::new();
        let upstream = rig.server("desk", Script::default());
        rig.env.push((api.key_variables()[0], KEY.into()));
        Self { rig, upstream, model: MockModel::start(api, steps), api }
    }

    fn start(&self, flags: &[&str], input: &str) -> Child {
        let mut command = self.rig.command(&["chat", "--api", self.api.name(), "--model", "mock"]);
        command.args(["--base-url", &self.model.url]).args(flags);
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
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
        assert_eq!(ran.stderr.contains("Pass --yes"), answer.is_empty());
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
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!(
        chat.upstream.next("notifications/cancelled").params()["requestId"],
        work.json["id"]
    );
    let ran = finish(child);
    assert_eq!((ran.code, &*ran.stdout), (Some(0), "Stopped.\n"), "{ran:?}");
    assert_mentions(&chat.model.bodies()[1], &["may or may not have taken effect"]);
}
