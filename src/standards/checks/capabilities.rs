//! `baseline` allows adding only the runtime's default capabilities. From v1.22 `restricted` requires dropping `ALL`,
//! and allows adding only `NET_BIND_SERVICE`.

use serde_json::Value;

use crate::pod::fields::{CAPABILITIES_ADD, CAPABILITIES_DROP};
use crate::pod::{List, json, text};
use crate::standards::Violation;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::{Lists, ListsOnly};
use crate::standards::rule::When::{self, Restricted, Since, Unless};
use crate::standards::rule::{ON_LINUX, Rule};

const STRICT: &[When] = &[Restricted, Since(22), ON_LINUX];

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

pub static CHECK: Check = Check {
    id: "capabilities",
    help: "The baseline level allows adding only the default capabilities. The restricted level requires dropping ALL, and allows adding only NET_BIND_SERVICE.",
    rules: &[
        Rule(STRICT, Lists(&CAPABILITIES_DROP, "ALL")),
        Rule(STRICT, ListsOnly(&CAPABILITIES_ADD, &["NET_BIND_SERVICE"])),
        Rule(&[Unless(&[Restricted, Since(22)])], ListsOnly(&CAPABILITIES_ADD, &BASELINE_CAPABILITIES)),
    ],
    demand,
    remedy,
    same_if: SameIf::Value,
};

fn demand(violation: &Violation) -> String {
    if violation.field == Some(&CAPABILITIES_DROP) {
        return "requires dropping ALL".to_owned();
    }
    let added: Vec<_> = json::items(&violation.value, &[]).iter().filter_map(Value::as_str).map(text::name).collect();
    format!("does not allow adding {}", added.join(", "))
}

fn remedy(violation: &Violation) -> &'static str {
    if violation.field == Some(&CAPABILITIES_DROP) {
        "if the container needs no capability, drop ALL with a rule's `override`"
    } else if violation.is_in(List::Ephemeral) {
        "give `kubectl debug` the flag `--profile=restricted`"
    } else {
        "if the container can do without, `override` it with `capabilities: {add: []}`"
    }
}

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (
                Baseline,
                34,
                "",
                "securityContext: {capabilities: {add: [CHOWN, NET_ADMIN, NET_BIND_SERVICE]}}",
                &["containers[db].securityContext.capabilities.add: baseline does not allow adding NET_ADMIN"],
            ),
            (
                Restricted,
                34,
                "",
                "securityContext: {capabilities: {add: [CHOWN, NET_ADMIN, NET_BIND_SERVICE]}}",
                &["containers[db].securityContext.capabilities.add: restricted does not allow adding CHOWN, NET_ADMIN"],
            ),
            (Restricted, 21, "", "securityContext: {capabilities: {drop: [NET_RAW]}}", &[]),
            (
                Restricted,
                22,
                "",
                "securityContext: {capabilities: {drop: [NET_RAW]}}",
                &["containers[db].securityContext.capabilities.drop: restricted requires dropping ALL"],
            ),
            (Restricted, 25, "os: {name: windows}", "securityContext: {capabilities: {drop: [NET_RAW]}}", &[]),
        ],
    );
}
