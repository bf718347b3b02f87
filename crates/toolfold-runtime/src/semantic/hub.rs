//! Gets a model's files from Hugging Face, or from the cache that its own clients keep.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use reqwest::{Client, StatusCode};

use super::model_files::{TOKENIZER, WEIGHTS};
use super::{ModelError, ModelFiles, off_thread};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

/// A download may be slow, but not silent for longer than this.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// Twice a base-sized BERT in full precision. The file is held in memory.
const MAX_FILE_BYTES: usize = 1 << 30;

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
            Err(error) => {
                let causes =
                    std::iter::successors(Some(&*error as &dyn Error), |error| (*error).source());
                return Err(failed(
                    file,
                    Vec::from_iter(causes.map(ToString::to_string)).join(": "),
                ));
            }
        }
    }
    Err(failed(&files.join(" or "), "there is no such file".to_owned()))
}

/// Errors leave the URL out, since a mirror's may hold a password.
async fn download(url: &str) -> Result<Option<Vec<u8>>, Box<dyn Error + Send + Sync>> {
    let client = Client::builder()
        .user_agent(concat!("toolfold/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(SILENCE_LIMIT)
        .read_timeout(SILENCE_LIMIT)
        .build()?;
    let response = client.get(url).send().await.map_err(reqwest::Error::without_url)?;
    if response.status() == StatusCode::NOT_FOUND {
        return Ok(None);
    }
    let mut response = response.error_for_status().map_err(reqwest::Error::without_url)?;
    let announced = response.content_length().unwrap_or_default();
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        if announced > MAX_FILE_BYTES as u64 || bytes.len() + chunk.len() > MAX_FILE_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20).into());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Some(bytes))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
