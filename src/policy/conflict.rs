//! When a value must not be set: `pod::fields::conflict` and the other reasons of `Draft::try_set`, as conditions.

use serde_json::Value;

use super::cel::{self, FALSE, TRUE};
use super::program::{Program, Side, any_container};
use crate::baseline::Setting;
use crate::pod::fields::{self, Os};
use crate::pod::{Key, WINDOWS_ROOT, json, names};
use crate::standards::{self, Level, Version};

/// A version of the standards that is later than every change that podmend knows of.
const FUTURE: u32 = 60;

/// Whether a legacy annotation, an optional value, names another profile than this one.
fn contradicts(annotation: &str, profile: &Value) -> String {
    let same = match json::string(profile, &["type"]) {
        "RuntimeDefault" => vec!["runtime/default".to_owned(), "docker/default".to_owned()],
        "Localhost" => vec![format!("localhost/{}", json::string(profile, &["localhostProfile"]))],
        _ => vec!["unconfined".to_owned()],
    };
    format!("!({annotation}.orValue({}) in {})", cel::string(&same[0]), cel::strings(same.iter().map(String::as_str)))
}

/// The legacy annotation that names the container `c`.
pub fn container_annotation(prefix: &str) -> String {
    format!("variables.annotations[?{} + c.name]", cel::string(prefix))
}

fn shares(namespace: &str) -> String {
    cel::is_true(&format!("object.spec.?{namespace}"))
}

/// For each namespace of the node, whether the pod shares it.
pub fn host_namespaces() -> [String; 3] {
    ["hostNetwork", "hostPID", "hostIPC"].map(shares)
}

