//! Field writes. Values are staged first, so that a write with one bad value changes nothing.

use std::any::{TypeId, type_name};
use std::ops::Range;

use kenning_wire::blend::{self, Components};
use kenning_wire::codec::{Decoded, Reader, require};
use kenning_wire::field_type::{FieldType, max_width};
use kenning_wire::typed::{Archetype, FieldValue};
use kenning_wire::value::{self, Value, ValueError};

use super::{Record, Store};
use crate::base::error::WriteError;
use crate::base::memory::{Stage, are_equal};
use crate::base::{Entity, Slot};
use crate::delta::targets;
use crate::schema::rules::{FieldRules, has_fields};

#[derive(Default)]
pub(super) struct Staged {
    bytes: Vec<u8>,
    fields: Vec<(usize, Range<usize>)>,
}

impl Staged {
    pub(super) fn values(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.fields.iter().map(|(field, range)| (*field, &self.bytes[range.clone()]))
    }
}

/// Whether the `old` value may stand for a `new` one, which is not rounded: that could make it seem nearer than it is.
#[inline(always)]
fn is_tolerable(field: &FieldRules, old: &[u8], new: impl FnOnce() -> Option<Components>) -> bool {
    let Some((blend, tolerance)) = field.tolerance else { return false };
    let Some((old, new)) = value::decode_components(old, &field.field_type).zip(new()) else { return false };
    blend.distance(old, new) <= tolerance
}

impl Store {
    pub fn archetype_named(&self, name: &str) -> Result<u16, WriteError> {
        self.rules.archetype_named(name).ok_or_else(|| WriteError::UnknownArchetype(name.to_owned()))
    }

    /// The archetype that `A` stands for.
    #[inline]
    pub fn archetype_of<A: Archetype>(&mut self) -> Result<u16, WriteError> {
        match self.last_rust_type {
            Some((rust_type, archetype)) if rust_type == TypeId::of::<A>() => Ok(archetype),
            _ => self.look_up::<A>().inspect(|&archetype| self.last_rust_type = Some((TypeId::of::<A>(), archetype))),
        }
    }

    fn look_up<A: Archetype>(&mut self) -> Result<u16, WriteError> {
        if let Some(&archetype) = self.rust_types.get(&TypeId::of::<A>()) {
            return Ok(archetype);
        }
        let archetype = self.archetype_named(A::NAME)?;
        if !has_fields(&self.rules.archetype(archetype).fields, &A::declaration().fields) {
            return Err(WriteError::WrongType { subject: self.subject(None, archetype), rust_type: type_name::<A>() });
        }
        self.rust_types.insert(TypeId::of::<A>(), archetype);
        Ok(archetype)
    }

    /// The entity's archetype, if `A` stands for it.
    #[inline]
    pub fn require_type<A: Archetype>(&mut self, entity: Entity) -> Result<u16, WriteError> {
        let archetype = self.own_record(entity)?.archetype();
        if self.archetype_of::<A>()? != archetype {
            let subject = self.subject(Some(entity), archetype);
            return Err(WriteError::WrongType { subject, rust_type: type_name::<A>() });
        }
        Ok(archetype)
    }

    pub fn field_named(&self, entity: Option<Entity>, archetype: u16, name: &str) -> Result<usize, WriteError> {
        let unknown = || WriteError::UnknownField { subject: self.subject(entity, archetype), field: name.to_owned() };
        self.rules.archetype(archetype).field_named(name).ok_or_else(unknown)
    }

    /// Stages the given fields of a live entity, or of a new one, in place of whatever was staged before.
    #[inline]
    pub fn stage(
        &mut self,
        entity: Option<Entity>,
        archetype: u16,
        fields: Range<usize>,
        encode: impl Fn(usize, &FieldType, &mut Vec<u8>) -> Result<(), ValueError>,
    ) -> Result<(), WriteError> {
        self.unstage();
        fields.into_iter().try_for_each(|field| {
            self.stage_one(entity, archetype, field, |field_type, out| encode(field, field_type, out))
        })
    }

