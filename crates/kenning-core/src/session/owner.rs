//! The Owner block: what only the session that controls an entity is told.

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::exact::{ATTACHED, ExactPosition};
use kenning_wire::input::AppliedInput;
use smallvec::SmallVec;

use super::pieces::LONGEST_OWNER_STATE;
use crate::base::{Entity, FieldRow, NetId, Tick, Viewer};
use crate::interest::{Steering, View};
use crate::replica::{ChangedFields, Replica, World};

const ALL: ChangedFields = ChangedFields { fields: u64::MAX, since: None };

#[derive(Clone, Copy, Debug, PartialEq)]
struct Owned {
    entity: Entity,
    /// Its place among those that the session controls, some of which may be gone.
    rank: u8,
    archetype: u16,
    row: FieldRow,
    /// Its network id and exact position, if it is in the session's realm.
    place: Option<(NetId, ExactPosition)>,
    /// Its parent and its exact offset, if the session holds them.
    attachment: Option<(NetId, ExactPosition)>,
}

impl Owned {
    /// `id` is the entity's in the session's realm.
    #[inline(always)]
    fn find(
        (entity, rank): (Entity, u8),
        id: Option<NetId>,
        world: &World<'_>,
        steering: &Steering,
        view: &View,
    ) -> Option<Self> {
        let Some((id, zone)) = id.zip(world.zone(view.realm())) else {
            let found = world.find(entity)?;
            return Some(Self {
                entity,
                rank,
                archetype: found.archetype,
                row: found.row,
                place: None,
                attachment: None,
            });
        };
        let replica @ &Replica { slot, archetype, field_row: row, .. } = zone.replicas().get(id);
        let parent = replica.parent().filter(|_| view.holds(id, zone.replicas(), world));
        let offset = || Some(ExactPosition::new(world.source.lookups.offset(slot)?, zone.metric().axes));
        let followed = steering.point.filter(|_| steering.leader(world.source) == Some(entity));
        let position = followed.unwrap_or_else(|| world.source.lookups.position(slot));
        Some(Self {
            entity,
            rank,
            archetype,
            row,
            place: Some((id, ExactPosition::new(position, zone.metric().axes))),
            attachment: parent.and_then(|parent| Some((parent, offset()?))),
        })
    }

    /// What only an Owner block can change.
    #[inline]
    fn identity(&self) -> (Entity, [Option<NetId>; 2]) {
        (self.entity, [self.place, self.attachment].map(|it| Some(it?.0)))
    }

    /// Its position and its offset as they were in `old`, each with what it is now.
    #[inline]
    fn steps_from(&self, old: &Self) -> impl Iterator<Item = [ExactPosition; 2]> + use<> {
        [old.place.zip(self.place), old.attachment.zip(self.attachment)]
            .into_iter()
            .flatten()
            .map(|(old, new)| [old.1, new.1])
    }
}

type AllOwned = SmallVec<[Owned; 1]>;

/// Some of the owner's fields, a bit each.
#[derive(Clone, Debug, Default)]
struct Changed {
    /// Whether it is all of them, of every entity.
    is_all: bool,
    /// By rank, up to the last that has any.
    each: SmallVec<[u64; 1]>,
    /// The tick before the first of them changed, or 0 if the client may have a value that the log does not.
    since: Option<Tick>,
}

impl Changed {
    #[inline]
    fn of(&self, owned: &Owned) -> ChangedFields {
        let fields = self.each.get(usize::from(owned.rank)).copied().unwrap_or(0);
        if self.is_all { ALL } else { ChangedFields { fields, since: self.since.filter(|&it| it != Tick(0)) } }
    }

    #[inline]
    fn has_any_of(&self, all: &[Owned]) -> bool {
        (self.is_all || !self.each.is_empty()) && all.iter().any(|owned| self.of(owned).fields != 0)
    }

    fn add(&mut self, rank: usize, fields: u64, since: Option<Tick>) {
        self.since = self.since.into_iter().chain(since).min();
        self.each.resize(self.each.len().max(rank + 1), 0);
        self.each[rank] |= fields;
    }

