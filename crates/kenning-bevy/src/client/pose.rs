//! From a mirror's position and rotation to its `Transform`.

use std::marker::PhantomData;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_math::{DVec3, DVec4, Quat, Vec3};
use bevy_transform::components::Transform;
use kenning_client::{EntityRef, Store};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::field_type::FieldType;
use kenning_wire::typed::Field;
use kenning_wire::value::Value;

use super::children::{Attached, line};
use super::mirror::{Mirror, Mirrored};
use super::remote::Remote;

/// How a realm's axes lie in Bevy's, where y is up. A flat realm leaves the third of Bevy's to you.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axes {
    /// They are Bevy's. A flat realm is the screen of a 2D game, and an angle turns about z. In a volume it turns about y.
    #[default]
    Same,
    /// A flat realm is the ground of a 3D game: its x and y are Bevy's x and z. A volume's axes are Bevy's. An angle
    /// turns about y.
    Ground,
    /// The realm's z is up, and so its y is Bevy's −z. Quaternions are turned to match, and an angle turns about y.
    ZUp,
}

impl Axes {
    /// A point of the realm's. Along the axis that a flat realm lacks, it is as it was `before`.
    pub(super) fn point(self, is_flat: bool, DVec3 { x, y, z }: DVec3, before: DVec3) -> DVec3 {
        match (self, is_flat) {
            (Self::Same, true) => DVec3::new(x, y, before.z),
            (Self::Ground, true) => DVec3::new(x, before.y, y),
            (Self::ZUp, true) => DVec3::new(x, before.y, -y),
            (Self::ZUp, false) => DVec3::new(x, z, -y),
            (Self::Same | Self::Ground, false) => DVec3::new(x, y, z),
        }
    }

    /// Which of Bevy's axes a flat realm lacks.
    pub(super) fn free(self) -> usize {
        if self == Self::Same { 2 } else { 1 }
    }

    fn translation(self, is_flat: bool, point: [f64; 3], before: Vec3) -> Vec3 {
        self.point(is_flat, point.into(), before.as_dvec3()).as_vec3()
    }

    /// `None` for a value that is no rotation, such as a quaternion of zeros.
    fn rotation(self, is_flat: bool, value: Value) -> Option<Quat> {
        let rotation = match value {
            Value::Float(angle) if self == Self::Same && is_flat => Quat::from_rotation_z(angle as f32),
            Value::Float(angle) => Quat::from_rotation_y(angle as f32),
            Value::Quat([x, y, z, w]) => {
                let turned = if self == Self::ZUp { DVec4::new(x, z, -y, w) } else { DVec4::new(x, y, z, w) };
                Quat::from_vec4(turned.try_normalize()?.as_vec4())
            }
            _ => return None,
        };
        rotation.is_finite().then_some(rotation)
    }
}

/// The type of a field that can turn a `Transform`: an angle in radians, or a quaternion's x, y, z and w.
#[diagnostic::on_unimplemented(message = "a field of type `{Self}` is neither an angle nor a quaternion")]
pub trait Turning {}

impl Turning for f32 {}
impl Turning for f64 {}
impl Turning for [f32; 4] {}
impl Turning for [f64; 4] {}

/// How an archetype's mirrors get their `Transform`. Give it to
/// [`ClientPlugin::mirror_with_transform`](crate::ClientPlugin::mirror_with_transform).
#[derive(Resource, Debug)]
#[must_use]
pub struct TransformMapping<A: Mirror> {
    pub(super) placement: Placement,
    archetype: PhantomData<A>,
}

/// What a [`TransformMapping`] says, whatever its archetype.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    pub axes: Axes,
    rotation: Option<&'static str>,
}

impl Placement {
    /// Whether its rotation is the one in the realm, and not a field's own.
    pub fn turns_by_facing(self, held: EntityRef<'_>) -> bool {
        facing(held).is_some_and(|field| Some(&*field.name) == self.rotation)
    }

