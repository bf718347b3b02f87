//! `toolfold token`: named tokens for a gateway's callers.

use std::{process::ExitCode, sync::Arc};

use anyhow::Context as _;
use toolfold_runtime::{Config, UnknownProfile, oauth, store::Store};

use crate::{context::Context, gateway::NamedTokens, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it. Only its hash is kept
    New {
        /// Whose it is, for the audit
        name: String,
        /// Give it only the servers and tools of this profile. Repeat it for what any of several has
        #[arg(long, value_name = "NAME")]
        profile: Vec<String>,
    },
    /// Show each token's name, profile and date
    List,
    /// End a token, on every replica within seconds, and delete its logins
    Revoke {
        /// The name that it was made with
        name: String,
    },
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let config = context.config()?;
    let store = Arc::new(Store::open(&config, &context.home));
    let outcome = args.action.run(&config, &store).await;
    store.finish().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

impl Action {
    async fn run(self, config: &Config, store: &Arc<Store>) -> anyhow::Result<()> {
        match self {
            Self::New { name, profile: profiles } => {
                if let Some(unknown) = profiles.iter().find(|it| !config.profiles.contains_key(*it))
                {
                    return Err(UnknownProfile(unknown.clone()).into());
                }
                let combination = config
                    .combination_of(&profiles)
                    .map_err(|why| anyhow::anyhow!("the config's `profiles` {why}"))?;
                let profile = (!profiles.is_empty()).then_some(combination);
                Ok(terminal::print(NamedTokens::create(store, &name, profile).await?)?)
            }
            Self::List => {
                let tokens = NamedTokens::read(store).await?;
                let width = tokens.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
                for (name, token) in tokens.iter() {
                    let profile = token.profile.as_deref().unwrap_or("(every server)");
                    let row = format!("{name:width$}  {}  {profile}", token.created);
                    terminal::print(terminal::safe(&row))?;
                }
                Ok(())
            }
            Self::Revoke { name } => {
                NamedTokens::revoke(store, &name).await?;
                let caller = NamedTokens::caller_name(&name);
                oauth::delete_logins_of(store, &caller).await.map(drop).with_context(|| {
                    format!("it is revoked, but has logins left; run `toolfold logout --caller {caller}`")
                })
            }
        }
    }
}
