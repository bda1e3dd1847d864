//! Selecting the records of one session's frame.
//!
//! Most updates are copied in runs by the [`scan`](super::scan). Every other entity that might have entered, left or
//! changed is *noted*, and then *judged* by the formula before and after the frame. Noting too many costs only time.

use std::sync::Arc;

use super::clearance::{Clearance, Withheld};
use super::family::Families;
use super::findings::{Findings, Picks};
use super::geometry::Geometry;
use super::holds::{GroupNews, Moment};
use super::judge::Verdicts;
use super::reasons::{FewIds, Holding, Listed, Reason};
use super::scan::{Scan, Task};
use super::sweep::Trail;
use super::{Interest, Keys, Motions, Steering, View};
use super::{aggregate, fog};
use crate::base::geometry::Cell;
use crate::base::simd::Level;
use crate::base::{Entity, GroupKey, NetId, Tick, Viewer};
use crate::replica::{Presence, Reading, RecordFormat, Replicas, SortedChanges, World, Zone};
use crate::schema::rules::{Layout, Variant};

/// What a session should see after this frame.
pub(crate) struct FrameSpec<'a> {
    /// The view's realm and variant change only with a reset.
    pub is_reset: bool,
    pub interest: &'a Interest,
    /// No band delays the entities that it controls, and no fill delays the first.
    pub steering: &'a Steering,
    /// A Sphere's, which a byte budget may have cut.
    pub radius: f64,
    /// One more entity to pin.
    pub kept: Option<Entity>,
    pub keys: &'a Keys,
    pub bands: Option<&'a Arc<Layout>>,
    pub enter_budget: usize,
    /// If motion goes in datagrams: the client may hold whatever was true from this tick on.
    pub baseline: Option<Tick>,
}

impl FrameSpec<'_> {
    /// What it needs of the changes after tick `since`.
    #[inline(always)]
    pub(super) fn reading(&self, since: Tick, tick: Tick) -> Reading {
        Reading::since(since, self.baseline, tick)
    }

    #[inline]
    pub(super) fn has_lists(&self) -> bool {
        !self.interest.pins.is_empty() || !self.interest.wide.is_empty() || self.kept.is_some()
    }
}

/// The buffers that a thread uses for one session after another.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(super) news: GroupNews,
    /// The id and size of each record, if bytes are counted by archetype.
    pub(super) tally: Option<Vec<(NetId, usize)>>,
    pub(super) noted: Vec<NetId>,
    pub(super) picks: Box<Picks>,
    /// The last frame's, if it had a baseline.
    pub motions: Motions,
    pub(super) repairs: Motions,
    /// It is taken out while it is written.
    pub(super) verdicts: Option<Box<Verdicts>>,
    pub(super) listed_before: Listed,
    /// Empty unless the frame moves any.
    pub(super) viewpoints_before: Vec<Geometry>,
    /// If the last frame changed it.
    pub(super) clearance_before: Option<Clearance>,
    pub(super) withheld: Withheld,
    /// As in [`Findings`].
    pub(super) teams: Option<u32>,
    fog_chunks: Vec<u32>,
    pub(super) cells: Vec<Cell>,
    pub(super) trail: Trail,
    pub(super) regions: Vec<(u64, f64)>,
    pub(super) held_keys: Vec<u64>,
}

impl Scratch {
    pub fn set_tallying(&mut self, is_on: bool) {
        self.tally = is_on.then(Vec::new);
    }

    /// The id and size of each record since it was last emptied, if they are counted.
    #[inline]
    pub fn tally(&mut self) -> Option<&mut Vec<(NetId, usize)>> {
        self.tally.as_mut()
    }

    /// What the session could see before the last frame, if that may have changed.
    #[inline]
    pub fn viewer_before(&self) -> Option<Viewer<'_>> {
        self.clearance_before.as_ref().map(Clearance::viewer)
    }

    #[inline(always)]
    pub(super) fn findings<'a>(
        &'a mut self,
        out: Option<&'a mut Vec<u8>>,
        zone: &'a Zone,
        level: Level,
    ) -> Findings<'a> {
        let Self { noted, tally, picks, motions, withheld, teams, .. } = self;
        Findings {
            out,
            motions,
            noted,
            tally: tally.as_mut(),
            picks,
            withheld,
            replicas: zone.replicas(),
            teams: *teams,
            level,
        }
    }

    /// Each group that one more session has come to hold, or one fewer.
    pub fn take_needs(&mut self) -> impl Iterator<Item = (GroupKey, bool)> {
        self.news.needs.drain(..)
    }
}

pub(super) struct Selector<'a> {
    pub world: &'a World<'a>,
    pub zone: Option<&'a Zone>,
    pub variant: &'a Variant,
    pub level: Level,
    pub spec: &'a FrameSpec<'a>,
    pub view: &'a mut View,
    pub before: Geometry,
    pub has_moved: bool,
    /// What the scan has copied the updates from, for entities that stayed in the shape.
    pub copied: Option<&'a SortedChanges>,
    /// Whether it has done so for the further viewpoints too.
    pub has_copied_viewpoints: bool,
    /// Whether the lists from before the frame are in the scratch. Otherwise they are the view's.
    pub has_relisted: bool,
    /// The roots of the entities that it controls, if it has bands and they are more than the first.
    pub own_roots: FewIds,
    /// What the frame's other enters left of the budget.
    pub fill_budget: usize,
    pub scratch: &'a mut Scratch,
    pub out: &'a mut Vec<u8>,
}

