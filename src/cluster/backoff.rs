//! Backs off from a failure, and logs it once.

use std::fmt::Display;
use std::time::Duration;

const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(15);

/// The failures in a row of one activity.
#[derive(Debug)]
pub struct Backoff {
    activity: String,
    failures: u32,
}

impl Backoff {
    /// `activity` completes "failed ...", as in "writing an Event".
    pub fn new(activity: impl Into<String>) -> Self {
        Self { activity: activity.into(), failures: 0 }
    }

    /// Notes a failure, and returns how long to wait before the next try.
    pub fn fail(&mut self, error: &dyn Display) -> Duration {
        let error = crate::pod::text::printable(&error.to_string()).into_owned();
        if self.failures == 0 {
            tracing::warn!(error, "failed {}; will keep trying", self.activity);
        } else {
            tracing::debug!(error, "failed {} again", self.activity);
        }
        let delay = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        delay.min(LONGEST_DELAY)
    }

    /// Notes a success.
    pub fn end(&mut self) {
        if std::mem::take(&mut self.failures) > 0 {
            tracing::info!("{} works again", self.activity);
        }
    }

    /// Notes either, and returns how long to wait: `interval` after a success.
    pub fn pace<E: Display>(&mut self, result: &Result<(), E>, interval: Duration) -> Duration {
        match result {
            Ok(()) => {
                self.end();
                interval
            }
            Err(error) => self.fail(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_to_a_limit_and_starts_afresh_after_a_success() {
        let mut backoff = Backoff::new("testing");
        let delays: Vec<_> = (0..40).map(|_| backoff.fail(&"down").as_millis()).collect();
        assert_eq!((&delays[..3], delays[39]), (&[500, 1000, 2000][..], 15_000));
        backoff.end();
        assert_eq!(backoff.fail(&"down"), FIRST_DELAY);
    }
}
