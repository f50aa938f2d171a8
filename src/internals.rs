//! Ways in for this repository's benchmarks and fuzzers. Not part of the public interface, and not stable.

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::input::baseline::{self, Syntax};
use crate::mend::{Change, Record};
use crate::pod::Quantity;
use crate::server::cache::Cache;
use crate::server::certificates::{Serving, pki};
use crate::server::webhook::review::{BadRequest, Request};
use crate::server::webhook::route::{ROUTES, Route};
use crate::server::webhook::{self, server};

/// Admission without a server.
pub struct Admission(Cache);

impl Admission {
    /// With this baseline, in YAML.
    pub fn new(yaml: &str) -> Result<Self> {
        Ok(Self(Cache::new(baseline::parse(yaml.as_bytes(), Syntax::Yaml)?)))
    }

    /// The answer to a request on `/mutate`, if it is a valid one.
    pub fn mutate(&self, body: &[u8]) -> Option<Vec<u8>> {
        webhook::answer(body, &ROUTES[0], &self.0).ok().map(|(response, _)| response)
    }

    /// Panics unless each route either refuses the request, or answers it with a patch that applies.
    pub fn assert_sound(&self, body: &[u8]) {
        use base64::Engine;
        for route in &ROUTES {
            let Ok((response, decision)) = webhook::answer(body, route, &self.0) else { continue };
            assert!(
                !decision.warnings.iter().any(|warning| warning.contains("internal error")),
                "{} panicked",
                route.path
            );
            let response: Value = serde_json::from_slice(&response).expect("the answer is JSON");
            assert!(response["response"]["allowed"] == true || !route.is_mutating());
            let (Some(patch), Ok(request)) =
                (response["response"]["patch"].as_str(), serde_json::from_slice::<Value>(body))
            else {
                continue;
            };
            let patch = base64::engine::general_purpose::STANDARD.decode(patch).expect("the patch is base64");
            let patch: json_patch::Patch = serde_json::from_slice(&patch).expect("the patch is a JSON Patch");
            let mut object = request["request"]["object"].clone();
            if is_as_the_api_server_sends(&object) {
                json_patch::patch(&mut object, &patch).expect("the patch applies");
            }
        }
    }
}

/// serde also reads a struct from a list, and an API server always sends objects, with `metadata`.
fn is_as_the_api_server_sends(object: &Value) -> bool {
    let lists = ["initContainers", "containers", "ephemeralContainers"];
    let containers =
        |spec: &Value| lists.iter().all(|list| spec[list].as_array().into_iter().flatten().all(Value::is_object));
    let template = [&object["spec"]["jobTemplate"]["spec"]["template"], &object["spec"]["template"], object];
    template
        .into_iter()
        .all(|pod| pod.is_null() || pod["metadata"].is_object() && pod["spec"].is_object() && containers(&pod["spec"]))
}

/// Panics unless the text is refused, or is a quantity whose spellings read back the same.
pub fn assert_quantity_is_sound(text: &str) {
    let Ok(quantity) = text.parse::<Quantity>() else { return };
    assert_eq!(quantity.spelled(false).parse(), Ok(quantity));
    if quantity.is_stored_exactly() {
        assert_eq!(quantity.spelled(true).parse(), Ok(quantity));
    }
}

/// Panics unless each line that is read from the text is written as one line that reads back the same.
pub fn assert_record_is_sound(text: &str) {
    for change in Record::parse(text).0 {
        let line = change.to_string();
        assert!(!line.contains(char::is_control), "{line:?}");
        assert_eq!(Change::parse(&line).map(|again| again.to_string()), Some(line));
    }
}

/// A patch, as base64.
struct Canned(String);

impl server::Admit for Canned {
    fn admit(&self, body: &[u8], _: &Route) -> Result<Vec<u8>, BadRequest> {
        let (uid, patch) = (Value::from(Request::<IgnoredAny>::parse(body)?.uid), &self.0);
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
