//! What positions alone cannot say of an entity's motion.

use bevy_ecs::prelude::*;
use kenning_core::WriteError;
use kenning_wire::value::widen;

use super::{Host, PushFailed, Replicated};

/// Insert it as you move an entity, and clients show the step at once, however short. The tick that sends it takes it off.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(storage = "SparseSet")]
pub struct Teleport;

/// Spawn a mover with it, or insert it with a [`Teleport`], and clients draw it moving from the start. It does not move
/// the component, and counts only until that is next due to change: in the next tick, or by the archetype's
/// `written_every`. The tick that sends it takes it off.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(storage = "SparseSet")]
pub struct InitialVelocity([f64; 3]);

impl InitialVelocity {
    /// Takes two or three `f32` or `f64`.
    pub fn new<T: Into<f64> + Copy, const N: usize>(metres_per_second: impl Into<[T; N]>) -> Self {
        Self(widen(metres_per_second))
    }
}

/// Where a launched mover's component has it, and the tick by which the game should have moved it on.
pub struct Launch {
    point: [f64; 3],
    due: u64,
}

/// Runs when the positions have been pushed.
pub fn push(
    mut host: ResMut<Host>,
    teleported: Query<(Entity, &Replicated), With<Teleport>>,
    launched: Query<(Entity, &Replicated, &InitialVelocity)>,
    mut failures: MessageWriter<PushFailed>,
    mut commands: Commands,
) {
    // The server would move these for ever. Writing a position ends that.
    let now = host.last_tick();
    let due = host.launches.extract_if(|_, launch| launch.due <= now).map(|(handle, launch)| (handle, launch.point));
    let due: Vec<_> = due.collect();
    // It fails only for an entity that has gone.
    _ = host.set_positions(due);
    for (entity, replicated) in teleported {
        commands.entity(entity).try_remove::<Teleport>();
        if let Some(point) = take_position(&mut host, replicated)
            && let Err(error) = host.teleport(replicated.handle, point)
        {
            failures.write(PushFailed::logged(entity, error));
        }
    }
    for (entity, replicated, velocity) in launched {
        commands.entity(entity).try_remove::<InitialVelocity>();
        if let Err(error) = launch(&mut host, replicated, velocity.0) {
            failures.write(PushFailed::logged(entity, error));
        }
    }
}

/// Where an entity's component has it, which a launch may have carried it on from. That launch is forgotten.
fn take_position(host: &mut Host, replicated: &Replicated) -> Option<[f64; 3]> {
    let launched_from = host.launches.remove(&replicated.handle).map(|launch| launch.point);
    launched_from.or_else(|| host.offset(replicated.handle)).or_else(|| Some(host.position(replicated.handle)?.1))
}

fn launch(host: &mut Host, replicated: &Replicated, velocity: [f64; 3]) -> Result<(), WriteError> {
    host.set_velocity(replicated.handle, velocity)?;
    let archetype = host.catalog().archetypes.iter().find(|archetype| archetype.name == replicated.archetype);
    let due = host.last_tick() + archetype.map_or(1, |archetype| archetype.written_every.into());
    if let Some(point) = take_position(host, replicated) {
        host.launches.insert(replicated.handle, Launch { point, due });
    }
    Ok(())
}
