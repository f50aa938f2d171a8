//! Refreshes the ID token of a kubeconfig's `oidc` auth-provider.
//!
//! kube's `oidc` feature is not used. It ignores the issuer's CA and any proxy, and it does not save a rotated refresh
//! token, which would log the user out of kubectl.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use jiff::Timestamp;
use serde::Deserialize;

use super::credentials::Credential;
use super::kubeconfig;

/// A token is refreshed this many seconds before it expires, as in client-go.
const MARGIN: i64 = 10;

pub(super) struct Oidc {
    /// The auth-provider's `config`.
    pub settings: HashMap<String, String>,
    /// The files that the settings may have come from.
    pub kubeconfigs: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Discovery {
    token_endpoint: String,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    refresh_token: Option<String>,
}

fn expiry(id_token: &str) -> Option<Timestamp> {
    let claims = base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1)?).ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&claims).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?.saturating_sub(MARGIN)).ok()
}

/// Replaces tokens in a kubeconfig's text, which keeps its comments and its layout.
fn replace_in(file: &Path, replacements: &[(String, String)]) -> std::io::Result<()> {
    let file = fs::canonicalize(file)?;
    let old = fs::read_to_string(&file)?;
    let new = replacements.iter().fold(old.clone(), |text, (from, to)| text.replace(from, to));
    if new != old {
        let mut copy = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
        copy.as_file().set_permissions(fs::metadata(&file)?.permissions())?;
        copy.write_all(new.as_bytes())?;
        copy.persist(&file)?;
    }
    Ok(())
}

impl Oidc {
    fn setting(&self, name: &str) -> Result<&str> {
        let value = self.settings.get(name).filter(|value| !value.is_empty());
        value.map(String::as_str).with_context(|| format!("its auth-provider has no {name}; log in again"))
    }

    fn http_client(&self) -> Result<reqwest::Client> {
        let [data, file] =
            ["idp-certificate-authority-data", "idp-certificate-authority"].map(|k| self.settings.get(k));
        let mut client = reqwest::Client::builder().timeout(Duration::from_secs(30));
        if let Some(pem) = kubeconfig::pem(data, file)? {
            client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?);
        }
        Ok(client.build()?)
    }

    async fn request_tokens(&self) -> Result<Tokens> {
        let client = self.http_client()?;
        let id = self.setting("client-id")?;
        let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", self.setting("refresh-token")?)];
        let issuer = self.setting("idp-issuer-url")?.trim_end_matches('/');
        let discovery = client.get(format!("{issuer}/.well-known/openid-configuration")).send().await?;
        let Discovery { token_endpoint } = discovery.error_for_status()?.json().await?;

        // An issuer takes the client's name and secret either in a header or in the form, and does not say which.
        let secret = self.setting("client-secret").ok();
        let mut response = client.post(&token_endpoint).basic_auth(id, secret).form(&form).send().await?;
        if response.status().is_client_error() {
            form.extend([("client_id", id)].into_iter().chain(secret.map(|secret| ("client_secret", secret))));
            response = client.post(&token_endpoint).form(&form).send().await?;
        }
        ensure!(response.status().is_success(), "the issuer answered {}; log in again", response.status());
        response.json().await.context("the issuer gave no ID token")
    }

    /// Keeps the new tokens, and writes them to the kubeconfig as kubectl does.
    fn save(&mut self, tokens: Tokens) {
        let mut replacements = Vec::new();
        for (name, token) in [("id-token", Some(tokens.id_token)), ("refresh-token", tokens.refresh_token)] {
            let Some(token) = token else { continue };
            // A short token could also be other text of the file, and an odd one could change its structure.
            let old = self.settings.insert(name.to_owned(), token.clone()).filter(|old| old.len() >= 16);
            let is_plain = token.chars().all(|c| c.is_ascii_alphanumeric() || "-._~+/=".contains(c));
            if is_plain && let Some(old) = old {
                replacements.push((old, token));
            }
        }
        for file in &self.kubeconfigs {
            if let Err(error) = replace_in(file, &replacements) {
                tracing::warn!(
                    "cannot save the new OIDC tokens in {}, so you may have to log in again: {error}",
                    file.display()
                );
            }
        }
    }

    pub async fn credential(&mut self) -> Result<Credential> {
        if self.setting("id-token").ok().and_then(expiry).is_none_or(|expiry| expiry <= Timestamp::now()) {
            let tokens = self.request_tokens().await?;
            self.save(tokens);
        }
        let token = self.setting("id-token")?;
        Credential::from_token(token, expiry(token))
    }
}
