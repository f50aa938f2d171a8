//! Another mutating webhook, which the API server calls after podmend or before it.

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
    /// Applies a JSON Patch to each new pod of a namespace, after podmend.
    pub fn install(plane: &'a Plane, namespace: &str, patch: &Value) -> Self {
        Self::install_as(plane, "sidecars", namespace, patch, "true")
    }

    pub fn install_before_podmend(plane: &'a Plane, namespace: &str, patch: &Value) -> Self {
        Self::install_as(plane, "earlier", namespace, patch, "true")
    }

    /// Only to the pods for which a CEL expression holds.
    pub fn install_where(plane: &'a Plane, namespace: &str, patch: &Value, condition: &str) -> Self {
        Self::install_as(plane, "sidecars", namespace, patch, condition)
    }

    fn install_as(plane: &'a Plane, name: &str, namespace: &str, patch: &Value, condition: &str) -> Self {
        let (identity, listener) = (tls::Identity::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let client = json!({"url": format!("https://{}/mutate", listener.local_addr().unwrap()), "caBundle": STANDARD.encode(&identity.ca)});
        let patch = STANDARD.encode(patch.to_string());
        std::thread::spawn(move || {
            podmend::internals::serve_canned_patch(listener, identity.cert.as_bytes(), identity.key.as_bytes(), &patch)
        });
        // Webhooks are called in the order of their configurations' names.
        let configuration = yaml(&format!(
            "{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: {name}}}, webhooks: [{{
                name: sidecars.example.com, clientConfig: {client}, sideEffects: None, admissionReviewVersions: [v1],
                namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {namespace}}}}},
                matchConditions: [{{name: condition, expression: \"{condition}\"}}],
                rules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]}}]}}"
        ));
        let mut probe = pod("probe", crate::MENDABLE);
        probe["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "2", "memory": "1Gi"}});
        let spec = || plane.dry_run(namespace, &probe).body["spec"].take();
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
