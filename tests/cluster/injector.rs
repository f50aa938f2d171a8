//! Another mutating webhook, which the API server calls after podmend.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::plane::{Plane, path_of};
use crate::support::{pod, tls, wait, yaml};

pub struct Injector<'a> {
    plane: &'a Plane,
    path: String,
}

impl<'a> Injector<'a> {
    /// Applies a JSON Patch to each new pod of a namespace.
    pub fn install(plane: &'a Plane, namespace: &str, patch: &Value) -> Self {
        let (identity, listener) = (tls::Identity::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let client = json!({"url": format!("https://{}/mutate", listener.local_addr().unwrap()), "caBundle": STANDARD.encode(&identity.ca)});
        let patch = STANDARD.encode(patch.to_string());
        std::thread::spawn(move || {
            podmend::internals::serve_canned_patch(listener, identity.cert.as_bytes(), identity.key.as_bytes(), &patch)
        });
        // Webhooks are called in the order of their configurations' names.
        let configuration = yaml(&format!(
            "{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: sidecars}}, webhooks: [{{
                name: sidecars.example.com, clientConfig: {client}, sideEffects: None, admissionReviewVersions: [v1],
                namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {namespace}}}}},
                rules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]}}]}}"
        ));
        let spec = || plane.dry_run(namespace, &pod("probe", crate::MENDABLE)).ok()["spec"].take();
        let before = spec();
        plane.apply("", &configuration).ok();
        wait("the injector is called", || spec() != before);
        Self { plane, path: path_of("", &configuration) }
    }
}

impl Drop for Injector<'_> {
    fn drop(&mut self) {
        self.plane.delete(&self.path);
    }
}
