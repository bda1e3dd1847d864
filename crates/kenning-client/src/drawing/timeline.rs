//! A second store, which applies each frame when the render time reaches it. It draws from the newest store's paths,
//! which know what comes next.

use std::collections::VecDeque;
use std::sync::Arc;

use kenning_wire::codec::Reader;

use super::{PathKey, Paths, Recorder};
use crate::store::{DatagramHead, FrameHead, Notice};
use crate::{ClientConfig, ClientEvent, Frame, Store};

/// How many buffers are kept to be used again, and the largest.
const MAX_SPARE: usize = 64;
const MAX_SPARE_BYTES: usize = 256 << 10;

/// A frame that the newest store has applied. Its buffers are used again.
#[derive(Default)]
struct Buffers {
    content: Vec<u8>,
    opened: Vec<PathKey>,
}

impl Buffers {
    fn bytes(&self) -> usize {
        self.content.capacity() + self.opened.capacity() * size_of::<PathKey>()
    }
}

#[derive(Clone, Copy)]
pub enum Head {
    Frame(FrameHead),
    Datagram(DatagramHead),
}

enum Entry {
    Frame(Head, Buffers),
    ForgetDatagrams,
    /// A session began, with this empty store.
    Start(Box<Store>),
    /// It moved to another server, with this one.
    Move(Box<Store>),
    End,
}

pub struct Timeline {
    store: Store,
    entries: VecDeque<Entry>,
    /// How many of them end a session or move it. All before the last of those are due at once, and have no paths.
    endings: usize,
    bytes: usize,
    spare: Vec<Buffers>,
    closed: Vec<PathKey>,
    notices: Vec<Notice>,
    events: VecDeque<ClientEvent>,
}

impl Timeline {
    pub fn new(config: &ClientConfig) -> Self {
        let (entries, endings, bytes, spare, closed, notices, events) = Default::default();
        Self { store: Store::new(Arc::default(), config), entries, endings, bytes, spare, closed, notices, events }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// What the frames that are not yet due take.
    pub fn bytes(&self) -> usize {
        self.bytes + self.entries.len() * size_of::<Entry>()
    }

    pub fn start_session(&mut self, store: Store) {
        self.entries.push_back(Entry::Start(store.into()));
    }

    pub fn move_session(&mut self, store: Store) {
        self.leave_server(Entry::Move(store.into()));
    }

    pub fn end_session(&mut self) {
        self.leave_server(Entry::End);
    }

    fn leave_server(&mut self, ending: Entry) {
        self.entries.push_back(ending);
        self.endings += 1;
        self.closed.clear();
        self.store.set_paths(None);
    }

    /// `None` lets the newest store have the paths to itself, so that it can change them.
    pub fn share(&mut self, paths: Option<&Arc<Paths>>) {
        self.store.set_paths(paths.filter(|_| self.endings == 0).cloned());
    }

    pub fn push(&mut self, head: Head, content: &[u8], paths: &mut Paths) {
        let mut buffers = self.spare.pop().unwrap_or_default();
        content.clone_into(&mut buffers.content);
        buffers.opened.clear();
        buffers.opened.extend(paths.take_opened());
        self.bytes += buffers.bytes();
        self.entries.push_back(Entry::Frame(head, buffers));
        self.closed.drain(..).for_each(|key| paths.release(key));
        // The store counts this session's frames only once it draws from its paths.
        let is_current = self.endings == 0 && !matches!(self.entries.front(), Some(Entry::Start(_)));
        paths.timeline_frame = if is_current { self.store.frames() } else { 0 };
    }

    pub fn forget_datagrams(&mut self) {
        if !matches!(self.entries.back(), Some(Entry::ForgetDatagrams)) {
            self.entries.push_back(Entry::ForgetDatagrams);
        }
    }

    /// Of the first entry. Datagrams that overtook a frame do not hold it up.
    fn is_due(&self, render_tick: f64) -> bool {
        let is_due = |head: &Head| match head {
            Head::Frame(FrameHead { frame, .. }) | Head::Datagram(DatagramHead { frame, .. }) => {
                frame.tick as f64 <= render_tick
            }
        };
        let mut frames = self.entries.iter().filter_map(|entry| match entry {
            Entry::Frame(head @ Head::Frame(_), _) => Some(head),
            _ => None,
        });
        match self.entries.front() {
            Some(Entry::Frame(head, _)) => is_due(head) || frames.next().is_some_and(is_due),
            _ => true,
        }
    }

    pub fn poll(&mut self, render_tick: f64, config: &ClientConfig) -> Option<ClientEvent> {
        while self.events.is_empty() {
            let is_due = self.endings > 0 || self.is_due(render_tick);
            match self.entries.pop_front_if(|_| is_due)? {
                Entry::ForgetDatagrams => self.store.forget_datagrams(),
                Entry::Frame(head, buffers) => self.apply(head, buffers),
                Entry::Start(store) => self.store = *store,
                Entry::Move(store) => {
                    self.endings -= 1;
                    self.store = *store;
                    self.events.push_back(ClientEvent::Frame(Frame::MOVE_RESET));
                }
                Entry::End => {
                    self.endings -= 1;
                    self.store = Store::new(self.store.shared_catalog(), config);
                    self.events.push_back(ClientEvent::SessionEnded);
                }
            }
        }
        self.events.pop_front()
    }

    fn apply(&mut self, head: Head, buffers: Buffers) {
        let recorder = &mut Recorder::Delayed { opened: buffers.opened.iter(), closed: &mut self.closed };
        let (content, notices) = (&buffers.content[..], &mut self.notices);
        let (frame, outcome) = match head {
            Head::Frame(head) => (head.frame, self.store.apply(head, Reader::new(content), recorder, notices)),
            Head::Datagram(head) => (head.frame, self.store.apply_datagram(head, content, recorder, notices)),
        };
        outcome.expect("the newest store took the same frames");
        if self.endings > 0 {
            self.closed.clear();
        }
        self.events.push_back(ClientEvent::Frame(frame));
        self.events.extend(self.notices.drain(..).filter_map(|notice| match notice {
            Notice::Event(event) => Some(ClientEvent::Event(event)),
            Notice::EventsLost(count) => Some(ClientEvent::EventsLost { count }),
            _ => None,
        }));
        self.bytes -= buffers.bytes();
        if self.spare.len() < MAX_SPARE && buffers.bytes() <= MAX_SPARE_BYTES {
            self.spare.push(buffers);
        }
    }
}