    pub fn stage_struct<A: Archetype>(
        &mut self,
        entity: Option<Entity>,
        archetype: u16,
        value: &A,
    ) -> Result<(), WriteError> {
        let fields = 0..self.rules.archetype(archetype).fields.len();
        self.stage(entity, archetype, fields, |field, field_type, out| value.encode_field(field, field_type, out))
    }

    pub fn stage_values(
        &mut self,
        entity: Option<Entity>,
        archetype: u16,
        values: &[(&str, Value)],
    ) -> Result<(), WriteError> {
        self.unstage();
        values.iter().try_for_each(|(name, value)| {
            let field = self.field_named(entity, archetype, name)?;
            self.stage_one(entity, archetype, field, |field_type, out| value::encode(value, field_type, out))
        })
    }

    /// Stages the fields that have a bit in `fields`, as another node of a mesh encoded them.
    pub fn stage_encoded(&mut self, archetype: u16, fields: u64, reader: &mut Reader<'_>) -> Decoded<()> {
        self.unstage();
        let declared = self.rules.archetype(archetype).fields.iter().enumerate();
        for (index, field) in declared.filter(|(index, _)| fields >> index & 1 != 0) {
            let (rest, start) = (reader.rest(), self.staged.bytes.len());
            value::decode(reader, &field.field_type)?;
            let bytes = reader.read_since(rest);
            require(bytes.len() <= max_width(&field.field_type), "a value is longer than its type allows")?;
            self.staged.bytes.extend_from_slice(bytes);
            self.staged.fields.push((index, start..self.staged.bytes.len()));
        }
        Ok(())
    }

    #[inline]
    fn unstage(&mut self) {
        self.staged.bytes.clear();
        self.staged.fields.clear();
    }

    #[inline]
    fn stage_one(
        &mut self,
        entity: Option<Entity>,
        archetype: u16,
        index: usize,
        encode: impl Fn(&FieldType, &mut Vec<u8>) -> Result<(), ValueError>,
    ) -> Result<(), WriteError> {
        let field = &self.rules.archetype(archetype).fields[index];
        let start = self.staged.bytes.len();
        let mut checked = encode(&field.field_type, &mut self.staged.bytes);
        let bytes = &self.staged.bytes[start..];
        if checked.is_ok() && field.targets.is_some() {
            // A reference whose target has died may be written back as it is, as a whole struct's update does.
            if entity
                .and_then(|it| self.entities.get(it))
                .is_none_or(|record| self.fields(record).bytes(index) != bytes)
            {
                checked = self.check_references(field, bytes, false);
            }
        }
        if let Err(cause) = checked {
            let (subject, field) = (self.subject(entity, archetype), field.name.clone());
            return Err(WriteError::Value { subject, field, cause: cause.into() });
        }
        if let Some(record) = entity.filter(|_| field.tolerance.is_some()).and_then(|it| self.entities.get(it)) {
            let old = self.tables[usize::from(archetype)].get(record.field_row(), index);
            let (end, bytes) = (self.staged.bytes.len(), &mut self.staged.bytes);
            let exact =
                || encode(&blend::exact_type(&field.field_type), bytes).ok().map(|()| blend::read_exact(&bytes[end..]));
            if is_tolerable(field, old, exact) {
                bytes.truncate(start);
                bytes.extend_from_slice(old);
            } else {
                bytes.truncate(end);
            }
        }
        self.staged.fields.push((index, start..self.staged.bytes.len()));
        Ok(())
    }

