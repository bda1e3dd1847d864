//! Attachments, as the client mirrors them. The server's entities are written through `Host`, and have no components.

use std::f32::consts::FRAC_PI_2;
use std::time::{Duration, Instant};

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec2, Vec3};
use bevy_transform::prelude::*;
use kenning::bevy::{
    Axes, ClientPlugin, Host, Mirror, Mirrored, Predicted, Remote, ServerPlugin, Tick, TransformMapping,
};
use kenning::client::ClientConfig;
use kenning::net::{Net, NetConfig};
use kenning::{Admission, Archetype, Profile, Realm, Schema, Server, ServerEvent};

use crate::game::PATIENCE;

#[derive(Component, Archetype, Mirror, Clone, Default)]
struct Ship {
    #[net(position)]
    at: [f64; 2],
    #[net(angle, smooth, facing)]
    heading: f32,
}

#[derive(Component, Archetype, Mirror, Clone, Default)]
struct Gun {
    #[net(position)]
    at: [f64; 2],
    #[net(angle, smooth, facing)]
    aim: f32,
}

#[derive(kenning::Command)]
#[net(input)]
struct Walk {}

#[derive(Resource)]
struct Player(kenning::Session);

fn admit(mut events: MessageReader<kenning::bevy::HostEvent>, mut host: ResMut<Host>, mut commands: Commands) {
    for event in events.read() {
        if let ServerEvent::Greeted(greeting) = &event.0 {
            commands.insert_resource(Player(host.admit(greeting, Admission::new().profile("all")).unwrap()));
        }
    }
}

struct Harbour {
    server: App,
    client: App,
    ship: kenning::Entity,
    gun: kenning::Entity,
}

fn posed(axes: Axes) -> ClientPlugin {
    let plugin =
        ClientPlugin::default().mirror_with_transform(TransformMapping::default().rotation(Ship::HEADING).axes(axes));
    plugin.mirror_with_transform(TransformMapping::default().rotation(Gun::AIM).axes(axes))
}

impl Harbour {
    /// A ship at (100, 50) faces north, and has a gun 4 m towards its bow that is turned by half a radian.
    fn new(plugin: ClientPlugin) -> Self {
        let schema = Schema::new(200).realm("sea", Realm::flat([0.0; 2], [1024.0; 2])).command::<Walk>();
        let schema = schema.archetype::<Ship>().archetype::<Gun>().limits(|limits| limits.stall_ms = 60_000);
        let mut core = Server::new(schema.profile("all", Profile::world().of::<Ship>().of::<Gun>())).unwrap();
        let ship = core.spawn(core.first_realm(), &Ship { at: [100.0, 50.0], heading: FRAC_PI_2 }).unwrap();
        let gun = core.spawn(core.first_realm(), &Gun { at: [0.0; 2], aim: 0.5 }).unwrap();
        core.attach(gun, ship, [4.0, 0.0]).unwrap();
        let net = Net::listen(NetConfig::default().tcp(([127, 0, 0, 1], 0))).unwrap();
        let (url, mut server, mut client) = (format!("tcp://{}", net.tcp_addresses()[0]), App::new(), App::new());
        server.add_plugins(ServerPlugin::default()).insert_resource(Host::new(core, net)).add_systems(Tick, admit);
        client.add_plugins((TransformPlugin, plugin));
        Remote::connect(client.world_mut(), &url, ClientConfig::default().render_delay(20.0)).unwrap();
        let mut harbour = Self { server, client, ship, gun };
        harbour.run_until(|harbour| harbour.find::<Gun>().is_some());
        harbour
    }

