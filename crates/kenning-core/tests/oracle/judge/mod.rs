//! Compares one client's store with the truth, after each of its turns.

mod aggregate;
mod drawing;
mod families;
mod fog;
mod groups;
mod holding;
mod items;
mod lossy;
mod owned;
mod reveal;
mod values;

use std::collections::{BTreeMap, VecDeque};

use kenning_client::{EntityRef, Frame, Store};
use kenning_core::Why;
use kenning_wire::value::Value;

use self::aggregate::TileJudge;
use self::drawing::FreshTurns;
use self::groups::GroupJudge;
use self::holding::Sighting;
use self::items::ItemJudge;
use self::lossy::AsOf;
use self::reveal::RevealJudge;
use self::values::Vantage;
use crate::families::descendants;
use crate::kinds::Field;
use crate::lens::Observer;
use crate::plan::Plan;
use crate::seat::{Steering, Turn};
use crate::space::{Space, length, minus};
use crate::verdict::{Checked, Tally, Verdict, ensure};
use crate::world::{Thing, Things, Uid, World};

/// An entity that the client held at its last turn.
#[derive(Clone, Copy)]
pub struct Held {
    id: u32,
    since: u64,
    /// Its fields that travel only on enter, as it was then shown them.
    stamp: u64,
    maker: u64,
}

/// What the judge remembers of earlier turns.
#[derive(Default)]
pub struct Judge {
    /// The last turn's tick and steering.
    pub tick: u64,
    pub steering: Steering,
    pub held: BTreeMap<Uid, Held>,
    pub groups: GroupJudge,
    /// The tick of the last frame.
    pub silent_since: u64,
    /// Whether motion, yaw and owner state can be behind a turn, or ahead of it.
    pub has_datagrams: bool,
    as_of: AsOf,
    sightings: BTreeMap<Uid, Sighting>,
    /// The last entity to have each network id since the last reset.
    id_users: BTreeMap<u32, Uid>,
    vantages: VecDeque<Vantage>,
    fresh: FreshTurns,
    tiles: TileJudge,
    items: ItemJudge,
    reveals: RevealJudge,
    /// The last turn in which a near budget could have been passed.
    crowded_at: Option<u64>,
}

/// One turn: the truth, and what the client made of it.
struct Scene<'a> {
    plan: &'a Plan,
    history: &'a BTreeMap<u64, Things>,
    serials: &'a BTreeMap<u64, Uid>,
    first_hidden: Option<u64>,
    first_riding: Option<u64>,
    things: &'a Things,
    /// By ancestor.
    descendants: BTreeMap<Uid, Vec<&'a Thing>>,
    space: Option<&'a Space>,
    tick: u64,
    steering: &'a Steering,
    store: &'a Store,
    has_frame: bool,
    is_reset: bool,
    entities: BTreeMap<Uid, EntityRef<'a>>,
}

impl<'a> Scene<'a> {
    /// With no frame.
    fn new(world: &'a World, steering: &'a Steering, store: &'a Store, tick: u64) -> Checked<Self> {
        Ok(Self {
            plan: &world.plan,
            history: &world.history,
            serials: &world.serials,
            first_hidden: world.first_hidden,
            first_riding: world.first_riding,
            things: &world.history[&tick],
            descendants: descendants(&world.history[&tick]),
            space: steering.realm.map(|realm| &world.spaces[realm]),
            tick,
            steering,
            store,
            has_frame: false,
            is_reset: false,
            entities: by_uid(store)?,
        })
    }

    /// Whether the frame has enter budget to spare, so that no fill can be left unfinished.
    fn has_room(&self) -> bool {
        self.enters() + self.most_descendants() < self.plan.least_enter_budget() && self.store.view().detail == 0
    }

    /// A family comes whole, so a fill may stop this far short of its budget, or go this far past it.
    fn most_descendants(&self) -> usize {
        self.descendants.values().filter(|it| it[0].realm == self.steering.realm).map(Vec::len).max().unwrap_or(0)
    }

    /// How far off an entity's motion is at a tick, and how far it may be. For a child, that is of its offset.
    fn error_of(&self, entity: EntityRef<'_>, then: &Thing, tick: u64) -> Option<(f64, f64)> {
        let (space, position) = self.space.zip(entity.offset(tick as f64).or(entity.position(tick as f64)))?;
        let parent = then.parent.map(|(parent, _)| self.entities.get(&parent).map(|it| it.id()));
        if parent != entity.parent().map(|it| Some(it.id())) {
            return Some((f64::INFINITY, 0.0));
        }
        let tolerance = self.plan.kinds[then.kind].tolerance.max(space.quantum() * (space.axes as f64).sqrt());
        Some((length(minus(position, then.written())), tolerance + 1e-9))
    }

    fn enters(&self) -> usize {
        self.store.tables().filter(|_| self.has_frame).map(|table| table.entered().len()).sum()
    }

    fn has_entered(&self, entity: EntityRef<'_>) -> bool {
        self.has_frame && entity.table().entered().contains(&entity.id())
    }
}

