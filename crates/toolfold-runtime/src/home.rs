//! The folders in which Toolfold keeps its config, cache and state.

use std::path::PathBuf;

use etcetera::BaseStrategy;

/// Where Toolfold's own files live. Nothing is created until something is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    config: PathBuf,
    cache: PathBuf,
    state: PathBuf,
}

/// The user has no home folder, and none was named.
#[derive(Debug, thiserror::Error)]
#[error("cannot find your home folder; set TOOLFOLD_HOME to a folder for Toolfold's files")]
pub struct NoHome;

impl Home {
    /// The variable that moves everything under one folder.
    pub const VARIABLE: &str = "TOOLFOLD_HOME";

    /// `TOOLFOLD_HOME` if it is set, else the platform's folders: XDG on Linux and macOS, AppData on Windows.
    pub fn locate() -> Result<Home, NoHome> {
        if let Some(folder) = std::env::var_os(Self::VARIABLE).filter(|folder| !folder.is_empty()) {
            return Ok(Home::at(std::path::absolute(folder).map_err(|_| NoHome)?));
        }
        let base = etcetera::choose_base_strategy().map_err(|_| NoHome)?;
        let own = |folder: PathBuf| folder.join("toolfold");
        Ok(Home {
            config: own(base.config_dir()),
            cache: own(base.cache_dir()),
            state: base.state_dir().map_or_else(|| own(base.data_dir()).join("state"), own),
        })
    }

    /// Everything under `folder`: `config.json`, `cache/` and `state/`.
    pub fn at(folder: impl Into<PathBuf>) -> Home {
        let folder = folder.into();
        Home { cache: folder.join("cache"), state: folder.join("state"), config: folder }
    }

    /// The default config file.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.json")
    }

    /// What can be rebuilt, and so is safe to delete.
    pub fn cache(&self) -> PathBuf {
        self.cache.clone()
    }

    /// What cannot be rebuilt: logins, approvals, backups.
    pub fn state(&self) -> PathBuf {
        self.state.clone()
    }
}
