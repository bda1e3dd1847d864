//! What was last pushed of a component, by which one that has only moved is told from one that has changed.

use bevy_ecs::prelude::*;
use kenning_core::RealmId;
use kenning_wire::blend::{Blend, exact_type};
use kenning_wire::catalog::Catalog;
use kenning_wire::field_type::FieldType;
use kenning_wire::typed::Archetype;
use smallvec::SmallVec;

/// So that no large value is kept twice. An entity whose fields come to more is always written whole.
const MAX_BYTES: usize = 256;
/// Comparing is wasted on an entity whose fields keep changing, so it is left out for up to this many pushes.
const LONGEST_WAIT: u8 = 31;

#[derive(Component, Default)]
pub struct Pushed {
    /// `None` if the next write must be whole.
    record: Option<Record>,
    /// The pushes that are left before comparing starts again, and how many there will be after the next difference.
    wait: u8,
    next_wait: u8,
}

struct Record {
    realm: Option<RealmId>,
    fields: SmallVec<[u8; 32]>,
}

impl Pushed {
    /// Counts a push, and says whether to compare it.
    #[inline]
    pub fn is_worth_comparing(&mut self) -> bool {
        let is_due = self.wait == 0;
        self.wait = self.wait.saturating_sub(1);
        is_due
    }

    /// Whether all but the position is known to be as it was. If not, write the value whole, or [`forget`](Self::forget) it.
    pub fn has_only_moved<A: Archetype>(&mut self, realm: Option<RealmId>, value: &A, encoder: &mut Encoder) -> bool {
        let fields = encoder.encode(value);
        if let Some(record) = &self.record {
            if record.realm == realm && Some(&record.fields[..]) == fields {
                self.next_wait = 0;
                return true;
            }
            (self.wait, self.next_wait) = (self.next_wait, LONGEST_WAIT.min(2 * self.next_wait + 1));
        }
        self.record = fields.filter(|_| self.wait == 0).map(|it| Record { realm, fields: SmallVec::from_slice(it) });
        false
    }

    pub fn forget(&mut self) {
        self.record = None;
    }
}

/// Encodes an archetype's fields, for comparing.
pub struct Encoder {
    /// `None` if the schema lacks the archetype.
    types: Option<Vec<FieldType>>,
    bytes: Vec<u8>,
}

impl Encoder {
    pub fn new<A: Archetype>(catalog: &Catalog) -> Self {
        // A tolerance is judged before rounding, so real numbers are compared exactly.
        let compared = |of: &FieldType| if Blend::of(of).is_some() { exact_type(of) } else { of.clone() };
        let info = catalog.archetypes.iter().find(|archetype| archetype.name == A::NAME);
        let types = info.map(|info| info.fields.iter().map(|field| compared(&field.field_type)).collect());
        Self { types, bytes: Vec::new() }
    }

    /// For a value of a type that the server has taken.
    fn encode<A: Archetype>(&mut self, value: &A) -> Option<&[u8]> {
        self.bytes.clear();
        for (index, field_type) in self.types.as_ref()?.iter().enumerate() {
            value.encode_field(index, field_type, &mut self.bytes).ok()?;
        }
        (self.bytes.len() <= MAX_BYTES).then_some(&self.bytes)
    }
}
