//! Writes from other threads.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::{Value, widen};

use super::Server;
use crate::base::error::WriteError;
use crate::base::{Entity, RealmId};
use crate::session::ServerEvent;

type Write = Box<dyn FnOnce(&mut Server) -> Result<(), WriteError> + Send>;

pub(super) struct WriteQueue {
    writes: Arc<Mutex<Vec<Write>>>,
    limit: usize,
}

impl WriteQueue {
    pub fn new(limit: usize) -> Self {
        Self { writes: Arc::default(), limit }
    }
}

/// Writes to a server from any thread. They are made at the start of its next tick, in the order in which they were
/// queued, and one that fails then is reported as [`ServerEvent::WriteFailed`].
///
/// A method fails at once only if the queue is at its limit or the server is gone.
#[derive(Clone)]
pub struct Writer {
    writes: Weak<Mutex<Vec<Write>>>,
    limit: usize,
}

/// An entity that a [`Writer`] has been asked to spawn.
#[derive(Clone, Debug, Default)]
pub struct PendingEntity(Arc<OnceLock<Entity>>);

impl PendingEntity {
    /// The entity, once it has been spawned. That is so inside any write that was queued after the spawn.
    pub fn get(&self) -> Option<Entity> {
        self.0.get().copied()
    }
}

impl Server {
    /// A handle through which other threads can write.
    pub fn writer(&self) -> Writer {
        Writer { writes: Arc::downgrade(&self.queued_writes.writes), limit: self.queued_writes.limit }
    }

    pub(super) fn apply_queued_writes(&mut self) {
        let writes = std::mem::take(&mut *self.queued_writes.writes.lock().unwrap_or_else(PoisonError::into_inner));
        for write in writes {
            match write(self) {
                Ok(()) => {}
                Err(error) if self.clients.get().roster().is_backlogged() => {
                    tracing::warn!(%error, "a queued write failed")
                }
                Err(error) => self.clients.get_mut().roster_mut().push(ServerEvent::WriteFailed(error)),
            }
        }
    }
}

impl Writer {
    /// Queues any writes. No tick comes between them.
    pub fn write(
        &self,
        write: impl FnOnce(&mut Server) -> Result<(), WriteError> + Send + 'static,
    ) -> Result<(), WriteError> {
        let (write, writes) = (Box::new(write), self.writes.upgrade().ok_or(WriteError::ServerGone)?);
        let mut writes = writes.lock().unwrap_or_else(PoisonError::into_inner);
        if writes.len() >= self.limit {
            return Err(WriteError::Full { what: "writes waiting for a tick", limit: self.limit });
        }
        writes.push(write);
        Ok(())
    }

    /// Queues [`Server::spawn`].
    pub fn spawn<A: Archetype + Send>(
        &self,
        realm: impl Into<Option<RealmId>>,
        value: A,
    ) -> Result<PendingEntity, WriteError> {
        let (realm, pending) = (realm.into(), PendingEntity::default());
        let spawned = pending.0.clone();
        self.write(move |server| server.spawn(realm, &value).map(|entity| _ = spawned.set(entity)))?;
        Ok(pending)
    }

    /// Queues [`Server::despawn`].
    pub fn despawn(&self, entity: Entity) -> Result<(), WriteError> {
        self.write(move |server| server.despawn(entity))
    }

    /// Queues [`Server::set`].
    pub fn set<A: Archetype, T: FieldValue + Send + 'static>(
        &self,
        entity: Entity,
        field: Field<A, T>,
        value: T,
    ) -> Result<(), WriteError> {
        self.write(move |server| server.set(entity, field, value))
    }

    /// Queues [`Server::set_values`] for one field.
    pub fn set_value(
        &self,
        entity: Entity,
        field: impl Into<String>,
        value: impl Into<Value>,
    ) -> Result<(), WriteError> {
        let (field, value) = (field.into(), value.into());
        self.write(move |server| server.set_values(entity, &[(&field, value)]))
    }

    /// Queues [`Server::set_position`].
    pub fn set_position<T: Into<f64> + Copy, const N: usize>(
        &self,
        entity: Entity,
        point: impl Into<[T; N]>,
    ) -> Result<(), WriteError> {
        let point = widen(point);
        self.write(move |server| server.set_position(entity, point))
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}
