//! The application's random steering of a session.

use std::array::from_fn;
use std::collections::BTreeSet;

use kenning_core::{SessionError, Viewpoint};

use crate::dice::Dice;
use crate::kinds::{Field, HOUSE, ITEM, TOWN, WALKER};
use crate::lens::{LARGEST_RADIUS, Observer};
use crate::plan::PROFILES;
use crate::sabotage::Sabotage;
use crate::seat::{Lookout, Seat};
use crate::space::Point;
use crate::world::{Uid, World};

impl Seat {
    /// Gives the entities whose control the session has taken.
    pub fn steer(&mut self, world: &mut World, is_new: bool) -> Vec<Uid> {
        if is_new {
            self.change_profile(world);
            self.place_anywhere(world);
            self.change_mask(world);
            return self.take_control(world);
        }
        if let (None, Some(realm), Some(point)) = (self.steering.followed, self.steering.realm, self.steering.point)
            && self.drift != [0.0; 3]
        {
            let to = world.spaces[realm].clamp(from_fn(|axis| point[axis] + self.drift[axis]));
            self.place(world, realm, to);
        }
        let controlled =
            world.rng.choice(&self.steering.controlled).copied().filter(|it| world.things.contains_key(it));
        if let Some(uid) = controlled.filter(|_| world.rng.one_in(4)) {
            let field =
                world.rng.pick(&[Field::Secret, Field::Secret, Field::Secret, Field::Pet, Field::Ammo, Field::Team]);
            world.plan.kinds[world.things[&uid].kind].has(field).then(|| world.rewrite(uid, field));
        }
        self.steer_secrets(world);
        if !world.rng.one_in(world.plan.patience) {
            return Vec::new();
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
            8..=11 => self.change_radius(world),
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
        Vec::new()
    }

    /// Changes what it may see, by whatever means the seed has.
    fn steer_secrets(&mut self, world: &mut World) {
        let (features, patience) = (world.plan.features, world.plan.patience);
        if features.remasking && world.rng.one_in(6 * patience) {
            self.remasks = world.rng.pick(&[1, 1, 1, 2, 4, 12]);
        }
        if self.remasks > 0 && !world.rng.one_in(3) {
            self.remasks -= 1;
            self.change_mask(world);
        }
        if features.hiding && world.tick >= world.plan.hides_from && world.rng.one_in(2 * patience) {
            self.change_hidden(world);
        }
        let is_changing = features.viewpoints && world.rng.one_in(3 * patience);
        if is_changing || self.lookout_drift != [0.0; 3] {
            let drift = |lookout: &Lookout| match *lookout {
                Lookout::At(realm, at) => {
                    Lookout::At(realm, world.spaces[realm].clamp(from_fn(|axis| at[axis] + self.lookout_drift[axis])))
                }
                follow => follow,
            };
            let mut lookouts = self.steering.lookouts.iter().map(drift).collect();
            is_changing.then(|| self.change_lookouts(world, &mut lookouts));
            self.set_lookouts(world, lookouts);
        }
    }

    fn change_mask(&mut self, world: &mut World) {
        self.steering.mask = world.rng.pick(&[0, 0, 1, 1, 2, 2, 3, 4, 6, 1 << 31, u32::MAX]);
        world.server.set_mask(self.session, self.steering.mask).unwrap();
    }

    /// Most are entities that it has some tie to. Some of those that stay on the list are dead.
    fn change_hidden(&mut self, world: &mut World) {
        let steering = &mut self.steering;
        let mut hidden: Vec<Uid> = steering.hidden.iter().copied().filter(|_| !world.rng.one_in(3)).collect();
        for _ in 0..world.rng.pick(&[0, 1, 3, 10, 40]) {
            let held = world.rng.choice(&self.held).copied();
            let owned = world.rng.choice(&steering.controlled).copied();
            let named = |world: &World, uid: Option<Uid>, field| {
                world.serials.get(&world.things.get(&uid?)?.get(field)).copied()
            };
            hidden.extend(match world.rng.u32(..16) {
                0 => world.rng.choice(&steering.pins).copied(),
                1 => owned,
                2 => world.any_thing(|thing| thing.kind == TOWN || thing.wide.is_some()),
                3 => named(world, owned, Field::Pet),
                4 => named(world, held, Field::Friend),
                5 => named(world, held, Field::Omen),
                6 => named(world, held, Field::Prey),
                7 | 8 => world.any_thing(|_| true),
                _ => held,
            });
        }
        hidden.truncate(if world.rng.one_in(5) { 0 } else { usize::MAX });
        let handles: Vec<_> = hidden.iter().map(|&uid| world.handles[uid as usize]).collect();
        if !world.saboteur.strikes(Sabotage::WithheldHiding) {
            world.server.set_hidden(self.session, &handles).unwrap();
        }
        if !hidden.is_empty() && world.first_hidden.is_none() {
            world.first_hidden = Some(world.tick);
            let is_news = world.tick > 30 && !world.plan.may_name_masked(Field::Friend);
            world.tally.note_if(is_news, "hiding begun with no masks");
        }
        steering.hidden = BTreeSet::from_iter(hidden).into();
    }

    fn change_lookouts(&mut self, world: &mut World, lookouts: &mut Vec<Lookout>) {
        lookouts.retain(|_| !world.rng.one_in(3));
        for _ in 0..world.rng.pick(&[0, 1, 1, 2, 5]) {
            let realm = self.steering.realm.filter(|_| !world.rng.one_in(6)).unwrap_or_else(|| world.any_realm());
            let (space, rng) = (&world.spaces[realm], &mut world.rng);
            let lookout = match (rng.u32(..4), self.steering.point) {
                (0, Some(point)) => Some(Lookout::At(realm, space.near(rng, point, 30.0))),
                (0 | 1, _) => Some(Lookout::At(realm, space.somewhere(rng))),
                _ => world.any_thing(|thing| thing.realm == Some(realm)).map(Lookout::Follow),
            };
            let place = world.rng.usize(..=lookouts.len());
            lookout.into_iter().for_each(|lookout| lookouts.insert(place, lookout));
        }
        lookouts.truncate(8);
        let pace = world.rng.pick(&[0.0, 0.0, 0.1, 1.0, 11.0]);
        self.lookout_drift = from_fn(|_| world.rng.between(-pace, pace));
    }

    fn set_lookouts(&mut self, world: &mut World, mut lookouts: Vec<Lookout>) {
        lookouts.retain(|lookout| match lookout {
            Lookout::At(realm, _) => world.open_realms.contains(realm),
            Lookout::Follow(uid) => world.things.contains_key(uid),
        });
        let viewpoint = |lookout: &Lookout| match *lookout {
            Lookout::At(realm, at) => Viewpoint::At(world.realm_ids[realm], at),
            Lookout::Follow(uid) => Viewpoint::Follow(world.things[&uid].handle),
        };
        let observer = self.steering.profile.map(|profile| world.plan.profiles[profile].lens(None).observer);
        let would_last = self.lookout_drift == [0.0; 3] && self.steering.full_radius() > 0.0;
        if would_last
            && lookouts.len() > self.steering.lookouts.len()
            && world.saboteur.strikes(Sabotage::WithheldViewpoints)
        {
            return self.steering.lookouts = lookouts;
        }
        match world.server.set_viewpoints(self.session, &Vec::from_iter(lookouts.iter().map(viewpoint))) {
            Ok(()) => self.steering.lookouts = lookouts,
            Err(SessionError::NoSphere) if !matches!(observer, Some(Observer::Sphere { .. })) => {}
            Err(error) => panic!("{error}"),
        }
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

    fn take_control(&mut self, world: &mut World) -> Vec<Uid> {
        let (has_squads, mut taken) = (world.plan.features.squads, Vec::new());
        let kept = self.steering.controlled.iter().filter(|uid| has_squads && world.things.contains_key(uid));
        taken.extend(kept.filter(|_| world.rng.bool()));
        for _ in 0..if has_squads { world.rng.pick(&[1, 2, 4, 20]) } else { 1 } {
            let kind = world.rng.pick(&[WALKER, WALKER, WALKER, WALKER, WALKER, HOUSE, ITEM]);
            let uid = world.any_thing(|thing| thing.kind == kind).filter(|_| !world.rng.one_in(10));
            taken.extend(uid.filter(|uid| !taken.contains(uid)));
        }
        world.rng.shuffle(&mut taken);
        taken.truncate(64);
        let handles: Vec<_> = taken.iter().map(|uid| world.things[uid].handle).collect();
        world.server.control_all(self.session, &handles).unwrap();
        self.steering.controlled.clone_from(&taken);
        taken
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
