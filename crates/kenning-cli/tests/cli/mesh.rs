//! Meshes of real processes on a real broker.

use std::env;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use kenning::mesh::{Bus, BusConfig, Declarations, Layout, MeshError, Shard};
use kenning_client::{Client, ClientConfig, ClientEvent};
use kenning_core::{Admission, Schema, ServerEvent};
use kenning_net::Connection;
use kenning_wire::value::Value;

use crate::broker::Broker;
use crate::running::{Player, Running, WORLD, get, metric, wait_until};
use crate::support::Folder;

const SIGNS_EACH: u64 = 20;

pub fn declarations(world: &str) -> Declarations {
    let strip = |index| [Shard::realm("yard").slice(index, 2)];
    let layout = Layout::new().worker("west", strip(0)).worker("east", strip(1));
    Declarations::new(toml::from_str::<Schema>(world).unwrap(), layout).unwrap()
}

pub fn config(broker: &Broker) -> BusConfig {
    BusConfig::new(broker.url()).root_certificates(broker.folder.path("nats.pem"))
}

/// A worker's process, which [`start_worker`] makes of this program. Its signs count up from `FIRST`.
/// A line of input hangs its game, until the next.
#[test]
#[ignore = "another test runs it as a process"]
fn worker() {
    let Ok([url, name, first]) =
        <[_; 3]>::try_from(Vec::from_iter(["URL", "NAME", "FIRST"].into_iter().flat_map(env::var)))
    else {
        return;
    };
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(std::io::stderr).init();
    let config = BusConfig::new(url).root_certificates("nats.pem").standby();
    let (mut bus, mut worker) = Bus::worker(&config, &declarations(WORLD), &name).unwrap();
    let (first, yard): (u64, _) = (first.parse().unwrap(), worker.server().realm("yard").unwrap());
    for count in first..first + SIGNS_EACH {
        let place = (yard, [100.0 + 300.0 * worker.index() as f64, (count % 500) as f64, 0.0]);
        worker.server_mut().spawn_values("Sign", Some(place), &[("count", Value::UInt(count))]).unwrap();
    }
    let (sender, input) = mpsc::channel();
    std::thread::spawn(move || std::io::stdin().lines().try_for_each(|line| sender.send(line)));
    let (started, mut played_at) = (Instant::now(), Instant::now());
    while started.elapsed() < Duration::from_secs(300) {
        _ = input.try_recv().map(|_| input.recv());
        let has_paused = played_at.elapsed() > Duration::from_millis(2500);
        if let Err(error) = bus.receive(|message| worker.receive(message)) {
            return println!("the game stops: {error}");
        }
        played_at = Instant::now();
        if has_paused {
            println!("the game plays on");
        }
        while let Some(event) = worker.server_mut().poll_event() {
            if let ServerEvent::Greeted(greeting) = event {
                _ = worker.server_mut().admit(&greeting, Admission::new().profile("guest"));
            }
        }
        bus.send(worker.tick(started.elapsed(), |_, _| Vec::new()));
        std::thread::sleep(worker.server().tick_period());
    }
}

pub fn start_worker(broker: &Broker, name: &str, first: u64) -> Running {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--exact", "mesh::worker"]).current_dir(broker.folder.path(""));
    Running::start(command.env("URL", broker.url()).env("NAME", name).env("FIRST", first.to_string()))
}

pub fn start_gateway(broker: &Broker, address: &str) -> (Running, String) {
    let gateway = Running::start(&mut broker.command(&["gateway", "--listen", address]));
    let url = gateway.line_with("ws://").rsplit(' ').next().unwrap().to_owned();
    (gateway, url)
}

/// Polls them all, until each is as `is_so` says.
#[track_caller]
pub fn until_all(players: &mut [Player], what: &str, is_so: impl Fn(&Player) -> bool) {
    wait_until(what, || {
        players.iter_mut().for_each(|player| player.events.extend(std::iter::from_fn(|| player.connection.poll())));
        players.iter().all(&is_so)
    });
}

pub fn has_signs_from(firsts: [u64; 2]) -> impl Fn(&Player) -> bool {
    move |player| {
        let mut counts = player.counts();
        counts.sort_unstable();
        let is_open = player.connection.client().state() == kenning_client::State::Open;
        is_open
            && player.store().complete()
            && counts.into_iter().eq(firsts.into_iter().flat_map(|it| it..it + SIGNS_EACH))
    }
}

#[test]
fn a_gateway_serves_datagrams_on_a_bad_link() {
    let broker = Broker::new();
    let _workers = [start_worker(&broker, "west", 100), start_worker(&broker, "east", 200)];
    let flags = ["gateway", "--listen=127.0.0.1:0", "--webtransport=127.0.0.1:0", "--delay=20", "--loss=0.1"];
    let gateway = Running::start(&mut broker.command(&flags));
    let url = gateway.line_with("https://").split(' ').find(|word| word.starts_with("https://")).unwrap().to_owned();
    let connection = Connection::open(&url, ClientConfig::default()).unwrap();
    until_all(&mut [Player { connection, events: Vec::new() }], "it has the world, and datagrams", |player| {
        has_signs_from([100, 200])(player) && player.connection.client().uses_datagrams()
    });
}

