//! The connection, as a resource.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use bevy_ecs::prelude::{Entity, Resource, World};
use foldhash::{HashMap, HashSet};
use kenning_client::{ArrivalOrder, ClientConfig, ClientEvent, LinkQuality, SendError, Store};
use kenning_net::{Connection, NetError};
use kenning_wire::typed::Command;
use kenning_wire::value::{Reference, Value};

use super::pose::Placement;
use super::predicted::Place;
use super::{Settings, mirror};

static REMOTES_MADE: AtomicU64 = AtomicU64::new(0);

/// The server that the app is connected to. It dereferences to its [`Connection`], for sending. Leave the polling
/// to the plugin.
///
/// Removing it says goodbye, and the next [`Receive`](crate::Receive) despawns the mirrored entities.
#[derive(Resource, Debug)]
pub struct Remote {
    pub(super) connection: Connection,
    /// Tells it from any that came before.
    pub(super) number: u64,
    pub(super) predicted: Option<Place>,
    /// By network id.
    pub(super) mirrors: HashMap<u32, Slot>,
    /// The ids that have a parent, or had one when their mirrors were last linked.
    pub(super) children: HashSet<u32>,
    pub(super) render_tick: f64,
    pub(super) has_timeline: bool,
    /// Whether the `FogOfWar` may be out of date.
    pub(super) has_new_fog: bool,
    /// What has arrived and not been handed over.
    waiting: ArrivalOrder,
}

#[derive(Debug)]
pub struct Slot {
    pub entity: Entity,
    /// A bit for each field, in catalog order, that has changed since the component was last written. Smooth ones have none.
    pub stale_fields: u64,
    /// The smooth fields as last written, in catalog order.
    pub drawn: Vec<Option<Value>>,
    /// The owner's fields as last written, in catalog order, while the session controls it.
    pub owned: Option<Vec<Option<Value>>>,
    pub has_team_fields: bool,
    /// If its `Transform` follows it.
    pub placement: Option<Placement>,
}

impl Remote {
    /// Starts connecting, as [`Connection::open`] does, and inserts the resource in place of any other. A server that
    /// declares the plugin's archetypes or events otherwise stops the client, with a list of the differences.
    pub fn connect(world: &mut World, url: &str, config: ClientConfig) -> Result<(), NetError> {
        Self::connect_any(world, [url], config)
    }

    /// Like [`connect`](Self::connect), with the first of several URLs that works. See [`Connection::open_any`].
    pub fn connect_any(
        world: &mut World,
        urls: impl IntoIterator<Item = impl AsRef<str>>,
        config: ClientConfig,
    ) -> Result<(), NetError> {
        let settings = world.get_resource::<Settings>();
        let expectations = settings.into_iter().flat_map(|settings| &settings.expectations);
        let config = expectations.fold(config, |config, expect| expect(config));
        let has_timeline = settings.is_none_or(|settings| !settings.ignores_timeline);
        let connection = Connection::open_any(urls, if has_timeline { config.timeline() } else { config })?;
        world.remove_resource::<Self>();
        mirror::despawn_orphans(world);
        let (number, (predicted, mirrors, children, waiting)) =
            (REMOTES_MADE.fetch_add(1, Ordering::Relaxed), Default::default());
        world.insert_resource(Self {
            connection,
            number,
            predicted,
            mirrors,
            children,
            render_tick: 0.0,
            has_timeline,
            has_new_fog: true,
            waiting,
        });
        Ok(())
    }

    /// Sends an input for each tick that has come due, and says how many that was. Call it in each `Update`.
    pub fn send_inputs<C: Command>(&mut self, mut make: impl FnMut() -> C) -> Result<u32, SendError> {
        let due = self.connection.inputs_due();
        (0..due).try_for_each(|_| self.connection.client_mut().send(&make()).map(drop))?;
        Ok(due)
    }