    fn add_all(&mut self, more: &Self) {
        self.is_all |= more.is_all;
        more.each.iter().enumerate().for_each(|(rank, &fields)| self.add(rank, fields, more.since));
    }

    #[inline]
    fn clear(&mut self) {
        (self.is_all, self.since) = (false, None);
        self.each.clear();
    }
}

#[derive(Debug, Default)]
pub(super) struct Owner {
    /// The sequence up to which every command has its outcome.
    pub last_settled: u64,
    pub told_settled: u64,
    /// The last that was applied. Its number never falls.
    input: AppliedInput,
    told_input: u64,
    changed: Changed,
    told: AllOwned,
    is_in_doubt: bool,
}

/// The owner state that datagrams have carried, and that the client may lack.
#[derive(Debug, Default)]
pub(super) struct Unconfirmed {
    /// The tick in which it last changed, and the fields that have.
    since: Option<Tick>,
    fields: Changed,
    /// The last frame with an Owner block or a Refusal, which must come first.
    pub needs: Tick,
}

impl Unconfirmed {
    /// Notes that the datagrams of a tick have all come.
    pub fn confirm(&mut self, tick: Tick) {
        if self.since.take_if(|since| *since <= tick).is_some() {
            self.fields.clear();
        }
    }
}

impl Owner {
    /// Notes that the client's copy of some fields may be out of date.
    pub fn mark_changed(
        &mut self,
        entity: Entity,
        ChangedFields { fields, since }: ChangedFields,
        steering: &Steering,
    ) {
        steering
            .all_controlled()
            .position(|it| it == entity)
            .into_iter()
            .for_each(|rank| self.changed.add(rank, fields, since.or(Some(Tick(0)))));
    }

    pub fn mark_all_changed(&mut self) {
        self.changed.is_all = true;
    }

