//! Both levels allow only the sysctls that are isolated from the node and from other pods.

use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::OnlySysctls;
use crate::standards::rule::Rule;

/// Each safe sysctl, with the first version that allows it.
const SAFE_SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

pub static CHECK: Check = Check {
    id: "sysctls",
    help: "Both levels allow only the sysctls that are isolated from the node and from other pods.",
    rules: &[Rule(&[], OnlySysctls(&SAFE_SYSCTLS))],
    demand: |violation| format!("does not allow the sysctl {}", violation.shown_value()),
    remedy: |_| "set it on the node, and `override` the pod's sysctls with a list that leaves it out",
    same_if: SameIf::Path,
};

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (
                Baseline,
                31,
                "securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}",
                "",
                &["securityContext.sysctls[net.ipv4.tcp_rmem]: baseline does not allow the sysctl net.ipv4.tcp_rmem"],
            ),
            (Restricted, 32, "securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}", "", &[]),
        ],
    );
}
