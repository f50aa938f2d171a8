//! The report as JUnit XML, with one test case for each workload.

use std::collections::HashMap;

use quick_xml::escape::escape;

use crate::check::Report;
use crate::check::WorkloadReport;
use crate::check::advice::Advice;
use crate::check::gate::FailOn;
use crate::pod::text;

struct Case {
    class: String,
    name: String,
    /// Unless it passes: `failure`, `error` or `skipped`, and the message.
    outcome: Option<(&'static str, String)>,
    details: Vec<String>,
}

/// XML cannot hold a control character at all, even escaped.
fn xml(text: &str) -> String {
    escape(text::printable(text)).into_owned()
}

impl Case {
    fn other(class: &str, name: &str, outcome: Option<(&'static str, String)>) -> Self {
        Self { class: class.to_owned(), name: name.to_owned(), outcome, details: Vec::new() }
    }

    fn of(workload: &WorkloadReport, fail_on: Option<FailOn>) -> Self {
        let accepted = workload
            .accepted
            .as_ref()
            .map(|accepted| ("skipped", format!("{}, and accepted: {}", workload.verdict, accepted.reason)));
        let template = workload.name.template.as_ref().map(|path| format!(" ({path})")).unwrap_or_default();
        Self {
            class: workload.name.file.clone().unwrap_or_else(|| workload.name.namespace.clone()),
            name: workload.name.title() + &template,
            outcome: fail_on
                .is_some_and(|fail_on| fail_on.fails(workload))
                .then(|| ("failure", workload.verdict.to_string()))
                .or(accepted),
            details: workload.findings.iter().map(|finding| finding.line_with_remedy() + ".").collect(),
        }
    }

    fn to_xml(&self) -> String {
        let details = self.details.iter().map(|line| xml(line)).collect::<Vec<_>>().join("\n");
        let outcome = self
            .outcome
            .as_ref()
            .map(|(tag, message)| format!("<{tag} message=\"{}\">{details}</{tag}>", xml(message)));
        format!(
            "    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n",
            xml(&self.class),
            xml(&self.name),
            outcome.unwrap_or_default()
        )
    }
}

/// A CI server keeps one of the cases that have the same name, and that may be the one that passes.
fn make_names_distinct(cases: &mut [Case]) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for case in cases {
        let count = counts.entry(case.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            case.name = format!("{} #{count}", case.name);
        }
    }
}

pub fn report(report: &Report, namespaces: &[Advice], fail_on: Option<FailOn>) -> String {
    let is_strict = fail_on == Some(FailOn::Unsafe);
    let of_namespace = |advice: &Advice| {
        Case::other(
            &advice.name,
            "safe to enforce",
            advice.obstacle.as_ref().map(|reason| ("failure", reason.to_string())),
        )
    };
    let namespaces = if is_strict { namespaces } else { &[] };
    let not_judged = if is_strict { "failure" } else { "skipped" };
    let mut cases: Vec<Case> = (report.workloads.iter().map(|workload| Case::of(workload, fail_on)))
        .chain(namespaces.iter().map(of_namespace))
        .chain(
            report
                .gaps
                .iter()
                .map(|gap| Case::other(&gap.namespace, &gap.resource, Some(("error", "could not be read".to_owned())))),
        )
        .chain(report.not_judged.iter().map(|resource| {
            Case::other("not judged", &resource.to_string(), Some((not_judged, "not judged".to_owned())))
        }))
        .collect();
    make_names_distinct(&mut cases);
    let [failures, errors, skipped] = ["failure", "error", "skipped"]
        .map(|tag| cases.iter().filter(|case| case.outcome.as_ref().is_some_and(|(own, _)| *own == tag)).count());
    let counts = format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"", cases.len());
    let cases: String = cases.iter().map(Case::to_xml).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"podmend\" {counts}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}
