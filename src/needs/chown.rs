//! Recognises an init container that is only there to hand a volume over to another user.

use crate::image::is_id;
use crate::pod::{Container, json};

/// Commands that change nothing but owners and modes.
const HARMLESS: [&str; 7] = ["chown", "chgrp", "chmod", "set", "echo", "ls", "true"];

/// The owner that it gives the files, as far as it names them by number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chown {
    pub uid: Option<i64>,
    pub gid: Option<i64>,
    pub sets_modes: bool,
}

impl Chown {
    pub fn of(container: &Container) -> Option<Self> {
        let line = [&container.command, &container.args].into_iter().flat_map(|list| json::items(list, &[]));
        let words: Vec<&str> = line.filter_map(|word| word.as_str()).collect();
        let script = match words.as_slice() {
            [shell, options @ .., script] if shell.ends_with("sh") && options.iter().all(|it| it.starts_with('-')) => {
                (*script).to_owned()
            }
            _ => words.join(" "),
        };
        let commands: Vec<Vec<&str>> =
            script.split(['\n', ';', '&', '|']).map(|command| command.split_whitespace().collect()).collect();
        let program = |command: &[&'_ str]| command.first().and_then(|path| path.rsplit('/').next()).map(str::to_owned);
        let is_harmless = |name: String| name.starts_with('#') || HARMLESS.contains(&name.as_str());
        if script.contains(['>', '`', '(']) || !commands.iter().filter_map(|command| program(command)).all(is_harmless)
        {
            return None;
        }
        let chown = commands.iter().find(|command| program(command).is_some_and(|name| name == "chown"))?;
        let owner = chown[1..].iter().find(|word| !word.starts_with('-'))?.trim_matches(['"', '\'']);
        let mut ids = owner.split([':', '.']).map(|id| id.parse().ok().filter(is_id));
        let sets_modes = commands.iter().any(|command| program(command).is_some_and(|name| name == "chmod"));
        Some(Self { uid: ids.next().flatten().filter(|uid| *uid != 0), gid: ids.next().flatten(), sets_modes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    fn owner(keys: &str) -> Option<(Option<i64>, Option<i64>)> {
        let pod = from_yaml(&format!("spec: {{containers: [{{name: a, {keys}}}]}}"));
        Chown::of(&pod.spec.containers[0]).map(|chown| (chown.uid, chown.gid))
    }

    #[test]
    fn a_container_that_does_anything_else_is_not_one() {
        assert_eq!(owner("command: [/bin/chown, -R, '472:0', /data]"), Some((Some(472), Some(0))));
        assert_eq!(owner("command: [sh, -ec], args: ['chown -R 1883 /a && chmod 700 /a']"), Some((Some(1883), None)));
        assert_eq!(owner("command: [sh, -c, 'chown mq:mq /a || true']"), Some((None, None)));
        for script in ["mkdir /a/b; chown 5 /a", "echo a >/a/b; chown 5 /a", "chmod 777 /a", "chown $(migrate) /a"] {
            assert_eq!(owner(&format!("command: [sh, -c, '{script}']")), None, "{script}");
        }
    }
}
