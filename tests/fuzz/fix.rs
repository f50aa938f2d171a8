//! Any bytes, as a file for `podmend fix --write`.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| podmend::internals::assert_fix_is_sound(bytes));
