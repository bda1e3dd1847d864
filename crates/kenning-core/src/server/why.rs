//! Asking why a session holds an entity.

use super::Server;
use crate::base::error::SessionError;
use crate::base::{Entity, Session};
use crate::interest::Why;

impl Server {
    /// Says why a session holds an entity, or why not.
    pub fn why(&self, session: Session, entity: Entity) -> Result<Why, SessionError> {
        self.explain(session, entity, None)
    }

    /// Says why a session has one field of an entity, or why not.
    pub fn why_field(&self, session: Session, entity: Entity, field: &str) -> Result<Why, SessionError> {
        let Some(record) = self.store().entities().get(entity) else { return self.why(session, entity) };
        let index = self.rules.archetype(record.archetype()).field_named(field);
        self.explain(
            session,
            entity,
            Some(index.ok_or_else(|| SessionError::Unknown { what: "field", name: field.to_owned() })?),
        )
    }

    fn explain(&self, session: Session, entity: Entity, field: Option<usize>) -> Result<Why, SessionError> {
        let is_open = self.session(session)?.is_some();
        let Some(replicator) = self.clients.replicator() else { return Ok(Why::AtGateway) };
        is_open.then(|| self.named(entity)).transpose()?;
        Ok(replicator.why(session.0, entity, field, self.authority.source()))
    }
}
