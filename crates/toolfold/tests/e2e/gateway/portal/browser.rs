//! A browser that keeps the gateway's cookie and fills in its forms, and the proxy in front of it.

use reqwest::Url;

use crate::gateway::{Gateway, client::Request};

/// The gateway as browsers know it. The proxy takes the prefix off.
pub(super) const ORIGIN: &str = "https://mcp.example.com";
pub(super) const PREFIX: &str = "/tools";
pub(super) const HOME: &str = "https://mcp.example.com/tools/logins";

#[derive(Clone)]
pub(super) struct Browser {
    /// Of the replica that gets its next request.
    pub(super) replica: String,
    pub(super) cookie: String,
    /// The last page.
    pub(super) html: String,
    /// Where it has last been sent, if that is not the gateway.
    pub(super) elsewhere: String,
}

impl Browser {
    pub(super) fn at(gateway: &Gateway) -> Self {
        let [cookie, html, elsewhere] = Default::default();
        Self { replica: gateway.address.clone(), cookie, html, elsewhere }
    }

    #[track_caller]
    pub(super) fn signed_in(gateway: &Gateway, token: &str) -> Self {
        let mut browser = Self::at(gateway);
        browser.open(HOME);
        assert_eq!(browser.submit("token", &[("token", token)]), 200, "{}", browser.html);
        browser
    }

    /// Gives the status.
    pub(super) fn open(&mut self, address: &str) -> u16 {
        self.send(&self.request("GET", address))
    }

    /// Submits the page's first form for `step`, with these fields in place of its own.
    #[track_caller]
    pub(super) fn submit(&mut self, step: &str, fields: &[(&str, &str)]) -> u16 {
        self.send(&self.form(step, fields))
    }

    #[track_caller]
    pub(super) fn form(&self, step: &str, fields: &[(&str, &str)]) -> Request {
        let start = format!(r#"action="{PREFIX}/logins/{step}">"#);
        let (_, form) = self.html.split_once(&start).expect(&self.html);
        let form = form.split("</form>").next().unwrap();
        let hidden = form.split(r#"type="hidden" name=""#).skip(1).map(|input| {
            let (name, rest) = input.split_once(r#"" value=""#).unwrap();
            (name, rest.split('"').next().unwrap())
        });
        let kept = hidden.filter(|(name, _)| fields.iter().all(|(given, _)| given != name));
        let encoded = Url::parse_with_params(HOME, kept.chain(fields.iter().copied())).unwrap();
        let mut request = self.request("POST", &format!("{HOME}/{step}")).with("origin", ORIGIN);
        request.body = encoded.query().unwrap().to_owned();
        request
    }

    pub(super) fn request(&self, method: &str, address: &str) -> Request {
        let path = address.strip_prefix(&format!("{ORIGIN}{PREFIX}")).expect(address);
        let request = Request::new(&self.replica, method, path).with("host", "mcp.example.com");
        request.with("cookie", &format!("theme=dark; {}", self.cookie))
    }

    pub(super) fn send(&mut self, request: &Request) -> u16 {
        let response = request.send();
        if let Some(cookie) = response.header("set-cookie") {
            self.cookie = cookie.split(';').next().unwrap().to_owned();
        }
        let status = response.status;
        match response.header("location").map(str::to_owned) {
            Some(address) if address.starts_with(ORIGIN) => return self.open(&address),
            Some(address) => self.elsewhere = address,
            None => self.html = response.text(),
        }
        status
    }
}
