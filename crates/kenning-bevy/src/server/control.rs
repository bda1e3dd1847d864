//! Which entities a session controls, and in what order.

use bevy_app::App;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use kenning_core::Session;

use super::handles::tell_host;
use super::{Host, Replicated, SteerFailed};

/// Gives a session control of this entity, so that it is sent the owner's fields.
///
/// A session may control up to 64, in the order in which they were given this. Its view and its prediction go with the first.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = take_a_turn, on_discard = take_control_away, on_remove = forget_turn)]
pub struct ControlledBy(pub Session);

/// When each entity was given its session, since a query's order says nothing of that.
#[derive(Resource, Default)]
pub struct Turns {
    taken: u64,
    by_entity: EntityHashMap<(Session, u64)>,
}

impl Turns {
    /// One that the app gave to the server itself comes before all the rest.
    fn of(&self, entity: Option<Entity>) -> u64 {
        entity.and_then(|entity| self.by_entity.get(&entity)).map_or(0, |&(_, turn)| turn)
    }
}

pub fn build(app: &mut App) {
    app.init_resource::<Turns>();
}

fn take_a_turn(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(&ControlledBy(session)) = world.get(entity)
        && let Some(turns) = world.get_resource_mut::<Turns>().map(Mut::into_inner)
        && turns.by_entity.get(&entity).is_none_or(|&(before, _)| before != session)
    {
        turns.taken += 1;
        turns.by_entity.insert(entity, (session, turns.taken));
    }
}

fn forget_turn(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.get_resource_mut::<Turns>().into_iter().for_each(|mut turns| _ = turns.by_entity.remove(&entity));
}

fn take_control_away(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let handle = world.get(entity).map(Replicated::handle);
    let Some((&ControlledBy(session), handle)) = world.get(entity).zip(handle) else { return };
    tell_host(&mut world, move |host| release(host, session, handle));
}

/// The others move up.
pub fn release(host: &mut Host, session: Session, handle: kenning_core::Entity) {
    if host.all_controlled(session).any(|it| it == handle) {
        let others: Vec<_> = host.all_controlled(session).filter(|&it| it != handle).collect();
        // The session is valid, since it controls something.
        _ = host.control_all(session, &others);
    }
}

type NewlyControlled = Or<(Changed<ControlledBy>, Changed<Replicated>)>;

pub fn push(
    mut host: ResMut<Host>,
    entities: Query<(Entity, &ControlledBy, &Replicated), NewlyControlled>,
    turns: Res<Turns>,
    mut failures: MessageWriter<SteerFailed>,
) {
    let mut entities: Vec<_> =
        entities.iter().map(|(it, by, known)| (turns.of(Some(it)), by.0, known.handle)).collect();
    // So that it is the latest that go over the limit.
    entities.sort_by_key(|&(turn, ..)| turn);
    for (turn, session, handle) in entities {
        let mut all: Vec<_> = host.all_controlled(session).filter(|&it| it != handle).collect();
        let place = all.iter().position(|it| turns.of(host.entity(it.reference())) > turn);
        all.insert(place.unwrap_or(all.len()), handle);
        if let Err(error) = host.control_all(session, &all) {
            failures.write(SteerFailed::logged(session, error));
        }
    }
}
