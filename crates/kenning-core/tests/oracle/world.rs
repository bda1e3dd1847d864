//! The true world, at this tick and at those before it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kenning_core::{Entity, RealmId, Server};

use crate::fog::Fog;
use crate::kinds::{FIELDS, Field, SETS, TOWN};
use crate::plan::Plan;
use crate::sabotage::Saboteur;
use crate::space::{FIRST_REALM, Point, Space};
use crate::verdict::{Checked, Tally};

/// Longer than any stall and delay together.
const REMEMBERED_TICKS: u64 = 160;

pub type Uid = u64;
/// A set and a key.
pub type GroupKey = (Field, u64);

#[derive(Clone, Copy, Debug)]
pub enum Gait {
    Still,
    /// By this much a tick.
    Straight(Point),
    /// By up to this much a tick on each axis.
    Erratic(f64),
    /// By this much a tick, which changes by up to the second on each axis.
    Swerving(Point, f64),
}

#[derive(Clone, Copy, Debug)]
pub struct Thing {
    pub handle: Entity,
    pub kind: usize,
    /// An index into the world's spaces.
    pub realm: Option<usize>,
    pub at: Point,
    /// With the offset from it, which `at` follows from.
    pub parent: Option<(Uid, Point)>,
    /// The last tick in which it or an ancestor changed parent.
    pub reparented: u64,
    pub gait: Gait,
    pub values: [u64; FIELDS],
    pub wide: Option<f64>,
    /// The teams that light its tile, if it is fogged and its realm has fog.
    pub lit: Option<u32>,
    /// A town's centre, and its radius or half its side.
    pub extent: (Point, f64, u8),
    /// The last tick in which it spawned or changed realm.
    pub arrived: u64,
    /// The last tick in which its place, mask, team, light or keys changed.
    pub stirred: u64,
    /// The last tick in which anything changed that is not for its team alone, and the last in which that did.
    pub changed: u64,
    pub confided: u64,
}

impl Thing {
    pub fn get(&self, field: Field) -> u64 {
        self.values[field as usize]
    }

    pub fn uid(&self) -> Uid {
        self.get(Field::Uid)
    }

    /// What the game writes as its position.
    pub fn written(&self) -> Point {
        self.parent.map_or(self.at, |(_, offset)| offset)
    }

    pub fn is_in_team(&self, mask: u32) -> bool {
        self.get(Field::Team) & u64::from(mask) != 0
    }

    pub fn has_tag_in(&self, mask: u32) -> bool {
        self.get(Field::Mask) == 0 || self.get(Field::Mask) & u64::from(mask) != 0
    }

    pub fn is_in_fog_for(&self, mask: u32) -> bool {
        self.lit.is_some_and(|teams| teams & mask == 0) && !self.is_in_team(mask)
    }

    pub fn is_visible_to(&self, mask: u32) -> bool {
        self.has_tag_in(mask) && !self.is_in_fog_for(mask)
    }

    pub fn groups(&self) -> impl Iterator<Item = GroupKey> {
        SETS.into_iter().map(|set| (set, self.get(set))).filter(|&(_, key)| key != 0 && self.kind != TOWN)
    }
}

pub type Things = BTreeMap<Uid, Thing>;

/// The server and the model of it, which every write goes to together.
pub struct World {
    pub plan: Plan,
    /// Whether most links have datagrams.
    pub is_lossy: bool,
    pub server: Server,
    pub rng: Rng,
    pub tally: Tally,
    pub saboteur: Saboteur,
    /// The tick that is being written, or has just run.
    pub tick: u64,
    /// Every realm that there has been.
    pub spaces: Vec<Space>,
    pub realm_ids: Vec<RealmId>,
    pub open_realms: BTreeSet<usize>,
    pub things: Things,
    /// The handle of every entity that there has been, by its uid.
    pub handles: Vec<Entity>,
    /// The uid of each, by the serial of a reference to it.
    pub serials: BTreeMap<u64, Uid>,
    pub history: BTreeMap<u64, Things>,
    /// Those that died in this tick, as they last were.
    pub graves: Things,
    /// By realm.
    pub fogs: BTreeMap<usize, Fog>,
    /// The tick in which something was first hidden by name.
    pub first_hidden: Option<u64>,
    /// The first tick that had both a secret and an attachment.
    pub first_riding: Option<u64>,
    /// In this tick.
    pub given_a_velocity: Vec<Uid>,
}

impl World {
    pub fn new(seed: u64, saboteur: Saboteur) -> Self {
        let mut rng = Rng::with_seed(seed);
        let plan = Plan::draw(seed, &mut rng);
        let server = Server::new(plan.schema()).unwrap_or_else(|error| panic!("{error}"));
        Self {
            spaces: vec![plan.first_space.clone()],
            realm_ids: vec![server.realm(FIRST_REALM).unwrap()],
            open_realms: [0].into(),
            things: Things::new(),
            handles: Vec::new(),
            serials: BTreeMap::new(),
            history: BTreeMap::new(),
            graves: Things::new(),
            fogs: BTreeMap::new(),
            first_hidden: None,
            first_riding: None,
            given_a_velocity: Vec::new(),
            tally: Tally::default(),
            tick: 1,
            is_lossy: seed % 3 == 2,
            plan,
            server,
            rng,
            saboteur,
        }
    }

    pub fn remember(&mut self) {
        self.history.insert(self.tick, self.things.clone());
        self.history.remove(&self.tick.saturating_sub(REMEMBERED_TICKS));
    }

    /// Runs a check that reads all of it, and adds to its tally.
    pub fn judged(&mut self, check: impl FnOnce(&Self, &mut Tally) -> Checked) -> Checked {
        let mut tally = std::mem::take(&mut self.tally);
        let checked = check(self, &mut tally);
        self.tally = tally;
        checked
    }

    /// An entity that is alive, or was in this tick.
    pub fn last_of(&self, uid: Uid) -> &Thing {
        self.things.get(&uid).unwrap_or_else(|| &self.graves[&uid])
    }

    /// The same, with its ancestors.
    pub fn last_line_of(&self, uid: Uid) -> impl Iterator<Item = &Thing> {
        std::iter::successors(Some(self.last_of(uid)), |it| Some(self.last_of(it.parent?.0)))
    }

    pub fn any_realm(&mut self) -> usize {
        *self.rng.choice(&self.open_realms).unwrap()
    }

    pub fn any_thing(&mut self, suits: impl Fn(&Thing) -> bool) -> Option<Uid> {
        let start = self.rng.u64(..=self.handles.len() as u64);
        self.things
            .range(start..)
            .chain(self.things.range(..start))
            .find(|(_, thing)| suits(thing))
            .map(|(&uid, _)| uid)
    }

    pub fn open_realm(&mut self) {
        let (index, space) = (self.spaces.len(), Space::draw(&mut self.rng, false, self.plan.features.fog));
        self.realm_ids.push(self.server.add_realm(&index.to_string(), space.declaration()).unwrap());
        self.open_realms.insert(index);
        self.spaces.push(space);
    }

    pub fn close_realm(&mut self, realm: usize) {
        self.server.remove_realm(self.realm_ids[realm]).unwrap();
        self.open_realms.remove(&realm);
        self.things.retain(|_, thing| thing.realm != Some(realm));
    }
}
