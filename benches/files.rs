//! The time and the memory that the commands take for manifest files: `cargo bench --profile release --bench files`.
//!
//! `PODMEND_REAL_MANIFESTS` names a folder of rendered charts, whose workloads are copied in place of `workload.yaml`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::NamedTempFile;
use wait4::Wait4;

use support::process::{podmend, program, run};

const ROUNDS: usize = 9;

/// The text of each workload that is to be copied.
fn originals() -> Vec<String> {
    let Ok(folder) = std::env::var("PODMEND_REAL_MANIFESTS") else {
        return vec![support::read("benches/workload.yaml")];
    };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let kinds = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"];
    let is_workload = |text: &&str| kinds.iter().any(|kind| text.contains(&format!("\nkind: {kind}\n")));
    let texts: Vec<String> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let documents = texts.iter().flat_map(|text| text.split("\n---\n")).filter(is_workload);
    documents.map(|text| format!("{}\n", text.trim_start_matches("---\n"))).collect()
}

#[derive(Clone, Copy)]
enum Form {
    Documents,
    List,
}

/// A file with this many workloads, each with a name of its own.
fn workloads(count: usize, form: Form) -> NamedTempFile {
    let file = NamedTempFile::with_suffix(".yaml").unwrap();
    let mut out = BufWriter::new(file.reopen().unwrap());
    let (head, separator, indent, tail) = match form {
        Form::Documents => ("", "---", "", ""),
        Form::List => ("apiVersion: v1\nitems:\n", "-", "  ", "kind: List\n"),
    };
    write!(out, "{head}").unwrap();
    for (number, text) in originals().iter().cycle().take(count).enumerate() {
        writeln!(out, "{separator}").unwrap();
        let mut name = Some(format!("  name: copy-{number}"));
        for line in text.replace("NUMBER", &number.to_string()).lines() {
            let renamed = name.take_if(|_| line.starts_with("  name: "));
            writeln!(out, "{indent}{}", renamed.as_deref().unwrap_or(line)).unwrap();
        }
    }
    write!(out, "{tail}").unwrap();
    file
}

/// Seconds, and the peak resident set in MiB.
fn measure(command: &mut Command) -> (f64, f64) {
    let start = Instant::now();
    let used = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    assert!(matches!(used.status.code(), Some(0 | 1)), "{command:?}: {}", used.status);
    (start.elapsed().as_secs_f64(), used.rusage.maxrss as f64 / f64::from(1 << 20))
}

fn podmend_on(args: &str, file: &Path) -> Command {
    let mut command = podmend();
    command.args(args.split(' ')).arg(file);
    command
}

/// Prints the round of the median time, and returns that time.
fn print_median(name: &str, mut rounds: Vec<(f64, f64)>) -> f64 {
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (seconds, memory) = rounds[rounds.len() / 2];
    println!("  {name}: {seconds:.3} s, {memory:.0} MiB");
    seconds
}

fn main() {
    let commands = [
        "check --offline -f",
        "check --offline -o json -f",
        "check --offline -o junit -f",
        "check --offline -o policyreport -f",
        "check --offline -o sarif -f",
        "check --offline --suggest -f",
        "fix --offline -f",
        "fix --offline --write -f",
        "fix --offline -o kustomize -f",
        "preview",
        "preview -o yaml",
    ];
    // These come first, since a child's peak starts at that of its parent.
    for count in [1, 10_000] {
        println!(
            "{count} workloads in {} bytes",
            workloads(count, Form::Documents).as_file().metadata().unwrap().len()
        );
        for args in commands {
            let round = |_| measure(&mut podmend_on(args, workloads(count, Form::Documents).path()));
            print_median(args, (0..3).map(round).collect());
        }
        let round = |_| measure(&mut podmend_on(commands[0], workloads(count, Form::List).path()));
        print_median("check on one List", (0..3).map(round).collect());
    }

    println!("1000 workloads");
    let small = workloads(1000, Form::Documents);
    let kyverno = || {
        let mut command = Command::new(program("kyverno"));
        command.args(["apply", "benches/kyverno.yaml", "--resource"]).arg(small.path());
        command.env("KUBECONFIG", "/nonexistent").current_dir(support::ROOT);
        command
    };
    let check = || podmend_on("check --offline -f", small.path());
    let summary = run(&mut kyverno(), "").out;
    let count = |key: &str| summary.rsplit_once(key).unwrap().1.split(',').next().unwrap().parse::<usize>().unwrap();
    assert_eq!(count("pass: ") + count("fail: "), 1000, "Kyverno has not judged every workload");
    assert!(run(&mut check(), "").out.contains("1000 workloads: "), "podmend has not judged every workload");
    let (theirs, ours): (Vec<_>, Vec<_>) =
        (0..ROUNDS).map(|_| (measure(&mut kyverno()), measure(&mut check()))).unzip();
    let theirs = print_median("kyverno apply", theirs);
    let ours = print_median("podmend check -f", ours);
    println!("  Kyverno takes {:.1} times as long", theirs / ours);
}
