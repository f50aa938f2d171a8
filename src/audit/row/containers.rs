//! The containers of a row that podmend's changes could stop, and the risk that they do.

use std::collections::HashMap;

use super::{Environment, Row};
use crate::assess::LivePod;
use crate::audit::evidence::{Evidence, Mending, Sightings};
use crate::audit::image::{Contents, Image};
use crate::baseline::Baseline;
use crate::mend::{self, Plan};
use crate::pod::{Pod, text};

/// One container of a workload, with one image.
#[derive(Debug)]
pub struct Mended {
    /// From the last pod that was taken in, which is the template's if there is one.
    pub mending: Mending,
    pub seen: Sightings,
}

impl Mended {
    pub fn evidence(&self, image: &Image, images: &HashMap<Image, Contents>) -> Evidence {
        Evidence::new(&self.mending, &self.seen, image, images.get(image))
    }
}

impl Row {
    /// Takes in the containers of a next pod, with what their live pod shows.
    pub(super) fn take_containers(
        &mut self,
        authored: &Pod,
        plan: &Plan,
        live: Option<(&LivePod, &Pod)>,
        environment: &Environment<'_>,
    ) {
        for mending in Mending::all(authored, plan) {
            let key =
                (mending.container.name.clone(), Image::of(authored, &mending.container.image, environment.nodes));
            let mut seen = self.containers.remove(&key).map(|known| known.seen).unwrap_or_default();
            if let Some((live, pod)) = live {
                seen.take_in(&key.0, live, pod);
            }
            self.containers.insert(key, Mended { mending, seen });
        }
    }

    /// The images whose registries could add to what is known.
    pub fn images_to_ask(&self) -> impl Iterator<Item = &Image> {
        let open = self.containers.iter().filter(|(_, container)| !container.seen.works_as(&container.mending));
        open.map(|((_, image), _)| image)
    }

    pub(super) fn find_start_risks(&mut self, images: &HashMap<Image, Contents>, baseline: &Baseline) {
        let (mut risks, mut notes) = (Vec::new(), Vec::new());
        for ((_, image), container) in &self.containers {
            let evidence = container.evidence(image, images);
            let own = evidence.risks(&container.mending, image);
            let unread = images.get(image).and_then(Contents::unread).filter(|_| own.is_empty() && !evidence.is_proved);
            notes.extend(unread.map(|why| {
                format!("the image {} was not searched for file capabilities: {why}", text::name(&image.name))
            }));
            risks.extend(own);
        }
        if let Some(sample) = self.samples.first() {
            mend::advise(&mut risks, &sample.pod, baseline, &self.namespace);
        }
        risks.into_iter().for_each(|risk| self.find(risk));
        notes.into_iter().for_each(|note| self.note(note));
    }
}
