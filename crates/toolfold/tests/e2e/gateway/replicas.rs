//! Three replicas behind a real nginx, which share nothing but a real redis-server.

use std::{
    collections::BTreeMap,
    fs,
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Caller, Gateway, TOKEN, new_token, signal};
use crate::logins::logged_in;
use crate::results::{READ_RESULT, lines, log, logging, stored_id, whole};
use crate::rig::{Era, HttpExchange, Rig, Script, assert_mentions, eventually, http_server, tool};

const HOSTS: usize = 6;

struct Fleet {
    /// The operator's machine, where Redis and nginx also keep their files.
    rig: Rig,
    replicas: Vec<(Gateway, Rig)>,
    server: Arc<Server>,
    token: String,
    redis: Option<Daemon>,
    redis_port: u16,
    balancer: String,
    _nginx: Daemon,
}

/// The upstream.
struct Server {
    script: Mutex<Script>,
    /// How often `echo` has run with each `n`.
    runs: Mutex<BTreeMap<u64, usize>>,
    /// The calls of `work`, which get no answer.
    held: Mutex<Vec<HttpExchange>>,
}

pub(crate) struct Daemon(Child);

impl Fleet {
    fn start(settings: Value) -> Self {
        let server = Arc::new(Server {
            script: Mutex::new(Script::default().in_era(Era::Stateless)),
            runs: Mutex::default(),
            held: Mutex::default(),
        });
        let (mut rig, redis_port, serving) = (Rig::new(), free_port(), server.clone());
        rig.config["store"] = json!(format!("redis://127.0.0.1:{redis_port}"));
        rig.config["gateway"] = settings;
        rig.entry("s", json!({"url": http_server(move |it| serving.serve(it)), "review": true}));
        let redis = Some(Daemon::redis(&rig, redis_port));
        let token = new_token(&rig, &["ada"]);
        let replicas: Vec<_> = (0..3).map(|_| replica(&rig)).collect();
        let (balancer, _nginx) = Daemon::nginx(&rig, &replicas);
        Self { rig, replicas, server, token, redis, redis_port, balancer, _nginx }
    }

    fn caller(&self, era: Era) -> Caller {
        Caller::open(&self.balancer, &self.token, era, json!({}))
    }

    fn gateways(&self) -> impl Iterator<Item = &Gateway> {
        self.replicas.iter().map(|(gateway, _)| gateway)
    }

    fn await_store(&self, is_up: u8) {
        let shows = |it: &Gateway| it.get("/metrics").bearing(TOKEN).send().text();
        let wanted = format!("toolfold_store_up {is_up}");
        eventually(|| self.gateways().all(|it| shows(it).contains(&wanted)));
    }

    /// Does `event` while hosts of both eras call without pause, and gives the calls that failed.
    fn under_load(&mut self, event: impl FnOnce(&mut Self)) -> Vec<String> {
        let (sent, is_over, failures) =
            (AtomicUsize::new(0), AtomicBool::new(false), Mutex::new(vec![]));
        let callers: Vec<_> = (0..HOSTS).map(|host| self.caller(Era::BOTH[host % 2])).collect();
        let go_on = || {
            let target = sent.load(Ordering::Relaxed) + 200;
            eventually(|| sent.load(Ordering::Relaxed) > target);
        };
        thread::scope(|scope| {
            for caller in &callers {
                scope.spawn(|| {
                    while !is_over.load(Ordering::Relaxed) {
                        let n = sent.fetch_add(1, Ordering::Relaxed);
                        let response = caller.prepare_call("s__echo", json!({"n": n})).send();
                        let (status, text) = (response.status, response.text());
                        if status != 200 || !text.contains(&format!(r#"{{\"n\":{n}}}"#)) {
                            failures.lock().push(format!("{status} {text}"));
                        }
                    }
                });
            }
            // Also if the test panics, since the scope waits for the hosts.
            let _stop = Raise(&is_over);
            go_on();
            event(self);
            go_on();
        });
        let runs = std::mem::take(&mut *self.server.runs.lock());
        assert!(runs.values().all(|count| *count == 1), "a call ran twice");
        assert!(runs.len() + failures.lock().len() >= sent.into_inner());
        failures.into_inner()
    }
}

struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Server {
    fn serve(&self, exchange: HttpExchange) {
        if exchange.json["params"]["name"] == "work" {
            return self.held.lock().push(exchange);
        }
        if let Some(n) = exchange.json["params"]["arguments"]["n"].as_u64() {
            *self.runs.lock().entry(n).or_default() += 1;
        }
        let script = self.script.lock().clone();
        exchange.follow(&script, &[]);
    }
}

impl Daemon {
    fn start(command: &mut Command, port: u16) -> Self {
        let daemon =
            Self(command.stdout(Stdio::null()).spawn().expect("see scripts/test-replicas"));
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        daemon
    }

