//! The HTTP client's own promises, on which logins and downloads rest.

use std::time::Duration;

use serde_json::{Value, json};
use toolfold_wire::http::{
    Certificates, Client, Error, HeaderValue, Redirects, Request, Site, header,
};

use super::certificates::Identity;
use crate::rig::{HttpExchange, Rig, http_server};

/// Redirects to its query if it has one, and otherwise gives the request's headers.
fn mirror(exchange: HttpExchange) {
    let cookie = ("set-cookie", "node=a");
    match exchange.path.split_once('?') {
        Some(("/guarded", to)) => {
            exchange.respond(302, &[("location", to), ("www-authenticate", "Door")], "");
        }
        Some((_, to)) => exchange.respond(302, &[("location", to), cookie], ""),
        None => exchange.respond(200, &[cookie], &json!(exchange.headers).to_string()),
    }
}

fn get(url: &str, redirects: Redirects) -> Request {
    Request::get(url.parse().unwrap()).following(redirects)
}

async fn private_headers(client: &Client, request: Request) -> Value {
    let body = client.send(request).await.unwrap().bytes(4096).await.unwrap();
    let headers: Value = serde_json::from_slice(&body).unwrap();
    assert!(headers["user-agent"].as_str().unwrap().starts_with("toolfold/"));
    json!(["x-key", "authorization", "cookie", "from", "referer"].map(|name| &headers[name]))
}

#[tokio::test]
async fn what_is_a_sites_own_goes_to_no_other_origin() {
    let (home, away) = (http_server(mirror), http_server(mirror));
    let headers = vec![("X-Key".into(), "dummy".into())];
    let client =
        Client::for_site(&Site { headers, ..Site::new(home.replace("//", "//a:b@")) }).unwrap();
    let moved_to = |target: &str| {
        get(&format!("{}/?{target}", home.replace("//", "//a:b@")), Redirects::Anywhere)
            .with_header(header::FROM, HeaderValue::from_static("ada"))
    };
    let own = json!(["dummy", "Basic YTpi", "node=a", "ada", null]);
    assert_eq!(private_headers(&client, moved_to("/")).await, own);
    for request in [moved_to(&away), get(&away, Redirects::Never)] {
        assert_eq!(private_headers(&client, request).await, json!([null, null, null, null, null]));
    }
}

#[tokio::test]
async fn a_redirect_that_is_not_followed_is_the_response() {
    let (home, away) = (http_server(mirror), http_server(mirror));
    let looping = http_server(|exchange| exchange.respond(302, &[("location", "/")], ""));
    let post = Request::post(format!("{home}/?/").parse().unwrap(), "x");
    for request in [
        get(&format!("{home}/?/"), Redirects::Never),
        get(&format!("{home}/?{away}"), Redirects::WithinOrigin),
        get(&format!("{home}/guarded?/"), Redirects::Anywhere),
        get(&format!("{home}/?file:///x"), Redirects::Anywhere),
        get(&looping, Redirects::Anywhere),
        post.following(Redirects::Anywhere),
    ] {
        assert_eq!(Client::default().send(request).await.unwrap().status(), 302);
    }
}

#[tokio::test]
async fn a_sites_authority_holds_on_other_origins_and_https_is_never_left() {
    let (rig, root) = (Rig::new(), Identity::authority("root"));
    let secure = root.issue("127.0.0.1").serve_as(http_server(mirror), None);
    let certificates =
        Certificates { ca: Some(root.save(&rig, "root").into()), ..Certificates::default() };
    let plain = http_server(mirror);
    let client = Client::for_site(&Site { certificates, ..Site::new(&plain) }).unwrap();
    // The first is how a framework behind a TLS proxy spells its own address.
    for (target, status) in [(secure.replace("https", "http"), 200), (plain, 302)] {
        let request = get(&format!("{secure}/?{target}"), Redirects::Anywhere);
        let response = client.send(request).await.unwrap();
        assert_eq!((response.status().as_u16(), response.url().scheme()), (status, "https"));
    }
}

#[tokio::test]
async fn a_barred_address_is_not_reached_by_number_or_by_name() {
    let server = http_server(mirror);
    for url in [server.replace("127.0.0.1", "localhost"), server] {
        let request = get(&url, Redirects::Never);
        Client::default().only_to(|it| it.is_loopback()).send(request.clone()).await.unwrap();
        let barred = Client::default().only_to(|it| !it.is_loopback()).send(request).await;
        assert!(matches!(barred, Err(Error::Barred(_))));
    }
}

#[tokio::test]
async fn a_server_cannot_make_a_client_keep_cookies_without_end() {
    let server = http_server(|exchange| {
        let lines = (0..60).map(|n| format!("c{n}=1")).chain([format!("big={}", "x".repeat(5000))]);
        let lines = Vec::from_iter(lines);
        let headers = Vec::from_iter(lines.iter().map(|line| ("set-cookie", line.as_str())));
        exchange.respond(200, &headers, exchange.header("cookie").unwrap_or_default());
    });
    let client = Client::for_site(&Site::new(&server)).unwrap();
    client.send(get(&server, Redirects::Never)).await.unwrap();
    let sent = client.send(get(&server, Redirects::Never)).await.unwrap().bytes(1 << 20).await;
    assert_eq!(sent.unwrap(), Vec::from_iter((10..60).map(|n| format!("c{n}=1"))).join("; "));
}

#[tokio::test]
async fn both_limits_on_time_cover_a_body_that_stalls() {
    let server = http_server(|exchange| {
        exchange.respond(200, &[], "half");
        exchange.is_closed_by_client();
    });
    let (request, limit) = (get(&server, Redirects::Never), Duration::from_millis(200));
    for request in [request.clone().with_time_limit(limit), request.with_silence_limit(limit)] {
        let body = async { Client::default().send(request).await?.bytes(100).await };
        assert!(matches!(body.await, Err(Error::TimedOut(_))));
    }
}
