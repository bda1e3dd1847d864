//! What `demo` and `serve` share: metrics, health, the viewer's page and signals.

use std::io::{Read, Write};
use std::net::TcpStream;

use kenning_wire::codes::CloseReason;
use serde_json::json;

use crate::raw::{Raw, hello};
use crate::running::{ANY_PORTS, Player, Running, Served, WORLD, get, metric, metrics_page, wait_until};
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
fn with_no_terminal_to_lose_a_hangup_stops_nothing() {
    let mut served = Served::new(WORLD);
    served.process.signal("HUP");
    served.send(json!({ "op": "tick", "n": 20 }));
    served.process.next("tick");
    Player::guest(&served.url);
}

#[test]
fn clients_that_hang_up_as_they_greet_do_not_stop_the_demo() {
    let folder = Folder::new();
    let mut demo = Running::start(folder.command(&["demo", "--creatures", "1000"]).args(ANY_PORTS));
    let url = demo.line_with("ws://").rsplit(' ').next().unwrap().to_owned();
    for _ in 0..100 {
        Raw::connect(&url).send(&hello("", None));
    }
    Player::guest(&url);
    demo.signal("TERM");
    demo.finish().output();
}

#[test]
fn metrics_are_at_an_address_of_their_own_and_health_is_at_both() {
    let folder = Folder::new();
    let demo = Running::start(folder.command(&["demo", "--creatures", "1000"]).args(ANY_PORTS));
    let url = demo.line_with("ws://").rsplit(' ').next().unwrap().to_owned();
    let refusal = get(&url, "/metrics");
    assert!(refusal.starts_with("HTTP/1.1 404") && !refusal.contains("kenning_"), "{refusal}");

    let line = demo.line_with("/metrics");
    let own = format!("ws://{}", line.split_once("http://").unwrap().1.split_once('/').unwrap().0);
    assert!(own.starts_with("ws://127.0.0.1:") && get(&own, "/metrics").contains("\nkenning_sessions "), "{line}");
    wait_until("it is healthy", || [&url, &own].iter().all(|it| get(it, "/health").starts_with("HTTP/1.1 200")));
}

#[test]
fn every_address_may_have_a_name() {
    let folder = Folder::new().with("world.toml", WORLD);
    let flags = ["listen", "tcp", "metrics", "wss", "tls", "webtransport"].map(|flag| format!("--{flag}=localhost:0"));
    let server = Running::start(folder.command(&["serve", "world.toml"]).args(flags));
    Player::guest(&server.next("listening")["url"].as_str().unwrap().replace("127.0.0.1", "localhost"));
    folder.run(&["serve", "world.toml", "--listen", "7420"]).assert_fails(2, &["--listen", "a host and a port"]);
}

#[test]
fn players_behind_a_listed_proxy_have_their_own_addresses() {
    let flags = ["--trusted-proxy", "127.0.0.0/8", "--proxy-protocol", "--forwarded-header", "X-Real-IP"];
    let served = Served::with(
        Folder::new().with("world.toml", format!("{WORLD}connections_per_address_per_second = 1")),
        &flags,
    );
    let through_proxy = |client: u8| {
        let mut raw = Raw::connect(&served.tcp);
        raw.send(format!("PROXY TCP4 192.0.2.{client} 127.0.0.1 1 2\r\n").as_bytes()).send(&hello("", None));
        raw
    };
    (1..=20).map(through_proxy).collect::<Vec<_>>().iter_mut().for_each(|raw| _ = raw.welcome());
    let mut links: Vec<_> = [99; 40].into_iter().map(through_proxy).collect();
    // They are not accepted in any fixed order.
    let refused = links.iter_mut().filter_map(Raw::refusal).filter(|&reason| reason == CloseReason::Full).count();
    assert!((20..=35).contains(&refused), "{refused} of 40 were refused");

    // Only a client that is not on loopback may connect from the server's own origin.
    let mut stream = TcpStream::connect(served.url.strip_prefix("ws://").unwrap()).unwrap();
    let page = "Host: game.example\r\nOrigin: https://game.example\r\nX-Real-IP: 192.0.2.1";
    let upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a";
    write!(stream, "GET /game HTTP/1.1\r\n{page}\r\n{upgrade}\r\n\r\n").unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 101");
}

#[test]
fn a_refused_page_is_logged_once_with_the_flag_that_allows_it() {
    let mut served = Served::new(WORLD);
    for _ in 0..2 {
        let mut stream = TcpStream::connect(served.url.strip_prefix("ws://").unwrap()).unwrap();
        let head = "Upgrade: websocket\r\nConnection: close\r\nOrigin: https://other.example";
        write!(stream, "GET / HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
        assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.1 403"));
    }
    served.process.signal("TERM");
    let run = served.process.finish();
    run.assert_fails(0, &["https://other.example", "--allow-origin"]);
    assert_eq!(run.stderr.matches("may not connect").count(), 1);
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

    let (page, manual) = (metrics_page(&served.url), read("docs/reference/metrics.md"));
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
