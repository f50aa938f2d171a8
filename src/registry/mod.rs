//! Asks an image's registry who the image runs as, with the user's own docker credentials.

mod user;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use docker_credential::DockerCredential;
use futures::{StreamExt, stream};
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{ImageIndexEntry, OciDescriptor, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use tokio::io::AsyncReadExt;
use tokio_util::io::{StreamReader, SyncIoBridge};

pub use user::User;

use crate::pod::json;
use crate::{certificates, cluster, text};

const CONCURRENCY: usize = 16;
const MAX_CONFIG: u64 = 4 << 20;
/// The most that is downloaded from one image's layers in search of /etc/passwd.
const MAX_LAYERS: u64 = 512 << 20;

/// How to reach registries.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Registries")]
#[group(id = "registries")]
pub struct Options {
    /// Trust this PEM file's CAs too; may be repeated
    #[arg(long, value_name = "FILE")]
    registry_ca: Vec<PathBuf>,
    /// Ask TO in place of FROM, as in docker.io=mirror.internal/hub; TO may start with http://; may be repeated
    #[arg(long, value_name = "FROM=TO", value_parser = mirror)]
    registry_mirror: Vec<(String, String)>,
    /// The time limit for one image's config, and again for its /etc/passwd
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = humantime::parse_duration)]
    registry_timeout: Duration,
}

fn mirror(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(from, to)| !from.is_empty() && !to.is_empty());
    pair.map(|(from, to)| (from.to_owned(), to.trim_end_matches('/').to_owned())).ok_or("expected FROM=TO")
}

/// An image, for one platform.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Image {
    pub name: String,
    pub os: String,
    pub architecture: String,
}

/// Looks up images.
pub struct Registries {
    options: Options,
    roots: Vec<Certificate>,
}

/// An image whose manifest has been read.
struct Opened {
    client: Client,
    reference: Reference,
    manifest: OciImageManifest,
}

/// The user's credentials for a registry. With none, it is asked anonymously.
async fn credentials(registry: &str) -> RegistryAuth {
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry }.to_owned();
    match tokio::task::spawn_blocking(move || docker_credential::get_credential(&server)).await {
        Ok(Ok(DockerCredential::UsernamePassword(user, password))) => RegistryAuth::Basic(user, password),
        // The registries that hand out identity tokens take them as the password of this user.
        Ok(Ok(DockerCredential::IdentityToken(token))) => {
            RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".to_owned(), token)
        }
        _ => RegistryAuth::Anonymous,
    }
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host).trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

impl Opened {
    async fn blob(&self, blob: &OciDescriptor, limit: u64) -> Result<impl tokio::io::AsyncRead + Unpin + Send + use<>> {
        // A descriptor can name other hosts to download from, and only the registry is to be asked.
        let stream = self.client.pull_blob_stream(&self.reference, blob.digest.as_str()).await?;
        Ok(StreamReader::new(stream).take(limit))
    }

    async fn user(&self) -> Result<User> {
        let mut config = Vec::new();
        self.blob(&self.manifest.config, MAX_CONFIG + 1).await?.read_to_end(&mut config).await?;
        ensure!(config.len() as u64 <= MAX_CONFIG, "its config is past the limit of 4 MiB");
        let config: serde_json::Value = serde_json::from_slice(&config).context("its config is not JSON")?;
        Ok(User::parse(json::string(&config, &["config", "User"])))
    }

    async fn uid(&self, name: &str) -> Result<i64> {
        let mut allowance = MAX_LAYERS;
        for layer in self.manifest.layers.iter().rev() {
            let size = layer.size.unsigned_abs().min(allowance);
            ensure!(allowance > 0, "its layers are past the limit of 512 MiB");
            allowance -= size;
            let reader = SyncIoBridge::new(self.blob(layer, size).await?);
            match tokio::task::spawn_blocking(|| user::passwd_in(reader)).await? {
                Ok(Some(passwd)) => {
                    return user::uid_in(&passwd, name).context("its /etc/passwd does not list the user");
                }
                Ok(None) if allowance > 0 => {}
                Err(error) if allowance > 0 => return Err(error).context("a layer cannot be read"),
                Ok(None) | Err(_) => bail!("its layers are past the limit of 512 MiB"),
            }
        }
        bail!("it has no /etc/passwd")
    }
}

