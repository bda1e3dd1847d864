//! Where a held entity is, and which way it faces: by itself, or carried by its parent.

use kenning_wire::blend::Components;
use kenning_wire::motion::{Lattice, VELOCITY_PARTS};
use kenning_wire::pose::{MAX_DEPTH, Pose};

use super::rows::Track;
use super::{EntityRef, RealmInfo};
use crate::drawing::{Paths, Trail, TrailKey};

impl<'a> EntityRef<'a> {
    /// The entity that it is attached to, which is always held.
    pub fn parent(self) -> Option<EntityRef<'a>> {
        self.table().store.entity(self.parent_id()?)
    }

    /// The held entities that are attached to it, in no set order.
    pub fn children(self) -> impl Iterator<Item = EntityRef<'a>> {
        let store = self.table().store;
        store.family.children(self.id()).filter_map(|child| store.entity(child))
    }

    /// Whether the last frame attached it, detached it or gave it another parent. Entering with a parent counts.
    pub fn parent_changed(self) -> bool {
        self.table().store.reparented().binary_search(&self.id()).is_ok()
    }

    /// Whether the last frame brought a new position or velocity, in an enter or an update. For a child that is its
    /// offset, which stays as it is when the parent moves.
    pub fn moved(self) -> bool {
        self.placement().is_some_and(|(track, ..)| track.changed_in == self.table().store.frame)
    }

    /// Where in the realm the server's latest word puts it at `tick`. With two axes z is 0. `None` if it is positionless.
    #[inline]
    pub fn position(self, tick: f64) -> Option<[f64; 3]> {
        match self.parent_id() {
            None => self.own_position(None, tick),
            Some(_) => Some(self.pose(tick)?.position),
        }
    }

    /// Its [`position`](Self::position), and its rotation in the realm: its facing, turned by those of its ancestors.
    pub fn pose(self, tick: f64) -> Option<Pose> {
        self.pose_from(None, tick, MAX_DEPTH)
    }

    /// Where the server's latest word puts it at `tick`, in its parent's space. `None` if it has no parent.
    pub fn offset(self, tick: f64) -> Option<[f64; 3]> {
        self.parent_id().and_then(|_| self.own_position(None, tick))
    }

    /// Where in the realm to draw it at a render tick: on the path that it took, which is kept for a second or the
    /// render delay. Past what the client has heard, it goes on for 0.4 s and then stands. If that guess turns out wrong,
    /// the difference fades.
    ///
    /// A child is drawn from where its parent is drawn, so the two never slide. A change of parent makes no jump.
    #[inline]
    pub fn drawn_position(self, tick: f64) -> Option<[f64; 3]> {
        let paths = self.paths();
        match self.parent_id().is_none() && self.trail(paths).is_none() {
            true => self.own_position(paths, tick),
            false => Some(self.drawn_pose(tick)?.position),
        }
    }

    /// Its [`drawn_position`](Self::drawn_position), and the rotation to draw it with.
    pub fn drawn_pose(self, tick: f64) -> Option<Pose> {
        self.pose_from(self.paths(), tick, MAX_DEPTH)
    }

    /// Its [`drawn_position`](Self::drawn_position), in the space of its parent's [`drawn_pose`](Self::drawn_pose). `None`
    /// if it has no parent.
    pub fn drawn_offset(self, tick: f64) -> Option<[f64; 3]> {
        let parent = self.parent()?;
        match self.on_trail(self.paths(), tick) {
            Ok(pose) => Some(parent.drawn_pose(tick)?.offset_of(pose.position)),
            Err(paths) => self.own_position(paths, tick),
        }
    }

    /// The velocity at which it is extrapolated in the realm, in metres a second. `None` if it is positionless.
    pub fn velocity(self) -> Option<[f64; 3]> {
        let (track, realm, lattice) = self.placement()?;
        let tick_hz = f64::from(self.table().store.catalog.tick_hz);
        let unit = f64::from(lattice.step) / VELOCITY_PARTS * realm.quantum * tick_hz;
        let own = track.motion.motion.velocity.map(|parts| f64::from(parts) * unit);
        let Some(parent) = self.parent() else { return Some(own) };
        let carrier = Pose { position: parent.velocity()?, ..parent.pose(0.0)? };
        Some(carrier.carry(Pose { position: own, rotation: Pose::UNTURNED }, realm.axes).position)
    }

    /// As drawn if there are `paths`. Within a frame it may have more than `ancestors`, or lack one, and then has no pose.
    pub(super) fn pose_from(self, paths: Option<&Paths>, tick: f64, ancestors: usize) -> Option<Pose> {
        let own_paths = match self.on_trail(paths, tick) {
            Ok(pose) => return Some(pose),
            Err(own_paths) => own_paths,
        };
        let facing = self.table().rows.facing;
        let rotation = facing.map_or(Pose::UNTURNED, |(field, it)| it.rotation(self.numbers(field, paths, tick)));
        let own = Pose { position: self.own_position(own_paths, tick)?, rotation };
        if self.parent_id().is_none() {
            return Some(own);
        }
        let axes = self.table().store.realm.as_ref()?.axes;
        Some(self.parent()?.pose_from(paths, tick, ancestors.checked_sub(1)?)?.carry(own, axes))
    }

    /// Its pose if its trail has that tick, and otherwise the paths that its own position is drawn from.
    fn on_trail(self, paths: Option<&Paths>, tick: f64) -> Result<Pose, Option<&Paths>> {
        let Some(trail) = self.trail(paths) else { return Err(paths) };
        let frame = self.table().store.frame;
        paths.into_iter().for_each(|paths| paths.note_drawn(tick));
        trail.at(tick, frame).ok_or(paths.filter(|_| !trail.is_ahead_of(frame)))
    }

    #[inline]
    fn trail(self, paths: Option<&Paths>) -> Option<&Trail> {
        paths.filter(|paths| !paths.trails.is_empty())?.trails.get(self.trail_key())
    }

    pub(super) fn trail_key(self) -> TrailKey {
        TrailKey { id: self.id(), generation: self.table().rows.generation(self.row()) }
    }

    /// Its offset if it has a parent.
    #[inline]
    fn own_position(self, paths: Option<&Paths>, tick: f64) -> Option<[f64; 3]> {
        let ((track, realm, lattice), rows) = (self.placement()?, self.table().rows);
        let drawn = paths.zip(rows.paths.get(self.row())).filter(|_| rows.is_moving);
        let steps = drawn.map_or_else(|| track.motion.at(tick), |(paths, &path)| paths.position(path, tick));
        if self.parent_id().is_some() {
            return Some(realm.to_offset(steps, lattice));
        }
        let point = realm.to_coordinates(steps, lattice);
        Some(match drawn {
            Some(_) => std::array::from_fn(|axis| point[axis].clamp(realm.min[axis], realm.max[axis])),
            None => point,
        })
    }

    fn numbers(self, field: usize, paths: Option<&Paths>, tick: f64) -> Components {
        let rows = self.table().rows;
        match paths.zip(rows.paths.get(self.row())).zip(rows.smooth.iter().position(|smooth| smooth.0 == field)) {
            Some(((paths, &path), place)) => paths.field(path, (place, rows.smooth[place].1), tick),
            None => rows.fields.components(field, self.row()),
        }
    }

    #[inline]
    pub(super) fn parent_id(self) -> Option<u32> {
        self.table().rows.parent(self.row())
    }

    #[inline]
    fn paths(self) -> Option<&'a Paths> {
        self.table().store.paths.as_deref()
    }

    #[inline]
    fn placement(self) -> Option<(&'a Track, &'a RealmInfo, Lattice)> {
        let table = self.table();
        let realm = table.store.realm.as_ref()?;
        Some((table.rows.tracks.get(self.row())?, realm, realm.lattice(table.index())))
    }
}
