//! What the targets share.

use std::hint::black_box;
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, State, Store};

/// A client that has greeted, and has only its default limits between it and the input.
pub fn greeting_client() -> Client {
    let mut client = Client::new(ClientConfig::default().reconnect(false));
    client.link_opened(Duration::ZERO);
    client
}

/// Gives a client bytes, and reads all that an application could after each event.
pub fn feed(client: &mut Client, bytes: &[u8], now: Duration) {
    client.receive(bytes, now);
    while let Some(event) = client.poll(now) {
        let tick = client.render_tick(now);
        match event {
            ClientEvent::Frame(_) => read_store(client.store(), tick),
            ClientEvent::Event(event) => assert_eq!(event.values().count(), event.info().fields.len()),
            _ => {}
        }
    }
    black_box((client.take_outgoing(now).len(), client.wake_at()));
    assert!(client.state() != State::Stopped || client.store().is_empty());
}

fn read_store(store: &Store, tick: f64) {
    assert_eq!(store.entities().count(), store.len());
    for entity in store.entities() {
        assert_eq!(store.entity(entity.id()).map(|found| found.row()), Some(entity.row()));
        black_box((entity.position(tick), entity.drawn_position(tick), entity.velocity(), entity.moved()));
        for field in 0..entity.table().info().fields.len() {
            black_box((entity.value(field), entity.follow(field), entity.changed(field)));
        }
    }
    let mut listed = store.tables().flat_map(|table| table.entered().iter().chain(table.updated()));
    assert!(listed.all(|&id| store.entity(id).is_some()));
    for owned in store.owned() {
        (0..owned.info().fields.len()).for_each(|field| _ = black_box(owned.value(field)));
    }
    assert!(store.aggregate().tiles().all(|tile| tile.archetype < store.catalog().archetypes.len()));
    for groups in (0..store.catalog().sets.len()).filter_map(|set| store.groups(set)) {
        assert!(groups.complete().all(|key| groups.is_complete(key)));
    }
}
