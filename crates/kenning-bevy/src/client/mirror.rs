//! From the client's store to components.

use std::collections::hash_map::Entry;

use bevy_ecs::component::Mutable;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use bevy_transform::components::Transform;
use kenning_client::{EntityRef, Owned};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::declare::Audience;
use kenning_wire::typed::{Archetype, FieldValue};
use kenning_wire::value::{Reference, Value};

use super::binding::Binding;
use super::children;
use super::pose::TransformMapping;
use super::remote::{self, Remote, Slot};

/// An archetype that a client can rebuild as a component. Derive it.
pub trait Mirror: Archetype + Component<Mutability = Mutable> + Default {
    /// Writes the field of this name in the catalog, if there is one. With no value it goes back to its default.
    #[doc(hidden)]
    fn set_field(&mut self, name: &str, value: Option<Value>);

    /// Writes the position, if there is one.
    #[doc(hidden)]
    fn set_position(&mut self, point: [f64; 3]);
}

/// Writes a point to a position of two or three `f32` or `f64`. The derive calls it.
pub fn narrow<T, P, const N: usize>(position: &mut P, point: [f64; 3])
where
    T: FieldValue + Default,
    P: Into<[T; N]>,
    [T; N]: Into<P>,
{
    let coordinates: [T; N] = std::array::from_fn(|axis| T::from_value(Value::Float(point[axis])).unwrap_or_default());
    *position = coordinates.into();
}

/// On every entity that stands for one of the server's.
#[derive(Component, Debug)]
#[component(immutable)]
pub struct Mirrored {
    id: u32,
    reference: Option<Reference>,
}

impl Mirrored {
    /// Its network id, by which [`Remote::store`] knows it. In [`Remote::newest`] the id may be gone, or another's.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// What names it in a command. It has none if no declared reference can name its archetype.
    pub fn reference(&self) -> Option<Reference> {
        self.reference
    }
}

/// On each mirrored entity that this client's session controls.
#[derive(Component, Debug)]
pub struct Controlled;

/// On a mirrored entity while this client is sent its team fields. Without it they are absent, and read as their `Default`.
#[derive(Component, Debug)]
pub struct HasTeamFields;

/// Reads the store as it stands, however many frames this update brought.
pub fn refresh<A: Mirror>(
    mut remote: If<ResMut<Remote>>,
    pose: Option<Res<TransformMapping<A>>>,
    mut components: Query<&mut A, Allow<Disabled>>,
    binding: Local<Binding<A>>,
    mut commands: Commands,
) {
    let Remote { connection, mirrors, render_tick, has_timeline, .. } = &mut **remote;
    let (store, tick) = (remote::shown(connection, *has_timeline), *render_tick);
    for held in store.table_of::<A>().into_iter().flat_map(|table| table.entities()) {
        let owned = store.owned().iter().find(|owned| owned.id() == Some(held.id())).map(owner_fields);
        match mirrors.entry(held.id()) {
            Entry::Vacant(vacancy) => {
                let place =
                    |it: &A| Some(pose.as_ref()?.apply(Transform::IDENTITY, it.position(), held.id(), store, tick));
                let slot = spawn(&mut commands, &binding, held, tick, owned, place);
                vacancy.insert(Slot { placement: pose.as_ref().map(|pose| pose.placement), ..slot });
            }
            Entry::Occupied(mut slot) => {
                // The app may have despawned it, taken the component away, or disabled it in a way of its own.
                if let Ok(component) = components.get_mut(slot.get().entity) {
                    update(&mut commands, &binding, slot.get_mut(), component, held, tick, owned);
                }
            }
        }
    }
}

fn spawn<A: Mirror>(
    commands: &mut Commands,
    binding: &Binding<A>,
    held: EntityRef,
    tick: f64,
    owned: Option<Vec<Option<Value>>>,
    place: impl FnOnce(&A) -> Option<Transform>,
) -> Slot {
    let mut component = A::default();
    write_fields(binding, &mut component, held, u64::MAX);
    let draw = |(index, field): (usize, &FieldInfo)| {
        let value = held.drawn_value(index, tick);
        component.set_field(&field.name, value.clone());
        value
    };
    let drawn = smooth_fields(held).map(draw).collect();
    held.drawn_position(tick).into_iter().for_each(|point| component.set_position(point));
    let mirrored = Mirrored { id: held.id(), reference: held.reference() };
    let mut entity = commands.spawn_empty();
    place(&component).into_iter().for_each(|transform| _ = entity.insert(transform));
    if owned.is_some() {
        write_owner_fields(binding, &mut component, held, owned.as_deref());
    }
    let has_team_fields = has_team_fields(held);
    // One bundle, and the last, so that an observer of any of its parts sees them all.
    match (owned.is_some(), has_team_fields) {
        (true, true) => entity.try_insert((component, mirrored, Controlled, HasTeamFields)),
        (true, false) => entity.try_insert((component, mirrored, Controlled)),
        (false, true) => entity.try_insert((component, mirrored, HasTeamFields)),
        (false, false) => entity.try_insert((component, mirrored)),
    };
    Slot { entity: entity.id(), stale_fields: 0, drawn, owned, has_team_fields, placement: None }
}

