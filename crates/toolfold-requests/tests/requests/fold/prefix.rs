//! Each request begins with the one before, whatever the model does.

use fastrand::Rng;
use serde_json::{Value, json};
use toolfold_mock_model::prompt::continues;
use toolfold_requests::Api;

use super::{THINGS, agent::*, receipt, tools_for};

const SEEDS: u64 = 12;
const TURNS: usize = 8;
/// Few enough that the model often comes back to a tool.
const THINGS_USED: usize = 5;

fn random_step(agent: &Agent, rng: &mut Rng, tools: &[Value]) -> Step {
    let name = &tools[rng.usize(..tools.len())]["name"];
    let thing = THINGS[rng.usize(..THINGS_USED)];
    match rng.u8(..7) {
        0 => agent.activation(json!({ "query": format!("find the {thing}") })),
        1 => agent.activation(json!({ "group": format!("{thing}s") })),
        2 => agent.activation(json!({ "tools": [name, "no_such_tool"] })),
        3 => agent.activation(json!({ "page": rng.i8(-1..3) })),
        4 => ("handoff".to_owned(), json!({}), receipt(name.as_str().expect("a name")).into()),
        _ => (name.as_str().expect("a name").to_owned(), json!({}), "done".into()),
    }
}

#[test]
fn any_conversation_only_grows_and_shows_every_tool_that_it_loaded() {
    let tools = tools_for(&THINGS[..THINGS_USED]);
    for (api, seed) in Api::ALL.into_iter().flat_map(|api| (0..SEEDS).map(move |seed| (api, seed)))
    {
        let mut rng = Rng::with_seed(seed);
        let mut agent = Agent::with(api, tools.clone(), json!({ "pin": ["get_order"] }));
        if rng.bool() {
            agent.settings["context_management"] = json!({});
        }
        let mut earlier = agent.request();
        for _ in 0..TURNS {
            let steps: Vec<Step> =
                (0..rng.u8(1..4)).map(|_| random_step(&agent, &mut rng, &tools)).collect();
            agent.take(&steps);
            if rng.u8(..4) == 0 {
                agent.say("And then?");
            }
            let later = agent.request();
            let shown = shown_in(api, &later);
            if matches!(api, Api::Anthropic | Api::Responses) {
                assert!(continues(api, &earlier, &later), "{api}, seed {seed}");
            } else {
                assert!(shown.starts_with(&shown_in(api, &earlier)), "{api}, seed {seed}");
                assert_eq!(later[agent.member()], json!(agent.history));
            }
            for (.., result) in steps.iter().filter(|step| step.0 == super::ACTIVATE) {
                let line = result.as_str().unwrap().split(['[', ']']).nth(1).unwrap();
                let mut loaded = line.split_terminator(", ");
                assert!(loaded.all(|name| shown.iter().any(|it| it == name)), "{api}, seed {seed}");
            }
            earlier = later;
        }
    }
}
