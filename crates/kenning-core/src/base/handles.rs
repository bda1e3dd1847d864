//! The generational handles that the application holds. Each fits a `u64`.

use std::fmt;

use kenning_wire::value::{Reference, Value};
use serde::{Deserialize, Serialize};

use super::Slot;

/// An entity. The handle survives a change of realm, and never comes to name another entity.
/// In a mesh it means the same on every worker, and can be serialized to go along with a handover.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Entity(u64);

const SLOT_BITS: u32 = 26;

impl Entity {
    /// No entity has it.
    pub(crate) const NONE: Self = Self(u64::MAX);
    pub(crate) const MAX_SLOTS: usize = 1 << SLOT_BITS;
    /// The handle is also the wire's serial, which has 53 bits.
    pub(crate) const LAST_GENERATION: u32 = (1 << (53 - SLOT_BITS)) - 1;

    pub(crate) fn new(slot: Slot, generation: u32) -> Self {
        Self(u64::from(generation) << SLOT_BITS | u64::from(slot.0))
    }

    /// The handle that a reference has, alive or not.
    #[inline]
    pub(crate) fn named_by(reference: Reference) -> Self {
        Self(reference.serial())
    }

    /// Where it is in the table of the server that spawned it.
    #[inline]
    pub(crate) fn first_slot(self) -> Slot {
        Slot((self.0 % Self::MAX_SLOTS as u64) as u32)
    }

    #[inline]
    pub(crate) fn generation(self) -> u64 {
        self.0 >> SLOT_BITS
    }

    /// The handle whose [reference](Self::reference) has this serial. Any other number gives a stale one.
    #[doc(hidden)]
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits.min(Self::NONE.0 - 1))
    }

    /// The value of a reference field that names this entity.
    pub fn reference(self) -> Reference {
        Reference::from_serial(self.0)
    }
}

impl From<Entity> for Reference {
    fn from(entity: Entity) -> Self {
        entity.reference()
    }
}

impl From<Entity> for Value {
    fn from(entity: Entity) -> Self {
        Self::Reference(entity.reference())
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entity({}v{})", self.first_slot().0, self.generation())
    }
}

slotmap::new_key_type! {
    pub struct RealmKey;
    pub(crate) struct SessionKey;
    pub(crate) struct LinkKey;
}

// Wrapped, so that the library behind the keys is no part of our API.
macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($key:ident);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) $key);

        impl $name {
            /// The handle as a number.
            pub fn to_bits(self) -> u64 {
                slotmap::Key::data(&self.0).as_ffi()
            }

            /// The handle whose [`to_bits`](Self::to_bits) is this. Any other number gives a stale one.
            #[doc(hidden)]
            #[inline]
            pub fn from_bits(bits: u64) -> Self {
                let key = slotmap::KeyData::from_ffi(bits);
                Self(if key.as_ffi() == bits { key.into() } else { $key::default() })
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:?})", stringify!($name), slotmap::Key::data(&self.0))
            }
        }
    )*};
}

handles! {
    /// A realm. Its number is the realm id that clients are sent.
    RealmId(RealmKey);
    /// An admitted client. It stays the same through a resume.
    Session(SessionKey);
    /// One connection, which the transport opened.
    Link(LinkKey);
}
