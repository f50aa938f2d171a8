//! Chooses the next settings to try, from what the kubelet and the log say about the last.

use std::collections::BTreeMap;

use super::progress::Failure;
use crate::image::Image;
use crate::needs::{Fact, Need, Needs, SOME_UID, is_scratch};
use crate::pod::writable::is_within;
use crate::pod::{Container, Pod, text};

/// The settings of one container, as they stand.
#[derive(Debug, Clone)]
pub struct Settings {
    pub image: Image,
    pub facts: Vec<Fact>,
    /// The UIDs that have not been tried, the best first.
    other_users: Vec<i64>,
}

/// The settings of a pod's containers.
#[derive(Debug, Clone, Default)]
pub struct Search {
    pub by_container: BTreeMap<String, Settings>,
    /// What was added because of a log, in order, with the container.
    added: Vec<(String, Need)>,
}

fn has_any(line: &str, words: &[&str]) -> bool {
    let line = line.to_lowercase();
    words.iter().any(|word| line.contains(word))
}

/// The last absolute path in a line. One at its very start is the name of the program that complains.
fn path_in(line: &str) -> Option<&str> {
    let words = line.split(|c: char| c.is_whitespace() || "\"'`‘’(),:;".contains(c));
    words.skip(1).filter(|word| word.starts_with('/')).last().map(|path| path.trim_end_matches(['/', '.']))
}

/// The writable path that would have let a write to this path succeed.
fn folder_for(line: &str, path: &str) -> Option<Need> {
    let parent = path.rsplit_once('/')?.0;
    // A new folder right below / or /var gets a volume itself, since a copy of all around it would be too much.
    let is_new_folder = has_any(line, &["mkdir", "create directory"]) && parent.matches('/').count() <= 1;
    if is_new_folder && !is_scratch(parent) {
        return Need::writable_path(path, false);
    }
    Need::writable_path(parent, !is_scratch(parent))
}

/// What one line of a failed container's log or status asks for.
pub fn need_in(line: &str, container: &Container) -> Option<Need> {
    let is_denied = has_any(line, &["permission denied", "eacces"]);
    if has_any(line, &["operation not permitted"]) && has_any(line, &["exec"]) {
        return Some(Need::BindCapability);
    }
    if !is_denied && !has_any(line, &["read-only file system", "erofs"]) {
        return None;
    }
    match path_in(line) {
        Some(path) if container.mount_over(path).is_some() => None,
        Some(path) => folder_for(line, path),
        None => has_any(line, &["bind", "listen", "socket"]).then_some(Need::LowPort(1023)),
    }
}

impl Settings {
    /// Changes whether a writable path is filled from the image. Returns whether there was such a path to change.
    fn set_copy(&mut self, within: &str, wanted: bool) -> bool {
        self.facts.iter_mut().any(|fact| match &mut fact.need {
            Need::WritablePath { path, copy } if is_within(within, path) => std::mem::replace(copy, wanted) != wanted,
            _ => false,
        })
    }

    fn next_user(&mut self) -> bool {
        if self.other_users.is_empty() {
            return false;
        }
        let uid = self.other_users.remove(0);
        self.facts.retain(|fact| !matches!(fact.need, Need::User { .. }));
        self.facts.insert(0, Fact::new(Need::User { uid, gid: None }, format!("it started as UID {uid} in a trial")));
        true
    }
}

impl Search {
    /// Begins with what the other evidence says about a container.
    pub fn add(&mut self, name: &str, image: &Image, needs: Needs) {
        let settings = Settings { image: image.clone(), facts: needs.unmet, other_users: needs.other_users };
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
        let is_missing = |line: &&str| has_any(line, &["no such file or directory"]);
        if let Some(path) = container.copied_path() {
            // Only a folder that the image does not have can do without the copy. Otherwise its files would be hidden.
            let settings = pod.copied_for(&container.name).and_then(|target| self.by_container.get_mut(&target.name));
            return failure.log.lines().any(|line| is_missing(&line))
                && settings.is_some_and(|settings| settings.set_copy(path, false));
        }
        let Some(settings) = self.by_container.get_mut(&container.name) else { return false };
        if has_any(&failure.reason, &["runasnonroot"]) {
            settings.other_users.push(SOME_UID);
            return settings.next_user();
        }
        let is_new = |(_, need): &(&str, Need)| settings.facts.iter().all(|fact| fact.need.key() != need.key());
        if let Some((line, need)) = lines().filter_map(|line| Some((line, need_in(line, container)?))).find(is_new) {
            let reason = format!("a trial failed with {}", text::quoted(&text::clipped(line.trim(), 200)));
            self.added.push((container.name.clone(), need.clone()));
            settings.facts.push(Fact::new(need, reason));
            return true;
        }
        let mut missing = lines().filter(is_missing).filter_map(path_in).filter(|path| is_scratch(path));
        missing.any(|path| settings.set_copy(path, true)) || settings.next_user()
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
        Search {
            by_container: [("app".to_owned(), Settings { image, facts: Vec::new(), other_users: vec![7] })].into(),
            added: Vec::new(),
        }
    }

    fn adapt(search: &mut Search, log: &str) -> Option<String> {
        let pod = from_yaml("spec: {containers: [{name: app, volumeMounts: [{name: data, mountPath: /data}]}]}");
        let failure = Failure { container: Some("app".to_owned()), reason: String::new(), log: log.to_owned() };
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
