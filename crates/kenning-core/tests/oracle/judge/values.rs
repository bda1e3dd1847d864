//! The fields and positions of what a client holds and owns.

use kenning_client::{Column, EntityRef};
use kenning_wire::declare::{Audience, PositionKind};
use kenning_wire::value::Value;

use super::{Judge, Scene};
use crate::kinds::{Field, REFERABLE};
use crate::plan::TICK_HZ;
use crate::space::Point;
use crate::verdict::{Checked, Tally, ensure};
use crate::world::{Thing, Things, Uid};

/// The longest band period, which a byte budget can bring too.
const LONGEST_PERIOD: u64 = TICK_HZ as u64;
/// How long after its last write a mover's course may still be corrected.
const SETTLING_TICKS: u64 = 2 * LONGEST_PERIOD;

/// What decided the bands at a recent turn.
pub struct Vantage {
    tick: u64,
    point: Option<Point>,
    radius: f64,
    detail: u8,
}

impl Judge {
    pub(super) fn check_values(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        let view = scene.store.view();
        self.vantages.retain(|vantage| vantage.tick + LONGEST_PERIOD > scene.tick);
        let (point, radius, detail) = (scene.steering.point, view.radius, view.detail);
        self.vantages.push_back(Vantage { tick: scene.tick, point, radius, detail });
        // Looking a column up by name is slow, so it is done once for each archetype.
        let mut columns = vec![Vec::new(); scene.plan.kinds.len()];
        for (&uid, &entity) in &scene.entities {
            let (thing, table) = (&scene.things[&uid], entity.table());
            let (kind, columns) = (&scene.plan.kinds[thing.kind], &mut columns[thing.kind]);
            ensure!(table.name() == kind.name, "entity {uid} is {entity:?}, and should be a {}", kind.name);
            if columns.is_empty() {
                columns.extend(kind.fields.iter().map(|(field, _)| table.column(field.name())));
            }
            let checked = self.check_entity(scene, uid, entity, columns, tally);
            checked.map_err(|fault| format!("entity {uid} {fault}\n{thing:?}\n{:?}\n{view:?}", scene.steering))?;
        }
        check_owned(scene, tally)
    }

    pub(super) fn check_fluid_values(&self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        for (&uid, &entity) in &scene.entities {
            let (thing, lag) = (&scene.things[&uid], self.lag(scene, uid, scene.tick));
            let checked = check_position(scene, uid, entity, lag, tally).and_then(|()| {
                let yaw = entity.value(Field::Yaw.name());
                let is_true = |(_, then): (u64, &Thing)| yaw == Some(Field::Yaw.value(then.get(Field::Yaw)));
                ensure!(yaw.is_none() || scene.past(uid, lag).any(is_true), "has Yaw = {yaw:?}, with a lag of {lag}");
                Ok(())
            });
            checked.map_err(|fault| format!("entity {uid} {fault}\n{thing:?}\n{:?}", scene.steering))?;
        }
        check_owner_state(scene)
    }

    /// How many ticks behind a band may have left an entity.
    pub(super) fn lag(&self, scene: &Scene<'_>, uid: Uid, bands_as_of: u64) -> u64 {
        let Some(lens) = &scene.steering.lens else { return 0 };
        let slowest = lens.bands.iter().map(|band| band.0).max().unwrap_or(1);
        // Bands stay where they were laid out until the slowest of them has been sent.
        let period_at = |vantage: &Vantage| match (vantage.detail, vantage.point, scene.space) {
            _ if scene.steering.controlled == Some(uid) => 1,
            (0, Some(point), Some(space))
                if vantage.tick + slowest > bands_as_of && scene.things[&uid].realm.is_some() =>
            {
                let distance = space.distance(point, scene.things[&uid].at) + 2.0 * lens.slack() + space.rounding();
                let bands =
                    lens.bands_of(scene.things[&uid].kind).filter(|(_, beyond)| distance >= beyond * vantage.radius);
                bands.map(|(period, _)| period).max().unwrap_or(1)
            }
            (0, ..) => 1,
            (..=5, ..) => slowest.max(LONGEST_PERIOD / 2),
            _ => LONGEST_PERIOD,
        };
        let lag = self.vantages.iter().map(|vantage| period_at(vantage) - 1).max();
        lag.unwrap_or(0).min(scene.tick - self.held[&uid].since)
    }

