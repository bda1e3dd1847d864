//! Steering sessions. Each change shows in the session's next frame.

use std::time::Duration;

use godot::prelude::*;
use kenning::{Server, Session, SessionError, Viewpoint};

use super::KenningServer;
use super::world::World;
use crate::failure::{Outcome, invalid, narrow};
use crate::values;

impl KenningServer {
    /// `convert` comes first, since it may need the engine too.
    pub(super) fn steer<A>(
        &self,
        session: i64,
        convert: impl FnOnce(&World) -> Outcome<A>,
        steer: impl FnOnce(&mut Server, Session, A) -> Result<(), SessionError>,
    ) -> Outcome {
        let world = self.world()?;
        let (session, argument) = (world.session(session)?, convert(&world)?);
        Ok(steer(&mut world.engine(), session, argument)?)
    }
}

#[godot_api(secondary)]
impl KenningServer {
    /// Sets what a session is shown.
    #[func]
    fn set_profile(&self, session: i64, profile: GString) -> Outcome {
        self.steer(session, |_| Ok(profile.to_string()), |engine, session, name| engine.set_profile(session, &name))
    }

    /// Leaves a session with no profile, so that it holds nothing.
    #[func]
    fn clear_profile(&self, session: i64) -> Outcome {
        self.steer(session, |_| Ok(()), |engine, session, ()| engine.clear_profile(session))
    }

    /// Gives a session an entity to own, or none for null.
    #[func]
    fn control(&self, session: i64, entity: Variant) -> Outcome {
        self.steer(session, |world| world.optional_entity(&entity), Server::control)
    }

    /// Gives a session an array of up to 64 entities to own. The first is the one that it predicts.
    #[func]
    fn control_all(&self, session: i64, entities: Variant) -> Outcome {
        self.steer(session, |world| world.entities(&entities), |engine, session, all| engine.control_all(session, &all))
    }

    /// Centres a session's view on an entity, or on none for null.
    #[func]
    fn follow(&self, session: i64, entity: Variant) -> Outcome {
        self.steer(session, |world| world.optional_entity(&entity), Server::follow)
    }

    /// Centres a session's view on a point. An empty `realm` is the first.
    #[func]
    fn place(&self, session: i64, point: Variant, #[opt(default = "")] realm: GString) -> Outcome {
        let convert = |world: &World| Ok((world.realm(&realm)?, world.space.point(&point)?));
        self.steer(session, convert, |engine, session, (realm, point)| engine.place(session, realm, point))
    }

    /// Puts a session in a realm, or in none for an empty name.
    #[func]
    fn enter_realm(&self, session: i64, realm: GString) -> Outcome {
        self.steer(session, |world| (!realm.is_empty()).then(|| world.realm(&realm)).transpose(), Server::enter_realm)
    }

    /// Sets the radius of a session's sphere, up to its profile's `max`.
    #[func]
    fn set_radius(&self, session: i64, radius: f64) -> Outcome {
        self.steer(session, |world| Ok(world.space.metres(radius)), Server::set_radius)
    }

    /// Sets a session's teams and tags, a bit each.
    #[func]
    fn set_mask(&self, session: i64, mask: i64) -> Outcome {
        self.steer(session, |_| narrow(mask, "a mask of 32 bits"), Server::set_mask)
    }

    /// Replaces the array of entities that a session may not see.
    #[func]
    fn set_hidden(&self, session: i64, entities: Variant) -> Outcome {
        self.steer(session, |world| world.entities(&entities), |engine, session, all| engine.set_hidden(session, &all))
    }

    /// Replaces the array of entities that a session holds wherever they are in its realm.
    #[func]
    fn set_pins(&self, session: i64, entities: Variant) -> Outcome {
        self.steer(session, |world| world.entities(&entities), |engine, session, all| engine.set_pins(session, &all))
    }

    /// Replaces the further centres of a session's sphere, with an array of up to 8 entities or points of `realm`.
    #[func]
    fn set_viewpoints(&self, session: i64, viewpoints: Variant, #[opt(default = "")] realm: GString) -> Outcome {
        let convert = |world: &World| -> Outcome<Vec<_>> {
            let one = |it: &Variant| match it.get_type() {
                VariantType::INT | VariantType::OBJECT => world.entity(it).map(Viewpoint::Follow),
                _ => Ok(Viewpoint::at(world.realm(&realm)?, world.space.point(it)?)),
            };
            values::items(&viewpoints)?.iter().map(one).collect()
        };
        self.steer(session, convert, |engine, session, all| engine.set_viewpoints(session, &all))
    }

    /// Replaces the groups of an explicit set that you give a session.
    #[func]
    fn set_keys(&self, session: i64, group_set: GString, keys: PackedInt64Array) -> Outcome {
        let keys = Vec::from_iter(keys.as_slice().iter().map(|key| key.cast_unsigned()));
        self.steer(session, |_| Ok(group_set.to_string()), |engine, session, set| engine.set_keys(session, &set, &keys))
    }

    /// Has a session lose detail while it is sent more than this. 0 ends that.
    #[func]
    fn set_byte_budget(&self, session: i64, bytes_per_second: i64) -> Outcome {
        let budget = Some(narrow::<u32>(bytes_per_second, "a byte budget")?).filter(|&bytes| bytes != 0);
        self.steer(session, |_| Ok(budget), Server::set_byte_budget)
    }

    /// Sets how long a session may leave its frames unacknowledged before its link is dropped.
    #[func]
    fn set_stall_timeout(&self, session: i64, seconds: f64) -> Outcome {
        let timeout = Duration::try_from_secs_f64(seconds).map_err(invalid);
        self.steer(session, |_| timeout, Server::set_stall_timeout)
    }

    /// Keeps a session's view from counting as complete, while you are still loading it.
    #[func]
    fn withhold_view(&self, session: i64, is_withheld: bool) -> Outcome {
        self.steer(session, |_| Ok(is_withheld), Server::withhold_view)
    }

    /// Keeps a group from counting as complete for a session, while you are still loading its members.
    #[func]
    fn withhold_group(&self, session: i64, group_set: GString, key: i64, is_withheld: bool) -> Outcome {
        self.steer(
            session,
            |_| Ok(group_set.to_string()),
            |engine, session, set| engine.withhold_group(session, &set, key.cast_unsigned(), is_withheld),
        )
    }
}
