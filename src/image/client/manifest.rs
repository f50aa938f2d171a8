//! Reads one image: its manifest, its config and its layers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use futures::TryStreamExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;
use tokio::sync::OnceCell;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::layer;
use super::repository::Repository;
use crate::http_client::body;
use crate::image::Image;
use crate::image::files::Layer;

/// The largest manifest, and the largest config.
const MAX_DOCUMENT: usize = 4 << 20;
/// The most that is downloaded from one image's layers.
const MAX_LAYERS: u64 = 512 << 20;
/// The most manifests and indexes that are read for one image.
const MAX_MANIFESTS: usize = 16;
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

/// An image's manifest, or an index of manifests.
#[derive(Deserialize)]
struct Manifest {
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
    size: u64,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    os: String,
    architecture: String,
}

type Slot = Arc<OnceCell<Arc<Layer>>>;

/// The layers that have been read or are being read, by the registry's host and the digest.
#[derive(Default)]
pub(super) struct Layers(Mutex<HashMap<[String; 2], Slot>>);

impl Layers {
    fn slot(&self, host: &str, digest: &str) -> Slot {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slots.entry([host, digest].map(str::to_owned)).or_default().clone()
    }
}

async fn download(repository: &mut Repository<'_>, layer: &Descriptor) -> Result<Arc<Layer>> {
    // A descriptor can name other hosts to download from, and only the registry is to be asked.
    let response = repository.get(&path("blobs", &layer.digest)?, "*/*").await?;
    let stream = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other));
    let reader = SyncIoBridge::new(Box::pin(stream.take(layer.size)));
    Ok(tokio::task::spawn_blocking(|| layer::read(reader)).await?.context("a layer cannot be read")?.into())
}

/// An image whose manifest has been read.
pub(super) struct Reader<'a> {
    repository: Repository<'a>,
    config: Descriptor,
    layers: Vec<Descriptor>,
}

/// The path of a manifest or a blob. The reference can come from the registry, so it must not leave its segment.
fn path(collection: &str, reference: &str) -> Result<String> {
    let is_valid = reference.chars().all(|c| c.is_ascii_alphanumeric() || "-._:+".contains(c)) && reference != "..";
    ensure!(is_valid, "its manifest has a digest that is not valid");
    Ok(format!("{collection}/{reference}"))
}

/// Gets a manifest or a config, and checks it against its digest if it was asked for by one.
async fn document<T: DeserializeOwned>(repository: &mut Repository<'_>, what: &str, reference: &str) -> Result<T> {
    let (collection, accept) = if what == "manifest" { ("manifests", MANIFEST_TYPES) } else { ("blobs", "*/*") };
    let response = repository.get(&path(collection, reference)?, accept).await?;
    let bytes = body(response, MAX_DOCUMENT).await?;
    let bytes = bytes.with_context(|| format!("its {what} exceeds the limit of 4 MiB"))?;
    if let Some(expected) = reference.strip_prefix("sha256:") {
        let actual: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(actual == expected, "its {what} does not match its digest");
    }
    serde_json::from_slice(&bytes).with_context(|| format!("its {what} is not valid"))
}

impl<'a> Reader<'a> {
    /// Reads the manifest at a tag or a digest, for the image's platform.
    pub async fn open(mut repository: Repository<'a>, reference: &str, image: &Image) -> Result<Self> {
        // An index can hold indexes, so these are the references still to be tried, the best last.
        let mut candidates = vec![reference.to_owned()];
        for _ in 0..MAX_MANIFESTS {
            let Some(reference) = candidates.pop() else { break };
            let manifest: Manifest = document(&mut repository, "manifest", &reference).await?;
            let Some(index) = manifest.manifests else {
                let config = manifest.config.context("its manifest names no config")?;
                return Ok(Self { repository, config, layers: manifest.layers.unwrap_or_default() });
            };
            let fits = |platform: &Platform| platform.os == image.os && platform.architecture == image.architecture;
            // As for containerd, an entry with no platform fits any, and comes after one that names this one.
            let mut entries: Vec<_> =
                index.into_iter().filter(|entry| entry.platform.as_ref().is_none_or(fits)).collect();
            entries.sort_by_key(|entry| entry.platform.is_none());
            candidates.extend(entries.into_iter().rev().map(|entry| entry.digest));
        }
        bail!("it has no variant for {}/{}", image.os, image.architecture)
    }

    /// The member `config` of its config, which has USER, ENTRYPOINT and their like.
    pub async fn config(&mut self) -> Result<Value> {
        let config: Value = document(&mut self.repository, "config", &self.config.digest).await?;
        Ok(config["config"].clone())
    }

    /// Appends its layers to `read`, the highest first. Those before an error or a timeout stay there.
    pub async fn layers(&mut self, known: &Layers, read: &mut Vec<Arc<Layer>>) -> Result<()> {
        self.repository.restart_clock();
        let mut allowance = MAX_LAYERS;
        for layer in self.layers.iter().rev() {
            allowance = allowance.checked_sub(layer.size).context("its layers exceed the limit of 512 MiB")?;
            let slot = known.slot(self.repository.host(), &layer.digest);
            read.push(slot.get_or_try_init(|| download(&mut self.repository, layer)).await?.clone());
        }
        Ok(())
    }
}