    fn check_entity(
        &self,
        scene: &Scene<'_>,
        uid: Uid,
        entity: EntityRef<'_>,
        columns: &[Option<Column<'_>>],
        tally: &mut Tally,
    ) -> Checked {
        let (thing, held, lag) = (&scene.things[&uid], self.held[&uid], self.lag(scene, uid, scene.tick));
        let kind = &scene.plan.kinds[thing.kind];
        for (&(field, audience), column) in kind.fields.iter().zip(columns).filter(|(it, _)| it.0 != Field::Yaw) {
            let value = column.and_then(|column| column.value(entity.row()));
            let age = match audience {
                Audience::All if field == Field::Friend && kind.has(Field::Mask) => {
                    let is_shown =
                        friend_of(thing, scene.things).is_some_and(|it| it.is_visible_to(scene.steering.mask));
                    tally.note_if(!is_shown && friend_of(thing, scene.things).is_some(), "references withheld");
                    (value == Some(field.value(if is_shown { thing.get(field) } else { 0 }))).then_some(0)
                }
                Audience::All => scene.past(uid, lag).position(|(_, then)| value == Some(field.value(then.get(field)))),
                Audience::Enter => (field == Field::Uid || value == Some(field.value(held.stamp))).then_some(0),
                _ => value.is_none().then_some(0),
            };
            ensure!(age.is_some(), "has {field:?} = {value:?}, with a lag of {lag}");
            tally.note_if(age > Some(0), "fields deferred by a band");
            if let Some(Value::Reference(friend)) = value.filter(|_| scene.has_frame && thing.get(field) != 0) {
                let expected = scene.entities.iter().find(|(uid, _)| scene.things[uid].handle.reference() == friend);
                let found = scene.store.resolve(friend).map(EntityRef::id);
                ensure!(found == expected.map(|(_, it)| it.id()), "has a reference that resolves to {found:?}");
                tally.note(if found.is_some() { "references resolved" } else { "references empty" });
            }
        }
        let reference = REFERABLE.contains(&thing.kind).then(|| thing.handle.reference());
        ensure!(entity.reference() == reference, "goes by {:?}", entity.reference());
        let has_friend_changed = || {
            let friends = [scene.history.get(&self.tick), Some(scene.things)].map(|things| friend_of(thing, things?));
            kind.has(Field::Mask) && friends[0].is_some() && friends[1].is_none_or(|friend| friend.stirred > self.tick)
        };
        if scene.has_frame && thing.changed + SETTLING_TICKS < self.tick && !has_friend_changed() {
            ensure!(!entity.table().updated().contains(&entity.id()), "was updated, and has not changed");
        }
        if kind.position == PositionKind::Static { check_position(scene, uid, entity, lag, tally) } else { Ok(()) }
    }
}

impl Scene<'_> {
    fn controlled(&self) -> Option<(Uid, &Thing)> {
        self.steering.controlled.and_then(|uid| Some((uid, self.things.get(&uid)?)))
    }

    pub(super) fn has_owner_state_of(&self, thing: &Thing) -> bool {
        let position = (thing.realm.is_some() && thing.realm == self.steering.realm).then_some(thing.at);
        let secret = Some(Field::Secret.value(thing.get(Field::Secret)));
        self.store.owned().iter().all(|it| it.position() == position && it.value("secret") == secret)
    }

    /// An entity at this tick and at so many before it, the latest first.
    fn past(&self, uid: Uid, lag: u64) -> impl Iterator<Item = (u64, &Thing)> {
        (self.tick - lag..=self.tick).rev().map(move |tick| (tick, &self.history[&tick][&uid]))
    }
}

fn check_position(scene: &Scene<'_>, uid: Uid, entity: EntityRef<'_>, lag: u64, tally: &mut Tally) -> Checked {
    if scene.things[&uid].realm.is_none() {
        return Ok(());
    }
    let errors = || scene.past(uid, lag).map(|(tick, then)| scene.error_of(entity, then, tick).unwrap());
    let age = errors().position(|(error, tolerance)| error <= tolerance);
    ensure!(age.is_some(), "is off by {:?}", errors().collect::<Vec<_>>());
    tally.note_if(age > Some(0), "positions deferred by a band");
    Ok(())
}

fn friend_of<'a>(thing: &Thing, things: &'a Things) -> Option<&'a Thing> {
    let serial = Some(thing.get(Field::Friend)).filter(|&serial| serial != 0)?;
    things.values().find(|other| other.handle.reference().serial() == serial)
}

fn check_owned(scene: &Scene<'_>, tally: &mut Tally) -> Checked {
    let (owned, controlled) = (scene.store.owned(), scene.controlled());
    let expected = controlled.map(|(_, thing)| thing.handle.reference());
    ensure!(
        owned.iter().map(|it| it.reference()).eq(expected),
        "the client owns {owned:?}, and should own {expected:?}"
    );
    if let Some((uid, thing)) = controlled {
        let id = scene.entities.get(&uid).filter(|_| thing.realm.is_some()).map(|entity| entity.id());
        ensure!(id.is_none() || id == owned[0].id(), "the owned entity has the wrong id");
        tally.note(if id.is_some() { "owned and held" } else { "owned and not held" });
    }
    Ok(())
}

fn check_owner_state(scene: &Scene<'_>) -> Checked {
    let (store, last) = (scene.store, scene.steering.last_command);
    ensure!(store.last_applied() == last, "the last command is {last}, and the client has {}", store.last_applied());
    let is_true = scene.controlled().is_none_or(|(_, thing)| scene.has_owner_state_of(thing));
    ensure!(is_true, "the client owns {:?}, in place of {:?}", store.owned(), scene.controlled());
    Ok(())
}
