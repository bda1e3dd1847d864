//! What the targets share.

use std::hint::black_box;
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, State, Store};

/// A client that has greeted, and has only its default limits between it and the input.
pub fn greeting_client() -> Client {
    let mut client = Client::new(ClientConfig::default().reconnect(false).timeline());
    client.link_opened(Duration::ZERO);
    client
}

/// Gives a client bytes, and reads all that an application could after each event.
pub fn feed(client: &mut Client, bytes: &[u8], now: Duration) {
    client.receive(bytes, now);
    digest(client, bytes, now);
}

/// The same for a datagram.
pub fn feed_datagram(client: &mut Client, bytes: &[u8], now: Duration) {
    client.receive_datagram(bytes, now);
    digest(client, bytes, now);
}

/// Cuts an input into packets, each with whether it is a datagram. One starts with 16 bits: that flag, and its length.
pub fn packets(mut input: &[u8]) -> impl Iterator<Item = (bool, &[u8])> {
    std::iter::from_fn(move || {
        let (head, rest) = input.split_first_chunk()?;
        let head = usize::from(u16::from_le_bytes(*head));
        let (packet, rest) = rest.split_at(rest.len().min(head >> 1));
        input = rest;
        Some((head & 1 != 0, packet))
    })
}

fn digest(client: &mut Client, bytes: &[u8], now: Duration) {
    while let Some(event) = client.poll(now) {
        let tick = client.render_tick(now);
        match event {
            ClientEvent::Frame(_) => read_store(client.store(), tick),
            ClientEvent::Event(event) => assert_eq!(event.values().count(), event.info().fields.len()),
            _ => {}
        }
    }
    while client.poll_timeline(now).is_some() {
        let tick = client.render_tick(now);
        read_store(client.timeline(), tick);
    }
    // Past the newest frame, so that the next leaves gaps.
    read_store(client.store(), client.store().tick() as f64 + f64::from(bytes.first().map_or(0, |byte| byte % 16)));
    black_box(client.take_datagram(now));
    black_box((client.take_outgoing(now).len(), client.wake_at(), client.server_tick(now), client.link_quality()));
    assert!(client.state() != State::Stopped || client.store().is_empty() && client.timeline().is_empty());
}

fn read_store(store: &Store, tick: f64) {
    assert_eq!(store.entities().count(), store.len());
    for entity in store.entities() {
        assert_eq!(store.entity(entity.id()).map(|found| found.row()), Some(entity.row()));
        black_box((entity.position(tick), entity.drawn_position(tick), entity.velocity(), entity.moved()));
        for field in 0..entity.table().info().fields.len() {
            black_box((
                entity.value(field),
                entity.drawn_value(field, tick),
                entity.follow(field),
                entity.changed(field),
            ));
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
