//! The application's random writes.

use std::array::from_fn;

use kenning_wire::declare::{Audience, PositionKind};
use kenning_wire::value::{Aabb, Ball, Value};

use crate::bags;
use crate::dice::Dice;
use crate::families::root;
use crate::kinds::{BIRD, DRONE, FIELDS, Field, HOUSE, ITEM, SCOUT, TOP_SPEED, TOWER, TOWN, TOWN_KEYS, WALKER};
use crate::plan::TICK_HZ;
use crate::sabotage::Sabotage;
use crate::space::{Point, length, minus};
use crate::world::{Gait, Thing, Things, Uid, World};

impl World {
    /// Makes one tick's writes.
    pub fn live(&mut self) {
        self.graves.clear();
        self.walk();
        self.carry();
        if self.plan.features.families {
            (0..self.rng.usize(..=1 + self.plan.churn / 8) + if self.tick == 2 { self.things.len() / 2 } else { 0 })
                .for_each(|_| self.rearrange());
        }
        let is_storm = self.rng.one_in(60);
        for _ in 0..self.rng.usize(..=self.plan.churn) + usize::from(is_storm) * self.plan.population / 2 {
            let Some(uid) = self.any_thing(|thing| thing.kind != TOWN) else { break };
            // Several writes to one entity in a tick are where the order of things matters.
            while self.things.contains_key(&uid) {
                self.meddle(uid);
                if !self.rng.one_in(4) {
                    break;
                }
            }
        }
        while self.things.len() < self.plan.population && (self.tick == 1 || !self.rng.one_in(8)) {
            let other = self.rng.usize(TOWN + 1..self.plan.kinds.len());
            let kind = self.rng.pick(&[WALKER, WALKER, WALKER, DRONE, HOUSE, HOUSE, ITEM, other, other]);
            let is_enough = |things: &Things, kind| things.values().filter(|thing| thing.kind == kind).nth(3).is_some();
            let kind = if self.plan.features.fog && self.rng.one_in(8) { self.rng.pick(&[SCOUT, TOWER]) } else { kind };
            let kind = if matches!(kind, SCOUT | TOWER) && is_enough(&self.things, kind) { BIRD } else { kind };
            self.spawn(kind);
        }
        for _ in 0..if self.tick == 1 { 12 } else { self.rng.one_in(5).into() } {
            self.redraw_towns();
        }
        for _ in 0..if self.tick == 1 { 8 } else { self.rng.one_in(10).into() } {
            self.build();
        }
        // Few entities are meddled with, so references would be rare.
        for _ in 0..if self.tick == 1 { self.things.len() } else { 1 } {
            let field =
                self.rng.pick(&[Field::Friend, Field::Crew, Field::Maker, Field::Omen, Field::Pet, Field::Prey]);
            let uid = self.any_thing(|_| true).filter(|uid| self.plan.kinds[self.things[uid].kind].has(field));
            uid.into_iter().for_each(|uid| self.rewrite(uid, field));
        }
        // The same few bags change in tick after tick, so that an update has several versions to cover.
        for field in [Field::Bag, Field::Pouch, Field::Locker] {
            let owners = self
                .things
                .values()
                .filter(|it| self.plan.kinds[it.kind].has(field) && it.uid() % 8 == self.tick / 32 % 8);
            for uid in owners.map(Thing::uid).collect::<Vec<_>>() {
                self.rng.one_in(3).then(|| self.rewrite(uid, field));
            }
        }
    }

    /// Makes the writes that the server applies last.
    pub fn finish_writing(&mut self) {
        self.take_census();
        self.carry();
        if self.rng.one_in(4) {
            self.write_keys_off_thread();
        }
        let has_secrets =
            self.first_hidden.is_some() || self.plan.kinds.iter().any(|it| it.has(Field::Mask) || it.is_fogged);
        if has_secrets && self.things.values().any(|it| it.parent.is_some()) {
            self.first_riding.get_or_insert(self.tick);
        }
    }

    fn draw_gait(&mut self, kind: usize) -> Gait {
        let pace = self.rng.pick(&[0.003, 0.07, 0.4, 1.1]);
        match self.rng.u32(..6) {
            _ if self.plan.kinds[kind].position != PositionKind::Moving => Gait::Still,
            0 | 1 => Gait::Still,
            2 => Gait::Erratic(pace),
            3 => Gait::Swerving([0.0; 3], pace / 4.0),
            _ => Gait::Straight(from_fn(|_| self.rng.between(-pace, pace))),
        }
    }

