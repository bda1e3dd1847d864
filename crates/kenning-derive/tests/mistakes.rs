//! What the derives refuse. `TRYBUILD=overwrite` accepts new wording.

#[test]
fn each_mistake_is_named_where_it_stands() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
