//! Chooses the next settings to try, from what the kubelet and the log say about the last.

use std::collections::BTreeMap;

use super::progress::Failure;
use crate::image::Image;
use crate::needs::log::{has_any, need_in, path_in};
use crate::needs::{Fact, Need, Needs, SOME_UID, Source, is_scratch};
use crate::pod::writable::is_within;
use crate::pod::{Pod, text};

/// The settings of one container, as they stand.
#[derive(Debug, Clone)]
pub struct Settings {
    pub image: Image,
    pub facts: Vec<Fact>,
    /// The UIDs that have not been tried, the best first.
    other_users: Vec<i64>,
    /// Where a new replica has a new volume, and whether anyone may write to that.
    pub(super) new_volumes: Vec<(String, bool)>,
}

/// The settings of a pod's containers.
#[derive(Debug, Clone, Default)]
pub struct Search {
    pub by_container: BTreeMap<String, Settings>,
    /// Whether a copy has to show that it restarts with the modes that an `fsGroup` gives its files.
    pub tries_wider_modes: bool,
    /// What was added because of a log, in order, with the container.
    added: Vec<(String, Need)>,
}

impl Settings {
    /// Has the writable path that holds a file filled from the image. Returns whether that is a change.
    fn copy_files(&mut self, file: &str) -> bool {
        self.facts.iter_mut().any(|fact| match &mut fact.need {
            Need::WritablePath { path, copy } if is_within(file, path) => !std::mem::replace(copy, true),
            _ => false,
        })
    }

    /// Moves a writable path up to its parent, for a program that insists on creating it. Returns whether it has.
    fn widen(&mut self, existing: &str) -> bool {
        let is_it = |fact: &&mut Fact| matches!(&fact.need, Need::WritablePath { path, .. } if path == existing);
        let parent = existing.rsplit_once('/').and_then(|(parent, _)| Need::writable_path(parent, true));
        self.facts.iter_mut().find(is_it).zip(parent).map(|(fact, parent)| fact.need = parent).is_some()
    }

    fn next_user(&mut self) -> bool {
        if self.other_users.is_empty() {
            return false;
        }
        let uid = self.other_users.remove(0);
        self.facts.retain(|fact| !matches!(fact.need, Need::User { .. }));
        self.facts.insert(0, Fact::tried_user(uid));
        true
    }
}

impl Search {
    /// Begins with what the other evidence says about a container.
    pub fn add(&mut self, name: &str, image: &Image, needs: Needs) {
        let Needs { unmet, other_users, new_volumes, losses, .. } = needs;
        self.tries_wider_modes |= losses.iter().any(|loss| loss.problem().can_be_tried());
        let settings = Settings { image: image.clone(), facts: unmet, other_users, new_volumes };
        self.by_container.insert(name.to_owned(), settings);
    }

    /// The needs of each container that has any.
    pub(super) fn needs(&self) -> impl Iterator<Item = (&str, Vec<&Need>)> {
        let with_needs = self.by_container.iter().filter(|(_, settings)| !settings.facts.is_empty());
        with_needs.map(|(name, settings)| (name.as_str(), settings.facts.iter().map(|fact| &fact.need).collect()))
    }

    /// Changes the settings so that they may get past a failure of `pod`. Returns whether anything is left to try.
    pub fn adapt(&mut self, failure: &Failure, pod: &Pod) -> bool {
        let failed = failure.container.as_ref().and_then(|name| pod.container(pod.find(name)?));
        let Some(container) = failed else { return false };
        let lines = || failure.reason.lines().chain(failure.log.lines().rev());
        let Some(settings) = self.by_container.get_mut(&container.name) else { return false };
        if has_any(&failure.reason, &["runasnonroot"]) {
            settings.other_users.push(SOME_UID);
            return settings.next_user();
        }
        let is_new = |(_, need): &(&str, Need)| settings.facts.iter().all(|fact| fact.need.key() != need.key());
        if let Some((line, need)) = lines().filter_map(|line| Some((line, need_in(line, container)?))).find(is_new) {
            let reason = format!("a trial failed with {}", text::quoted(&text::clipped(line.trim(), 200)));
            self.added.push((container.name.clone(), need.clone()));
            settings.facts.push(Fact::new(need, reason, Source::Workload));
            return true;
        }
        let paths_with = |words: &'static [&str]| lines().filter(|line| has_any(line, words)).filter_map(path_in);
        paths_with(&["file exists", "eexist"]).any(|path| settings.widen(path))
            || paths_with(&["no such file or directory"]).any(|path| is_scratch(path) && settings.copy_files(path))
            || settings.next_user()
    }

