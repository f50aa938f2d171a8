//! Neither level allows a `hostPort`.

use crate::pod::Path;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "hostPorts",
    help: "Neither level allows a hostPort.",
    run,
    demand: |_| "allows no host port".to_owned(),
    remedy: |_| "expose the port through a Service",
    same_if: SameIf::Container,
};

fn run(evaluation: &mut Evaluation<'_>) {
    for (place, container) in evaluation.containers() {
        for (index, port) in container.ports.iter().enumerate() {
            if let Some(number) = port.host_port.filter(|number| *number != 0) {
                evaluation.report_at(
                    place,
                    None,
                    Path::new(["ports"]).item(&index.to_string()).member("hostPort"),
                    number,
                );
            }
        }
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
                0,
                "",
                "ports: [{}, {hostPort: 80}]",
                &["containers[db].ports[1].hostPort: baseline allows no host port"],
            ),
            (Restricted, 34, "", "ports: [{hostPort: 0}]", &[]),
        ],
    );
}
