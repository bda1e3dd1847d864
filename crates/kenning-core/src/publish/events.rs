//! A tick's events, each encoded once and filed under every address at which a session might look for it.

use std::ops::{Range, RangeInclusive};

use crate::gather::{View, is_visible};
use crate::handles::{Entity, RealmKey, SessionKey};
use crate::index::{GroupKey, Replicas};
use crate::metric::Fine;
use crate::rules::Rules;
use crate::session::{Notice, Plan, SessionState};
use crate::write::{NONE, World};

/// An entity's events are filed under where it was in this many ticks, which covers the gaps of every cadence.
const FILED_TICKS: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Everyone,
    Session(SessionKey),
    Realm(RealmKey),
    Subtree(RealmKey),
    Near(RealmKey, Fine),
    /// With where its replica was when the event was emitted, in case it has gone by the tick.
    Holders {
        entity: Entity,
        realm: Option<RealmKey>,
        id: u32,
    },
    /// With the mask that it had.
    Controller {
        entity: Entity,
        mask: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Address {
    Everyone,
    Session(SessionKey),
    Realm(RealmKey),
    Subtree(RealmKey),
    /// A fine x coordinate.
    Place(RealmKey, i32),
    Group(GroupKey),
    Id(Option<RealmKey>, u32),
    Controller(Entity),
}

struct Emitted {
    /// A whole Event block.
    block: Range<usize>,
    notice: Notice,
    target: Target,
}

/// Which events a session listens for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sieve {
    All,
    /// Those of entities that died in this tick, which reach whoever held them before its frame.
    OfTheDead,
}

/// The events that one session has been found to hear.
#[derive(Default)]
pub(super) struct Heard(Vec<u32>);

#[derive(Default)]
pub(crate) struct Events {
    pub bytes: Vec<u8>,
    emitted: Vec<Emitted>,
    addresses: Vec<(Address, u32)>,
    has_dead_subjects: bool,
}

impl Events {
    /// Takes the block that runs from `start` to the end of the bytes.
    pub fn add(&mut self, start: usize, notice: Notice, target: Target) {
        self.emitted.push(Emitted { block: start..self.bytes.len(), notice, target });
    }

    pub fn blocks(&self) -> impl Iterator<Item = (Target, &[u8])> {
        self.emitted.iter().map(|event| (event.target, &self.bytes[event.block.clone()]))
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.emitted.clear();
        self.addresses.clear();
        self.has_dead_subjects = false;
    }

    pub fn file(&mut self, world: &World) {
        for (index, event) in self.emitted.iter_mut().enumerate() {
            let mut file = |address| self.addresses.push((address, index as u32));
            match &mut event.target {
                Target::Everyone => file(Address::Everyone),
                Target::Session(session) => file(Address::Session(*session)),
                Target::Realm(realm) => file(Address::Realm(*realm)),
                Target::Subtree(realm) => file(Address::Subtree(*realm)),
                Target::Near(realm, at) => file(Address::Place(*realm, at[0])),
                Target::Controller { entity, mask } => {
                    *mask = world.entities.get(*entity).map_or(*mask, |record| world.mask(record));
                    file(Address::Controller(*entity));
                }
                Target::Holders { entity, realm, id } => {
                    match world.entities.get(*entity) {
                        Some(record) => {
                            (*realm, *id) = (record.realm, world.replicas_of(record).map_or(NONE, |_| record.id))
                        }
                        None => self.has_dead_subjects = true,
                    }
                    let Some(home) = home(world, *realm, *id) else { continue };
                    file(Address::Id(*realm, *id));
                    let ticks = world.tick.saturating_sub(FILED_TICKS).max(home.log.floor())..=world.tick;
                    for presence in ticks.filter_map(|tick| home.history(*id, tick).0) {
                        realm.iter().for_each(|&realm| file(Address::Place(realm, presence.at[0])));
                        presence.groups(&world.rules).for_each(|(group, _)| file(Address::Group(group)));
                    }
                }
            }
        }
        self.addresses.sort_unstable();
        self.addresses.dedup();
    }

