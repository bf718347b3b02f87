//! Loads the gateway with 1,000 callers, beside nginx proxying the same upstream. Linux only, since
//! CPU time and memory are read from `/proc`. Everything is started here, on loopback.
//!
//! ```sh
//! cargo build --release
//! cargo run --release --example gateway_load -- target/release/toolfold compare
//! cargo run --release --example gateway_load -- target/release/toolfold soak
//! cargo run --release --example gateway_load -- target/release/toolfold hog
//! cargo run --release --example gateway_load -- target/release/toolfold logins
//! ```

mod callers;
mod hog;
mod logins;
mod messages;
mod proxies;
mod upstream;

use std::{fs, mem::ManuallyDrop, path::Path, process::Command, time::Duration};

use anyhow::{Context, bail, ensure};
use tokio::{
    runtime::{Builder, Handle},
    time::{Instant, sleep},
};

use self::{
    callers::{Era, Fleet, Pace},
    hog::Hog,
    proxies::{Proxy, make_tokens},
};

const CALLERS: usize = 1000;
const CALLERS_WITH_LOGINS: usize = 5000;
/// The share of its throughput that a gateway may lose to its callers' logins.
const COST_OF_LOGINS: f64 = 0.1;
const WARM_UP: Duration = Duration::from_secs(2);
const ROUND: Duration = Duration::from_secs(5);
/// The proxies take turns, so that a change in the machine's load falls on both.
const ROUNDS: usize = 3;
const SOAK_MINUTES: u32 = 10;
/// Each caller once a second: far more than a person's agent makes.
const STEADY: Pace = Pace::Every(Duration::from_secs(1));
/// A caller's first call opens a connection and may list the server, so these are spread out.
const ONCE_EACH: Duration = Duration::from_secs(20);
const FIRST_CALLS: Pace = Pace::Every(ONCE_EACH);
/// With a thousand tools each.
const BIG_SERVERS: usize = 8;
const BYSTANDER: Pace = Pace::Every(Duration::from_millis(10));
const BYSTANDERS_P99: Duration = Duration::from_millis(50);

struct Figures {
    calls_per_second: f64,
    p50: Duration,
    p99: Duration,
    cpu_per_call: Duration,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [binary, task] = &arguments[..] else {
        bail!("usage: gateway_load TOOLFOLD compare|soak|hog|logins")
    };
    rlimit::increase_nofile_limit(u64::MAX)?;
    let (binary, folder) = (Path::new(binary).canonicalize()?, tempfile::tempdir()?);
    if task == "hog" {
        return beside_a_hog(&binary, folder.path()).await;
    }
    if task == "logins" {
        return with_logins(&binary, folder.path()).await;
    }
    let upstream = upstream::start(&Handle::current())?;
    let (program, home) = (binary.clone(), folder.path().to_owned());
    let making = move || make_tokens(&program, &home, upstream, 0, CALLERS);
    let tokens = tokio::task::spawn_blocking(making).await??;
    let gateway = Proxy::gateway(&binary, folder.path()).await?;
    match task.as_str() {
        "compare" => {
            let nginx = Proxy::nginx(folder.path(), upstream).await.context("cannot run nginx")?;
            compare(&gateway, &nginx, &tokens).await
        }
        "soak" => soak(&gateway, &tokens).await,
        _ => bail!("the task is compare, soak, hog or logins"),
    }
}

