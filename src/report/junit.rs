//! The report as JUnit XML, with one test case for each workload.

use std::collections::HashMap;

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::details;
use crate::check::advice::Advice;
use crate::check::gate::FailOn;
use crate::check::{Report, WorkloadReport};
use crate::pod::text;

fn with_message(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(&*text::printable(message));
    status
}

fn failure(message: &str) -> TestCaseStatus {
    with_message(TestCaseStatus::non_success(NonSuccessKind::Failure), message)
}

fn skipped(message: &str) -> TestCaseStatus {
    with_message(TestCaseStatus::skipped(), message)
}

fn status_of(workload: &WorkloadReport, fail_on: Option<FailOn>) -> TestCaseStatus {
    let mut status = match &workload.accepted {
        _ if fail_on.is_some_and(|fail_on| fail_on.fails(workload)) => failure(workload.verdict.as_str()),
        Some(accepted) => skipped(&format!("{}, and accepted: {}", workload.verdict, accepted.reason)),
        None => return TestCaseStatus::success(),
    };
    let lines = workload.findings.iter().map(|finding| format!("{}.", text::printable(&finding.line_with_remedy())));
    status.set_description(lines.collect::<Vec<_>>().join("\n"));
    status
}

pub fn report(report: &Report, namespaces: &[Advice], fail_on: Option<FailOn>) -> Result<String, SerializeError> {
    let mut suite = TestSuite::new("podmend");
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut add = |class: &str, name: &str, status| {
        // A CI server keeps one of the cases that have the same name, and that may be the one that passes.
        let count = *counts.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        let name = if count == 1 { name.to_owned() } else { format!("{name} #{count}") };
        let mut case = TestCase::new(&*text::printable(&name), status);
        case.set_classname(&*text::printable(class));
        suite.add_test_case(case);
    };
    for workload in &report.workloads {
        let class = workload.name.file.as_ref().unwrap_or(&workload.name.namespace);
        add(class, &details::title(workload, false), status_of(workload, fail_on));
    }
    let is_strict = fail_on == Some(FailOn::Unsafe);
    if is_strict {
        for Advice { name, obstacle, .. } in namespaces {
            let status = obstacle.as_ref().map_or_else(TestCaseStatus::success, |reason| failure(&reason.to_string()));
            add(name, "safe to enforce", status);
        }
    }
    for gap in &report.gaps {
        let status = with_message(TestCaseStatus::non_success(NonSuccessKind::Error), "could not be read");
        add(&gap.namespace, &gap.resource, status);
    }
    for resource in &report.not_judged {
        add("not judged", &resource.to_string(), if is_strict { failure("not judged") } else { skipped("not judged") });
    }
    quick_junit::Report::new("podmend").add_test_suite(suite).to_string()
}
