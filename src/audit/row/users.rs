//! The containers of a row that declare no user, and the risk that they do not start.

use std::collections::HashMap;

use super::{Environment, Row};
use crate::assess::{LivePod, Verdict};
use crate::audit::evidence::{Basis, Evidence, Undeclared, image_of};
use crate::audit::image::{Image, User};
use crate::baseline::Baseline;
use crate::mend::{self, Plan};
use crate::pod::{Key, List, Place, Pod, text};
use crate::standards::{Finding, Kind};

impl Row {
    /// Takes in the containers that declare no user, with what their live pod shows.
    pub(super) fn take_undeclared(
        &mut self,
        authored: &Pod,
        plan: &Plan,
        live: Option<(&LivePod, &Pod)>,
        environment: &Environment<'_>,
    ) {
        for (place, container) in plan.pod.containers() {
            let is_for_it =
                |change: &&mend::Change| change.field.container_name().is_none_or(|name| name == container.name);
            let is_assumed = plan.changes.iter().filter(is_for_it).any(|change| change.assumed);
            let is_declared = plan.pod.declares_user(place) || plan.pod.runs_as_non_root(place) && !is_assumed;
            if container.is_removed || matches!(place, Place::Container(List::Ephemeral, _)) || is_declared {
                continue;
            }
            let basis = match (plan.unverified.contains(&container.name), is_assumed) {
                (true, _) => Basis::Enforcement,
                (false, true) => Basis::Assumption,
                (false, false) => Basis::None,
            };
            let field = plan.pod.field(place, &Key::of(plan.pod.user_field())).to_string();
            let key = (container.name.clone(), image_of(authored, &container.image, environment.nodes));
            let entry =
                self.undeclared.entry(key).or_insert(Undeclared { field, basis, reported: None, has_started: false });
            if let Some((live, pod)) = live
                && let Some(place) = pod.find(&container.name).filter(|place| !pod.declares_user(*place))
            {
                entry.reported =
                    live.reported_user(&container.name).map(|user| (user.uid, user.gid)).or(entry.reported);
                entry.has_started |= pod.runs_as_non_root(place) && live.has_started(&container.name);
            }
        }
    }

    /// The images whose user is still to be found.
    pub fn images_to_ask(&self, for_suggestions: bool) -> impl Iterator<Item = &Image> {
        let matters = move |container: &Undeclared| container.basis != Basis::None || for_suggestions;
        let asked = self.undeclared.iter().filter(move |(_, container)| matters(container) && container.needs_image());
        asked.map(|((_, image), _)| image)
    }

    pub(super) fn find_user_risks(&mut self, users: &HashMap<Image, User>, baseline: &Baseline) {
        let mut risks = Vec::new();
        for ((name, image), container) in self.undeclared.iter().filter(|_| self.verdict != Verdict::Blocked) {
            let evidence = Evidence::new(Some(container), image, users.get(image));
            let message = match (container.basis, evidence.starts()) {
                (Basis::Enforcement, None | Some(false)) => evidence.risk(image),
                (Basis::Assumption, Some(false)) => {
                    format!("assumeNonRoot is wrong for {}, which {}", text::name(name), evidence.risk(image))
                }
                _ => continue,
            };
            risks.push(
                Finding::new(Kind::Risk, &container.field, message, evidence.remedy(image)).caused_by(Some(name)),
            );
        }
        if let Some(sample) = self.samples.first() {
            mend::advise(&mut risks, &sample.pod, baseline, &self.namespace);
        }
        risks.into_iter().for_each(|risk| self.find(risk));
    }
}
