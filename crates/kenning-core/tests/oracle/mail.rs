//! Events: who should hear each, and whether they did.

use std::collections::VecDeque;

use kenning_core::Route;
use kenning_wire::value::Value;

use crate::dice::Dice;
use crate::kinds::DRONE;
use crate::lens::Observer;
use crate::sabotage::Sabotage;
use crate::seat::Seat;
use crate::verdict::{Checked, Tally, Verdict, ensure};
use crate::world::{Thing, Uid, World};

#[derive(Clone, Copy, Debug)]
pub struct Emitted {
    number: u64,
    is_reliable: bool,
    route: Route,
    /// The entity that the route names, as it was then.
    subject: Option<(Uid, Thing)>,
}

impl Emitted {
    /// Emits a tick's event number `index`, by a route that is likely to concern this session.
    pub fn draw(world: &mut World, index: u64, seat: &Seat) -> Self {
        let (realm, uid) = (world.any_realm(), world.rng.choice(&seat.held).copied());
        let (is_to_controller, realm_id) = (world.rng.one_in(3), world.realm_ids[realm]);
        let uid = if is_to_controller { seat.steering.controlled } else { uid };
        let subject = uid.and_then(|uid| Some((uid, *world.things.get(&uid)?)));
        let route = match (world.rng.u32(..12), subject) {
            (0, _) => Route::Everyone,
            (1, _) => Route::Session(seat.session),
            (2, _) => Route::Realm(realm_id),
            (3, _) => Route::Subtree(realm_id),
            (4..=9, Some((_, thing))) if is_to_controller => Route::Controller(thing.handle),
            (4..=9, Some((_, thing))) => Route::Holders(thing.handle),
            _ => Route::Near(realm_id, world.spaces[realm].somewhere(&mut world.rng)),
        };
        let (number, is_reliable) = (world.tick * 8 + index, world.rng.bool());
        if !(is_reliable && route == Route::Everyone && world.saboteur.strikes(Sabotage::WithheldEvent)) {
            let name = if is_reliable { "letter" } else { "shout" };
            world.server.emit_values(route, name, &[("number", number.into())]).unwrap();
        }
        if let (Route::Holders(_), Some((uid, thing))) = (route, subject)
            && thing.kind != DRONE
            && world.rng.one_in(8)
        {
            world.kill(uid);
        }
        Self { number, is_reliable, route, subject }
    }

    fn reaches(&self, world: &World, seat: &Seat) -> (Verdict, &'static str) {
        let (told, realm_id) = (&seat.told, seat.told.realm.map(|realm| world.realm_ids[realm]));
        match (self.route, told.realm, self.subject) {
            (Route::Everyone, ..) => (Verdict::Must, "events to everyone"),
            (Route::Session(session), ..) => (Verdict::exactly(session == seat.session), "events to a session"),
            (Route::Realm(id), ..) => (Verdict::exactly(Some(id) == realm_id), "events to a realm"),
            (Route::Subtree(root), Some(realm), _) => {
                let is_below = root == world.realm_ids[0] && world.spaces[realm].is_below_first;
                let is_open = Verdict::exactly(world.open_realms.contains(&realm)).max(Verdict::May);
                (Verdict::exactly(is_below || Some(root) == realm_id).min(is_open), "events to a subtree")
            }
            (Route::Near(id, at), Some(realm), _) if Some(id) == realm_id => {
                let is_thinned = told.has_budget || matches!(told.observer(), Observer::Region { near: Some(_), .. });
                let covers = told.covers(&world.spaces[realm], at, 0.0, told.full_radius());
                (if is_thinned { covers.min(Verdict::May) } else { covers }, "events near a point")
            }
            (Route::Holders(_), _, Some((uid, then))) => match world.things.get(&uid) {
                Some(thing) => {
                    // The frame that would have had it may have been too large, and become a reset.
                    let was_cut = seat.was_reset && world.plan.frame_limit.is_some() && thing.is_visible_to(told.mask);
                    (Verdict::exactly(seat.held.contains(&uid)).max(Verdict::perhaps(was_cut)), "events to holders")
                }
                None => {
                    let is_here = then.realm.is_none() || then.realm == told.realm;
                    let has_stayed = then.arrived < world.tick && is_here && !seat.is_past_log;
                    let held = Verdict::exactly(seat.held_before.contains(&uid));
                    (if has_stayed { held } else { held.min(Verdict::May) }, "events of the dead")
                }
            },
            (Route::Controller(_), _, Some((uid, then))) => {
                let is_visible = world.things.get(&uid).unwrap_or(&then).is_visible_to(seat.steering.mask);
                (Verdict::exactly(is_visible && seat.steering.controlled == Some(uid)), "events to a controller")
            }
            _ => (Verdict::No, ""),
        }
    }
}

#[derive(Debug)]
struct Owed {
    event: Emitted,
    tick: u64,
    verdict: Verdict,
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
                self.owed.push_back(Owed { event, tick: world.tick, verdict, may_be_lost, label });
            }
        }
    }

    /// Best-effort events may have gone down with the link.
    pub fn forgive_lost_link(&mut self) {
        self.owed.iter_mut().filter(|owed| !owed.event.is_reliable).for_each(|owed| owed.may_be_lost = true);
    }

    pub fn hear(&mut self, number: Option<Value>, tally: &mut Tally) -> Checked {
        let Some(Value::UInt(number)) = number else { return Err("an event has no number".to_owned()) };
        self.pass_over(|owed| owed.event.number < number)?;
        let owed = self.owed.pop_front_if(|owed| owed.event.number == number);
        tally.note(owed.ok_or(format!("event {number} is for someone else, repeated or out of order"))?.label);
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