    fn spawn(&mut self, kind: usize) -> Uid {
        let (uid, realm, mut values) = (self.handles.len() as Uid, self.any_realm(), [0; FIELDS]);
        let (at, gait, declared) =
            (self.spaces[realm].somewhere(&mut self.rng), self.draw_gait(kind), &self.plan.kinds[kind]);
        for &(field, _) in declared.fields.iter().filter(|_| kind != TOWN) {
            values[field as usize] = field.draw(&mut self.rng);
        }
        values[Field::Uid as usize] = uid;
        let named: Vec<_> = declared.fields.iter().map(|&(it, _)| (it.name(), it.value(values[it as usize]))).collect();
        let realm = (declared.position != PositionKind::None).then_some(realm);
        let place = realm.map(|realm| (self.realm_ids[realm], at));
        let handle = if kind == DRONE {
            self.server.census_named("drone", place.unwrap().0).unwrap().report_values(uid, Some(at), &named)
        } else {
            self.server.spawn_values(&declared.name, place, &named)
        };
        let (handle, tick, extent) = (handle.unwrap(), self.tick, ([0.0; 3], 0.0, 2));
        let ([arrived, stirred, changed, confided], wide, lit) = ([tick; 4], None, self.unlit(kind, realm));
        let (parent, reparented) = (None, 0);
        let thing = Thing {
            handle,
            kind,
            realm,
            at,
            parent,
            reparented,
            gait,
            values,
            wide,
            lit,
            extent,
            arrived,
            stirred,
            changed,
            confided,
        };
        self.serials.insert(handle.reference().serial(), uid);
        self.things.insert(uid, thing);
        self.handles.push(handle);
        uid
    }

    /// The light of an entity that has just come to a realm.
    fn unlit(&self, kind: usize, realm: Option<usize>) -> Option<u32> {
        (self.plan.kinds[kind].is_fogged && self.spaces[realm?].fog.is_some()).then_some(0)
    }

    pub fn kill(&mut self, uid: Uid) {
        let thing = self.things[&uid];
        if thing.kind == DRONE && thing.arrived == self.tick {
            return;
        }
        self.plan.features.families.then(|| self.carry());
        let thing = self.things.remove(&uid).unwrap();
        self.graves.insert(uid, thing);
        self.tally.note_if(thing.kind == DRONE, "deaths by census");
        if thing.kind != DRONE && !self.saboteur.strikes_at(Sabotage::WithheldDeath, uid) {
            self.server.despawn(thing.handle).unwrap();
        }
        thing.parent.into_iter().for_each(|(parent, _)| self.things.get_mut(&parent).unwrap().stirred = self.tick);
        while let Some(child) = self.things.values().find(|it| it.parent.is_some_and(|(parent, _)| parent == uid)) {
            self.saboteur.planned.into_iter().for_each(|_| self.server.detach(child.handle).unwrap());
            self.let_go(child.uid());
            self.tally.note("children orphaned");
        }
    }

    /// The model has no mover go on by itself, so each is written where it is in the tick after it gets a velocity.
    pub fn stop_coasting(&mut self) {
        for thing in std::mem::take(&mut self.given_a_velocity).iter().filter_map(|uid| self.things.get(uid)) {
            let at = self.server.offset(thing.handle).unwrap_or(self.server.position(thing.handle).unwrap().1);
            self.server.set_position(thing.handle, at).unwrap();
        }
    }

    fn walk(&mut self) {
        self.stop_coasting();
        let mut steps = Vec::new();
        for thing in self.things.values_mut() {
            let Some(space) = thing.realm.map(|realm| &self.spaces[realm]) else { continue };
            let deck = thing.parent.map(|_| space.deck());
            let (space, from) = (deck.as_ref().unwrap_or(space), thing.written());
            let to = match thing.gait {
                Gait::Still => continue,
                Gait::Straight(step) => space.clamp(from_fn(|axis| from[axis] + step[axis])),
                Gait::Swerving(step, swerve) => {
                    let step = step.map(|metres| 0.9 * metres + self.rng.between(-swerve, swerve));
                    thing.gait = Gait::Swerving(step, swerve);
                    space.clamp(from_fn(|axis| from[axis] + step[axis]))
                }
                Gait::Erratic(pace) => space.near(&mut self.rng, from, pace),
            };
            *thing.parent.as_mut().map_or(&mut thing.at, |(_, offset)| offset) = to;
            (thing.stirred, thing.changed) = (self.tick, self.tick);
            if thing.kind != DRONE {
                steps.push((thing.handle, to));
            }
        }
        if self.rng.one_in(10) {
            self.rng.shuffle(&mut steps);
        }
        if self.rng.one_in(4) {
            steps.into_iter().for_each(|(handle, to)| self.server.set_position(handle, to).unwrap());
        } else {
            self.server.set_positions(steps).unwrap();
        }
    }