impl Judge {
    pub fn check(
        &mut self,
        world: &World,
        store: &Store,
        turn: Turn,
        frame: Option<Frame>,
        tally: &mut Tally,
    ) -> Checked {
        let is_reset = frame.is_some_and(|frame| frame.reset);
        ensure!(turn.reset.allows(is_reset), "a reset is {:?}, and the frame is {frame:?}", turn.reset);
        let realm = turn.steering.realm.map(|realm| world.realm_ids[realm].to_bits());
        ensure!(store.realm().map(|realm| realm.id) == realm, "the client is in the wrong realm");
        tally.note(if frame.is_some() { "frames" } else { "quiet ticks" });
        if is_reset {
            if turn.reset == Verdict::May {
                tally.note(if world.plan.frame_limit.is_some() { "resets for size" } else { "resets past the log" });
            }
            let has_switched = self.steering.realm.is_some() && self.steering.realm != turn.steering.realm;
            tally.note_if(has_switched && self.as_of.is_troubled, "switches under loss");
            (self.held, self.sightings, self.id_users, self.vantages, self.tiles) = Default::default();
        }
        let scene =
            Scene { has_frame: frame.is_some(), is_reset, ..Scene::new(world, &turn.steering, store, turn.tick)? };
        check_view(&scene, tally)?;
        self.reveals.begin(&scene, self.steering.mask, tally);
        let is_revealing = Verdict::exactly(turn.whys.contains(&Why::Revealing));
        let is_revealing = is_revealing.max(Verdict::perhaps(self.reveals.may_be_filling(&scene)));
        self.groups.check(&scene, self.tick, is_revealing, tally)?;
        self.check_holding(&scene, &turn.whys, tally)?;
        self.reveals.end(&scene, &turn.whys, tally)?;
        fog::check(&scene, turn.steering.realm.and_then(|realm| world.fogs.get(&realm)), tally)?;
        families::check(&scene, self.as_of.is_troubled, tally)?;
        self.check_values(&scene, tally)?;
        self.items.check(&scene, tally)?;
        if self.has_datagrams {
            self.as_of.check(&scene, tally)?;
        } else {
            self.check_fluid(&scene, tally)?;
        }
        self.tiles.check(&scene, tally)?;
        self.silent_since = self.silent_since.max(frame.map_or(0, |frame| frame.tick));
        (self.tick, self.steering) = (turn.tick, turn.steering);
        Ok(())
    }

    pub fn check_datagram(&mut self, world: &World, store: &Store, tick: u64, tally: &mut Tally) -> Checked {
        self.silent_since = self.silent_since.max(tick);
        tally.note_if(tick > self.tick + 1, "datagrams that overtook a frame");
        let scene = Scene::new(world, &self.steering, store, tick)?;
        self.as_of.check_datagram(&scene, tally)
    }

    /// After the last turn and its datagrams, the store must be as right as a stream's, unless a loss is still recent.
    pub fn check_mended(&mut self, world: &World, store: &Store, is_mended: bool, tally: &mut Tally) -> Checked {
        self.as_of.is_troubled = !is_mended;
        if !is_mended {
            self.fresh.clear();
            return Ok(());
        }
        tally.note("turns on a mended link");
        let steering = self.steering.clone();
        let scene = Scene::new(world, &steering, store, self.tick)?;
        self.check_fluid(&scene, tally)
    }

    /// Checks what can travel in datagrams.
    fn check_fluid(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        self.check_fluid_values(scene, tally)?;
        self.check_drawing(scene, tally)
    }
}

fn by_uid(store: &Store) -> Checked<BTreeMap<Uid, EntityRef<'_>>> {
    let mut entities = BTreeMap::new();
    for table in store.tables().filter(|table| !table.is_empty()) {
        let uids = table.column(Field::Uid.name()).unwrap();
        for entity in table.entities() {
            let Some(Value::UInt(uid)) = uids.value(entity.row()) else { unreachable!() };
            ensure!(entities.insert(uid, entity).is_none(), "entity {uid} is held twice");
        }
    }
    Ok(entities)
}

fn check_view(scene: &Scene<'_>, tally: &mut Tally) -> Checked {
    let (view, steering) = (scene.store.view(), scene.steering);
    ensure!(view.profile == steering.profile, "{view:?} should have profile {:?}", steering.profile);
    ensure!(view.detail == 0 || steering.has_budget, "{view:?} is thinned with no byte budget");
    tally.note_if(view.detail > 0, "turns at low detail");
    if let Observer::Sphere { radius, margin, .. } = steering.observer() {
        let full = steering.full_radius();
        ensure!(view.radius == full || (view.detail > 0 && view.radius < full), "{view:?} should have radius {full}");
        ensure!((view.leave_radius - view.radius - margin.unwrap_or(0.0)).abs() < 1e-9, "{view:?} has lost its margin");
        tally.note_if(view.radius < full, "turns with a radius cut by the budget");
        tally.note_if(full != radius, "turns with a run-time radius");
    }
    Ok(())
}
