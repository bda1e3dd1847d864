//! From changed components to the server's writes.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemId;
use kenning_core::{RealmId, Session, WriteError};
use kenning_wire::typed::Archetype;
use kenning_wire::value::Reference;

use super::host::{Host, Stage};

/// The realm that an entity is in. Without it, an entity with a position starts in the server's first.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct InRealm(pub RealmId);

/// Gives a session control of this entity, so that its view can follow it and it is sent the owner's fields.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct ControlledBy(pub Session);

/// Added to an entity at the end of the first tick in which it is replicated.
#[derive(Component, Debug)]
#[component(immutable)]
pub struct Replicated(kenning_core::Entity);

impl Replicated {
    /// What the server's methods know it by.
    pub fn handle(&self) -> kenning_core::Entity {
        self.0
    }

    /// What names it in a field or an event.
    pub fn reference(&self) -> Reference {
        self.0.reference()
    }
}

/// The server refused a component, so clients keep what they had. It is tried again when the component next changes.
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct PushFailed {
    /// Whose component it is.
    pub entity: Entity,
    /// What is wrong with it.
    pub error: WriteError,
}

/// The system that pushes each. They run in turn, so that a second archetype on an entity sees the handle of its first.
#[derive(Resource, Default)]
struct Archetypes(Vec<SystemId>);

pub fn build(app: &mut App) {
    app.add_message::<PushFailed>().init_resource::<Archetypes>().add_observer(take_control_away);
}

pub fn register<A: Archetype + Component>(app: &mut App) {
    let push = app.add_observer(despawn::<A>).register_system(push::<A>);
    app.world_mut().resource_mut::<Archetypes>().0.push(push);
}

/// The handles of an earlier server could name other entities and sessions in this one.
pub fn forget_earlier_host(world: &mut World) {
    if world.resource::<Host>().stage == Stage::Inserted {
        let replicated: Vec<_> = world.query_filtered::<Entity, With<Replicated>>().iter(world).collect();
        for entity in replicated {
            world.entity_mut(entity).remove::<(Replicated, ControlledBy)>();
        }
        world.resource_mut::<Host>().stage = Stage::Empty;
    }
}

pub fn run(world: &mut World) -> Result {
    for push in world.resource::<Archetypes>().0.clone() {
        world.run_system(push)?;
    }
    world.run_system_cached(grant_control)?;
    world.resource_mut::<Host>().stage = Stage::InStep;
    Ok(())
}

#[derive(QueryData)]
struct Source<A: Component> {
    entity: Entity,
    value: &'static A,
    realm: Option<&'static InRealm>,
    replicated: Option<&'static Replicated>,
}

type HasNews<A> = Or<(Changed<A>, Changed<InRealm>)>;

fn push<A: Archetype + Component>(
    mut host: ResMut<Host>,
    all: Query<Source<A>>,
    changed: Query<Source<A>, HasNews<A>>,
    mut failures: MessageWriter<PushFailed>,
    mut commands: Commands,
) {
    let is_new = host.stage == Stage::Empty;
    let push = |source: SourceItem<A>| {
        let (entity, realm) = (source.entity, source.realm.map(|realm| realm.0));
        let outcome = match source.replicated {
            Some(replicated) if host.is_alive(replicated.0) => update(&mut host, replicated.0, realm, source.value),
            // Removing a realm despawns what is in it.
            earlier => spawn(&mut host, realm, source.value).map(|handle| {
                earlier.and_then(|earlier| host.entities.remove(&earlier.reference()));
                host.entities.insert(handle.reference(), entity);
                commands.entity(entity).insert(Replicated(handle));
            }),
        };
        if let Err(error) = outcome {
            tracing::warn!(%entity, %error, "a component could not be replicated");
            failures.write(PushFailed { entity, error });
        }
    };
    if is_new { all.iter().for_each(push) } else { changed.iter().for_each(push) }
}

fn spawn<A: Archetype>(host: &mut Host, realm: Option<RealmId>, value: &A) -> Result<kenning_core::Entity, WriteError> {
    let realm = value.position().and_then(|_| realm.or(host.first_realm()));
    host.spawn(realm, value)
}

fn update<A: Archetype>(
    host: &mut Host,
    handle: kenning_core::Entity,
    realm: Option<RealmId>,
    value: &A,
) -> Result<(), WriteError> {
    // An entity with a second archetype must not be moved by it, and `update` names that mistake.
    if let Some((realm, point)) = realm.zip(value.position())
        && host.position(handle).is_some_and(|(current, _)| current != realm)
        && host.archetype_of(handle) == Some(A::NAME)
    {
        host.move_to_realm(handle, realm, point)?;
    }
    host.update(handle, value)
}

/// An observer, since `RemovedComponents` forgets after two updates, and an app may run many between ticks.
fn despawn<A: Archetype + Component>(
    removal: On<Remove<A>>,
    replicated: Query<&Replicated>,
    mut host: If<ResMut<Host>>,
    mut commands: Commands,
) {
    let Ok(&Replicated(handle)) = replicated.get(removal.entity) else { return };
    if host.stage == Stage::InStep && host.archetype_of(handle).is_none_or(|archetype| archetype == A::NAME) {
        host.entities.remove(&handle.reference());
        // It fails only if the entity has gone already, with its realm.
        _ = host.despawn(handle);
        commands.entity(removal.entity).try_remove::<Replicated>();
    }
}

type NewlyControlled = Or<(Changed<ControlledBy>, Changed<Replicated>)>;

fn grant_control(mut host: ResMut<Host>, entities: Query<(Entity, &ControlledBy, &Replicated), NewlyControlled>) {
    for (entity, controller, replicated) in entities {
        if let Err(error) = host.control(controller.0, replicated.0) {
            tracing::warn!(%entity, %error, "a session could not be given control");
        }
    }
}

fn take_control_away(
    removal: On<Discard<ControlledBy>>,
    entities: Query<(&ControlledBy, &Replicated)>,
    mut host: If<ResMut<Host>>,
) {
    if let Ok((controller, replicated)) = entities.get(removal.entity)
        && host.stage == Stage::InStep
        && host.controlled(controller.0) == Some(replicated.0)
    {
        // The session is open, since it controls something.
        _ = host.control(controller.0, None);
    }
}