    fn meddle(&mut self, uid: Uid) {
        let thing = self.things[&uid];
        match (self.rng.u32(..40), thing.realm) {
            (0..=3, _) => self.kill(uid),
            (4..=10, Some(_)) => self.things.get_mut(&uid).unwrap().gait = self.draw_gait(thing.kind),
            (11..=14, Some(realm)) if thing.parent.is_some() => {
                let offset = self.spaces[realm].deck().near(&mut self.rng, thing.written(), 4.0);
                self.server.set_position(thing.handle, offset).unwrap();
                let thing = self.things.get_mut(&uid).unwrap();
                (thing.parent.as_mut().unwrap().1, thing.stirred, thing.changed) = (offset, self.tick, self.tick);
            }
            (11..=14, Some(realm)) => {
                let spread = self.rng.pick(&[0.02, 1.0, 12.0, 60.0]);
                let to = self.spaces[realm].near(&mut self.rng, thing.at, spread);
                self.put(uid, realm, to);
            }
            (18 | 19, Some(_)) if self.plan.kinds[thing.kind].position == PositionKind::Moving => {
                // True or not, it must leave no client wrong.
                let step = if let Gait::Straight(step) = thing.gait { step } else { [1.0, -2.0, 0.5] };
                self.server.set_velocity(thing.handle, step.map(|metres| metres * f64::from(TICK_HZ))).unwrap();
                let thing = self.things.get_mut(&uid).unwrap();
                self.given_a_velocity.push(uid);
                (thing.changed, thing.stirred) = (self.tick, self.tick);
                self.tally.note("movers given a velocity");
            }
            (15 | 16, Some(_)) => self.send_anywhere(uid),
            (17, Some(_)) => {
                let has_room = self.things.values().filter(|thing| thing.wide.is_some()).count() < 8;
                let uid = if has_room { uid } else { self.any_thing(|thing| thing.wide.is_some()).unwrap() };
                let thing = self.things.get_mut(&uid).unwrap();
                thing.wide = self.rng.bool().then(|| self.rng.between(20.0, 200.0));
                self.server.set_wide_radius(thing.handle, thing.wide).unwrap();
            }
            _ => {
                let (field, _) = self.rng.pick(&self.plan.kinds[thing.kind].fields);
                self.rewrite(uid, field);
            }
        }
    }

    /// Gives a field a random value.
    pub fn rewrite(&mut self, uid: Uid, field: Field) {
        let bits = match field.targets() {
            _ if field == Field::Uid => return,
            _ if matches!(field, Field::Bag | Field::Pouch | Field::Locker) => {
                bags::rewrite(self.things[&uid].get(field), &mut self.rng)
            }
            [] => field.draw(&mut self.rng),
            kinds => {
                let count = if field == Field::Crew { self.rng.usize(..=2) } else { 1 };
                let serial = |thing: &Thing| thing.handle.reference().serial();
                let fits = |other: &Thing| kinds.contains(&other.kind) && serial(other) < 1 << 31;
                field.with_slots((0..count).map(|_| self.any_thing(fits).map_or(0, |it| serial(&self.things[&it]))))
            }
        };
        self.set(uid, field, bits);
    }

    /// With its family.
    pub fn send_anywhere(&mut self, uid: Uid) {
        let (uid, realm) = (root(&self.things, &self.things[&uid]).uid(), self.any_realm());
        let to = self.spaces[realm].somewhere(&mut self.rng);
        self.put(uid, realm, to);
    }

    fn put(&mut self, uid: Uid, realm: usize, to: Point) {
        let has_arrived = self.things[&uid].realm != Some(realm);
        has_arrived.then(|| self.arrive(uid, realm));
        let thing = self.things.get_mut(&uid).unwrap();
        let before = self.history.get(&(self.tick - 1)).and_then(|things| things.get(&uid));
        let step = before.map_or(0.0, |before| length(minus(to, before.at)));
        let is_teleport = step > 1.1 * TOP_SPEED / f64::from(TICK_HZ);
        (thing.at, thing.stirred, thing.changed) = (to, self.tick, self.tick);
        if thing.kind == DRONE {
            return;
        }
        if has_arrived {
            self.server.move_to_realm(thing.handle, self.realm_ids[realm], to).unwrap();
            self.carry();
        } else if !(thing.kind == HOUSE && is_teleport && self.saboteur.strikes_at(Sabotage::WithheldMove, uid)) {
            self.server.set_position(thing.handle, to).unwrap();
        }
    }

    pub fn arrive(&mut self, uid: Uid, realm: usize) {
        let (lit, tick) = (self.unlit(self.things[&uid].kind, Some(realm)), self.tick);
        let thing = self.things.get_mut(&uid).unwrap();
        (thing.realm, thing.lit, thing.arrived, thing.stirred, thing.changed) = (Some(realm), lit, tick, tick, tick);
    }

