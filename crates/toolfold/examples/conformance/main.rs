//! What `scripts/conformance` puts on either side of the real binary.

mod fixture;
mod host;
mod questions;
mod user;

use anyhow::bail;
use rmcp::ServiceExt;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["fixture"] => {
            fixture::Fixture::new().serve(rmcp::transport::stdio()).await?.waiting().await?;
            Ok(())
        }
        ["client", toolfold, url] => user::use_server(toolfold, url).await,
        _ => bail!("usage: conformance fixture | conformance client TOOLFOLD URL"),
    }
}
