//! Group sets.

use std::collections::BTreeSet;

use kenning_wire::catalog::{Selector, SetInfo};
use kenning_wire::codes::{Denial, FIRST_APPLICATION_CODE};
use kenning_wire::field_type::FieldType;

use super::{ArchetypeRules, Blame, Mistakes};
use crate::schema::group::{RegionSource, Requests};
use crate::schema::{Group, Schema};

const MAX_SETS_PER_ARCHETYPE: usize = 4;

#[derive(Clone)]
pub(crate) struct SetRules {
    pub name: String,
    pub selection: Selection,
    signed: bool,
    /// Each member archetype, with its key field.
    members: Vec<(usize, usize)>,
    pub has_positionless_members: bool,
    /// Whether a session's mask can hide one of those.
    pub has_masked_positionless: bool,
}

#[derive(Clone)]
pub(crate) enum Selection {
    Region { leave: f64 },
    Explicit { requests: Requests, deny: BTreeSet<u64>, code: u32 },
    Shared(u64),
}

impl SetRules {
    pub fn is_explicit(&self) -> bool {
        matches!(self.selection, Selection::Explicit { .. })
    }

    pub(super) fn info(&self) -> SetInfo {
        let (selector, requestable) = match self.selection {
            Selection::Region { .. } => (Selector::Region, false),
            Selection::Explicit { requests, .. } => (Selector::Explicit, requests != Requests::None),
            Selection::Shared(_) => (Selector::Shared, false),
        };
        SetInfo::new(&self.name, selector, self.signed, requestable, self.members.clone())
    }
}

pub(super) fn sets(schema: &Schema, archetypes: &mut [ArchetypeRules], mistakes: &mut Mistakes) -> Vec<SetRules> {
    let mut sets = Vec::new();
    for (set, (name, group)) in schema.groups.iter().enumerate() {
        let blame = &mut mistakes.at(&["groups", name]);
        let mut keys = Keys { archetypes, signs: BTreeSet::new() };
        let members: Vec<_> =
            group.members.iter().filter_map(|(archetype, key)| keys.find(archetype, key, blame)).collect();
        blame.require(!group.members.is_empty(), "it has no members: list an archetype and its key field");
        if let Some(source) = &group.region {
            keys.add_region(set as u8, source, blame);
        }
        blame.require(keys.signs.len() <= 1, "some of its key fields are signed and some are not: make them alike");
        let signed = keys.signs.contains(&true);
        members.iter().for_each(|&(archetype, key)| archetypes[archetype].memberships.push((set as u8, key)));
        let positionless = || members.iter().map(|&(index, _)| &archetypes[index]).filter(|it| !it.is_positioned());
        sets.push(SetRules {
            name: name.clone(),
            selection: selection(group, blame),
            signed,
            has_positionless_members: positionless().next().is_some(),
            has_masked_positionless: positionless().any(ArchetypeRules::is_masked),
            members,
        });
    }
    for archetype in archetypes {
        let count = archetype.memberships.len();
        let problem = format!("it is a member of {count} group sets: put it in at most {MAX_SETS_PER_ARCHETYPE}");
        mistakes.at(&["archetypes", &archetype.name]).require(count <= MAX_SETS_PER_ARCHETYPE, problem);
    }
    sets
}

fn selection(group: &Group, blame: &mut Blame<'_>) -> Selection {
    let selectors = [group.region.is_some(), group.explicit.is_some(), group.shared.is_some()];
    let count = selectors.into_iter().filter(|&given| given).count();
    blame.require(count == 1, format!("it has {count} selectors: give it one of `region`, `explicit` and `shared`"));
    blame.require(group.leave.is_none() || group.region.is_some(), "only a region set has `leave`: remove it");
    if let Some(explicit) = &group.explicit {
        let is_ours = explicit.code.is_none_or(|code| code >= FIRST_APPLICATION_CODE);
        blame.require(is_ours, "codes below 100 are the engine's: make `code` 100 or more");
        let deny = explicit.deny.iter().map(|key| key.bits()).collect();
        Selection::Explicit { requests: explicit.requests, deny, code: explicit.code.unwrap_or(Denial::Denied.code()) }
    } else if let Some(key) = group.shared {
        blame.require(key.bits() != 0, "key 0 means no group: share another");
        Selection::Shared(key.bits())
    } else {
        let leave = group.leave.unwrap_or(0.0);
        blame.require_distance("leave", leave);
        Selection::Region { leave }
    }
}

/// Looks up one set's key fields, and notes whether each is signed.
struct Keys<'a> {
    archetypes: &'a mut [ArchetypeRules],
    signs: BTreeSet<bool>,
}

impl Keys<'_> {
    fn find(&mut self, archetype: &str, key: &str, blame: &mut Blame<'_>) -> Option<(usize, usize)> {
        let index = blame.find("archetype", archetype, self.archetypes.iter().map(|archetype| &archetype.name))?;
        let field = self.field(index, key, blame)?;
        match self.archetypes[index].fields[field].field_type {
            FieldType::Int { signed, .. } => _ = self.signs.insert(signed),
            _ => blame.add(format!("the key {key:?} of {archetype:?} is no integer: give it an integer type")),
        }
        Some((index, field))
    }

    fn field(&self, archetype: usize, name: &str, blame: &mut Blame<'_>) -> Option<usize> {
        let archetype = &self.archetypes[archetype];
        blame.find(&format!("{:?} field", archetype.name), name, archetype.fields.iter().map(|field| &field.name))
    }

    fn add_region(&mut self, set: u8, source: &RegionSource, blame: &mut Blame<'_>) {
        let Some((archetype, key)) = self.find(&source.archetype, &source.key, blame) else { return };
        let Some(extent) = self.field(archetype, &source.extent, blame) else { return };
        let archetype = &mut self.archetypes[archetype];
        blame.require(
            matches!(archetype.fields[extent].field_type, FieldType::Box | FieldType::Ball),
            format!(
                "the extent {:?} of {:?} is of another type: make it a box or a ball",
                source.extent, archetype.name
            ),
        );
        archetype.regions.push((set, key, extent));
    }
}
