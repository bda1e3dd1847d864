//! One connection of a client's, with all that has been made of it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use godot::prelude::*;
use kenning::Reference;
use kenning_client::{ArrivalOrder, ClientEvent, Store};
use kenning_net::Connection;

use super::KenningClient;
use super::events::Announced;
use super::mirror::{KenningMirror, Mirror};
use super::prediction::Predicted;
use super::scenes::Kinds;
use crate::failure::{Outcome, invalid, missing};
use crate::space::Space;
use crate::values::Names;
use crate::{nodes, threads};

const LONGEST_GOODBYE: Duration = Duration::from_secs(1);

pub struct Link {
    pub client: Gd<KenningClient>,
    /// `None` once the client has left the tree, which any script may cause.
    connection: RefCell<Option<Connection>>,
    pub space: Space,
    /// By network id, as on the timeline.
    pub mirrors: RefCell<BTreeMap<u32, Gd<KenningMirror>>>,
    pub kinds: Kinds,
    pub predicted: RefCell<Option<Predicted>>,
    pub announced: Announced,
    pub render_tick: Cell<f64>,
    /// What has arrived and has had no signal.
    waiting: RefCell<ArrivalOrder>,
}

impl Link {
    pub fn new(client: Gd<KenningClient>, connection: Connection, space: Space) -> Rc<Self> {
        let connection = RefCell::new(Some(connection));
        let (mirrors, kinds, predicted, announced, render_tick, waiting) = Default::default();
        Rc::new(Self { client, connection, space, mirrors, kinds, predicted, announced, render_tick, waiting })
    }

    pub fn read<T>(&self, read: impl FnOnce(&Connection) -> Option<T>) -> Option<T> {
        read(self.connection.borrow().as_ref()?)
    }

    /// Reads the world as it is drawn.
    pub fn shown<T>(&self, read: impl FnOnce(&Store) -> Option<T>) -> Option<T> {
        self.read(|connection| read(connection.timeline()))
    }

    pub fn write<T>(&self, write: impl FnOnce(&mut Connection) -> T) -> Option<T> {
        self.connection.borrow_mut().as_mut().map(write)
    }

    pub fn is_abandoned(&self) -> bool {
        self.connection.borrow().is_none()
    }

    pub fn emit(&self, signal: &str, arguments: &[Variant]) {
        if !self.is_abandoned() {
            nodes::emit(&self.client, signal, arguments);
        }
    }

    pub fn handle_of(&self, id: u32) -> Option<Gd<KenningMirror>> {
        self.mirrors.borrow().get(&id).cloned()
    }

    pub fn mirror(&self, id: u32) -> Option<Rc<Mirror>> {
        Some(self.mirrors.borrow().get(&id)?.bind().mirror.clone())
    }

    pub fn resolve(&self, reference: Reference) -> Option<Gd<KenningMirror>> {
        self.handle_of(self.shown(|store| Some(store.resolve(reference)?.id()))?)
    }

    pub fn run_frame(self: &Rc<Self>) {
        self.write(|connection| {
            while let Some(event) = connection.poll() {
                self.waiting.borrow_mut().push(event);
            }
        });
        while let Some(event) = self.write(|connection| self.next_due(connection)).flatten() {
            self.announce(event);
        }
        for _ in 0..self.write(Connection::inputs_due).unwrap_or(0) {
            self.emit("input_due", &[]);
        }
        self.predict();
        self.draw_all();
    }

    fn next_due(&self, connection: &mut Connection) -> Option<ClientEvent> {
        let event = self.waiting.borrow_mut().poll(|| connection.poll_timeline());
        self.render_tick.set(connection.render_tick());
        event
    }

    /// Says goodbye and frees the scenes. No script runs.
    pub fn abandon(&self) {
        for handle in self.mirrors.take().values() {
            let mirror = &handle.bind().mirror;
            mirror.is_held.set(false);
            mirror.free_node();
        }
        if let Some(mut connection) = self.connection.take() {
            connection.close();
            let deadline = Instant::now() + LONGEST_GOODBYE;
            threads::say_goodbye(move || {
                while connection.wait(deadline.saturating_duration_since(Instant::now())).is_some() {}
            });
        }
    }
}

/// A client names an entity by its reference, which needs no connection.
pub struct References;

impl Names for References {
    fn handle(&self, reference: Reference) -> i64 {
        reference.serial().cast_signed()
    }

    fn reference(&self, entity: &Variant) -> Outcome<Reference> {
        if let Ok(serial) = entity.try_to::<i64>() {
            return Ok(Reference::from_serial(serial.cast_unsigned()));
        }
        let handle = entity.try_to().ok().or_else(|| KenningMirror::of(entity.try_to().ok()));
        let handle = handle.ok_or_else(|| invalid("a reference is an integer, a KenningMirror or the node of one"))?;
        let mirror = handle.bind().mirror.clone();
        mirror.reference.ok_or_else(|| missing(format_args!("no reference can name a {}", mirror.archetype.name)))
    }
}
