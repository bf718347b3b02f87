//! Search by meaning, with a real ONNX model of four words and a hub on loopback.

use std::{fs, io::Write, path::Path, process::Stdio, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{Host, Rig, Script, Upstream, assert_mentions, http_server, tool};

/// Each token and its vector. No word of a pair is an equivalent of the other to search by words.
const TOKENS: [(&str, [f32; 2]); 7] = [
    ("[UNK]", [0.0, 0.0]),
    ("[CLS]", [0.0, 0.0]),
    ("[SEP]", [0.0, 0.0]),
    ("umbrella", [1.0, 0.0]),
    ("forecast", [1.0, 0.0]),
    ("owe", [0.0, 1.0]),
    ("invoice", [0.0, 1.0]),
];

const NOTICE: [&str; 2] = ["Searched by words alone", "`toolfold sync`"];

fn tokenizer() -> String {
    let vocab: Value = (0..).zip(TOKENS).map(|(id, (token, _))| (token, id)).collect();
    json!({"normalizer": {"lowercase": true}, "model": {"vocab": vocab}}).to_string()
}

/// A graph that looks each token up in [`TOKENS`]. The field numbers are those of `onnx.proto`.
fn weights() -> Vec<u8> {
    fn field(number: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
        let length = content.as_ref().len();
        [&[number << 3 | 2, length as u8 | 0x80, (length >> 7) as u8], content.as_ref()].concat()
    }
    let small = |number: u8, value: u8| vec![number << 3, value];
    let values: Vec<u8> =
        TOKENS.iter().flat_map(|token| token.1).flat_map(f32::to_le_bytes).collect();
    let table = [
        small(1, TOKENS.len() as u8),
        small(1, 2),
        small(2, 1),
        field(8, "table"),
        field(9, values),
    ];
    let node = [field(1, "table"), field(1, "input_ids"), field(2, "states"), field(4, "Gather")];
    let graph = [
        field(1, node.concat()),
        field(5, table.concat()),
        field(11, field(1, "input_ids")),
        field(12, field(1, "states")),
    ];
    [small(1, 8), field(7, graph.concat()), field(8, small(2, 17))].concat()
}

fn write_model(folder: &Path) {
    fs::create_dir_all(folder.join("onnx")).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer()).unwrap();
    fs::write(folder.join("onnx/model.onnx"), weights()).unwrap();
}

/// The paths that a hub was asked for.
type Asked = Arc<Mutex<Vec<String>>>;

/// Hybrid search with the model `maker/tiny`, from a hub that gives `weights`.
fn rig(weights: Vec<u8>) -> (Rig, Upstream, Asked) {
    rig_of("maker/tiny", weights)
}

fn rig_of(model: &str, weights: Vec<u8>) -> (Rig, Upstream, Asked) {
    let folder = format!("/{model}/resolve/main/");
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let hub = http_server(move |request| {
        log.lock().push(request.path.clone());
        match request.path.strip_prefix(&folder) {
            Some("tokenizer.json") => request.respond(200, &[], &tokenizer()),
            Some("onnx/model.onnx") => {
                request.respond(200, &[], "");
                request.write(&weights);
            }
            _ => request.respond(404, &[], ""),
        }
    });
    let mut rig = Rig::new();
    rig.env.push(("HF_ENDPOINT", hub));
    rig.config["search"] = json!({"model": model});
    let upstream = rig.server("s", Script::with_tools(["invoice", "forecast"].map(tool)));
    (rig, upstream, asked)
}

fn search(host: &mut Host, query: &str) -> String {
    host.activate(json!({ "query": query }))
}

#[track_caller]
fn assert_finds_by_meaning(host: &mut Host) {
    for (query, id) in [("Do I need an Umbrella?", "s__forecast"), ("what we owe", "s__invoice")] {
        let reply = search(host, query);
        assert!(reply.starts_with(id), "{reply}");
    }
}

