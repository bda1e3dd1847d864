//! Which entities a client must hold, which it must not, and how many may enter at once.

use kenning_core::Why;

use super::{Held, Judge, Scene};
use crate::families::{line, root};
use crate::kinds::Field;
use crate::lens::{LARGEST_RADIUS, Observer};
use crate::seat::Lookout;
use crate::space::{length, minus};
use crate::verdict::{Checked, Tally, Verdict, ensure};
use crate::world::{Thing, Uid};

/// How long a near budget may go by an old count.
const NEAR_COUNT_TICKS: u64 = 4;

/// What the last turn found about one entity.
#[derive(Clone, Copy, Default)]
pub struct Sighting {
    was_awaited: bool,
    was_held_by_geometry: bool,
    /// The further viewpoints that may have held it, a bit each, if nothing else did first.
    pub viewpoints: u8,
}

#[derive(Debug)]
struct Reasons {
    geometry: Verdict,
    viewpoint: Verdict,
    group: Verdict,
    pin: Verdict,
    wide: Verdict,
    /// The controlled entity, which waits for no fill and which no byte budget cuts off.
    avatar: Verdict,
    parent: Verdict,
    /// One that is held by name.
    descendant: Verdict,
}

impl Scene<'_> {
    fn is_in_realm(&self, thing: &Thing) -> bool {
        thing.realm.is_none() || thing.realm == self.steering.realm
    }

    fn observes(&self, thing: &Thing) -> bool {
        self.steering.lens.as_ref().is_some_and(|lens| lens.kinds.contains(&thing.kind))
    }

    fn could_hold(&self, thing: &Thing) -> bool {
        self.steering.observer() != Observer::Nothing
            && self.is_in_realm(thing)
            && self.steering.sees_line(self.things, thing)
    }

    fn covers(&self, thing: &Thing, radius: f64) -> Verdict {
        match (self.space, &self.steering.lens) {
            (Some(space), Some(lens)) if self.observes(thing) => {
                self.steering.covers(space, thing.at, lens.slack(), radius)
            }
            _ => Verdict::No,
        }
    }

    /// The further viewpoints that are at least so sure to cover it, a bit each.
    fn viewpoints_over(&self, thing: &Thing, least: Verdict) -> u8 {
        let (Some(space), Some(lens)) = (self.space, &self.steering.lens) else { return 0 };
        let verdicts = self.steering.overlooks(space, thing.at, lens.slack(), self.store.view().radius).enumerate();
        verdicts
            .filter(|&(_, it)| it >= least && self.observes(thing) && thing.parent.is_none())
            .map(|(index, _)| 1 << index)
            .sum()
    }

    /// Whether the cells that the footprint touches could have too many entities for the near budget.
    fn could_be_over_near_budget(&self) -> bool {
        let (Observer::Region { near: Some(near), .. }, Some(hull), Some(space)) =
            (self.steering.observer(), &self.steering.hull, self.space)
        else {
            return false;
        };
        let is_near =
            |thing: &&Thing| space.distance_to_box(root(self.things, thing).at, hull.low, hull.high) < 2.0 * space.cell;
        self.things.values().filter(|it| self.could_hold(it) && self.observes(it)).filter(is_near).count() > near / 2
    }
}

