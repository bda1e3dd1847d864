//! The application's random steering of a session.

use std::array::from_fn;
use std::collections::BTreeSet;

use kenning_core::SessionError;

use crate::dice::Dice;
use crate::kinds::{Field, HOUSE, ITEM, WALKER};
use crate::lens::{LARGEST_RADIUS, Observer};
use crate::plan::PROFILES;
use crate::seat::Seat;
use crate::space::Point;
use crate::world::{Uid, World};

impl Seat {
    /// Gives the entity whose control the session has taken, if it has.
    pub fn steer(&mut self, world: &mut World, is_new: bool) -> Option<Uid> {
        if is_new {
            self.change_profile(world);
            self.place_anywhere(world);
            return self.take_control(world);
        }
        if let (None, Some(realm), Some(point)) = (self.steering.followed, self.steering.realm, self.steering.point)
            && self.drift != [0.0; 3]
        {
            let to = world.spaces[realm].clamp(from_fn(|axis| point[axis] + self.drift[axis]));
            self.place(world, realm, to);
        }
        let controlled = self.steering.controlled.filter(|uid| world.things.contains_key(uid));
        if let Some(uid) = controlled.filter(|_| world.rng.one_in(6)) {
            let secret = Field::Secret.draw(&mut world.rng);
            world.set(uid, Field::Secret, secret);
        }
        if !world.rng.one_in(world.plan.patience) {
            return None;
        }
        match world.rng.u32(..24) {
            0 | 1 => self.change_profile(world),
            2 | 3 => self.place_anywhere(world),
            4 if world.rng.one_in(3) => self.enter_realm(world),
            5 | 6 => return self.take_control(world),
            7 => {
                self.steering.followed = world.any_thing(|thing| thing.realm.is_some()).filter(|_| world.rng.bool());
                world.server.follow(self.session, self.steering.followed.map(|uid| world.things[&uid].handle)).unwrap();
            }
            8 => {
                self.steering.mask = Field::Mask.draw(&mut world.rng) as u32;
                world.server.set_mask(self.session, self.steering.mask).unwrap();
            }
            9..=11 => self.change_radius(world),
            12 | 13 => {
                let count = world.rng.usize(..8);
                self.steering.pins = (0..count).filter_map(|_| world.any_thing(|it| it.realm.is_some())).collect();
                let pins: Vec<_> = self.steering.pins.iter().map(|uid| world.things[uid].handle).collect();
                world.server.set_pins(self.session, &pins).unwrap();
            }
            14..=17 if world.plan.has_groups => self.change_keys(world),
            18 => {
                let budget = world.rng.pick(&[None, None, Some(300), Some(3_000), Some(10_000)]);
                self.set_budget(world, budget);
            }
            19 | 20 => {
                let leader = self.steering.followed.or(controlled);
                let leader = leader.filter(|uid| world.things.get(uid).is_some_and(|thing| thing.realm.is_some()));
                leader.into_iter().for_each(|uid| world.send_anywhere(uid));
            }
            _ => {
                let pace = world.rng.pick(&[0.0, 0.1, 1.0, 4.0, 11.0]);
                self.drift = from_fn(|_| world.rng.between(-pace, pace));
            }
        }
        None
    }

    pub fn set_budget(&mut self, world: &mut World, bytes_per_second: Option<u32>) {
        self.steering.has_budget = bytes_per_second.is_some();
        world.server.set_byte_budget(self.session, bytes_per_second).unwrap();
    }

    fn change_profile(&mut self, world: &mut World) {
        let profile = (!world.rng.one_in(20)).then(|| world.rng.usize(..PROFILES));
        match profile {
            Some(profile) => world.server.set_profile(self.session, &profile.to_string()).unwrap(),
            None => world.server.clear_profile(self.session).unwrap(),
        }
        if std::mem::replace(&mut self.steering.profile, profile) != profile {
            self.steering.radius = None;
        }
    }

    fn place(&mut self, world: &mut World, realm: usize, point: Point) {
        world.server.place(self.session, world.realm_ids[realm], point).unwrap();
        (self.steering.realm, self.steering.point, self.steering.followed) = (Some(realm), Some(point), None);
    }

    fn place_anywhere(&mut self, world: &mut World) {
        let realm = world.any_realm();
        let point = world.spaces[realm].somewhere(&mut world.rng);
        self.place(world, realm, point);
    }

    fn enter_realm(&mut self, world: &mut World) {
        let realm = world.rng.bool().then(|| world.any_realm());
        world.server.enter_realm(self.session, realm.map(|realm| world.realm_ids[realm])).unwrap();
        self.steering.followed = None;
        if std::mem::replace(&mut self.steering.realm, realm) != realm {
            self.steering.point = None;
        }
    }

    fn take_control(&mut self, world: &mut World) -> Option<Uid> {
        let kind = world.rng.pick(&[WALKER, WALKER, WALKER, WALKER, WALKER, HOUSE, ITEM]);
        let uid = world.any_thing(|thing| thing.kind == kind).filter(|_| !world.rng.one_in(10));
        world.server.control(self.session, uid.map(|uid| world.things[&uid].handle)).unwrap();
        self.steering.controlled = uid;
        uid
    }

    fn change_radius(&mut self, world: &mut World) {
        let lens = self.steering.profile.map(|profile| world.plan.profiles[profile].lens(None));
        if let Some(Observer::Sphere { max, .. }) = lens.map(|lens| lens.observer) {
            let radius = world.rng.between(3.0, LARGEST_RADIUS).min(max);
            world.server.set_radius(self.session, radius).unwrap();
            self.steering.radius = Some(radius);
        }
    }

    fn change_keys(&mut self, world: &mut World) {
        let drawn = (0..world.rng.usize(..14)).map(|_| Field::Stall.draw(&mut world.rng));
        let keys: BTreeSet<u64> = drawn.filter(|&key| key != 0).collect();
        match world.server.set_keys(self.session, Field::Stall.name(), &Vec::from_iter(keys.clone())) {
            Ok(()) => self.steering.keys = keys,
            Err(SessionError::TooMany { count, .. }) if count > world.plan.group_limit => {}
            Err(error) => panic!("{error}"),
        }
    }
}
