//! The Owner block: what only the session that controls an entity is told.

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::exact::ExactPosition;
use kenning_wire::input::AppliedInput;

use super::pieces::LONGEST_OWNER_STATE;
use crate::base::{Entity, FieldRow, NetId, Tick};
use crate::interest::{Steering, View};
use crate::replica::{Replica, World};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Owned {
    entity: Entity,
    archetype: u16,
    row: FieldRow,
    /// Its network id and exact position, if it is in the session's realm.
    place: Option<(NetId, ExactPosition)>,
}

#[derive(Debug, Default)]
pub(super) struct Owner {
    /// The sequence up to which every command has its outcome.
    pub last_settled: u64,
    pub told_settled: u64,
    /// The last that was applied. Its number never falls.
    input: AppliedInput,
    told_input: u64,
    /// The owner's fields that have changed, a bit each.
    changed: u64,
    told: Option<Owned>,
    is_in_doubt: bool,
}

/// The owner state that datagrams have carried, and that the client may lack.
#[derive(Debug, Default)]
pub(super) struct Unconfirmed {
    /// The tick in which it last changed, and the fields that have.
    since: Option<Tick>,
    fields: u64,
    /// The last frame with an Owner block or a Refusal, which must come first.
    pub needs: Tick,
}

impl Unconfirmed {
    /// Notes that the datagrams of a tick have all come.
    pub fn confirm(&mut self, tick: Tick) {
        if self.since.take_if(|since| *since <= tick).is_some() {
            self.fields = 0;
        }
    }
}

impl Owner {
    /// Notes that the client's copy of some fields may be out of date.
    pub fn mark_changed(&mut self, fields: u64) {
        self.changed |= fields;
    }

    pub fn apply_input(&mut self, input: AppliedInput) {
        if input.number > self.input.number {
            self.input = input;
        }
    }

    /// Has the next block be a whole one, for a client that may have missed datagrams.
    pub fn restate(&mut self) {
        (self.changed, self.is_in_doubt) = (u64::MAX, true);
    }

    /// Appends the block, if it would say anything new.
    #[inline]
    pub fn put(&mut self, world: &World<'_>, steering: &Steering, view: &View, is_reset: bool, out: &mut Vec<u8>) {
        if is_reset {
            (self.told, self.told_settled, self.told_input, self.is_in_doubt) = (None, 0, 0, false);
        }
        let owned = find_owned(world, steering, view);
        if !self.has_news(owned) && !self.is_in_doubt {
            return;
        }
        let is_plain = !is_reset && !self.is_in_doubt && (self.changed == 0 || owned.is_none());
        match step_between(self.told, owned).filter(|_| is_plain).zip(self.last_settled.checked_sub(self.told_settled))
        {
            Some((positions, settled)) => block::put(out, block::OWNER_STEP, |out| {
                out.var(settled);
                self.put_input(self.told_input, world, out);
                positions.into_iter().for_each(|[from, to]| to.put_step(from, out));
            }),
            None => self.put_whole(owned, world, view, out),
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
        if self.has_news(owned) {
            (unconfirmed.since, unconfirmed.fields) = (Some(world.tick), unconfirmed.fields | self.changed);
        }
        if unconfirmed.since.is_none() {
            return;
        }
        self.changed = unconfirmed.fields;
        let identity = |owned: Option<Owned>| owned.map(|it| (it.entity, it.place.map(|(id, _)| id)));
        if identity(owned) == identity(self.told) {
            block::put(state, block::OWNER_STATE, |state| {
                state.var(unconfirmed.needs.0);
                state.var(self.last_settled);
                self.put_input(0, world, state);
                owned.into_iter().for_each(|owned| put_state(owned, self.changed, world, view, state));
            });
        }
        if !(1..=LONGEST_OWNER_STATE).contains(&state.len()) {
            state.clear();
            self.put_whole(owned, world, view, out);
            *unconfirmed = Unconfirmed { needs: world.tick, ..Unconfirmed::default() };
        }
        self.mark_told(owned);
    }

    #[inline]
    fn has_news(&self, owned: Option<Owned>) -> bool {
        owned != self.told
            || (self.last_settled, self.input.number) != (self.told_settled, self.told_input)
            || self.changed != 0 && owned.is_some()
    }

    #[inline]
    fn mark_told(&mut self, owned: Option<Owned>) {
        (self.told, self.told_settled, self.changed, self.is_in_doubt) = (owned, self.last_settled, 0, false);
        self.told_input = self.input.number;
    }

    #[inline]
    fn put_input(&self, before: u64, world: &World<'_>, out: &mut Vec<u8>) {
        if world.rules.has_inputs {
            self.input.put(before, out);
        }
    }

    fn put_whole(&self, owned: Option<Owned>, world: &World<'_>, view: &View, out: &mut Vec<u8>) {
        let is_new = owned.map(|owned| owned.entity) != self.told.map(|told| told.entity);
        block::put(out, block::OWNER, |out| {
            out.var(self.last_settled);
            self.put_input(0, world, out);
            out.u8(owned.is_some().into());
            let Some(owned) = owned else { return };
            out.var(owned.entity.reference().serial());
            out.var(owned.archetype);
            out.var(owned.place.map_or(0, |(id, _)| id.0 + 1));
            put_state(owned, if is_new { u64::MAX } else { self.changed }, world, view, out);
        });
    }
}

#[inline]
fn find_owned(world: &World<'_>, steering: &Steering, view: &View) -> Option<Owned> {
    let entity = steering.controlled?;
    let Some((id, zone)) = view.controlled_id().zip(world.zone(view.realm())) else {
        return world.find(entity).map(|found| Owned {
            entity,
            archetype: found.archetype,
            row: found.row,
            place: None,
        });
    };
    let &Replica { slot, archetype, field_row: row, .. } = zone.replicas().get(id);
    let followed = steering.point.filter(|_| steering.leader(world.source) == Some(entity));
    let position = followed.unwrap_or_else(|| world.source.lookups.position(slot));
    Some(Owned { entity, archetype, row, place: Some((id, ExactPosition::new(position, zone.metric().axes))) })
}

/// Its position, and those of its owner's fields that have `changed`.
fn put_state(owned: Owned, changed: u64, world: &World<'_>, view: &View, out: &mut Vec<u8>) {
    ExactPosition::put(owned.place.map(|(_, position)| position), out);
    let fields = world.source.fields(owned.archetype, owned.row);
    let (audience, all) =
        (fields.archetype.enter_end..fields.archetype.owner_end, fields.archetype.owner_fields(u64::MAX));
    world.encoder().changed_fields(fields, audience, changed & all, view.mask(), out);
}

/// The positions of the step from `old` to `new`, if an Owner step block can say all that differs between them.
#[inline]
fn step_between(old: Option<Owned>, new: Option<Owned>) -> Option<Option<[ExactPosition; 2]>> {
    if old == new {
        return Some(None);
    }
    let ((old_id, from), (id, to)) = old?.place.zip(new?.place)?;
    (old?.entity == new?.entity && old_id == id && to.can_step_from(from)).then_some(Some([from, to]))
}
