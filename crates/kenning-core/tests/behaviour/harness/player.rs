//! One client, its link, and all that it has seen.

use std::collections::VecDeque;
use std::time::Duration;

use kenning_client::{DisconnectCause, EntityRef, GroupChangeKind, Store, Table};

use super::*;

/// What a frame did to the store.
#[derive(Debug)]
pub struct Seen {
    pub tick: u64,
    pub reset: bool,
    pub complete: bool,
    pub bytes: usize,
    pub entered: usize,
    pub updated: usize,
    pub left: usize,
    pub groups: Vec<(GroupChangeKind, u64)>,
}

pub struct Player {
    pub client: Client,
    pub session: Option<Session>,
    pub link: Option<Link>,
    /// How long bytes take, each way.
    pub lag: Duration,
    /// While it is frozen it neither reads nor writes.
    pub is_frozen: bool,
    /// The datagrams that it has been sent, which come at once unless they have this many bytes or more.
    pub datagrams: Vec<Vec<u8>>,
    pub loses_datagrams_from: Option<usize>,
    pub frames: Vec<Seen>,
    pub events: Vec<ClientEvent>,
    /// Everything that the server has written for it, and that it has written.
    pub received: Vec<u8>,
    pub sent: Vec<u8>,
    up: VecDeque<(Duration, Vec<u8>)>,
    down: VecDeque<(Duration, Vec<u8>, bool)>,
}

impl Default for Player {
    fn default() -> Self {
        Self::new(ClientConfig::default())
    }
}

impl Player {
    pub fn new(config: ClientConfig) -> Self {
        Self {
            client: Client::new(config),
            session: None,
            link: None,
            lag: Duration::ZERO,
            is_frozen: false,
            datagrams: Vec::new(),
            loses_datagrams_from: None,
            frames: Vec::new(),
            events: Vec::new(),
            received: Vec::new(),
            sent: Vec::new(),
            up: VecDeque::new(),
            down: VecDeque::new(),
        }
    }

    pub(super) fn open(&mut self, link: Link, now: Duration) {
        self.link = Some(link);
        self.up.clear();
        self.down.clear();
        self.client.link_opened(now);
    }

    pub(super) fn lose_link(&mut self, now: Duration) {
        self.link = None;
        self.down.clear();
        self.client.link_lost();
        self.poll(now);
    }

    pub(super) fn send(&mut self, server: &mut Server, now: Duration) {
        let Some(link) = self.link.filter(|_| !self.is_frozen) else { return };
        let bytes = self.client.take_outgoing(now).to_vec();
        if !bytes.is_empty() {
            self.sent.extend(&bytes);
            self.up.push_back((now + self.lag, bytes));
        }
        while let Some((_, bytes)) = self.up.pop_front_if(|(due, _)| *due <= now) {
            server.receive(link, &bytes);
        }
        while let Some(receipt) = self.client.take_datagram(now) {
            server.receive_datagram(link, receipt, Duration::ZERO);
        }
    }

    pub(super) fn queue(&mut self, outgoing: Outgoing<'_>, now: Duration) {
        if outgoing.channel() == Channel::Datagram {
            self.receive(now);
            self.datagrams.push(outgoing.bytes().to_vec());
            if self.loses_datagrams_from.is_none_or(|least| outgoing.bytes().len() < least) {
                self.client.receive_datagram(outgoing.bytes(), now);
            }
            return;
        }
        self.received.extend(outgoing.bytes());
        self.down.push_back((now + self.lag, outgoing.bytes().to_vec(), outgoing.is_last()));
    }

    pub(super) fn receive(&mut self, now: Duration) {
        if self.is_frozen {
            return;
        }
        while let Some((_, bytes, is_last)) = self.down.pop_front_if(|(due, ..)| *due <= now) {
            self.client.receive(&bytes, now);
            if is_last {
                self.lose_link(now);
            }
        }
        self.poll(now);
    }

