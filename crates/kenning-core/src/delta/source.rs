//! What a replicator may read of its authority, besides what changed: field values, exact positions and realms.

use std::ops::Range;

use kenning_wire::codec::Reader;
use kenning_wire::pose::Pose;
use kenning_wire::value::{self, Reference, Value};
use slotmap::SlotMap;
use smallvec::SmallVec;

use super::Lights;
use crate::base::{Entity, FieldRow, FieldTable, GroupKey, Lineage, MoverRow, RealmKey, Slot, Visibility};
use crate::schema::rules::{ArchetypeRules, FieldRules, RealmRules, Rules};

#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub rules: &'a Rules,
    /// The open ones.
    pub realms: &'a SlotMap<RealmKey, RealmRules>,
    /// By archetype.
    pub tables: &'a [FieldTable],
    pub lookups: &'a dyn Lookups,
}

/// The lookups that depend on how the authority keeps its entities.
pub(crate) trait Lookups: Sync {
    /// A live entity.
    fn find(&self, entity: Entity) -> Option<Found>;

    /// Whether the entity in a slot has come to its realm, or to life, since the last tick.
    fn is_new(&self, slot: Slot) -> bool;

    /// The entity in a slot, if that is in use.
    fn entity(&self, slot: Slot) -> Option<Entity>;

    /// The exact position of an entity that has one.
    fn position(&self, slot: Slot) -> [f64; 3];

    /// The exact offset of a child.
    fn offset(&self, slot: Slot) -> Option<[f64; 3]>;

    /// The realm and exact position of a live entity that has them. It is quicker when `hint` is from the last call.
    fn follow(&self, entity: Entity, hint: &mut MoverHint) -> Option<(RealmKey, [f64; 3])>;

    /// Starts loading what `follow` will read.
    fn prefetch(&self, entity: Entity, hint: MoverHint);

    /// How many entities are in an open realm.
    fn population(&self, realm: RealmKey) -> usize;

    fn realm_named(&self, name: &str) -> Option<RealmKey>;

    /// The realm that was added first, which the regions of positionless entities are in.
    fn first_realm(&self) -> Option<RealmKey>;

    /// One that closed in this tick still has its place in the tree.
    fn parent(&self, realm: RealmKey) -> Option<RealmKey>;

    /// For a watched realm with fog.
    fn lights(&self, realm: RealmKey) -> Option<&Lights>;

    /// That of a live entity.
    fn lineage(&self, entity: Entity) -> Option<Lineage>;

    /// Visits each entity with a guarded field that names `target` or a descendant of it.
    fn visit_referrers(&self, target: Entity, visit: &mut dyn FnMut(Entity));
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Found {
    pub slot: Slot,
    pub row: FieldRow,
    /// `None` for a positionless entity.
    pub realm: Option<RealmKey>,
    pub archetype: u16,
}

/// Where a mover was last found: its realm, its archetype and its row.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MoverHint(pub Option<(RealmKey, u16, MoverRow)>);

impl<'a> Source<'a> {
    #[inline]
    pub fn fields(&self, archetype: u16, row: FieldRow) -> Fields<'a> {
        Fields::of(self.rules, self.tables, archetype, row)
    }

    /// What a session must see to be shown a guarded field's reference to `target`.
    pub fn lineage_in(&self, field: &FieldRules, target: Entity) -> Lineage {
        field.shown_to(target, || self.lookups.lineage(target))
    }
}

pub(crate) const LIGHT_BYTES: usize = 5;

/// What a light column has, for [`Fields::light`] to give this.
pub(crate) fn encode_light(light: Option<u32>) -> [u8; LIGHT_BYTES] {
    let [a, b, c, d] = light.unwrap_or(0).to_le_bytes();
    [a, b, c, d, light.is_some().into()]
}

/// One entity's fields.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    pub archetype: &'a ArchetypeRules,
    table: &'a FieldTable,
    row: FieldRow,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn of(rules: &'a Rules, tables: &'a [FieldTable], archetype: u16, row: FieldRow) -> Self {
        Self { archetype: rules.archetype(archetype), table: &tables[usize::from(archetype)], row }
    }

    #[inline]
    pub fn bytes(self, field: usize) -> &'a [u8] {
        self.table.get(self.row, field)
    }

    #[inline]
    pub fn put(self, field: usize, out: &mut Vec<u8>) {
        self.table.put(self.row, field, out);
    }

    pub fn value(self, field: usize) -> Value {
        value::decode(&mut Reader::new(self.bytes(field)), &self.archetype.fields[field].field_type)
            .expect("we encoded it")
    }

    /// A mask or a key, as 64 bits.
    pub fn integer(self, field: usize) -> u64 {
        match self.value(field) {
            Value::UInt(bits) => bits,
            Value::Int(signed) => signed as u64,
            _ => unreachable!("masks and keys are checked to be integers"),
        }
    }

    /// By its own facing alone.
    pub fn rotation(self) -> [f64; 4] {
        self.archetype.facing.map_or(Pose::UNTURNED, |(field, facing)| {
            let value = value::decode_components(self.bytes(field), &self.archetype.fields[field].field_type);
            facing.rotation(value.expect("we encoded it"))
        })
    }

    pub fn team(self) -> u32 {
        self.archetype.team_field.map_or(0, |field| self.integer(field) as u32)
    }

    /// The teams that light its tile, if fog can hide it where it is.
    pub fn light(self) -> Option<u32> {
        let [teams @ .., is_foggy]: [u8; LIGHT_BYTES] = *self.bytes(self.archetype.light_column?).first_chunk()?;
        (is_foggy != 0).then_some(u32::from_le_bytes(teams))
    }

    pub fn tags(self) -> u32 {
        self.archetype.mask_field.map_or(0, |field| self.integer(field) as u32)
    }

    pub fn visibility(self) -> Visibility {
        Visibility::new(self.tags(), self.light().map(|teams| teams | self.team()))
    }

    /// The groups that it is a member of.
    pub fn groups(self) -> impl Iterator<Item = GroupKey> + use<'a> {
        let keys =
            self.archetype.memberships.iter().map(move |&(set, field)| GroupKey { set, key: self.integer(field) });
        keys.filter(|group| group.key != 0)
    }
}

/// Where each reference is in an encoded value, and what it names. Empty ones are left out.
pub(crate) fn targets(field: &FieldRules, bytes: &[u8]) -> smallvec::IntoIter<[(Range<usize>, Entity); 8]> {
    let mut targets = SmallVec::new();
    value::for_each_reference(&field.field_type, bytes, |at, reference| {
        targets.extend((reference != Reference::NONE).then(|| (at, Entity::named_by(reference))));
    });
    targets.into_iter()
}
