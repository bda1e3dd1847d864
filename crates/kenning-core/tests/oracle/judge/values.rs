//! The fields and positions of what a client holds and owns.

use kenning_client::{Column, EntityRef};
use kenning_wire::declare::{Audience, PositionKind};
use kenning_wire::value::Value;

use super::owned::{check_owned, check_owner_state};
use super::{Judge, Scene};
use crate::families::root;
use crate::kinds::{BIRD, Field, REFERABLE};
use crate::plan::TICK_HZ;
use crate::seat::Steering;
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
        check_owner_state(scene, tally)
    }

    /// How many ticks behind a band may have left an entity.
    pub(super) fn lag(&self, scene: &Scene<'_>, uid: Uid, bands_as_of: u64) -> u64 {
        let Some(lens) = &scene.steering.lens else { return 0 };
        // A child waits as its root does.
        let root = root(scene.things, &scene.things[&uid]);
        if self.sightings.get(&root.uid()).is_some_and(|sighting| sighting.viewpoints != 0) {
            return 0;
        }
        let slowest = lens.bands.iter().map(|band| band.0).max().unwrap_or(1);
        // Bands stay where they were laid out until the slowest of them has been sent.
        let period_at = |vantage: &Vantage| match (vantage.detail, vantage.point, scene.space) {
            _ if scene.steering.controlled.first() == Some(&uid) => 1,
            (0, Some(point), Some(space)) if vantage.tick + slowest > bands_as_of && root.realm.is_some() => {
                let distance = space.distance(point, root.at) + 2.0 * lens.slack() + space.rounding();
                let bands = lens.bands_of(root.kind).filter(|(_, beyond)| distance >= beyond * vantage.radius);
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
            let is_for_team = audience == Audience::Team;
            let value =
                if is_for_team { entity.value(field.name()) } else { column.and_then(|it| it.value(entity.row())) };
            let age = match audience {
                Audience::Team if !scene.steering.has_team_fields_of(thing) => value.is_none().then_some(0),
                Audience::Team => (value == Some(field.value(scene.shown(thing, field)))).then_some(0),
                Audience::All if scene.is_guarded(field) => {
                    (value == Some(field.value(scene.shown(thing, field)))).then_some(0)
                }
                Audience::All => scene.past(uid, lag).position(|(_, then)| value == Some(field.value(then.get(field)))),
                Audience::Enter if field == Field::Maker => (value == Some(field.value(held.maker))).then_some(0),
                Audience::Enter => (field == Field::Uid || value == Some(field.value(held.stamp))).then_some(0),
                _ => value.is_none().then_some(0),
            };
            ensure!(age.is_some(), "has {field:?} = {value:?}, with a lag of {lag}");
            tally.note_if(age > Some(0), "fields deferred by a band");
            tally.note_if(
                field == Field::Crew && value != Some(field.value(thing.get(field))) && age == Some(0),
                "lists with a reference withheld",
            );
            if let Some(Value::Reference(friend)) = value.filter(|_| scene.has_frame && thing.get(field) != 0) {
                count_reference(scene, thing, field, friend.serial(), tally);
                let expected = scene.serials.get(&friend.serial()).and_then(|uid| scene.entities.get(uid));
                let found = scene.store.resolve(friend).map(EntityRef::id);
                ensure!(found == expected.map(|it| it.id()), "has a reference that resolves to {found:?}");
                tally.note(if found.is_some() { "references resolved" } else { "references empty" });
            }
        }
        if kind.has(Field::Ammo) {
            self.count_team_fields(scene, thing, lag, tally);
        }
        let reference = (REFERABLE.contains(&thing.kind) || thing.kind == BIRD).then(|| thing.handle.reference());
        ensure!(entity.reference() == reference, "goes by {:?}", entity.reference());
        // A repair repeats what may have been lost in the last second.
        let settled = thing.changed + SETTLING_TICKS + if self.has_datagrams { TICK_HZ.into() } else { 0 };
        if scene.has_frame && settled < self.tick && entity.table().updated().contains(&entity.id()) {
            ensure!(self.may_look_different(scene, thing), "was updated, and has not changed");
        }
        if kind.position == PositionKind::Static { check_position(scene, uid, entity, lag, tally) } else { Ok(()) }
    }

    /// Whether the session has cause to hear of an entity whose shared fields have not changed.
    fn may_look_different(&self, scene: &Scene<'_>, thing: &Thing) -> bool {
        let steerings = [&self.steering, scene.steering];
        let ticks = || scene.history.range(self.tick..=scene.tick).map(|(_, things)| things);
        let in_team = |steering| {
            ticks().filter_map(move |it| Some(Steering::has_team_fields_of(steering, it.get(&thing.uid())?)))
        };
        let (is_ever_in_team, is_ever_out) = (
            steerings.into_iter().flat_map(in_team).any(|it| it),
            steerings.into_iter().flat_map(in_team).any(|it| !it),
        );
        let is_shown_anew = |&(field, audience): &(Field, Audience)| {
            let shown = scene.shown(thing, field);
            let differs = |steering| ticks().any(|things| scene.shown_in(things, steering, thing, field) != shown);
            let is_newly_guarded = [scene.first_hidden, scene.first_riding]
                .iter()
                .flatten()
                .any(|tick| (self.tick + 1..=scene.tick).contains(tick));
            (audience == Audience::All || audience == Audience::Team && is_ever_in_team)
                && !field.targets().is_empty()
                && (is_newly_guarded || steerings.into_iter().any(differs))
        };
        is_ever_in_team && (is_ever_out || thing.confided > self.tick)
            || scene.plan.kinds[thing.kind].fields.iter().any(is_shown_anew)
    }

    fn count_team_fields(&self, scene: &Scene<'_>, thing: &Thing, lag: u64, tally: &mut Tally) {
        let has_them = scene.steering.has_team_fields_of(thing);
        tally.note(match has_them {
            true if !thing.is_in_team(scene.steering.mask) => "team fields by control",
            true if thing.realm.is_none() => "team fields with no position",
            true if lag > 0 && thing.confided == scene.tick => "team fields under a band",
            true => "team fields by team",
            false => "team fields absent",
        });
        let has_stayed = self.held[&thing.uid()].since < scene.tick;
        tally.note_if(has_stayed && has_them != self.steering.has_team_fields_of(thing), "team fields gained or lost");
    }
}

