//! Counts the signals that would end the process. From the moment that this exists, none of them does.

use std::io;

use tokio::sync::watch;

/// A signal came before the work was done.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// A command makes one and shares it, so that no part of the command can swallow a signal.
pub struct Interrupts(watch::Receiver<usize>);

#[cfg(unix)]
fn signals() -> io::Result<[tokio::signal::unix::Signal; 3]> {
    use tokio::signal::unix::{SignalKind, signal};
    Ok([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?])
}

#[cfg(not(unix))]
fn signals() -> io::Result<[tokio::signal::windows::CtrlC; 1]> {
    Ok([tokio::signal::windows::ctrl_c()?])
}

impl Interrupts {
    pub fn new() -> io::Result<Self> {
        let (sender, receiver) = watch::channel(0);
        for mut signal in signals()? {
            let sender = sender.clone();
            tokio::spawn(async move {
                while signal.recv().await.is_some() {
                    sender.send_modify(|count| *count += 1);
                }
            });
        }
        Ok(Self(receiver))
    }

    pub fn count(&self) -> usize {
        *self.0.borrow()
    }

    /// Does the work, and fails at the first signal.
    pub async fn or_fail<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        self.until(1, work).await?
    }

    /// Does the work, unless that many signals come first or have come already.
    pub async fn until<T>(&self, signals: usize, work: impl Future<Output = T>) -> Result<T, Interrupted> {
        let mut receiver = self.0.clone();
        tokio::select! {
            biased;
            _ = receiver.wait_for(|count| *count >= signals) => Err(Interrupted),
            done = work => Ok(done),
        }
    }
}
