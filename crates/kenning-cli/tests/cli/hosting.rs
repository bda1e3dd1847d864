//! What `demo` and `serve` share: metrics, health, the viewer's page and signals.

use kenning_wire::codes::CloseReason;
use serde_json::json;

use crate::running::{ANY_PORTS, Player, Running, Served, WORLD, get, metric, wait_until};
use crate::support::{Folder, read};

#[test]
fn the_demo_is_healthy_takes_bots_with_no_flags_and_says_why_it_stops() {
    let folder = Folder::new();
    let mut demo = Running::start(folder.command(&["demo"]).args(ANY_PORTS));
    let url = demo.line_with("ws://").rsplit(' ').next().unwrap().to_owned();
    wait_until("it is healthy", || get(&url, "/health").starts_with("HTTP/1.1 200"));
    wait_until("its own bots are in", || metric(&url, "sessions") == 200.0);
    assert!(get(&url, "/").contains("<canvas"));

    let mut bots = Running::start(&mut folder.command(&["bots", &url, "--count", "5", "--seconds", "600", "--json"]));
    wait_until("they are in", || metric(&url, "sessions") == 205.0);
    demo.signal("TERM");
    demo.finish().output();
    let run = bots.finish();
    run.assert_fails(1, &["5 of 5 bots"]);
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(report["causes"], json!({ "the server closed the link: the server is shutting down": 5 }));
}

#[test]
fn a_signal_tells_clients_and_the_feed_why() {
    for signal in ["TERM", "INT"] {
        let mut served = Served::new(WORLD);
        let mut players =
            [Player::guest(&served.url), Player::guest(&served.tcp), Player::connect(&served.url, "", "")];
        players[2].until(|player| player.connection.client().state() == kenning_client::State::Greeting);
        players[2].connection.flush();
        served.process.next("greeted");
        served.process.signal(signal);
        for player in &mut players {
            assert_eq!(player.farewell().0, CloseReason::Shutdown);
        }
        drop(players);
        let lines: [_; 3] = served.process.finish().reports();
        assert!(lines.iter().all(|line| line["reason"] == "the server is shutting down"), "{lines:?}");
    }
}

#[test]
fn metrics_follow_the_server_and_a_name_stays_inside_its_label() {
    let world = WORLD.replace("archetypes.Sign", r#"archetypes."S\"} 1\\""#).replace("\"Sign\"", r#""S\"} 1\\""#);
    let mut served = Served::with(Folder::new().with("world.toml", world), &["--detailed-metrics", "--threads", "2"]);
    served.send(json!({ "op": "spawn", "id": "a", "archetype": "S\"} 1\\", "pos": [5, 5] }));
    let mut player = Player::guest(&served.tcp);
    player.until(|player| player.store().len() == 1);
    let tick = player.store().tick() as f64;
    wait_until("the tick is counted", || served.metric("ticks_total") >= tick);

    let sizes = player.events.iter().filter_map(|event| match event {
        kenning_client::ClientEvent::Frame(frame) => Some(frame.bytes as f64),
        _ => None,
    });
    assert_eq!(served.metric("frames_total"), sizes.clone().count() as f64);
    assert_eq!(served.metric("frame_bytes_total"), sizes.sum::<f64>());
    assert_eq!(["sessions", "links", "entities", "resets_total"].map(|name| served.metric(name)), [1.0; 4]);
    assert!(served.metric(r#"archetype_bytes_total{archetype="S\"} 1\\"}"#) > 0.0);
    assert!(served.metric("tick_seconds_count") >= tick);
    assert!(served.metric(r#"stage_seconds_total{stage="gather"}"#) > 0.0);

    let (page, manual) = (get(&served.url, "/metrics"), read("docs/production.md"));
    assert_eq!(page.matches("\nkenning_session_bytes_total{").count(), 1);
    for name in page.lines().filter_map(|line| line.strip_prefix("# TYPE kenning_")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}`")), "the manual lacks {name}");
    }
}

#[test]
fn refusals_and_skips_are_counted() {
    let world =
        WORLD.replace("rate = 1000", "roles = ['keeper']").replace("in_flight_ms = 60000", "in_flight_ms = 1000");
    let mut served = Served::new(&world);
    let mut player = Player::guest(&served.tcp);
    player.connection.client_mut().send_values("Poke", &[("sign", kenning::Reference::NONE.into())]).unwrap();
    player.until(|player| {
        player.events.iter().any(|it| matches!(it, kenning_client::ClientEvent::CommandSettled { .. }))
    });
    wait_until("the refusal is counted", || served.metric("refusals_total") == 1.0);

    // A client that is not polled acknowledges nothing.
    let skips = served.metric("skips_total");
    served.spawn_sign("sign", [8, 8], "");
    wait_until("it is skipped", || served.metric("skips_total") > skips);
}

#[test]
fn ticks_that_a_stopped_process_could_not_run_are_counted() {
    let mut served = Served::new(WORLD);
    served.tick();
    let missed = served.metric("missed_ticks_total");
    served.process.signal("STOP");
    // Ten periods: the pause is the test's input.
    std::thread::sleep(std::time::Duration::from_millis(200));
    served.process.signal("CONT");
    wait_until("they are counted", || served.metric("missed_ticks_total") >= missed + 7.0);
}

#[test]
fn a_port_that_is_taken_is_named_with_its_flag() {
    let served = Served::new(WORLD);
    let taken = served.url.strip_prefix("ws://").unwrap();
    served.folder.run(&["serve", "world.toml", "--listen", taken]).assert_fails(1, &[taken, "in use", "--listen"]);
}
