//! From kubeconfig files and kubectl's flags to a client's configuration.

use std::env;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use base64::Engine;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::credentials::Provider;
use super::{Options, proxy};
use crate::pod::text;

/// The files that `KUBECONFIG` lists, if it lists any.
fn listed_files() -> Option<Vec<PathBuf>> {
    let list = env::var_os("KUBECONFIG")?;
    let files: Vec<PathBuf> = env::split_paths(&list).filter(|file| !file.as_os_str().is_empty()).collect();
    (!files.is_empty()).then_some(files)
}

/// The files to merge. As with kubectl, a missing one is an error only if `--kubeconfig` names it.
fn files(options: &Options) -> Result<Vec<PathBuf>> {
    if let Some(file) = &options.kubeconfig {
        return Ok(vec![file.into()]);
    }
    let Some(mut files) = listed_files() else {
        return Ok(env::home_dir().map(|home| home.join(".kube/config")).into_iter().filter(|f| f.exists()).collect());
    };
    files.retain(|file| file.exists());
    ensure!(!files.is_empty() || options.server.is_some(), "none of the kubeconfig files in KUBECONFIG exists");
    Ok(files)
}

fn merged(files: &[PathBuf]) -> Result<Kubeconfig> {
    files.iter().try_fold(Kubeconfig::default(), |merged, file| {
        let mut next = Kubeconfig::read_from(file)
            .map_err(|error| anyhow!("cannot read the kubeconfig {}: {error}", file.display()))?;
        next.current_context.take_if(|name| name.is_empty());
        Ok(merged.merge(next)?)
    })
}

fn context_named(kubeconfig: &Kubeconfig, name: &str) -> Result<Context> {
    if let Some(named) = kubeconfig.contexts.iter().find(|context| context.name == name) {
        return Ok(named.context.clone().unwrap_or_default());
    }
    let known: Vec<&str> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let known = if known.is_empty() { "none".to_owned() } else { text::excerpt(&known.join(", "), 400) };
    bail!("the kubeconfig has no context {}; it has {known}", text::quoted(name))
}

fn server_url(server: &str) -> Result<http::Uri> {
    let url = if server.contains("://") { server.to_owned() } else { format!("https://{server}") };
    url.parse().with_context(|| format!("the server's address {} is not a URL", text::quoted(server)))
}

/// The PEM text that a kubeconfig gives inline or as a file.
pub(super) fn pem(data: Option<&String>, file: Option<&String>) -> Result<Option<Vec<u8>>> {
    match (data.filter(|data| !data.is_empty()), file.filter(|file| !file.is_empty())) {
        (Some(data), _) => {
            let data: String = data.split_whitespace().collect();
            Ok(Some(base64::engine::general_purpose::STANDARD.decode(data).context("its data is not base64")?))
        }
        (None, Some(file)) => Ok(Some(std::fs::read(file).with_context(|| format!("cannot read {file}"))?)),
        (None, None) => Ok(None),
    }
}

/// Built here and not by kube, whose loader refuses a `NO_PROXY` that kubectl takes, such as one that ends in a comma.
fn config_for(cluster: &Cluster, server: &str) -> Result<Config> {
    let mut config = Config::new(server_url(server)?);
    let authority = pem(cluster.certificate_authority_data.as_ref(), cluster.certificate_authority.as_ref());
    if let Some(pem) = authority.context("the kubeconfig's certificate-authority cannot be used")? {
        let roots = CertificateDer::pem_slice_iter(&pem).map(|der| der.map(|der| der.to_vec()));
        config.root_cert = Some(roots.collect::<Result<_, _>>().context("its certificate-authority is not PEM")?);
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name = cluster.tls_server_name.clone().filter(|name| !name.is_empty());
    config.proxy_url = proxy::for_server(&config.cluster_url, cluster.proxy_url.as_deref())?;
    Ok(config)
}

fn apply_flags(options: &Options, user: &mut AuthInfo) {
    if let Some(token) = &options.token {
        user.token = Some(token.as_str().into());
        (user.token_file, user.exec, user.auth_provider) = (None, None, None);
    }
    if options.impersonate.is_some() {
        user.impersonate.clone_from(&options.impersonate);
    }
    if !options.impersonate_groups.is_empty() {
        user.impersonate_groups = Some(options.impersonate_groups.clone());
    }
}

fn in_cluster(options: &Options, has_kubeconfig: bool) -> Result<Config> {
    let mut config = Config::incluster().map_err(|_| {
        if has_kubeconfig {
            anyhow!("the kubeconfig has no current context; give --context")
        } else {
            anyhow!("found no kubeconfig, and podmend is not running in a pod; set KUBECONFIG or --kubeconfig")
        }
    })?;
    apply_flags(options, &mut config.auth_info);
    Ok(config)
}

/// The configuration, and what supplies its credential if that can expire.
pub(super) fn load(options: &Options) -> Result<(Config, Option<Provider>)> {
    let files = files(options)?;
    let kubeconfig = merged(&files)?;
    let context = match options.context.as_ref().or(kubeconfig.current_context.as_ref()) {
        Some(name) => context_named(&kubeconfig, name)?,
        None if options.server.is_some() => Context::default(),
        None => return Ok((in_cluster(options, !files.is_empty())?, None)),
    };
    let cluster = kubeconfig.clusters.into_iter().find(|cluster| cluster.name == context.cluster);
    let cluster = cluster.and_then(|named| named.cluster).unwrap_or_default();
    let Some(server) = options.server.as_ref().or(cluster.server.as_ref()) else {
        bail!("the kubeconfig has no server for the context's cluster {}", text::quoted(&context.cluster));
    };
    let mut config = config_for(&cluster, server)?;
    if let Some(namespace) = context.namespace.filter(|namespace| !namespace.is_empty()) {
        config.default_namespace = namespace;
    }
    let user = kubeconfig.auth_infos.into_iter().find(|user| Some(&user.name) == context.user.as_ref());
    config.auth_info = user.and_then(|named| named.auth_info).unwrap_or_default();
    apply_flags(options, &mut config.auth_info);
    // As with kubectl, `--server http://...` gets no credential, since it would travel in the clear.
    if options.server.is_some() && config.cluster_url.scheme_str() != Some("https") {
        let AuthInfo { impersonate, impersonate_groups, .. } = config.auth_info;
        config.auth_info = AuthInfo { impersonate, impersonate_groups, ..AuthInfo::default() };
    }
    let provider = Provider::take_from(&mut config.auth_info, &cluster, files)?;
    Ok((config, provider))
}