    /// The entity that a reference names, while it is mirrored.
    pub fn entity(&self, reference: Reference) -> Option<Entity> {
        Some(self.mirrors.get(&self.store().resolve(reference)?.id())?.entity)
    }

    /// The store that the mirrors show: the world as of the render tick, or the newest frame if the plugin is
    /// [`without_timeline`](crate::ClientPlugin::without_timeline).
    pub fn store(&self) -> &Store {
        shown(&self.connection, self.has_timeline)
    }

    /// The connection's own store, as of the newest frame. It is ahead of the mirrors and of the messages.
    pub fn newest(&self) -> &Store {
        self.connection.store()
    }

    /// The tick, with a fraction, at which the last [`Receive`](crate::Receive) drew every mirror.
    pub fn render_tick(&self) -> f64 {
        self.render_tick
    }

    /// How many ticks the render tick is meant to trail the server's by. It adapts, unless the configuration fixes it.
    pub fn render_delay(&self) -> f64 {
        self.connection.client().render_delay()
    }

    /// The link's round trip, jitter and loss. There are none in a session's first second.
    pub fn link_quality(&self) -> Option<LinkQuality> {
        self.connection.client().link_quality()
    }

    /// The network id of the mirror that is predicted, and where in the realm it is drawn.
    pub(super) fn predicted_point(&self) -> Option<(u32, [f64; 3])> {
        self.predicted?.find(self.store(), self.render_tick)
    }

    /// Comes before the timeline is polled, since the render tick waits for frames that the client has not applied.
    pub(super) fn take_arrivals(&mut self) {
        while self.has_timeline
            && let Some(event) = self.connection.poll()
        {
            self.waiting.push(event);
        }
    }

    /// Gives the next event that is due, notes what a frame changed, and adds the entities that have left to `gone`.
    pub(super) fn next_event(&mut self, gone: &mut Vec<Entity>) -> Option<ClientEvent> {
        let Some(event) = (if self.has_timeline { self.next_on_timeline() } else { self.next_to_arrive() }) else {
            self.render_tick = self.connection.render_tick();
            return None;
        };
        match event {
            ClientEvent::Frame(frame) if !frame.reset => self.note_frame(gone),
            ClientEvent::Frame(_) | ClientEvent::SessionEnded => {
                self.has_new_fog = true;
                gone.extend(self.mirrors.drain().map(|(_, slot)| slot.entity));
            }
            _ => {}
        }
        if let ClientEvent::Frame(_) = event {
            self.children.extend(shown(&self.connection, self.has_timeline).reparented());
        }
        Some(event)
    }

    fn next_on_timeline(&mut self) -> Option<ClientEvent> {
        self.waiting.poll(|| self.connection.poll_timeline())
    }

    fn next_to_arrive(&mut self) -> Option<ClientEvent> {
        let event = self.connection.poll();
        // The configuration may have asked for a timeline, which would fill up.
        while event.is_none() && self.connection.poll_timeline().is_some() {}
        event
    }

    fn note_frame(&mut self, gone: &mut Vec<Entity>) {
        let store = shown(&self.connection, self.has_timeline);
        self.has_new_fog |= store.fog().changed();
        for table in store.tables() {
            gone.extend(table.left().iter().filter_map(|id| self.mirrors.remove(id)).map(|slot| slot.entity));
            let fields = &table.info().fields;
            for &id in table.updated() {
                if let Some((slot, held)) = self.mirrors.get_mut(&id).zip(store.entity(id)) {
                    let changed = (0..fields.len()).filter(|&field| !fields[field].smooth && held.changed(field));
                    slot.stale_fields = changed.fold(slot.stale_fields, |stale, field| stale | 1 << field);
                }
            }
        }
    }
}

pub fn shown(connection: &Connection, has_timeline: bool) -> &Store {
    if has_timeline { connection.timeline() } else { connection.store() }
}

impl Deref for Remote {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Remote {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}
