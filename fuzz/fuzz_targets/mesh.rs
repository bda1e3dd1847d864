//! The input edits the messages of a running mesh, four bytes an edit: how many messages to let by, where, what, and
//! how. No node may panic, and a client must be sent only what it can read.
#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use kenning_client::{ClientEvent, DisconnectCause};
use kenning_core::{Admission, Entity, Route, ServerEvent};
use kenning_fuzz::greeting_client;
use kenning_mesh::{Address, Declarations, Gateway, Identity, Layout, Parcels, Shard, Worker};
use kenning_wire::value::{Aabb, Reference, Value};

static DECLARATIONS: LazyLock<Declarations> = LazyLock::new(|| {
    let schema = toml::from_str(include_str!("../../crates/kenning-cli/tests/cli/mesh_sim.toml")).unwrap();
    let strip = |index| [Shard::other_realms().slice(index, 2)];
    Declarations::new(schema, Layout::new().worker("west", strip(0)).worker("east", strip(1))).unwrap()
});

const CHECKSUM_BYTES: usize = 8;

fn copy(parcels: Parcels<'_>) -> Vec<(Address, Vec<u8>)> {
    parcels.map(|(to, message)| (to, message.to_vec())).collect()
}

fn edit(message: &mut Vec<u8>, [_, place, byte, how]: [u8; 4]) {
    message.truncate(message.len() - CHECKSUM_BYTES);
    let place = (usize::from(place) + 256 * usize::from(how >> 4)) % message.len();
    match how % 4 {
        0 => message[place] = byte,
        1 => message[place] ^= byte,
        2 => message.truncate(place + 1),
        _ => _ = message.splice(place..place, vec![byte; usize::from(how >> 2 & 3) * 3 + 1]),
    }
    message.extend(xxhash_rust::xxh3::xxh3_64(message).to_le_bytes());
}

/// Admits anyone, and keeps beasts crossing the border.
fn play(worker: &mut Worker, beasts: &mut Vec<Entity>, turn: u32) {
    let server = worker.server_mut();
    let Ok(land) = server.realm("land") else { return };
    let position = [560.0 + f64::from(turn / 2 % 2) * 80.0, 200.0, 0.0];
    let place = Some((land, position));
    let one = |field| [(field, Value::UInt(1))];
    if turn.is_multiple_of(8) {
        beasts.extend(server.spawn_values("Beast", place, &one("town")));
        let walls = Value::Box(Aabb::new([0.0; 2], [900.0; 2]));
        let town = server.spawn_values("Town", place, &[("key", Value::UInt(1)), ("walls", walls)]);
        _ = (town.map(|town| server.set_wide_radius(town, 300.0)), server.spawn_values("Ware", None, &one("stall")));
    }
    while let Some(event) = server.poll_event() {
        match event {
            ServerEvent::Greeted(greeting) => {
                let profile = if greeting.kind() == "camera" { "camera" } else { "scout" };
                let Ok(session) = server.admit(&greeting, Admission::new().profile(profile)) else { continue };
                _ = server.place(session, land, [600.0, 200.0]);
                _ = server.control(session, beasts.first().copied());
            }
            ServerEvent::Adopted(adopted) => beasts.extend(adopted.entity),
            ServerEvent::GroupRequest(request) => request.allow(),
            _ => {}
        }
    }
    for &beast in beasts.iter() {
        _ = server.set_position(beast, position);
        _ = server.set_values(beast, &[("hp", Value::UInt(turn.into()))]);
        _ = server.emit_values(Route::Holders(beast), "Bell", &[]);
    }
    _ = server.emit_values(Route::near(land, [600.0, 200.0]), "Bell", &[]);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let identity = |index| Identity::new(index, 1);
    let mut workers = [0, 1].map(|index| (Worker::new(&DECLARATIONS, identity(index), index.into()).unwrap(), vec![]));
    let mut gateway = Gateway::new(&DECLARATIONS, identity(0)).unwrap();
    let mut clients = [0, 1].map(|index| (greeting_client(), gateway.server_mut().open_link(None, [index; 16])));
    clients[1].0 = kenning_client::Client::new(kenning_client::ClientConfig::default().kind("camera"));
    clients[1].0.link_opened(Duration::ZERO);
    let (mut edits, mut let_by) = (input.as_chunks().0.iter().peekable(), 0);
    for turn in 0..24 {
        let now = Duration::from_millis(50) * turn;
        for (client, link) in &mut clients {
            _ = (
                client.send_values("Pet", &[("beast", Reference::NONE.into())]),
                client.subscribe("sellers", turn.into()),
            );
            gateway.server_mut().receive(*link, client.take_outgoing(now));
        }
        for outgoing in gateway.tick(now) {
            let recipient = clients.iter_mut().find(|(_, link)| *link == outgoing.link());
            recipient.unwrap().0.receive(outgoing.bytes(), now);
        }
        for event in clients.iter_mut().flat_map(|(client, _)| std::iter::from_fn(move || client.poll(now))) {
            assert!(!matches!(event, ClientEvent::Disconnected { cause: DisconnectCause::Failed(_), .. }), "{event:?}");
        }
        let mut messages = copy(gateway.post());
        for (worker, beasts) in &mut workers {
            play(worker, beasts, turn);
            messages.extend(copy(worker.tick(now, |_, _| Vec::new())));
        }
        for (to, mut message) in messages {
            while let Some(&next) = edits.next_if(|next| next[0] <= let_by) {
                edit(&mut message, next);
                let_by = 0;
            }
            let_by = let_by.saturating_add(1);
            match to {
                Address::Worker(index) => workers[usize::from(index)].0.receive(&message),
                Address::Gateways(mask) if mask.has(0) => gateway.receive(&message),
                Address::Gateways(_) => {}
            }
        }
    }
});