    /// Gives whether the value is new.
    fn set_in_model(&mut self, uid: Uid, field: Field, bits: u64) -> bool {
        let thing = self.things.get_mut(&uid).unwrap();
        let is_new = std::mem::replace(&mut thing.values[field as usize], bits) != bits;
        if is_new {
            let is_for_team = self.plan.kinds[thing.kind].fields.contains(&(field, Audience::Team));
            *(if is_for_team { &mut thing.confided } else { &mut thing.changed }) = self.tick;
            if field >= Field::Mask {
                thing.stirred = self.tick;
            }
        }
        is_new
    }

    pub fn set(&mut self, uid: Uid, field: Field, bits: u64) {
        let (is_new, thing) = (self.set_in_model(uid, field, bits), self.things[&uid]);
        let sabotage = match field {
            Field::Name => Some(Sabotage::WithheldField),
            Field::Ammo => Some(Sabotage::WithheldTeamField),
            _ => None,
        };
        if thing.kind != DRONE && !sabotage.is_some_and(|it| is_new && self.saboteur.strikes_at(it, uid)) {
            self.server.set_values(thing.handle, &[(field.name(), field.value(bits))]).unwrap();
        }
    }

    fn take_census(&mut self) {
        for &realm in &self.open_realms {
            let mut census = self.server.census_named("drone", self.realm_ids[realm]).unwrap();
            for (&uid, drone) in self.things.iter().filter(|(_, it)| it.kind == DRONE && it.realm == Some(realm)) {
                let fields = self.plan.kinds[DRONE].fields.iter();
                let named: Vec<_> = fields.map(|&(field, _)| (field.name(), field.value(drone.get(field)))).collect();
                assert_eq!(census.report_values(uid, Some(drone.at), &named).unwrap(), drone.handle);
            }
        }
    }

    pub fn write_keys_off_thread(&mut self) {
        let mut writes = Vec::new();
        for _ in 0..4 {
            let Some(uid) = self.any_thing(|thing| matches!(thing.kind, WALKER | ITEM)) else { return };
            let field = self.rng.pick(&[Field::Town, Field::Stall]);
            let key = field.draw(&mut self.rng);
            self.set_in_model(uid, field, key);
            writes.push((self.things[&uid].handle, field, key));
        }
        self.tally.add("off-thread key writes", writes.len());
        let writer = self.server.writer();
        let write = move |(handle, field, key): (_, Field, _)| {
            writer.set_value(handle, field.name(), field.value(key)).unwrap()
        };
        std::thread::spawn(move || writes.into_iter().for_each(write)).join().unwrap();
    }

    /// Founds, splits, merges, moves, masks or re-keys a town. No two towns share a key.
    fn redraw_towns(&mut self) {
        let town_with = |world: &Self, key| {
            world.things.iter().find(|(_, it)| it.kind == TOWN && it.get(Field::Town) == key).map(|(&uid, _)| uid)
        };
        let (key, other_key) = (self.rng.u64(1..=TOWN_KEYS), self.rng.u64(1..=TOWN_KEYS));
        match (town_with(self, key), town_with(self, other_key), self.rng.u32(..5)) {
            (None, ..) => {
                let town = self.spawn(TOWN);
                self.set(town, Field::Town, key);
                self.redraw_extent(town);
                self.move_members(other_key, key, 2);
                self.tally.note("splits");
            }
            (Some(town), _, 0) => {
                self.kill(town);
                self.move_members(key, other_key, 1);
                self.tally.note("merges");
            }
            (Some(town), other, 1) => {
                other.into_iter().for_each(|other| self.set(other, Field::Town, key));
                self.set(town, Field::Town, other_key);
            }
            (Some(town), _, 2) => {
                let field = self.rng.pick(&[Field::Mask, Field::Team]);
                self.plan.kinds[TOWN].has(field).then(|| self.rewrite(town, field));
            }
            (Some(town), ..) => self.redraw_extent(town),
        }
    }

    fn move_members(&mut self, from: u64, to: u64, one_in: usize) {
        let members = self.things.iter().filter(|(_, thing)| thing.groups().any(|group| group == (Field::Town, from)));
        for uid in members.map(|(&uid, _)| uid).step_by(one_in).collect::<Vec<_>>() {
            self.set(uid, Field::Town, to);
        }
    }

    fn redraw_extent(&mut self, uid: Uid) {
        let town = self.things.get_mut(&uid).unwrap();
        let space = &self.spaces[town.realm.unwrap_or(0)];
        let (center, size, axes) = (space.somewhere(&mut self.rng), self.rng.between(0.0, 35.0), space.axes as u8);
        let extent = if self.plan.has_round_towns {
            Value::Ball(Ball { center, radius: size, axes })
        } else {
            Value::Box(Aabb { min: center.map(|it| it - size), max: center.map(|it| it + size), axes })
        };
        (town.extent, town.changed) = ((center, size, axes), self.tick);
        self.server.set_values(town.handle, &[("extent", extent)]).unwrap();
    }
}
