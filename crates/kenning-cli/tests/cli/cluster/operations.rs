//! What an operator does to a mesh while bots play on it.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;
use std::time::Duration;

use kenning::Pace;
use kenning::mesh::{Bus, BusConfig, Declarations, Layout, MeshError};
use kenning_client::{ClientConfig, ClientEvent, CommandOutcome};
use kenning_core::{Admission, Route, ServerEvent};
use kenning_net::Connection;
use kenning_wire::value::Value;
use serde_json::Value as Json;

use crate::broker::{Broker, cluster};
use crate::mesh::start_gateway;
use crate::running::{Running, get, wait_until};
use crate::support::Run;

const BOTS: usize = 12;
const SHEEP: usize = 600;

/// The field `mood` is what the deploy adds.
fn declarations(is_newer: bool) -> Declarations {
    let mood = if is_newer { r#"mood = "u8", "# } else { "" };
    let world = format!(
        r#"tick_hz = 20
        realms.yard = {{ min = [0, 0], max = [512, 512], cell = 32 }}
        archetypes.Walker = {{ position = "moving", fields = {{ {mood}pokes = "u32" }} }}
        commands.Poke = {{ rate = 1000, any_realm = true }}
        events.Bell = {{ reliable = true, fields = {{ count = "u32" }} }}
        profiles.bot = {{ world = {{}}, around = "controlled", of = ["Walker"] }}
        limits = {{ stall_ms = 60000, in_flight_ms = 60000, resume_ms = 10000 }}"#
    );
    let layout = Layout::new().worker("a", []).worker("b", []).balance("yard").ghost_margin(16.0).grace_ms(3000);
    Declarations::new(toml::from_str(&world).unwrap(), layout).unwrap()
}

/// A worker's process. Everything walks in a circle about the middle, and a bot's walker counts its pokes.
#[test]
#[ignore = "another test runs it as a process"]
fn worker() {
    let (Ok(url), Ok(name)) = (env::var("URL"), env::var("NAME")) else { return };
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(std::io::stderr).init();
    let config = BusConfig::new(url).root_certificates("nats.pem");
    let (mut bus, mut worker) = Bus::worker(&config, &declarations(name.starts_with("new")), &name).unwrap();
    let (yard, mut pace) = (worker.server().realm("yard").unwrap(), Pace::new(worker.server().tick_period()));
    let somewhere = || Some((yard, [100.0 + fastrand::f64() * 312.0, 100.0 + fastrand::f64() * 312.0, 0.0]));
    for _ in (0..SHEEP).filter(|_| name == "a") {
        worker.server_mut().spawn_values("Walker", somewhere(), &[]).unwrap();
    }
    loop {
        let now = pace.wait();
        match bus.receive(|message| worker.receive(message)) {
            Err(MeshError::Drained) => return,
            outcome => outcome.unwrap(),
        }
        assert!(now < Duration::from_secs(300), "its test has left it running");
        let server = worker.server_mut();
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Greeted(greeting) => {
                    let session = server.admit(&greeting, Admission::new().profile("bot")).unwrap();
                    let walker = server.spawn_values("Walker", somewhere(), &[]).unwrap();
                    server.control(session, walker).unwrap();
                }
                ServerEvent::Command(command) => {
                    let walker = server.controlled(command.session()).unwrap();
                    let Some(Value::UInt(pokes)) = server.value(walker, "pokes") else { panic!("it has no pokes") };
                    server.set_values(walker, &[("pokes", Value::UInt(pokes + 1))]).unwrap();
                    server
                        .emit_values(Route::Session(command.session()), "Bell", &[("count", Value::UInt(pokes))])
                        .unwrap();
                }
                _ => {}
            }
        }
        for walker in server.entities().filter(|&it| !server.is_ghost(it)).collect::<Vec<_>>() {
            let ((_, [x, y, _]), (sin, cos)) = (server.position(walker).unwrap(), 0.005f64.sin_cos());
            let [x, y] = [x - 256.0, y - 256.0];
            server.set_position(walker, [256.0 + x * cos - y * sin, 256.0 + x * sin + y * cos]).unwrap();
        }
        bus.send(worker.tick(now, |_, _| Vec::new()));
    }
}

fn start_worker(broker: &Broker, name: &str) -> Running {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--ignored", "--nocapture", "--exact", "cluster::operations::worker"])
        .current_dir(broker.folder.path(""));
    Running::start(command.env("URL", broker.url()).env("NAME", name))
}

struct Bot {
    connection: Connection,
    sessions: u32,
    moves: u32,
    pokes: u64,
    applied: u64,
    bells: u64,
}

impl Bot {
    fn play(&mut self, may_poke: bool) {
        while let Some(event) = self.connection.poll() {
            match event {
                ClientEvent::Welcomed { resumed, moved, .. } => {
                    (self.sessions, self.moves) = (self.sessions + u32::from(!resumed), self.moves + u32::from(moved));
                }
                ClientEvent::CommandSettled { outcome, .. } => {
                    assert_eq!(outcome, CommandOutcome::Applied);
                    self.applied += 1;
                }
                ClientEvent::Event(bell) => {
                    assert_eq!(bell.value("count"), Some(Value::UInt(self.bells)));
                    self.bells += 1;
                }
                ClientEvent::SessionEnded => panic!("a bot has lost its session"),
                _ => {}
            }
        }
        if may_poke && self.pokes < self.applied + 2 {
            self.pokes += u64::from(self.connection.client_mut().send_values("Poke", &[]).is_ok());
        }
    }

