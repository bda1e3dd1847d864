//! One real client, and its link in memory.

use std::collections::HashMap;
use std::mem;
use std::time::Duration;

use anyhow::Result;
use kenning_client::{Client, ClientConfig, ClientEvent, State};
use kenning_core::{Link, RealmId, Session};
use kenning_wire::value::Value;

use super::cluster::Cluster;
use super::naming::{HeldNames, Histories, Roll};
use super::report::Journal;
use crate::script::op::{Code, Point};
use crate::script::values::{Names, by_name};

/// Something for the client to send.
pub enum Message {
    Footprint(Vec<Point>),
    Subscribe(usize, u64),
    Unsubscribe(usize, u64),
    Command { name: String, fields: (Names, Vec<Value>), refuse: Option<Code> },
}

/// What a tick wrote to a link.
pub struct Delivery {
    pub bytes: Vec<u8>,
    pub is_last: bool,
}

pub struct Player {
    pub client: Client,
    /// The index of the server that it connects to, with its link and its session there.
    pub front: usize,
    pub link: Option<Link>,
    pub session: Option<Session>,
    /// The realms that it has been sent to, by the id that it was told.
    pub realm_names: HashMap<u64, String>,
    pub names: HeldNames,
    pub journal: Journal,
    /// The last tick in which it reads nothing.
    pub stalled_until: u64,
    /// What came during a stall, each with its tick and the session's realm then.
    unread: Vec<(Delivery, u64, Option<RealmId>)>,
    /// Whether it has lost a link that the script did not take from it.
    pub was_dropped: bool,
    /// What the script had it send before it had read its welcome.
    unsent: Vec<Message>,
    /// The codes with which the application is to refuse commands, by sequence.
    pub refusals: HashMap<u64, Code>,
}

impl Player {
    pub fn new(front: usize) -> Self {
        Self {
            client: Client::new(ClientConfig::default()),
            front,
            link: None,
            session: None,
            realm_names: HashMap::new(),
            names: HeldNames::default(),
            journal: Journal::default(),
            stalled_until: 0,
            unread: Vec::new(),
            was_dropped: false,
            unsent: Vec::new(),
            refusals: HashMap::new(),
        }
    }

    /// Greets the server on a new link.
    pub fn connect(&mut self, cluster: &mut Cluster, entropy: [u8; 16], now: Duration) {
        self.link = Some(cluster.front_mut(self.front).open_link(None, entropy));
        self.client.link_opened(now);
        self.write(cluster, now);
    }

    /// Ends the link, and with it whatever was on its way.
    pub fn hang_up(&mut self, cluster: &mut Cluster, now: Duration) {
        if let Some(link) = self.link.take() {
            cluster.front_mut(self.front).link_lost(link);
        }
        self.unread.clear();
        self.client.link_lost();
        self.poll(&Roll::Live(&cluster.application, cluster.front(self.front), None), now);
    }

    pub fn send(&mut self, message: Message) -> Result<()> {
        if !self.client.has_session() && self.client.state() == State::Greeting {
            self.unsent.push(message);
            return Ok(());
        }
        match message {
            Message::Footprint(points) if points.iter().all(|point| point.axes == 2) => {
                let points: Vec<[f64; 2]> = points.iter().map(|point| [point.xyz[0], point.xyz[1]]).collect();
                self.client.set_footprint(&points)?;
            }
            Message::Footprint(points) => {
                self.client.set_footprint(&points.iter().map(|point| point.xyz).collect::<Vec<_>>())?;
            }
            Message::Subscribe(set, key) => _ = self.client.subscribe(set, key)?,
            Message::Unsubscribe(set, key) => _ = self.client.unsubscribe(set, key)?,
            Message::Command { name, fields: (names, values), refuse } => {
                let sequence = self.client.send_values(name.as_str(), &by_name(&names, values))?;
                self.refusals.extend(refuse.map(|code| (sequence, code)));
                self.journal.note_sent(sequence, name);
            }
        }
        Ok(())
    }

    /// Gives the server what the client has to say.
    pub fn write(&mut self, cluster: &mut Cluster, now: Duration) {
        let bytes = self.client.take_outgoing(now);
        if let Some(link) = self.link.filter(|_| !bytes.is_empty()) {
            cluster.front_mut(self.front).receive(link, bytes);
        }
    }

    /// Ends a tick.
    pub fn read(
        &mut self,
        delivery: Option<Delivery>,
        cluster: &Cluster,
        histories: &mut Histories,
        now: Duration,
    ) -> Result<()> {
        let (application, server) = (&cluster.application, cluster.front(self.front));
        self.session = self.link.and_then(|link| server.session_on(link)).or(self.session);
        let realm = self.session.and_then(|session| server.realm_of(session));
        self.realm_names.extend(realm.and_then(|it| Some((it.to_bits(), server.realm_name(it)?.to_owned()))));
        if server.last_tick() <= self.stalled_until {
            if let Some(delivery) = delivery {
                histories.entry((self.front, realm)).or_default().update(application, server, realm);
                self.unread.push((delivery, server.last_tick(), realm));
            }
            return Ok(());
        }
        for (delivery, tick, realm) in mem::take(&mut self.unread) {
            self.receive(&delivery, now);
            self.poll(&Roll::Kept(&histories[&(self.front, realm)], tick), now);
        }
        if let Some(delivery) = delivery {
            self.receive(&delivery, now);
        }
        self.poll(&Roll::Live(application, server, realm), now);
        let unsent = mem::take(&mut self.unsent);
        if self.client.has_session() { unsent.into_iter().try_for_each(|message| self.send(message)) } else { Ok(()) }
    }

    fn receive(&mut self, delivery: &Delivery, now: Duration) {
        self.client.receive(&delivery.bytes, now);
        if delivery.is_last {
            self.client.link_lost();
        }
    }

    fn poll(&mut self, roll: &Roll<'_>, now: Duration) {
        while let Some(event) = self.client.poll(now) {
            if let ClientEvent::CommandSettled { sequence, .. } = event {
                self.refusals.remove(&sequence);
            }
            self.journal.note(event, self.client.store(), &mut self.names, roll);
        }
    }

    pub fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Whether a tick can do nothing to it.
    pub fn is_done(&self) -> bool {
        self.link.is_none() && !self.client.has_session()
    }

    /// Whether the client has a link, as far as it knows.
    pub fn is_linked(&self) -> bool {
        matches!(self.client.state(), State::Greeting | State::Open)
    }
}
