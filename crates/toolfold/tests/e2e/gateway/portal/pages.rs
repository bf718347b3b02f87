//! What keeps the pages safe from other sites, and from what servers write.

use reqwest::Url;
use serde_json::json;

use super::{Browser, Company, HOME, servers};
use crate::gateway::{Gateway, TOKEN, new_token};
use crate::rig::{Rig, assert_mentions};

const MARKUP: &str = r#""><script>alert(1)</script>&amp;"#;
const AS_TEXT: &str = "&quot;&gt;&lt;script&gt;alert(1)&lt;/script&gt;&amp;amp;";

#[test]
fn text_from_a_provider_or_a_link_stays_text() {
    let company = Company::start();
    let (mut browser, callback) = company.approving(&company.ada);
    let mut declined = Url::parse(&callback.replace("code=", "error=")).unwrap();
    declined.query_pairs_mut().append_pair("error_description", MARKUP);
    assert_eq!(browser.open(declined.as_str()), 403);

    let mut stranger = Browser::at(&company.gateway);
    let link = Url::parse_with_params(HOME, [("server", MARKUP), ("for", MARKUP)]).unwrap();
    stranger.open(link.as_str());
    for html in [&browser.html, &stranger.html] {
        assert_mentions(html, &[AS_TEXT]);
        assert!(!html.contains("<script"), "{html}");
    }
    browser.open(&format!("{HOME}?connected=payroll"));
    assert!(!browser.html.contains("payroll"));
}

#[test]
fn a_form_must_come_from_the_page_that_this_browser_was_given() {
    let (mut rig, _provider) = servers();
    rig.config["gateway"]["allowedOrigins"] = json!(["https://chat.example.com"]);
    let token = new_token(&rig, &["ada"]);
    let gateway = Gateway::start(&rig);
    let [own, other] = [(); 2].map(|()| Browser::signed_in(&gateway, &token));
    let mut stranger = Browser::at(&gateway);
    stranger.open(HOME);
    let (connect, sign_in) =
        (own.form("connect", &[]), stranger.form("token", &[("token", &token)]));
    for form in [connect, sign_in] {
        let mut unsealed = form.clone();
        unsealed.body = form.body.replace("seal=", "other=");
        for forged in [
            unsealed,
            form.clone().with("cookie", &other.cookie),
            form.clone().without("cookie"),
            form.clone().with("origin", "https://chat.example.com"),
            form.clone().with("origin", "https://elsewhere.example"),
            form.clone().with("origin", "null"),
            form.clone().with("host", "elsewhere.example"),
        ] {
            let response = forged.send();
            assert_eq!((response.status, response.header("set-cookie")), (403, None));
            assert_eq!(response.header("access-control-allow-origin"), None);
        }
        assert_eq!(form.send().status, 303);
    }
    assert_eq!(own.request("GET", &format!("{HOME}/disconnect?server=wiki")).send().status, 404);
    assert_eq!(stranger.submit("token", &[("token", &"x".repeat(40_000))]), 413);
}

#[test]
fn no_page_is_framed_cached_or_scripted_and_the_cookie_holds_no_token() {
    let company = Company::start();
    let mut browser = Browser::at(&company.gateway);
    browser.open(HOME);
    let signing_in = browser.form("token", &[("token", &company.ada)]);
    let missing = browser.request("GET", &format!("{HOME}/missing"));
    for response in [browser.request("GET", HOME), signing_in.clone(), missing].map(|it| it.send())
    {
        let policy = response.header("content-security-policy").unwrap();
        assert_mentions(policy, &["default-src 'none'", "frame-ancestors 'none'"]);
        assert_eq!(response.header("cache-control"), Some("no-store"));
        assert_eq!(response.header("referrer-policy"), Some("same-origin"));
    }
    let cookie = signing_in.send().header("set-cookie").unwrap().to_owned();
    assert_mentions(&cookie, &["__Host-", "HttpOnly", "SameSite=Lax", "Secure", "Max-Age=1"]);
    assert!(!cookie.contains(&company.ada));

    // Ada's signature on Bo's cookie.
    let of_bo = Browser::signed_in(&company.gateway, &company.bo).cookie;
    let (signature, _) = cookie.split(';').next().unwrap().rsplit_once('.').unwrap();
    browser.cookie = format!("{signature}.{}", of_bo.rsplit_once('.').unwrap().1);
    browser.open(HOME);
    assert_mentions(&browser.html, &["<h1>Sign in"]);
}

#[test]
fn a_wrong_token_and_the_operators_sign_nobody_in() {
    let company = Company::start();
    let mut browser = Browser::at(&company.gateway);
    for (token, reason) in [("tf_wrong", "not accept"), ("é\0", "not accept"), (TOKEN, "operator")]
    {
        browser.open(HOME);
        assert_eq!(browser.submit("token", &[("token", token)]), 403);
        assert_mentions(&browser.html, &[reason]);
    }
}

#[test]
fn without_a_url_the_pages_are_where_the_gateway_listens() {
    let gateway = Gateway::start(&Rig::new());
    let response = gateway.get("/logins").send();
    let cookie = response.header("set-cookie").unwrap();
    assert!(cookie.contains("Path=/logins") && !cookie.contains("Secure"), "{cookie}");
    assert_mentions(&response.text(), &[r#"action="/logins/token""#]);
}
