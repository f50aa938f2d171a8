//! Any bytes, on every route of the webhook.

#![no_main]

use std::sync::LazyLock;

use podmend::internals::Admission;

static ADMISSION: LazyLock<Admission> =
    LazyLock::new(|| Admission::new(include_str!("../format-1/baseline.yaml")).unwrap());

libfuzzer_sys::fuzz_target!(|body: &[u8]| ADMISSION.assert_sound(body));
