//! The command line.

mod check;
mod config;
mod evidence;
mod export;
mod fix;
mod output;
mod preview;
mod rollout;
mod serve;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime;

use crate::baseline::Baseline;
use crate::cluster::installation::Cluster;
use crate::input::files;

/// Mends operators' pods at admission, so that Pod Security `restricted` can be enforced.
#[derive(Debug, Parser)]
#[command(
    name = "podmend",
    version,
    after_help = "Exit status:\n  \
        0  success\n  \
        1  a workload is blocked or at risk, it is not safe to enforce, or a rollout did not complete\n  \
        2  invalid input or usage, or something could not be reached or read"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The baseline file (podmend's configuration), in YAML or TOML
    #[arg(long, global = true, env = "PODMEND_CONFIG", hide_env_values = true, value_name = "FILE")]
    config: Option<std::ffi::OsString>,
    #[command(flatten)]
    connection: crate::cluster::connect::Options,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Report which workloads pass Pod Security, can be mended or are blocked, and whether it is safe to enforce
    Check(check::Args),
    /// Show manifests as podmend would mend them, offline
    Preview(preview::Args),
    /// Write what podmend would inject into the manifests themselves, so that they need no podmend
    Fix(fix::Args),
    /// Replace the pods that need a restart
    Rollout(rollout::Args),
    /// Print the baseline file as a MutatingAdmissionPolicy, which mends pods without running podmend
    Export(export::Args),
    /// Run the webhook and the controller
    Serve(serve::Args),
    /// Validate or print a baseline file
    #[command(subcommand)]
    Config(config::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// How a command ended, short of an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Fine = 0,
    /// Something is blocked or at risk, or a rollout stopped.
    Trouble = 1,
    /// The answer has gaps, since something could not be read.
    Incomplete = 2,
}

impl Status {
    fn trouble_if(trouble: bool) -> Self {
        if trouble { Self::Trouble } else { Self::Fine }
    }
}

/// Reads a baseline, and passes on its warnings.
fn load(path: &Path) -> Result<Baseline> {
    let baseline = files::read_baseline(path)?;
    baseline.warnings.iter().for_each(|warning| output::warn(&format!("{}: {warning}", path.display())));
    Ok(baseline)
}

impl Global {
    /// An empty variable is an unset one.
    fn config_path(&self) -> Option<&Path> {
        self.config.as_deref().filter(|path| !path.is_empty()).map(Path::new)
    }

    /// The baseline that the user named, if any.
    fn named_baseline(&self) -> Result<Option<Baseline>> {
        self.config_path().map(load).transpose()
    }

    async fn connect(&self) -> Result<Cluster> {
        Cluster::connect(&self.connection, self.config_path().is_some()).await
    }

    fn baseline_or_built_in(&self) -> Result<Baseline> {
        Ok(self.named_baseline()?.unwrap_or_else(Baseline::built_in))
    }
}

/// How the user called this program, for the commands that it tells them to run.
fn program() -> &'static str {
    let called = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    if called.file_stem().is_some_and(|name| name == "kubectl-podmend") { "kubectl podmend" } else { "podmend" }
}

/// Runs async work on this thread, and does not wait for blocking reads that it has given up on.
fn block_on_with<T>(runtime: &mut runtime::Builder, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = runtime.enable_all().build().context("cannot start the runtime")?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    block_on_with(&mut runtime::Builder::new_current_thread(), work)
}

fn run(Cli { command, global }: Cli) -> Result<Status> {
    if !matches!(command, Command::Serve(_)) {
        output::show_log();
    }
    match command {
        // The worker downloads the next page of a list while this thread judges the last.
        Command::Check(args) => {
            block_on_with(runtime::Builder::new_multi_thread().worker_threads(1), check::run(args, &global))
        }
        Command::Preview(args) => preview::run(&args, &global),
        Command::Fix(args) => block_on(fix::run(&args, &global)),
        Command::Rollout(args) => block_on(rollout::run(&args, &global)),
        Command::Export(args) => export::run(&args, &global),
        Command::Serve(args) => block_on(serve::run(args, &global)),
        Command::Config(command) => config::run(&command, &global),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), program().replace(' ', "-"), &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| Status::Fine)
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    // kube and reqwest both take the process's default provider. An error means that one is installed.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let matches = Cli::command().bin_name(program()).get_matches();
    match run(Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())) {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            output::error(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