impl Program<'_> {
    /// Whether a condition holds for any container on which the value would take effect.
    fn affects(&self, side: Side, key: &Key, condition: &str) -> String {
        match side {
            Side::Container => condition.to_owned(),
            Side::Pod => any_container(&cel::all([&cel::not(&cel::has(&self.own(Side::Container, key))), condition])),
        }
    }

    /// `None` for a field whose conflict nobody has written in CEL.
    fn conflict(&self, side: Side, Setting { key, value, .. }: &Setting) -> Option<String> {
        let only_if = |applies: bool, condition: String| if applies { condition } else { FALSE.to_owned() };
        let own = |field| self.field(Side::Container, field);
        Some(match key.field() {
            field if field.conflict.is_none() => FALSE.to_owned(),
            field if *field == fields::ANNOTATIONS => "!variables.hasRoomForAnnotations".to_owned(),
            field if *field == fields::LABELS => {
                cel::all(["variables.owners.exists(o, o.?controller.orValue(false))", &cel::has(&self.own(side, key))])
            }
            field if *field == fields::RUN_AS_USER => {
                only_if(value == 0, self.affects(side, key, &self.runs_as_non_root()))
            }
            field if *field == fields::RUN_AS_NON_ROOT => {
                only_if(value == true, self.affects(side, key, &self.declares_root()))
            }
            field if *field == fields::RUN_AS_USER_NAME => {
                let is_administrator = value.as_str().is_some_and(|user| user.eq_ignore_ascii_case(WINDOWS_ROOT));
                let non_root = self.runs_as_non_root();
                only_if(is_administrator, if side == Side::Pod { any_container(&non_root) } else { non_root })
            }
            field if *field == fields::HOST_PROCESS => {
                any_container(&cel::is_true(&self.effective(Side::Container, key)))
            }
            field if *field == fields::ALLOW_PRIVILEGE_ESCALATION => {
                only_if(value == false, needs_escalation(&own(&fields::PRIVILEGED), &own(&fields::CAPABILITIES_ADD)))
            }
            field if *field == fields::CAPABILITIES_ADD => only_if(
                json::items(value, &[]).iter().any(|added| added == "CAP_SYS_ADMIN"),
                cel::is_false(&own(&fields::ALLOW_PRIVILEGE_ESCALATION)),
            ),
            field if *field == fields::HOST_USERS && value == true => cel::is_false(&self.own(side, key)),
            field if *field == fields::HOST_USERS => {
                let has_device = any_container("has(c.volumeDevices)");
                cel::any(host_namespaces().into_iter().chain([has_device]))
            }
            field if *field == fields::PRIVILEGED => {
                "c.?volumeMounts.orValue([]).exists(m, m.?mountPropagation.orValue(\"\") == \"Bidirectional\")"
                    .to_owned()
            }
            field if *field == fields::SECCOMP_PROFILE && side == Side::Pod => {
                contradicts(&format!("variables.annotations[?{}]", cel::string(names::POD_SECCOMP)), value)
            }
            field if *field == fields::SECCOMP_PROFILE => {
                contradicts(&container_annotation(names::CONTAINER_SECCOMP), value)
            }
            field if *field == fields::APP_ARMOR_PROFILE => {
                let legacy = container_annotation(names::CONTAINER_APPARMOR);
                let is_invalid = format!("({legacy}.orValue(\"-\") in [\"\", \"localhost/\"])");
                let is_compared = if side == Side::Pod { &is_invalid } else { TRUE };
                self.affects(side, key, &cel::all([is_compared, &contradicts(&legacy, value)]))
            }
            field if *field == fields::SYSCTLS => cel::any(json::items(value, &[]).iter().map(|sysctl| {
                shares(if json::string(sysctl, &["name"]).starts_with("net") { "hostNetwork" } else { "hostIPC" })
            })),
            _ => return None,
        })
    }

    /// Whether the namespace's level and version forbid the value.
    fn violates(&self, side: Side, Setting { key, value, .. }: &Setting) -> String {
        let at_level = |level| {
            let is_forbidden = |minor: &u32| {
                !standards::check_field(side == Side::Pod, key, Some(value), level, Version(*minor)).is_empty()
            };
            let versions: Vec<u32> = (0..=self.server.0.min(FUTURE)).filter(is_forbidden).collect();
            let within = |run: &[u32]| {
                let last = run[run.len() - 1];
                cel::all([
                    self.since(run[0]),
                    if last == FUTURE { TRUE.to_owned() } else { cel::not(&self.since(last + 1)) },
                ])
            };
            cel::any(versions.chunk_by(|minor, next| minor + 1 == *next).map(within))
        };
        let is_forbidden =
            cel::choose("variables.isRestricted", &at_level(Level::Restricted), &at_level(Level::Baseline));
        // A list without ALL is no worse than the one that it replaces, unless that has it.
        let is_worse =
            key.is(&fields::CAPABILITIES_DROP).then(|| format!("(\"ALL\" in {})", cel::items(&self.own(side, key))));
        cel::all([is_forbidden].into_iter().chain(is_worse))
    }

    /// Whether a setting may be applied, after the steps so far.
    pub fn allows(&self, side: Side, setting: &Setting) -> String {
        let wrong_os = match setting.key.field().os {
            Os::Any => FALSE,
            Os::Linux => "(variables.os == \"windows\")",
            Os::Windows => "(variables.os == \"linux\")",
        };
        cel::not(&cel::any([
            (self.server < Version(setting.key.since(side == Side::Pod))).to_string(),
            wrong_os.to_owned(),
            if setting.may_violate { self.violates(side, setting) } else { FALSE.to_owned() },
            self.conflict(side, setting).unwrap_or_else(|| TRUE.to_owned()),
        ]))
    }
}

/// Whether the API server refuses `allowPrivilegeEscalation: false` beside these two optional values.
fn needs_escalation(privileged: &str, added: &str) -> String {
    cel::any([cel::is_true(privileged), format!("(\"CAP_SYS_ADMIN\" in {})", cel::items(added))])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baseline::{Baseline, Origin};

    #[test]
    fn every_conflict_of_the_table_of_fields_is_known() {
        let baseline = Baseline::built_in();
        for field in fields::ALL.iter().filter(|field| field.conflict.is_some()) {
            let key = if field.section.is_map() { Key::named(field, "a") } else { Key::of(field) };
            let setting = Setting::new(true, key, Value::Null, Origin::Defaults);
            assert!(Program::new(&baseline, Version::LATEST).conflict(Side::Pod, &setting).is_some(), "{field:?}");
        }
    }
}
