//! The model of a session on the server: how it has been steered, and what its next frame must show.

use std::collections::BTreeSet;
use std::rc::Rc;

use kenning_core::{ReceivedCommand, Session, Why};
use kenning_wire::value::{Reference, Value};

use crate::families::line;
use crate::kinds::{Field, REFERABLE, TOWN};
use crate::lens::{Centre, Lens, Observer};
use crate::plan::TICK_HZ;
use crate::reach::Reach;
use crate::space::{Hull, Point, Space};
use crate::verdict::{Checked, Verdict, ensure};
use crate::world::{Thing, Things, Uid, World};

/// A further viewpoint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookout {
    At(usize, Point),
    Follow(Uid),
}

#[derive(Clone, Debug, Default)]
pub struct Steering {
    pub profile: Option<usize>,
    pub lens: Option<Rc<Lens>>,
    pub realm: Option<usize>,
    pub point: Option<Point>,
    pub radius: Option<f64>,
    pub hull: Option<Rc<Hull>>,
    pub mask: u32,
    pub pins: Vec<Uid>,
    pub keys: BTreeSet<u64>,
    pub hidden: Rc<BTreeSet<Uid>>,
    pub lookouts: Vec<Lookout>,
    /// Where each of those is, if it shows anything.
    pub centres: Vec<Option<Point>>,
    /// The dead keep their places.
    pub controlled: Vec<Uid>,
    pub followed: Option<Uid>,
    pub has_budget: bool,
    pub last_command: u64,
    pub reach: Rc<Reach>,
}

impl Steering {
    pub fn observer(&self) -> Observer {
        self.lens.as_ref().map_or(Observer::Nothing, |lens| lens.observer)
    }

    pub fn sees(&self, thing: &Thing) -> bool {
        thing.is_visible_to(self.mask) && !self.hidden.contains(&thing.uid())
    }

    /// It, and all its ancestors.
    pub fn sees_line(&self, things: &Things, thing: &Thing) -> bool {
        line(things, thing).all(|it| self.sees(it))
    }

    pub fn has_team_fields_of(&self, thing: &Thing) -> bool {
        thing.is_in_team(self.mask) || self.controlled.contains(&thing.uid())
    }

    /// Its own, and then its further viewpoints.
    pub fn all_centres(&self) -> impl Iterator<Item = Point> {
        self.point.into_iter().chain(self.centres.iter().flatten().copied())
    }

    /// A Sphere's radius at full detail.
    pub fn full_radius(&self) -> f64 {
        match self.observer() {
            Observer::Sphere { radius, max, .. } => self.radius.map_or(radius, |chosen| chosen.min(max)),
            _ => 0.0,
        }
    }

    /// Whether the observer covers a point, which may trail by `trail`, when a Sphere has this radius.
    pub fn covers(&self, space: &Space, at: Point, trail: f64, radius: f64) -> Verdict {
        self.covers_from(self.point, space, at, trail, radius)
    }

    /// The same for each of its further viewpoints.
    pub fn overlooks(&self, space: &Space, at: Point, trail: f64, radius: f64) -> impl Iterator<Item = Verdict> {
        self.centres.iter().map(move |&it| it.map_or(Verdict::No, |_| self.covers_from(it, space, at, trail, radius)))
    }

    /// Whether any of them does, at full detail.
    pub fn takes_in(&self, space: &Space, at: Point, trail: f64) -> Verdict {
        let radius = self.full_radius();
        self.overlooks(space, at, trail, radius).fold(self.covers(space, at, trail, radius), Verdict::max)
    }

