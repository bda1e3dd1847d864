//! The players that this process simulates, and the session that plays each.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use kenning::{Entity, Route, Server, Session};
use serde::{Deserialize, Serialize};

use super::atlas::Atlas;
use super::avatar::Avatar;
use super::game::tolerate;
use super::schema::{Codes, Joined, MEANINGS, TAKEN_OVER, TICK_HZ};

/// How many players are kept for their return. Past that, the one who left first is forgotten.
const MOST_AWAY: usize = 1_000;
/// How long a session waits for its player to come from another worker.
const TICKS_TO_SEAT: u64 = 10 * TICK_HZ as u64;

/// How a session comes to its player.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Arrival {
    New,
    Returning,
    /// They have crossed from another worker together.
    Crossing,
}

#[derive(Default)]
pub struct Roster {
    pub avatars: BTreeMap<Entity, Avatar>,
    seats: BTreeMap<Session, Entity>,
    /// Sessions that have yet to meet the player that they control, each with the tick at which it gives up.
    standing: BTreeMap<Session, (Arrival, u64)>,
    away: VecDeque<Entity>,
}

impl Roster {
    pub fn avatar_of(&mut self, session: Session) -> Option<&mut Avatar> {
        self.avatars.get_mut(self.seats.get(&session)?)
    }

    /// Takes a player that is new, or comes from another worker.
    pub fn add(&mut self, avatar: Avatar) {
        self.away.extend(avatar.is_away.then_some(avatar.entity));
        self.avatars.insert(avatar.entity, avatar);
    }

    /// Seats a session as soon as the player that it controls is here.
    pub fn expect(&mut self, server: &mut Server, atlas: &Atlas, session: Session, arrival: Arrival) {
        self.standing.insert(session, (arrival, server.last_tick() + TICKS_TO_SEAT));
        self.seat_those_standing(server, atlas);
    }

    pub fn seat_those_standing(&mut self, server: &mut Server, atlas: &Atlas) {
        for (session, (arrival, deadline)) in std::mem::take(&mut self.standing) {
            match server.controlled(session).filter(|player| self.avatars.contains_key(player)) {
                Some(player) => tolerate(self.seat(server, atlas, session, player, arrival)),
                None if server.last_tick() < deadline => _ = self.standing.insert(session, (arrival, deadline)),
                None => tolerate(kick(server, session)),
            }
        }
    }

    fn seat(
        &mut self,
        server: &mut Server,
        atlas: &Atlas,
        session: Session,
        player: Entity,
        arrival: Arrival,
    ) -> Result<()> {
        let Some(avatar) = self.avatars.get_mut(&player) else { return Ok(()) };
        self.seats.insert(session, player);
        // The latest to show the token wins. A client that is kicked does not reconnect, so the two cannot fight.
        if let Some(former) = avatar.session.replace(session) {
            self.seats.remove(&former);
            tolerate(kick(server, former));
        }
        if avatar.is_away {
            self.away.retain(|&other| other != player);
            avatar.come_back(server, atlas)?;
        }
        if arrival == Arrival::Crossing {
            return Ok(());
        }
        // The client is shown the world only now, when its commands can be obeyed.
        server.set_profile(session, "player")?;
        let (codes, meanings) = MEANINGS.into_iter().map(|(code, meaning)| (code, meaning.to_owned())).unzip();
        server.emit(Route::Session(session), &Codes { codes, meanings })?;
        let joined = Joined { is_new: arrival == Arrival::New, token: avatar.token.text() };
        Ok(server.emit(Route::Session(session), &joined)?)
    }

    /// Puts the player of a session that has ended out of sight.
    pub fn dismiss(&mut self, server: &mut Server, atlas: &Atlas, session: Session) -> Result<()> {
        self.standing.remove(&session);
        let Some(avatar) = self.seats.remove(&session).and_then(|it| self.avatars.get_mut(&it)) else { return Ok(()) };
        self.away.push_back(avatar.entity);
        avatar.go_away(server, atlas)
    }

    /// Gives up a player for whom there is no more room, if there is one.
    pub fn forget_one(&mut self) -> Option<Entity> {
        let player = (self.away.len() > MOST_AWAY).then(|| self.away.pop_front())??;
        self.avatars.remove(&player).map(|_| player)
    }

    /// Gives up a session that is going to another worker.
    pub fn release_session(&mut self, session: Session) -> Arrival {
        self.seats.remove(&session);
        self.standing.remove(&session).map_or(Arrival::Crossing, |(arrival, _)| arrival)
    }

    /// Gives up a player that is going to another worker, after any session that goes with it.
    pub fn release(&mut self, player: Entity) -> Option<Avatar> {
        let avatar = self.avatars.remove(&player)?;
        self.away.retain(|&other| other != avatar.entity);
        // One that stays behind has lost the player to another, and gives up at once.
        if let Some(former) = avatar.session.filter(|former| self.seats.remove(former).is_some()) {
            self.standing.insert(former, (Arrival::Crossing, 0));
        }
        Some(avatar)
    }
}

fn kick(server: &mut Server, session: Session) -> Result<()> {
    Ok(server.kick(session, TAKEN_OVER, "another client has taken this player over")?)
}