    /// Adds the events that a session hears with its view as it stands.
    #[inline(always)]
    pub(super) fn sift(&self, sieve: Sieve, key: SessionKey, session: &SessionState, world: &World, heard: &mut Heard) {
        if !self.emitted.is_empty() && (sieve == Sieve::All || self.has_dead_subjects) {
            self.look_up(sieve, key, session, world, heard);
        }
    }

    #[inline(never)]
    fn look_up(&self, sieve: Sieve, key: SessionKey, session: &SessionState, world: &World, heard: &mut Heard) {
        let view = &session.view;
        let mut look = |addresses: RangeInclusive<Address>| {
            let from = &self.addresses[self.addresses.partition_point(|(address, _)| address < addresses.start())..];
            let filed = from.iter().take_while(|(address, _)| address <= addresses.end()).map(|&(_, index)| index);
            heard.0.extend(filed.filter(|&index| reaches(self.emitted[index as usize].target, sieve, session, world)));
        };
        let mut look_at = |address: Address| look(address..=address);
        [Address::Everyone, Address::Session(key)].into_iter().for_each(&mut look_at);
        session.steering.controlled.map(Address::Controller).into_iter().for_each(&mut look_at);
        view.listed.ids().for_each(|id| look_at(Address::Id(view.realm, id)));
        if let Some(realm) = view.realm {
            let above = world.realms.get(realm).into_iter().flat_map(|state| &state.ancestors);
            above.chain([&realm]).for_each(|&root| look_at(Address::Subtree(root)));
            look_at(Address::Realm(realm));
            let bounds = view.geometry.shape.bounds();
            look(Address::Place(realm, bounds.low[0])..=Address::Place(realm, bounds.high[0]));
        }
        if world.tick - view.synced > FILED_TICKS || view.groups.len() > self.emitted.len() {
            [None, view.realm].into_iter().for_each(|realm| look(Address::Id(realm, 0)..=Address::Id(realm, NONE)));
        } else {
            view.groups.keys().for_each(|group| look(Address::Group(group)..=Address::Group(group)));
        }
    }

    /// Queues what a session has heard, in the order of emission.
    #[inline(always)]
    pub(super) fn deliver(&self, heard: &mut Heard, session: &mut SessionState, rules: &Rules) {
        if heard.0.is_empty() {
            return;
        }
        heard.0.sort_unstable();
        heard.0.dedup();
        for event in heard.0.drain(..).map(|index| &self.emitted[index as usize]) {
            if session.plan == Plan::Skip && event.notice == Notice::BestEffort {
                session.notices.lose_one();
            } else {
                session.notices.push(&self.bytes[event.block.clone()], event.notice, &rules.limits);
            }
        }
    }
}

fn home(world: &World, realm: Option<RealmKey>, id: u32) -> Option<&Replicas> {
    match realm {
        _ if id == NONE => None,
        Some(realm) => world.realms.space(realm).map(|space| &space.replicas),
        None => Some(&world.unplaced.replicas),
    }
}

/// Whether an event that is filed at one of a session's addresses is for it.
fn reaches(target: Target, sieve: Sieve, session: &SessionState, world: &World) -> bool {
    let view: &View = &session.view;
    match target {
        Target::Holders { entity, realm, id } => {
            let is_leaving = sieve == Sieve::OfTheDead && session.steering.realm != view.realm;
            (sieve == Sieve::All || world.entities.get(entity).is_none())
                && (realm.is_none() || (realm == view.realm && !is_leaving))
                && home(world, realm, id).is_some_and(|home| view.holds(id, home, &world.rules))
        }
        _ if sieve == Sieve::OfTheDead => false,
        Target::Near(_, at) => view.geometry.shape.contains(at),
        Target::Controller { mask, .. } => is_visible(mask, session.steering.mask),
        Target::Everyone | Target::Session(_) | Target::Realm(_) | Target::Subtree(_) => true,
    }
}
