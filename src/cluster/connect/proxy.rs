//! Chooses the proxy for an API server as kubectl does.

use std::net::IpAddr;

use anyhow::{Context, Result};
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

fn variable(name: &str) -> Option<String> {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    set(name).or_else(|| set(&name.to_lowercase()))
}

/// Whether `NO_PROXY` covers a server. kubectl also takes `*.example.com`, and an entry for one port.
fn is_excluded(server: &Uri, no_proxy: &str) -> bool {
    let port = format!(":{}", server.port_u16().unwrap_or(if server.scheme_str() == Some("http") { 80 } else { 443 }));
    let entries = no_proxy.split(',').map(str::trim).map(|entry| entry.strip_suffix(&port).unwrap_or(entry));
    let entries: Vec<&str> = entries.map(|entry| entry.strip_prefix("*.").unwrap_or(entry)).collect();
    entries.contains(&"*") || Matcher::builder().all("proxy").no(entries.join(",")).build().intercept(server).is_none()
}

fn from_environment(server: &Uri) -> Option<String> {
    let host = server.host()?.trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let proxy = variable(if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" })?;
    (!is_local && !is_excluded(server, &variable("NO_PROXY").unwrap_or_default())).then_some(proxy)
}

/// The kubeconfig's `proxy-url`, which `NO_PROXY` does not affect, or else the environment's proxy.
pub(super) fn for_server(server: &Uri, proxy_url: Option<&str>) -> Result<Option<Uri>> {
    let proxy = proxy_url.filter(|url| !url.is_empty()).map(str::to_owned).or_else(|| from_environment(server));
    let with_scheme = |proxy: String| if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    // The address is not quoted in the error, since it can hold a password.
    proxy.map(|proxy| with_scheme(proxy).parse()).transpose().context("the proxy's address is not a URL")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (server, no_proxy, excluded) in [
            ("https://api.example.com:6443", "", false),
            ("https://api.example.com:6443", "a, example.com,", true),
            ("https://api.example.com:6443", "*.example.com", true),
            ("https://api.example.com:6443", "ample.com", false),
            ("https://api.example.com:6443", "api.example.com:6443", true),
            ("https://api.example.com:6443", "api.example.com:443", false),
            ("https://10.1.2.3", "10.0.0.0/8", true),
            ("https://10.1.2.3", "*", true),
        ] {
            assert_eq!(is_excluded(&server.parse().unwrap(), no_proxy), excluded, "{server} with {no_proxy:?}");
        }
    }
}