    fn host(&mut self) -> Mut<'_, Host> {
        self.server.world_mut().resource_mut()
    }

    fn find<A: Component>(&mut self) -> Option<Entity> {
        self.client.world_mut().query_filtered::<Entity, With<A>>().iter(self.client.world()).next()
    }

    fn get<A: Component, C: Component + Clone>(&mut self) -> Option<C> {
        self.find::<A>().and_then(|mirror| self.client.world().get::<C>(mirror).cloned())
    }

    fn global<A: Component>(&mut self) -> Transform {
        self.get::<A, GlobalTransform>().unwrap().compute_transform()
    }

    fn parent(&mut self) -> Option<Entity> {
        self.get::<Gun, ChildOf>().map(|child_of| child_of.parent())
    }

    /// Where the client's store draws the gun, and its angle.
    fn drawn(&mut self) -> (Vec2, f32) {
        let (mirror, world) = (self.find::<Gun>().unwrap(), self.client.world());
        let (id, remote) = (world.get::<Mirrored>(mirror).unwrap().id(), world.resource::<Remote>());
        let pose = remote.store().entity(id).unwrap().drawn_pose(remote.render_tick()).unwrap();
        let ([x, y, _], [.., z, w]) = (pose.position, pose.rotation);
        (Vec2::new(x as f32, y as f32), 2.0 * z.atan2(w) as f32)
    }

    #[track_caller]
    fn assert_gun_is_as_drawn(&mut self) {
        let ((at, angle), seen) = (self.drawn(), self.global::<Gun>());
        assert!(seen.translation.truncate().distance(at) < 1e-3, "{seen:?} is not at {at}");
        assert!(seen.rotation.angle_between(Quat::from_rotation_z(angle)) < 5e-3, "{seen:?} is not at {angle}");
    }

    #[track_caller]
    fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(started.elapsed() < PATIENCE, "it never happened");
            self.server.update();
            self.client.update();
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Turns and moves the ship until the client has drawn 60 more ticks, and has `check` look at each update.
    fn sail(&mut self, mut check: impl FnMut(&mut Self)) {
        let (ship, end) = (self.ship, self.host().last_tick() + 60);
        self.run_until(|harbour| {
            let tick = (harbour.host().last_tick() % 2000) as f32;
            // It may have been destroyed.
            _ = harbour.host().update(ship, &Ship { at: [100.0 + f64::from(tick) / 8.0, 50.0], heading: tick / 50.0 });
            check(harbour);
            harbour.client.world().resource::<Remote>().render_tick() > end as f64
        });
    }
}

#[test]
fn a_child_is_a_child_of_its_parents_mirror_and_is_where_it_is_drawn_through_every_change() {
    for plugin in [posed(Axes::Same), posed(Axes::Same).without_timeline()] {
        let mut harbour = Harbour::new(plugin);
        let (mirror, local) = (harbour.find::<Gun>(), harbour.get::<Gun, Transform>().unwrap());
        assert_eq!(harbour.parent(), harbour.find::<Ship>());
        assert!(local.translation.distance(Vec3::X * 4.0) < 0.05, "{local:?}");
        assert!(local.rotation.angle_between(Quat::from_rotation_z(0.5)) < 0.02, "{local:?}");
        harbour.sail(Harbour::assert_gun_is_as_drawn);

        let Harbour { ship, gun, .. } = harbour;
        harbour.host().detach(gun).unwrap();
        harbour.sail(Harbour::assert_gun_is_as_drawn);
        assert_eq!(harbour.parent(), None);
        harbour.host().attach(gun, ship, [-2.0, 1.0]).unwrap();
        harbour.sail(Harbour::assert_gun_is_as_drawn);
        assert_eq!(harbour.parent(), harbour.find::<Ship>());

        let flag = (harbour.find::<Ship>().map(ChildOf)).map(|it| harbour.client.world_mut().spawn(it).id());
        harbour.host().despawn(ship).unwrap();
        harbour.sail(Harbour::assert_gun_is_as_drawn);
        assert_eq!((harbour.find::<Gun>(), harbour.parent(), harbour.find::<Ship>()), (mirror, None, None));
        assert!(harbour.client.world().get_entity(flag.unwrap()).is_err());
    }
}

