//! Events in a form that means the same on every node of a mesh. Realms go by their space here.

use kenning_wire::block;
use kenning_wire::codec::{Decoded, Malformed, Put, Reader, require};
use kenning_wire::value;
use serde::{Deserialize, Serialize};

use super::events::Told;
use super::{Authority, Mirror, TickExport};
use crate::base::geometry::is_somewhere;
use crate::base::{Entity, GroupKey, Lineage, RealmId, Session, Visibility};
use crate::delta::{EventSubject, Sighting, Target, content_of};
use crate::schema::Dialect;

/// Who is sent an event.
#[derive(Clone, Debug, PartialEq)]
pub enum Recipients {
    /// One session. Its handle is this node's own, so the bus must name it in another way.
    One(Session),
    /// Whoever a route reaches.
    Many(RelayedRoute),
    /// One session, if a route reaches it. The others have had the event already.
    OneOf(Session, RelayedRoute),
}

/// A route that means the same on every node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RelayedRoute {
    /// Every session.
    Everyone,
    /// Those in a space.
    Realm(u64),
    /// Those in a space or below it.
    Subtree(u64),
    /// A space, and a point in its fine units.
    Near(u64, [i32; 3]),
    /// An entity, and how it was when the event was emitted and at the end of the tick.
    Holders(Entity, Box<[Option<Sighting<u64>>; 2]>),
    /// The session that controls an entity.
    Controller(Entity),
    /// A set's index, a key, and a space unless any will do.
    Group(u8, u64, Option<u64>),
    /// Those whose mask shares a bit with this.
    Mask(u32),
}

/// An encoded event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelayedEvent {
    block: Vec<u8>,
    /// Those of the entities that it is about or names and of their ancestors, each with its parent, as far as its worker
    /// knows. They have no light but their team's.
    pub(super) visibilities: Vec<(Entity, (Visibility, Option<Entity>))>,
    /// Whether it must arrive. The receiver goes by its own catalog.
    #[serde(skip)]
    pub is_reliable: bool,
}

impl RelayedEvent {
    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.block.len() + size_of_val(&self.visibilities[..])
    }

    fn translated(&self, dialect: &Dialect) -> Decoded<Self> {
        require(block_index(&self.block).is_ok(), "an event is not one block")?;
        let (reader, mut block) = (&mut Reader::new(content_of(&self.block)), Vec::new());
        let (index, fields) = dialect.event(reader.var32()? as usize, reader)?.ok_or(Malformed("an unknown event"))?;
        block::put(&mut block, block::EVENT, |out| {
            out.size(index);
            out.raw(&fields);
        });
        Ok(Self { block, ..self.clone() })
    }
}

/// That of a block's event, and its values.
fn block_index(block: &[u8]) -> Decoded<(usize, Reader<'_>)> {
    let mut reader = Reader::new(block);
    let (kind, length) = (reader.u8()?, reader.var32()? as usize);
    require(kind == block::EVENT && length == reader.rest().len(), "an event is not one block")?;
    Ok((reader.var32()? as usize, reader))
}

impl Authority {
    pub(super) fn export_events(&self, export: &mut TickExport) {
        let events = &self.events;
        export.events.extend(events.emitted.iter().map(|event| {
            let last = |entity| self.store.last_visibility_and_parent(entity);
            let subject = match event.target {
                Target::Holders(subject) => Lineage::trace(events.subjects[subject].entity, last),
                Target::Controller(_, place) => Some(events.controlled[place].clone()),
                _ => None,
            };
            let lineages = events.secrets_of(event).iter().map(|secret| &secret.lineage).chain(&subject);
            let visibilities = lineages.flat_map(Lineage::entities).filter_map(|it| Some((it, last(it)?))).collect();
            let relayed =
                RelayedEvent { block: events.block(event).to_vec(), visibilities, is_reliable: event.is_reliable };
            (self.recipients(event.target), relayed)
        }));
    }

    fn recipients(&self, target: Target) -> Option<Recipients> {
        let space = |realm| self.spaces().space(RealmId(realm));
        Some(Recipients::Many(match target {
            Target::Everyone => RelayedRoute::Everyone,
            Target::Session(session) => return Some(Recipients::One(Session(session))),
            Target::Realm(realm) => RelayedRoute::Realm(space(realm)?),
            Target::Subtree(realm) => RelayedRoute::Subtree(space(realm)?),
            Target::Near(realm, at) => RelayedRoute::Near(space(realm)?, at),
            Target::Holders(subject) => {
                let EventSubject { entity, emitted, last, .. } = self.events.subjects[subject].clone();
                RelayedRoute::Holders(entity, [emitted, last].map(|it| it?.rename_realm(space)).into())
            }
            Target::Controller(entity, _) => RelayedRoute::Controller(entity),
            Target::Group(group, None) => RelayedRoute::Group(group.set, group.key, None),
            Target::Group(group, Some(realm)) => RelayedRoute::Group(group.set, group.key, Some(space(realm)?)),
            Target::Mask(mask) => RelayedRoute::Mask(mask),
        }))
    }
}