#[test]
fn sync_downloads_once_and_embeds_only_new_tools() {
    let (rig, upstream, asked) = rig(weights());
    assert_mentions(&rig.run(&["sync"]).stdout, &["embedded 2 new tools"]);
    assert_finds_by_meaning(&mut rig.host());
    upstream.rescript(Script::with_tools(["invoice", "forecast", "refund"].map(tool)));
    assert_mentions(&rig.run(&["sync"]).stdout, &["embedded 1 new tool."]);
    let files = ["tokenizer.json", "onnx/model_quantized.onnx", "onnx/model.onnx"];
    assert_eq!(*asked.lock(), files.map(|file| format!("/maker/tiny/resolve/main/{file}")));
}

#[test]
fn an_offline_hub_is_not_asked() {
    let (mut rig, _upstream, asked) = rig(weights());
    rig.env.push(("HF_HUB_OFFLINE", "True".into()));
    assert_mentions(&rig.run(&["sync"]).stderr, &["HF_HUB_OFFLINE is set"]);
    assert!(asked.lock().is_empty());
    rig.env.push(("HF_HUB_OFFLINE", "0".into()));
    rig.sync();
}

#[test]
fn a_download_waits_out_a_rate_limit_but_not_for_ever() {
    for (refusals, wait, said) in [
        (2, ("retry-after", "0"), "embedded 2 new tools"),
        (2, ("ratelimit", r#""resolvers";r=0;t=0"#), "embedded 2 new tools"),
        (5, ("retry-after", "0"), "HTTP 429"),
        (1, ("ratelimit", r#""resolvers";r=0;t=9000"#), "HTTP 429"),
    ] {
        let (mut rig, _upstream, _) = rig(weights());
        let (storage, count) = (rig.env.pop().unwrap().1, Mutex::new(0));
        let hub = http_server(move |request| {
            *count.lock() += 1;
            let status = if *count.lock() > refusals { 302 } else { 429 };
            request.respond(
                status,
                &[wait, ("location", &format!("{storage}{}", request.path))],
                "",
            );
        });
        rig.env.push(("HF_ENDPOINT", hub));
        let ran = rig.run(&["sync"]);
        assert_mentions(&(ran.stdout + &ran.stderr), &[said]);
    }
}

#[test]
fn serving_never_downloads_says_so_and_takes_up_a_later_sync() {
    let (rig, _upstream, asked) = rig(weights());
    let mut host = rig.host();
    let reply = search(&mut host, "forecast");
    assert_mentions(&reply, &NOTICE);
    assert_mentions(&reply, &["s__forecast"]);
    assert_eq!(*asked.lock(), [""; 0]);
    rig.sync();
    assert_finds_by_meaning(&mut host);
}

#[test]
fn a_folder_or_the_hugging_face_cache_spares_the_download() {
    let (mut rig, _upstream, asked) = rig(weights());
    let repository = rig.path(".cache/huggingface/hub/models--maker--tiny");
    write_model(&repository.join("snapshots/abc"));
    fs::create_dir(repository.join("refs")).unwrap();
    fs::write(repository.join("refs/main"), "abc").unwrap();
    rig.sync();
    fs::remove_dir_all(repository).unwrap();
    assert_finds_by_meaning(&mut rig.host());

    write_model(&rig.path("own"));
    rig.config["search"]["model"] = json!(rig.path("own"));
    rig.save();
    assert_finds_by_meaning(&mut rig.sync().host());
    assert_eq!(*asked.lock(), [""; 0]);
}

#[test]
fn a_model_that_cannot_be_had_fails_sync_and_leaves_search_by_words() {
    let (mut rig, _upstream, _) = rig(b"<html>Sign in to the network</html>".to_vec());
    let empty = rig.path("empty").display().to_string();
    for (model, cause) in [
        ("maker/tiny", "cannot be run"),
        ("maker/absent", "cannot download maker/absent/tokenizer.json"),
        ("../tiny", "nor a folder's full path"),
        (&empty, "must hold tokenizer.json"),
    ] {
        rig.config["search"]["model"] = json!(model);
        rig.save();
        let ran = rig.run(&["sync"]);
        assert_eq!(ran.code, Some(1), "{ran:?}");
        assert_mentions(&ran.stderr, &[cause]);
        assert_mentions(&search(&mut rig.host(), "invoice"), &[NOTICE[0], "s__invoice"]);
    }
    assert!(rig.files("cache/models").is_empty());
}

#[test]
fn sync_mends_a_damaged_model_or_damaged_vectors() {
    let (rig, _upstream, _) = rig(weights());
    rig.sync();
    for folder in ["cache/vectors", "cache/models"] {
        rig.files(folder).iter().for_each(|file| fs::write(file, [0xff; 9]).unwrap());
        assert_mentions(&search(&mut rig.host(), "invoice"), &NOTICE);
        assert_finds_by_meaning(&mut rig.sync().host());
    }
}

/// A home without a config, whose server is in Cursor's file.
fn before_init(weights: Vec<u8>) -> (Rig, Upstream, Asked) {
    let (rig, upstream, asked) = rig_of("Xenova/all-MiniLM-L6-v2", weights);
    fs::remove_file(rig.path("config.json")).unwrap();
    fs::create_dir(rig.path(".cursor")).unwrap();
    let servers = json!({"mcpServers": rig.config["mcpServers"]});
    fs::write(rig.path(".cursor/mcp.json"), servers.to_string()).unwrap();
    (rig, upstream, asked)
}

/// All that `init` says, given these answers. It must succeed.
fn init(rig: &Rig, flags: &[&str], answers: &str) -> String {
    let mut command = rig.command(&[&["init"], flags].concat());
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn chosen_search(rig: &Rig) -> Value {
    let config = fs::read_to_string(rig.path("config.json")).unwrap();
    serde_json::from_str::<Value>(&config).unwrap()["search"].take()
}

#[test]
fn init_sets_it_up_when_told_to_and_undo_takes_it_back() {
    for (flags, answers) in [(&[][..], "y\ny\n"), (&["--yes", "--hybrid"], "")] {
        let (rig, _upstream, _) = before_init(weights());
        assert_mentions(&init(&rig, flags, answers), &["Hybrid search is on: embedded 2"]);
        assert_mentions(&rig.run(&["search", "umbrella"]).stdout, &["s__forecast"]);
        init(&rig, &["--undo"], "");
        assert!(!rig.path("config.json").exists());
    }
}

#[test]
fn init_names_the_size_and_downloads_nothing_without_a_yes_of_its_own() {
    for (flags, answers) in [(&[][..], "y\nn\n"), (&[], "y\n"), (&["--yes"], "")] {
        let (rig, _upstream, asked) = before_init(weights());
        assert_mentions(&init(&rig, flags, answers), &["23 MB"]);
        assert_eq!((asked.lock().len(), chosen_search(&rig)), (0, Value::Null));
        init(&rig, &["--hybrid"], "");
        assert_eq!(chosen_search(&rig), "hybrid");
    }
}

#[test]
fn init_does_not_ask_a_user_who_has_chosen_a_search() {
    let (rig, _upstream, asked) = before_init(weights());
    fs::write(rig.path("config.json"), r#"{"search": "lexical", "mcpServers": {}}"#).unwrap();
    assert!(!init(&rig, &[], "y\ny\n").contains("Hybrid"));
    assert_eq!((asked.lock().len(), chosen_search(&rig)), (0, json!("lexical")));
}

#[test]
fn a_failed_download_leaves_init_with_search_by_words() {
    let (rig, _upstream, _) = before_init(b"<html>Sign in to the network</html>".to_vec());
    assert_mentions(&init(&rig, &[], "y\ny\n"), &["Changed 2 files", "Search goes by words"]);
    assert_eq!(chosen_search(&rig), Value::Null);
    let found = rig.run(&["search", "invoice"]);
    assert_mentions(&found.stdout, &["s__invoice"]);
    assert_eq!(found.stderr, "");
}
