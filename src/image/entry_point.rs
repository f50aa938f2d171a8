//! What a container runs at its start, and the user that it switches to on the way.
//!
//! Shell scripts are searched for well-known commands and are not interpreted, so this is evidence and no proof.

use super::files::Entry;
use super::{Contents, is_id, strings};
use crate::pod::Container;

/// How many scripts deep a start is followed, and how many words of each command.
const MAX_DEPTH: usize = 3;
const MAX_WORDS: usize = 64;
/// That of the official images, which a pod's `command` often names again.
const USUAL_ENTRY_POINT: &str = "docker-entrypoint.sh";
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What a shell script does that matters here.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Script {
    /// The users that it switches to, as `user` or `user:group`.
    switches_to: Vec<String>,
    /// Whether it asks who it runs as, so that it can be expected to switch only if it is root.
    tests_user: bool,
    /// The words of its `exec` commands.
    runs: Vec<String>,
}

fn words(line: &str) -> Vec<&str> {
    let parts = line.split(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | ';'));
    parts.filter(|word| !word.is_empty()).take_while(|word| !word.starts_with('#')).collect()
}

/// The user that a command line switches to.
fn switch_in<'a>(words: &[&'a str]) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(index, word)| {
        let after = &words[index + 1..];
        let value_of = |option: &str| after.get(after.iter().position(|word| *word == option)? + 1).copied();
        match word.split_once('=') {
            Some(("--reuid" | "--userspec", user)) => {
                return Some(user).filter(|u| !u.is_empty()).or(after.first().copied());
            }
            Some(_) => return None,
            None => {}
        }
        match word.rsplit('/').next()? {
            "gosu" | "su-exec" | "setuidgid" | "s6-setuidgid" | "--reuid" => after.first().copied(),
            "chpst" | "runuser" => value_of("-u"),
            "su" if after.first() != Some(&"-c") => after.iter().copied().find(|word| !word.starts_with(['-', '/'])),
            _ => None,
        }
    })
}

/// A word's value, if it is plain or a variable that the script gives a plain value or default.
fn expanded<'a>(word: &'a str, lines: &[Vec<&'a str>]) -> Option<&'a str> {
    let default_in = |word: &'a str| word.split_once(":-").map_or(word, |(_, default)| default.trim_end_matches('}'));
    let value = match default_in(word).strip_prefix('$') {
        None => default_in(word),
        Some(variable) => {
            let assignment = format!("{}=", variable.trim_matches(['{', '}']));
            let assigned = |line: &Vec<&'a str>| {
                let index = line.iter().position(|word| word.starts_with(&assignment))?;
                Some(&line[index][assignment.len()..])
                    .filter(|value| !value.is_empty())
                    .or(line.get(index + 1).copied())
            };
            default_in(lines.iter().find_map(assigned)?)
        }
    };
    let is_name = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
    (!value.starts_with('-') && value.chars().all(is_name)).then_some(value)
}

impl Script {
    pub fn read(text: &str) -> Self {
        let text = text.replace("\\\n", " ");
        let lines: Vec<Vec<&str>> = text.lines().map(words).collect();
        let switches = lines.iter().filter_map(|line| switch_in(line)).take(MAX_WORDS);
        let commands = lines.iter().flat_map(|line| line.iter().skip_while(|word| **word != "exec").skip(1));
        let programs = commands.filter(|word| !word.starts_with(['-', '$']) && word.len() < 256).take(MAX_WORDS);
        Self {
            switches_to: switches.filter_map(|word| expanded(word, &lines)).map(str::to_owned).collect(),
            tests_user: ["id -u", "EUID", "$UID", "${UID", "whoami"].iter().any(|test| text.contains(test)),
            runs: programs.map(|word| (*word).to_owned()).collect(),
        }
    }
}

/// The user that a container which starts as root goes on as.
#[derive(Debug, PartialEq, Eq)]
pub struct Switch {
    pub name: String,
    pub uid: i64,
    pub gid: Option<i64>,
    /// Whether the switch is skipped for a user other than root. Otherwise it fails for such a user.
    pub is_only_for_root: bool,
}

/// What a container's start leads to.
#[derive(Debug, Default)]
pub struct Start {
    pub switch: Option<Switch>,
    /// Each program with file capabilities, and their mask.
    pub capabilities: Vec<(String, u64)>,
    /// Whether the pod runs the image's own program, so that what the image says about that program holds.
    pub runs_own_program: bool,
    /// Whether it does so through the image's entry point.
    pub is_default: bool,
}

impl Start {
    /// What a container's command line shows by itself. The image's own program is `own`, if that is known.
    pub fn new(container: &Container, own: Option<&String>) -> Self {
        let command = strings(&container.command);
        let args = strings(&container.args);
        let is_own = |word: &str| own.is_some_and(|own| own.rsplit('/').next() == word.rsplit('/').next());
        let starts_own = |word: &str| word.starts_with('-') || is_own(word);
        let line = [command.as_slice(), &args].concat().join(" ");
        let line: Vec<&str> = line.lines().flat_map(words).collect();
        let entry_point = line.windows(2).position(|pair| pair[0].ends_with(USUAL_ENTRY_POINT) && starts_own(pair[1]));
        let is_default =
            command.is_empty() && args.first().is_none_or(|first| starts_own(first)) || entry_point == Some(0);
        let runs_own_program =
            is_default || entry_point.is_some() || command.first().is_some_and(|first| is_own(first));
        Self { is_default, runs_own_program, ..Self::default() }
    }
}

