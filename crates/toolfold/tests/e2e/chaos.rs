//! Ten thousand calls while servers are killed, hang and talk nonsense.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use serde_json::json;

use crate::rig::{Era, Rig, Script, eventually};

const CALLS: u64 = 10_000;
const IN_FLIGHT: u64 = 100;
const SEED: u64 = 0x7001_f01d;

/// Each call's fate depends only on its number, so a failure can be reproduced.
fn erratic(era: Era, runs: Arc<Mutex<Vec<u64>>>) -> Script {
    Script::default().in_era(era).hooked(move |call| {
        let Some(number) = call.params()["arguments"]["number"].as_u64() else { return false };
        runs.lock().push(number);
        let mut random =
            fastrand::Rng::with_seed(SEED ^ number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        match random.u32(..1000) {
            0..2 => call.write("!exit"),
            2..4 => call.write("!spawn\n!exit"),
            4..10 => {}
            10..14 => call.write(format!(
                r#"{{"jsonrpc":"2.0","id":{},"result":{{"content":[{{"ty"#,
                call.json["id"]
            )),
            14..18 => call.answer("[]"),
            18..60 => {
                call.write((0..random.usize(..200)).map(|_| random.u8(b'#'..)).collect::<Vec<_>>());
                call.say(&number.to_string());
                call.say("a second answer");
            }
            _ => call.say(&number.to_string()),
        }
        true
    })
}

#[test]
fn each_call_gets_one_answer_none_runs_twice_and_no_process_is_left() {
    let (mut rig, runs) = (Rig::new(), Arc::new(Mutex::new(Vec::new())));
    let start = |(position, era)| {
        rig.server_with(
            &format!("s{position}"),
            erratic(era, runs.clone()),
            json!({"timeoutSeconds": 2}),
        )
    };
    let upstreams: Vec<_> =
        [Era::BOTH, Era::BOTH].concat().into_iter().enumerate().map(start).collect();
    let mut host = rig.sync().host();
    let (mut open, mut succeeded, mut not_run) = (HashSet::new(), 0, Vec::new());
    for step in 0..CALLS + IN_FLIGHT {
        if step >= IN_FLIGHT {
            let reply = host.next_where(|_| true);
            let id = reply.json["id"].as_u64().unwrap();
            assert!(open.remove(&id), "a second answer: {}", reply.raw);
            // The handshake has taken the first id.
            let (number, text) = (id - 2, reply.text());
            if !reply.failed() {
                assert_eq!(text.lines().next(), Some(&*number.to_string()));
                succeeded += 1;
            } else if text.contains("was not run") {
                not_run.push(number);
            } else {
                assert!(text.contains("outcome of this call is unknown"), "{text}");
            }
        }
        if step < CALLS {
            open.insert(host.send_call(&format!("s{}__work", step % 4), json!({"number": step})));
        }
    }
    assert!(open.is_empty() && host.close().is_empty());
    eventually(|| upstreams.iter().all(|upstream| upstream.running() == 0));
    let ran: HashSet<_> = runs.lock().iter().copied().collect();
    assert_eq!(ran.len(), runs.lock().len(), "a call ran twice");
    assert!(not_run.iter().all(|number| !ran.contains(number)), "a call ran that was said not to");
    let starts: usize = upstreams.iter().map(|upstream| upstream.starts()).sum();
    assert!(
        succeeded > CALLS / 2 && starts > 20,
        "{succeeded} calls succeeded over {starts} starts"
    );
}
