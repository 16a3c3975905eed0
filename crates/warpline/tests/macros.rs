//! What the macros refuse, and where they point. `TRYBUILD=overwrite` renews the expected messages.

#[test]
fn mistakes_are_compile_errors_at_the_right_place() {
    let cases = trybuild::TestCases::new();
    // A passing case makes trybuild build rather than check, which evaluates generic constants too.
    cases.pass("tests/macros/accepted.rs");
    cases.compile_fail("tests/macros/refused/*.rs");
}
