//! The AdmissionReview on the wire.
//!
//! kube's types are not used: they decode the whole pod, drop fields that they do not know, and
//! send the patch as an array of numbers.

use base64::Engine;
use base64::engine::general_purpose;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::mend::Change;
use crate::mend::patch::Patch;
use crate::pod::text;
use crate::server::events::Report;

/// The API server cuts every warning short once they add up to 4,096 characters.
const WARNING_ROOM: usize = 3900;

fn base64_engine() -> impl Engine {
    cfg_select! {
        any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => base64::engine::Simd::standard(general_purpose::PAD),
        _ => general_purpose::STANDARD,
    }
}

#[derive(Deserialize)]
struct Review<T> {
    request: Request<T>,
}

#[derive(Deserialize)]
pub struct GroupKind {
    pub kind: String,
}

/// The parts of a request that podmend reads.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<T> {
    pub uid: String,
    pub kind: Option<GroupKind>,
    pub operation: String,
    pub sub_resource: Option<String>,
    pub namespace: Option<String>,
    pub dry_run: Option<bool>,
    pub object: Option<T>,
    pub old_object: Option<T>,
}

/// The body is not an AdmissionReview that podmend can answer.
#[derive(Debug, thiserror::Error)]
#[error("not a valid AdmissionReview: {0}")]
pub struct BadRequest(pub String);

impl<T: DeserializeOwned> Request<T> {
    pub fn parse(body: &[u8]) -> Result<Self, BadRequest> {
        // Checking the whole body once is quicker than checking each string.
        let body = str::from_utf8(body).map_err(|error| BadRequest(error.to_string()))?;
        let review: Review<T> = serde_json::from_str(body)
            .map_err(|error| BadRequest(text::clipped(&error.to_string(), 300).into_owned()))?;
        Ok(review.request)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }
}

/// How a request ended, for the metrics.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Outcome {
    Mended,
    Unchanged,
    #[default]
    Skipped,
    Warned,
    Refused,
    Error,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mended => "mended",
            Self::Unchanged => "unchanged",
            Self::Skipped => "skipped",
            Self::Warned => "warned",
            Self::Refused => "refused",
            Self::Error => "error",
        }
    }
}

/// What was decided about a request. The default admits it untouched.
#[derive(Debug, Default)]
pub struct Decision {
    pub outcome: Outcome,
    pub patch: Patch,
    pub warnings: Vec<String>,
    /// Why a workload is refused. A pod never is.
    pub refusal: Option<String>,
    pub injected: Vec<Change>,
    pub reports: Vec<Report>,
    /// A workload whose writer has just undone podmend's changes to its template.
    pub restored: Option<std::sync::Arc<crate::server::events::Subject>>,
    /// A namespace in which a later webhook has just derived a limit from a blanket request.
    pub derives_limits_in: Option<String>,
}

impl Decision {
    fn warnings(&self) -> Vec<String> {
        let mut room = WARNING_ROOM;
        let mut kept = Vec::new();
        for warning in &self.warnings {
            let warning = format!("podmend: {}", text::clipped(&text::printable(warning), 600));
            let Some(left) = room.checked_sub(warning.len()) else {
                kept.push(format!("podmend: and {} more; see `podmend check`", self.warnings.len() - kept.len()));
                break;
            };
            room = left;
            kept.push(warning);
        }
        kept
    }

    /// The body of the answer.
    pub fn response(&self, uid: &str) -> Vec<u8> {
        #[derive(Serialize)]
        struct Response<'a> {
            uid: &'a str,
            allowed: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            status: Option<serde_json::Value>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            warnings: Vec<String>,
        }
        let response = Response {
            uid,
            allowed: self.refusal.is_none(),
            status: self
                .refusal
                .as_ref()
                .map(|message| serde_json::json!({"code": 403, "reason": "Forbidden", "message": message})),
            warnings: self.warnings(),
        };
        let patch = self.patch.as_bytes();
        let mut body = String::with_capacity(256 + patch.len() / 3 * 4);
        body.push_str(r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":"#);
        body.push_str(&serde_json::to_string(&response).unwrap_or_default());
        if !patch.is_empty() {
            // Base64 needs no escaping, so it goes straight into the reopened object.
            body.pop();
            body.push_str(r#","patchType":"JSONPatch","patch":""#);
            base64_engine().encode_string(patch, &mut body);
            body.push_str(r#""}"#);
        }
        body.push('}');
        body.into_bytes()
    }
}
