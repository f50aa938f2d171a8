//! Answers admission requests without a server.

use anyhow::Result;
use serde_json::Value;

use crate::input::baseline::{self, Syntax};
use crate::server::cache::Cache;
use crate::server::webhook::{self, route::ROUTES};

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
