//! A mirror whose types are not the server's.

use std::collections::BTreeMap;

use bevy_app::App;
use bevy_ecs::prelude::*;
use kenning::bevy::{ClientPlugin, Host, HostEvent, Mirror, ServerPlugin, Tick};
use kenning::net::{Net, NetConfig};
use kenning::{Admission, Archetype, FieldValue, Profile, Realm, Schema, Server, ServerEvent};

use crate::game::{Game, all};

mod new {
    use super::*;

    #[derive(FieldValue, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Metal {
        Lead,
        Gold,
        Tin,
    }

    #[derive(FieldValue, Clone)]
    pub struct Slot {
        pub age: u8,
        pub metal: Option<Metal>,
    }

    #[derive(Component, Archetype)]
    pub struct Chest {
        #[net(position)]
        pub at: [f32; 2],
        pub lid: Metal,
        pub lock: Option<u16>,
        pub slots: Vec<Slot>,
        pub ores: BTreeMap<Metal, u32>,
    }
}

#[derive(FieldValue, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Metal {
    #[default]
    Tin,
    Gold,
    #[net(unknown)]
    Unknown,
}

#[derive(FieldValue, Clone, Debug, PartialEq)]
struct Slot {
    metal: Metal,
    worn: bool,
}

#[derive(Component, Archetype, Mirror, Clone, Debug, Default, PartialEq)]
struct Chest {
    #[net(position)]
    at: [f32; 2],
    lid: Metal,
    lock: u8,
    slots: Vec<Slot>,
    ores: BTreeMap<Metal, u8>,
}

fn admit(mut events: MessageReader<HostEvent>, mut host: ResMut<Host>) {
    for HostEvent(event) in events.read() {
        if let ServerEvent::Greeted(greeting) = event {
            host.admit(greeting, Admission::new().profile("all")).unwrap();
        }
    }
}

#[test]
fn enums_and_members_are_matched_by_name() {
    let schema = Schema::new(200).realm("vault", Realm::flat([0.0; 2], [64.0; 2])).archetype::<new::Chest>();
    let schema = schema.profile("all", Profile::world().of::<new::Chest>()).limits(|limits| limits.stall_ms = 60_000);
    let net = Net::listen(NetConfig::default().tcp(([127, 0, 0, 1], 0))).unwrap();
    let mut game = Game { server: App::new(), client: App::new() };
    game.server.add_plugins(ServerPlugin::default().replicate::<new::Chest>()).add_systems(Tick, admit);
    game.server.insert_resource(Host::new(Server::new(schema).unwrap(), net));
    game.client.add_plugins(ClientPlugin::default().mirror::<Chest>());
    let slots = [new::Metal::Lead, new::Metal::Tin].map(|metal| new::Slot { age: 3, metal: Some(metal) }).into();
    game.spawn(new::Chest {
        at: [0.0; 2],
        lid: new::Metal::Lead,
        lock: Some(7),
        slots,
        ores: [(new::Metal::Tin, 2)].into(),
    });
    game.connect();
    game.run_until(|game| !all::<Chest>(&mut game.client).is_empty());
    let slots = [Metal::Unknown, Metal::Tin].map(|metal| Slot { metal, worn: false }).into();
    let expected = Chest { at: [0.0; 2], lid: Metal::Unknown, lock: 7, slots, ores: [(Metal::Tin, 2)].into() };
    assert_eq!(all::<Chest>(&mut game.client)[0].1, expected);
}