    fn covers_from(&self, centre: Option<Point>, space: &Space, at: Point, trail: f64, radius: f64) -> Verdict {
        let (slack, fuzz) = (self.lens.as_ref().map_or(0.0, |lens| lens.slack()), trail + space.rounding());
        match (self.observer(), centre, &self.hull) {
            (Observer::World, ..) => Verdict::Must,
            (Observer::Sphere { margin, .. }, Some(centre), _) => {
                Verdict::within(space.distance(centre, at), radius + margin.unwrap_or(0.0) / 2.0, slack + fuzz)
            }
            (Observer::Region { .. }, _, Some(hull)) => Verdict::within(hull.excess(at), 0.0, fuzz),
            _ => Verdict::No,
        }
    }
}

/// A tick in which a session was neither skipped nor between frames, so its client must be right, frame or no frame.
pub struct Turn {
    pub tick: u64,
    pub steering: Steering,
    pub reset: Verdict,
    /// The server's word on each live entity, by rising uid.
    pub whys: Vec<Why>,
}

pub struct Seat {
    pub session: Session,
    pub steering: Steering,
    /// The steering as of the last turn.
    pub told: Steering,
    /// The steering as of this tick and of the one before.
    pub current: Steering,
    pub previous: Steering,
    /// What the server says that the session holds, after this tick and after the one before.
    pub held: BTreeSet<Uid>,
    pub held_before: BTreeSet<Uid>,
    /// Whether each of those ticks was a turn, so that the judge checks what it held.
    pub had_turns: [bool; 2],
    pub was_skipped: bool,
    pub was_reset: bool,
    pub is_filling: bool,
    /// Whether its last turn is more than a second old, so that the server need not know what it holds.
    pub is_past_log: bool,
    pub must_reset: bool,
    /// How far a placed viewpoint moves in a tick.
    pub drift: Point,
    /// The same for its further viewpoints.
    pub lookout_drift: Point,
    /// How many more times its mask is to change in quick succession.
    pub remasks: u32,
    has_jumped: bool,
    last_turn: u64,
    last_point: Option<Point>,
    skips: u64,
    resets: u64,
    left_realm_at: u64,
    offered_footprint: Option<Vec<Point>>,
    footprint: Option<Vec<Point>>,
}

impl Seat {
    pub fn new(session: Session, world: &World) -> Self {
        Self {
            session,
            steering: Steering { realm: (world.open_realms.len() == 1).then_some(0), ..Steering::default() },
            told: Steering::default(),
            current: Steering::default(),
            previous: Steering::default(),
            had_turns: [false; 2],
            held: BTreeSet::new(),
            held_before: BTreeSet::new(),
            was_skipped: false,
            was_reset: false,
            is_filling: false,
            is_past_log: false,
            must_reset: true,
            drift: [0.0; 3],
            lookout_drift: [0.0; 3],
            remasks: 0,
            has_jumped: false,
            last_turn: world.tick,
            last_point: None,
            skips: 0,
            resets: 0,
            left_realm_at: 0,
            offered_footprint: None,
            footprint: None,
        }
    }

    /// Whether the session has left the realm that its client was in at this tick.
    pub fn has_moved_on_since(&self, applied_tick: u64) -> bool {
        applied_tick < self.left_realm_at
    }

    pub fn offer_footprint(&mut self, applied_tick: u64, vertices: Vec<Point>) {
        if !self.has_moved_on_since(applied_tick) {
            self.offered_footprint = Some(vertices);
        }
    }

