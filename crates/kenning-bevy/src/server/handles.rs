//! The components that hold the server's handles, and what it is told when they go.
//!
//! Hooks and observers do this. `RemovedComponents` forgets after two updates, and a query skips disabled entities.

use std::mem;

use bevy_app::{App, PostStartup};
use bevy_ecs::change_detection::Tick as ChangeTick;
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use kenning_wire::typed::Archetype;
use kenning_wire::value::Reference;

use super::{ControlledBy, HiddenFrom, Host, ViewpointOf, control, parents};

/// On an entity from the end of the first tick in which it is replicated, until it is disabled or loses its archetype.
#[derive(Component, Debug)]
#[component(immutable, on_add = greet_children, on_discard = despawn)]
pub struct Replicated {
    pub(super) handle: kenning_core::Entity,
    pub(super) archetype: &'static str,
}

impl Replicated {
    /// What the server's methods know it by.
    pub fn handle(&self) -> kenning_core::Entity {
        self.handle
    }

    /// What names it in a field or an event.
    pub fn reference(&self) -> Reference {
        self.handle.reference()
    }
}

/// The server would not spawn this entity, so it is left alone until it changes.
#[derive(Component)]
pub struct Refused;

/// What the host must be told, and could not be since it was out of the world, as in a `resource_scope`.
#[derive(Resource, Default)]
struct Backlog(Vec<Box<Errand>>);

type Errand = dyn FnOnce(&mut Host) + Send + Sync;

/// When a host last ticked. A session that was named before then is that host's.
#[derive(Resource, Default)]
struct LastTicked(Option<ChangeTick>);

pub fn build(app: &mut App) {
    app.init_resource::<Backlog>().init_resource::<LastTicked>().add_systems(PostStartup, watch_disabling);
}

/// By now the app has registered its own disabling components.
fn watch_disabling(filters: Res<DefaultQueryFilters>, mut commands: Commands) {
    for component in filters.disabling_ids() {
        let withdraw = |disabled: On<Add<()>>, mut commands: Commands| {
            commands.entity(disabled.entity).try_remove::<(Replicated, Refused)>();
        };
        commands.spawn(Observer::new(withdraw).with_component(component));
    }
}

pub fn lose_archetype<A: Archetype + Component>(removal: On<Remove<A>>, mut world: DeferredWorld) {
    if world.get::<Replicated>(removal.entity).is_none_or(|replicated| replicated.archetype == A::NAME) {
        world.commands().entity(removal.entity).try_remove::<(Replicated, Refused)>();
    }
}

fn greet_children(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    parents::unsettle_children(entity, &mut world);
}

fn despawn(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(handle) = world.get(entity).map(Replicated::handle) else { return };
    parents::unsettle_children(entity, &mut world);
    let controller = world.get::<ControlledBy>(entity).copied();
    tell_host(&mut world, move |host| {
        controller.into_iter().for_each(|ControlledBy(session)| control::release(host, session, handle));
        host.entities.remove(&handle.reference());
        // It fails only if the entity has gone already, with its realm.
        _ = host.despawn(handle);
    });
}

pub fn tell_host(world: &mut DeferredWorld, errand: impl FnOnce(&mut Host) + Send + Sync + 'static) {
    match world.get_resource_mut::<Host>() {
        Some(host) if host.is_new => {}
        Some(mut host) => errand(&mut host),
        None => world.resource_mut::<Backlog>().0.push(Box::new(errand)),
    }
}

pub fn run_backlog(world: &mut World) {
    for errand in mem::take(&mut world.resource_mut::<Backlog>().0) {
        errand(&mut world.resource_mut::<Host>());
    }
}

pub fn note_tick(world: &mut World) {
    world.resource_mut::<LastTicked>().0 = Some(world.increment_change_tick());
}

/// The handles of an earlier server could name other entities and sessions in this one.
pub fn forget_earlier_host(world: &mut World) {
    world.resource_mut::<Backlog>().0.clear();
    let Some(last_ticked) = world.resource::<LastTicked>().0 else { return };
    remove_older::<HiddenFrom>(world, last_ticked);
    remove_older::<ViewpointOf>(world, last_ticked);
    let now = world.change_tick();
    // Without its filters, a query takes in disabled entities of every kind.
    let mut entities = world.resource_scope(|world, _: Mut<DefaultQueryFilters>| {
        world.query::<(Entity, Option<Ref<ControlledBy>>, Has<Replicated>, Has<Refused>)>()
    });
    let is_stale = |control: Ref<ControlledBy>| !control.last_changed().is_newer_than(last_ticked, now);
    let stale: Vec<_> = entities
        .iter(world)
        .filter_map(|(entity, control, is_replicated, is_refused)| {
            (is_replicated || is_refused || control.is_some_and(is_stale)).then_some(entity)
        })
        .collect();
    for entity in stale {
        // An observer of one removal may have despawned another entity.
        _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<(Replicated, Refused, ControlledBy)>());
    }
}

fn remove_older<C: Component>(world: &mut World, than: ChangeTick) {
    let now = world.change_tick();
    let mut entities = world.resource_scope(|world, _: Mut<DefaultQueryFilters>| world.query::<(Entity, Ref<C>)>());
    let older = entities.iter(world).filter(|(_, component)| !component.last_changed().is_newer_than(than, now));
    for entity in older.map(|(entity, _)| entity).collect::<Vec<_>>() {
        _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<C>());
    }
}
