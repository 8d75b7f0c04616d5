#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hermit_fuzz::credentials::check(bytes));
