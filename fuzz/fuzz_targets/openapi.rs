#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| toolfold_fuzz::openapi::check(input));
