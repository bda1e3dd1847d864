//! From changed components to the server's writes.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemId;
use kenning_core::{RealmId, WriteError};
use kenning_wire::pose::MAX_DEPTH;
use kenning_wire::typed::Archetype;

use super::handles::{self, Refused, Replicated};
use super::parents::{self, Parent, Parenthood, Parents, Unsettled};
use super::pushed::{Encoder, Pushed};
use super::{Host, control, motion, sight, walls};

/// How many positions are written at a time. One that is refused has the others written again.
const MOVES_A_BATCH: usize = 256;

/// The realm that an entity is in. Without it, an entity with a position starts in the server's first. A child is in its
/// parent's, whatever this says.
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
    parents::register::<A>(app);
    let push = app.add_observer(handles::lose_archetype::<A>).register_system(push::<A>);
    app.world_mut().resource_mut::<Archetypes>().0.push(push);
}

pub fn run(world: &mut World) -> Result {
    handles::run_backlog(world);
    world.run_system_cached(parents::detach)?;
    // A child waits for its parent, so each round spawns one more generation.
    for _ in 0..=MAX_DEPTH {
        let entities = world.resource::<Host>().entities.len();
        for push in world.resource::<Archetypes>().0.clone() {
            world.run_system(push)?;
        }
        let is_any_waiting = std::mem::take(&mut world.resource_mut::<Parenthood>().is_any_waiting);
        if world.resource::<Host>().entities.len() == entities || !is_any_waiting {
            break;
        }
    }
    world.run_system_cached(parents::withdraw_orphans)?;
    world.run_system_cached(motion::push)?;
    world.run_system_cached(control::push)?;
    world.run_system_cached(sight::push_hidden)?;
    world.run_system_cached(sight::push_viewpoints)?;
    world.run_system_cached(walls::push)?;
    Ok(())
}

#[derive(QueryData)]
#[query_data(mutable)]
struct Source<A: Component> {
    entity: Entity,
    value: &'static A,
    realm: Option<&'static InRealm>,
    child_of: Option<&'static ChildOf>,
    is_unsettled: Has<Unsettled>,
    replicated: Option<&'static Replicated>,
    pushed: Option<&'static mut Pushed>,
}

/// A component of which only the position has changed.
struct Move {
    entity: Entity,
    handle: kenning_core::Entity,
    point: [f64; 3],
}

/// An entity that has been enabled, or has outlived a host, is news without having changed.
type HasNews<A> = Or<(Changed<A>, Changed<InRealm>, With<Unsettled>, (Without<Replicated>, Without<Refused>))>;

fn push<A: Archetype + Component>(
    mut host: ResMut<Host>,
    mut sources: Query<Source<A>, HasNews<A>>,
    mut parents: Parents,
    mut moves: Local<Vec<Move>>,
    mut failures: MessageWriter<PushFailed>,
    mut commands: Commands,
) {
    let mut encoder = Encoder::new::<A>(host.catalog());
    let host = &mut *host;
    let mut report = |entity, outcome: Result<(), WriteError>| {
        outcome.unwrap_or_else(|error| _ = failures.write(PushFailed::logged(entity, error)));
    };
    for mut source in &mut sources {
        let entity = source.entity;
        if let Some(pushed) = source.pushed.as_mut().map(Mut::bypass_change_detection)
            && !source.is_unsettled
            && pushed.is_worth_comparing()
            && let Some(replicated) = source.replicated.filter(|it| it.archetype == A::NAME)
            && let Some(point) = source.value.position()
            && pushed.has_only_moved(source.realm.map(|realm| realm.0), source.value, &mut encoder)
        {
            moves.push(Move { entity, handle: replicated.handle, point });
        } else {
            report(entity, push_whole(host, source, &mut parents, &mut commands));
        }
    }
    for batch in moves.chunks(MOVES_A_BATCH) {
        if host.set_positions(batch.iter().map(|it| (it.handle, it.point))).is_err() {
            // That finds whose error it is, and spawns anew what went with its realm.
            for &Move { entity, .. } in batch {
                report(
                    entity,
                    sources.get_mut(entity).map_or(Ok(()), |it| push_whole(host, it, &mut parents, &mut commands)),
                );
            }
        } else if !host.launches.is_empty() {
            batch.iter().for_each(|it| _ = host.launches.remove(&it.handle));
        }
    }
    moves.clear();
}

/// Inlined, since every entity of an archetype may take this path in every tick.
#[inline(always)]
fn push_whole<A: Archetype + Component>(
    host: &mut Host,
    source: SourceItem<A>,
    parents: &mut Parents,
    commands: &mut Commands,
) -> Result<(), WriteError> {
    let (entity, realm) = (source.entity, source.realm.map(|realm| realm.0));
    let child_of = source.child_of.filter(|_| source.value.position().is_some());
    let parent = match child_of.map_or(Parent::None, |child_of| parents.find(child_of, host)) {
        Parent::Missing => return Ok(()),
        Parent::None => None,
        Parent::Replicated(parent) => Some(parent),
    };
    if source.is_unsettled {
        commands.entity(entity).remove::<Unsettled>();
    }
    match source.replicated.map(Replicated::handle) {
        Some(handle) if host.is_alive(handle) => update(host, handle, (parent, realm), source.value)
            .inspect_err(|_| source.pushed.into_iter().for_each(|mut it| it.forget())),
        // Removing a realm despawns what is in it.
        _ => {
            let handle = spawn(host, (parent, realm), source.value)
                .inspect_err(|_| _ = commands.entity(entity).insert(Refused))?;
            host.entities.insert(handle.reference(), entity);
            let replicated = Replicated { handle, archetype: A::NAME };
            commands.entity(entity).remove::<Refused>().insert((replicated, Pushed::default()));
            Ok(())
        }
    }
}

/// An entity's parent, and the realm that it asks for if it has none.
type Place = (Option<kenning_core::Entity>, Option<RealmId>);

fn spawn<A: Archetype>(host: &mut Host, (parent, realm): Place, value: &A) -> Result<kenning_core::Entity, WriteError> {
    let realm = value.position().and_then(|_| realm.or(host.first_realm()));
    match parent {
        Some(parent) => host.spawn_child(parent, value),
        None => host.spawn(realm, value),
    }
}

fn update<A: Archetype>(
    host: &mut Host,
    handle: kenning_core::Entity,
    (parent, realm): Place,
    value: &A,
) -> Result<(), WriteError> {
    // An entity with a second archetype must not be moved by it, and `update` names that mistake.
    if let Some((parent, offset)) = parent.zip(value.position()) {
        if host.parent(handle) != Some(parent) && host.archetype_of(handle) == Some(A::NAME) {
            host.attach(handle, parent, offset)?;
        }
    } else if let Some((realm, point)) = realm.zip(value.position())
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
