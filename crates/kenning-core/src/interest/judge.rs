//! Deciding what the noted entities are to the session, and writing their records.

use std::cmp::Reverse;

use kenning_wire::block;
use kenning_wire::codec::{Put, close_length, open_length};

use super::Moment;
use super::reasons::{Holding, Reason};
use super::scan::Task;
use super::select::Selector;
use crate::base::simd::{LANES, compiled_for};
use crate::base::{NetId, Tick};
use crate::replica::{ChangedFields, History, NetChange, Presence, Zone, is_near};

/// What the noted entities come to. Each list is by rising id, except that a child enters after its parent and leaves before it.
#[derive(Default)]
pub(super) struct Verdicts {
    pub enters: Vec<NetId>,
    leaves: Vec<NetId>,
    /// Those whose changes the client lacks from its last frame on.
    updates: Vec<NetId>,
    /// Those that a band had deferred, each with the tick after which it lacks them.
    late_updates: Vec<(Tick, NetId)>,
    /// Those that stay held, and have changed their parent.
    reparented: Vec<NetId>,
    /// Each with the guarded fields that the client is to be shown anew.
    disclosures: Vec<(NetId, u64)>,
    /// Likewise for team fields, with none for those that it is to lose.
    team_records: Vec<(NetId, ChangedFields)>,
}

impl Verdicts {
    fn clear(&mut self) {
        self.enters.clear();
        self.leaves.clear();
        self.updates.clear();
        self.late_updates.clear();
        self.reparented.clear();
        self.disclosures.clear();
        self.team_records.clear();
    }
}

/// An entity that the session holds at one moment.
pub(super) struct Held<'a> {
    presence: Presence<'a>,
    pub part: Part,
}

/// Where in the view an entity is, as far as that decides how its updates come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Ring(usize),
    Viewpoint(usize),
    Other,
}

impl Held<'_> {
    #[inline(always)]
    fn ring(&self) -> usize {
        if let Part::Ring(ring) = self.part { ring } else { 0 }
    }
}

/// Up to so many ids are sorted by counting those below each, which has no branch to mispredict.
const MOST_RANKED: usize = 3 * LANES;

#[inline(always)]
pub(super) fn sort_and_dedup(ids: &mut Vec<NetId>) {
    let len = ids.len();
    if !(2..=MOST_RANKED).contains(&len) {
        ids.sort_unstable();
        return ids.dedup();
    }
    let mut ranked = [NetId::NONE; MOST_RANKED];
    // Those that pad the last vector rank above all the others.
    ids.extend_from_slice(&[NetId::NONE; LANES]);
    for vector in ids[..len.next_multiple_of(LANES)].as_chunks::<LANES>().0 {
        let mut ranks = [0u32; LANES];
        for id in &ids[..len] {
            (0..LANES).for_each(|lane| ranks[lane] += u32::from(id.0 < vector[lane].0));
        }
        (0..LANES).for_each(|lane| ranked[(ranks[lane] as usize).min(MOST_RANKED - 1)] = vector[lane]);
    }
    // Equal ids share a rank, and leave the next ones empty.
    let mut kept = 0;
    for &id in &ranked[..len] {
        ids[kept] = id;
        kept += usize::from(id != NetId::NONE);
    }
    ids.truncate(kept);
}