/// Appends bare update records and then whole blocks, moves `view` to this tick, and gives the length of the records.
#[inline]
pub(crate) fn select(
    world: &World<'_>,
    level: Level,
    spec: &FrameSpec<'_>,
    view: &mut View,
    scratch: &mut Scratch,
    out: &mut Vec<u8>,
) -> usize {
    if spec.is_reset {
        scratch.news.needs.extend(view.groups.keys().map(|group| (group, false)));
        *view = View::empty(spec.interest, world.tick);
    }
    scratch.motions.clear();
    view.find_controlled(spec.steering.controlled, world);
    view.advance_clearance(spec, world, scratch);
    let (mut records, start) = (0, out.len());
    if let Some(variant) = world.rules.variant(view.variant) {
        let zone = world.zone(view.realm);
        let is_at_rest = |zone: &&Zone| {
            scratch.clearance_before.is_none()
                && Reason::find(
                    #[inline(always)]
                    |it| !it.is_at_rest(view, spec, variant, zone, world),
                )
                .is_none()
        };
        let changes = zone
            .filter(is_at_rest)
            .and_then(|zone| Some((zone, zone.sorted().find(spec.reading(view.synced, world.tick))?)));
        if let Some((zone, sorted)) = changes {
            let (shapes, mask) = ([&view.geometry.shape; 2], view.clearance.mask);
            let scan = Scan::new(Task::Follow, shapes, &view.bands, mask, variant, zone, world.rules);
            scan.run(sorted, &mut scratch.findings(Some(out), zone, level));
            records = out.len() - start;
        }
        if changes.is_none() || !scratch.noted.is_empty() {
            let (before, copied) = (view.geometry.clone(), changes.map(|(_, sorted)| sorted));
            let mut selector = Selector {
                world,
                zone,
                variant,
                level,
                spec,
                view,
                before,
                has_moved: false,
                copied,
                has_copied_viewpoints: false,
                has_relisted: false,
                own_roots: FewIds::new(),
                fill_budget: 0,
                scratch,
                out,
            };
            records = if copied.is_some() { selector.finish_scan(start) } else { selector.run() };
        }
        if let Some((rules, zone)) = variant.aggregate.as_ref().zip(zone) {
            aggregate::put(rules, zone, world, view, out);
        }
        if variant.sends_fog {
            let is_remasked = scratch.viewer_before().is_some_and(|before| before.mask != view.clearance.mask);
            fog::put(view, spec.is_reset || is_remasked, world, &mut scratch.fog_chunks, out);
        }
        scratch.news.put(out);
    }
    (view.synced, view.controlled) = (world.tick, spec.steering.controlled);
    records
}

impl<'a> Selector<'a> {
    #[inline(never)]
    fn finish_scan(&mut self, start: usize) -> usize {
        self.judge();
        self.put_verdicts(start)
    }

    #[inline(never)]
    fn run(&mut self) -> usize {
        let start = self.out.len();
        self.note_remasked();
        Reason::for_each(
            #[inline(always)]
            |reason| reason.advance(self),
        );
        self.judge();
        if let Some(zone) = self.zone.filter(|_| self.has_outrun_budget()) {
            self.out.truncate(start);
            self.scratch.motions.clear();
            self.scratch.tally.iter_mut().for_each(Vec::clear);
            self.take_back_new_ground(zone);
            self.take_back_viewpoints(zone);
            self.judge();
        }
        if self.view.is_filling() {
            let mut budget = self.spec.enter_budget.saturating_sub(self.enters());
            self.fill_budget = budget;
            self.reveal(&mut budget);
            Reason::for_each(|reason| reason.fill(self, &mut budget));
            self.judge();
        }
        self.view.geometry.settle();

        let records = self.put_verdicts(start);
        self.zone.into_iter().for_each(|zone| self.turn_bands(zone));
        self.view.groups.settle(&mut self.scratch.news);
        self.settle_viewpoints();
        records
    }

    fn enters(&self) -> usize {
        self.scratch.verdicts.as_ref().map_or(0, |verdicts| verdicts.enters.len())
    }

    fn has_outrun_budget(&self) -> bool {
        self.enters() > self.spec.enter_budget
            && (self.has_moved && self.view.geometry.is_whole() || self.has_viewpoint_on_new_ground())
    }

    #[inline]
    pub fn holding(&self, moment: Moment) -> Holding<'_> {
        let (Self { view, scratch, variant, .. }, rules) = (self, self.world.rules);
        let View { clearance, geometry, viewpoints, listed, groups, .. } = &**view;
        let families = Families::of(self.zone, if moment == Moment::After { self.world.tick } else { view.synced });
        let after = Holding { rules, variant, clearance, geometry, viewpoints, listed, groups, moment, families };
        match moment {
            Moment::After => after,
            Moment::Before => Holding {
                clearance: scratch.clearance_before.as_ref().unwrap_or(clearance),
                geometry: &self.before,
                viewpoints: &scratch.viewpoints_before,
                listed: if self.has_relisted { &scratch.listed_before } else { listed },
                ..after
            },
        }
    }

    #[inline]
    pub fn home(&self, id: NetId) -> &'a Replicas {
        self.world.home(id, self.zone)
    }

    #[inline]
    pub fn format(&self) -> &'a RecordFormat {
        self.zone.map_or(RecordFormat::NOWHERE, Zone::format)
    }

    #[inline(always)]
    pub fn ring_of(&self, presence: &Presence<'_>) -> usize {
        self.view.bands.ring(presence.at, || self.world.rules.archetype(presence.archetype).class)
    }

    /// The entity as of the client's last frame.
    #[inline]
    pub fn as_it_was(&self, id: NetId) -> Option<Presence<'a>> {
        if self.spec.is_reset { None } else { self.home(id).presence_at(id, self.view.synced) }
    }
}
