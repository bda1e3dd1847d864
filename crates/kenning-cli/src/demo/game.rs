//! The application: it admits players, obeys their commands and steps the world.

use anyhow::Result;
use fastrand::Rng;
use kenning::mesh::Departure;
use kenning::{Admission, Adopted, Entity, GroupRequest, ReceivedCommand, Server, ServerEvent};
use serde::{Deserialize, Serialize};

use super::atlas::{Atlas, Place};
use super::avatar::{Avatar, Errand};
use super::bots;
use super::inspector::Inspector;
use super::login::{Caller, Login};
use super::market::Market;
use super::roster::{Arrival, Roster};
use super::schema::{Enter, Listing, NO_SUCH_TARGET, NOT_YOURS, Offer, Step, TICK_HZ, UseCamera, WalkTo};
use super::share::Share;
use super::wildlife::{Wild, Wildlife};

/// Every run starts with the same world.
const SEED: u64 = 7;
const TICKS_A_SALE: u64 = 2 * TICK_HZ as u64;

/// What goes with an entity to another worker of a mesh.
#[derive(Serialize, Deserialize)]
enum Luggage {
    Wild(Wild),
    Avatar(Avatar, Vec<Listing>),
    /// From a worker that is draining. Its seller has taken a copy along.
    OldListing,
}

/// For all that is done on a client's behalf. The client may be gone by then, and that is no reason to stop.
pub fn tolerate(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::debug!(%error, "something that was done for a client came to nothing");
    }
}

pub struct Game {
    rng: Rng,
    atlas: Atlas,
    wildlife: Wildlife,
    market: Market,
    login: Login,
    roster: Roster,
    /// A worker has none.
    inspector: Option<Inspector>,
    /// The players that have gone to another worker in the last tick.
    departed: Vec<Entity>,
    admitted: usize,
}

impl Game {
    pub fn new(server: &mut Server, share: Share, creatures: u32) -> Result<Self> {
        let mut rng = Rng::with_seed(SEED);
        let atlas = Atlas::build(server, share, &mut rng)?;
        let wildlife = Wildlife::spawn(server, &atlas, creatures as usize, &mut rng)?;
        let inspector = atlas.share.is_whole().then(Inspector::default);
        let login = Login::new(server)?;
        let (market, roster, departed, admitted) = Default::default();
        Ok(Self { rng, atlas, wildlife, market, login, roster, inspector, departed, admitted })
    }

    /// Does all that comes before a tick.
    pub fn step(&mut self, server: &mut Server) -> Result<()> {
        self.departed.drain(..).for_each(|player| tolerate(self.market.close_shop(server, player)));
        while let Some(event) = server.poll_event() {
            tolerate(match event {
                ServerEvent::Greeted(greeting) => {
                    self.login.greet(server, greeting).and_then(|it| self.admit(server, it))
                }
                ServerEvent::Message(message) => {
                    let token = self.roster.avatars.get(&message.to()).map(|avatar| avatar.token);
                    self.login.hear(server, &message, token).and_then(|it| self.admit(server, it))
                }
                ServerEvent::Undelivered(message, _) => {
                    let caller = self.login.give_up(&message);
                    self.admit(server, caller)
                }
                ServerEvent::Closed(session, _) => self.roster.dismiss(server, &self.atlas, session),
                ServerEvent::Command(command) => self.obey(server, &command),
                ServerEvent::Adopted(adopted) => self.unpack(server, &adopted),
                ServerEvent::GroupRequest(request) => {
                    self.decide(request);
                    Ok(())
                }
                _ => Ok(()),
            });
        }
        self.roster.seat_those_standing(server, &self.atlas);
        while let Some(player) = self.roster.forget_one() {
            tolerate(self.remove_player(server, player));
        }
        self.roster.avatars.values_mut().for_each(|avatar| tolerate(avatar.run_errand(server, &self.atlas)));
        self.wildlife.step(server, &mut self.rng)?;
        if server.last_tick().is_multiple_of(TICKS_A_SALE) {
            tolerate(self.market.sell(server, &mut self.rng));
        }
        tolerate(self.market.fill_stalls(server, &mut self.rng));
        self.inspector.iter_mut().for_each(|inspector| inspector.step(server));
        Ok(())
    }

    /// Lets anyone in, as the player that they were or as a new one.
    fn admit(&mut self, server: &mut Server, caller: Option<Caller>) -> Result<()> {
        let Some(Caller(greeting, known)) = caller else { return Ok(()) };
        let session = server.admit(&greeting, Admission::new())?;
        let (player, arrival) = match known {
            Some(player) => (player, Arrival::Returning),
            None => (self.add_player(server, greeting.kind())?, Arrival::New),
        };
        // In a mesh, this also sends the session to the worker that has the player.
        server.control(session, player)?;
        self.roster.expect(server, &self.atlas, session, arrival);
        Ok(())
    }

