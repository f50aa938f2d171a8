//! The time and the memory that `check -f` and `preview` take for a large file: `cargo bench --bench files`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::NamedTempFile;
use wait4::Wait4;

use support::process::{podmend, program, run};

const ROUNDS: usize = 9;

fn workloads(count: usize) -> NamedTempFile {
    let (mut file, workload) = (NamedTempFile::with_suffix(".yaml").unwrap(), support::read("benches/workload.yaml"));
    (0..count).for_each(|number| write!(file, "---\n{}", workload.replace("NUMBER", &number.to_string())).unwrap());
    println!("{count} workloads in {:.1} MB", file.as_file().metadata().unwrap().len() as f64 / 1e6);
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

fn main() {
    // This comes first, since a child's peak starts at that of its parent.
    let large = workloads(10_000);
    for args in [
        "check --offline -f",
        "check --offline -o json -f",
        "check --offline -o sarif -f",
        "check --offline --suggest -f",
        "preview",
        "preview -o yaml",
    ] {
        let (seconds, memory) = measure(&mut podmend_on(args, large.path()));
        println!("  podmend {args}: {seconds:.2} s, {memory:.0} MiB");
    }

    let small = workloads(1000);
    let kyverno = || {
        let mut command = Command::new(program("kyverno"));
        command.args(["apply", "benches/kyverno.yaml", "--resource"]).arg(small.path());
        command.env("KUBECONFIG", "/nonexistent").current_dir(support::ROOT);
        command
    };
    let check = || podmend_on("check --offline -f", small.path());
    assert!(run(&mut kyverno(), "").out.contains("fail: 1000,"), "Kyverno has not judged every workload");
    assert!(run(&mut check(), "").out.contains("1000 workloads: "), "podmend has not judged every workload");
    let (theirs, ours): (Vec<_>, Vec<_>) =
        (0..ROUNDS).map(|_| (measure(&mut kyverno()), measure(&mut check()))).unzip();
    let [theirs, ours] = [("kyverno apply", theirs), ("podmend check -f", ours)].map(|(name, mut rounds)| {
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, memory) = rounds[ROUNDS / 2];
        println!("  {name}: {seconds:.3} s, {memory:.0} MiB");
        seconds
    });
    println!("  Kyverno takes {:.1} times as long", theirs / ours);
}