    /// Checks the targets of an encoded value, if it has references.
    pub fn check_references(&self, field: &FieldRules, bytes: &[u8], may_be_gone: bool) -> Result<(), ValueError> {
        let Some(allowed) = &field.targets else { return Ok(()) };
        for (_, target) in targets(field, bytes) {
            match self.entities.get(target) {
                // In a mesh, its target may be on another worker.
                None if !may_be_gone && !self.is_partial() => return Err(ValueError::StaleReference),
                Some(target) if !allowed.is_empty() && !allowed.contains(&target.archetype()) => {
                    return Err(ValueError::WrongTarget(self.rules.archetype(target.archetype()).name.clone()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Starts loading part of what writing to an entity will read.
    #[inline(always)]
    pub fn prefetch(&self, entity: Entity, stage: Stage) {
        match stage {
            Stage::Directory => self.entities.prefetch(entity.first_slot()),
            Stage::Contents => {
                if let Some(record) = self.entities.get(entity) {
                    self.tables[usize::from(record.archetype())].prefetch(record.field_row());
                }
            }
        }
    }

    /// Writes one field of an entity. One that decides nothing and names no entity needs no staging.
    #[inline(always)]
    pub fn set_field<A: Archetype>(
        &mut self,
        entity: Entity,
        index: usize,
        value: &impl FieldValue,
    ) -> Result<(), WriteError> {
        let is_an_a = |it: &Record| self.last_rust_type == Some((TypeId::of::<A>(), it.archetype())) && !it.is_copy();
        if let Some((slot, &record)) = self.entities.find(entity).filter(|(_, record)| is_an_a(record)) {
            let (archetype, table) =
                (self.rules.archetype(record.archetype()), &mut self.tables[usize::from(record.archetype())]);
            let (field, bytes) = (&archetype.fields[index], &mut self.staged.bytes);
            bytes.clear();
            if archetype.deciding_fields >> index & 1 == 0
                && field.targets.is_none()
                && value.encode(&field.field_type, bytes).is_ok()
            {
                let old = table.get(record.field_row(), index);
                if !are_equal(old, bytes) && !is_tolerable(field, old, || Some(blend::components(&value.to_value()))) {
                    self.journal.overwrite(slot, &mut self.entities, index, old);
                    table.set(record.field_row(), index, bytes);
                }
                return Ok(());
            }
        }
        self.stage_and_commit::<A>(entity, index, |field_type, out| value.encode(field_type, out))
    }

    #[inline(never)]
    fn stage_and_commit<A: Archetype>(
        &mut self,
        entity: Entity,
        index: usize,
        encode: impl Fn(&FieldType, &mut Vec<u8>) -> Result<(), ValueError>,
    ) -> Result<(), WriteError> {
        let archetype = self.require_type::<A>(entity)?;
        self.unstage();
        self.stage_one(Some(entity), archetype, index, encode)?;
        self.commit(self.entities.slot(entity));
        Ok(())
    }

    /// Writes what is staged to a live entity.
    #[inline]
    pub fn commit(&mut self, slot: Slot) {
        let record = &self.entities[slot];
        let (archetype, row) = (record.archetype(), record.field_row());
        let table = &self.tables[usize::from(archetype)];
        let differing = self.staged.values().filter(|&(field, bytes)| !are_equal(table.get(row, field), bytes));
        let differing: u64 = differing.fold(0, |fields, (field, _)| fields | 1 << field);
        let declared = self.rules.archetype(archetype);
        let (regroups, guarded) = (differing & declared.deciding_fields != 0, differing & declared.guarded_fields);
        let may_hide = regroups && declared.is_masked();
        if regroups {
            self.index_groups(slot, false);
        }
        if guarded != 0 {
            self.note_writes(slot, guarded);
            self.index_referrer(slot, guarded, false);
        }
        may_hide.then(|| self.note_exposure(slot));
        let table = &mut self.tables[usize::from(archetype)];
        for (field, bytes) in self.staged.values().filter(|&(field, _)| differing >> field & 1 != 0) {
            self.journal.overwrite(slot, &mut self.entities, field, table.get(row, field));
            table.set(row, field, bytes);
        }
        if guarded != 0 {
            self.index_referrer(slot, guarded, true);
        }
        if regroups {
            self.index_groups(slot, true);
        }
    }
}
