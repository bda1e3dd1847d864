//! Attachments, as `ChildOf` between mirrors, and the local `Transform` that puts a child where it is drawn.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_math::{DMat3, DQuat, DVec3, Quat};
use bevy_transform::components::Transform;
use kenning_client::{EntityRef, Store};
use kenning_wire::pose::MAX_DEPTH;

use super::mirror::Mirrored;
use super::pose::{Placement, is_flat};
use super::remote::{self, Remote};

/// On a mirror whose `ChildOf` is the server's doing.
#[derive(Component, Default)]
pub struct Attached {
    /// The rotation that it was last given. Any other is the game's.
    rotation: Option<Quat>,
}

type Link = (Option<&'static ChildOf>, Has<Attached>, Has<Transform>);

/// Gives each child its parent's mirror, and takes that from those that have been detached.
pub fn link(mut remote: If<ResMut<Remote>>, links: Query<Link, Allow<Disabled>>, mut commands: Commands) {
    let Remote { connection, mirrors, children, has_timeline, .. } = &mut **remote;
    let store = remote::shown(connection, *has_timeline);
    let parent_of = |held: EntityRef<'_>| mirrors.get(&held.parent()?.id()).filter(|it| links.contains(it.entity));
    children.retain(|&id| {
        let Some((slot, held)) = mirrors.get(&id).zip(store.entity(id)) else { return false };
        // The app may have despawned it, or disabled it in a way of its own.
        let Ok((child_of, is_attached, has_transform)) = links.get(slot.entity) else { return true };
        match parent_of(held) {
            Some(parent) if !is_attached || child_of.map(ChildOf::parent) != Some(parent.entity) => {
                commands.entity(slot.entity).try_insert((ChildOf(parent.entity), Attached::default()));
            }
            None if is_attached => _ = commands.entity(slot.entity).try_remove::<(ChildOf, Attached)>(),
            _ => {}
        }
        // Bevy propagates only through entities that have one.
        for parent in line(held).filter(|_| has_transform).map_while(parent_of) {
            if let Ok((.., false)) = links.get(parent.entity) {
                commands.entity(parent.entity).try_insert(Transform::IDENTITY);
            }
        }
        held.parent().is_some()
    });
}

/// An entity, and then its ancestors.
pub fn line(held: EntityRef<'_>) -> impl Iterator<Item = EntityRef<'_>> {
    std::iter::successors(Some(held), |it| it.parent())
}

/// Despawns a mirror with what the app has put under it, but not the mirrors there, which go only when they leave.
pub fn despawn(world: &mut World, mirror: Entity) {
    let children = world.get::<Children>(mirror).into_iter().flatten().copied();
    for child in children.filter(|&child| world.get::<Attached>(child).is_some()).collect::<Vec<_>>() {
        // An observer may have despawned it since.
        _ = world.get_entity_mut(child).map(|mut child| _ = child.remove::<(ChildOf, Attached)>());
    }
    // The app may have despawned it itself.
    _ = world.try_despawn(mirror);
}

/// A mirror's space within its root's. It is in `f64`, so that a child far from the origin does not tremble.
#[derive(Clone, Copy)]
struct Space {
    origin: DVec3,
    linear: DMat3,
    rotation: DQuat,
}

impl Space {
    const REALM: Self = Self { origin: DVec3::ZERO, linear: DMat3::IDENTITY, rotation: DQuat::IDENTITY };

    /// The translation in it that comes to `point`. Along the axis that is `free` it stays as it was `before`.
    fn translation(&self, point: DVec3, free: Option<usize>, before: DVec3) -> DVec3 {
        let inverse = self.linear.inverse();
        let mut local = inverse * (point - self.origin);
        if let Some((axis, up)) = free.map(|axis| (axis, inverse.col(axis))) {
            // On a parent that lies on its side, no such translation gets there.
            if up[axis].abs() > 0.01 * up.length() {
                local += up * ((before[axis] - local[axis]) / up[axis]);
                local[axis] = before[axis];
            }
        }
        local
    }
}

type Mirrors<'w, 's> = Query<
    'w,
    's,
    (&'static Mirrored, &'static mut Transform, Option<(&'static ChildOf, &'static mut Attached)>),
    Allow<Disabled>,
>;

struct Scene<'a> {
    remote: &'a Remote,
    store: &'a Store,
    tick: f64,
}

impl Scene<'_> {
    /// Where a mirror's children are measured from. That is its drawn position even if it is predicted, so they go with it.
    fn space(&self, mirror: Entity, mirrors: &Mirrors, ancestors: usize) -> Option<Space> {
        let (mirrored, transform, link) = mirrors.get(mirror).ok()?;
        let outer = match link {
            Some((child_of, _)) => self.space(child_of.parent(), mirrors, ancestors.checked_sub(1)?)?,
            None => Space::REALM,
        };
        let mut origin = outer.origin + outer.linear * transform.translation.as_dvec3();
        if let Some((placement, held)) = self.find(mirrored.id()) {
            origin = placement.axes.point(is_flat(self.store), held.drawn_position(self.tick)?.into(), origin);
        }
        let (rotation, scale) = (transform.rotation.as_dquat(), DMat3::from_diagonal(transform.scale.as_dvec3()));
        let linear = outer.linear * DMat3::from_quat(rotation) * scale;
        Some(Space { origin, linear, rotation: outer.rotation * rotation })
    }

    fn find(&self, id: u32) -> Option<(Placement, EntityRef<'_>)> {
        self.remote.mirrors.get(&id)?.placement.zip(self.store.entity(id))
    }

    fn place(&self, id: u32, mirrors: &mut Mirrors, keeps_turns: bool) -> Option<()> {
        let ((placement, held), entity) = (self.find(id)?, self.remote.mirrors.get(&id)?.entity);
        let parent = mirrors.get(entity).ok()?.2?.0.parent();
        let (space, is_flat) = (self.space(parent, mirrors, MAX_DEPTH)?, is_flat(self.store));
        let (_, mut transform, link) = mirrors.get_mut(entity).ok()?;
        let (mut placed, mut attached) = (*transform, link?.1);

        let ahead = self.remote.predicted_point().filter(|&(predicted, _)| predicted == id).map(|(_, point)| point);
        let point =
            placement.axes.point(is_flat, ahead.or_else(|| held.drawn_position(self.tick))?.into(), space.origin);
        let free = is_flat.then(|| placement.axes.free());
        placed.translation = space.translation(point, free, placed.translation.as_dvec3()).as_vec3();
        if !keeps_turns || attached.rotation == Some(placed.rotation) {
            let outer = if placement.turns_by_facing(held) { space.rotation } else { DQuat::IDENTITY };
            let rotation = placement.rotation(held, is_flat, self.tick);
            placed.rotation =
                rotation.map_or(placed.rotation, |it| (outer.inverse() * it.as_dquat()).normalize().as_quat());
            attached.rotation = Some(placed.rotation);
        }
        // A parent with no size has no inverse.
        placed.is_finite().then(|| _ = transform.set_if_neq(placed))
    }
}

/// It runs again once the game has turned and scaled the parents. It then `KEEPS_TURNS` that the game gave the children.
pub fn place<const KEEPS_TURNS: bool>(
    remote: If<Res<Remote>>,
    mut mirrors: Mirrors,
    mut by_depth: Local<Vec<(usize, u32)>>,
) {
    let scene = Scene { remote: &remote, store: remote.store(), tick: remote.render_tick() };
    by_depth.extend(remote.children.iter().filter_map(|&id| Some((line(scene.store.entity(id)?).count(), id))));
    by_depth.sort_unstable();
    by_depth.drain(..).for_each(|(_, id)| _ = scene.place(id, &mut mirrors, KEEPS_TURNS));
}
