//! Each test has a control plane to itself, and hands it on, since one takes seconds to start.

use std::net::TcpListener;
use std::ops::Deref;
use std::sync::Mutex;

use crate::support::install::uninstall;
use crate::support::plane::Plane;
use crate::support::process::{free_port, reserve};

static IDLE: Mutex<Vec<Plane>> = Mutex::new(Vec::new());

pub struct Borrowed(Option<Plane>);

pub fn plane() -> Borrowed {
    let idle = IDLE.lock().unwrap().pop();
    Borrowed(Some(idle.unwrap_or_else(|| Plane::start(&[], true))))
}

impl Deref for Borrowed {
    type Target = Plane;

    fn deref(&self) -> &Plane {
        self.0.as_ref().unwrap()
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        if let Some(plane) = self.0.take().filter(|_| !std::thread::panicking()) {
            uninstall(&plane);
            IDLE.lock().unwrap().push(plane);
        }
    }
}

#[test]
fn a_port_is_given_out_once_though_its_server_has_not_started() {
    let port = free_port();
    assert!(!reserve(port));
    TcpListener::bind(("127.0.0.1", port)).expect("the server can still listen there");
}
