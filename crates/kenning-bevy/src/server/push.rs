//! From changed components to the server's writes.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemId;
use kenning_core::{RealmId, WriteError};
use kenning_wire::typed::Archetype;

use super::handles::{self, ControlledBy, Refused, Replicated};
use super::{Host, motion};

/// The realm that an entity is in. Without it, an entity with a position starts in the server's first.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct InRealm(pub RealmId);

/// The server refused a component, so clients keep what they had. It is tried again when the component next changes.
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct PushFailed {
    /// Whose component it is.
    pub entity: Entity,
    /// What is wrong with it.
    pub error: WriteError,
}

impl PushFailed {
    pub(super) fn logged(entity: Entity, error: WriteError) -> Self {
        tracing::warn!(%entity, %error, "a component could not be replicated");
        Self { entity, error }
    }
}

/// The system that pushes each. They run in turn, so that a second archetype on an entity sees the handle of its first.
#[derive(Resource, Default)]
struct Archetypes(Vec<SystemId>);

pub fn build(app: &mut App) {
    app.add_message::<PushFailed>().init_resource::<Archetypes>();
}

pub fn register<A: Archetype + Component>(app: &mut App) {
    let push = app.add_observer(handles::lose_archetype::<A>).register_system(push::<A>);
    app.world_mut().resource_mut::<Archetypes>().0.push(push);
}

pub fn run(world: &mut World) -> Result {
    handles::run_backlog(world);
    for push in world.resource::<Archetypes>().0.clone() {
        world.run_system(push)?;
    }
    world.run_system_cached(motion::push)?;
    world.run_system_cached(grant_control)?;
    Ok(())
}

#[derive(QueryData)]
struct Source<A: Component> {
    entity: Entity,
    value: &'static A,
    realm: Option<&'static InRealm>,
    replicated: Option<&'static Replicated>,
}

/// An entity that has been enabled, or has outlived a host, is news without having changed.
type HasNews<A> = Or<(Changed<A>, Changed<InRealm>, (Without<Replicated>, Without<Refused>))>;

fn push<A: Archetype + Component>(
    mut host: ResMut<Host>,
    sources: Query<Source<A>, HasNews<A>>,
    mut failures: MessageWriter<PushFailed>,
    mut commands: Commands,
) {
    for source in &sources {
        let (entity, realm) = (source.entity, source.realm.map(|realm| realm.0));
        let outcome = match source.replicated.map(Replicated::handle) {
            Some(handle) if host.is_alive(handle) => update(&mut host, handle, realm, source.value),
            // Removing a realm despawns what is in it.
            _ => spawn(&mut host, realm, source.value)
                .map(|handle| {
                    host.entities.insert(handle.reference(), entity);
                    commands.entity(entity).remove::<Refused>().insert(Replicated { handle, archetype: A::NAME });
                })
                .inspect_err(|_| _ = commands.entity(entity).insert(Refused)),
        };
        if let Err(error) = outcome {
            failures.write(PushFailed::logged(entity, error));
        }
    }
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
    host.update(handle, value)?;
    if !host.launches.is_empty() {
        host.launches.remove(&handle);
    }
    Ok(())
}

type NewlyControlled = Or<(Changed<ControlledBy>, Changed<Replicated>)>;

fn grant_control(mut host: ResMut<Host>, entities: Query<(Entity, &ControlledBy, &Replicated), NewlyControlled>) {
    for (entity, controller, replicated) in entities {
        if let Err(error) = host.control(controller.0, replicated.handle) {
            tracing::warn!(%entity, %error, "a session could not be given control");
        }
    }
}
