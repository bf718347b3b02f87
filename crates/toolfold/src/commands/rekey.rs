//! `toolfold rekey`: puts what Redis holds under the first encryption key, so that the others can go.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use toolfold_runtime::store::{Rekeyed, Rekeying, Store};

use crate::{context::Context, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Delete the logins and results that no key of the config opens, so that their owners can log
    /// in again. Only for a key that is lost
    #[arg(long)]
    delete_unreadable: bool,
}

pub(crate) async fn run(args: &Args, context: &Context) -> anyhow::Result<ExitCode> {
    let store = Store::open(&context.config()?, &context.home);
    ensure!(!store.is_local(), "only a Redis store is encrypted, and this config's is files");
    let rekeying =
        if args.delete_unreadable { Rekeying::AllAndDeleteUnreadable } else { Rekeying::All };
    let Rekeyed { encrypted, unreadable } = store.rekey(rekeying).await?;
    terminal::print(format!("Values encrypted with the first key: {encrypted}"))?;
    let verdict = if args.delete_unreadable { "Deleted" } else { "Unreadable" };
    for name in &unreadable {
        terminal::print(terminal::safe(&format!("{verdict}: {name}")))?;
    }
    if !args.delete_unreadable && !unreadable.is_empty() {
        bail!(
            "no key of this config opens those values, which are left as they are. Add their key \
             to `gateway.encryptionKeys`, or if it is lost, run this with --delete-unreadable"
        );
    }
    Ok(ExitCode::SUCCESS)
}
