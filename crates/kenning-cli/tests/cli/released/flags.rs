//! Each release's subcommands, flags, routes and metrics.

use std::collections::BTreeSet;

use kenning_checks::assert_listing_kept;

use crate::running::{Player, Served, WORLD, get};
use crate::support::Folder;

/// Names of values, such as `<ADDR>`, are only documentation.
fn without_value_names(text: &str) -> String {
    let words = text.split_whitespace().filter(|&word| word != "[OPTIONS]");
    let unnamed =
        |word: &str| if word.contains(char::is_uppercase) && word.starts_with('<') { "<_>" } else { word }.to_owned();
    words.map(unnamed).collect::<Vec<_>>().join(" ")
}

fn list_command(words: &[&str], listing: &mut BTreeSet<String>) {
    let help = Folder::new().run(&[words, &["-h"]].concat()).output();
    let (command, mut section, mut flag) = ([&["kenning"], words].concat().join(" "), "", String::new());
    for line in help.lines() {
        let head = line.trim_start().split("  ").next().unwrap();
        if let Some(usage) = line.strip_prefix("Usage: ") {
            listing.insert(without_value_names(usage));
        } else if !line.starts_with(' ') {
            section = line;
        } else if section == "Commands:" && head != "help" {
            list_command(&[words, &[head]].concat(), listing);
        } else {
            if head.starts_with(['-', '<', '[']) {
                flag = format!("{command} {}", without_value_names(head));
                listing.insert(flag.clone());
            }
            for (kind, values) in line.split('[').skip(1).filter_map(|note| note.split_once(']')?.0.split_once(": ")) {
                let values = values.split(", ").map(|value| value.split('=').next().unwrap());
                listing.extend(values.map(|value| format!("{flag} [{kind}: {value}]")));
            }
        }
    }
}

#[test]
fn every_subcommand_and_flag_is_kept() {
    let mut listing = BTreeSet::new();
    list_command(&[], &mut listing);
    assert_listing_kept("flags", &listing);
}

/// The routes that answer, and each metric with its type and its labels.
pub fn list_routes(url: &str) -> BTreeSet<String> {
    let answers = |path: &&str| get(url, path).starts_with("HTTP/1.1 200");
    let routes = ["/", "/health", "/metrics"].into_iter().filter(answers).map(|path| format!("GET {path}"));
    let metric = |line: &str| match line.strip_prefix("# TYPE ") {
        Some(metric) => Some(metric.to_owned()),
        None => line.split_once("=\"").filter(|_| line.starts_with("kenning_")).map(|(label, _)| format!("{label}}}")),
    };
    get(url, "/metrics").lines().filter_map(metric).chain(routes).collect()
}

#[test]
fn every_route_and_metric_is_kept() {
    let mut served = Served::with(Folder::new().with("world.toml", WORLD), &["--detailed-metrics"]);
    served.spawn_sign("sign", [8, 8], "");
    let _guest = Player::guest(&served.url);
    // The detailed metrics are refreshed once a second.
    served.send(serde_json::json!({ "op": "tick", "n": 100 }));
    served.process.next("tick");
    assert_listing_kept("routes", &list_routes(&served.url));
}