    /// Notes the references that the session has come to be shown, or ceased to be.
    pub fn mark_differences(&mut self, viewers: [Viewer<'_>; 2], steering: &Steering, world: &World<'_>) {
        for (rank, found) in
            steering.all_controlled().enumerate().filter_map(|(rank, it)| Some((rank, world.find(it)?)))
        {
            let fields = world.source.fields(found.archetype, found.row);
            self.changed.add(rank, fields.archetype.owner_fields(world.encoder().differences(fields, viewers)), None);
        }
    }

    pub fn apply_input(&mut self, input: AppliedInput) {
        if input.number > self.input.number {
            self.input = input;
        }
    }

    /// Has the next block be a whole one, for a client that may have missed datagrams.
    pub fn restate(&mut self) {
        (self.changed.is_all, self.is_in_doubt) = (true, true);
    }

    /// Appends the block, if it would say anything new.
    #[inline]
    pub fn put(&mut self, world: &World<'_>, steering: &Steering, view: &View, is_reset: bool, out: &mut Vec<u8>) {
        if is_reset {
            self.told.clear();
            (self.told_settled, self.told_input, self.is_in_doubt) = (0, 0, false);
        }
        let owned = find_owned(world, steering, view);
        if !self.has_news(&owned) && !self.is_in_doubt {
            return;
        }
        let is_plain = !is_reset && !self.is_in_doubt && !self.changed.has_any_of(&owned);
        match self.last_settled.checked_sub(self.told_settled).filter(|_| is_plain && can_step(&self.told, &owned)) {
            Some(settled) => block::put(out, block::OWNER_STEP, |out| {
                out.var(settled);
                self.put_input(self.told_input, world, out);
                if owned != self.told {
                    let steps = self.told.iter().zip(&owned).flat_map(|(old, new)| new.steps_from(old));
                    steps.for_each(|[from, to]| to.put_step(from, out));
                }
            }),
            None => self.put_whole(&owned, world, view, out),
        }
        self.mark_told(owned);
    }

    /// The same where there are datagrams. Each has the block in `state` until one is known to have come. Whose state it is
    /// goes on the stream.
    pub fn put_unconfirmed(
        &mut self,
        (world, steering, view): (&World<'_>, &Steering, &View),
        unconfirmed: &mut Unconfirmed,
        state: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) {
        let owned = find_owned(world, steering, view);
        if self.has_news(&owned) {
            unconfirmed.since = Some(world.tick);
            unconfirmed.fields.add_all(&self.changed);
        }
        if unconfirmed.since.is_none() {
            return;
        }
        self.changed.clone_from(&unconfirmed.fields);
        if owned.iter().map(Owned::identity).eq(self.told.iter().map(Owned::identity)) {
            block::put(state, block::OWNER_STATE, |state| {
                state.var(unconfirmed.needs.0);
                state.var(self.last_settled);
                self.put_input(0, world, state);
                owned.iter().for_each(|owned| put_state(owned, self.changed.of(owned), world, view, state));
            });
        }
        if !(1..=LONGEST_OWNER_STATE).contains(&state.len()) {
            state.clear();
            self.put_whole(&owned, world, view, out);
            *unconfirmed = Unconfirmed { needs: world.tick, ..Unconfirmed::default() };
        }
        self.mark_told(owned);
    }

    #[inline]
    fn has_news(&self, owned: &[Owned]) -> bool {
        (self.last_settled, self.input.number) != (self.told_settled, self.told_input)
            || *owned != *self.told
            || self.changed.has_any_of(owned)
    }

    #[inline]
    fn mark_told(&mut self, owned: AllOwned) {
        (self.told, self.told_settled, self.told_input, self.is_in_doubt) =
            (owned, self.last_settled, self.input.number, false);
        self.changed.clear();
    }

    #[inline]
    fn put_input(&self, before: u64, world: &World<'_>, out: &mut Vec<u8>) {
        if world.rules.has_inputs {
            self.input.put(before, out);
        }
    }

    fn put_whole(&self, all: &[Owned], world: &World<'_>, view: &View, out: &mut Vec<u8>) {
        block::put(out, block::OWNER, |out| {
            out.var(self.last_settled);
            self.put_input(0, world, out);
            out.size(all.len());
            for owned in all {
                let is_new = self.told.iter().all(|told| told.entity != owned.entity);
                out.var(owned.entity.reference().serial());
                out.var(owned.archetype);
                out.var(owned.place.map_or(0, |(id, _)| id.0 + 1));
                put_state(owned, if is_new { ALL } else { self.changed.of(owned) }, world, view, out);
            }
        });
    }
}

#[inline(always)]
fn find_owned(world: &World<'_>, steering: &Steering, view: &View) -> AllOwned {
    let first = steering.controlled.and_then(|it| Owned::find((it, 0), view.controlled_id(), world, steering, view));
    let mut all = first.map_or_else(AllOwned::new, |first| AllOwned::from_buf([first]));
    if !steering.also_controlled.is_empty() {
        find_others(world, steering, view, &mut all);
    }
    all
}

#[inline(never)]
fn find_others(world: &World<'_>, steering: &Steering, view: &View, all: &mut AllOwned) {
    for (rank, &entity) in (1..).zip(steering.also_controlled.iter()) {
        all.extend(Owned::find((entity, rank), world.id_in(entity, view.realm()), world, steering, view));
    }
}

/// Its position, and those of its owner's fields that have `changed`.
fn put_state(owned: &Owned, changed: ChangedFields, world: &World<'_>, view: &View, out: &mut Vec<u8>) {
    let form = out.len();
    ExactPosition::put(owned.place.map(|(_, position)| position), out);
    if let Some((parent, offset)) = owned.attachment {
        out[form] |= ATTACHED;
        out.var(parent.0);
        ExactPosition::put(Some(offset), out);
    }
    let archetype = world.rules.archetype(owned.archetype);
    let changed = ChangedFields { fields: changed.fields & archetype.owner_fields(u64::MAX), ..changed };
    let audience = archetype.enter_end..archetype.owner_end;
    world.encoder().changed_fields((owned.archetype, owned.row), audience, changed, view.viewer(), out);
}

/// Whether an Owner step block can say all that differs between them.
#[inline]
fn can_step(old: &[Owned], new: &[Owned]) -> bool {
    let can_step = |(old, new): (&Owned, &Owned)| {
        old.identity() == new.identity() && new.steps_from(old).all(|[from, to]| to.can_step_from(from))
    };
    old.len() == new.len() && old.iter().zip(new).all(can_step) || old == new
}