impl Judge {
    pub(super) fn check_holding(&mut self, scene: &Scene<'_>, whys: &[Why], tally: &mut Tally) -> Checked {
        if let Some(uid) = scene.entities.keys().find(|uid| !scene.things.contains_key(uid)) {
            return Err(format!("entity {uid} is dead, and held"));
        }
        if scene.could_be_over_near_budget() {
            self.crowded_at = Some(scene.tick);
        }
        let is_crowded = self.crowded_at.is_some_and(|tick| scene.tick < tick + NEAR_COUNT_TICKS);
        let (is_complete, has_room) = (scene.store.complete(), scene.has_room());
        let sightings = std::mem::take(&mut self.sightings);
        let (mut filled, mut budgeted, mut held_by_geometry) = (0, 0, 0);
        for ((&uid, thing), why) in scene.things.iter().zip(whys) {
            let entity = scene.entities.get(&uid);
            ensure!(why.is_held() == entity.is_some(), "entity {uid} is \"{why}\", and the store has {entity:?}");
            let before = sightings.get(&uid).copied().unwrap_or_default();
            if !scene.could_hold(thing) {
                let is_explained = match why {
                    Why::NoProfile => scene.steering.profile.is_none(),
                    Why::OtherRealm(_) => !scene.is_in_realm(thing),
                    Why::Hidden => !thing.has_tag_in(scene.steering.mask),
                    Why::HiddenByName => scene.steering.hidden.contains(&uid),
                    Why::Fogged => thing.is_in_fog_for(scene.steering.mask),
                    Why::NoGroupHeld => thing.realm.is_none(),
                    Why::Parent(_) | Why::NotObserved | Why::Revealing
                        if !scene.steering.sees_line(scene.things, thing) =>
                    {
                        tally.note("children of the unseen");
                        scene.steering.sees(thing)
                    }
                    _ => entity.is_none() && scene.steering.observer() == Observer::Nothing,
                };
                ensure!(is_explained, "entity {uid} is out of bounds to the session, yet \"{why}\": {thing:?}");
                count_secret(scene, thing, why, tally);
                // If nothing but the mask kept it out, it is for a change of mask to fill in.
                if matches!(why, Why::Hidden | Why::Fogged) && !scene.steering.hidden.contains(&uid) {
                    let was_awaited =
                        thing.parent.is_none() && scene.covers(thing, scene.store.view().radius) == Verdict::Must;
                    self.sightings.insert(uid, Sighting { was_awaited, ..Sighting::default() });
                }
                continue;
            }

            let reasons = self.reasons(scene, uid, thing);
            let is_undisturbed = thing.stirred <= self.tick;
            let is_delivered = is_complete || (before.was_held_by_geometry && is_undisturbed);
            let is_dropped = is_crowded && matches!(why, Why::BeyondNearBudget | Why::GroupFilling { .. });
            let is_sure = Verdict::exactly(is_delivered && !is_dropped).max(Verdict::May);
            let avatar = reasons.avatar.min(Verdict::exactly(!is_dropped).max(Verdict::May));
            let is_overlooked_still = || is_undisturbed && self.keeps_viewpoints(scene, before.viewpoints, thing);
            let is_filled = Verdict::exactly(is_complete || has_room || is_overlooked_still()).max(Verdict::May);
            let is_prompt = |it: &Thing| !is_crowded && !self.reveals.may_delay(scene, it);
            let avatar = avatar.min(Verdict::exactly(thing.parent.is_none() || !is_crowded).max(Verdict::May));
            let is_line_revealed = line(scene.things, thing).skip(1).all(|it| !self.reveals.may_delay(scene, it));
            let named = [avatar, reasons.group, reasons.pin, reasons.wide].into_iter().max().unwrap();
            let named = named.min(Verdict::exactly(is_line_revealed).max(Verdict::May));
            let are_prompt = scene
                .descendants
                .get(&uid)
                .into_iter()
                .flatten()
                .copied()
                .chain(line(scene.things, thing))
                .all(is_prompt);
            let descendant = reasons.descendant.min(Verdict::exactly(are_prompt).max(Verdict::May));
            let others = [reasons.viewpoint.min(is_filled), named, reasons.parent, descendant];
            let verdict = others.into_iter().fold(reasons.geometry.min(is_sure), Verdict::max);
            // Control may be all that had let it in.
            let was_in = self.held.contains_key(&uid) && is_undisturbed && !self.steering.controlled.contains(&uid);
            let is_unrevealed = *why == Why::Revealing && self.reveals.may_delay(scene, thing);
            let verdict = if is_unrevealed && !was_in { Verdict::No } else { verdict };
            let describe =
                || format!("{reasons:?}, \"{why}\", complete: {is_complete}\n{thing:?}\n{:?}", scene.steering);
            ensure!(verdict.allows(entity.is_some()), "entity {uid} is {entity:?}, against {}", describe());
            ensure!(
                is_unrevealed || explains(why, &reasons, scene, thing),
                "entity {uid} has the wrong why: {}",
                describe()
            );
            count_reason(scene, thing, why, tally);

            tally.note_if(
                *why == Why::Viewpoint && scene.viewpoints_over(thing, Verdict::Must).count_ones() > 1,
                "viewpoints that overlap",
            );

            let was_awaited = reasons.geometry == Verdict::Must && matches!(why, Why::NotDelivered | Why::Revealing);
            let viewpoints = if *why == Why::Viewpoint { scene.viewpoints_over(thing, Verdict::May) } else { 0 };
            // Its cell may be yet to come, for when it is no longer the controlled one.
            let avatar = scene.steering.controlled.first().and_then(|uid| scene.things.get(uid));
            let is_ahead_of_fill = !is_complete && avatar.is_some_and(|it| root(scene.things, it).uid() == uid);
            self.sightings.insert(
                uid,
                Sighting { was_awaited, was_held_by_geometry: *why == Why::Geometry && !is_ahead_of_fill, viewpoints },
            );
            held_by_geometry += usize::from(*why == Why::Geometry);
            let is_listed = reasons.pin.max(reasons.wide).max(reasons.avatar) != Verdict::No
                || !scene.is_reset && (self.steering.hidden.contains(&uid) || scene.steering.controlled.contains(&uid));
            let is_related = thing.parent.is_some() || scene.descendants.contains_key(&uid);
            if is_related && entity.is_some() && !self.held.contains_key(&uid) {
                // Any one of a family may have brought the rest, so only a reset shows what a fill took.
                let root = root(scene.things, thing);
                let mut family = scene.descendants[&root.uid()].iter().copied().chain([root]);
                let is_named = |it: &Thing| {
                    scene.steering.pins.contains(&it.uid())
                        || scene.steering.controlled.contains(&it.uid())
                        || it.wide.is_some()
                };
                let is_filled = usize::from(scene.is_reset && !family.any(is_named));
                (filled, budgeted) = (filled + is_filled, budgeted + is_filled);
            } else if entity.is_some() && !self.held.contains_key(&uid) && !is_listed {
                // A viewpoint may have come upon it in ground that it has been delivered.
                let is_from_fill = (before.was_awaited || reasons.geometry == Verdict::No)
                    && reasons.viewpoint == Verdict::No
                    || self.is_new_to_view(scene, thing);
                filled += usize::from(scene.is_reset || (is_undisturbed && is_from_fill));
                budgeted += 1;
            }
        }
        let budget = scene.plan.enter_budget;
        ensure!(
            filled == 0 || budgeted <= budget.max(1 + scene.most_descendants()) || !self.reveals.is_paced(),
            "{filled} of {budgeted} enters are from fills, on a budget of {budget}"
        );
        tally.note_if(filled == budget, "frames at the enter budget");
        tally.note_if(held_by_geometry > 200, "crowded views");
        let is_stuck = whys.contains(&Why::NotDelivered) && scene.enters() == 0;
        ensure!(!is_stuck, "the view is filling, and nothing entered");
        let has_viewpoint = match scene.steering.observer() {
            Observer::Sphere { .. } => scene.steering.point.is_some(),
            Observer::Region { .. } => scene.steering.hull.is_some(),
            observer => observer == Observer::World,
        };
        ensure!(
            is_complete || !(has_room && has_viewpoint && scene.space.is_some()),
            "the view is incomplete, with budget to spare"
        );
        self.check_continuity(scene, tally)
    }