    fn add_player(&mut self, server: &mut Server, kind: &str) -> Result<Entity> {
        let Atlas { planet, towns, share, .. } = &self.atlas;
        let seller = share.number(self.admitted);
        self.admitted += 1;
        let (name, at) = if kind == bots::KIND {
            let town = towns[seller as usize % towns.len()];
            (format!("Bot {seller}"), planet.scatter(town.extend(0.0), 80.0, &mut self.rng))
        } else {
            (format!("Guest {seller}"), Atlas::ARRIVAL)
        };
        let avatar = Avatar::spawn(server, &self.atlas, name, seller, Place { ground: *planet, at })?;
        let player = avatar.entity;
        self.roster.add(avatar);
        self.market.open_shop(server, player, seller, &mut self.rng)?;
        Ok(player)
    }

    fn remove_player(&mut self, server: &mut Server, player: Entity) -> Result<()> {
        self.market.close_shop(server, player)?;
        Ok(server.despawn(player)?)
    }

    /// Stops simulating an entity that is going to another worker, and gives what that will need.
    pub fn pack(&mut self, server: &Server, Departure { entity, session, .. }: Departure) -> Vec<u8> {
        let arrival = session.map(|session| self.roster.release_session(session));
        let luggage = match (entity.and_then(|entity| self.roster.release(entity)), entity) {
            (Some(avatar), _) => {
                self.departed.push(avatar.entity);
                let stock = self.market.stock(server, avatar.entity);
                Some(Luggage::Avatar(avatar, stock))
            }
            (None, Some(entity)) if server.get(entity, Listing::PRICE).is_some() => Some(Luggage::OldListing),
            (None, entity) => entity.and_then(|entity| self.wildlife.release(server, entity)).map(Luggage::Wild),
        };
        serde_json::to_vec(&(luggage, arrival)).expect("luggage is plain data")
    }

    fn unpack(&mut self, server: &mut Server, adopted: &Adopted) -> Result<()> {
        let (luggage, arrival): (_, Option<Arrival>) = serde_json::from_slice(&adopted.payload)?;
        match luggage {
            Some(Luggage::Wild(wild)) => self.wildlife.adopt(&self.atlas, wild),
            Some(Luggage::Avatar(avatar, stock)) => {
                let entity = avatar.entity;
                self.roster.add(avatar);
                self.market.reopen_shop(server, entity, &stock)?;
            }
            Some(Luggage::OldListing) => adopted.entity.into_iter().try_for_each(|it| server.despawn(it))?,
            None => {}
        }
        if let Some((session, arrival)) = adopted.session.zip(arrival) {
            self.roster.expect(server, &self.atlas, session, arrival);
        }
        Ok(())
    }

    fn decide(&mut self, request: GroupRequest) {
        match self.roster.avatar_of(request.session()) {
            Some(avatar) if request.key() == u64::from(avatar.seller) => request.allow(),
            _ => request.deny(NOT_YOURS),
        }
    }

    fn obey(&mut self, server: &mut Server, command: &ReceivedCommand) -> Result<()> {
        let session = command.session();
        let Some(avatar) = self.roster.avatar_of(session) else { return Ok(server.refuse_as_busy(command)?) };
        if let Some(Step { direction }) = command.get() {
            avatar.step(server, direction.into())?;
        } else if let Some(WalkTo { point }) = command.get() {
            avatar.errand = Some(Errand::WalkTo(point.into()));
        } else if let Some(Enter { door }) = command.get() {
            match server.resolve(door).and_then(|door| self.atlas.passage(server, door)) {
                Some(passage) => avatar.errand = Some(Errand::Enter(passage)),
                None => server.refuse(command, NO_SUCH_TARGET)?,
            }
        } else if let Some(Offer { listing }) = command.get() {
            match server.resolve(listing) {
                Some(listing) if self.market.is_sold_by(listing, avatar.entity) => {
                    self.market.offer(server, listing)?
                }
                Some(_) => server.refuse(command, NOT_YOURS)?,
                None => server.refuse(command, NO_SUCH_TARGET)?,
            }
        } else if let Some(UseCamera { on }) = command.get() {
            server.set_profile(session, if on { "camera" } else { "player" })?;
        } else if let Some(inspector) = &mut self.inspector {
            inspector.obey(server, command);
        }
        Ok(())
    }
}