impl Selector<'_> {
    /// Sorts the noted entities into enters, leaves and updates, in place of any earlier verdict.
    #[inline]
    pub(super) fn judge(&mut self) {
        if !self.scratch.noted.is_empty() {
            self.judge_noted();
        }
    }

    #[inline(never)]
    fn judge_noted(&mut self) {
        let is_cold = self.zone.is_none_or(|zone| zone.replicas().is_large());
        if is_cold {
            self.scratch.noted.iter().for_each(|&id| self.home(id).prefetch(id));
        }
        if !self.view.groups.is_empty() && self.scratch.clearance_before.is_none() {
            self.pass_over_quiet_members();
        }
        let families = self.zone.map(Zone::replicas).filter(|replicas| replicas.has_families());
        families.into_iter().for_each(|replicas| self.note_relatives(replicas));
        if is_cold {
            let encoder = self.world.encoder();
            for &id in &self.scratch.noted {
                let history = self.home(id).history(id);
                history.prefetch(self.view.synced);
                encoder.prefetch_fields(history.replica);
            }
        }
        if self.scratch.noted.len() > 1 {
            compiled_for(
                self.level,
                #[inline(always)]
                || sort_and_dedup(&mut self.scratch.noted),
            );
        }
        let mut verdicts = self.scratch.verdicts.take().unwrap_or_default();
        verdicts.clear();
        let has_guards = self.world.rules.has_guards;
        let (before, after, synced) = (self.holding(Moment::Before), self.holding(Moment::After), self.view.synced);
        for &id in &self.scratch.noted {
            let history = self.home(id).history(id);
            let was = if self.spec.is_reset { None } else { self.held(&before, history.at(synced)) };
            match (was, self.held(&after, history.now())) {
                (None, Some(is)) => {
                    verdicts.enters.push(id);
                    if has_guards
                        && let fields @ 1.. = self.world.rules.archetype(is.presence.archetype).team_fields
                        && after.clearance.has_team_fields_of(&is.presence)
                    {
                        verdicts.team_records.push((id, ChangedFields { fields, since: None }));
                    }
                }
                (Some(_), None) => verdicts.leaves.push(id),
                (Some(was), Some(is)) => {
                    match self.owed_since(history, &was, &is) {
                        Some(since) if since == synced => verdicts.updates.push(id),
                        Some(since) => verdicts.late_updates.push((since, id)),
                        None => {}
                    }
                    if families.is_some() && history.last_reparenting(synced).is_some() {
                        verdicts.reparented.push(id);
                    }
                    let archetype = || self.world.rules.archetype(is.presence.archetype);
                    if has_guards && archetype().guarded_fields | archetype().team_fields != 0 {
                        self.judge_fields([(&before, &was.presence), (&after, &is.presence)], &mut verdicts);
                    }
                }
                (None, None) => {}
            }
        }
        drop((before, after));
        if let Some(replicas) = families {
            let depth = |id, tick| self.home(id).presence_at(id, tick).map(|it| replicas.line(it, tick).count());
            verdicts.enters.sort_by_cached_key(|&id| depth(id, self.world.tick));
            verdicts.leaves.sort_by_cached_key(|&id| Reverse(depth(id, synced)));
        }
        self.scratch.verdicts = Some(verdicts);
    }

    /// For an entity that stays held, and has fields that not all its holders are shown alike.
    #[inline(never)]
    fn judge_fields(&self, moments: [(&Holding<'_>, &Presence<'_>); 2], verdicts: &mut Verdicts) {
        let (&Presence { id, archetype, .. }, viewers) = (moments[1].1, moments.map(|(it, _)| it.clearance.viewer()));
        let (home, rules) = (self.home(id), self.world.rules.archetype(archetype));
        let mut fields = home.disclosed_since(id, self.view.synced, viewers[0]);
        if rules.guarded_fields != 0 && self.scratch.clearance_before.is_some() {
            let values = self.world.source.fields(archetype, home.get(id).field_row);
            fields |= self.world.encoder().differences(values, viewers) & rules.updated_fields();
        }
        if let shared @ 1.. = fields & !rules.team_fields {
            verdicts.disclosures.push((id, shared));
        }
        let has = moments.map(|(holding, it)| rules.team_fields != 0 && holding.clearance.has_team_fields_of(it));
        let record = match has {
            [false, false] => None,
            [false, true] => Some(rules.team_fields),
            [true, false] => Some(0),
            [true, true] => Some(fields & rules.team_fields).filter(|&fields| fields != 0),
        };
        verdicts
            .team_records
            .extend(record.map(|fields| (id, ChangedFields { fields, since: has[0].then_some(self.view.synced) })));
    }

    #[inline(always)]
    pub(super) fn held<'p>(&self, holding: &Holding<'_>, presence: Option<Presence<'p>>) -> Option<Held<'p>> {
        let presence = presence?;
        let part = match holding.reason(&presence)? {
            Reason::Geometry => Part::Ring(self.ring_of(&presence)),
            Reason::Viewpoint => Part::Viewpoint(holding.by_viewpoint(&presence)?),
            _ if presence.parent().is_some() => self.part_of_child(holding, presence),
            Reason::Group | Reason::Listed | Reason::Parent | Reason::Descendant => Part::Other,
        };
        Some(Held { presence, part })
    }

    /// Its root's, if the sorted changes have it as they do that.
    #[inline(never)]
    fn part_of_child(&self, holding: &Holding<'_>, presence: Presence<'_>) -> Part {
        let root = holding.families.as_ref().map(|it| it.replicas.root(presence, it.tick, self.world.rules));
        self.held(holding, root.filter(|root| root.carries).map(|root| root.presence)).map_or(Part::Other, |it| it.part)
    }

    /// For an entity that stays held: the tick after which this frame must bring its changes, unless the scan has
    /// copied them or a band defers them.
    #[inline(always)]
    fn owed_since(&self, history: History<'_>, was: &Held<'_>, is: &Held<'_>) -> Option<Tick> {
        let is_scanned =
            is.part == Part::Ring(0) || matches!(is.part, Part::Viewpoint(_)) && self.has_copied_viewpoints;
        let families = self.zone.map(Zone::replicas).filter(|it| it.has_families() && history.id.is_positioned());
        let has_kept_line = families.is_none_or(|replicas| replicas.has_kept_its_line(history.id, self.view.synced));
        let is_copied =
            self.copied.zip(self.zone).filter(|_| is_scanned && was.part == is.part).is_some_and(|(changes, zone)| {
                let reaches = self.world.tick - changes.reading.reach();
                let is_steady = |root: History<'_>, was: &Presence<'_>, is: &Presence<'_>| {
                    is_near(was, is, zone.metric()) && root.seen_since(reaches).admits(self.view.clearance.mask)
                };
                has_kept_line
                    && match is.presence.parent().map(|id| zone.replicas().history(zone.replicas().root_now(id))) {
                        None => is_steady(history, &was.presence, &is.presence),
                        Some(root) => {
                            root.at(self.view.synced).zip(root.now()).is_some_and(|it| is_steady(root, &it.0, &it.1))
                        }
                    }
            });
        let (old_ring, new_ring) = (was.ring(), is.ring());
        let is_controlled = Some(is.presence.id) == self.view.controlled_id;
        // Such a one may have waited in its ring until now, so its record covers all that the ring's would.
        let is_own_news = || {
            !self.own_roots.is_empty()
                && history.replica.has_changed_since(self.view.synced)
                && self.own_roots.contains(&self.home(history.id).root_now(history.id))
        };
        let is_deferred = new_ring > 0 && new_ring >= old_ring && !is_controlled && has_kept_line && !is_own_news();
        let was_fresh = is_controlled && self.view.controlled == self.spec.steering.controlled;
        (!is_copied && !is_deferred)
            .then(|| self.view.bands.since(if was_fresh { 0 } else { old_ring }, self.view.synced))
    }

    /// What has happened to an entity after tick `since`, less a motion that this frame's parent record has.
    #[inline(always)]
    fn news_of(&self, history: History<'_>, since: Tick) -> NetChange {
        let is_reparented =
            self.home(history.id).has_families() && history.last_reparenting(self.view.synced).is_some();
        if is_reparented { history.net_change(since).without_motion() } else { history.net_change(since) }
    }

    fn put_update(&mut self, id: NetId, since: Tick) {
        if self.spec.baseline.is_some() {
            return self.put_split_update(id, since);
        }
        let (history, start) = (self.home(id).history_as_seen(id, self.view.clearance.mask, since), self.out.len());
        self.world.encoder().update(history, self.news_of(history, since), self.format(), self.out);
        self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, self.out.len() - start)));
    }

    #[inline(never)]
    fn put_split_update(&mut self, id: NetId, since: Tick) {
        let (history, format, encoder) = (self.home(id).history(id), self.format(), self.world.encoder());
        let (net, wanted) = (self.news_of(history, since), self.spec.reading(since, self.world.tick));
        // With the horizon of the shared records, it can go in their block.
        let reading = self.zone.and_then(|zone| zone.sorted().find(wanted)).map_or(wanted, |shared| shared.reading);
        let history = self.home(id).history_as_seen(id, self.view.clearance.mask, self.world.tick - reading.reach());
        let motions = &mut self.scratch.motions;
        let before = motions.bytes.len() + self.out.len();
        encoder.motion_record(history, net, self.world.tick - reading.horizon, format, &mut motions.bytes);
        motions.end_section(reading);
        encoder.rest(history, net, format, self.out);
        self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, motions.bytes.len() + self.out.len() - before)));
    }

    /// Appends the records of the verdicts, and gives the length of the bare ones, which began at `start`.
    #[inline]
    pub(super) fn put_verdicts(&mut self, start: usize) -> usize {
        self.scratch.noted.clear();
        let Some(mut verdicts) = self.scratch.verdicts.take() else { return self.out.len() - start };
        for &id in &verdicts.updates {
            self.put_update(id, self.view.synced);
        }
        for &(id, fields) in &verdicts.disclosures {
            let start = self.out.len();
            self.world.encoder().disclosure(
                id,
                self.home(id).get(id),
                fields,
                self.view.viewer(),
                self.format(),
                self.out,
            );
            self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, self.out.len() - start)));
        }
        let records = self.out.len() - start;
        if !verdicts.reparented.is_empty() {
            self.put_parents(&verdicts.reparented, Some(self.view.synced));
        }
        verdicts.late_updates.sort_unstable();
        for updates in verdicts.late_updates.chunk_by(|a, b| a.0 == b.0) {
            self.put_update_block(updates[0].0, |selector| {
                updates.iter().for_each(|&(since, id)| selector.put_update(id, since))
            });
        }
        self.put_leaves_and_enters(&verdicts);
        if self.zone.is_some_and(|zone| zone.replicas().has_families()) {
            verdicts.enters.retain(|&id| self.home(id).get(id).parent().is_some());
            (!verdicts.enters.is_empty()).then(|| self.put_parents(&verdicts.enters, None));
        }
        if !verdicts.team_records.is_empty() {
            self.put_team_records(&verdicts.team_records);
        }
        verdicts.clear();
        self.scratch.verdicts = Some(verdicts);
        records
    }

    /// Makes a block of the records that `put` appends, if there are any. They cover the ticks after `since`.
    fn put_update_block(&mut self, since: Tick, put: impl FnOnce(&mut Self)) {
        let start = self.out.len();
        self.out.u8(block::UPDATES);
        let content = open_length(self.out);
        self.out.var(self.world.tick - since);
        let records = self.out.len();
        put(self);
        if self.out.len() == records { self.out.truncate(start) } else { close_length(self.out, content) }
    }

    #[inline]
    fn put_leaves_and_enters(&mut self, Verdicts { leaves, enters, .. }: &Verdicts) {
        if !leaves.is_empty() {
            block::put(self.out, block::LEAVES, |out| leaves.iter().for_each(|id| out.var(id.0)));
        }
        if !enters.is_empty() {
            let (encoder, format) = (self.world.encoder(), self.format());
            block::put(self.out, block::ENTERS, |out| {
                for &id in enters {
                    let start = out.len();
                    encoder.enter(id, self.world.home(id, self.zone).get(id), self.view.viewer(), format, out);
                    self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, out.len() - start)));
                }
            });
        }
    }

    /// For entities that the client has had since a tick, or that have just entered.
    #[inline(never)]
    fn put_parents(&mut self, ids: &[NetId], since: Option<Tick>) {
        let (encoder, format) = (self.world.encoder(), self.format());
        block::put(self.out, block::PARENTS, |out| {
            for &id in ids {
                let start = out.len();
                encoder.parent(self.world.home(id, self.zone).history(id), since, format, out);
                self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, out.len() - start)));
            }
        });
    }

    fn put_team_records(&mut self, records: &[(NetId, ChangedFields)]) {
        block::put(self.out, block::TEAM, |out| {
            for &(id, fields) in records {
                let (start, replica) = (out.len(), self.world.home(id, self.zone).get(id));
                self.world.encoder().team_record(id, replica, fields, self.view.viewer(), out);
                self.scratch.tally.iter_mut().for_each(|tally| tally.push((id, out.len() - start)));
            }
        });
    }

    /// Appends a block with the changes after tick `since` of everything that is now in an outer ring. It follows the
    /// enters, since it may repeat what one of them has just said.
    #[inline(never)]
    pub(super) fn put_ring(&mut self, zone: &Zone, ring: usize, since: Tick) {
        self.put_update_block(since, |selector| selector.put_ring_records(zone, ring, since));
    }

    fn put_ring_records(&mut self, zone: &Zone, ring: usize, since: Tick) {
        match zone.sorted().find(self.spec.reading(since, self.world.tick)).filter(|_| self.can_copy()) {
            Some(changes) => self.scan(Task::CopyRing(ring), zone, [changes]),
            None => {
                let pages = since.after_until(self.world.tick).map(|tick| zone.sorted().of_tick(tick));
                self.scan(Task::NoteRing(ring), zone, pages);
                // A child's entry is where its root was then.
                let noted = &mut self.scratch.noted;
                for index in (0..noted.len()).take_while(|_| zone.replicas().has_families()) {
                    zone.replicas().add_changed_descendants(noted[index], since, noted);
                }
                sort_and_dedup(&mut self.scratch.noted);
                while let Some(id) = self.scratch.noted.pop() {
                    let part = self.held(&self.holding(Moment::After), zone.replicas().now(id)).map(|it| it.part);
                    if part == Some(Part::Ring(ring)) {
                        self.put_update(id, since);
                    }
                }
            }
        }
    }
}
