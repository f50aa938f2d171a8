//! The signals that would end the process. From the moment that this exists, they are held until they are asked for.

use std::io;

#[cfg(unix)]
pub struct Interrupts([tokio::signal::unix::Signal; 3]);

#[cfg(not(unix))]
pub struct Interrupts([tokio::signal::windows::CtrlC; 1]);

impl Interrupts {
    #[cfg(unix)]
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?]))
    }

    #[cfg(not(unix))]
    pub fn new() -> io::Result<Self> {
        Ok(Self([tokio::signal::windows::ctrl_c()?]))
    }

    pub async fn next(&mut self) {
        futures::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}