#[test]
fn a_parent_that_the_game_turns_and_scales_does_not_move_its_child() {
    let plugin = ClientPlugin::default().mirror_with_transform(TransformMapping::<Ship>::default());
    let mut harbour = Harbour::new(plugin.mirror_with_transform(TransformMapping::default().rotation(Gun::AIM)));
    let gun = harbour.find::<Gun>().unwrap();
    harbour.client.world_mut().get_mut::<Transform>(gun).unwrap().translation.z = 3.0;
    harbour.client.add_systems(Update, |mut ship: Single<&mut Transform, With<Ship>>, mut angle: Local<f32>| {
        *angle += 0.3;
        ship.rotation = Quat::from_rotation_z(*angle) * Quat::from_rotation_x(0.4);
        (ship.scale, ship.translation.z) = (Vec3::splat(2.0), 7.0);
    });
    harbour.sail(Harbour::assert_gun_is_as_drawn);
    assert_eq!(harbour.get::<Gun, Transform>().unwrap().translation.z, 3.0);

    harbour.client.add_systems(Update, |mut gun: Single<&mut Transform, With<Gun>>| gun.rotation = Quat::IDENTITY);
    harbour.client.update();
    assert_eq!(harbour.get::<Gun, Transform>().unwrap().rotation, Quat::IDENTITY);
}

#[test]
fn on_the_ground_a_child_is_placed_and_turned_as_a_root_would_be() {
    let mut harbour = Harbour::new(posed(Axes::Ground));
    harbour.sail(|harbour| {
        let ((at, angle), seen) = (harbour.drawn(), harbour.global::<Gun>());
        assert!(seen.translation.distance(Vec3::new(at.x, 0.0, at.y)) < 1e-3, "{seen:?} is not at {at}");
        assert!(seen.rotation.angle_between(Quat::from_rotation_y(angle)) < 5e-3, "{seen:?} is not at {angle}");
    });
}

#[test]
fn a_parent_needs_no_transform_of_its_own_and_need_not_be_mirrored() {
    let gun = || ClientPlugin::default().mirror_with_transform(TransformMapping::default().rotation(Gun::AIM));
    for (plugin, is_mirrored) in [(gun().mirror::<Ship>(), true), (gun(), false)] {
        let mut harbour = Harbour::new(plugin);
        harbour.sail(Harbour::assert_gun_is_as_drawn);
        assert_eq!(harbour.parent().is_some(), is_mirrored);
    }
}

fn predicting() -> Harbour {
    let step = |at: &mut [f64; 3], _: &kenning::client::PendingInput<'_>| at[0] += 1.0;
    Harbour::new(posed(Axes::Same).predict(|at| *at, |owned| owned.offset().or(owned.position()), step))
}

/// Controls an entity, and then sends an input that the server is given no tick to apply.
fn step_ahead(harbour: &mut Harbour, entity: kenning::Entity) {
    let player = harbour.server.world().resource::<Player>().0;
    harbour.host().control(player, entity).unwrap();
    harbour.run_until(|harbour| !harbour.client.world().resource::<Remote>().store().owned().is_empty());
    // Whatever is still on its way changes nothing.
    harbour.client.world_mut().resource_mut::<Remote>().client_mut().send(&Walk {}).unwrap();
    let started = Instant::now();
    while started.elapsed() < Duration::from_millis(50) {
        harbour.client.update();
    }
    harbour.client.update();
}

#[test]
fn a_predicted_passenger_walks_about_its_parent() {
    let mut harbour = predicting();
    let gun = harbour.gun;
    step_ahead(&mut harbour, gun);
    let (seen, world) = (harbour.global::<Gun>().translation, harbour.client.world());
    let [x, y, _] = world.resource::<Predicted<[f64; 3]>>().drawn_in_realm(world.resource()).unwrap();
    assert!(seen.distance(Vec3::new(100.0, 55.0, 0.0)) < 0.05, "{seen}");
    assert!(seen.distance(Vec3::new(x as f32, y as f32, 0.0)) < 1e-3, "{seen}");
}

#[test]
fn a_predicted_parent_takes_its_children_with_it() {
    let mut harbour = predicting();
    let ship = harbour.ship;
    step_ahead(&mut harbour, ship);
    let seen = [harbour.global::<Ship>(), harbour.global::<Gun>()].map(|it| it.translation);
    assert!(seen[0].distance(Vec3::new(101.0, 50.0, 0.0)) < 0.05, "{seen:?}");
    assert!(seen[1].distance(Vec3::new(101.0, 54.0, 0.0)) < 0.05, "{seen:?}");
}
