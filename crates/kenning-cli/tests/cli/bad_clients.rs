//! Clients that misbehave, and a great many that come and go, beside healthy ones that must notice nothing.

use std::thread;
use std::time::Duration;

use kenning_client::{ClientEvent, CommandOutcome};
use kenning_wire::codes::CloseReason;
use kenning_wire::message::{Applied, ClientMessage, CommandMessage};
use kenning_wire::value::{Reference, Value};
use serde_json::json;

use crate::raw::{Raw, encode, hello};
use crate::running::{Player, Served, WORLD, wait_until};

/// A server with a healthy client on each transport.
struct Scene {
    served: Served,
    healthy: [Player; 2],
    turns: u64,
}

impl Scene {
    fn new(world: &str) -> Self {
        let mut served = Served::new(world);
        served.spawn_sign("sign", [5, 5], "");
        served.tick();
        let mut healthy = [Player::guest(&served.url), Player::guest(&served.tcp)];
        healthy.iter_mut().for_each(|player| player.events.clear());
        Self { served, healthy, turns: 0 }
    }

    /// Changes the world, emits an event and has each healthy client send a command. They must see just that.
    fn turn(&mut self) {
        self.turns += 1;
        let count = self.turns;
        self.served.send(json!({ "op": "set", "id": "sign", "fields": { "count": count } }));
        self.served.send(json!({ "op": "emit", "event": "Bell", "fields": { "count": count }, "to": "all" }));
        for player in &mut self.healthy {
            player.connection.client_mut().send_values("Poke", &[("sign", Reference::NONE.into())]).unwrap();
            player.connection.flush();
        }
        let commands = std::iter::repeat_with(|| self.served.process.next("command"));
        for command in Vec::from_iter(commands.filter(|it| it["session"] == "s1" || it["session"] == "s2").take(2)) {
            self.served
                .send(json!({ "op": "confirm", "session": command["session"], "sequence": command["sequence"] }));
        }
        for player in &mut self.healthy {
            let is_news = |event: &&ClientEvent| !matches!(event, ClientEvent::Frame(frame) if !frame.reset);
            player.until(|player| player.events.iter().filter(is_news).count() >= 2);
            assert_eq!(player.counts(), [count], "{:?}", player.events);
            for event in player.events.drain(..) {
                match event {
                    ClientEvent::Frame(frame) if !frame.reset => {}
                    ClientEvent::Event(bell) => assert_eq!(bell.value("count"), Some(Value::UInt(count))),
                    ClientEvent::CommandSettled { outcome: CommandOutcome::Applied, .. } => {}
                    other => panic!("a healthy client noticed {other:?}"),
                }
            }
        }
    }

    /// Takes turns until `others` is done, and the server has let go of everyone but the healthy.
    fn play_beside(&mut self, others: impl FnOnce(&[String; 2]) + Send) {
        let urls = [self.served.tcp.clone(), self.served.url.clone()];
        thread::scope(|scope| {
            let others = scope.spawn(|| others(&urls));
            while !others.is_finished() {
                self.turn();
            }
        });
        wait_until("only the healthy are left", || {
            self.turn();
            [self.served.metric("sessions"), self.served.metric("links")] == [2.0, 2.0]
        });
    }

    /// A link's buffers outlast it for a moment.
    fn wait_for_heap_below(&mut self, bytes: f64) {
        wait_until(&format!("the heap is below {bytes} bytes"), || {
            self.turn();
            self.served.metric("heap_bytes") < bytes
        });
    }
}

fn admitted(url: &str) -> Raw {
    let mut link = Raw::connect(url);
    link.send(&hello("", None)).welcome();
    link
}

fn never_greets(url: &str) {
    assert_eq!(Raw::connect(url).close_reason(), CloseReason::HandshakeTimeout);
}

fn trickles_its_greeting(url: &str) {
    let mut link = Raw::connect(url);
    let mut bytes = hello(&"x".repeat(4000), None).into_iter();
    let reason = bytes.find_map(|byte| link.send(&[byte]).close_within(Duration::from_millis(20)));
    assert_eq!(reason, Some(CloseReason::HandshakeTimeout));
}

fn floods_commands(url: &str) {
    let poke = |sequence| {
        let (applied, fields) = (Applied::default(), &[0]);
        let command = CommandMessage { sequence, applied, drawn_tick: 0, drawn_fraction: 0, command: 0, fields };
        encode(&ClientMessage::Command(command))
    };
    let flood: Vec<u8> = (1..=30_000).flat_map(poke).collect();
    assert_eq!(admitted(url).send(&flood).close_reason(), CloseReason::Abuse);
}

