//! Inputs, prediction and rewinding.

use bevy_app::{App, PostUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::components::Transform;
use kenning::bevy::{
    Axes, ClientInput, ClientPlugin, Controlled, ControlledBy, Hit, Host, HostEvent, Mirror, OtherInput, Predict,
    Predicted, Remote, Replicated, ServerPlugin, Tick, TransformMapping,
};
use kenning::client::{Owned, PendingInput};
use kenning::net::{Net, NetConfig};
use kenning::{Admission, Archetype, Profile, Realm, Schema, Server, ServerEvent};

use crate::game::{Game, Log, PATIENCE, all, log};

const START: f64 = 100.0;

#[derive(Component, Archetype, Mirror, Clone, Default)]
#[net(rewind)]
struct Runner {
    #[net(position)]
    at: [f64; 2],
    #[net(smooth)]
    lean: f32,
}

#[derive(kenning::Command)]
#[net(input)]
struct Run {
    x: i8,
}

#[derive(kenning::Command)]
#[net(input)]
struct Rest {}

/// How far east anyone can run.
#[derive(Resource, Clone, Copy)]
struct Wall(f64);

/// How many more inputs the client is to send.
#[derive(Resource)]
struct Unsent(u32);

fn stride(at: &mut [f64; 2], run: &Run, wall: Wall) {
    at[0] = (at[0] + 0.25 * f64::from(run.x)).min(wall.0);
}

fn position(&[x, y]: &[f64; 2]) -> [f64; 3] {
    [x, y, 0.0]
}

fn read(owned: &Owned) -> Option<[f64; 2]> {
    owned.position().map(|[x, y, _]| [x, y])
}

fn step(at: &mut [f64; 2], input: &PendingInput<'_>) {
    input.get().inspect(|run| stride(at, run, Wall(f64::MAX)));
}

fn admit(mut events: MessageReader<HostEvent>, mut host: ResMut<Host>, mut log: ResMut<Log>, mut commands: Commands) {
    for HostEvent(event) in events.read() {
        if let ServerEvent::Greeted(greeting) = event {
            let session = host.admit(greeting, Admission::new().profile("player")).unwrap();
            commands.spawn((Runner { at: [START, 50.0], lean: 0.0 }, ControlledBy(session)));
            log.sessions.push(session);
        }
    }
}

fn obey(mut inputs: MessageReader<ClientInput<Run>>, mut runners: Query<&mut Runner>, wall: Res<Wall>) {
    for run in inputs.read().filter(|run| !run.received.is_repeat()) {
        stride(&mut runners.get_mut(run.entity.unwrap()).unwrap().at, &run.input, *wall);
    }
}

fn note_others(mut inputs: MessageReader<OtherInput>, mut log: ResMut<Log>) {
    log.untyped_commands.extend(inputs.read().map(|input| input.0.name().to_owned()));
}

fn steer(mut remote: If<ResMut<Remote>>, mut unsent: ResMut<Unsent>) {
    if unsent.0 > 0 {
        unsent.0 = unsent.0.saturating_sub(remote.send_inputs(|| Run { x: 1 }).unwrap());
    }
}

fn posed() -> ClientPlugin {
    ClientPlugin::default().mirror_with_transform(TransformMapping::<Runner>::default().axes(Axes::Ground))
}

/// Its client has a mirror that it controls.
fn start(plugin: ClientPlugin, wall: Wall) -> Game {
    let schema = Schema::new(200)
        .realm("track", Realm::flat([0.0, 0.0], [1024.0, 1024.0]))
        .archetype::<Runner>()
        .command::<Run>()
        .command::<Rest>()
        .profile("player", Profile::world().of::<Runner>())
        // A busy machine must not close anyone, drop an input or forget the past.
        .limits(|limits| (limits.stall_ms, limits.input_buffer_ms, limits.rewind_ms) = (60_000, 60_000, 60_000));
    let net = Net::listen(NetConfig::default().tcp(([127, 0, 0, 1], 0))).unwrap();
    let (mut server, mut client) = (App::new(), App::new());
    server.add_plugins(ServerPlugin::default().replicate::<Runner>().input::<Run>());
    server.insert_resource(Host::new(Server::new(schema).unwrap(), net)).insert_resource(wall).init_resource::<Log>();
    server.add_systems(Tick, (admit, obey, note_others));
    client.add_plugins(plugin).insert_resource(Unsent(0)).insert_resource(wall).add_systems(Update, steer);
    let mut game = Game { server, client };
    game.connect();
    game.run_until(|game| drawn(game).is_some());
    game
}

/// The controlled mirror's translation, and its component's x.
fn drawn(game: &mut Game) -> Option<(Vec3, f64)> {
    let mut query = game.client.world_mut().query_filtered::<(&Transform, &Runner), With<Controlled>>();
    query.iter(game.client.world()).next().map(|(transform, runner)| (transform.translation, runner.at[0]))
}

fn predicted(game: &Game) -> &Predicted<[f64; 2]> {
    game.client.world().resource()
}

/// Sends at least so many inputs, and gives how many the server has applied once none is pending.
fn run(game: &mut Game, inputs: u32) -> f64 {
    game.client.insert_resource(Unsent(inputs));
    game.run_until(|game| {
        let [x, y, _] = predicted(game).drawn_position().unwrap_or([START, 50.0, 0.0]);
        assert_eq!(drawn(game).unwrap().0, Vec3::new(x as f32, 0.0, y as f32));
        game.client.world().resource::<Unsent>().0 == 0 && game.remote().client().pending_inputs().count() == 0
    });
    game.remote().newest().last_input() as f64
}

#[test]
fn the_controlled_transform_runs_ahead_and_is_never_corrected() {
    let mut game = start(posed().predict(position, read, step), Wall(f64::MAX));
    game.spawn(Runner { at: [7.0, 8.0], lean: 0.0 });
    game.run_until(|game| all::<Transform>(&mut game.client).len() == 2);

    // The server is not running, so only a prediction can move it.
    game.client.insert_resource(Unsent(3));
    let started = std::time::Instant::now();
    while drawn(&mut game).unwrap().0.x <= START as f32 + 0.25 {
        assert!(started.elapsed() < PATIENCE);
        game.client.update();
    }
    assert!((drawn(&mut game).unwrap().1 - START).abs() < 0.05);

    let end = [START + 0.25 * run(&mut game, 40), 50.0];
    assert_eq!((predicted(&game).state(), predicted(&game).corrections()), (Some(&end), 0));
    assert!(all::<Runner>(&mut game.server).iter().any(|(_, runner)| runner.at == end));
    let other = Vec3::new(7.0, 0.0, 8.0);
    assert!(all::<Transform>(&mut game.client).iter().any(|(_, it)| it.translation.distance(other) < 0.05));
}

#[test]
fn a_wall_corrects_a_step_that_does_not_know_of_it_and_a_new_connection_starts_afresh() {
    let mut game = start(posed().predict(position, read, step), Wall(START + 1.0));
    run(&mut game, 20);
    assert!(predicted(&game).corrections() > 0);
    assert_eq!(predicted(&game).state(), Some(&[START + 1.0, 50.0]));

    game.connect();
    game.run_until(|game| drawn(game).is_some());
    assert_eq!((predicted(&game).state(), predicted(&game).corrections()), (Some(&[START, 50.0]), 0));
    game.client.world_mut().remove_resource::<Remote>();
    game.client.update();
    assert_eq!(predicted(&game).state(), None);
}

#[test]
fn a_games_own_system_can_step_with_the_world() {
    fn predict(mut remote: If<ResMut<Remote>>, mut predicted: If<ResMut<Predicted<[f64; 2]>>>, wall: Res<Wall>) {
        predicted.update(&mut remote, read, |at, input| _ = input.get().inspect(|run| stride(at, run, *wall)));
    }
    let mut game = start(posed(), Wall(START + 1.0));
    game.client.insert_resource(Predicted::new(position)).add_systems(PostUpdate, predict.in_set(Predict));
    game.client.update();
    run(&mut game, 20);
    assert_eq!((predicted(&game).state(), predicted(&game).corrections()), (Some(&[START + 1.0, 50.0]), 0));

    // Once the game stops predicting, the mirror is like any other.
    game.client.world_mut().remove_resource::<Predicted<[f64; 2]>>();
    let runner = all::<Runner>(&mut game.server)[0].0;
    game.on_server(runner).get_mut::<Runner>().unwrap().at[0] = 20.0;
    game.run_until(|game| (drawn(game).unwrap().0.x - 20.0).abs() < 0.05);
}

#[test]
fn an_input_of_another_type_is_a_message_too() {
    let mut game = start(posed(), Wall(f64::MAX));
    game.remote().client_mut().send(&Rest {}).unwrap();
    game.run_until(|game| log(&game.server).untyped_commands.len() > 1);
    assert_eq!(log(&game.server).untyped_commands[..2], ["Rest", "Rest"]);
}

#[test]
fn a_shot_finds_bevys_entities_where_they_were() {
    let mut game = start(posed(), Wall(f64::MAX));
    let target = game.spawn(Runner { at: [START + 10.0, 50.0], lean: 0.5 });
    (0..3).for_each(|_| game.tick());
    let then = game.host().last_tick() as f64 - 1.0;
    game.on_server(target).insert(Runner { at: [500.0, 500.0], lean: 2.0 });
    (0..3).for_each(|_| game.tick());

    let (host, replicated) = (game.server.world().resource::<Host>(), game.server.world().get::<Replicated>(target));
    let past = host.rewind(game.session(), then);
    let found = |hits: Vec<Hit>| Vec::from_iter(hits.iter().map(|hit| (hit.entity, hit.distance)));
    assert_eq!(found(past.along_ray([START, 50.0], [1.0, 0.0], 30.0, 1.0)), [(target, 9.0)]);
    assert_eq!(found(past.near([START, 50.0], 30.0)), [(target, 10.0)]);
    assert_eq!(past.position(replicated.unwrap()), Some([START + 10.0, 50.0, 0.0]));
    assert_eq!((past.get(replicated.unwrap(), Runner::LEAN), past.tick()), (Some(0.5), then));
    assert_eq!(host.rewind(game.session(), f64::MAX).near([START, 50.0], 30.0), []);
}
