//! What to tell someone whose server refuses us: the cause, and the one thing that helps.

use super::{Account, LoginError, challenge::Challenge};

pub(super) const STILL_RENEWING: &str =
    "the renewal of its login is taking long, and goes on; try again shortly";
pub(super) const WRONG_PASSWORD: &str = "it asks for a user name and password (HTTP Basic); check \
    the USER:PASSWORD@ in its `url`, or give it an `Authorization` in `headers`";
pub(super) const NOT_PERMITTED: &str = "it knows who you are, and does not permit you this";
/// Errors with which a provider speaks of its own state.
const PASSING_ERRORS: &[&str] = &["temporarily_unavailable", "server_error", "slow_down"];

pub(super) fn log_in(account: &Account) -> String {
    if let Some(holder) = &account.holder {
        return format!("ask the user to log in at {}", holder.link(&account.server));
    }
    let check = if account.is_service() { "check its `oauth`, and " } else { "" };
    format!("{check}run `toolfold login {}`", account.server)
}

/// For a login that could not be read or renewed.
pub(super) fn after(error: &LoginError, account: &Account) -> String {
    let (login, code) = (log_in(account), error.code().unwrap_or_default());
    let may_pass = PASSING_ERRORS.contains(&code)
        || matches!(
            error,
            LoginError::Protocol(_) | LoginError::Unanswered(_) | LoginError::Store(_)
        );
    match error {
        _ if account.is_service() => {
            let advice = if may_pass { "try again" } else { &login };
            format!("its service account got no token: {error}; {advice}")
        }
        _ if may_pass => {
            format!("its login is kept, but could not be renewed just now ({error}); try again")
        }
        LoginError::Unconfirmed(_) => format!("{error}; the next call will find out"),
        _ if error.is_about_client() && account.oauth.client_id.is_some() => format!(
            "its login is kept, but the client was not accepted ({error}); check the \
             `clientSecret` and `clientId` in its `oauth`"
        ),
        _ if error.is_about_client() => format!(
            "the client of its login was not accepted ({error}); {login}, after setting `clientId` \
             and `clientSecret` in its `oauth` if the provider gave you those"
        ),
        LoginError::Refused { .. } => {
            format!("its login is kept, but could not be renewed ({error}); if that lasts, {login}")
        }
        _ => format!("{error}; {login}"),
    }
}

/// Whether a `WWW-Authenticate` offers HTTP Basic, and no sign of OAuth.
pub(super) fn asks_for_password(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    let has = |word| header.split([' ', ',', '=']).any(|it| it == word);
    has("basic") && !has("bearer") && !has("resource_metadata")
}

/// Whether a refusal of a caller whom the server knows is one that no login would end.
pub(super) fn denies_person(status: u16, challenge: &str, has_login: bool) -> bool {
    if has_login {
        status == 403 && !Challenge::parse(challenge).is_step_up
    } else {
        challenge.is_empty()
    }
}