fn sends_garbage(url: &str) {
    let mut random = fastrand::Rng::with_seed(1);
    for mut link in [Raw::connect(url), admitted(url)] {
        let garbage: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(100_000).collect();
        assert_eq!(link.send(&garbage).close_reason(), CloseReason::Malformed);
    }
}

fn lies_about_lengths(url: &str) {
    let four_gibibytes = [0xff, 0xff, 0xff, 0xff, 0x0f];
    assert_eq!(Raw::connect(url).send(&four_gibibytes).close_reason(), CloseReason::Malformed);
    assert_eq!(admitted(url).send(&four_gibibytes).close_reason(), CloseReason::Malformed);
    for (error, reason) in [(-5, CloseReason::Malformed), (5, CloseReason::HandshakeTimeout)] {
        let mut greeting = hello("token", None);
        greeting[0] = greeting[0].strict_add_signed(error);
        assert_eq!(Raw::connect(url).send(&greeting).close_reason(), reason);
    }
}

fn replays_a_resume_token(url: &str) {
    let [mut first, mut second, mut replayer, mut third] = [(); 4].map(|()| Raw::connect(url));
    let (_, token) = first.send(&hello("", None)).welcome();
    let (is_resumed, next_token) = second.send(&hello("", Some(token))).welcome();
    assert!(is_resumed);
    assert!(!replayer.send(&hello("", Some(token))).welcome().0, "a spent token resumed its session");
    assert!(third.send(&hello("", Some(next_token))).welcome().0, "the replay cost the owner its session");
    assert_eq!([first.close_reason(), second.close_reason()], [CloseReason::Replaced; 2]);
}

#[test]
fn each_bad_client_is_told_why_and_costs_the_healthy_nothing() {
    const KINDS: [fn(&str); 6] = [
        never_greets,
        trickles_its_greeting,
        floods_commands,
        sends_garbage,
        lies_about_lengths,
        replays_a_resume_token,
    ];
    let mut scene = Scene::new(&format!("{WORLD}greeting_ms = 3000\nresume_ms = 100"));
    let heap = scene.served.metric("heap_bytes");
    scene.play_beside(|urls| {
        thread::scope(|scope| {
            for (url, kind) in urls.iter().flat_map(|url| KINDS.map(|kind| (url, kind))) {
                scope.spawn(move || kind(url));
            }
        });
    });
    // The queues that the flood passed through keep their size.
    scene.wait_for_heap_below(heap + 2e6);
}

#[test]
fn a_client_that_never_reads_loses_its_link_and_costs_the_healthy_nothing() {
    let mut scene = Scene::new(&WORLD.replace("in_flight_ms = 60000", "resume_ms = 100"));
    for (url, session) in [(scene.served.tcp.clone(), "s3"), (scene.served.url.clone(), "s4")] {
        let mut link = Raw::connect(&url);
        link.send(&hello("deaf", None));
        scene.served.process.line_with("deaf");
        scene.served.send(json!({ "op": "steer", "session": session, "stall_ms": 700 }));
        scene.served.tick();
        scene.play_beside(|_| {});
        drop(link);
    }
}

/// A quarter never greet, a quarter say goodbye, and the rest vanish. One in ten comes by WebSocket.
fn come_and_go(urls: &[String; 2], crowds: usize, size: usize) {
    for _ in 0..crowds {
        let mut links: Vec<Raw> = (0..size).map(|index| Raw::connect(&urls[usize::from(index % 10 == 0)])).collect();
        let greeters = &mut links[size / 4..];
        greeters.iter_mut().for_each(|link| _ = link.send(&hello("", None)));
        greeters.iter_mut().for_each(|link| _ = link.welcome());
        greeters[..size / 4].iter_mut().for_each(|link| _ = link.send(&encode(&ClientMessage::Goodbye)));
    }
}

#[test]
fn memory_returns_after_ten_thousand_connects_and_disconnects() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut scene = Scene::new(&format!("{WORLD}greeting_ms = 60000\nresume_ms = 1"));
    // Tables grow to fit the largest crowd, so larger ones come before the reading.
    scene.play_beside(|urls| come_and_go(urls, 2, 1_000));
    let heap = scene.served.metric("heap_bytes");
    scene.play_beside(|urls| come_and_go(urls, 50, 200));
    assert!(scene.served.metric("resets_total") >= 7_500.0, "three in four were admitted");
    // A leak of 16 bytes for each would be over this.
    scene.wait_for_heap_below(heap + 150e3);
}
