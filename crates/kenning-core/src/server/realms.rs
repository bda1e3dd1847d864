//! Adding, removing and asking about realms.

use super::{Server, ServerEvent};
use crate::error::RealmError;
use crate::handles::{Entity, RealmId, Session};
use crate::schema::Realm;

impl Server {
    /// Opens a realm, under a name that no open realm has. It costs no work until a session is in it.
    pub fn add_realm(&mut self, name: &str, realm: Realm) -> Result<RealmId, RealmError> {
        let id = self.world.realms.add(name, &realm, &self.rules, self.world.tick)?;
        if let Some(exports) = &mut self.world.exports {
            exports.realms.push((self.world.realms[id.0].space, Some((name.to_owned(), realm))));
        }
        Ok(id)
    }

    /// Closes a realm and despawns its entities. Each session in it is taken out, and reported as
    /// [`ServerEvent::RealmClosed`].
    pub fn remove_realm(&mut self, realm: RealmId) -> Result<(), RealmError> {
        self.world.realms.open(realm)?;
        for (key, session) in &mut self.sessions {
            let was_steered_here = session.steering.realm == Some(realm.0);
            if was_steered_here {
                (session.steering.realm, session.steering.point) = (None, None);
            }
            // In a mesh the gateway says so, once no worker has the realm.
            if self.relayed.is_none() && (was_steered_here || session.view.realm == Some(realm.0)) {
                self.inbox.push(ServerEvent::RealmClosed(Session(key), realm));
            }
        }
        self.world.remove_realm(realm.0);
        Ok(())
    }

    /// The live entities of a realm, in no order. It takes time for them alone.
    pub fn entities_in(&self, realm: RealmId) -> impl Iterator<Item = Entity> {
        self.world.slots_in(realm.0).map(|slot| self.world.entities.handle(slot))
    }

    /// The open realm with this name.
    pub fn realm(&self, name: &str) -> Result<RealmId, RealmError> {
        self.world.realms.named(name)
    }

    /// The name of an open realm.
    pub fn realm_name(&self, realm: RealmId) -> Option<&str> {
        Some(&self.world.realms.get(realm.0)?.name)
    }

    /// The open realms, by name.
    pub fn realms(&self) -> impl Iterator<Item = RealmId> {
        self.world.realms.iter().map(|realm| realm.id)
    }

    /// The realm that was added first, while it is open. The regions of positionless entities are in it.
    pub fn first_realm(&self) -> Option<RealmId> {
        self.world.realms.get(self.world.realms.first?).map(|realm| realm.id)
    }

    /// The realms that the application should simulate before the next tick: those with a session, and the others as
    /// their [`Unobserved`](crate::Unobserved) says. Realms that sleep cost nothing here.
    pub fn realms_to_step(&mut self) -> impl Iterator<Item = RealmId> {
        self.world.realms.due(self.world.tick)
    }

    /// The realm that a session's client was last told it is in. A switch counts from the frame that makes it.
    pub fn realm_of(&self, session: Session) -> Option<RealmId> {
        self.sessions.get(session.0)?.view.realm.map(RealmId)
    }

    /// The sessions whose [`realm_of`](Self::realm_of) is this one.
    pub fn sessions_in(&self, realm: RealmId) -> impl Iterator<Item = Session> {
        self.sessions
            .iter()
            .filter(move |(_, session)| session.view.realm == Some(realm.0))
            .map(|(key, _)| Session(key))
    }
}
