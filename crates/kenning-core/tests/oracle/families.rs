//! Attaching and detaching at random, and where that puts things.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

use crate::dice::Dice;
use crate::kinds::{DRONE, Field, TOWN};
use crate::space::{Point, length, minus};
use crate::world::{Thing, Things, Uid, World};

/// On each axis.
pub const LONGEST_OFFSET: f64 = 6.0;

/// A thing, its parent, and so on.
pub fn line<'a>(things: &'a Things, thing: &'a Thing) -> impl Iterator<Item = &'a Thing> {
    std::iter::successors(Some(thing), |it| things.get(&it.parent?.0))
}

pub fn root<'a>(things: &'a Things, thing: &'a Thing) -> &'a Thing {
    line(things, thing).last().unwrap()
}

/// By ancestor.
pub fn descendants(things: &Things) -> BTreeMap<Uid, Vec<&Thing>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for thing in things.values() {
        line(things, thing).skip(1).for_each(|ancestor| all.entry(ancestor.uid()).or_default().push(thing));
    }
    all
}

pub fn turned([x, y, z]: Point, angle: f64) -> Point {
    [x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos(), z]
}

fn position(things: &Things, thing: &Thing) -> Point {
    let Some((parent, offset)) = thing.parent else { return thing.at };
    let turns: u64 = line(things, thing).skip(1).map(|it| it.get(Field::Yaw)).sum();
    let (from, way) = (position(things, &things[&parent]), turned(offset, TAU * turns as f64 / 256.0));
    from_fn(|axis| from[axis] + way[axis])
}

/// A drone is written only by the census at the end, so the server and the model differ on it until then.
fn can_join(thing: &Thing) -> bool {
    thing.realm.is_some() && !matches!(thing.kind, DRONE | TOWN)
}

impl World {
    /// Puts each child where its ancestors have taken it.
    pub fn carry(&mut self) {
        let children: Vec<_> = self.things.values().filter(|it| it.parent.is_some()).map(Thing::uid).collect();
        for &uid in &children {
            let realm = root(&self.things, &self.things[&uid]).realm.unwrap();
            if self.things[&uid].realm != Some(realm) {
                self.arrive(uid, realm);
                self.tally.note("families that changed realm");
            }
            let offset = &mut self.things.get_mut(&uid).unwrap().parent.as_mut().unwrap().1;
            offset[2] *= (self.spaces[realm].axes - 2) as f64;
        }
        for uid in children {
            let thing = &self.things[&uid];
            let (exact, at) = (self.server.position(thing.handle).unwrap(), position(&self.things, thing));
            assert!(
                length(minus(exact.1, at)) < 1e-9 || self.saboteur.planned.is_some(),
                "{thing:?} is at {exact:?}, not {at:?}"
            );
            assert_eq!(exact.0, self.realm_ids[thing.realm.unwrap()]);
            let reparented = line(&self.things, thing).map(|it| it.reparented).max().unwrap();
            self.things.entry(uid).and_modify(|it| (it.at, it.reparented) = (exact.1, reparented));
        }
    }

    /// What decides who holds one of a family may decide who holds any.
    pub fn stir_families(&mut self) {
        let mut last = BTreeMap::<Uid, u64>::new();
        let roots: Vec<_> = self.things.values().map(|it| root(&self.things, it).uid()).collect();
        for (thing, root) in self.things.values().zip(&roots) {
            last.entry(*root).and_modify(|last| *last = thing.stirred.max(*last)).or_insert(thing.stirred);
        }
        self.things.values_mut().zip(roots).for_each(|(thing, root)| thing.stirred = last[&root]);
    }

    /// Attaches something, or detaches it.
    pub fn rearrange(&mut self) {
        let wants_child = self.rng.one_in(3);
        let Some(uid) = self.any_thing(|it| can_join(it) && (it.parent.is_some() || !wants_child)) else { return };
        let (thing, is_plenty) =
            (self.things[&uid], self.things.values().filter(|it| it.parent.is_some()).count() * 2 > self.things.len());
        if thing.parent.is_some() && (is_plenty || self.rng.bool()) {
            self.server.detach(thing.handle).unwrap();
            self.let_go(uid);
            return self.carry();
        }
        let (reach, wants_depth) = (self.rng.pick(&[5.0, 5.0, 20.0, 1e6]), self.rng.one_in(3));
        let is_near = |it: &Thing| reach > 1e3 || it.realm == thing.realm && length(minus(it.at, thing.at)) < reach;
        let suits = |it: &Thing| can_join(it) && is_near(it) && (it.parent.is_some() || !wants_depth);
        let Some(parent) = self.any_thing(suits).filter(|_| !is_plenty || thing.parent.is_some()) else { return };
        let mut offset: Point = from_fn(|_| self.rng.between(-LONGEST_OFFSET, LONGEST_OFFSET));
        offset[2] *= (self.spaces[self.things[&parent].realm.unwrap()].axes - 2) as f64;

        let above = || line(&self.things, &self.things[&parent]);
        let below = self.things.values().filter_map(|it| line(&self.things, it).position(|it| it.uid() == uid)).max();
        let is_allowed = above().all(|it| it.uid() != uid) && above().count() + below.unwrap() <= 8;
        assert_eq!(self.server.attach(thing.handle, self.things[&parent].handle, offset).is_ok(), is_allowed);
        self.tally.note_if(!is_allowed, "attachments refused");
        if is_allowed {
            self.set_parent(uid, Some((parent, offset)));
            self.carry();
        }
    }

    /// For a child that the server has just detached.
    pub fn let_go(&mut self, uid: Uid) {
        let thing = self.things[&uid];
        self.set_parent(uid, None);
        let (at, exact) =
            (self.spaces[thing.realm.unwrap()].clamp(thing.at), self.server.position(thing.handle).unwrap().1);
        assert!(length(minus(exact, at)) < 1e-9 || self.saboteur.planned.is_some(), "{thing:?} was left at {exact:?}");
        self.things.entry(uid).and_modify(|it| it.at = exact);
    }

    fn set_parent(&mut self, uid: Uid, parent: Option<(Uid, Point)>) {
        let (thing, tick) = (self.things.get_mut(&uid).unwrap(), self.tick);
        let old = std::mem::replace(&mut thing.parent, parent);
        (thing.changed, thing.stirred, thing.reparented) = (tick, tick, tick);
        old.into_iter().for_each(|(old, _)| _ = self.things.entry(old).and_modify(|it| it.stirred = tick));
    }
}
