//! What the listeners keep of clients that have left. It is a program of its own, since it counts the whole heap.

use std::alloc::System;
use std::time::{Duration, Instant};

use kenning::client::ClientConfig;
use kenning::{Admission, Archetype, Profile, Realm, Schema, Server, ServerEvent};
use kenning_net::{Certificate, Connection, Net, NetConfig};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ANY_PORT: ([u8; 4], u16) = ([127, 0, 0, 1], 0);
const CLIENTS: usize = 20;
const VIEW_BYTES: usize = 400_000;

#[derive(Archetype)]
struct Mural {
    #[net(position, fixed)]
    at: [f32; 2],
    #[net(cap = 1 << 20)]
    pixels: Vec<u8>,
}

fn heap() -> usize {
    let stats = INSTRUMENTED_SYSTEM.stats();
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated)
}

#[track_caller]
fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened, and the heap is {}", heap());
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The server ends with the visit, so that what is left is the listeners' alone.
fn visit(net: &mut Net, url: &str) {
    let schema = Schema::new(100)
        .realm("hall", Realm::flat([0.0, 0.0], [64.0, 64.0]))
        .archetype::<Mural>()
        .profile("visitor", Profile::sphere(32.0).at("hall", [8.0, 8.0]).of::<Mural>());
    let mut server = Server::new(schema).unwrap();
    server.spawn(server.first_realm(), &Mural { at: [8.0, 8.0], pixels: vec![7; VIEW_BYTES] }).unwrap();
    // Time stands still, so that a busy machine closes nobody.
    let mut tick = || {
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Greeted(greeting) = event {
                _ = server.admit(&greeting, Admission::new().profile("visitor"));
            }
        }
        net.send(server.tick(Duration::ZERO));
        net.link_count()
    };
    let mut clients = Vec::from_iter((0..CLIENTS).map(|_| Connection::open(url, ClientConfig::default()).unwrap()));
    wait_until(|| {
        tick();
        clients.iter_mut().for_each(|client| while client.poll().is_some() {});
        clients.iter().all(|client| client.store().len() == 1)
    });
    drop(clients);
    wait_until(|| tick() == 0);
}

#[test]
fn clients_that_were_sent_a_large_view_leave_less_than_one_copy_of_it() {
    let certificate = Certificate::self_signed().unwrap();
    let pin = format!("#sha256={}", certificate.fingerprint());
    let config = NetConfig::default().tcp(ANY_PORT).websocket(ANY_PORT).tls(ANY_PORT).secure_websocket(ANY_PORT);
    let mut net = Net::listen(config.webtransport(ANY_PORT).certificate(certificate)).unwrap();
    let urls = [
        format!("tcp://{}", net.tcp_addresses()[0]),
        format!("ws://{}", net.websocket_addresses()[0]),
        format!("tls://{}{pin}", net.tls_addresses()[0]),
        format!("wss://{}{pin}", net.secure_websocket_addresses()[0]),
        format!("https://{}{pin}", net.webtransport_addresses()[0]),
    ];
    for url in urls {
        let before = heap();
        visit(&mut net, &url);
        wait_until(|| heap() < before + VIEW_BYTES);
    }
}
