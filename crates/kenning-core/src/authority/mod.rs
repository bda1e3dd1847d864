//! The first of the engine's two machines. It takes the application's writes, and says what changed in each tick.

mod attachments;
mod census;
mod events;
mod export;
mod fields;
mod grant;
mod handover;
mod mirror;
mod relayed;
mod spaces;
mod writes;

use std::sync::Arc;

use foldhash::HashMap;

use crate::base::simd::Level;
use crate::base::{Entity, Lineage, RealmId, RealmKey, Slot, ThreadPool, Tick};
use crate::delta::{Events, Found, Lights, Lookups, MoverHint, Source, TickDelta};
use crate::fog::Fog;
use crate::history::History;
use crate::motion::Movers;
use crate::schema::rules::Rules;
use crate::store::{Scope, Store};
use census::Censuses;
use events::Told;
pub use export::{Change, Facts, Filing, Place, TickExport, Written, entity_with_serial};
pub use grant::Grant;
pub use handover::HandoverState;
use mirror::Unlinked;
pub use mirror::{Mirror, State, Update};
pub use relayed::{Recipients, RelayedEvent, RelayedRoute};
pub use spaces::Spaces;
pub use writes::Edit;

/// A world's true state: its entities, their fields and positions, its realms, and the events of a tick.
///
/// A tick is `begin_tick`, `watch`, `light`, `detect`, any number of reads of its `delta`, and `end_tick`. Writes come between ticks.
pub struct Authority {
    store: Store,
    movers: Movers,
    history: Option<Box<History>>,
    fog: Fog,
    events: Events,
    /// On a gateway, by an event's index.
    told: HashMap<(usize, Entity), Told>,
    censuses: Censuses,
    unlinked: Vec<Unlinked>,
    /// The last tick that began.
    tick: Tick,
}

impl Authority {
    pub(crate) fn new(rules: Arc<Rules>, scope: Scope) -> Self {
        let (movers, events, told, censuses, unlinked) = Default::default();
        let history = History::new(&rules).filter(|_| scope != Scope::Mirror);
        let fog = Fog::new(&rules);
        Self { store: Store::new(rules, scope), movers, history, fog, events, told, censuses, unlinked, tick: Tick(0) }
    }

    #[inline]
    pub(crate) fn tick(&self) -> Tick {
        self.tick
    }

    #[inline]
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    #[inline]
    pub(crate) fn source(&self) -> Source<'_> {
        Source {
            rules: self.store.rules(),
            realms: self.store.realms().all(),
            tables: self.store.tables(),
            lookups: self,
        }
    }

    pub(crate) fn movers(&self) -> &Movers {
        &self.movers
    }

    pub(crate) fn history(&self) -> Option<&History> {
        self.history.as_deref()
    }

    pub(crate) fn guard_more(&mut self, rules: Arc<Rules>) {
        self.store.guard_more(rules);
    }

    pub(crate) fn watched_realms(&self) -> usize {
        self.movers.watched().len()
    }

    pub(crate) fn realms_to_step(&mut self) -> impl Iterator<Item = RealmId> {
        self.store.due_realms(self.tick)
    }

    pub(crate) fn begin_tick(&mut self) {
        self.despawn_the_uncounted();
        self.movers.coast(self.tick, &mut self.store);
        self.tick = self.tick + 1;
    }

    /// `observed` are the realms that have a session. Each is watched until a while after its last.
    pub(crate) fn watch(&mut self, observed: &[RealmKey]) {
        let (tick, store, movers) = (self.tick, &mut self.store, &mut self.movers);
        for &realm in observed {
            store.observe(realm, tick);
            if !store.realms().is_watched(realm) {
                movers.watch(realm, tick, store);
            }
        }
        let oldest = tick.saturating_sub(store.rules().limits.realm_linger_ticks.into());
        let is_abandoned = |realm: &RealmKey| store.realms().last_observed(*realm) < oldest;
        for realm in movers.watched().iter().copied().filter(is_abandoned).collect::<Vec<_>>() {
            movers.unwatch(realm, store);
        }
        if tick.is_multiple_of(2 * store.rules().log_ticks) {
            store.age_departures(movers.watched());
        }
    }

    /// Works out the fog of the watched realms.
    pub(crate) fn light(&mut self) {
        self.fog.update(self.tick, &mut self.store, &self.movers);
    }

    /// Finds what changed.
    pub(crate) fn detect(&mut self, level: Level, pool: &ThreadPool) {
        let (tick, store, movers) = (self.tick, &mut self.store, &mut self.movers);
        store.close_journal();
        movers.detect(tick, level, pool, store);
        self.history.iter_mut().for_each(|history| history.record(tick, store, movers));
        self.settle_events();
    }

    pub(crate) fn delta(&self) -> TickDelta<'_> {
        let (entities, motion) = (self.store.changes(), self.movers.changes());
        TickDelta { tick: self.tick, source: self.source(), entities, motion, events: &self.events }
    }

    pub(crate) fn end_tick(&mut self) {
        self.store.open_journal();
        self.movers.forget_changes();
        self.events.clear();
    }
}

impl Lookups for Authority {
    #[inline]
    fn find(&self, entity: Entity) -> Option<Found> {
        let (slot, record) = self.store.entities().find(entity)?;
        let (row, realm, archetype) = (record.field_row(), record.realm(), record.archetype());
        Some(Found { slot, row, realm, archetype })
    }

    fn is_new(&self, slot: Slot) -> bool {
        self.store.is_new(slot)
    }

    fn entity(&self, slot: Slot) -> Option<Entity> {
        self.store.entities().tenant(slot)
    }

    #[inline]
    fn position(&self, slot: Slot) -> [f64; 3] {
        self.movers.position(slot, &self.store)
    }

    fn offset(&self, slot: Slot) -> Option<[f64; 3]> {
        self.movers.offset(slot, &self.store)
    }

    fn follow(&self, entity: Entity, hint: &mut MoverHint) -> Option<(RealmKey, [f64; 3])> {
        self.movers.follow(entity, hint, &self.store)
    }

    fn prefetch(&self, entity: Entity, hint: MoverHint) {
        self.movers.prefetch_hinted(entity, hint, &self.store);
    }

    fn population(&self, realm: RealmKey) -> usize {
        self.store.realms().residents(realm).len()
    }

    fn realm_named(&self, name: &str) -> Option<RealmKey> {
        self.store.realms().find(name)
    }

    fn first_realm(&self) -> Option<RealmKey> {
        self.store.realms().first()
    }

    fn parent(&self, realm: RealmKey) -> Option<RealmKey> {
        self.store.realms().parent(realm)
    }

    fn lights(&self, realm: RealmKey) -> Option<&Lights> {
        self.fog.lights(realm)
    }

    fn lineage(&self, entity: Entity) -> Option<Lineage> {
        self.store.lineage(entity)
    }

    fn visit_referrers(&self, target: Entity, visit: &mut dyn FnMut(Entity)) {
        let entities = self.store.entities();
        let descendants = entities.find(target).map(|(slot, _)| self.store.attachments().descendants(slot));
        let targets = descendants.into_iter().flatten().map(|slot| entities.handle(slot)).chain([target]);
        targets.flat_map(|it| self.store.referrers(it)).for_each(|(slot, _)| visit(entities.handle(slot)));
    }
}