impl Mirror<'_> {
    /// Emits an event that a worker's application emitted. That worker's word on who may see an entity counts, unless
    /// the entity `is_anothers`. The mirror may be behind, and is never sent the writes that come just before a despawn.
    pub fn emit(
        &mut self,
        recipients: Recipients,
        event: &RelayedEvent,
        dialect: Option<&Dialect>,
        is_anothers: impl Fn(Entity, &Self) -> bool,
    ) -> Decoded<()> {
        let translated = dialect.map(|dialect| event.translated(dialect)).transpose()?;
        let event = translated.as_ref().unwrap_or(event);
        let is_reliable = self.check_event(&event.block)?;
        let (target, only) = match recipients {
            Recipients::One(session) | Recipients::OneOf(session, RelayedRoute::Everyone) => {
                (Some(Target::Session(session.0)), None)
            }
            Recipients::Many(route) => (self.target_of(route, dialect)?, None),
            Recipients::OneOf(session, route) => (self.target_of(route, dialect)?, Some(session.0)),
        };
        let Some(target) = target else { return Ok(()) };
        for &(entity, (visibility, parent)) in &event.visibilities {
            if !is_anothers(entity, self) {
                let told = Told { visibility, parent, light: self.0.light_on(entity).unwrap_or(0) };
                self.0.told.insert((self.0.emitted(), entity), told);
            }
        }
        let start = self.0.events.bytes.len();
        self.0.events.bytes.extend_from_slice(&event.block);
        self.0.add_event(start, is_reliable, target, only);
        Ok(())
    }

    /// `None` for a route to a realm that is not open here.
    fn target_of(&mut self, route: RelayedRoute, dialect: Option<&Dialect>) -> Decoded<Option<Target>> {
        let realm = |space| self.0.store.realms().in_space(space);
        Ok(match route {
            RelayedRoute::Everyone => Some(Target::Everyone),
            RelayedRoute::Realm(space) => realm(space).map(Target::Realm),
            RelayedRoute::Subtree(space) => realm(space).map(Target::Subtree),
            RelayedRoute::Near(space, at) => {
                require(is_somewhere(at), "an event is nowhere")?;
                realm(space).map(|realm| Target::Near(realm, at))
            }
            RelayedRoute::Holders(entity, mut sightings) => {
                for (sighting, dialect) in sightings.iter_mut().flatten().zip(dialect.into_iter().cycle()) {
                    sighting.archetype = dialect.archetype(sighting.archetype).unwrap_or(u16::MAX);
                }
                Some(self.relay_subject(entity, *sightings)?)
            }
            RelayedRoute::Controller(entity) => Some(Target::Controller(entity, 0)),
            RelayedRoute::Group(set, key, space) => {
                require(usize::from(set) < self.0.store.rules().sets.len(), "an event is for an unknown group set")?;
                let within = space.map(realm);
                (within != Some(None)).then(|| Target::Group(GroupKey { set, key }, within.flatten()))
            }
            RelayedRoute::Mask(mask) => Some(Target::Mask(mask)),
        })
    }

    fn relay_subject(&mut self, entity: Entity, sightings: [Option<Sighting<u64>>; 2]) -> Decoded<Target> {
        let is_sound = |it: &Sighting<u64>| {
            usize::from(it.archetype) < self.0.store.rules().archetypes.len()
                && it.place.is_none_or(|(_, at)| is_somewhere(at))
        };
        require(sightings.iter().flatten().all(is_sound), "an event is about no possible entity")?;
        let [emitted, last] =
            sightings.map(|sighting| sighting?.rename_realm(|space| self.0.store.realms().in_space(space)));
        // The mirror knows its past, and may have it even if that worker did not.
        let realm_of = |it: &Sighting| it.place.map(|(realm, _)| realm);
        let emitted = match (emitted, self.0.sight(entity)) {
            (Some(told), Some(here)) if realm_of(&told) == realm_of(&here) => {
                Some(Sighting { settled_in: here.settled_in, ..told })
            }
            (told, here) => told.or(here),
        };
        Ok(self.0.add_subject(EventSubject { entity, emitted, last, visibility: Visibility::ALL }))
    }

    /// Says whether it is reliable.
    fn check_event(&self, block: &[u8]) -> Decoded<bool> {
        let (index, mut reader) = block_index(block)?;
        let event = self.0.store.rules().events.get(index).ok_or(Malformed("an unknown event"))?;
        event.fields.iter().try_for_each(|field| value::decode(&mut reader, &field.field_type).map(drop))?;
        Ok(event.reliable)
    }
}
