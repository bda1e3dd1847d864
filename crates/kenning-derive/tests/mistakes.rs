//! What the derives refuse. trybuild compiles its package again with every feature that is on, so it runs from this
//! one, which has none.

#[test]
fn each_mistake_is_named_where_it_stands() {
    trybuild::TestCases::new().compile_fail("tests/compile_errors/*.rs");
}
