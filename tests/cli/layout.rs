//! The rules for the layout of src, which docs/architecture.md states.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each file's path below src, with its code up to its tests.
fn sources() -> Vec<(PathBuf, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut folders = vec![src.clone()];
    let mut sources = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.file_stem().unwrap() == "tests" {
                continue;
            }
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().unwrap() == "rs" {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
                sources.push((path.strip_prefix(&src).unwrap().to_owned(), code.to_owned()));
            }
        }
    }
    assert!(sources.len() > 100, "src has not been found");
    sources
}

fn modules(path: &Path) -> Vec<String> {
    path.with_extension("").iter().map(|part| part.to_string_lossy().into_owned()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

#[test]
fn only_the_client_modules_hold_a_client() {
    for (path, code) in sources() {
        let modules = modules(&path);
        let may_hold_one = ["cluster", "server", "rollout", "http_client"].contains(&modules[0].as_str())
            || modules.iter().any(|module| module == "client");
        let holds_one = code.lines().any(|line| {
            let is_of_kube = line.contains("kube::") && words(line).any(|word| ["Api", "Client"].contains(&word));
            is_of_kube || ["reqwest::", "hyper::", "http_client::"].iter().any(|client| line.contains(client))
        });
        let is_a_decision = path.starts_with("rollout/decide");
        assert!(!holds_one || (may_hold_one && !is_a_decision), "{}", path.display());
    }
}

#[test]
fn no_features_import_each_other() {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, code) in sources() {
        let feature = modules(&path).remove(0);
        let paths = code.split("\nuse crate::").skip(1).map(|rest| rest.split(';').next().unwrap());
        // `use crate::{a, b}` names several features.
        let named = paths.flat_map(|path| words(path).take(if path.starts_with('{') { usize::MAX } else { 1 }));
        let others: Vec<String> = named.filter(|other| *other != feature).map(str::to_owned).collect();
        imports.entry(feature).or_default().extend(others);
    }
    // Whatever imports none of the remaining features is not part of a circle.
    while let Some(feature) =
        imports.keys().find(|feature| imports[*feature].iter().all(|other| !imports.contains_key(other))).cloned()
    {
        imports.remove(&feature);
    }
    assert!(imports.is_empty(), "there is a circle among {imports:#?}");
}
