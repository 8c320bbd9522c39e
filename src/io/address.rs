//! Addresses of servers. Any part but the host can hold a secret, so messages and reports show no more.

use ureq::http::Uri;

use crate::error::{Error, Result};

pub fn is_address(text: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme)))
}

/// Refuses an address that is malformed or holds a password, without repeating it.
pub fn parse(address: &str, variables: &str) -> Result<Uri> {
    if address.split(['?', '#']).next().is_some_and(|address| address.contains('@')) {
        return Err(Error::usage("the address holds a user name or a password")
            .advise(format!("Take it out, and set {variables} instead.")));
    }
    // A password with `#` or `?` in it leaves its start where the port should be.
    let has_host =
        |uri: &Uri| uri.authority().is_some_and(|host| host.port_u16().is_some() || host.as_str() == host.host());
    let uri = address.parse::<Uri>().ok().filter(has_host);
    uri.ok_or_else(|| Error::usage("the address is malformed").advise("Write it like http://localhost:8080/path."))
}

/// The scheme and the host, and the last part of the path if `is_public` accepts it.
pub fn shown_with(address: &str, is_public: impl Fn(&str) -> bool) -> String {
    // With `@` anywhere, there is no telling where a password ends.
    let Some(uri) = parse(address, "").ok().filter(|_| !address.contains('@')) else { return "…".to_owned() };
    let root = format!("{}://{}", uri.scheme_str().unwrap_or("http"), uri.authority().map_or("", |host| host.as_str()));
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
    let parts: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).collect();
    let mut shown: Vec<_> = (1..)
        .zip(&parts)
        .map(|(number, &part)| if is_version(part) || number == parts.len() && is_public(part) { part } else { "…" })
        .collect();
    shown.dedup();
    [root.as_str()].into_iter().chain(shown).collect::<Vec<_>>().join("/")
}

/// The address of an index or a file, whose name is no secret.
pub fn shown(address: &str) -> String {
    shown_with(address, |_| true)
}

/// The text with each of these secrets struck out, and the value of each that is a `key=value`. One
/// of under four characters would strike out ordinary words.
pub fn struck_out<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let values = |secret: &'a str| [secret, secret.split_once('=').map_or("", |(_, value)| value)];
    let mut secrets: Vec<_> = secrets.into_iter().flat_map(values).filter(|secret| secret.len() >= 4).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}

/// The parts of an address that `shown` leaves out.
pub fn hidden_parts<'a>(address: &'a str, shown: &str) -> Vec<&'a str> {
    address.split(['/', '?', '&', '#', '@']).filter(|part| !shown.contains(part)).collect()
}