    /// Takes the earliest addition that has not been shown to be needed, and returns the settings without it.
    ///
    /// The last addition made the pod start. What the other evidence asks for stays, since a trial does no real work.
    pub fn without_next_addition(&mut self) -> Option<Self> {
        let (name, need) = (self.added.len() > 1).then(|| self.added.remove(0))?;
        let mut smaller = self.clone();
        smaller.by_container.get_mut(&name)?.facts.retain(|fact| fact.need.key() != need.key());
        Some(smaller)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::needs::phrase;
    use crate::pod::from_yaml;

    fn search() -> Search {
        let image = Image { name: "app".to_owned(), os: "linux".to_owned(), architecture: "amd64".to_owned() };
        let settings = Settings { image, facts: Vec::new(), other_users: vec![7], new_volumes: Vec::new() };
        Search { by_container: [("app".to_owned(), settings)].into(), ..Search::default() }
    }

    fn adapt(search: &mut Search, log: &str) -> Option<String> {
        let pod = from_yaml("spec: {containers: [{name: app, volumeMounts: [{name: data, mountPath: /data}]}]}");
        let failure = Failure { container: Some("app".to_owned()), log: log.to_owned(), ..Failure::default() };
        search.adapt(&failure, &pod).then(|| phrase(&search.by_container["app"].facts))
    }

    #[test]
    fn each_kind_of_complaint_leads_to_its_settings() {
        for (log, settings) in [
            (
                r#"nginx: [emerg] mkdir() "/var/cache/nginx/temp" failed (13: Permission denied)"#,
                "the writable path /var/cache/nginx",
            ),
            ("/entry.sh: line 3: can't create /app/www/x: Permission denied", "the writable path /app/www with `copy`"),
            ("mkdir: cannot create directory ‘/var/app’: Read-only file system", "the writable path /var/app"),
            ("bind() to 0.0.0.0:80 failed (13: Permission denied)", "the sysctl net.ipv4.ip_unprivileged_port_start=0"),
            ("exec /usr/bin/proxy: operation not permitted", "the capability NET_BIND_SERVICE"),
            ("open /data/file: permission denied", "`runAsUser: 7`"),
            ("open /proc/sys/vm/x: permission denied", "`runAsUser: 7`"),
        ] {
            assert_eq!(adapt(&mut search(), log).as_deref(), Some(settings), "{log}");
        }
    }

    #[test]
    fn the_narrowest_directory_comes_first_and_its_parent_only_if_the_program_insists_on_creating_it() {
        let mut search = search();
        let narrow = adapt(&mut search, "mkdir: can't create directory '/var/log/app': Permission denied");
        assert_eq!(narrow.unwrap(), "the writable path /var/log/app");
        let wide = adapt(&mut search, "mkdir: can't create directory '/var/log/app': File exists");
        assert_eq!(wide.unwrap(), "the writable path /var/log with `copy`");
    }

    #[test]
    fn the_search_ends_when_nothing_new_is_left_and_then_questions_its_earlier_additions() {
        let mut search = search();
        let found =
            ["open /run/a: permission denied", "listen: permission denied", "listen: permission denied", "oops"];
        assert_eq!(found.map(|log| adapt(&mut search, log).is_some()), [true, true, true, false]);
        let smaller = search.without_next_addition().unwrap();
        assert!(!phrase(&smaller.by_container["app"].facts).contains("/run"));
        assert!(search.without_next_addition().is_none());
    }
}
