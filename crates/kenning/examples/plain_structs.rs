//! A server whose world is a `Vec` of structs, and a client that watches boats sail past.
//!
//! `cargo run -p kenning --example plain_structs`

use std::error::Error;

use kenning::client::{ClientConfig, ClientEvent};
use kenning::net::{Connection, Net, NetConfig};
use kenning::{Admission, Archetype, Pace, Profile, Realm, Schema, Server, ServerEvent};

/// With automatic detection the game reports what exists, and Kenning finds what spawned, changed and died.
#[derive(Archetype)]
#[net(detection = "automatic")]
struct Boat {
    #[net(position)]
    at: [f32; 2],
    #[net(to = "enter")]
    name: String,
    #[net(skip)]
    key: u64,
    #[net(skip)]
    metres_a_tick: f32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let schema = Schema::new(20)
        .archetype::<Boat>()
        .realm("river", Realm::flat([0.0, 0.0], [256.0, 256.0]))
        .profile("pier", Profile::sphere(10.0).at("river", [30.0, 8.0]).of::<Boat>());
    let mut server = Server::new(schema)?;
    let river = server.realm("river")?;
    let mut net = Net::listen(NetConfig::default().tcp(([127, 0, 0, 1], 0)))?;
    let url = format!("tcp://{}", net.tcp_addresses()[0]);
    let watcher = Connection::open(&url, ClientConfig::default().expect_archetype::<Boat>().reconnect(false))?;
    let watcher = std::thread::spawn(|| watch(watcher));

    let boat = |key, name: &str, metres_a_tick| Boat { at: [0.0, 5.0], name: name.to_owned(), key, metres_a_tick };
    let mut boats = vec![boat(1, "Heron", 1.5), boat(2, "Coot", 1.0)];
    let mut pace = Pace::new(server.tick_period());
    while !boats.is_empty() {
        let now = pace.wait();
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Greeted(greeting) = event {
                server.admit(&greeting, Admission::new().profile("pier"))?;
            }
        }

        boats.iter_mut().for_each(|boat| boat.at[0] += boat.metres_a_tick);
        boats.retain(|boat| boat.at[0] < 50.0);
        let mut census = server.census::<Boat>(river)?;
        for boat in &boats {
            census.report(boat.key, boat)?;
        }

        net.send(server.tick(now));
    }
    net.shut_down(&mut server, pace.wait()).wait();
    watcher.join().map_err(|_| "the watcher panicked".into())
}

fn watch(mut connection: Connection) {
    while let Some(event) = connection.wait(std::time::Duration::from_secs(10)) {
        let store = connection.store();
        match (event, store.table_of::<Boat>()) {
            (ClientEvent::Frame(frame), Some(boats)) => {
                for id in boats.left() {
                    println!("Tick {}: boat {id} is out of sight.", frame.tick);
                }
                for boat in boats.entered().iter().filter_map(|&id| store.entity(id)) {
                    let name = boat.get(Boat::NAME).unwrap_or_default();
                    println!("Tick {}: boat {}, the {name}, is in sight.", frame.tick, boat.id());
                }
            }
            (ClientEvent::Disconnected { cause, .. }, _) => println!("The watch is over: {cause}."),
            _ => {}
        }
    }
}
