//! The containers of a row that podmend's changes could stop, and the risk that they do.

use std::collections::HashMap;

use super::{Environment, Row};
use crate::assess::LivePod;
use crate::audit::evidence::{Evidence, Mending, Sightings};
use crate::audit::image::{Contents, Image};
use crate::baseline::Baseline;
use crate::mend::{self, Plan};
use crate::pod::{Pod, text};
use crate::standards::{Finding, Kind};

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
            self.containers.insert(key, Box::new(Mended { mending, seen }));
        }
    }

    /// The images whose registries could add to what is known.
    pub fn images_to_ask(&self) -> impl Iterator<Item = &Image> {
        let open = self.containers.iter().filter(|(_, container)| !container.seen.works_as(&container.mending));
        open.map(|((_, image), _)| image)
    }

    /// Whether a field is withheld only because admission cannot see what the evidence shows: that it does no harm.
    pub fn is_withheld_from_non_root(&self, finding: &Finding) -> bool {
        let is_for_it = |name: &&String| finding.container.as_ref().is_none_or(|only| only == *name);
        let mut containers = self.containers.keys().map(|(name, _)| name).filter(is_for_it).peekable();
        finding.kind == Kind::Withheld
            && !self.may_not_start(finding.container.as_deref())
            && containers.peek().is_some()
            && containers.all(|name| self.known_non_root.contains(name))
    }

    /// Whether a risk has been found for this container, or with `None` for any.
    pub fn may_not_start(&self, container: Option<&str>) -> bool {
        let is_for_it = |risk: &Finding| container.is_none() || risk.container.as_deref() == container;
        self.findings.iter().any(|finding| finding.kind == Kind::Risk && is_for_it(finding))
    }

    /// Why its next pod may not run. A failure of a pod that was mended differently says nothing about that.
    pub fn risks_of_next_pod(&self, images: &HashMap<Image, Contents>) -> Vec<Finding> {
        if !self.has_start_failure {
            return self.findings.iter().filter(|finding| finding.kind == Kind::Risk).cloned().collect();
        }
        let risks = |((_, image), container): (&(String, Image), &Box<Mended>)| {
            container.evidence(image, images).risks(&container.mending, image)
        };
        self.containers.iter().flat_map(risks).collect()
    }

    pub(super) fn find_start_risks(&mut self, images: &HashMap<Image, Contents>, baseline: &Baseline) {
        let (mut risks, mut notes) = (Vec::new(), Vec::new());
        for ((name, image), container) in &self.containers {
            let evidence = container.evidence(image, images);
            let own = evidence.risks(&container.mending, image);
            let unread = images.get(image).and_then(Contents::unread).filter(|_| own.is_empty() && !evidence.is_proved);
            notes.extend(unread.map(|why| {
                format!("the image {} was not searched for file capabilities: {why}", text::name(&image.name))
            }));
            if own.is_empty() && (evidence.is_proved || evidence.identity.starts() == Some(true)) {
                self.known_non_root.push(name.clone());
            }
            risks.extend(own);
        }
        if let Some(sample) = self.samples.first() {
            mend::advise(&mut risks, &sample.pod, baseline, &self.namespace);
        }
        risks.into_iter().for_each(|risk| self.find(risk));
        notes.into_iter().for_each(|note| self.note(note));
    }
}
