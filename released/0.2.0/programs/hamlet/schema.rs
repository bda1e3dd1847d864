//! What travels, and who sees it.

use kenning::{Aabb, Archetype, Command, Group, Profile, Realm, Reference, Schema};

#[derive(Archetype)]
pub struct Hero {
    #[net(position)]
    pub at: [f32; 2],
}

#[derive(Archetype)]
pub struct Door {
    #[net(position, fixed)]
    pub at: [f32; 2],
}

#[derive(Archetype)]
pub struct House {
    #[net(position, fixed)]
    pub at: [f32; 2],
    #[net(to = "none")]
    pub town: u32,
}

#[derive(Archetype)]
pub struct Town {
    pub key: u32,
    pub extent: Aabb,
}

#[derive(Command)]
#[net(rate = 30, any_realm)]
pub struct Walk {
    pub east: i8,
    pub south: i8,
}

#[derive(Command)]
#[net(rate = 5)]
pub struct Open {
    #[net(targets = [Door])]
    pub door: Reference,
}

pub fn schema() -> Schema {
    let outdoors = Profile::sphere(40.0).leave(44.0).around_controlled().of::<Hero>().of::<Door>();
    let indoors = Profile::world().around_controlled().of::<Hero>().of::<Door>();
    Schema::new(20)
        .archetype::<Hero>()
        .archetype::<Door>()
        .archetype::<House>()
        .archetype::<Town>()
        .command::<Walk>()
        .command::<Open>()
        .realm_kind("interior")
        .realm("land", Realm::flat([0.0, 0.0], [512.0, 512.0]).cell(16.0))
        .realm("inn", Realm::flat([0.0, 0.0], [24.0, 24.0]).kind("interior"))
        .max_groups_per_session(4)
        .group("towns", Group::region(Town::KEY, Town::EXTENT).member(House::TOWN).leave(10.0))
        .profile("player", outdoors.group_within("towns", 20.0).in_kind("interior", indoors))
}