    fn poll(&mut self, now: Duration) {
        while let Some(event) = self.client.poll(now) {
            let store = self.client.store();
            let count = |list: for<'a> fn(Table<'a>) -> &'a [u32]| store.tables().map(|table| list(table).len()).sum();
            match &event {
                ClientEvent::Frame(frame) => self.frames.push(Seen {
                    tick: frame.tick,
                    reset: frame.reset,
                    complete: store.complete(),
                    bytes: frame.bytes,
                    entered: count(|table| table.entered()),
                    updated: count(|table| table.updated()),
                    left: count(|table| table.left()),
                    groups: (0..store.catalog().sets.len())
                        .flat_map(|set| store.groups(set).unwrap().changes())
                        .map(|change| (change.kind, change.key))
                        .collect(),
                }),
                ClientEvent::Disconnected { cause: DisconnectCause::Failed(error), .. } => panic!("{error}"),
                _ => self.events.push(event),
            }
        }
    }

    pub fn store(&self) -> &Store {
        self.client.store()
    }

    pub fn holds(&self, entity: Entity) -> bool {
        self.store().resolve(entity.reference()).is_some()
    }

    pub fn holds_each<const N: usize>(&self, entities: [Entity; N]) -> [bool; N] {
        entities.map(|entity| self.holds(entity))
    }

    #[track_caller]
    pub fn entity(&self, entity: Entity) -> EntityRef<'_> {
        self.store().resolve(entity.reference()).expect("the entity is held")
    }

    #[track_caller]
    pub fn hp(&self, entity: Entity) -> u64 {
        let Some(Value::UInt(hp)) = self.entity(entity).value("hp") else { panic!("it has no hp") };
        hp
    }

    pub fn last_frame(&self) -> &Seen {
        self.frames.last().unwrap()
    }

    pub fn resets(&self) -> usize {
        self.frames.iter().filter(|frame| frame.reset).count()
    }

    /// How many enters and leaves there have been.
    pub fn traffic(&self) -> (usize, usize) {
        self.frames.iter().fold((0, 0), |(entered, left), frame| (entered + frame.entered, left + frame.left))
    }

    pub fn complete_groups(&self, set: &str) -> Vec<u64> {
        self.store().groups(set).unwrap().complete().collect()
    }

    pub fn act(&mut self, n: u32) -> u64 {
        self.act_on(n, Reference::NONE)
    }

    pub fn act_on(&mut self, n: u32, target: Reference) -> u64 {
        self.client.send_values("Act", &[("n", n.into()), ("target", target.into())]).unwrap()
    }

    /// The `n` of each event.
    pub fn heard(&self) -> Vec<u64> {
        let number = |event: &ClientEvent| match event {
            ClientEvent::Event(event) => event.value("n").and_then(kenning_wire::typed::FieldValue::from_value),
            _ => None,
        };
        self.events.iter().filter_map(number).collect()
    }

    pub fn events_lost(&self) -> u64 {
        self.events.iter().map(|event| if let ClientEvent::EventsLost { count, .. } = event { *count } else { 0 }).sum()
    }

    /// How each command that has settled did, by sequence.
    pub fn outcomes(&self) -> Vec<CommandOutcome> {
        self.in_sequence(|event| match *event {
            ClientEvent::CommandSettled { sequence, outcome, .. } => Some((sequence, outcome)),
            _ => None,
        })
    }

    /// Likewise for requests.
    pub fn answers(&self) -> Vec<RequestOutcome> {
        self.in_sequence(|event| match *event {
            ClientEvent::RequestSettled { sequence, outcome, .. } => Some((sequence, outcome)),
            _ => None,
        })
    }

    fn in_sequence<T>(&self, pick: impl Fn(&ClientEvent) -> Option<(u64, T)>) -> Vec<T> {
        let mut settled: Vec<_> = self.events.iter().filter_map(pick).collect();
        settled.sort_by_key(|(sequence, _)| *sequence);
        settled.into_iter().map(|(_, outcome)| outcome).collect()
    }

    pub fn footprint_refusals(&self) -> Vec<Refusal> {
        let reason = |event: &ClientEvent| match *event {
            ClientEvent::FootprintRefused { reason, .. } => Some(reason),
            _ => None,
        };
        self.events.iter().filter_map(reason).collect()
    }

    /// The reason, code and explanation of the server's Close.
    pub fn closed(&self) -> Option<(CloseReason, u32, &str)> {
        self.events.iter().find_map(|event| match event {
            ClientEvent::Disconnected { cause: DisconnectCause::Closed { reason, code, explanation, .. }, .. } => {
                Some((*reason, *code, explanation.as_str()))
            }
            _ => None,
        })
    }

    pub fn close_reason(&self) -> Option<CloseReason> {
        self.closed().map(|(reason, ..)| reason)
    }
}
