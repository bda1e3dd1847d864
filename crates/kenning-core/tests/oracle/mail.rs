//! Events: who should hear each, and whether they did.

use std::collections::VecDeque;

use kenning_core::Route;
use kenning_wire::value::Value;

use crate::dice::Dice;
use crate::families::{line, root};
use crate::kinds::{BIRD, DRONE, Field, REFERABLE, SETS, SHARED_KEY};
use crate::lens::Observer;
use crate::reach::in_wide_range;
use crate::sabotage::Sabotage;
use crate::seat::{Seat, Steering};
use crate::verdict::{Checked, Tally, Verdict, ensure};
use crate::world::{GroupKey, Thing, Things, Uid, World};

#[derive(Clone, Copy, Debug)]
pub struct Emitted {
    number: u64,
    is_reliable: bool,
    route: Route,
    /// The entity that the route names, as it was then.
    subject: Option<(Uid, Thing)>,
    /// The group that the route names, and its realm.
    group: (GroupKey, Option<usize>),
    /// The entity that its reference names.
    about: Option<Uid>,
}

impl Emitted {
    /// Emits a tick's event number `index`, by a route that is likely to concern this session.
    pub fn draw(world: &mut World, index: u64, seat: &Seat) -> Self {
        let (realm, uid) = (world.any_realm(), world.rng.choice(&seat.held).copied());
        let (is_to_controller, realm_id) = (world.rng.one_in(3), world.realm_ids[realm]);
        let (tick, is_of_newcomer) = (world.tick, world.rng.one_in(4));
        let uid = if is_of_newcomer { world.any_thing(|thing| thing.arrived == tick) } else { uid };
        let uid = if is_to_controller { world.rng.choice(&seat.steering.controlled).copied() } else { uid };
        let subject = uid.and_then(|uid| Some((uid, *world.things.get(&uid)?)));
        let set = world.rng.pick(&SETS);
        let group = ((set, set.draw(&mut world.rng)), world.rng.bool().then_some(realm));
        let route = match (world.rng.u32(..if world.plan.features.routes { 17 } else { 12 }), subject) {
            (12, _) => Route::Mask(Field::Team.draw(&mut world.rng) as u32),
            (13.., _) if world.plan.has_groups && group.0.1 != 0 => {
                world.server.group_route(set.name(), group.0.1, group.1.map(|_| realm_id)).unwrap()
            }
            (0, _) => Route::Everyone,
            (1, _) => Route::Session(seat.session),
            (2, _) => Route::Realm(realm_id),
            (3, _) => Route::Subtree(realm_id),
            (4..=9, Some((_, thing))) if is_to_controller => Route::Controller(thing.handle),
            (4..=9, Some((_, thing))) => Route::Holders(thing.handle),
            _ => Route::Near(realm_id, world.spaces[realm].somewhere(&mut world.rng)),
        };
        let (number, is_reliable) = (world.tick * 8 + index, world.rng.bool());
        let is_nameable = |uid: &Uid| world.things.get(uid).is_some_and(|thing| REFERABLE.contains(&thing.kind));
        let about = [world.rng.choice(&*seat.steering.hidden).copied(), uid, world.rng.choice(&seat.held).copied()];
        let about = world.rng.pick(&about).filter(is_nameable);
        let reference = Field::Friend.value(about.map_or(0, |uid| world.things[&uid].handle.reference().serial()));
        if !(is_reliable && route == Route::Everyone && world.saboteur.strikes(Sabotage::WithheldEvent)) {
            let name = if is_reliable { "letter" } else { "shout" };
            world.server.emit_values(route, name, &[("number", number.into()), ("about", reference)]).unwrap();
        }
        if let (Route::Holders(_), Some((uid, thing))) = (route, subject)
            && thing.kind != DRONE
            && world.rng.one_in(4)
        {
            if thing.realm.is_some() && world.rng.bool() { world.send_anywhere(uid) } else { world.kill(uid) }
        }
        Self { number, is_reliable, route, subject, group, about }
    }

    /// The serial of its reference, as a session is to be shown it.
    fn shown_to(&self, world: &World, steering: &Steering) -> u64 {
        let target = self.about.filter(|&uid| world.last_line_of(uid).all(|it| steering.sees(it)));
        target.map_or(0, |uid| world.last_of(uid).handle.reference().serial())
    }

