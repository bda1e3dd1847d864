//! Each release's client and feed, against today's server. The vectors cover the other direction.

use std::process::Command;

use kenning_checks::{read, releases};

use super::{assert_results_kept, parse_lines, without};
use crate::running::{Running, Served};

#[test]
fn each_client_and_feed_sees_what_it_saw() {
    for release in releases() {
        let mut served = Served::new(&read(release.join("world.toml")));
        let mut client = Running::start(Command::new("node").arg(release.join("client.mjs")).arg(&served.tcp));
        let mut heard = vec![without(served.process.next("greeted"), &["/address"])];
        // Each act but the last ends with a bell. The client answers when it has printed what it holds.
        let feed = read(release.join("feed.jsonl"));
        let (acts, last_act) = feed.rsplit_once("\n\n").unwrap();
        for act in acts.split("\n\n") {
            served.process.write(format!("{act}\n"));
            heard.push(without(served.process.next("command"), &["/sequence", "/applied_tick", "/drawn_tick"]));
        }
        served.process.write(last_act);
        heard.push(without(served.process.next("closed"), &["/reason"]));
        assert_results_kept(&release, "client.jsonl", &parse_lines(&client.finish().output()));
        assert_results_kept(&release, "heard.jsonl", &heard);
    }
}
