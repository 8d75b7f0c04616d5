//! The fuzz targets' properties, on seeded bytes and on those that once broke one.

mod properties;

use proptest::{prelude::*, test_runner::RngSeed};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// These bytes stand for each target's own words.
    #[test]
    fn every_property_holds_of_seeded_bytes(bytes in prop::collection::vec(0x80..0xFF_u8, 0..24)) {
        properties::command::check(&bytes);
        properties::credentials::check(&bytes);
        properties::diff::check(&bytes);
        properties::marker::check(&bytes);
        properties::reply::check(&bytes);
        properties::sanitiser::check(&bytes);
    }
}

#[test]
fn a_hunk_with_no_lines_or_with_impossible_numbers_is_refused() {
    properties::diff::check(b"@@ -1,0 +1,0 @@\n\\ No newline at end of file\n");
    properties::diff::check(b"@@ -4294967295 +1 @@\n-a\n+b\n");
}

#[test]
fn code_that_loses_its_padding_does_not_become_a_link() {
    properties::sanitiser::check(b"<` a@b.c> `");
}
