//! Any text, as a record.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| podmend::internals::assert_record_is_sound(text));
