//! The start of a session's tick: where it is, whether it starts over, and whether it gets a frame.

use std::time::Duration;

use kenning_wire::block::subject;

use super::{Plan, SessionState, Steering};
use crate::gather::InterestScratch;
use crate::handles::{Entity, RealmKey};
use crate::project::Seat;
use crate::rules::{Centre, Observer};
use crate::write::{NONE, Record, World};

impl Steering {
    /// In a realm that is new to it, it has no point until it is given one.
    #[inline]
    pub fn enter(&mut self, realm: Option<RealmKey>, point: Option<[f64; 3]>) {
        let kept = self.point.filter(|_| self.realm == realm);
        (self.realm, self.point, self.followed) = (realm, point.or(kept), None);
    }

    /// The entity that the session is kept with.
    pub fn leader(&self, world: &World) -> Option<Entity> {
        self.followed.or(self.controlled.filter(|_| matches!(self.centre(world), Centre::Controlled)))
    }

    /// The entities that the application has named for it.
    pub fn named(&self) -> impl Iterator<Item = Entity> {
        self.controlled.into_iter().chain(self.followed).chain(self.pins.iter().copied())
    }

    #[inline]
    fn centre<'a>(&self, world: &'a World) -> &'a Centre {
        let Some(profile) = self.profile else { return &Centre::Placed };
        let kind = self.realm.and_then(|realm| world.realms[realm].kind);
        &world.rules.variants[world.rules.profiles[usize::from(profile)].variant_in(kind) as usize].centre
    }
}

impl SessionState {
    /// Decides the session's plan, and makes sure that the state it will read exists.
    #[inline]
    pub fn aim(&mut self, world: &mut World, now: Duration) {
        self.find(world);
        let (rules, tick) = (&*world.rules, world.tick);
        let every = rules.variant(self.variant).map_or(1, |variant| variant.every);
        self.plan = if self.link.is_none() || self.flow.is_behind(now, &rules.limits) {
            Plan::Skip
        } else if tick & (every - 1) == 0 {
            Plan::Frame
        } else {
            Plan::Wait
        };
        // A change that is undone before the next frame needs no reset, but a jump is not undone by waiting.
        let is_elsewhere = (self.steering.realm, self.variant, self.steering.mask)
            != (self.view.realm, self.view.variant, self.view.mask);
        self.needs_reset |=
            self.has_jumped || (self.plan == Plan::Frame && is_elsewhere) || !self.view.is_within_log(tick, rules);
        if self.needs_reset {
            self.keys.forget_changes();
        }
        self.reserve_state(world, every);
    }

    /// Finds where it is, and the variant that it comes to there.
    #[inline(always)]
    pub fn find(&mut self, world: &World) {
        let (point, rules) = (self.locate(world), &*world.rules);
        let realm = self.steering.realm.map(|realm| &world.realms[realm]);
        let profile = self.steering.profile.map(|profile| &rules.profiles[usize::from(profile)]);
        self.variant = profile.map(|profile| profile.variant_in(realm.and_then(|realm| realm.kind)));
        let variant = rules.variant(self.variant);

        let last_point = std::mem::replace(&mut self.last_point, point);
        self.has_jumped = match (variant.map(|variant| variant.observer), realm, last_point, point) {
            (Some(Observer::Sphere { .. }), Some(realm), Some(from), Some(to)) => {
                realm.metric.distance_squared(from, to) > realm.metric.cell_side * realm.metric.cell_side
            }
            _ => false,
        };
    }

    /// Moves its interest on to where it has been found, and says whether that refused a footprint.
    #[inline(always)]
    pub fn advance_interest(&mut self, world: &World, now: Duration, scratch: &mut InterestScratch) -> bool {
        let (rules, steering) = (&*world.rules, &self.steering);
        if self.interest.realm.is_some() && self.interest.realm != steering.realm {
            self.notices.lose_best_effort();
        }
        let starts_over = self.interest.restart(steering, self.variant, self.has_jumped, world.tick);
        if let Some(requests) = &mut self.requests {
            requests.decide(&mut self.keys, rules.variant(self.variant), rules, now);
        }
        // A footprint is in the coordinates of the realm that its client knows of.
        let is_leaving = self.view.realm.is_some() && self.view.realm != steering.realm;
        let (mut footprint, mut is_refused) = (self.footprint.as_mut().filter(|_| !is_leaving), false);
        if let (Some(footprint), Some(variant), Some(realm)) =
            (&mut footprint, rules.variant(self.variant), steering.realm)
            && let Err(refusal) = footprint.update(variant.observer, &world.realms[realm].metric, starts_over, now)
        {
            self.notices.refuse(subject::FOOTPRINT, 0, refusal.code(), &rules.limits);
            is_refused = true;
        }
        self.interest.advance(world, steering, footprint.and_then(|footprint| footprint.hull.as_ref()), scratch);
        is_refused
    }

    /// Moves the steering's realm and point to whatever the session follows. If that is gone, they stay.
    #[inline(always)]
    pub fn locate(&mut self, world: &World) -> Option<[f64; 3]> {
        let steering = &mut self.steering;
        let mut leader = steering.followed;
        if leader.is_none() {
            match steering.centre(world) {
                Centre::Placed => {}
                Centre::Controlled => leader = steering.controlled,
                Centre::Fixed { realm, point } => {
                    steering.realm = world.realms.find(realm).filter(|&realm| !world.realms[realm].simulation_only);
                    steering.point = Some(*point);
                }
            }
        }
        let Some(leader) = leader else { return steering.point };
        if let Some(seat) = self.leader_seat
            && let Some(table) = world.realms.replication(steering.realm).and_then(|it| it.table_with(leader, seat))
        {
            return Some(*steering.point.insert(table.position(seat.row)));
        }
        if let Some(&Record { realm: Some(realm), archetype, mover_row, .. }) = world.entities.get(leader) {
            self.leader_seat = Some(Seat { archetype, row: mover_row });
            steering.realm = Some(realm).filter(|&realm| !world.realms[realm].simulation_only);
            return Some(*steering.point.insert(world.position_of(leader)));
        }
        steering.point
    }

    /// Starts loading what `locate` will read.
    #[inline(always)]
    pub fn prefetch_leader(&self, world: &World) {
        match self.leader_seat.zip(world.realms.replication(self.steering.realm)) {
            Some((Seat { row: NONE, .. }, _)) | None => {
                let leader = self.steering.followed.or(self.steering.controlled);
                leader.into_iter().for_each(|leader| world.entities.prefetch(leader.first_slot()));
            }
            Some((seat, replication)) => replication.prefetch_seat(seat),
        }
    }

    /// Keeps the realm that the session is in replicated, and the one that it is going to.
    #[inline]
    fn reserve_state(&self, world: &mut World, every: u64) {
        let tick = world.tick;
        if self.view.realm != self.steering.realm
            && let Some(leaving) = self.view.realm.filter(|&realm| world.realms.get(realm).is_some())
        {
            world.realms.observe(leaving, tick);
        }
        let Some(realm) = self.steering.realm else { return };
        world.realms.observe(realm, tick);
        match &mut world.realms[realm].replication {
            None => world.start_replicating(realm),
            Some(replication) if self.plan == Plan::Frame && !self.needs_reset => {
                let digests = &mut replication.space.digests;
                if every > 1 && tick - self.view.synced == every {
                    digests.expect_reader(every);
                }
                self.view.bands.due(tick).for_each(|(_, since)| digests.expect_reader(tick - since));
            }
            Some(_) => {}
        }
    }
}