    fn has_the_world(&self) -> bool {
        self.connection.store().complete() && self.connection.store().entities().count() == SHEEP + BOTS
    }
}

/// Plays until `step` is done on a thread of its own, and every bot has the whole world again.
#[track_caller]
fn play_through<T: Send>(bots: &mut [Bot], what: &str, step: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let step = scope.spawn(step);
        wait_until(what, || {
            bots.iter_mut().for_each(|bot| bot.play(true));
            step.is_finished() && bots.iter().all(Bot::has_the_world)
        });
        step.join().unwrap()
    })
}

fn mesh(broker: &Broker, arguments: &[&str]) -> Run {
    broker.command(&[&["mesh"], arguments].concat()).output().unwrap().into()
}

fn status(broker: &Broker) -> Json {
    serde_json::from_str(&mesh(broker, &["status", "--json"]).output()).unwrap()
}

fn wait_until_it_has_a_share(broker: &Broker, name: &str) {
    let has_share = |worker: &Json| worker["name"] == name && worker["vitals"]["entities"].as_u64() > Some(0);
    wait_until("it has a share", || {
        std::thread::sleep(Duration::from_millis(250));
        status(broker)["workers"].as_array().unwrap().iter().any(has_share)
    });
}

#[test]
fn every_bot_keeps_its_session_through_all_that_an_operator_does() {
    let brokers = &cluster("127.0.0.1");
    let [mut a, mut b] = [start_worker(&brokers[0], "a"), start_worker(&brokers[1], "b")];
    let (mut gateways, urls): (Vec<_>, Vec<_>) = brokers.iter().map(|it| start_gateway(it, "127.0.0.1:0")).unzip();
    wait_until_it_has_a_share(&brokers[0], "b");
    let connect =
        |index| Connection::open_any(urls.iter().cycle().skip(index).take(3), ClientConfig::default()).unwrap();
    let bot = |connection| Bot { connection, sessions: 0, moves: 0, pokes: 0, applied: 0, bells: 0 };
    let bots = &mut Vec::from_iter((0..BOTS).map(connect).map(bot));
    play_through(bots, "the bots are in", || {});

    let mut c = start_worker(&brokers[2], "c");
    play_through(bots, "a worker has been added", || wait_until_it_has_a_share(&brokers[0], "c"));
    play_through(bots, "a worker is draining", || {
        mesh(&brokers[1], &["drain", "--worker", "a", "--timeout", "0"]).output()
    });
    play_through(bots, "a gateway has been drained", || {
        assert_eq!(mesh(&brokers[1], &["drain", "--gateway", "0"]).output(), "gateway 0 is drained\n");
        gateways[0].finish().output();
    });
    gateways[1].signal("KILL");
    wait_until("the bots are on the last gateway", || {
        bots.iter_mut().for_each(|bot| bot.play(true));
        bots.iter().enumerate().all(|(index, bot)| (bot.moves > 0) == (index % 3 != 2))
    });

    let _newer = start_worker(&brokers[0], "new");
    play_through(bots, "the newer worker is in", || wait_until_it_has_a_share(&brokers[0], "new"));
    play_through(bots, "the older workers have gone", || {
        let outdated =
            |worker: &Json| (worker["is_outdated"] == true).then(|| worker["name"].as_str().unwrap().to_owned());
        let outdated: BTreeSet<_> =
            status(&brokers[0])["workers"].as_array().unwrap().iter().filter_map(outdated).collect();
        assert!(outdated.contains("b") && outdated.contains("c") && !outdated.contains("new"), "{outdated:?}");
        mesh(&brokers[1], &["drain", "--worker", "b", "--timeout", "0"]).output();
        assert_eq!(mesh(&brokers[1], &["drain", "--worker", "c"]).output(), "worker \"c\" is drained\n");
        [&mut a, &mut b, &mut c].into_iter().for_each(|worker| drop(worker.finish().output()));
        mesh(&brokers[1], &["drain", "--worker", "new"]).assert_fails(1, &["it is the last one"]);
        mesh(&brokers[1], &["drain", "--gateway", "9"]).assert_fails(1, &["none answers"]);
    });

    wait_until("every poke is counted", || {
        bots.iter_mut().for_each(|bot| bot.play(false));
        bots.iter().all(|bot| [bot.applied, bot.bells] == [bot.pokes; 2] && bot.has_the_world())
    });
    for Bot { connection, sessions, pokes, .. } in bots.iter() {
        let me = connection.store().entities().find(|it| Some(it.id()) == connection.store().owned()[0].id()).unwrap();
        assert_eq!(
            (*sessions, me.value("pokes"), me.value("mood")),
            (1, Some(Value::UInt(*pokes)), Some(Value::UInt(0)))
        );
    }
    gateways[2].signal("TERM");
    wait_until("it says that it is draining", || get(&urls[2], "/health").contains("draining"));
    gateways[2].finish().output();
}
