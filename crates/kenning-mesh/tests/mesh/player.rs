//! A real client on a link in memory, and what it has been seen to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, CommandOutcome, State};
use kenning_core::{Link, Server};
use kenning_wire::value::Value;

use crate::game::MIDDLE;

const FIELDS: [&str; 8] = ["uid", "hp", "town", "bag", "seller", "stall", "key", "extent"];
/// How far a camera's footprint reaches from the middle.
pub const CAMERA_REACH: f64 = 150.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Watcher,
    Walker,
    Camera,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Watcher, Self::Walker, Self::Camera];

    pub fn profile(self) -> &'static str {
        ["watcher", "walker", "camera"][self as usize]
    }

    pub fn of(profile: &str) -> Self {
        Self::ALL.into_iter().find(|role| role.profile() == profile).unwrap()
    }
}

#[derive(Debug, PartialEq)]
pub struct Seen {
    pub at: Option<[f64; 3]>,
    pub fields: Vec<Value>,
    /// Its uid, and its ancestors'.
    pub line: Vec<Option<Value>>,
}

pub struct Player {
    pub role: Role,
    pub client: Client,
    /// With the index of its gateway.
    pub link: Option<(usize, Link)>,
    /// By uid, as of the last frame.
    pub held: BTreeMap<u64, Seen>,
    /// The uids that have left since this was last emptied, resets aside.
    pub left: BTreeSet<u64>,
    /// The gateway that it tries first.
    pub favourite: usize,
    /// The first that it said on its latest link.
    pub hello: Vec<u8>,
    pub has_been_whole: bool,
    pub sessions: u32,
    pub moves: u32,
    pub resets: u32,
    pub payments: u64,
    pub applied: u64,
    pub receipts: Vec<u64>,
}

impl Player {
    pub fn new(index: usize, role: Role) -> Self {
        let client = Client::new(ClientConfig::default().kind(role.profile()).token([index as u8]).seed(index as u64));
        let (link, held, left, hello, sessions, moves, resets, payments, applied, receipts) = Default::default();
        Self {
            role,
            client,
            link,
            held,
            left,
            favourite: index,
            has_been_whole: false,
            hello,
            sessions,
            moves,
            resets,
            payments,
            applied,
            receipts,
        }
    }

    pub fn wants_link(&self, now: Duration) -> bool {
        matches!(self.client.state(), State::Waiting { retry_at, .. } if retry_at <= now)
    }

    pub fn connect(&mut self, gateway: usize, server: &mut Server, entropy: u128, now: Duration) {
        let link = server.open_link(None, entropy.to_le_bytes());
        self.client.link_opened(now);
        (self.link, self.hello) = (Some((gateway, link)), self.client.take_outgoing(now).to_vec());
        server.receive(link, &self.hello);
    }

    pub fn pay(&mut self) {
        if self.client.send_values("Pay", &[("n", Value::UInt(self.payments))]).is_ok() {
            self.payments += 1;
        }
    }

    pub fn poll(&mut self, now: Duration) {
        while let Some(event) = self.client.poll(now) {
            match event {
                ClientEvent::Welcomed { resumed, moved, .. } => {
                    self.sessions += u32::from(!resumed);
                    self.moves += u32::from(moved);
                }
                ClientEvent::Frame(frame) => self.read_store(frame.reset),
                ClientEvent::Disconnected { cause, .. } => println!("{now:?}: {cause}"),
                ClientEvent::SessionEnded => self.held.clear(),
                ClientEvent::CommandSettled { outcome: CommandOutcome::Applied, .. } => self.applied += 1,
                ClientEvent::Event(event) => match event.value("n") {
                    Some(Value::UInt(n)) => self.receipts.push(n),
                    other => panic!("an event has {other:?}"),
                },
                _ => {}
            }
        }
    }

    fn read_store(&mut self, is_reset: bool) {
        let store = self.client.store();
        let mut held = BTreeMap::new();
        for entity in store.entities() {
            let Some(Value::UInt(uid)) = entity.value("uid") else { panic!("an entity has no uid") };
            let fields = FIELDS.into_iter().filter_map(|field| entity.value(field)).collect();
            let has_entered = entity.table().entered().contains(&entity.id());
            if has_entered && !is_reset && self.held.contains_key(&uid) {
                self.left.insert(uid);
            }
            let line = std::iter::successors(Some(entity), |it| it.parent()).map(|it| it.value("uid")).collect();
            let seen = Seen { at: entity.position(store.tick() as f64), fields, line };
            assert!(held.insert(uid, seen).is_none(), "{uid} is held twice");
        }
        let before = std::mem::replace(&mut self.held, held);
        self.left.extend(before.keys().filter(|uid| !is_reset && !self.held.contains_key(uid)));
        self.resets += u32::from(is_reset);
        self.has_been_whole &= !is_reset;
        if is_reset && self.role == Role::Camera {
            let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
            self.client.set_footprint(&corners.map(|it| it.map(|sign| MIDDLE + sign * CAMERA_REACH))).unwrap();
        }
    }

    pub fn is_town_complete(&self) -> bool {
        self.client.store().groups("town").is_some_and(|groups| groups.is_complete(crate::game::TOWN))
    }
}
