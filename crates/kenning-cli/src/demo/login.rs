//! Who a client is. A new player is given a token, and a greeting that shows it is that player again.
//!
//! A game would ask its database. The demo has none, so it asks the player's own entity, which any worker of a mesh may have.

use std::collections::BTreeMap;

use anyhow::Result;
use kenning::{Entity, EntityMessage, Greeting, Message, Reference, Server};
use serde::{Deserialize, Serialize};

use super::schema::Desk;

/// Past this the oldest is left to time out, and its client tries again.
const MOST_WAITING: usize = 1_024;

/// The server chooses it at random, so no client can guess another's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Token {
    player: Entity,
    secret: [u64; 2],
}

impl Token {
    pub fn issue(player: Entity) -> Result<Self> {
        Ok(Self { player, secret: [getrandom::u64()?, getrandom::u64()?] })
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("a token is plain data")
    }
}

/// To a player: is this your secret?
#[derive(Message)]
struct Claim {
    secret: [u64; 2],
    desk: Reference,
    ticket: u64,
}

/// To the desk that sent a [`Claim`].
#[derive(Message)]
struct Verdict {
    is_right: bool,
    ticket: u64,
}

/// A greeting, and the player that it has proved to be. With none it is a newcomer.
pub struct Caller(pub Greeting, pub Option<Entity>);

pub struct Login {
    desk: Entity,
    /// Those whose claims are under way, by ticket.
    waiting: BTreeMap<u64, (Greeting, Entity)>,
    tickets: u64,
}

impl Login {
    pub fn new(server: &mut Server) -> Result<Self> {
        Ok(Self { desk: server.spawn(None, &Desk {})?, waiting: BTreeMap::new(), tickets: 0 })
    }

    /// A greeting with a token has to wait for [`hear`](Self::hear) or [`give_up`](Self::give_up).
    pub fn greet(&mut self, server: &mut Server, greeting: Greeting) -> Result<Option<Caller>> {
        let Ok(Token { player, secret }) = serde_json::from_slice(greeting.token()) else {
            return Ok(Some(Caller(greeting, None)));
        };
        self.tickets += 1;
        server.send(player, &Claim { secret, desk: self.desk.into(), ticket: self.tickets })?;
        self.waiting.insert(self.tickets, (greeting, player));
        if self.waiting.len() > MOST_WAITING {
            self.waiting.pop_first();
        }
        Ok(None)
    }

    /// Answers a claim, or takes a verdict. `token` is that of the entity that the message is for, if it is a player.
    pub fn hear(
        &mut self,
        server: &mut Server,
        message: &EntityMessage,
        token: Option<Token>,
    ) -> Result<Option<Caller>> {
        if let Some(Claim { secret, desk, ticket }) = message.get() {
            server.send(desk, &Verdict { is_right: token.is_some_and(|token| token.secret == secret), ticket })?;
        }
        // A drained worker's desk may have come here, and its tickets are not ours.
        let verdict = message.get::<Verdict>().filter(|_| message.to() == self.desk);
        Ok(verdict.and_then(|Verdict { is_right, ticket }| self.settle(ticket, is_right)))
    }

    /// For a message that was not delivered. The player that it claimed is gone, as after a restart.
    pub fn give_up(&mut self, message: &EntityMessage) -> Option<Caller> {
        self.settle(message.get::<Claim>()?.ticket, false)
    }

    fn settle(&mut self, ticket: u64, is_right: bool) -> Option<Caller> {
        let (greeting, player) = self.waiting.remove(&ticket)?;
        Some(Caller(greeting, is_right.then_some(player)))
    }
}