/// Marks the component as changed only if it has.
fn update<A: Mirror>(
    commands: &mut Commands,
    binding: &Binding<A>,
    slot: &mut Slot,
    mut component: Mut<A>,
    held: EntityRef,
    tick: f64,
    owned: Option<Vec<Option<Value>>>,
) {
    if slot.stale_fields != 0 {
        write_fields(binding, &mut *component, held, std::mem::take(&mut slot.stale_fields));
        let had_team_fields = std::mem::replace(&mut slot.has_team_fields, has_team_fields(held));
        match (had_team_fields, slot.has_team_fields) {
            (false, true) => _ = commands.entity(slot.entity).try_insert(HasTeamFields),
            (true, false) => _ = commands.entity(slot.entity).try_remove::<HasTeamFields>(),
            _ => {}
        }
    }
    for ((index, field), written) in smooth_fields(held).zip(&mut slot.drawn) {
        let value = held.drawn_value(index, tick);
        if value != *written {
            component.set_field(&field.name, value.clone());
            *written = value;
        }
    }
    if let Some(point) = held.drawn_position(tick) {
        let before = component.position();
        component.bypass_change_detection().set_position(point);
        if component.position() != before {
            component.set_changed();
        }
    }
    if owned != slot.owned {
        write_owner_fields(binding, &mut *component, held, owned.as_deref());
        match (&slot.owned, &owned) {
            (None, _) => _ = commands.entity(slot.entity).try_insert(Controlled),
            (_, None) => _ = commands.entity(slot.entity).try_remove::<Controlled>(),
            _ => {}
        }
        slot.owned = owned;
    }
}

fn smooth_fields(held: EntityRef<'_>) -> impl Iterator<Item = (usize, &FieldInfo)> {
    held.table().info().fields.iter().enumerate().filter(|(_, field)| field.smooth)
}

fn write_fields<A: Mirror>(binding: &Binding<A>, component: &mut A, held: EntityRef, mask: u64) {
    for (index, field) in held.table().info().fields.iter().enumerate() {
        if mask >> index & 1 != 0
            && let value = held.value(index)
            && (value.is_some() || field.audience == Audience::Team)
        {
            binding.set(component, field, value);
        }
    }
}

/// They come and go together.
fn has_team_fields(held: EntityRef) -> bool {
    let first = held.table().info().fields.iter().position(|field| field.audience == Audience::Team);
    first.is_some_and(|field| held.team_column(field).is_some())
}

fn owner_fields(owned: &Owned) -> Vec<Option<Value>> {
    (0..owned.info().fields.len()).map(|field| owned.value(field)).collect()
}

fn write_owner_fields<A: Mirror>(
    binding: &Binding<A>,
    component: &mut A,
    held: EntityRef,
    values: Option<&[Option<Value>]>,
) {
    for (index, field) in held.table().info().fields.iter().enumerate() {
        if field.audience == Audience::Owner {
            binding.set(component, field, values.and_then(|values| values.get(index)?.clone()));
        }
    }
}

/// The mirrors of a [`Remote`] that has been removed, with their network ids.
#[derive(Resource, Default)]
pub struct Orphans(Vec<(u32, Entity)>);

/// It despawns nothing yet, since a `resource_scope` removes the resource too, and then puts it back.
pub fn note_orphans(_: On<Remove<Remote>>, remote: Res<Remote>, mut orphans: ResMut<Orphans>) {
    orphans.0.extend(remote.mirrors.iter().map(|(&id, slot)| (id, slot.entity)));
}

pub fn despawn_orphans(world: &mut World) {
    let orphans = world.get_resource_mut::<Orphans>().map(|mut orphans| std::mem::take(&mut orphans.0));
    for (id, entity) in orphans.into_iter().flatten() {
        let slot = world.get_resource::<Remote>().and_then(|remote| remote.mirrors.get(&id));
        if slot.is_none_or(|slot| slot.entity != entity) {
            children::despawn(world, entity);
        }
    }
}