    pub fn rotation(self, held: EntityRef<'_>, is_flat: bool, tick: f64) -> Option<Quat> {
        let Some(pose) = self.turns_by_facing(held).then(|| held.drawn_pose(tick)).flatten() else {
            let value = held.drawn_value(self.rotation?, tick)?;
            return self.axes.rotation(is_flat, value);
        };
        // Angles add up to an angle, which `Axes` may turn about another axis than the realm's z.
        let is_angle = line(held).filter_map(facing).all(|field| matches!(field.field_type, FieldType::Angle { .. }));
        let [.., z, w] = pose.rotation;
        self.axes.rotation(is_flat, if is_angle { Value::Float(2.0 * z.atan2(w)) } else { Value::Quat(pose.rotation) })
    }
}

fn facing(held: EntityRef<'_>) -> Option<&FieldInfo> {
    let info = held.table().info();
    info.facing.map(|field| &info.fields[field])
}

impl<A: Mirror> Default for TransformMapping<A> {
    /// Drives the translation alone, with [`Axes::Same`].
    fn default() -> Self {
        Self { placement: Placement::default(), archetype: PhantomData }
    }
}

impl<A: Mirror> Clone for TransformMapping<A> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<A: Mirror> TransformMapping<A> {
    /// Drives the rotation too, from a field that every holder is sent. Declare it `smooth`, or it turns in steps.
    /// A facing is turned by those of the entity's ancestors. Any other field is relative to the parent's `Transform`.
    pub fn rotation<T: Turning>(self, field: Field<A, T>) -> Self {
        Self { placement: Placement { rotation: Some(field.name()), ..self.placement }, ..self }
    }

    /// Sets how the realm's axes lie in Bevy's.
    pub fn axes(self, axes: Axes) -> Self {
        Self { placement: Placement { axes, ..self.placement }, ..self }
    }

    /// `transform`, with the parts that this drives as they are at `tick` for the entity with this network id.
    pub(super) fn apply(
        &self,
        mut transform: Transform,
        point: Option<[f64; 3]>,
        id: u32,
        store: &Store,
        tick: f64,
    ) -> Transform {
        let is_flat = is_flat(store);
        if let Some(point) = point {
            transform.translation = self.placement.axes.translation(is_flat, point, transform.translation);
        }
        let rotation = self.placement.rotation.and_then(|_| self.placement.rotation(store.entity(id)?, is_flat, tick));
        transform.rotation = rotation.unwrap_or(transform.rotation);
        transform
    }
}

type Roots = (Without<Attached>, Allow<Disabled>);

/// Runs once new mirrors have been spawned, so that a `Transform` that an observer gave one is in place at once.
pub fn drive<A: Mirror>(
    remote: If<Res<Remote>>,
    pose: Res<TransformMapping<A>>,
    mirrors: Query<(&A, &Mirrored, &mut Transform), Roots>,
) {
    let (store, tick) = (remote.store(), remote.render_tick());
    let predicted = remote.predicted_point();
    for (component, mirrored, mut transform) in mirrors {
        let ahead = predicted.filter(|&(id, _)| id == mirrored.id()).map(|(_, point)| point);
        transform.set_if_neq(pose.apply(*transform, ahead.or(component.position()), mirrored.id(), store, tick));
    }
}

/// Writes the translation alone, so that a rotation that the game gave it in `Update` stands.
pub fn place_predicted<A: Mirror>(
    remote: If<Res<Remote>>,
    pose: Res<TransformMapping<A>>,
    mut mirrors: Query<&mut Transform, (With<A>, Roots)>,
) {
    let (Some((id, point)), store) = (remote.predicted_point(), remote.store()) else { return };
    if let Some(mut transform) = remote.mirrors.get(&id).and_then(|slot| mirrors.get_mut(slot.entity).ok()) {
        let translation = pose.placement.axes.translation(is_flat(store), point, transform.translation);
        transform.set_if_neq(Transform { translation, ..*transform });
    }
}

pub fn is_flat(store: &Store) -> bool {
    store.realm().is_some_and(|realm| realm.axes == 2)
}
