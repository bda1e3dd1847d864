//! Step 4, gather: what one session's frame must say. It reads only shared data, so sessions run in parallel.
//!
//! Most updates are copied in runs by the [`scan`]. Every other entity that might have entered, left or changed is
//! *noted*, and then *judged* by the [`holding`] formula before and after the frame. Noting too many costs only time.

mod aggregate;
pub(crate) mod bands;
mod coast;
mod fill;
mod findings;
mod geometry;
mod groups;
mod holding;
mod holds;
mod hull;
mod interest;
mod judge;
mod keys;
mod listed;
mod observer;
mod outline;
mod readiness;
mod scan;
mod shape;
mod sweep;
mod view;

use crate::handles::Entity;
use crate::index::{Presence, Replicas, Space};
use crate::mesh::Topic;
use crate::metric::Cell;
use crate::rules::{Observer, Variant};
use crate::simd::Level;
use crate::write::World;
use bands::{Bands, Layout};
use findings::Findings;
use geometry::{Delivered, Geometry};
use holding::Listed;
pub(crate) use holding::{Holding, is_visible};
use holds::GroupNews;
pub(crate) use holds::Moment;
pub(crate) use hull::Hull;
pub(crate) use interest::{Interest, InterestScratch};
pub(crate) use keys::{Keys, Side};
use scan::{Scan, Task};
pub(crate) use shape::Shape;
pub(crate) use view::View;

/// What a session should see after this frame.
pub(crate) struct Aim<'a> {
    /// The realm, variant and mask change only with a reset.
    pub is_reset: bool,
    pub interest: &'a Interest,
    /// A Sphere's, which a byte budget may have cut.
    pub radius: f64,
    /// No band delays it, and no fill.
    pub controlled: Option<Entity>,
    /// One more entity to pin.
    pub kept: Option<Entity>,
    pub keys: &'a Keys,
    pub bands: Layout,
    pub enter_budget: usize,
}

impl Aim<'_> {
    #[inline(always)]
    fn has_lists(&self) -> bool {
        !self.interest.pins.is_empty() || !self.interest.wide.is_empty() || self.kept.is_some()
    }
}

/// The buffers that a thread uses for one session after another.
#[derive(Default)]
pub(crate) struct Scratch {
    pub news: GroupNews,
    /// The id and size of each record, if bytes are counted by archetype.
    pub tally: Option<Vec<(u32, usize)>>,
    noted: Vec<u32>,
    /// Each with the tick after which the client lacks its changes.
    updates: Vec<(u32, u64)>,
    /// Each with the guarded fields that the client is to be shown anew.
    disclosures: Vec<(u32, u64)>,
    enters: Vec<u32>,
    leaves: Vec<u32>,
    listed_before: Listed,
    cells: Vec<Cell>,
    trail: sweep::Trail,
    regions: Vec<(u64, f64)>,
    held_keys: Vec<u64>,
}

struct Gather<'a> {
    world: &'a World,
    space: Option<&'a Space>,
    variant: &'a Variant,
    level: Level,
    aim: &'a Aim<'a>,
    view: &'a mut View,
    before: Geometry,
    /// Whether the scan has copied the updates of entities that stayed in the shape.
    has_copied: bool,
    scratch: &'a mut Scratch,
    out: &'a mut Vec<u8>,
}

/// Appends bare update records and then whole blocks, moves `view` to this tick, and gives the length of the records.
#[inline]
pub(crate) fn gather(
    world: &World,
    level: Level,
    aim: &Aim<'_>,
    view: &mut View,
    scratch: &mut Scratch,
    out: &mut Vec<u8>,
) -> usize {
    if aim.is_reset {
        scratch.news.needs.extend(view.groups.keys().map(|group| (group, false)));
        let Interest { realm, variant, mask, .. } = *aim.interest;
        *view = View { synced: world.tick, realm, variant, mask, ..View::default() };
    }
    let (mut records, start) = (0, out.len());
    if let Some(variant) = world.rules.variant(view.variant) {
        let space = view.realm.and_then(|realm| world.realms.space(realm));
        let coasting = space.and_then(|space| Some((space, view.coasts(aim, variant, space, world)?)));
        if let Some((space, digest)) = coasting {
            let Scratch { noted, tally, .. } = scratch;
            let scan = Scan::new(Task::Follow, &view.geometry.shape, view, variant, space, &world.rules);
            scan.run(digest, level, &mut Findings { out, noted, tally: tally.as_mut() });
            records = out.len() - start;
        }
        if coasting.is_none() || !scratch.noted.is_empty() {
            let (before, has_copied) = (view.geometry.clone(), coasting.is_some());
            let mut gather = Gather { world, space, variant, level, aim, view, before, has_copied, scratch, out };
            records = if has_copied { gather.finish_coasting(start) } else { gather.run() };
        }
    }
    view.synced = world.tick;
    records
}

impl<'a> Gather<'a> {
    #[inline(never)]
    fn finish_coasting(&mut self, start: usize) -> usize {
        self.judge();
        self.put_verdicts(start)
    }

    /// Gives the length of the bare records, which began at `start`.
    #[inline(always)]
    fn put_verdicts(&mut self, start: usize) -> usize {
        self.put_updates();
        let records = self.out.len() - start;
        self.put_leaves_and_enters();
        records
    }