impl Contents {
    fn program(&self, word: &str) -> Option<&Entry> {
        let is_program = |entry: &&Entry| matches!(entry, Entry::Program { .. } | Entry::Script(_));
        let in_folder = |folder: &str| self.files.find(&format!("{folder}/{word}")).filter(is_program);
        match word.find('/') {
            Some(0) => in_folder(""),
            Some(_) => in_folder(&self.working_dir),
            None => self.variable("PATH").unwrap_or(DEFAULT_PATH).split(':').take(32).find_map(in_folder),
        }
    }

    fn switch_to(&self, user: &str, is_only_for_root: bool) -> Option<Switch> {
        let (name, group) = user.split_once(':').unwrap_or((user, ""));
        let (uid, gid) =
            name.parse().ok().filter(is_id).map(|uid| (uid, None)).or_else(|| self.files.user(name).ok())?;
        let gid = group.parse().ok().filter(is_id).or(gid);
        (uid != 0).then(|| Switch { name: name.to_owned(), uid, gid, is_only_for_root })
    }

    /// Follows a container's `command` and `args`, or else the image's own.
    pub fn start(&self, container: &Container) -> Start {
        let command = strings(&container.command);
        let args = strings(&container.args);
        let program = if command.is_empty() { &self.entry_point } else { &command };
        let arguments = if args.is_empty() && command.is_empty() { &self.default_args } else { &args };
        let mut start = Start::new(container, self.default_args.first());

        // The command line is read as a script too, since it may be `sh -c` with one.
        let line = [program.as_slice(), arguments].concat().join(" ");
        let on_line = line.lines().flat_map(words).take(MAX_WORDS).map(str::to_owned).collect();
        let mut scripts = vec![Script { runs: on_line, ..Script::read(&line) }];
        let mut next = 0;
        for _ in 0..MAX_DEPTH {
            let run: Vec<String> = scripts[next..].iter().flat_map(|script| script.runs.clone()).collect();
            next = scripts.len();
            for word in run {
                match self.program(&word) {
                    Some(Entry::Script(script)) if !scripts.contains(script) => scripts.push(Script::clone(script)),
                    Some(&Entry::Program { capabilities: mask @ 1.. }) => start.capabilities.push((word, mask)),
                    _ => {}
                }
            }
        }
        start.capabilities.dedup();
        let switches =
            scripts.iter().flat_map(|script| script.switches_to.iter().map(|user| (user, script.tests_user)));
        let mut switches: Vec<Switch> = switches.filter_map(|(user, tests)| self.switch_to(user, tests)).collect();
        switches.dedup_by_key(|switch| switch.uid);
        // With several users, it is not known which one goes on.
        start.switch = if switches.len() == 1 { switches.pop() } else { None };
        start
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::image::files::Files;

    #[test]
    fn the_user_of_each_well_known_switch_is_found() {
        for (script, users) in [
            (r#"exec gosu postgres "$BASH_SOURCE" "$@""#, &["postgres"][..]),
            ("exec /sbin/su-exec db:db \\\n db", &["db:db"]),
            (r#"SETPRIV="/bin/setpriv --reuid redis --regid redis --clear-groups""#, &["redis"]),
            (r#"exec setpriv --reuid="999" --init-groups "$@""#, &["999"]),
            ("exec chroot --userspec=1000:0 / db", &["1000:0"]),
            ("exec chpst -e env -u app db", &["app"]),
            ("su -s /bin/sh app -c db", &["app"]),
            ("user='mysql'\nexec gosu \"$user\" db", &["mysql"]),
            (r#"exec gosu "${RUN_AS:-app}" db"#, &["app"]),
            ("# exec gosu app db\nexec gosu \"$FROM_OUTSIDE\" db\ngosu --version", &[]),
        ] {
            assert_eq!(Script::read(script).switches_to, users, "{script}");
        }
    }

    #[test]
    fn a_pods_own_command_replaces_the_entry_point() {
        let script = Script::read("if [ \"$(id -u)\" = 0 ]; then exec gosu db \"$0\" \"$@\"; fi\nexec \"$@\"");
        let files = Files::of([vec![
            ("/etc/passwd", Entry::Passwd("db:x:999:998::/:".to_owned())),
            ("/usr/bin/entry.sh", Entry::Script(script.into())),
            ("/usr/bin/db", Entry::Program { capabilities: 1 << 10 }),
        ]]);
        let contents = Contents::new(&json!({"Entrypoint": ["entry.sh"], "Cmd": ["db"]}), files);
        let start = |command| contents.start(&Container { command, ..Container::default() });

        let own = start(json!(null));
        assert_eq!(
            own.switch,
            Some(Switch { name: "db".to_owned(), uid: 999, gid: Some(998), is_only_for_root: true })
        );
        assert_eq!((own.capabilities, own.is_default), (vec![("db".to_owned(), 1 << 10)], true));
        let other = start(json!(["sleep", "inf"]));
        assert_eq!((other.switch, other.capabilities, other.is_default), (None, vec![], false));
        let inline = start(json!(["sh", "-c", "chown db /data\nexec gosu db db"]));
        assert_eq!((inline.switch.map(|switch| switch.is_only_for_root), inline.capabilities.len()), (Some(false), 1));
    }
}