    /// Moves the model on by the tick that has just run, once it has been [located](Self::locate).
    pub fn advance(&mut self, world: &mut World) -> Checked<Option<Turn>> {
        let has_jumped = self.has_jumped;
        self.take_footprint(world);
        let (now, then) = (&self.steering, &self.current);
        let goes_on = !has_jumped && (now.realm, now.profile) == (then.realm, then.profile);
        self.steering.reach =
            if goes_on { then.reach.next(world, now) } else { Reach::default().next(world, now) }.into();
        let is_unseen = |it: &Thing| it.kind == TOWN && it.realm == self.steering.realm && !self.steering.sees(it);
        let was_selected = |it: &Thing| self.current.reach.town(it.get(Field::Town)) == Verdict::Must;
        world.tally.note_if(world.things.values().any(|it| is_unseen(it) && was_selected(it)), "regions unseen");
        self.previous = std::mem::replace(&mut self.current, self.steering.clone());
        self.must_reset |= has_jumped;
        // One that has been closed in this tick was not skipped.
        self.was_skipped = false;
        let Some(counters) = world.server.session_counters(self.session) else { return Ok(None) };
        self.was_skipped = std::mem::replace(&mut self.skips, counters.skips) != counters.skips;
        self.was_reset = std::mem::replace(&mut self.resets, counters.resets) != counters.resets;
        self.is_past_log = world.tick - self.last_turn > TICK_HZ.into();
        let is_due = world.tick.is_multiple_of(self.steering.lens.as_ref().map_or(1, |lens| lens.every));
        if self.told.realm.is_some() && self.steering.realm != self.told.realm {
            world.tally.note_if(self.is_filling, "switches during a fill");
            world.tally.note_if(self.was_skipped, "switches during a stall");
            world.tally.note_if(!is_due, "switches in a cadence gap");
        }
        let why = |thing: &Thing| world.server.why(self.session, thing.handle).unwrap();
        let whys: Vec<Why> = world.things.values().map(why).collect();
        let held = world.things.keys().zip(&whys).filter(|(_, why)| why.is_held()).map(|(&uid, _)| uid);
        self.held_before = std::mem::replace(&mut self.held, held.collect());
        self.is_filling = whys.contains(&Why::NotDelivered);
        let turn = (is_due && !self.was_skipped).then(|| self.take_turn(world, whys));
        turn.iter().try_for_each(|turn| self.check_field_whys(world, turn))?;
        self.had_turns = [self.had_turns[1], turn.is_some()];
        let (said, realm) = (world.server.realm_of(self.session), self.told.realm.map(|realm| world.realm_ids[realm]));
        ensure!(said == realm, "the application reads realm {said:?}, and the last frame had {realm:?}");
        Ok(turn)
    }

    /// For a few entities in each turn. The judge holds the client's fields to the same rules.
    fn check_field_whys(&self, world: &mut World, turn: &Turn) -> Checked {
        for (thing, why) in world.things.values().zip(&turn.whys).skip(turn.tick as usize % 16).step_by(16) {
            let (kind, is_controlled) =
                (&world.plan.kinds[thing.kind], self.steering.controlled.contains(&thing.uid()));
            for field in [Field::Ammo, Field::Secret].into_iter().filter(|&field| kind.has(field)) {
                let expected = match field {
                    Field::Ammo if !why.is_held() => why.clone(),
                    Field::Ammo if thing.is_in_team(self.steering.mask) => Why::SameTeam,
                    _ if is_controlled => Why::Controller,
                    Field::Ammo => Why::OtherTeam,
                    _ => Why::NotController,
                };
                let said = world.server.why_field(self.session, thing.handle, field.name()).unwrap();
                ensure!(said == expected, "{field:?} is \"{said}\", and should be \"{expected}\": {thing:?}");
                world.tally.note_if(field == Field::Ammo, "fields explained");
            }
        }
        Ok(())
    }

