//! bevy_replicon, with a headless app for the server and for each session.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::{App, Component, Entity, MinimalPlugins, Mut, PluginGroup, PostUpdate, World};
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use kenning_bench::contest::{SCENE, Truth};
use serde::{Deserialize, Serialize};

use super::library::Library;
use crate::check::Held;
use crate::grid::ViewChange;
use crate::heap::freed_by_dropping;

/// One component and not two, since replicon looks up every client's visibility once for each component.
#[derive(Component, Serialize, Deserialize)]
struct Thing {
    position: [f32; 2],
    byte: u8,
}

pub struct Replicon {
    server: App,
    in_range: FilterBit,
    /// By the game's index.
    entities: Vec<Entity>,
    /// The server's entity for each session.
    sessions: Vec<Entity>,
    clients: EntityHashMap<App>,
}

impl Library for Replicon {
    fn start(game: &Truth) -> Result<Self> {
        let mut server = app();
        let in_range = server.world_mut().resource_scope(|world, mut filters: Mut<FilterRegistry>| {
            world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
            })
        });
        let (mut sessions, mut clients) = (Vec::new(), EntityHashMap::new());
        for _ in 0..SCENE.sessions {
            let mut client = app();
            server.connect_client(&mut client);
            let session = **client.world().resource::<TestClientEntity>();
            sessions.push(session);
            clients.insert(session, client);
        }
        let things = game.positions().iter().zip(game.bytes()).map(|(&position, &byte)| Thing { position, byte });
        let entities: Vec<_> = server.world_mut().spawn_batch(things.map(|thing| (Replicated, thing))).collect();
        // Everything starts visible.
        for &session in &sessions {
            let mut visibility = visibility(server.world_mut(), session)?;
            entities.iter().for_each(|&entity| visibility.set(entity, in_range, false));
        }
        Ok(Self { server, in_range, entities, sessions, clients })
    }

    fn tick(&mut self, game: &Truth, changes: &[ViewChange]) -> Result<(Duration, usize)> {
        let started = Instant::now();
        self.serve(game, changes)?;
        Ok((started.elapsed(), self.deliver()?))
    }

    fn views(&mut self) -> Result<Vec<Vec<Held>>> {
        let view = |session: &Entity| {
            let world = self.clients.get_mut(session).context("a session has no client")?.world_mut();
            let mut things = world.query::<&Thing>();
            Ok(things.iter(world).map(|&Thing { position, byte }| Held { position, byte }).collect())
        };
        self.sessions.iter().map(view).collect()
    }

    fn weigh(self) -> Result<Option<usize>> {
        Ok(freed_by_dropping(self.server))
    }
}

impl Replicon {
    fn serve(&mut self, game: &Truth, changes: &[ViewChange]) -> Result<()> {
        let world = self.server.world_mut();
        let mut things = world.query::<&mut Thing>();
        let mut things = things.query_mut(world);
        for (entity, position) in game.moves() {
            things.get_mut(self.entities[entity])?.position = position;
        }
        for (entity, byte) in game.byte_changes() {
            things.get_mut(self.entities[entity])?.byte = byte;
        }
        for (&session, change) in self.sessions.iter().zip(changes) {
            let mut visibility = visibility(world, session)?;
            change.entered.iter().for_each(|&entity| visibility.set(self.entities[entity], self.in_range, true));
            change.left.iter().for_each(|&entity| visibility.set(self.entities[entity], self.in_range, false));
        }
        world.resource_mut::<ServerTick>().increment();
        world.run_schedule(PostUpdate);
        Ok(())
    }

    /// Has the clients decode their messages and the server read their acknowledgements, and gives the bytes sent.
    fn deliver(&mut self) -> Result<usize> {
        let mut messages = self.server.world_mut().resource_mut::<ServerMessages>();
        let mut bytes = 0;
        for (session, channel, message) in messages.drain_sent() {
            bytes += message.len();
            let client = self.clients.get_mut(&session).context("a message is for no client")?;
            client.world_mut().resource_mut::<ClientMessages>().insert_received(channel, message);
        }
        for (&session, client) in &mut self.clients {
            client.update();
            for (channel, message) in client.world_mut().resource_mut::<ClientMessages>().drain_sent() {
                messages.insert_received(session, channel, message);
            }
        }
        self.server.update();
        let untimed = self.server.world().resource::<ServerMessages>().iter_sent().len();
        ensure!(untimed == 0, "the server sent {untimed} messages outside the timed part");
        Ok(bytes)
    }
}

/// It replicates only when its tick is raised by hand, so that reading acknowledgements can go untimed.
fn app() -> App {
    let replicon = RepliconPlugins
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None })
        .set(ServerPlugin { tick_schedule: None, ..ServerPlugin::default() });
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, replicon)).replicate::<Thing>().finish();
    app
}

fn visibility(world: &mut World, session: Entity) -> Result<Mut<'_, ClientVisibility>> {
    world.get_mut(session).context("the server dropped a session")
}
