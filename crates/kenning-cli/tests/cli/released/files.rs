//! Each release's world file, script and recording.

use std::fs;
use std::path::Path;

use kenning_checks::{freezing, read, releases};
use serde_json::Value as Json;

use super::{assert_results_kept, parse_lines, without};
use crate::running::{Running, Served};
use crate::support::{Folder, sim};

/// A later engine may use other words, fewer bytes, and another order within a frame.
fn promised(report: Json) -> Json {
    let mut report =
        without(report, &["/why", "/since/bytes", "/since/frames", "/since/most_enters", "/since/notices"]);
    for pointer in ["/since/entered", "/since/left"] {
        report
            .pointer_mut(pointer)
            .and_then(Json::as_array_mut)
            .into_iter()
            .for_each(|it| it.sort_by_key(Json::to_string));
    }
    report
}

#[test]
fn each_world_and_script_gives_its_reports() {
    for release in releases() {
        let output = sim(read(release.join("world.toml")), read(release.join("script.jsonl"))).output();
        assert_results_kept(&release, "reports.jsonl", &Vec::from_iter(parse_lines(&output).into_iter().map(promised)));
    }
}

fn record(release: &Path) {
    let mut served = Served::new(&read(release.join("world.toml")));
    let flags = ["watch", &served.url, "--subscribe", "boards=-7", "--record", "session.rec"];
    let mut watch = Running::start(&mut served.folder.command(&flags));
    served.process.next("greeted");
    served.process.write(read(release.join("feed.jsonl")));
    watch.finish();
    fs::copy(served.folder.path("session.rec"), release.join("session.rec")).unwrap();
}

#[test]
fn each_recording_replays_to_its_lines() {
    freezing().inspect(|release| record(release));
    for release in releases() {
        let output = Folder::new().run(&["watch", release.join("session.rec").to_str().unwrap(), "--json"]).output();
        let lines = parse_lines(&output).into_iter().map(|line| without(line, &["/reason"]));
        assert_results_kept(&release, "session.jsonl", &Vec::from_iter(lines));
    }
}