    /// Finds where it is after the tick's writes.
    pub fn locate(&mut self, world: &mut World) {
        let steering = &mut self.steering;
        let variants = steering.profile.map(|profile| &world.plan.profiles[profile]);
        let leader = match (steering.followed, variants.map(|variants| variants.lens(None).centre)) {
            (None, Some(Centre::Controlled)) => steering.controlled.first().copied(),
            (None, Some(Centre::Fixed(point))) => {
                (steering.realm, steering.point) = (Some(0), Some(point));
                None
            }
            (followed, _) => followed,
        };
        if let Some(leader) = leader.and_then(|uid| world.things.get(&uid)).filter(|thing| thing.realm.is_some()) {
            (steering.realm, steering.point) = (leader.realm, Some(leader.at));
        }
        let space = steering.realm.map(|realm| &world.spaces[realm]);
        steering.lens = variants.map(|variants| variants.lens(space).clone());
        let from = std::mem::replace(&mut self.last_point, steering.point);
        let is_sphere = matches!(steering.observer(), Observer::Sphere { .. });
        let centre = |lookout: &Lookout| {
            let (realm, at) = match *lookout {
                Lookout::At(realm, at) => (Some(realm), at),
                Lookout::Follow(uid) => world.things.get(&uid).map(|thing| (thing.realm, thing.at))?,
            };
            world.tally.note_if(is_sphere && realm != steering.realm, "viewpoints elsewhere");
            (is_sphere && realm == steering.realm).then_some(at)
        };
        steering.centres = steering.lookouts.iter().map(centre).collect();
        self.has_jumped = match (steering.observer(), space, from, steering.point) {
            (Observer::Sphere { .. }, Some(space), Some(from), Some(to)) => space.distance(from, to) > space.cell,
            _ => false,
        };
    }

    fn take_footprint(&mut self, world: &World) {
        let (steering, told) = (&mut self.steering, &self.told);
        let realm = steering.realm.filter(|&realm| told.realm.is_none_or(|told| told == realm));
        let offered = self.offered_footprint.take_if(|_| steering.profile.is_some() && realm.is_some());
        steering.hull = match (steering.observer(), realm) {
            (Observer::Region { max_edge, .. }, Some(realm)) => {
                let hull = |vertices: &Vec<Point>| Hull::new(vertices, max_edge, &world.spaces[realm]);
                self.footprint = offered.filter(|vertices| hull(vertices).is_some()).or(self.footprint.take());
                self.footprint.as_ref().and_then(hull).map(Rc::new)
            }
            _ => None,
        };
    }

    fn take_turn(&mut self, world: &mut World, whys: Vec<Why>) -> Turn {
        let (steering, told) = (&self.steering, &self.told);
        if told.realm.is_some() && told.realm != steering.realm {
            (self.left_realm_at, self.footprint, self.offered_footprint) = (world.tick, None, None);
        }
        let has_changed = (steering.realm, steering.profile) != (told.realm, told.profile);
        let gap = world.tick - std::mem::replace(&mut self.last_turn, world.tick);

        world.tally.note_if(gap > 4 && !self.is_past_log, "short stalls");
        let reset = Verdict::exactly(std::mem::take(&mut self.must_reset) || has_changed)
            .max(Verdict::perhaps(self.is_past_log || world.plan.frame_limit.is_some()));
        self.told = steering.clone();
        Turn { tick: world.tick, steering: steering.clone(), reset, whys }
    }

    /// Checks a command that the application has been handed, whose client named `target`.
    pub fn take_command(&mut self, world: &mut World, command: &ReceivedCommand, target: Uid) -> Checked {
        let last = std::mem::replace(&mut self.steering.last_command, command.sequence());
        ensure!(command.sequence() > last, "{command:?} came after command {last}");
        ensure!(!self.has_moved_on_since(command.applied_tick()), "{command:?} was written in an earlier realm");
        ensure!(command.realm() == self.told.realm.map(|it| world.realm_ids[it]), "{command:?} has the wrong realm");
        let nameable = world.things.get(&target).filter(|thing| {
            let is_here = thing.realm.is_none() || thing.realm == self.told.realm;
            // As it arrived, which was before any steering since the tick.
            let is_known = self.held.contains(&target) || self.current.controlled.contains(&target);
            REFERABLE.contains(&thing.kind) && is_here && is_known
        });
        let expected = Value::Reference(nameable.map_or(Reference::NONE, |thing| thing.handle.reference()));
        ensure!(command.values().eq([("target", &expected)]), "{command:?} should have the target {expected:?}");
        world.tally.note(if nameable.is_some() { "targets resolved" } else { "targets emptied" });
        Ok(())
    }
}
