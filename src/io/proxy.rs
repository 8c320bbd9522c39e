//! Chooses a proxy from the environment as curl does. ureq's own choice ignores the address's scheme.

use std::net::IpAddr;

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::error::{Error, Result};

/// The proxy for this address. `variable` reads the environment.
pub fn of(address: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let first = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, variable(name).filter(|value| !value.trim().is_empty())?)))
    };
    // A web server's client can set HTTP_PROXY, so only its lower case counts.
    let own: &[_] =
        if address.scheme_str() == Some("https") { &["https_proxy", "HTTPS_PROXY"] } else { &["http_proxy"] };
    let Some((name, proxy)) = first(own).or_else(|| first(&["all_proxy", "ALL_PROXY"])) else { return Ok(None) };
    let host = address.host().unwrap_or_default();
    let exempt = first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1;
    if exempt.trim() == "*" || exempt.split([',', ' ']).any(|entry| covers(entry, host)) {
        return Ok(None);
    }
    let is_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    Proxy::new(proxy.trim()).ok().filter(is_http).map(Some).ok_or_else(|| {
        Error::usage(format!("{name} does not name an HTTP proxy"))
            .advise("Write it like http://proxy:3128, or add this host to no_proxy.")
    })
}

/// Whether an entry of `no_proxy` is the host, a domain above it, or a network that holds it.
fn covers(entry: &str, host: &str) -> bool {
    let [entry, host] = [entry, host].map(|name| name.trim_matches(['.', '[', ']']).to_ascii_lowercase());
    let bits = |address: &str| match address.parse().ok()? {
        IpAddr::V4(address) => Some((32, u128::from(address.to_bits()))),
        IpAddr::V6(address) => Some((128, address.to_bits())),
    };
    let Some((width, own)) = bits(&host) else {
        return !entry.is_empty() && (host == entry || host.ends_with(&format!(".{entry}")));
    };
    let (network, length) =
        entry.split_once('/').map_or((&entry[..], Ok(width)), |(own, length)| (own, length.parse()));
    let holds = |((other_width, network), length): ((u32, u128), u32)| {
        other_width == width && length <= width && (own ^ network).unbounded_shr(width - length) == 0
    };
    bits(network).zip(length.ok()).is_some_and(holds)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scheme_chooses_the_variable_and_no_proxy_exempts_hosts() {
        for (address, variables, expected) in [
            ("http://127.0.0.1:1", "HTTPS_PROXY=a HTTP_PROXY=b", None),
            ("http://x.test", "http_proxy=a all_proxy=b", Some("a")),
            ("https://x.test", "http_proxy=a ALL_PROXY=b", Some("b")),
            ("https://x.test", "https_proxy=a HTTPS_PROXY=b", Some("a")),
            ("https://in.X.test", "https_proxy=a no_proxy=y.test,x.test", None),
            ("https://x.test", "https_proxy=a NO_PROXY=.x.test", None),
            ("https://box.test", "https_proxy=a no_proxy=x.test,", Some("a")),
            ("http://10.1.2.3", "http_proxy=a no_proxy=10.0.0.0/8", None),
            ("http://11.1.2.3", "http_proxy=a no_proxy=10.0.0.0/8,2.3", Some("a")),
            ("http://[::1]:1", "http_proxy=a no_proxy=::1", None),
            ("http://x.test", "http_proxy=a no_proxy=*", None),
        ] {
            let variable = |name: &str| {
                variables.split(' ').find_map(|own| own.strip_prefix(name)?.strip_prefix('=')).map(String::from)
            };
            let proxy = super::of(&address.parse().unwrap(), variable).unwrap();
            assert_eq!(proxy.as_ref().map(ureq::Proxy::host), expected, "{address} {variables}");
        }
    }
}
