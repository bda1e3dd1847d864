//! Mirrors whose motion comes in datagrams, on a bad link.

use std::time::Duration;

use bevy_ecs::prelude::*;
use kenning::bevy::{Host, Remote, Tick};
use kenning::client::ClientConfig;
use kenning::emulator::Conditions;
use kenning::net::{Certificate, NetConfig};

use crate::game::{Game, NEAR, Wolf, host_on, mirrors, wolf};

#[test]
fn mirrors_end_exact_with_and_without_a_timeline() {
    for plugin in [mirrors(), mirrors().without_timeline()] {
        let mut game = Game::with(plugin, ClientConfig::default());
        let certificate = Certificate::self_signed().unwrap();
        let bad = Conditions::new().delay(Duration::from_millis(10)).loss(0.1).duplicates(0.1).reordering(0.1);
        let config = NetConfig::default().webtransport(([127, 0, 0, 1], 0)).certificate(certificate.clone());
        let host = host_on(config.emulate(bad.lateness(Duration::from_millis(20))));
        let url = format!("https://{}#sha256={}", host.net().webtransport_addresses()[0], certificate.fingerprint());
        game.server.insert_resource(host);
        Remote::connect_any(game.client.world_mut(), [url], ClientConfig::default()).unwrap();
        game.spawn(wolf(NEAR, 0));
        game.run_until(|game| game.remote().client().uses_datagrams());

        let last = game.host().last_tick() + 100;
        game.server.add_systems(Tick, move |mut wolf: Single<&mut Wolf>, host: Res<Host>| {
            let left = last.saturating_sub(host.last_tick());
            (wolf.at.x, wolf.health) = (NEAR.x + (left % 3) as f32 / 4.0, 100 - left.next_multiple_of(10) as u32);
        });
        game.run_until(|game| game.remote().render_tick() > last as f64);
        game.run_until(
            |game| matches!(&game.wolves()[..], [(_, it)] if it.health == 100 && it.at.distance(NEAR) <= 0.06),
        );
    }
}