    fn redis(rig: &Rig, port: u16) -> Self {
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--appendonly", "yes"]);
        fs::create_dir_all(rig.path("redis")).unwrap();
        Self::start(command.current_dir(rig.path("redis")), port)
    }

    /// With the `upstream` and `server` blocks that `deploy/` ships.
    fn nginx(rig: &Rig, replicas: &[(Gateway, Rig)]) -> (String, Self) {
        let port = free_port();
        let servers: String =
            replicas.iter().map(|it| format!("server {};", it.0.address)).collect();
        let shipped = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/nginx.conf");
        let blocks = (fs::read_to_string(shipped).unwrap())
            .replace("server toolfold:8080;", &servers)
            .replace("listen 8080;", &format!("listen 127.0.0.1:{port};"));
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let folders = folders.map(|it| format!("{it}_temp_path {it};")).concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}} \
             http {{ access_log off; {folders}\n{blocks} }}"
        );
        fs::write(rig.path("nginx.conf"), config).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "nginx.log", "-c", "nginx.conf", "-p"]).arg(rig.path(""));
        (format!("127.0.0.1:{port}"), Self::start(&mut command, port))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// A gateway with the operator's config and a home of its own.
fn replica(operator: &Rig) -> (Gateway, Rig) {
    let mut rig = Rig::new();
    rig.config = operator.config.clone();
    (Gateway::start(&rig), rig)
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn all_replicas_advertise_the_same_bytes_and_one_runs_what_another_activated() {
    let fleet = Fleet::start(json!({}));
    for era in Era::BOTH {
        let caller = fleet.caller(era);
        let at: Vec<_> = fleet.gateways().map(|it| caller.at(&it.address)).collect();
        assert_eq!([at[0].tools(), at[1].tools(), at[2].tools()], [&*caller.tools(); 3]);
        assert_mentions(&at[0].activate(json!({"query": "echo"})), &["s__echo"]);
        at[1].call("s__echo", json!({})).success();
    }
    assert!(fleet.replicas.iter().all(|(_, rig)| rig.files("state").is_empty()));
}

#[test]
fn an_approval_a_revocation_and_a_rate_limit_hold_on_every_replica() {
    let fleet = Fleet::start(json!({"requestsPerMinute": 1000}));
    *fleet.server.script.lock() =
        Script::with_tools([tool("echo"), tool("fly")]).in_era(Era::Stateless);
    assert_eq!(fleet.rig.sync().run(&["approve", "s"]).code, Some(0));
    let told = |it: &Gateway| it.caller(TOKEN, Era::Stateless).activate(json!({"group": "s"}));
    eventually(|| fleet.gateways().all(|it| told(it).contains("s__fly")));

    let list = fleet.caller(Era::Stateless).prepare("tools/list", json!({}));
    assert_eq!((0..1010).filter(|_| list.send().status == 200).count(), 1000);

    assert_eq!(fleet.rig.run(&["token", "revoke", "ada"]).code, Some(0));
    eventually(|| fleet.gateways().all(|it| it.listing(&fleet.token).send().status == 401));
}

#[test]
fn a_login_reaches_every_replica_and_the_stores_lock_loses_no_write() {
    let (home, port) = (Rig::new(), free_port());
    let _redis = Daemon::redis(&home, port);
    let rig = logged_in(&json!(format!("redis://127.0.0.1:{port}")));
    let (gateway, _home) = replica(&rig);
    gateway.caller(TOKEN, Era::Stateless).call("wiki__whoami", json!({})).success();

    let start = |name| rig.command(&["token", "new", name]).stdout(Stdio::null()).spawn().unwrap();
    for mut writer in ["a", "b", "c", "d", "e", "f", "g", "h"].map(start) {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!(rig.run(&["token", "list"]).stdout.lines().count(), 8);
}

#[test]
fn a_generated_password_and_a_user_without_scripts_get_locks_and_rate_limits() {
    let (mut rig, port) = (Rig::new(), free_port());
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--user", "fold", "on"]);
    command.args([">a/b+c?d#e@f=", "~toolfold:*", "+@all", "-@scripting"]);
    let _redis = Daemon::start(command.current_dir(rig.path("")), port);
    rig.env.push(("PASSWORD", "a/b+c?d#e@f=".into()));
    rig.config["store"] = json!(format!("redis://fold:${{PASSWORD}}@127.0.0.1:{port}/0"));
    rig.config["gateway"] = json!({"requestsPerMinute": 10});
    rig.save();
    let token = new_token(&rig, &["ada"]);
    let listed = Command::new("redis-cli").args(["-p", &port.to_string(), "KEYS", "*"]).output();
    let keys = String::from_utf8(listed.unwrap().stdout).unwrap();
    assert!(keys.contains("tokens") && !keys.contains(":lock"), "{keys}");

    let gateways = [(); 2].map(|()| Gateway::start(&rig));
    let statuses = (0..20).map(|turn| gateways[turn % 2].listing(&token).send().status);
    assert_eq!(statuses.filter(|status| *status == 200).count(), 10);
}

#[test]
fn a_replica_is_drained_under_load_with_no_failed_call() {
    let mut fleet = Fleet::start(json!({}));
    let failures = fleet.under_load(|fleet| {
        let drained = &mut fleet.replicas[0].0;
        drained.terminate();
        assert!(drained.process.wait().unwrap().success());
    });
    assert_eq!(failures, [""; 0]);
    assert!(fleet.gateways().all(|it| !it.audit().is_empty()));
}

#[test]
fn a_killed_replica_fails_only_its_calls_in_flight_and_none_runs_twice() {
    let mut fleet = Fleet::start(json!({}));
    let work = fleet.caller(Era::Stateless).prepare_call("s__work", json!({}));
    let pending: Vec<_> = (0..3).map(|_| work.begin()).collect();
    eventually(|| fleet.server.held.lock().len() == 3);
    let failures = fleet.under_load(|fleet| drop(fleet.replicas.remove(0)));
    assert!(
        failures.len() <= HOSTS && failures.iter().all(|it| it.starts_with("502")),
        "{failures:?}"
    );

    let held = std::mem::take(&mut *fleet.server.held.lock());
    assert_eq!(held.len(), 3);
    let finished = Script::default().answering("tools/call", json!({"content": []}));
    held.into_iter().for_each(|call| call.follow(&finished, &[]));
    let mut statuses: Vec<_> = pending.into_iter().map(|it| it.response().status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 502]);
}

#[test]
fn while_redis_is_down_calls_go_on_and_nobody_gains_access() {
    let mut fleet = Fleet::start(json!({"requestsPerMinute": 1_000_000}));
    let revoked = new_token(&fleet.rig, &["bo"]);
    assert_eq!(fleet.rig.run(&["token", "revoke", "bo"]).code, Some(0));
    eventually(|| fleet.gateways().all(|it| it.listing(&revoked).send().status == 401));
    let (caller, mut newcomer) = (fleet.caller(Era::Handshake), String::new());
    let before = caller.tools();
    let failures = fleet.under_load(|fleet| {
        fleet.redis = None;
        fleet.await_store(0);
        assert_eq!(caller.tools(), before);
        assert_mentions(&caller.activate(json!({"query": "echo"})), &["s__echo"]);
        for gateway in fleet.gateways() {
            assert_eq!([&revoked, "wrong"].map(|it| gateway.listing(it).send().status), [401; 2]);
            assert_eq!(gateway.get("/readyz").send().status, 200);
        }
        assert_mentions(&fleet.rig.run(&["serve", "--http", "127.0.0.1:0"]).stderr, &["Redis"]);
        fleet.redis = Some(Daemon::redis(&fleet.rig, fleet.redis_port));
        fleet.await_store(1);
        newcomer = new_token(&fleet.rig, &["cy"]);
    });
    assert_eq!(failures, [""; 0]);
    eventually(|| fleet.gateways().all(|it| it.listing(&newcomer).send().status == 200));
}

#[test]
fn a_redis_that_hangs_fails_no_call() {
    let mut fleet = Fleet::start(json!({"requestsPerMinute": 1_000_000}));
    let failures = fleet.under_load(|fleet| {
        signal(&fleet.redis.as_ref().unwrap().0, "STOP");
        fleet.await_store(0);
    });
    assert_eq!(failures, [""; 0]);
    signal(&fleet.redis.as_ref().unwrap().0, "CONT");
    fleet.await_store(1);
}

#[test]
fn a_redis_that_comes_back_empty_approves_nothing_and_ends_no_session() {
    let mut fleet = Fleet::start(json!({}));
    let caller = Caller::open(&fleet.balancer, TOKEN, Era::Handshake, json!({}));
    *fleet.server.script.lock() =
        Script::with_tools([tool("echo"), tool("fly")]).in_era(Era::Stateless);
    fleet.redis = None;
    fleet.await_store(0);
    fs::remove_dir_all(fleet.rig.path("redis")).unwrap();
    fleet.redis = Some(Daemon::redis(&fleet.rig, fleet.redis_port));
    let have_restored = |key| fleet.gateways().any(|it| it.log().contains(&format!("lost {key}")));
    eventually(|| have_restored("approvals") && have_restored("gateway/secret"));

    let (late, _home) = replica(&fleet.rig);
    assert_mentions(&caller.at(&late.address).call("s__fly", json!({})).failure(), &["approve"]);
    assert_eq!(late.listing(&fleet.token).send().status, 401);
}

pub(crate) fn start_and_stop_gateway(rig: &Rig) {
    Gateway::start(rig);
}

pub(crate) fn rig_with_redis() -> (Rig, Daemon) {
    let (mut rig, port) = (Rig::new(), free_port());
    rig.config["store"] = json!(format!("redis://127.0.0.1:{port}"));
    let redis = Daemon::redis(&rig, port);
    (rig, redis)
}

#[test]
fn each_caller_has_a_share_of_the_results_in_redis() {
    let (mut rig, _redis) = rig_with_redis();
    super::results::check_shares(&mut rig);
    assert!(!rig.path("state/results.v1").exists());
}

#[test]
fn a_result_of_several_pieces_comes_back_and_without_redis_results_pass_whole() {
    let (mut rig, redis) = rig_with_redis();
    rig.server("s", logging());
    let gateway = Gateway::start(&rig);
    let caller = gateway.caller(TOKEN, Era::Stateless);
    let id = stored_id(&caller.call("s__work", lines(90_000)));
    assert!(caller.call(READ_RESULT, whole(&id)).success() == log(90_000));

    drop(redis);
    assert_eq!(caller.call("s__work", lines(5000)).success(), log(5000));
    let unreachable = caller.call(READ_RESULT, whole(&id)).failure();
    assert_mentions(&unreachable, &["try again", "do not repeat"]);
}

#[test]
fn while_redis_is_down_a_server_whose_tools_have_changed_is_refused() {
    let mut fleet = Fleet::start(json!({}));
    let caller = fleet.caller(Era::Stateless);
    fleet.redis = None;
    fleet.await_store(0);
    let mut echo = tool("echo");
    echo["annotations"] = json!({"destructiveHint": true});
    *fleet.server.script.lock() = Script::with_tools([echo]).in_era(Era::Stateless);
    assert_mentions(&caller.call("s__echo", json!({"n": 1})).failure(), &["was not run", "Redis"]);
    fleet.redis = Some(Daemon::redis(&fleet.rig, fleet.redis_port));
    fleet.await_store(1);
    assert_mentions(&caller.call("s__echo", json!({"n": 1})).failure(), &["toolfold approve s"]);
    assert!(fleet.server.runs.lock().is_empty());
}
