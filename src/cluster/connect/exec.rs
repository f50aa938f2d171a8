//! Runs a kubeconfig's exec credential plugin.

use std::io::{IsTerminal, stdin};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

use super::credentials::Credential;

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

fn command(program: &str, plugin: &ExecConfig) -> Command {
    // Standard input may hold the manifests, so the plugin gets it only if it is a terminal.
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && stdin().is_terminal();
    let mut info =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &plugin.cluster {
        info["spec"]["cluster"] = json!(cluster);
    }
    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit());
    command
}

/// Runs the plugin, and waits for as long as it takes the user to log in.
pub(super) fn run(plugin: &ExecConfig) -> Result<Credential> {
    let program = plugin.command.as_deref().context("the kubeconfig's exec plugin has no command")?;
    let output = command(program, plugin).output().map_err(|error| {
        let hint = plugin.install_hint.as_deref().map(|hint| format!(". {}", hint.trim())).unwrap_or_default();
        anyhow!("cannot run the kubeconfig's exec plugin {program}: {error}{hint}")
    })?;
    ensure!(output.status.success(), "the kubeconfig's exec plugin {program} failed with {}", output.status);
    // The parser's error is left out, since it can quote the credential.
    let ExecCredential { status } = serde_saphyr::from_slice(&output.stdout)
        .map_err(|_| anyhow!("the kubeconfig's exec plugin {program} did not print an ExecCredential with a status"))?;

    let present = |text: Option<String>| text.filter(|text| !text.is_empty());
    let mut credential = match present(status.token) {
        Some(token) => Credential::from_token(&token, None)?,
        None => Credential::default(),
    };
    credential.certificate = present(status.client_certificate_data).zip(status.client_key_data);
    ensure!(credential != Credential::default(), "the kubeconfig's exec plugin {program} gave no token or certificate");
    Ok(Credential { expires: status.expiration_timestamp, ..credential })
}
