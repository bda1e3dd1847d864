//! What the engine asks of the heap. The counts are the whole process's, so there is one test.

use std::time::Duration;

use kenning::client::{Client, ClientConfig};
use kenning::mesh::publisher::{Publisher, Region, Topic};
use kenning::{Admission, Archetype, Group, Profile, Schema, Server, ServerEvent};
use kenning_bench::growth::{self, Heap};
use kenning_bench::{SCENES, Scene, race};

#[global_allocator]
static HEAP: &Heap = &stats_alloc::INSTRUMENTED_SYSTEM;

#[test]
fn memory_is_bounded_and_a_steady_tick_allocates_nothing() {
    let small = |scene| Scene { entities: 500, sessions: 10, side: 600.0, ..scene };
    for scene in SCENES.map(small) {
        let figures = race(scene, 1).unwrap_or_else(|failure| panic!("{}: {failure}", scene.name));
        assert!(figures.bytes_per_session_s > 0.0, "{} sent nothing", scene.name);
    }
    assert_eq!(growth::steady_allocations(HEAP, small(SCENES[0])).unwrap(), 0);
    assert_eq!(kenning_bench::mesh::publisher_allocations(HEAP), 0);

    let [few, many] = [10, 200].map(|held| growth::memory_per_session(HEAP, held).unwrap());
    assert!(few < 2048.0 && many < 2048.0, "a session takes {few} bytes, or {many} when it holds more");
    assert_eq!(growth::memory_kept_by_closed_realms(HEAP, 1000).unwrap(), 0.0);

    let [low, high] = [8, 1 << 20].map(|limit| bytes_of(server_with_groups(limit, 8)));
    assert!(high < low + 64, "raising the group limit takes a server from {low} bytes to {high}");
    let per_key = (bytes_of(server_with_groups(1 << 20, 4008)) - high) / 4000;
    assert!(per_key < 256, "a held key takes {per_key} bytes");
    assert_eq!(bytes_of(publisher_with_gateways(64)), bytes_of(publisher_with_gateways(1)));
}

/// What dropping it frees.
fn bytes_of<T>(value: T) -> usize {
    let freed = stats_alloc::Region::new(HEAP);
    drop(value);
    freed.change().bytes_deallocated
}

#[derive(Archetype)]
struct Listing {
    seller: u32,
}

/// With one session, which holds this many empty groups.
fn server_with_groups(limit: usize, held: u64) -> Server {
    let sellers = Group::explicit().member(Listing::SELLER);
    let schema = Schema::new(20).archetype::<Listing>().max_groups_per_session(limit).group("sellers", sellers);
    let mut server = Server::new(schema.profile("shopper", Profile::world().group("sellers"))).unwrap();
    let (mut client, link) = (Client::new(ClientConfig::default()), server.open_link(None, [0; 16]));
    client.link_opened(Duration::ZERO);
    for now in (0..20).map(|tick| Duration::from_millis(50 * tick)) {
        server.receive(link, client.take_outgoing(now));
        if let Some(ServerEvent::Greeted(greeting)) = server.poll_event() {
            let session = server.admit(&greeting, Admission::new().profile("shopper")).unwrap();
            server.set_keys(session, "sellers", &Vec::from_iter(1..=held)).unwrap();
        }
        server.tick(now).for_each(|outgoing| client.receive(outgoing.bytes(), now));
        while client.poll(now).is_some() {}
    }
    assert_eq!(client.store().groups("sellers").unwrap().complete().count() as u64, held);
    // New shards, which have none of the old ones' buffers.
    server.set_threads(1).unwrap();
    server
}

/// Each gateway has been sent all of its 10,000 entities.
fn publisher_with_gateways(gateways: u8) -> Publisher {
    let (mut publisher, topics) = (Publisher::default(), [Topic::Region(Region { space: 1, at: [0; 3] })]);
    (0..gateways).for_each(|slot| publisher.add_gateway(slot, topics));
    (0..10_000).for_each(|index| publisher.write(index, index.into(), &topics, None));
    assert_eq!(publisher.flush(|_| None, |_, out| out.push(0))[0].bytes.len(), 10_000);
    publisher
}