    #[inline(never)]
    fn run(&mut self) -> usize {
        let start = self.out.len();
        let has_moved = self.space.is_some_and(|space| self.move_observer(space));
        if !self.variant.sets.is_empty() {
            self.select_groups();
            self.note_members();
        }
        if let Some(space) = self.space {
            self.relist(space);
            self.note_changes(space, has_moved);
            self.hasten_controlled();
        }
        self.judge();
        if let Some(space) = self.space.filter(|_| has_moved && self.has_outrun_budget()) {
            self.out.truncate(start);
            self.scratch.tally.iter_mut().for_each(Vec::clear);
            self.view.geometry.delivered = self.before.carried_to(&self.view.geometry.shape, &space.metric);
            self.note_changes(space, false);
            self.hasten_controlled();
            self.judge();
        }
        if self.view.is_filling() {
            let mut budget = self.aim.enter_budget.saturating_sub(self.scratch.enters.len());
            self.space.into_iter().for_each(|space| self.fill_geometry(space, &mut budget));
            self.fill_groups(budget);
            self.judge();
        }
        self.view.geometry.hastened.take_if(|_| matches!(self.view.geometry.delivered, Delivered::All));

        let records = self.put_verdicts(start);
        if let Some(space) = self.space {
            self.turn_bands(space);
            self.put_aggregate(space);
        }
        self.view.groups.settle(&mut self.scratch.news);
        self.scratch.listed_before.pins.clear();
        self.scratch.listed_before.wide.clear();
        records
    }

    #[inline]
    fn put_aggregate(&mut self, space: &Space) {
        let (Some(rules), Some(realm), world) = (&self.variant.aggregate, self.view.realm, self.world) else { return };
        if self.view.aggregate.is_some() || world.is_ready(Topic::Counts(world.realms[realm].space)) {
            let layers = world.mirror.as_ref().and_then(|mirror| mirror.tiles.get(&realm)).unwrap_or(&space.tiles);
            aggregate::put(
                rules,
                (space, layers),
                self.view.mask,
                self.view.centre,
                &mut self.view.aggregate,
                self.out,
            );
        }
    }

    /// Lets the controlled entity go ahead of a fill, so that it is never missing for want of its cell.
    #[inline]
    fn hasten_controlled(&mut self) {
        if !(self.before.is_whole() && self.view.geometry.is_whole()) {
            self.view.geometry.hastened = self.controlled_id();
            self.scratch.noted.extend(self.before.hastened.into_iter().chain(self.view.geometry.hastened));
        }
    }

    fn has_outrun_budget(&self) -> bool {
        self.view.geometry.is_whole() && self.scratch.enters.len() > self.aim.enter_budget
    }

    /// Copies or notes whatever changed in or around the shape.
    #[inline]
    fn note_changes(&mut self, space: &Space, has_moved: bool) {
        if self.aim.is_reset {
            return;
        }
        let synced = self.view.synced;
        let digest = space.digests.since(synced).filter(|_| self.before.is_whole() && self.can_copy());
        self.has_copied = digest.is_some();
        match digest {
            Some(digest) => self.scan(Task::Follow, space, [digest]),
            None => {
                self.scan(Task::NoteAll, space, (synced + 1..=self.world.tick).map(|tick| space.digests.of_tick(tick)))
            }
        }
        if has_moved {
            self.sweep(space);
        }
        if !self.view.bands.outer().is_empty() {
            self.scratch.noted.extend(self.controlled_id());
        }
    }

    /// Whether an entry's place, class and mask are all that decide if the geometry holds it.
    #[inline]
    fn can_copy(&self) -> bool {
        self.view.geometry.is_whole() && self.variant.classes_are_exact
    }

    #[inline]
    fn scan<'d>(&mut self, task: Task, space: &Space, digests: impl IntoIterator<Item = &'d crate::index::Digest>) {
        let scan = Scan::new(task, &self.before.shape, self.view, self.variant, space, &self.world.rules);
        let Scratch { noted, tally, .. } = self.scratch;
        let mut findings = Findings { out: self.out, noted, tally: tally.as_mut() };
        digests.into_iter().for_each(|digest| scan.run(digest, self.level, &mut findings));
    }

    /// Sends the rings that are due, and lays the bands out afresh if that was all of them.
    #[inline]
    fn turn_bands(&mut self, space: &Space) {
        if self.view.bands.outer().is_empty() && self.aim.bands == [None; 2] {
            return;
        }
        let tick = self.world.tick;
        for (ring, since) in self.view.bands.due(tick) {
            self.put_ring(space, ring, since);
            self.view.bands.mark_sent(ring, tick);
        }
        if self.view.bands.oldest(tick) == tick {
            let is_sphere = matches!(self.variant.observer, Observer::Sphere { .. });
            let radius = is_sphere.then_some(self.aim.radius * space.metric.scale);
            self.view.bands = Bands::new(self.aim.bands, self.view.geometry.shape.anchor(), radius, tick);
        }
    }

    fn controlled_id(&self) -> Option<u32> {
        let record = self.world.entities.get(self.aim.controlled?)?;
        (record.realm.is_some() && record.realm == self.view.realm).then_some(record.id)
    }

    #[inline(always)]
    fn holding(&self, moment: Moment) -> Holding<'_> {
        let (geometry, listed) = match moment {
            Moment::Before => (&self.before, &self.scratch.listed_before),
            Moment::After => (&self.view.geometry, &self.view.listed),
        };
        let (rules, groups) = (&*self.world.rules, &self.view.groups);
        Holding { rules, variant: self.variant, mask: self.view.mask, geometry, listed, groups, moment }
    }

    #[inline(always)]
    fn home(&self, id: u32) -> &'a Replicas {
        self.world.home(id, self.space)
    }

    /// The entity as of the client's last frame.
    #[inline(always)]
    fn as_it_was(&self, id: u32) -> Option<Presence<'a>> {
        if self.aim.is_reset { None } else { self.home(id).history(id, self.view.synced).0 }
    }
}
