//! A Bevy server and a Bevy client, with no window. The client's shepherd walks to a sheep and shears it.
//!
//! `cargo run -p kenning-bevy --example headless`

use std::time::Duration;

use bevy_app::{App, AppExit, ScheduleRunnerPlugin, Update};
use bevy_ecs::prelude::*;
use glam::Vec2;
use kenning::bevy::{
    ClientPlugin, Controlled, ControlledBy, FromClient, Host, HostEvent, Mirror, Mirrored, Remote, ServerPlugin, Tick,
};
use kenning::client::ClientConfig;
use kenning::net::{Net, NetConfig};
use kenning::{Admission, Archetype, Profile, Realm, Reference, Schema, Server, ServerEvent};

const FRAME: Duration = Duration::from_millis(10);
/// In metres a tick.
const STEP: f32 = 0.5;

#[derive(Component, Archetype, Mirror, Default)]
struct Sheep {
    #[net(position)]
    at: Vec2,
    is_shorn: bool,
}

#[derive(Component, Archetype, Mirror, Default)]
struct Shepherd {
    #[net(position)]
    at: Vec2,
    #[net(to = "owner")]
    fleeces: u32,
}

#[derive(kenning::Command)]
struct Shear {
    #[net(targets = [Sheep])]
    sheep: Reference,
}

/// The sheep that a shepherd is walking to. Only the server has it.
#[derive(Component)]
struct Errand(Entity);

/// What travels, and who sees it.
pub fn schema() -> Schema {
    Schema::new(20)
        .archetype::<Sheep>()
        .archetype::<Shepherd>()
        .command::<Shear>()
        .realm("meadow", Realm::flat([0.0, 0.0], [1024.0, 1024.0]))
        .profile("player", Profile::sphere(30.0).around_controlled().of::<Sheep>().of::<Shepherd>())
}

fn main() -> Result {
    let net = Net::listen(NetConfig::default().websocket(([127, 0, 0, 1], 0)))?;
    let url = format!("ws://{}", net.websocket_addresses()[0]);
    let host = Host::new(Server::new(schema())?, net);
    std::thread::spawn(|| server(host).run());

    let mut client = App::new();
    client.add_plugins(ScheduleRunnerPlugin::run_loop(FRAME));
    client.add_plugins(ClientPlugin::default().mirror::<Sheep>().mirror::<Shepherd>());
    client.add_observer(report_sheep).add_systems(Update, (pick_a_sheep, go_home));
    Remote::connect(client.world_mut(), &url, ClientConfig::default())?;
    client.run();
    Ok(())
}

/// The server's app.
pub fn server(host: Host) -> App {
    let mut app = App::new();
    app.add_plugins(ScheduleRunnerPlugin::run_loop(FRAME));
    app.add_plugins(ServerPlugin::default().replicate::<Sheep>().replicate::<Shepherd>().command::<Shear>());
    app.insert_resource(host).add_systems(Tick, (admit, take_orders, run_errands).chain());
    let flock = (0..50).map(|place| Sheep { at: Vec2::new(120.0 + 15.0 * place as f32, 100.0), is_shorn: false });
    app.world_mut().spawn_batch(flock);
    app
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
                commands.spawn((Shepherd { at: Vec2::splat(100.0), fleeces: 0 }, ControlledBy(session)));
            }
            ServerEvent::Closed(session, _) => {
                for (shepherd, _) in players.iter().filter(|(_, player)| player.0 == *session) {
                    commands.entity(shepherd).despawn();
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn take_orders(mut orders: MessageReader<FromClient<Shear>>, host: Res<Host>, mut commands: Commands) {
    for order in orders.read() {
        let shepherd = host.controlled(order.session).and_then(|shepherd| host.entity(shepherd.reference()));
        if let Some((shepherd, sheep)) = shepherd.zip(host.entity(order.command.sheep)) {
            commands.entity(shepherd).insert(Errand(sheep));
        }
    }
}

fn run_errands(shepherds: Query<(&mut Shepherd, &Errand)>, mut flock: Query<&mut Sheep>) {
    for (mut shepherd, errand) in shepherds {
        let Ok(mut sheep) = flock.get_mut(errand.0) else { continue };
        shepherd.at = shepherd.at.move_towards(sheep.at, STEP);
        if shepherd.at == sheep.at && !sheep.is_shorn {
            sheep.is_shorn = true;
            shepherd.fleeces += 1;
        }
    }
}

fn report_sheep(added: On<Add<Sheep>>, flock: Query<&Sheep>) -> Result {
    println!("A sheep comes into view at {:.0}.", flock.get(added.entity)?.at);
    Ok(())
}

fn pick_a_sheep(
    flock: Query<&Mirrored, With<Sheep>>,
    mut remote: ResMut<Remote>,
    mut has_picked: Local<bool>,
) -> Result {
    if !*has_picked && let Some(sheep) = flock.iter().find_map(Mirrored::reference) {
        remote.client_mut().send(&Shear { sheep })?;
        *has_picked = true;
    }
    Ok(())
}

fn go_home(me: Single<&Shepherd, With<Controlled>>, mut exit: MessageWriter<AppExit>) {
    if me.fleeces > 0 {
        println!("The shepherd has a fleece, at {:.0}.", me.at);
        exit.write(AppExit::Success);
    }
}
