//! One real client, and its link in memory.

use std::collections::HashMap;
use std::mem;
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use kenning::emulator::{Conditions, Kind, Line};
use kenning_client::{Client, ClientConfig, ClientEvent, State};
use kenning_core::{Link, RealmId, Session};
use kenning_wire::value::Value;

use super::cluster::Cluster;
use super::naming::{HeldNames, Histories, Roll};
use super::report::Journal;
use crate::script::op::{Code, Point};
use crate::script::values::{Names, by_name};

const CHECKED: &str = "the conditions were checked";

/// Something for the client to send.
pub enum Message {
    Footprint(Vec<Point>),
    Subscribe(usize, u64),
    Unsubscribe(usize, u64),
    Command { name: String, fields: (Names, Vec<Value>), refuse: Option<Code> },
    Input { name: String, fields: (Names, Vec<Value>) },
}

/// What a tick wrote to a link.
#[derive(Default)]
pub struct Delivery {
    pub bytes: Vec<u8>,
    pub datagrams: Vec<Vec<u8>>,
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
    /// What came during a stall, on a link that is not emulated.
    unread: Vec<Delivery>,
    /// What its links are like, and the one that it has, since a `link` op.
    conditions: Option<Conditions>,
    line: Option<Line>,
    /// The session's realm in the frames that it reads late, with the tick of each change.
    realms: Vec<(u64, Option<RealmId>)>,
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
            conditions: None,
            line: None,
            realms: Vec::new(),
            was_dropped: false,
            unsent: Vec::new(),
            refusals: HashMap::new(),
        }
    }

    /// Greets the server on a new link. The greeting takes no time.
    pub fn connect(&mut self, cluster: &mut Cluster, entropy: [u8; 16], now: Duration) {
        self.link = Some(cluster.front_mut(self.front).open_link(None, entropy));
        self.client.link_opened(now);
        self.write(cluster, now);
        self.line = None;
        self.conditions.into_iter().for_each(|conditions| self.set_conditions(conditions, cluster, now));
    }

    /// Ends the link, and with it whatever was on its way.
    pub fn hang_up(&mut self, cluster: &mut Cluster, now: Duration) {
        if let Some(link) = self.link.take() {
            cluster.front_mut(self.front).link_lost(link);
        }
        self.unread.clear();
        self.line = None;
        self.client.link_lost();
        self.poll(&Roll::Live(&cluster.application, cluster.front(self.front), None), Kind::Stream, now);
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
            Message::Input { name, fields: (names, values) } => {
                self.client.send_values(name.as_str(), &by_name(&names, values))?;
            }
        }
        Ok(())
    }

    /// Puts this link and later ones behind the emulator.
    pub fn set_conditions(&mut self, conditions: Conditions, cluster: &mut Cluster, now: Duration) {
        self.conditions = Some(conditions);
        if let Some(link) = self.link {
            let line = self.line.get_or_insert_with(|| Line::new(conditions).expect(CHECKED));
            line.duplex.set_conditions(conditions, now).expect(CHECKED);
            cluster.front_mut(self.front).set_datagram_size(link, conditions.largest_datagram());
        }
    }

    /// Gives the server all that the client has to say, at once, whatever its link is like.
    fn write(&mut self, cluster: &mut Cluster, now: Duration) {
        let bytes = self.client.take_outgoing(now);
        if let Some(link) = self.link.filter(|_| !bytes.is_empty()) {
            cluster.front_mut(self.front).receive(link, bytes);
        }
    }

    /// Ends the link after the client's last words.
    pub fn sign_off(&mut self, cluster: &mut Cluster, now: Duration) {
        // The rest of its stream goes at once, so that a goodbye can follow it.
        if let Some((mut line, link)) = self.line.take().zip(self.link) {
            line.duplex.set_conditions(Conditions::new(), now).expect(CHECKED);
            let packets = std::iter::from_fn(|| line.duplex.up.receive(Duration::MAX));
            for packet in packets.filter(|packet| packet.kind == Kind::Stream) {
                cluster.front_mut(self.front).receive(link, &packet.bytes);
            }
        }
        self.write(cluster, now);
        self.hang_up(cluster, now);
    }

    /// Lives through the time from one tick to the next, and gives the server what has reached it by then.
    pub fn approach_tick(&mut self, cluster: &mut Cluster, histories: &Histories, span: Range<Duration>) -> Result<()> {
        if self.line.is_none() {
            self.write(cluster, span.end);
            return Ok(());
        }
        let is_reading = cluster.front(self.front).last_tick() >= self.stalled_until;
        let mut at = span.start;
        while at < span.end {
            self.attend(is_reading, histories, at)?;
            let arrival = self.line.as_ref().and_then(|line| line.duplex.down.wake_at());
            let times = [arrival, self.client.wake_at()].into_iter().flatten().filter(|time| is_reading && *time > at);
            at = times.min().unwrap_or(span.end);
        }
        self.attend(is_reading, histories, span.end)?;
        if let Some((line, link)) = self.line.as_mut().zip(self.link) {
            line.deliver_up(cluster.front_mut(self.front), link, span.start, span.end);
        }
        Ok(())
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
        let is_reading = server.last_tick() > self.stalled_until;
        if is_reading && self.line.is_none() {
            self.read_backlog(histories, now);
            delivery.iter().for_each(|delivery| self.receive(delivery, now));
            self.poll(&Roll::Live(application, server, realm), Kind::Stream, now);
            return self.send_unsent();
        }
        if let Some(delivery) = delivery {
            if !delivery.bytes.is_empty() {
                histories.entry((self.front, realm)).or_default().update(application, server, realm);
                if self.realms.last().is_none_or(|&(_, last)| last != realm) {
                    self.realms.push((server.last_tick(), realm));
                }
            }
            match &mut self.line {
                Some(line) => {
                    line.send_stream_down(&delivery.bytes, delivery.is_last, now);
                    delivery.datagrams.iter().for_each(|datagram| line.send_datagram_down(datagram, now));
                }
                None => self.unread.push(delivery),
            }
        }
        self.attend(is_reading, histories, now)
    }

    /// One moment on an emulated link: the client reads what has arrived, and answers.
    fn attend(&mut self, is_reading: bool, histories: &Histories, now: Duration) -> Result<()> {
        let Some(mut line) = self.line.take() else { return Ok(()) };
        if is_reading {
            self.read_backlog(histories, now);
            while let Some(packet) = line.deliver_down(&mut self.client, now) {
                (packet.kind == Kind::Datagram).then(|| self.journal.note_datagram(packet.bytes.len()));
                self.poll_late(histories, packet.kind, now);
            }
            if line.is_over() {
                self.client.link_lost();
            }
            self.poll_late(histories, Kind::Stream, now);
            self.send_unsent()?;
        }
        line.send_up(&mut self.client, now);
        self.line = Some(line);
        Ok(())
    }

    fn read_backlog(&mut self, histories: &Histories, now: Duration) {
        for delivery in mem::take(&mut self.unread) {
            self.receive(&delivery, now);
            self.poll_late(histories, Kind::Stream, now);
        }
    }

    fn send_unsent(&mut self) -> Result<()> {
        if self.client.state() == State::Greeting && !self.client.has_session() {
            return Ok(());
        }
        let unsent = mem::take(&mut self.unsent);
        if self.client.has_session() { unsent.into_iter().try_for_each(|message| self.send(message)) } else { Ok(()) }
    }

    fn receive(&mut self, delivery: &Delivery, now: Duration) {
        self.client.receive(&delivery.bytes, now);
        if delivery.is_last {
            self.client.link_lost();
        }
    }

    fn poll_late(&mut self, histories: &Histories, came: Kind, now: Duration) {
        let realms = mem::take(&mut self.realms);
        self.poll(&Roll::Kept(histories, self.front, &realms), came, now);
        self.realms = realms;
    }

    /// `came` is what the client was last given.
    fn poll(&mut self, roll: &Roll<'_>, came: Kind, now: Duration) {
        while let Some(mut event) = self.client.poll(now) {
            match &mut event {
                ClientEvent::CommandSettled { sequence, .. } => _ = self.refusals.remove(sequence),
                // Datagrams are counted as they come, since not every one makes a frame.
                ClientEvent::Frame(frame) if came == Kind::Datagram => frame.bytes = 0,
                _ => {}
            }
            self.journal.note(event, self.client.store(), &mut self.names, roll);
        }
    }

    pub fn has_unread(&self) -> bool {
        !self.unread.is_empty() || self.line.as_ref().is_some_and(|line| line.duplex.down.holds_stream())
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