    fn reaches(&self, world: &World, seat: &Seat) -> (Verdict, &'static str) {
        let (steering, realm_id) = (&seat.current, seat.current.realm.map(|realm| world.realm_ids[realm]));
        match (self.route, steering.realm, self.subject) {
            (Route::Everyone, ..) => (Verdict::Must, "events to everyone"),
            (Route::Session(session), ..) => (Verdict::exactly(session == seat.session), "events to a session"),
            (Route::Realm(id), ..) => (Verdict::exactly(Some(id) == realm_id), "events to a realm"),
            (Route::Subtree(root), Some(realm), _) => {
                let is_below = root == world.realm_ids[0] && world.spaces[realm].is_below_first;
                (Verdict::exactly(is_below || Some(root) == realm_id), "events to a subtree")
            }
            (Route::Near(id, at), Some(realm), _) if Some(id) == realm_id => {
                let space = &world.spaces[realm];
                let is_own = steering.covers(space, at, 0.0, steering.full_radius()) != Verdict::No;
                (
                    steering.takes_in(space, at, 0.0),
                    if is_own { "events near a point" } else { "events near a viewpoint" },
                )
            }
            (Route::Mask(mask), ..) => (Verdict::exactly(mask & steering.mask != 0), "events to a mask"),
            (Route::Group(_), ..) => {
                let (group, realm) = self.group;
                let is_there = Verdict::exactly(realm.is_none() || realm == steering.realm);
                let has_stayed = Verdict::exactly(seat.previous.realm == steering.realm);
                (
                    selects(&seat.previous, group).min(has_stayed).max(selects(steering, group)).min(is_there),
                    "events to a group",
                )
            }
            (Route::Holders(_), _, Some((uid, then))) => is_holder(world, seat, uid, &then),
            (Route::Controller(_), _, Some((uid, _))) => {
                let is_visible = world.last_line_of(uid).all(|it| steering.sees(it));
                (Verdict::exactly(is_visible && steering.controlled.contains(&uid)), "events to a controller")
            }
            _ => (Verdict::No, ""),
        }
    }
}

fn selects(steering: &Steering, (set, key): GroupKey) -> Verdict {
    let Some(lens) = &steering.lens else { return Verdict::No };
    match set {
        Field::Town => steering.reach.town(key),
        // The client's own keys are the judge's to know.
        Field::Stall => {
            Verdict::exactly(lens.has_stalls).min(Verdict::exactly(steering.keys.contains(&key)).max(Verdict::May))
        }
        _ => Verdict::exactly(lens.has_bazaar && key == SHARED_KEY),
    }
}

/// Whether a session so steered is shown an entity, whatever has been delivered and whatever the masks are.
fn is_shown(world: &World, steering: &Steering, uid: Uid, thing: &Thing) -> Verdict {
    let lens = steering.lens.as_ref().filter(|lens| lens.observer != Observer::Nothing);
    let Some(lens) = lens.filter(|_| thing.realm.is_none() || thing.realm == steering.realm) else {
        return Verdict::No;
    };
    let space = thing.realm.filter(|_| lens.kinds.contains(&thing.kind)).map(|realm| &world.spaces[realm]);
    let geometry = space.map(|space| steering.takes_in(space, thing.at, lens.slack()));
    let groups = thing.groups().map(|group| selects(steering, group));
    let listed = Verdict::exactly(steering.pins.contains(&uid)).max(steering.reach.wide(uid));
    groups.chain(geometry).fold(listed, Verdict::max)
}

