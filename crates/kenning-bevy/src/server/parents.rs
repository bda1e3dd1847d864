//! `ChildOf` between replicated entities, as an attachment.

use bevy_app::App;
use bevy_ecs::archetype::Archetypes;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::Entities;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_ecs::world::DeferredWorld;
use kenning_wire::declare::PositionKind;
use kenning_wire::typed::Archetype;

use super::{Host, Replicated};

/// The server may have another parent for this entity than the world has.
#[derive(Component)]
pub struct Unsettled;

#[derive(Resource, Default)]
pub struct Parenthood {
    /// The components of the archetypes that have a position.
    positioned: Vec<ComponentId>,
    /// Whether any entity may need another push, once its parent has been spawned.
    pub is_any_waiting: bool,
}

/// What an entity's `ChildOf` means to the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parent {
    /// It has none, or one that is no archetype with a position.
    None,
    Replicated(kenning_core::Entity),
    /// It is yet to be spawned, or is disabled or refused.
    Missing,
}

#[derive(SystemParam)]
pub struct Parents<'w, 's> {
    parenthood: ResMut<'w, Parenthood>,
    replicated: Query<'w, 's, &'static Replicated>,
    entities: &'w Entities,
    archetypes: &'w Archetypes,
}

impl Parents<'_, '_> {
    #[inline(never)]
    pub fn find(&mut self, child_of: &ChildOf, host: &Host) -> Parent {
        let components = self.entities.get_spawned(child_of.parent()).map(|it| &self.archetypes[it.archetype_id]);
        let handle = self.replicated.get(child_of.parent()).ok().map(Replicated::handle);
        match handle.filter(|&handle| host.position(handle).is_some()) {
            Some(handle) => Parent::Replicated(handle),
            None if components.is_ok_and(|it| self.parenthood.positioned.iter().any(|&id| it.contains(id))) => {
                self.parenthood.is_any_waiting = true;
                Parent::Missing
            }
            None => Parent::None,
        }
    }
}

pub fn build(app: &mut App) {
    app.init_resource::<Parenthood>()
        .add_observer(|it: On<Insert<ChildOf>>, mut world: DeferredWorld| unsettle(it.entity, &mut world))
        .add_observer(|it: On<Remove<ChildOf>>, mut world: DeferredWorld| unsettle(it.entity, &mut world));
}

pub fn register<A: Archetype + Component>(app: &mut App) {
    if A::declaration().position != PositionKind::None {
        let component = app.world_mut().register_component::<A>();
        app.world_mut().resource_mut::<Parenthood>().positioned.push(component);
    }
}

fn unsettle(entity: Entity, world: &mut DeferredWorld) {
    if world.get::<Replicated>(entity).is_some() {
        world.resource_mut::<Parenthood>().is_any_waiting = true;
        world.commands().entity(entity).try_insert(Unsettled);
    }
}

/// For an entity that the server has just gained or lost.
pub fn unsettle_children(entity: Entity, world: &mut DeferredWorld) {
    let children = world.get::<Children>(entity).map(|children| children.to_vec());
    children.into_iter().flatten().for_each(|child| unsettle(child, world));
}

/// It comes before the pushes, so that none of them meets a cycle that a later one would undo.
pub fn detach(mut host: ResMut<Host>, unsettled: Query<(&Replicated, Option<&ChildOf>), With<Unsettled>>) {
    for (replicated, child_of) in unsettled {
        let old = host.parent(replicated.handle).and_then(|parent| host.entity(parent.reference()));
        if old.is_some() && old != child_of.map(ChildOf::parent) {
            // It fails only for an entity that has gone.
            _ = host.detach(replicated.handle);
        }
    }
}

/// It comes after the pushes. What they have left unsettled has no parent to be placed by, and returns with that.
pub fn withdraw_orphans(world: &mut World, unsettled: &mut QueryState<Entity, With<Unsettled>>) {
    // Each that goes unsettles its own children.
    while let Some(entity) = unsettled.iter(world).next() {
        world.entity_mut(entity).remove::<(Replicated, Unsettled)>();
        world.flush();
    }
}
