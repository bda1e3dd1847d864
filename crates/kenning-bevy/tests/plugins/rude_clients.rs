//! The manual's server and the example's, with clients that come and go at the worst moments.
//!
//! Most clients have no socket: a test hands their bytes to the host, and so chooses the tick that each falls in.

#[path = "../../examples/headless.rs"]
#[expect(dead_code, reason = "only its server is run")]
mod headless;

use std::time::Duration;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use kenning::bevy::{ClientPlugin, ControlledBy, Host, HostEvent, ServerPlugin, Tick};
use kenning::client::{Client, ClientConfig};
use kenning::net::{Net, NetConfig};
use kenning::{Admission, Archetype, Link, Profile, Realm, Schema, Server, ServerEvent};

use crate::game::{self, Game, tick};

#[derive(Component, Archetype)]
struct Wolf {
    #[net(position)]
    at: [f32; 2],
    health: u8,
}

fn admit(
    mut events: MessageReader<HostEvent>,
    mut host: ResMut<Host>,
    players: Query<(Entity, &ControlledBy)>,
    mut commands: Commands,
) -> Result {
    for HostEvent(event) in events.read() {
        match event {
            ServerEvent::Greeted(greeting) => {
                let session = host.admit(greeting, Admission::new().profile("player"))?;
                commands.spawn((Wolf { at: [500.0, 500.0], health: 100 }, ControlledBy(session)));
            }
            ServerEvent::Closed(session, _) => {
                for (wolf, _) in players.iter().filter(|(_, player)| player.0 == *session) {
                    commands.entity(wolf).despawn();
                }
            }
            _ => {}
        }
    }
    Ok(())
}

#[test]
fn the_manual_has_the_system_that_is_tested_here() {
    let source = include_str!("rude_clients.rs");
    let system = source[source.find("fn admit(").unwrap()..].split_inclusive("\n}\n").next().unwrap();
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guides/bevy.md")).unwrap();
    assert!(manual.contains(system), "docs/guides/bevy.md does not have:\n{system}");
}

fn host(schema: Schema) -> Host {
    let schema = schema.limits(|limits| (limits.sessions, limits.stall_ms) = (2, 60_000));
    Host::new(Server::new(schema).unwrap(), Net::listen(NetConfig::default().tcp(([127, 0, 0, 1], 0))).unwrap())
}

fn manuals_server(schedule: impl ScheduleLabel) -> App {
    let schema = Schema::new(200)
        .archetype::<Wolf>()
        .realm("forest", Realm::flat([0.0, 0.0], [4096.0, 4096.0]))
        .profile("player", Profile::sphere(192.0).around_controlled().of::<Wolf>());
    let mut app = App::new();
    app.add_plugins(ServerPlugin::default().replicate::<Wolf>()).insert_resource(host(schema));
    app.add_systems(schedule, admit);
    app
}

fn greet(app: &mut App) -> Link {
    let mut client = Client::new(ClientConfig::default());
    client.link_opened(Duration::ZERO);
    let mut host = app.world_mut().resource_mut::<Host>();
    let link = host.open_link(None, [0; 16]);
    host.receive(link, client.take_outgoing(Duration::ZERO));
    link
}

/// Each player's entity has a session, and each session an entity.
#[track_caller]
fn assert_players(app: &mut App, count: usize) {
    (0..3).for_each(|_| tick(app));
    let entities = game::all::<ControlledBy>(app).len();
    assert_eq!((entities, app.world().resource::<Host>().sessions().count()), (count, count));
}

fn servers() -> [App; 3] {
    [manuals_server(Tick), manuals_server(Update), headless::server(host(headless::schema()))]
}

#[test]
fn a_client_that_hangs_up_as_it_greets_leaves_nothing() {
    for mut app in servers() {
        let link = greet(&mut app);
        app.world_mut().resource_mut::<Host>().link_lost(link);
        assert_players(&mut app, 0);
    }
}

#[test]
fn a_client_that_hangs_up_between_its_greeting_and_its_admission_leaves_nothing() {
    for mut app in servers() {
        let link = greet(&mut app);
        let mut host = app.world_mut().resource_mut::<Host>();
        let greeted = host.poll_event().unwrap();
        host.link_lost(link);
        app.world_mut().write_message(HostEvent(greeted));
        assert_players(&mut app, 0);
    }
}

#[test]
fn clients_that_greet_together_fill_the_server_and_no_more() {
    for mut app in servers() {
        (0..5).for_each(|_| _ = greet(&mut app));
        assert_players(&mut app, 2);
    }
}

#[test]
fn a_client_that_leaves_with_its_command_leaves_nothing() {
    let mut game = Game { server: headless::server(host(headless::schema())), client: App::new() };
    game.client.add_plugins(ClientPlugin::default());
    game.connect();
    let sheep = |game: &mut Game| game.remote().store().entities().find_map(|entity| entity.reference());
    game.run_until(|game| sheep(game).is_some());
    let sheep = sheep(&mut game).unwrap();

    let mut remote = game.remote();
    remote.client_mut().send_values("Shear", &[("sheep", sheep.into())]).unwrap();
    // One write takes the command and the goodbye.
    remote.close();
    game.run_until(|game| game.host().sessions().count() == 0);
    assert_players(&mut game.server, 0);
}