async fn compare(gateway: &Proxy, nginx: &Proxy, tokens: &[String]) -> anyhow::Result<()> {
    println!("Toolfold with no caller: {:.0} MB\n", gateway.resident_megabytes()?);
    println!("| Load | Proxy | Calls/s | p50 | p99 | CPU per call | Memory |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    let mut contenders = Vec::new();
    for (name, proxy, era) in [
        ("nginx", nginx, Era::Stateless),
        ("Toolfold, 2026-07-28", gateway, Era::Stateless),
        ("Toolfold, 2025-11-25", gateway, Era::Handshake),
    ] {
        let mut fleet = Fleet::connect(proxy.address, tokens, |_| era).await?;
        fleet.run(STEADY, WARM_UP).await?;
        contenders.push((name, proxy, fleet));
    }
    for (load, pace) in [("1 call/s each", STEADY), ("Without pause", Pace::WithoutPause)] {
        let mut rounds: Vec<Vec<Figures>> = contenders.iter().map(|_| Vec::new()).collect();
        for _ in 0..ROUNDS {
            for ((_, proxy, fleet), rounds) in contenders.iter_mut().zip(&mut rounds) {
                fleet.run(pace, WARM_UP).await?;
                rounds.push(measure(proxy, fleet, pace, ROUND).await?);
            }
        }
        for ((name, proxy, _), mut rounds) in contenders.iter().zip(rounds) {
            rounds.sort_by_key(|round| round.cpu_per_call);
            println!("| {load} | {name} | {} |", rounds[ROUNDS / 2].row(proxy)?);
        }
    }
    Ok(())
}

/// Callers of both eras reconnect each minute, so that what connections and sessions leave behind shows.
async fn soak(gateway: &Proxy, tokens: &[String]) -> anyhow::Result<()> {
    println!("| Minute | Calls/s | p50 | p99 | CPU per call | Memory |");
    println!("|--:|--:|--:|--:|--:|--:|");
    let minute = Duration::from_secs(60);
    let era = |caller| if caller % 2 == 0 { Era::Stateless } else { Era::Handshake };
    for passed in 1..=SOAK_MINUTES {
        let mut fleet = Fleet::connect(gateway.address, tokens, era).await?;
        println!(
            "| {passed} | {} |",
            measure(gateway, &mut fleet, STEADY, minute).await?.row(gateway)?
        );
    }
    Ok(())
}

/// Two gateways with the same callers. At the second, the upstream needs each caller's own login.
async fn with_logins(binary: &Path, folder: &Path) -> anyhow::Result<()> {
    let upstream = upstream::start(&Handle::current())?;
    let [open, protected] = ["open", "protected"].map(|name| folder.join(name));
    fs::create_dir(&open)?;
    let (program, home) = (binary.to_owned(), open.clone());
    let making = move || make_tokens(&program, &home, upstream, 0, CALLERS_WITH_LOGINS);
    let tokens = tokio::task::spawn_blocking(making).await??;
    ensure!(Command::new("cp").arg("-a").args([&open, &protected]).status()?.success());
    fs::write(protected.join("config.json"), logins::protected_config(upstream))?;
    logins::log_in_all(&protected, &tokens).await?;

    let mut contenders = Vec::new();
    for (name, home) in [("None", &open), ("One for each caller", &protected)] {
        let gateway = Proxy::gateway(binary, home).await?;
        let mut fleet = Fleet::connect(gateway.address, &tokens, |_| Era::Stateless).await?;
        fleet.run(FIRST_CALLS, ONCE_EACH).await?;
        contenders.push((name, gateway, fleet, Vec::new()));
    }
    for _ in 0..ROUNDS {
        for (_, gateway, fleet, rounds) in &mut contenders {
            fleet.run(Pace::WithoutPause, WARM_UP).await?;
            rounds.push(measure(gateway, fleet, Pace::WithoutPause, ROUND).await?);
        }
    }
    println!("| Logins | Calls/s | p50 | p99 | CPU per call | Memory |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut speeds = Vec::new();
    for (name, gateway, _, rounds) in &mut contenders {
        rounds.sort_by(|one, other| one.calls_per_second.total_cmp(&other.calls_per_second));
        println!("| {name} | {} |", rounds[ROUNDS / 2].row(gateway)?);
        speeds.push(rounds[ROUNDS / 2].calls_per_second);
    }
    let lost = 1.0 - speeds[1] / speeds[0];
    ensure!(lost <= COST_OF_LOGINS, "logins cost {:.0}% of the throughput", lost * 100.0);
    Ok(())
}

/// One caller's latency while another sends each costly load in turn, to a gateway of its own.
async fn beside_a_hog(binary: &Path, home: &Path) -> anyhow::Result<()> {
    // The hog and the upstream each have a thread, so that neither delays the bystander's clock.
    let new_thread = || Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let [hogs, upstreams] = [new_thread()?, new_thread()?].map(ManuallyDrop::new);
    let tokens = make_tokens(binary, home, upstream::start(upstreams.handle())?, BIG_SERVERS, 2)?;
    println!(
        "| The other caller sends | Served | Refused | Calls/s | p50 | p99 | CPU per call | Memory |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    let mut worst = Duration::ZERO;
    for load in hog::loads() {
        let gateway = Proxy::gateway(binary, home).await?;
        let mut bystander =
            Fleet::connect(gateway.address, &tokens[..1], |_| Era::Stateless).await?;
        bystander.run(BYSTANDER, WARM_UP).await?;
        let (name, address, token) = (load.name, gateway.address, tokens[1].clone());
        let hog = hogs.spawn(async move { Hog::start(address, &token, &load).await }).await??;
        sleep(Duration::from_secs(1)).await;
        let figures = measure(&gateway, &mut bystander, BYSTANDER, 2 * ROUND).await?;
        let [served, refused] = hog.counts();
        println!("| {name} | {served} | {refused} | {} |", figures.row(&gateway)?);
        ensure!(served > 0, "the load was never served, so it shows nothing");
        worst = worst.max(figures.p99);
    }
    ensure!(worst < BYSTANDERS_P99, "a p99 of {worst:?} is not under {BYSTANDERS_P99:?}");
    Ok(())
}

async fn measure(
    proxy: &Proxy,
    fleet: &mut Fleet,
    pace: Pace,
    time: Duration,
) -> anyhow::Result<Figures> {
    let (began, cpu_before) = (Instant::now(), proxy.cpu_time()?);
    let mut latencies = fleet.run(pace, time).await?;
    let (elapsed, cpu) = (began.elapsed(), proxy.cpu_time()?.saturating_sub(cpu_before));
    ensure!(!latencies.is_empty(), "no call was made");
    latencies.sort_unstable();
    Ok(Figures {
        calls_per_second: latencies.len() as f64 / elapsed.as_secs_f64(),
        p50: latencies[latencies.len() / 2],
        p99: latencies[latencies.len() * 99 / 100],
        cpu_per_call: cpu / u32::try_from(latencies.len())?,
    })
}

impl Figures {
    fn row(&self, proxy: &Proxy) -> anyhow::Result<String> {
        let [p50, p99] = [self.p50, self.p99].map(|time| time.as_secs_f64() * 1e3);
        Ok(format!(
            "{:.0} | {p50:.2} ms | {p99:.2} ms | {} µs | {:.0} MB",
            self.calls_per_second,
            self.cpu_per_call.as_micros(),
            proxy.resident_megabytes()?
        ))
    }
}
