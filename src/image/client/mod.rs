//! Asks an image's registry who the image runs as and what it needs, with the user's own docker credentials.

mod layer;
mod manifest;
mod repository;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};
use oci_spec::distribution::Reference;
use tokio::sync::{OnceCell, Semaphore};

use super::files::Files;
use super::{Contents, Image};
use crate::http_client::{is_loopback, read_certificates};
use crate::pod::text;
use manifest::{Layers, Reader};
use repository::Client;

const CONCURRENCY: usize = 16;
/// How many images have their layers read at once. More would only share the bandwidth, and all run out of time.
const LAYER_CONCURRENCY: usize = 4;

/// How to reach registries.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Registries")]
#[group(id = "registries")]
pub struct Options {
    /// Trust this PEM file's CAs too; may be repeated
    #[arg(long, value_name = "FILE")]
    registry_ca: Vec<PathBuf>,
    /// Use the mirror TO for FROM, as in docker.io=mirror.internal/hub; TO may start with http://; may be repeated
    #[arg(long, value_name = "FROM=TO", value_parser = mirror)]
    registry_mirror: Vec<(String, String)>,
    /// The time limit for reading one image's config, and separately for reading its layers
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = humantime::parse_duration)]
    registry_timeout: Duration,
}

fn mirror(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(from, to)| !from.is_empty() && !to.is_empty());
    pair.map(|(from, to)| (from.to_owned(), to.trim_end_matches('/').to_owned())).ok_or("expected FROM=TO")
}

/// How much of an image to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Config,
    /// Its files too.
    Layers,
}

/// Looks up images.
pub struct Registries {
    options: Options,
    roots: Vec<reqwest::Certificate>,
    client: OnceCell<Client>,
    layers: Layers,
    downloads: Semaphore,
}

impl Registries {
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self {
            roots: read_certificates(&options.registry_ca)?,
            options,
            client: OnceCell::new(),
            layers: Layers::default(),
            downloads: Semaphore::new(LAYER_CONCURRENCY),
        })
    }

    /// Made on first use, since loading the system's CAs is slow and `--offline` needs none.
    async fn client(&self) -> Result<&Client> {
        self.client.get_or_try_init(async || Client::new(self.roots.clone(), self.options.registry_timeout)).await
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

    async fn open(&self, image: &Image) -> Result<Reader<'_>> {
        let (client, (location, plain)) = (self.client().await?, self.locate(&image.name)?);
        let host = location.resolve_registry();
        let reference = location.digest().or(location.tag()).unwrap_or("latest");
        let open = |scheme| Reader::open(client.repository(host, location.repository(), scheme), reference, image);
        match open(if plain { "http" } else { "https" }).await {
            // As with docker, a registry on this machine may do without TLS.
            Err(error) if !plain && is_loopback(host) && error.is::<reqwest::Error>() => {
                let has_tls = text::causes(error.as_ref()).contains("certificate");
                open("http").await.map_err(|without_tls| if has_tls { error } else { without_tls })
            }
            other => other,
        }
    }

    async fn limited<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T, String> {
        let limit = self.options.registry_timeout;
        let late = |_| Err(anyhow!("no answer within {}", humantime::format_duration(limit)));
        let explain = |error: anyhow::Error| text::excerpt(&text::causes(error.as_ref()), 300);
        tokio::time::timeout(limit, work).await.unwrap_or_else(late).map_err(explain)
    }

    async fn read(&self, image: &Image, depth: Depth) -> Contents {
        let config = async {
            let mut reader = self.open(image).await?;
            Ok((reader.config().await?, reader))
        };
        let (config, mut reader) = match self.limited(config).await {
            Ok(read) => read,
            Err(reason) => return Contents::unknown(reason),
        };
        let mut files = Files::default();
        // A Windows image has no /etc/passwd and no file capabilities.
        if depth == Depth::Layers && !image.is_windows() {
            let _turn = self.downloads.acquire().await;
            files.unread = self.limited(reader.layers(&self.layers, &mut files.layers)).await.err();
        }
        Contents::new(&config, files)
    }

    /// What the registries have for these images.
    pub async fn contents(&self, images: BTreeSet<Image>, depth: Depth) -> HashMap<Image, Contents> {
        let total = images.len();
        let look_up = async |image| {
            let contents = self.read(&image, depth).await;
            (image, contents)
        };
        let found = stream::iter(images).map(look_up).buffer_unordered(CONCURRENCY).enumerate();
        found
            .inspect(|(index, _)| tracing::info!("reading images: {} of {total}", index + 1))
            .map(|(_, found)| found)
            .collect()
            .await
    }
}
