//! A webhook that answers every request with one patch.

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::server::certificates::{Serving, pki};
use crate::server::webhook::review::{BadRequest, Request};
use crate::server::webhook::route::Route;
use crate::server::webhook::server;

/// A patch, as base64.
struct Canned(String);

impl server::Admit for Canned {
    fn admit(&self, body: &[u8], _: &Route) -> Result<Vec<u8>, BadRequest> {
        let uid = Value::from(Request::<IgnoredAny>::parse(body)?.uid);
        let patch = &self.0;
        let response = format!(r#"{{"uid":{uid},"allowed":true,"patchType":"JSONPatch","patch":"{patch}"}}"#);
        Ok(format!(r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{response}}}"#)
            .into_bytes())
    }
}

/// Serves one fixed patch on podmend's server stack, for ever: the least that any webhook can cost.
pub fn serve_canned_patch(listener: TcpListener, cert: &[u8], key: &[u8], base64_patch: &str) -> Result<()> {
    let serving = Arc::new(Serving::default());
    serving.set(pki::certified(cert, key)?);
    let canned = Arc::new(Canned(base64_patch.to_owned()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(async { server::admission(listener, serving, canned)?.await })?)
}