    /// Whether these viewpoints of the last tick are all still there, or a step away, and still cover an entity.
    fn keeps_viewpoints(&self, scene: &Scene<'_>, viewpoints: u8, thing: &Thing) -> bool {
        let is_kept = |old: &Lookout| {
            let heirs = scene.steering.lookouts.iter().enumerate().filter(|(_, new)| match (*old, **new) {
                (Lookout::At(realm, from), Lookout::At(other, to)) => realm == other && length(minus(from, to)) < 2.0,
                (old, new) => old == new,
            });
            let heirs: u8 = heirs.map(|(index, _)| 1 << index).sum();
            heirs != 0 && heirs & !scene.viewpoints_over(thing, Verdict::Must) == 0
        };
        let mut lookouts = self.steering.lookouts.iter().enumerate().filter(|(index, _)| viewpoints >> index & 1 != 0);
        scene.tick == self.tick + 1 && viewpoints != 0 && lookouts.all(|(_, lookout)| is_kept(lookout))
    }

    /// Whether only a fill can bring it: the last mask hid it, or it is far from all that a Sphere then covered.
    fn is_new_to_view(&self, scene: &Scene<'_>, thing: &Thing) -> bool {
        let (Observer::Sphere { .. }, Some(space)) = (scene.steering.observer(), scene.space) else { return false };
        let reach = LARGEST_RADIUS + 3.0 * space.cell;
        !thing.is_visible_to(self.steering.mask)
            || self.steering.all_centres().all(|it| space.distance(it, thing.at) > reach)
    }

