//! Adding, removing and asking about realms.

use super::Server;
use crate::base::error::RealmError;
use crate::base::{Entity, RealmId, Session};
use crate::schema::Realm;

impl Server {
    /// Opens a realm, under a name that no open realm has. It costs no work until a session is in it.
    pub fn add_realm(&mut self, name: &str, realm: Realm) -> Result<RealmId, RealmError> {
        self.authority.add_realm(name, realm)
    }

    /// Closes a realm and despawns its entities. Each session in it is taken out, and reported as
    /// [`ServerEvent::RealmClosed`](crate::ServerEvent::RealmClosed).
    pub fn remove_realm(&mut self, realm: RealmId) -> Result<(), RealmError> {
        self.store().realms().open(realm)?;
        self.clients.get_mut().evacuate(realm.0);
        self.authority.remove_realm(realm);
        Ok(())
    }

    /// Makes the fog tiles that a rectangle overlaps opaque, or clear again. Nothing is lit behind an opaque tile, at
    /// any height.
    pub fn set_walls<T: Into<f64> + Copy>(
        &mut self,
        realm: RealmId,
        min: impl Into<[T; 2]>,
        max: impl Into<[T; 2]>,
        is_opaque: bool,
    ) -> Result<(), RealmError> {
        self.authority.set_walls(realm, [min.into(), max.into()].map(|corner| corner.map(T::into)), is_opaque)
    }

    /// The live entities of a realm, in no order. It takes time for them alone.
    pub fn entities_in(&self, realm: RealmId) -> impl Iterator<Item = Entity> {
        self.store().realms().residents(realm.0).iter().map(|&slot| self.store().entities().handle(slot))
    }

    /// The open realm with this name.
    pub fn realm(&self, name: &str) -> Result<RealmId, RealmError> {
        self.store().realms().named(name)
    }

    /// The name of an open realm.
    pub fn realm_name(&self, realm: RealmId) -> Option<&str> {
        Some(&self.store().realms().get(realm.0)?.name)
    }

    /// The open realms, by name.
    pub fn realms(&self) -> impl Iterator<Item = RealmId> {
        self.store().realms().keys().map(RealmId)
    }

    /// The realm that was added first, while it is open. The regions of positionless entities are in it.
    pub fn first_realm(&self) -> Option<RealmId> {
        self.store().realms().first().map(RealmId)
    }

    /// The realms that the application should simulate before the next tick: those with a session, and the others as
    /// their [`Unobserved`](crate::Unobserved) says. Realms that sleep cost nothing here.
    pub fn realms_to_step(&mut self) -> impl Iterator<Item = RealmId> {
        self.authority.realms_to_step()
    }

    /// The realm that a session's client was last told it is in. A switch counts from the frame that makes it.
    pub fn realm_of(&self, session: Session) -> Option<RealmId> {
        self.clients.get().realm_of(session.0).map(RealmId)
    }

    /// The sessions whose [`realm_of`](Self::realm_of) is this one.
    pub fn sessions_in(&self, realm: RealmId) -> impl Iterator<Item = Session> {
        self.sessions().filter(move |&session| self.realm_of(session) == Some(realm))
    }
}
