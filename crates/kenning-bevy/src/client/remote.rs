//! The connection, as a resource.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::{Entity, Resource, World};
use foldhash::HashMap;
use kenning_client::{ClientConfig, ClientEvent};
use kenning_net::{Connection, NetError};
use kenning_wire::value::{Reference, Value};

use super::{Types, mirror};

/// The server that the app is connected to. It dereferences to its [`Connection`], for the store and for sending. Leave the
/// polling to the plugin.
///
/// Removing it says goodbye, and the next [`Receive`](crate::Receive) despawns the mirrored entities.
#[derive(Resource, Debug)]
pub struct Remote {
    pub(super) connection: Connection,
    /// By network id.
    pub(super) mirrors: HashMap<u32, Slot>,
}

#[derive(Debug)]
pub struct Slot {
    pub entity: Entity,
    /// A bit for each field, in catalog order, that has changed since the component was last written.
    pub stale_fields: u64,
    /// The owner's fields as last written, in catalog order, while the session controls it.
    pub owned: Option<Vec<Option<Value>>>,
}

impl Remote {
    /// Starts connecting, as [`Connection::open`] does, and inserts the resource in place of any other. A server that
    /// declares the plugin's archetypes or events otherwise stops the client, with a list of the differences.
    pub fn connect(world: &mut World, url: &str, config: ClientConfig) -> Result<(), NetError> {
        let expectations = world.get_resource::<Types>().into_iter().flat_map(|types| &types.expectations);
        let connection = Connection::open(url, expectations.fold(config, |config, expect| expect(config)))?;
        world.remove_resource::<Self>();
        mirror::despawn_orphans(world);
        world.insert_resource(Self { connection, mirrors: HashMap::default() });
        Ok(())
    }

    /// The entity that a reference names, while it is mirrored.
    pub fn entity(&self, reference: Reference) -> Option<Entity> {
        Some(self.mirrors.get(&self.connection.store().resolve(reference)?.id())?.entity)
    }

    /// Polls the connection, notes what a frame changed, and adds the entities that have left to `gone`.
    pub(super) fn next_event(&mut self, gone: &mut Vec<Entity>) -> Option<ClientEvent> {
        let event = self.connection.poll()?;
        match event {
            ClientEvent::Frame(frame) if !frame.reset => self.note_frame(gone),
            ClientEvent::Frame(_) | ClientEvent::SessionEnded => {
                gone.extend(self.mirrors.drain().map(|(_, slot)| slot.entity));
            }
            _ => {}
        }
        Some(event)
    }

    fn note_frame(&mut self, gone: &mut Vec<Entity>) {
        let store = self.connection.store();
        for table in store.tables() {
            gone.extend(table.left().iter().filter_map(|id| self.mirrors.remove(id)).map(|slot| slot.entity));
            for &id in table.updated() {
                if let Some((slot, held)) = self.mirrors.get_mut(&id).zip(store.entity(id)) {
                    let changed = (0..table.info().fields.len()).filter(|&field| held.changed(field));
                    slot.stale_fields = changed.fold(slot.stale_fields, |stale, field| stale | 1 << field);
                }
            }
        }
    }
}

impl Deref for Remote {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Remote {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}