/// With `--nocapture` it prints the recovery times.
#[test]
fn clients_converge_after_a_gateway_a_worker_and_the_broker_are_killed() {
    let mut broker = Broker::new();
    let (_west, east) = (start_worker(&broker, "west", 100), start_worker(&broker, "east", 200));
    let [(first, first_url), (mut second, second_url)] = [(); 2].map(|()| start_gateway(&broker, "127.0.0.1:0"));
    let connect = |url: &String| Player {
        connection: Connection::open(url, ClientConfig::default()).unwrap(),
        events: Vec::new(),
    };
    let mut players = [&first_url, &first_url, &second_url, &second_url].map(connect);
    until_all(&mut players, "they have the world", has_signs_from([100, 200]));
    let _standby = start_worker(&broker, "east", 300);
    wait_until("it is in step", || metric(&second_url, "mesh_workers_in_step") == 2.0);
    assert!(get(&second_url, "/health").starts_with("HTTP/1.1 200"));

    drop(first);
    let killed = Instant::now();
    until_all(&mut players[..2], "they notice", |player| !has_signs_from([100, 200])(player));
    let _first = start_gateway(&broker, first_url.strip_prefix("ws://").unwrap());
    until_all(&mut players, "they are back", has_signs_from([100, 200]));
    println!("recovery from a gateway's death, with its restart: {:.1?}", killed.elapsed());

    drop(east);
    let killed = Instant::now();
    until_all(&mut players, "they are told", |player| !player.store().complete());
    println!("completion withdrawn after a worker's death: {:.1?}", killed.elapsed());
    until_all(&mut players, "the standby has taken over", has_signs_from([100, 300]));
    println!("recovery from a worker's death, with a standby: {:.1?}", killed.elapsed());

    players.iter_mut().for_each(|player| player.events.clear());
    broker.kill();
    until_all(&mut players, "they are told", |player| !player.store().complete());
    assert!(players.iter().all(|player| player.counts().len() as u64 == 2 * SIGNS_EACH));
    let restarted = Instant::now();
    broker.start();
    until_all(&mut players, "the broker is back", has_signs_from([100, 300]));
    println!("recovery from the broker's restart: {:.1?}", restarted.elapsed());
    let is_frame = |event: &_| matches!(event, ClientEvent::Frame(frame) if !frame.reset);
    assert!(players.iter().all(|player| player.events.iter().all(is_frame)), "a client noticed more than a pause");

    second.signal("TERM");
    until_all(&mut players[2..], "they are let go", |player| !has_signs_from([100, 300])(player));
    second.finish().output();
}

#[test]
fn a_node_that_cannot_join_is_told_why() {
    let mut broker = Broker::new();
    let gateway = |broker: &Broker, url: &str| broker.folder.run(&["gateway", "--nats", url, "--nats-ca", "nats.pem"]);
    let refused = gateway(&broker, &format!("tls://kenning:guess@{}", broker.address));
    refused.assert_fails(1, &["refused the credentials", &broker.address]);
    assert!(!refused.stderr.contains("guess"));
    gateway(&broker, "http://127.0.0.1").assert_fails(2, &["the NATS URL should be like"]);
    broker
        .folder
        .run(&["gateway", "--nats", &broker.url(), "--nats-ca", "absent.pem"])
        .assert_fails(2, &["absent.pem"]);
    broker.folder.run(&["gateway", "--nats", &broker.url()]).assert_fails(1, &["certificate"]);

    let join = |world: &str, name| Bus::worker(&config(&broker), &declarations(world), name);
    let west = join(WORLD, "west").unwrap();
    assert!(matches!(join(WORLD, "west"), Err(MeshError::Owned(name)) if name == "west"));
    let other = WORLD.replace("rate = 1000", "rate = 9");
    let error = join(&other, "east").unwrap_err().to_string();
    assert!(error.contains("differ") && error.contains("commands.Poke.rate"), "{error}");
    assert!(join(WORLD, "north").unwrap_err().to_string().contains("no worker \"north\""));
    drop(west);
    drop(join(&other, "west").expect("with no worker left, the declarations can change"));

    broker.kill();
    gateway(&broker, &broker.url()).assert_fails(1, &["cannot reach NATS", &broker.address]);
}

#[test]
fn nodes_that_start_together_each_get_a_place() {
    let broker = Broker::new();
    let start = |mesh| {
        let (config, declarations) = (&config(&broker).name(format!("m{mesh}")), &declarations(WORLD));
        std::thread::scope(|scope| {
            let gateways = [(); 4].map(|()| scope.spawn(|| Bus::gateway(config).unwrap()));
            let workers =
                ["west", "east"].map(|it| scope.spawn(move || Bus::worker(config, declarations, it).unwrap()));
            let _workers = workers.map(|worker| worker.join().unwrap());
            let gateways = gateways.map(|gateway| gateway.join().unwrap());
            let mut slots = gateways.each_ref().map(|(_, gateway)| gateway.slot());
            slots.sort_unstable();
            assert_eq!(slots, [0, 1, 2, 3]);
        });
    };
    std::thread::scope(|scope| (0..6).for_each(|mesh| drop(scope.spawn(move || start(mesh)))));
}