    fn reasons(&self, scene: &Scene<'_>, uid: Uid, thing: &Thing) -> Reasons {
        let named = |it: &&Thing| {
            let Reasons { group, pin, wide, avatar, .. } = self.own_reasons(scene, it.uid(), it);
            group.max(pin).max(wide).max(avatar).min(Verdict::exactly(scene.could_hold(it)))
        };
        let is_parent_held = thing.parent.is_some_and(|(parent, _)| scene.entities.contains_key(&parent));
        Reasons {
            parent: Verdict::exactly(is_parent_held && scene.observes(thing)),
            descendant: scene.descendants.get(&uid).and_then(|all| all.iter().map(named).max()).unwrap_or(Verdict::No),
            ..self.own_reasons(scene, uid, thing)
        }
    }

    fn own_reasons(&self, scene: &Scene<'_>, uid: Uid, thing: &Thing) -> Reasons {
        let (steering, radius) = (scene.steering, scene.store.view().radius);
        let covers = |thing| scene.covers(thing, steering.full_radius());
        Reasons {
            parent: Verdict::No,
            descendant: Verdict::No,
            geometry: scene.covers(thing, radius).min(Verdict::exactly(thing.parent.is_none())),
            viewpoint: [Verdict::Must, Verdict::May]
                .into_iter()
                .find(|&it| scene.viewpoints_over(thing, it) != 0)
                .unwrap_or(Verdict::No),
            group: thing.groups().map(|group| self.groups.members_verdict(group)).max().unwrap_or(Verdict::No),
            pin: Verdict::exactly(steering.pins.contains(&uid)),
            wide: steering.reach.wide(uid),
            avatar: if steering.controlled.first() == Some(&uid) {
                let within = Thing { at: scene.space.map_or(thing.at, |space| space.clamp(thing.at)), ..*thing };
                scene.covers(&within, steering.full_radius()).max(covers(root(scene.things, thing)).min(Verdict::May))
            } else {
                Verdict::No
            },
        }
    }

    /// An entity that stays does not leave and enter, and one that has changed realm has a new id.
    fn check_continuity(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        self.held.retain(|uid, _| scene.entities.contains_key(uid));
        for (&uid, &entity) in &scene.entities {
            let thing = &scene.things[&uid];
            if !scene.has_entered(entity) {
                ensure!(self.held.get(&uid).is_some_and(|held| held.id == entity.id()), "entity {uid} never entered");
                continue;
            }
            let held = Held {
                id: entity.id(),
                since: scene.tick,
                stamp: thing.get(Field::Stamp),
                maker: scene.shown(thing, Field::Maker),
            };
            let was_held = self.held.insert(uid, held).is_some();
            ensure!(!was_held || thing.arrived > self.tick, "entity {uid} left and entered for nothing: {thing:?}");
            let is_reused = self.id_users.insert(entity.id(), uid).is_some_and(|user| user != uid);
            tally.note_if(
                is_reused,
                if self.as_of.is_troubled { "ids reused under loss" } else { "network ids reused" },
            );
        }
        Ok(())
    }
}

