//! Credentials that expire, and where new ones come from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, Cluster, ExecConfig};

use super::exec;
use super::oidc::Oidc;

/// How often a token file is read again, as in client-go.
const TOKEN_FILE_PERIOD: SignedDuration = SignedDuration::from_mins(1);

/// A bearer token, a client certificate, or both.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Credential {
    /// The value of the `Authorization` header.
    pub bearer: Option<HeaderValue>,
    /// The certificate and its key, as PEM.
    pub certificate: Option<(String, String)>,
    pub expires: Option<Timestamp>,
}

impl Credential {
    pub fn from_token(token: &str, expires: Option<Timestamp>) -> Result<Self> {
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .context("the token contains a character that is not valid in a bearer token")?;
        bearer.set_sensitive(true);
        Ok(Self { bearer: Some(bearer), certificate: None, expires })
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= Timestamp::now())
    }

    pub fn add_certificate_to(&self, user: &mut AuthInfo) {
        if let Some((certificate, key)) = &self.certificate {
            user.client_certificate_data = Some(STANDARD.encode(certificate));
            user.client_key_data = Some(STANDARD.encode(key).into());
        }
    }
}

/// What gives a new credential.
pub(super) enum Provider {
    TokenFile(String),
    Exec(Box<ExecConfig>),
    Oidc(Oidc),
}

impl Provider {
    /// Takes the provider out of a kubeconfig's user, so that kube does not run it too.
    pub fn take_from(user: &mut AuthInfo, cluster: &Cluster, kubeconfigs: Vec<PathBuf>) -> Result<Option<Self>> {
        let exec = user.exec.take();
        // As in client-go, the file comes first, and a `token` beside it stands in while there is no such file.
        let is_usable = |file: &String| !file.is_empty() && (user.token.is_none() || Path::new(file).exists());
        if let Some(file) = user.token_file.take().filter(is_usable) {
            user.token = None;
            return Ok(Some(Self::TokenFile(file)));
        }
        if let Some(provider) = user.auth_provider.take_if(|provider| provider.name == "oidc") {
            return Ok(Some(Self::Oidc(Oidc { settings: provider.config, kubeconfigs })));
        }
        // As in client-go, a credential that is written in the kubeconfig makes the plugin unnecessary.
        let written = [&user.username, &user.client_certificate, &user.client_certificate_data];
        if user.token.is_some() || written.iter().any(|field| field.is_some()) {
            return Ok(None);
        }
        let Some(mut exec) = exec else {
            return Ok(None);
        };
        exec.cluster = exec.provide_cluster_info.then(|| cluster.try_into()).transpose()?;
        Ok(Some(Self::Exec(Box::new(exec))))
    }

    pub async fn credential(&mut self) -> Result<Credential> {
        match self {
            Self::TokenFile(file) => {
                let token = std::fs::read_to_string(&file).with_context(|| format!("cannot read the tokenFile {file}"));
                Credential::from_token(&token?, Some(Timestamp::now() + TOKEN_FILE_PERIOD))
            }
            Self::Exec(plugin) => {
                let plugin = plugin.clone();
                tokio::task::spawn_blocking(move || exec::run(&plugin)).await?
            }
            Self::Oidc(oidc) => oidc.credential().await.context("cannot refresh the kubeconfig's OIDC token"),
        }
    }
}
