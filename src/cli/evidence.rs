//! The flags with which `check` and `fix` gather their evidence.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use futures::FutureExt;

use super::output;
use crate::baseline::Baseline;
use crate::check::{self, Inspect, Report, Subject, Trials};
use crate::cluster::state::Overrides;
use crate::image::client::{self as registry, Registries};
use crate::report::{self, page::Page};
use crate::standards::{Level, Version};
use crate::trial::{self, Candidate};

impl ValueEnum for Level {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Baseline, Self::Restricted]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Baseline => PossibleValue::new("baseline").help("Forbids known ways to escalate privileges"),
            Self::Restricted => PossibleValue::new("restricted").help("Also requires hardening"),
        })
    }
}

#[derive(Debug, clap::Args)]
#[group(id = "evidence")]
pub struct Args {
    /// The Pod Security level to check against [default: `level` in the baseline file]
    #[arg(long)]
    level: Option<Level>,
    /// The version of the Pod Security Standards [default: the namespace's, else the server's, else latest]
    #[arg(long, value_name = "VERSION")]
    psa_version: Option<Version>,
    /// Look into one running pod of each workload, through pods/exec; nothing there is changed
    #[arg(long, conflicts_with = "filename")]
    pub inspect: bool,
    /// Start isolated copies of the pods, to find and test the settings that let the mended pods run
    #[arg(long, conflicts_with = "filename")]
    pub trial: bool,
    /// Start the trial without asking
    #[arg(short, long, requires = "trial")]
    yes: bool,
    /// Ask no registry about an image
    #[arg(long)]
    offline: bool,
    /// Create each workload's pod as a server-side dry run, both unmended and mended, and check the results
    #[arg(long)]
    pub server_dry_run: bool,
    #[command(flatten)]
    trials: trial::client::Options,
    #[command(flatten)]
    registries: registry::Options,
}

/// Says what the trials will create, and asks unless `yes`. There is no announcement if there is nothing to try.
async fn confirm_trials(announcement: Option<Page>, yes: bool) -> Result<()> {
    let Some(announcement) = announcement else {
        output::note("there is no workload to try");
        return Ok(());
    };
    output::aside(&announcement);
    ensure!(yes || output::confirm("Start the trial?").await?, "nothing was created; answer y, or give --yes");
    Ok(())
}

impl Args {
    pub fn registries(&self) -> Result<Registries> {
        Registries::new(self.registries.clone())
    }

    /// Runs a check with the evidence that these flags ask for, and with any `other` options.
    pub async fn check(
        &self,
        subject: &Subject<'_>,
        baseline: Baseline,
        registries: &Registries,
        other: check::Options<'_>,
    ) -> Result<Report> {
        let confirm = |candidates: &[Candidate<'_>]| {
            let announce = || report::trial::announcement(candidates, self.trials.copy_secrets, self.trials.probe());
            confirm_trials((!candidates.is_empty()).then(announce), self.yes).boxed_local()
        };
        let options = check::Options {
            registries: (!self.offline).then_some(registries),
            server_dry_run: self.server_dry_run,
            inspect: if self.inspect { Inspect::All } else { Inspect::None },
            trials: self.trial.then_some(Trials { options: &self.trials, confirm: &confirm }),
            usage: other.usage,
            for_suggestions: other.for_suggestions,
            finds_leftovers: other.finds_leftovers,
        };
        let overrides = Overrides { enforced: None, level: self.level, version: self.psa_version };
        check::run(subject, baseline, overrides, &options).await
    }
}