#[test]
fn a_gateway_on_either_side_of_the_64th_slot_gets_only_what_it_subscribed_to() {
    const MARK: u32 = 0xC0FF_EE42;
    let (broker, layout) = (Broker::new(), Layout::new().worker("all", [Shard::other_realms()]));
    let declarations = Declarations::new(toml::from_str::<Schema>(WORLD).unwrap(), layout).unwrap();
    let (mut workers_bus, mut worker) = Bus::worker(&config(&broker), &declarations, "all").unwrap();
    let yard = worker.server().realm("yard").unwrap();
    worker.server_mut().spawn_values("Sign", Some((yard, [9.0, 9.0, 0.0])), &[("count", MARK.into())]).unwrap();
    let mut gateways: Vec<_> = (0..66).map(|_| Bus::gateway(&config(&broker)).unwrap()).collect();
    let gateways = &mut gateways[62..];
    assert!(gateways.iter().map(|(_, gateway)| gateway.slot()).eq(62..66));
    for (_, gateway) in &mut gateways[1..3] {
        let (mut client, link) = (Client::new(ClientConfig::default()), gateway.server_mut().open_link(None, [0; 16]));
        client.link_opened(Duration::ZERO);
        gateway.server_mut().receive(link, client.take_outgoing(Duration::ZERO));
    }

    // With the time held still, nothing expires however slow the machine is.
    let (now, mut have_seen_it, mut messages_since) = (Duration::ZERO, [false; 4], [0; 4]);
    wait_until("the sign has come, and the others have heard all that was sent with it", || {
        workers_bus.receive(|message| worker.receive(message)).unwrap();
        while let Some(ServerEvent::Greeted(greeting)) = worker.server_mut().poll_event() {
            worker.server_mut().admit(&greeting, Admission::new().profile("guest")).unwrap();
        }
        workers_bus.send(worker.tick(now, |_, _| Vec::new()));
        let has_come = have_seen_it[1..3] == [true; 2];
        for (index, (bus, gateway)) in gateways.iter_mut().enumerate() {
            let take = |message: &[u8]| {
                have_seen_it[index] |= message.windows(4).any(|bytes| bytes == MARK.to_le_bytes());
                messages_since[index] += u32::from(has_come);
                gateway.receive(message);
            };
            bus.receive(take).unwrap();
            drop(gateway.tick(now));
            bus.send(gateway.post());
        }
        messages_since.iter().all(|&count| count > 10) && gateways.iter().all(|it| it.1.workers_in_step() == 1)
    });
    assert_eq!(have_seen_it, [false, true, true, false]);
}

#[test]
fn the_demo_runs_as_a_mesh_and_stops_its_processes() {
    let folder = Folder::new();
    let mut demo =
        Running::start(&mut folder.command(&["demo", "--mesh", "--creatures", "2000", "--listen", "127.0.0.1:0"]));
    let nats = demo.line_with("nats://").rsplit_once("//").unwrap().1.trim_end_matches('.').to_owned();
    let urls = [(); 2].map(|()| demo.line_with("ws://").rsplit(' ').next().unwrap().to_owned());
    wait_until("its bots are in", || urls.iter().all(|url| metric(url, "sessions") >= 100.0));
    let mut player = Player::guest(&urls[0]);
    player.until(|player| {
        player.store().table("Building").is_some_and(|it| it.len() > 50) && !player.store().owned().is_empty()
    });
    let id = player.store().table("Building").unwrap().ids()[0];
    player.connection.client_mut().send_values("Inspect", &[("id", Value::UInt(id.into()))]).unwrap();
    let is_reason = |event: &_| matches!(event, ClientEvent::Event(it) if it.value("held") == Some(Value::Bool(true)));
    player.until(|player| player.events.iter().any(is_reason));
    player.until(|player| {
        player.events.iter().any(|event| matches!(event, ClientEvent::Event(it) if it.name() == "Borders"))
    });
    let status = folder.run(&["mesh", "status", "--nats", &format!("nats://{nats}")]).output();
    let rows = Vec::from_iter(status.lines().map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")));
    assert_eq!(rows[2..], ["worker state", "west active", "east active", "", "gateway state", "0 active", "1 active"]);
    assert!(status.contains("planet x -2048.."), "{status}");
    drop(player);

    demo.signal("TERM");
    demo.finish().output();
    let addresses = urls.iter().map(|url| &url["ws://".len()..]).chain([nats.as_str()]);
    assert!(addresses.into_iter().all(|address| std::net::TcpStream::connect(address).is_err()));
}

#[test]
fn the_demo_says_when_there_is_no_broker_to_start() {
    let run: crate::support::Run = Folder::new().command(&["demo", "--mesh"]).env("PATH", "").output().unwrap().into();
    run.assert_fails(1, &["nats-server", "PATH"]);
}
