//! The checks of `docs/stability.md` that run the command.

mod bucket;
mod feed;
mod files;

use std::fs;
use std::path::Path;

use kenning_checks::{freezing, read};
use serde_json::Value as Json;

/// A mover is only promised to be near the truth. This is more than twice any tolerance in a frozen world.
const POSITION_METRES: f64 = 0.1;
/// The keys whose objects are by name, so that one more entry is another result and not a new feature.
const BY_NAME: [&str; 3] = ["entities", "fields", "groups"];

fn parse_lines(text: &str) -> Vec<Json> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Fails unless `today` says all that the release's file of JSON Lines does.
fn assert_results_kept(release: &Path, file: &str, today: &[Json]) {
    let path = release.join(file);
    if freezing().as_deref() == Some(release) {
        fs::write(&path, today.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let released = parse_lines(&read(&path));
    for (number, (released, today)) in (1..).zip(released.iter().zip(today)) {
        assert_covers(released, today, "", &format!("{}:{number}: ", path.display()));
    }
    assert!(!today.is_empty() && released.len() == today.len(), "{} lines for {}", today.len(), path.display());
}

fn assert_covers(released: &Json, today: &Json, key: &str, place: &str) {
    match (released, today) {
        (Json::Object(old), Json::Object(new)) if old.len() == new.len() || !BY_NAME.contains(&key) => {
            for (key, value) in old {
                let place = format!("{place}.{key}");
                assert_covers(value, new.get(key).unwrap_or_else(|| panic!("{place} is gone")), key, &place);
            }
        }
        (Json::Array(old), Json::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_covers(old, new, key, place));
        }
        (Json::Number(old), Json::Number(new)) if key == "pos" => {
            let distance = (old.as_f64().unwrap() - new.as_f64().unwrap()).abs();
            assert!(distance <= POSITION_METRES, "{place} was {old}, and is {new}");
        }
        _ => assert!(released == today, "{place} was {released}, and is {today}"),
    }
}

/// Takes out what is not promised, by JSON pointer.
fn without(mut line: Json, pointers: &[&str]) -> Json {
    for (parent, key) in pointers.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        line.pointer_mut(parent).and_then(Json::as_object_mut).and_then(|object| object.shift_remove(key));
    }
    line
}