/// Whether a session is a holder of an entity, which was `then` when its event was emitted.
fn is_holder(world: &World, seat: &Seat, uid: Uid, then: &Thing) -> (Verdict, &'static str) {
    let (now, is_new) = (world.things.get(&uid), then.arrived == world.tick);
    let is_related = |things: &Things| {
        things.values().any(|it| it.parent.is_some_and(|(parent, _)| parent == uid || it.uid() == uid))
    };
    if then.parent.is_some()
        || is_related(&world.things)
        || world.history.get(&(world.tick - 1)).is_some_and(is_related)
    {
        return (
            is_holder_of_relative(world, seat, uid, then),
            if then.parent.is_some() { "events of children" } else { "events of parents" },
        );
    }
    // A census comes after the events, so a drone is then still where it was.
    let old =
        world.history.get(&(world.tick - 1)).and_then(|it| it.get(&uid)).filter(|_| !is_new || then.kind == DRONE);
    let has_stayed = seat.previous.realm == seat.current.realm;
    let has_passed_by =
        is_new && now.is_none_or(|now| then.realm.is_none() || (now.realm, now.at) != (then.realm, then.at));
    let before = old.or(has_passed_by.then_some(then)).filter(|_| has_stayed).map(|thing| {
        let is_in_range = in_wide_range(world, &seat.previous, &Thing { wide: then.wide, ..*thing });
        let was_held = seat.had_turns[0] && seat.held_before.contains(&uid) && thing.groups().next().is_none();
        is_shown(world, &seat.previous, uid, thing).max(is_in_range).max(Verdict::exactly(was_held && old.is_some()))
    });
    // A positionless entity that nobody held has no past, so it counts as it was when the event was emitted.
    let has_no_past = then.realm.is_none() && !seat.held_before.contains(&uid) && has_stayed;
    let as_emitted = || is_shown(world, &seat.previous, uid, then);
    let before = before
        .map(|it| if has_no_past { it.min(as_emitted()).max(it.max(as_emitted()).min(Verdict::May)) } else { it });
    let thing = now.unwrap_or(then);
    let last = is_shown(world, &seat.current, uid, thing).max(in_wide_range(world, &seat.current, thing));
    let held = Verdict::exactly(
        seat.had_turns[1] && seat.held.contains(&uid) && now.is_some_and(|it| it.groups().next().is_none()),
    );
    let is_visible = Verdict::exactly(seat.current.sees(world.last_of(uid)));
    let label = match now {
        None => "events of the dead",
        Some(_) if is_new => "events of the newborn",
        Some(_) if last == Verdict::No => "events of those that went elsewhere",
        Some(_) => "events to holders",
    };
    (before.unwrap_or(Verdict::No).max(last).max(held).min(is_visible), label)
}

/// The same for an entity with a parent or a child, at either end of the tick.
fn is_holder_of_relative(world: &World, seat: &Seat, uid: Uid, then: &Thing) -> Verdict {
    // One that has changed realm, or gone with its realm, may count as it was last seen in the old one.
    let is_seen = |it: &Thing| {
        let last = world.things.get(&it.uid()).or(world.graves.get(&it.uid()));
        let is_unchanged = last.is_some_and(|last| last.arrived < world.tick) && world.things.contains_key(&it.uid());
        let [last, then] = [last.unwrap_or(it), it].map(|it| Verdict::exactly(seat.current.sees(it)));
        if is_unchanged || last == then { last } else { Verdict::May }
    };
    let shown = |things: &Things, steering: &Steering, thing: &Thing| {
        let lens = steering.lens.as_ref();
        let by_relative = |held: &Thing| {
            let without_place = Thing { kind: BIRD, realm: None, ..*held };
            let is_here = Verdict::exactly(held.realm == steering.realm);
            let own = is_shown(world, steering, held.uid(), if held.parent.is_some() { &without_place } else { held });
            // A child that it controls is held where it stands, wherever its root is.
            let is_avatar = steering.controlled.first() == Some(&held.uid()) && held.parent.is_some();
            let space = held.realm.filter(|_| is_avatar && lens.is_some_and(|it| it.kinds.contains(&held.kind)));
            let space = space.map(|realm| &world.spaces[realm]);
            let as_avatar =
                space.map(|space| steering.covers(space, space.clamp(held.at), 0.0, steering.full_radius()));
            let own = own
                .max(as_avatar.unwrap_or(Verdict::No))
                .max(in_wide_range(world, steering, held).min(Verdict::May))
                .min(is_here);
            let below = line(things, thing).take_while(|it| line(things, held).all(|shared| shared.uid() != it.uid()));
            let is_observed = |it: &Thing| Verdict::exactly(lens.is_some_and(|lens| lens.kinds.contains(&it.kind)));
            below
                .map(|it| is_seen(it).min(is_observed(it)))
                .chain(line(things, held).map(is_seen))
                .fold(own, Verdict::min)
        };
        let family = things.values().filter(|it| root(things, it).uid() == root(things, thing).uid());
        family.chain([thing]).map(by_relative).max().unwrap()
    };
    let (old, now) = (
        world.history.get(&(world.tick - 1)).filter(|_| seat.previous.realm == seat.current.realm),
        world.things.get(&uid),
    );
    let is_settled = Verdict::exactly(now.is_some_and(|it| it.arrived < world.tick)).max(Verdict::May);
    let before = old.and_then(|old| Some(shown(old, &seat.previous, old.get(&uid)?).min(is_settled)));
    // It may have come, or gone, or been attached, only for the moment in which it was emitted.
    let passing = |things, steering| shown(things, steering, then).min(Verdict::perhaps(is_settled == Verdict::May));
    let passing = old
        .map(|old| passing(old, &seat.previous))
        .into_iter()
        .fold(passing(&world.things, &seat.current), Verdict::max);
    let after = now.map(|now| shown(&world.things, &seat.current, now));
    before
        .into_iter()
        .chain(after)
        .fold(passing, Verdict::max)
        .min(Verdict::exactly(seat.current.sees(world.last_of(uid))))
}

