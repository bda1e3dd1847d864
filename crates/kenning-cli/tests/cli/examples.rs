//! The files in examples/, and the ops that docs/reference/scripts.md lists.

use serde_json::json;

use crate::support::{Run, at_about, held, read, sim};

fn example(name: &str) -> Run {
    sim(read(&format!("examples/{name}.toml")), read(&format!("examples/{name}.jsonl")))
}

#[test]
fn the_hero_greets_the_smith_and_enters_the_inn() {
    let [outside, why, inside] = example("village").reports();
    assert_eq!(held(&outside), ["hero", "smith"]);
    let smith = json!({ "archetype": "Person", "pos": [560.0, 512.0], "fields": { "health": 80 } });
    assert_eq!(at_about(&outside["entities"]["smith"], &smith["pos"]), smith);
    assert_eq!(outside["own"], json!({ "gold": 7 }));
    assert_eq!(outside["since"]["commands"], json!([{ "command": "Greet", "sequence": 1, "outcome": "applied" }]));
    assert_eq!(outside["application"]["commands"][0]["fields"], json!({ "whom": "smith" }));
    assert_eq!((&why["held"], &why["why"]), (&json!(false), &json!("not held: it is 200.0 m too far")));
    assert_eq!(held(&inside), ["hero", "host"]);
    assert_eq!((&inside["realm"], &inside["since"]["resets"]), (&json!("inn"), &json!(1)));
}

#[test]
fn the_shopper_gets_a_town_and_a_seller_and_keeps_them_across_a_resume() {
    let [far, near, resumed] = example("market").reports();
    assert_eq!(far["entities"], json!({}));
    assert_eq!(far["aggregate"], json!([{ "tile": [1, 1], "archetype": "House", "count": 2 }]));

    assert_eq!(held(&near), ["flour", "gatehouse", "mill"]);
    assert_eq!(near["groups"], json!({ "sellers": [7], "towns": [1] }));
    assert_eq!(near["since"]["events"], json!([{ "event": "Bell", "fields": { "strokes": 9 } }]));
    let answers = near["since"]["answers"].as_array().unwrap();
    assert!(answers.contains(&json!({ "set": "sellers", "key": 7, "outcome": "applied" })));
    assert!(answers.contains(&json!({ "set": "sellers", "key": 8, "outcome": "refused", "code": 403 })));

    assert_eq!(resumed["groups"], near["groups"]);
    assert_eq!(resumed["entities"]["flour"]["fields"]["price"], 4);
    assert_eq!(resumed["application"]["notices"], json!(["detached", "resumed"]));
}

#[test]
fn the_manual_has_every_op() {
    let complaint = sim("tick_hz = 20", r#"{"op": "?"}"#).stderr;
    let manual = read("docs/reference/scripts.md");
    for op in complaint.trim_end().split_once("expected one of ").unwrap().1.split(", ") {
        assert!(manual.contains(&format!("\n| {op} |")), "{op}");
    }
}
