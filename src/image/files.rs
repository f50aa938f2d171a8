//! The files of an image that tell who it runs as, looked up through its layers.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::{Script, is_id};

/// The most symbolic links that one path may lead through.
const MAX_LINKS: usize = 40;

/// What is kept of one file.
#[derive(Debug, PartialEq, Eq)]
pub enum Entry {
    Folder {
        uid: i64,
        gid: i64,
    },
    /// A link, with its target.
    Link(String),
    /// An executable file, with the mask of the capabilities that it must have to be run.
    Program {
        capabilities: u64,
    },
    Script(Box<Script>),
    /// The text of /etc/passwd.
    Passwd(String),
    /// The layer deletes what the lower ones have here.
    Deleted,
}

/// What is kept of one layer, by absolute path.
#[derive(Debug, Default)]
pub struct Layer {
    pub entries: HashMap<String, Entry>,
    /// The folders whose contents in lower layers it hides.
    pub opaque: HashSet<String>,
}

impl Layer {
    fn hides(&self, path: &str) -> bool {
        let mut parents = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
        parents.any(|parent| self.opaque.contains(parent) || self.entries.get(parent) == Some(&Entry::Deleted))
    }
}

/// An image's layers.
#[derive(Debug, Default)]
pub struct Files {
    /// The highest first.
    pub layers: Vec<Arc<Layer>>,
    /// Why the layers below those were not read.
    pub unread: Option<String>,
}

impl Files {
    fn entry(&self, path: &str) -> Option<&Entry> {
        let layer = self.layers.iter().find(|layer| layer.entries.contains_key(path) || layer.hides(path))?;
        layer.entries.get(path).filter(|entry| **entry != Entry::Deleted)
    }

    /// What is at an absolute path, through any links.
    pub fn find(&self, path: &str) -> Option<&Entry> {
        let mut rest = path.split('/').collect::<VecDeque<_>>();
        let mut reached = Vec::new();
        let mut links = 0;
        let joined = |parts: &[&str]| parts.iter().flat_map(|part| ["/", part]).collect::<String>();
        while let Some(part) = rest.pop_front() {
            match part {
                "" | "." => continue,
                ".." => drop(reached.pop()),
                name => reached.push(name),
            }
            if let Some(Entry::Link(target)) = self.entry(&joined(&reached)) {
                links += 1;
                if links > MAX_LINKS {
                    return None;
                }
                reached.truncate(if target.starts_with('/') { 0 } else { reached.len().saturating_sub(1) });
                target.rsplit('/').for_each(|part| rest.push_front(part));
            }
        }
        self.entry(&joined(&reached))
    }

    /// Whether its /etc/passwd has been read, and has no user with that UID.
    pub fn lacks_uid(&self, uid: i64) -> bool {
        let has_it = |line: &str| line.split(':').nth(2).and_then(|id| id.parse().ok()) == Some(uid);
        matches!(self.find("/etc/passwd"), Some(Entry::Passwd(passwd)) if !passwd.lines().any(has_it))
    }

    /// A user's UID and GID, or why they are not known.
    pub fn user(&self, name: &str) -> Result<(i64, Option<i64>), String> {
        let Some(Entry::Passwd(passwd)) = self.find("/etc/passwd") else {
            return Err(self.unread.clone().unwrap_or_else(|| "it has no /etc/passwd".to_owned()));
        };
        let fields = passwd.lines().map(|line| line.split(':').collect::<Vec<_>>()).find(|fields| fields[0] == name);
        let id = |index: usize| fields.as_ref()?.get(index)?.parse().ok().filter(is_id);
        Ok((id(2).ok_or("its /etc/passwd does not list the user")?, id(3)))
    }
}

#[cfg(test)]
impl Files {
    /// Files from the entries of each layer, the highest first.
    pub fn of<const N: usize>(layers: [Vec<(&str, Entry)>; N]) -> Self {
        let layer = |entries: Vec<(&str, Entry)>| {
            let entries = entries.into_iter().map(|(path, entry)| (path.to_owned(), entry)).collect();
            Arc::new(Layer { entries, ..Layer::default() })
        };
        Self { layers: layers.map(layer).into(), unread: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_through_links_and_the_highest_layer_wins() {
        let link = |target: &str| Entry::Link(target.to_owned());
        let program = |capabilities| Entry::Program { capabilities };
        let files = Files::of([
            vec![("/usr/bin/proxy-2", program(1)), ("/opt", Entry::Deleted), ("/loop", link("/loop"))],
            vec![
                ("/bin", link("usr/bin")),
                ("/usr/bin/proxy", link("../bin/proxy-2")),
                ("/usr/bin/proxy-2", program(0)),
                ("/opt/old", program(0)),
            ],
        ]);
        assert_eq!(files.find("/bin/proxy"), Some(&program(1)));
        assert_eq!((files.find("/opt/old"), files.find("/loop")), (None, None));
    }
}
