//! Any bytes, as an answer of Prometheus or of the metrics API.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| podmend::internals::assert_usage_is_sound(bytes));