fn explains(why: &Why, reasons: &Reasons, scene: &Scene<'_>, thing: &Thing) -> bool {
    let is_member = |set: &str, key: u64| thing.groups().any(|group| (group.0.name(), group.1) == (set, key));
    match why {
        Why::Geometry | Why::BeyondNearBudget => reasons.geometry != Verdict::No,
        Why::Viewpoint => reasons.viewpoint != Verdict::No,
        Why::NotDelivered => reasons.geometry.max(reasons.viewpoint) != Verdict::No,
        Why::Group { set, key } | Why::GroupFilling { set, key } => {
            reasons.group != Verdict::No && is_member(set, *key)
        }
        Why::Pinned => reasons.pin.max(reasons.avatar) != Verdict::No,
        Why::Attached => reasons.parent == Verdict::Must,
        Why::Ancestor => reasons.descendant != Verdict::No,
        Why::Parent(parent) => thing.parent.is_some_and(|(uid, _)| scene.things[&uid].handle == *parent),
        Why::Wide => reasons.wide != Verdict::No,
        Why::NoGroupHeld => thing.realm.is_none(),
        Why::NotObserved => !scene.observes(thing),
        Why::TooFar { .. } | Why::OutsideFootprint | Why::NoViewpoint => {
            reasons.geometry.max(reasons.viewpoint) != Verdict::Must
        }
        _ => false,
    }
}

fn count_secret(scene: &Scene<'_>, thing: &Thing, why: &Why, tally: &mut Tally) {
    tally.note(match why {
        Why::Hidden => "hidden",
        Why::Fogged => "fogged",
        Why::HiddenByName if scene.steering.pins.contains(&thing.uid()) => "pins hidden",
        Why::HiddenByName if scene.steering.controlled.contains(&thing.uid()) => "controlled and hidden",
        Why::HiddenByName => "hidden by name",
        _ => return,
    });
}

fn count_reason(scene: &Scene<'_>, thing: &Thing, why: &Why, tally: &mut Tally) {
    tally.note_if(why.is_held() && thing.lit.is_some() && !thing.is_in_team(scene.steering.mask), "lit by a team");
    let axes = scene.space.map(|space| (space.axes, space.tested_axes));
    tally.note(match (why, scene.steering.observer(), axes) {
        (Why::Geometry, Observer::World, _) => "held by a World",
        (Why::Geometry, Observer::Sphere { .. }, Some((2, _))) => "held by a flat Sphere",
        (Why::Geometry, Observer::Sphere { .. }, Some((_, 2))) => "held by a Sphere one cell tall",
        (Why::Geometry, Observer::Sphere { .. }, _) => "held by a 3D Sphere",
        (Why::Geometry, _, Some((_, 2))) => "held by a planar footprint",
        (Why::Geometry, ..) => "held by a 3D footprint",
        (Why::Group { .. }, ..) if thing.realm.is_none() => "held with no position",
        (Why::Group { .. }, ..) => "held by a group",
        (Why::Viewpoint, ..) => "held by a viewpoint",
        (Why::Attached, ..) => "held by a parent",
        (Why::Ancestor, ..) => "held for a descendant",
        (Why::Parent(_), ..) => "children of the unheld",
        (Why::Pinned, ..) => "held by a pin",
        (Why::Wide, ..) => "held for being wide",
        (Why::BeyondNearBudget, ..) => "dropped by a near budget",
        _ => return,
    });
}