impl Registries {
    pub fn new(options: Options) -> Result<Self> {
        let mut roots = Vec::new();
        for path in &options.registry_ca {
            let found = certificates::pki::certificates(
                &std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
            );
            ensure!(!found.is_empty(), "{} holds no PEM certificate", path.display());
            roots.extend(
                found.into_iter().map(|der| Certificate { encoding: CertificateEncoding::Der, data: der.to_vec() }),
            );
        }
        Ok(Self { options, roots })
    }

    /// Where to ask for an image, and whether to ask without TLS.
    fn locate(&self, image: &str) -> Result<(Reference, bool)> {
        let reference: Reference = image.parse().map_err(|error| anyhow!("its name is not valid: {error}"))?;
        let Some((_, to)) = self.options.registry_mirror.iter().find(|(from, _)| from == reference.registry()) else {
            return Ok((reference, false));
        };
        let path =
            format!("{}/{}", to.trim_start_matches("https://").trim_start_matches("http://"), reference.repository());
        let (host, repository) =
            path.split_once('/').map(|(host, rest)| (host.to_owned(), rest.to_owned())).unwrap_or_default();
        let mirrored = match reference.digest() {
            Some(digest) => Reference::with_digest(host, repository, digest.to_owned()),
            None => Reference::with_tag(host, repository, reference.tag().unwrap_or("latest").to_owned()),
        };
        Ok((mirrored, to.starts_with("http://")))
    }

    /// A client of its own for each image, since a client keeps one platform and one credential for each registry.
    fn client(&self, image: &Image, plain: bool) -> Result<Client> {
        let Image { os, architecture, .. } = image.clone();
        let pick = move |entries: &[ImageIndexEntry]| {
            let fits = |entry: &&ImageIndexEntry| {
                entry
                    .platform
                    .as_ref()
                    .is_some_and(|p| p.os.to_string() == os && p.architecture.to_string() == architecture)
            };
            entries.iter().find(fits).map(|entry| entry.digest.clone())
        };
        Ok(Client::try_from(ClientConfig {
            protocol: if plain { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: self.roots.clone(),
            platform_resolver: Some(Box::new(pick)),
            connect_timeout: Some(self.options.registry_timeout),
            read_timeout: Some(self.options.registry_timeout),
            ..ClientConfig::default()
        })?)
    }

    async fn open(&self, image: &Image) -> Result<Opened> {
        let (reference, plain) = self.locate(&image.name)?;
        let auth = credentials(reference.registry()).await;
        let mut client = self.client(image, plain)?;
        let mut manifest = client.pull_image_manifest(&reference, &auth).await;
        // As with docker, a registry on this machine may do without TLS.
        if !plain && is_loopback(reference.registry()) && matches!(manifest, Err(OciDistributionError::RequestError(_)))
        {
            client = self.client(image, true)?;
            let again = client.pull_image_manifest(&reference, &auth).await;
            if again.is_ok() || !matches!(&manifest, Err(error) if cluster::causes(error).contains("certificate")) {
                manifest = again;
            }
        }
        Ok(Opened { client, manifest: manifest?.0, reference })
    }

    async fn limited<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T, String> {
        let limit = self.options.registry_timeout;
        let late = |_| Err(anyhow!("no answer within {}", humantime::format_duration(limit)));
        let explain = |error: anyhow::Error| text::excerpt(&cluster::causes(error.as_ref()), 300);
        tokio::time::timeout(limit, work).await.unwrap_or_else(late).map_err(explain)
    }

    async fn user(&self, image: &Image) -> User {
        let read = async {
            let opened = self.open(image).await?;
            Ok((opened.user().await?, opened))
        };
        match self.limited(read).await {
            Ok((User::Name { name, group, .. }, opened)) => match self.limited(opened.uid(&name)).await {
                Ok(0) => User::Root,
                uid => User::Name { uid, name, group },
            },
            Ok((user, _)) => user,
            Err(reason) => User::Unknown(reason),
        }
    }

    /// Each image's user. `progress` hears how many are done.
    pub async fn users(&self, images: BTreeSet<Image>, progress: impl Fn(usize)) -> HashMap<Image, User> {
        let look_up = async |image| {
            let user = self.user(&image).await;
            (image, user)
        };
        let users = stream::iter(images).map(look_up).buffer_unordered(CONCURRENCY).enumerate();
        users.inspect(|(index, _)| progress(index + 1)).map(|(_, found)| found).collect().await
    }
}