#[derive(Debug)]
struct Owed {
    event: Emitted,
    tick: u64,
    verdict: Verdict,
    shown: u64,
    /// Whether it may be counted as lost in place of arriving.
    may_be_lost: bool,
    label: &'static str,
}

/// The events that one client may yet hear, in order.
#[derive(Default)]
pub struct Mailbox {
    owed: VecDeque<Owed>,
    missed: u64,
    pub reported_lost: u64,
}

impl Mailbox {
    pub fn expect(&mut self, world: &World, seat: &Seat, events: &[Emitted], has_turn: bool) {
        for &event in events {
            let (verdict, label) = event.reaches(world, seat);
            if verdict != Verdict::No {
                let has_made_room = seat.was_reset && world.plan.frame_limit.is_some();
                let may_be_lost = !event.is_reliable && (!has_turn || has_made_room);
                let shown = event.shown_to(world, &seat.current);
                self.owed.push_back(Owed { event, tick: world.tick, verdict, shown, may_be_lost, label });
            }
        }
    }

    /// Best-effort events may have gone down with the link.
    pub fn forgive_lost_link(&mut self) {
        self.owed.iter_mut().filter(|owed| !owed.event.is_reliable).for_each(|owed| owed.may_be_lost = true);
    }

    pub fn hear(&mut self, number: Option<Value>, about: Option<Value>, tally: &mut Tally) -> Checked {
        let Some(Value::UInt(number)) = number else { return Err("an event has no number".to_owned()) };
        self.pass_over(|owed| owed.event.number < number)?;
        let owed = self.owed.pop_front_if(|owed| owed.event.number == number);
        let owed = owed.ok_or(format!("event {number} is for someone else, repeated or out of order"))?;
        ensure!(about == Some(Field::Friend.value(owed.shown)), "an event is about {about:?}: {owed:?}");
        tally.note(owed.label);
        tally.note_if(owed.shown == 0 && owed.event.about.is_some(), "events with a reference withheld");
        Ok(())
    }

    /// Checks that all that was emitted up to a turn has been heard or counted.
    pub fn settle(&mut self, tick: u64) -> Checked {
        self.pass_over(|owed| owed.tick <= tick)?;
        let (missed, reported) = (std::mem::take(&mut self.missed), std::mem::take(&mut self.reported_lost));
        ensure!(missed <= reported, "{missed} events were lost, and {reported} reported");
        Ok(())
    }

    fn pass_over(&mut self, is_past: impl Fn(&Owed) -> bool) -> Checked {
        while let Some(owed) = self.owed.pop_front_if(|owed| is_past(owed)) {
            ensure!(owed.verdict == Verdict::May || owed.may_be_lost, "an event never came: {owed:?}");
            self.missed += u64::from(owed.verdict == Verdict::Must);
        }
        Ok(())
    }
}