impl Scene<'_> {
    /// Whether it is a reference that some session may not be shown. No band defers those.
    fn is_guarded(&self, field: Field) -> bool {
        !field.targets().is_empty()
            && (self.first_hidden.is_some_and(|tick| tick <= self.tick) || self.may_name_masked(field))
    }

    fn may_name_masked(&self, field: Field) -> bool {
        self.plan.may_name_masked(field) || self.first_riding.is_some_and(|tick| tick <= self.tick)
    }

    /// A field's value, as the session is to be shown it.
    pub(super) fn shown(&self, thing: &Thing, field: Field) -> u64 {
        self.shown_in(self.things, self.steering, thing, field)
    }

    fn shown_in(&self, things: &Things, steering: &Steering, thing: &Thing, field: Field) -> u64 {
        let bits = thing.get(field);
        if bits == 0 || field.targets().is_empty() {
            return bits;
        }
        let is_shown = |target: &Uid| match things.get(target) {
            Some(target) => steering.sees_line(things, target),
            // A death must not show that the target was there to be hidden.
            None => !self.may_name_masked(field) && !steering.hidden.contains(target),
        };
        field.with_slots(field.slots(bits).map(|it| if self.serials.get(&it).is_some_and(is_shown) { it } else { 0 }))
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
    tally.note_if(
        age > Some(0),
        if entity.parent().is_some() { "children deferred by a band" } else { "positions deferred by a band" },
    );
    Ok(())
}

fn count_reference(scene: &Scene<'_>, thing: &Thing, field: Field, shown: u64, tally: &mut Tally) {
    let target = scene.serials[&thing.get(field)];
    tally.note(match (shown != 0, scene.things.contains_key(&target)) {
        (true, false) => "references to the dead kept",
        (false, true) if field == Field::Prey => "team references withheld",
        (false, true) if scene.steering.hidden.contains(&target) => "references hidden by name",
        (false, true) if scene.steering.sees(&scene.things[&target]) => "references hidden by an ancestor",
        (false, true) => "references withheld",
        _ => return,
    });
}
