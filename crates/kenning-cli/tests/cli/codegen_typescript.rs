//! How `kenning codegen typescript` spells what the SDK's `schemaOf` does.

use crate::support::Folder;

/// The generated code, with each run of white space as one space.
fn generated(declarations: &str) -> String {
    let world = format!("tick_hz = 20\nrealms.sky = {{ min = [0, 0], max = [512, 512], cell = 32 }}\n{declarations}");
    let code = Folder::new().with("world.toml", world).run(&["codegen", "typescript", "world.toml"]).output();
    code.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn containers_nest_and_their_names_stay_text() {
    let code = generated(
        r#"[events.Loot.fields]
        grid = { type = "list", of = { type = "array", len = 3, of = { type = "optional", of = "u8" } } }
        odd = { type = "struct", fields = { "__proto__" = "u64", "}\n\"" = "bool" } }
        tally = { type = "map", key = { type = "enum", values = ["a"] }, of = "f32" }"#,
    );
    for field in [
        r#"grid: { list: { array: { optional: "u8" }, length: 3 } },"#,
        r#"odd: { struct: { ["__proto__"]: "u64", "}\u000a\"": "bool", } },"#,
        r#"tally: { key: { enum: ["a"] }, map: "f32" },"#,
    ] {
        assert!(code.contains(field), "{field} is not in {code}");
    }
}

#[test]
fn only_the_fields_with_defaults_are_listed_as_such() {
    let jump = "commands.Jump.fields = { height = \"u8\" }\n";
    assert!(!generated(jump).contains("defaults"));
    let cast = r#"commands.Cast.fields = { power = { type = "u8", default = 5 }, spell = "u8" }"#;
    let code = generated(&format!("{jump}{cast}"));
    assert!(code.contains(r#"inputs: [], defaults: { Cast: ["power"], }, events"#), "{code}");
}
