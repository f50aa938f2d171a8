//! Any text, as a quantity.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| podmend::internals::assert_quantity_is_sound(text));
