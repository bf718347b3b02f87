//! Gets a model's files from Hugging Face, or from the cache that its own clients keep.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use toolfold_wire::http::{self, Client, Redirects, Request, Response, StatusCode, Url};

use super::model_files::{TOKENIZER, WEIGHTS};
use super::{ModelError, ModelFiles, off_thread};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

/// A download may be slow, but not silent for longer than this.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// Twice a base-sized BERT in full precision. The file is held in memory.
const MAX_FILE_BYTES: usize = 1 << 30;

/// After a "too many requests" or a server's error. Each waits twice as long as the last.
const MAX_RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// It leaves the URL out, since a mirror's may hold a password.
#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error("it is not in the Hugging Face cache, and HF_HUB_OFFLINE is set")]
    Offline,
    #[error("HF_ENDPOINT is not a valid address: {0}")]
    Endpoint(#[from] url::ParseError),
    #[error("the hub answered with HTTP {0}")]
    Status(StatusCode),
    #[error("it is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Http(#[from] http::Error),
}

/// `name` is `owner/model`.
pub(super) async fn fetch(name: &str) -> Result<ModelFiles, ModelError> {
    let cached = name.to_owned();
    let read_cached =
        move || Ok(cached_snapshot(&cached).and_then(|folder| ModelFiles::read(&folder).ok()?));
    if let Some(files) = off_thread(read_cached).await? {
        return Ok(files);
    }
    Ok(ModelFiles {
        tokenizer: download_any(name, &[TOKENIZER]).await?,
        weights: download_any(name, &WEIGHTS).await?,
    })
}

/// The main branch in the `huggingface_hub` cache, by that library's variables and layout.
fn cached_snapshot(name: &str) -> Option<PathBuf> {
    let folder = |name: &str| variable(name).map(PathBuf::from);
    let user_cache = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = folder("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
    let hub = folder("HF_HUB_CACHE").or_else(|| Some(home?.join("hub")))?;
    let repository = hub.join(format!("models--{}", name.replace('/', "--")));
    let commit = fs::read_to_string(repository.join("refs/main")).ok()?;
    Some(repository.join("snapshots").join(commit.trim()))
}

/// The first of `files` that the repository has.
async fn download_any(name: &str, files: &[&str]) -> Result<Vec<u8>, ModelError> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
    let failed = |file: &str, reason: String| ModelError::Download {
        file: format!("{name}/{file}"),
        reason,
    };
    for file in files {
        match download(&format!("{}/{name}/resolve/main/{file}", endpoint.trim_end_matches('/')))
            .await
        {
            Ok(Some(bytes)) => return Ok(bytes),
            Ok(None) => {}
            Err(error) => return Err(failed(file, error.to_string())),
        }
    }
    Err(failed(&files.join(" or "), "there is no such file".to_owned()))
}

async fn download(url: &str) -> Result<Option<Vec<u8>>, DownloadError> {
    if is_offline() {
        return Err(DownloadError::Offline);
    }
    let request = Request::get(Url::parse(url)?)
        .following(Redirects::Anywhere)
        .with_silence_limit(SILENCE_LIMIT);
    let mut retries = 0;
    let mut response = loop {
        let response = Client::default().send(request.clone()).await?;
        let Some(wait) = wait_for_retry(&response, retries) else { break response };
        let (status, seconds) = (response.status(), wait.as_secs());
        tracing::warn!("the hub answered with HTTP {status}; trying again in {seconds} s");
        tokio::time::sleep(wait).await;
        retries += 1;
    };
    match response.status() {
        StatusCode::NOT_FOUND => Ok(None),
        status if !status.is_success() => Err(DownloadError::Status(status)),
        _ => match response.bytes(MAX_FILE_BYTES).await {
            Err(http::Error::TooLarge(_)) => Err(DownloadError::TooLarge),
            body => Ok(Some(body?.into())),
        },
    }
}

/// `None` if this response is final.
fn wait_for_retry(response: &Response, retries: u32) -> Option<Duration> {
    let backoff = FIRST_WAIT * 2_u32.pow(retries);
    let wait = match response.status().as_u16() {
        429 => response.retry_after().or_else(|| rate_limit_reset(response)).unwrap_or(backoff),
        500 | 502..=504 => response.retry_after().unwrap_or(backoff),
        _ => return None,
    };
    (retries < MAX_RETRIES && wait <= LONGEST_WAIT).then_some(wait)
}

/// The hub writes `RateLimit: "resolvers";r=0;t=42`, where `t` is the seconds that are left.
fn rate_limit_reset(response: &Response) -> Option<Duration> {
    let mut parts = response.headers().get("ratelimit")?.to_str().ok()?.split(';');
    parts.find_map(|part| part.trim().strip_prefix("t=")?.parse().ok()).map(Duration::from_secs)
}

/// By the values that `huggingface_hub` takes for true.
fn is_offline() -> bool {
    let value = variable("HF_HUB_OFFLINE").unwrap_or_default();
    ["1", "on", "yes", "true"].iter().any(|yes| value.eq_ignore_ascii_case(yes))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
