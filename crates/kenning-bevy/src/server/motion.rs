//! What positions alone cannot say of an entity's motion.

use bevy_ecs::prelude::*;
use kenning_wire::value::widen;

use super::{Host, PushFailed, Replicated};

/// Insert it as you move an entity, and clients show the step at once, however short. The tick that sends it takes it off.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(storage = "SparseSet")]
pub struct Teleport;

/// Spawn a mover with it, or insert it with a [`Teleport`], and clients draw it moving from the start. It does not move
/// the entity: later ticks go by its positions. The tick that sends it takes it off.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(storage = "SparseSet")]
pub struct InitialVelocity([f64; 3]);

impl InitialVelocity {
    /// Takes two or three `f32` or `f64`.
    pub fn new<T: Into<f64> + Copy, const N: usize>(metres_per_second: impl Into<[T; N]>) -> Self {
        Self(widen(metres_per_second))
    }
}

/// Runs when the positions have been pushed.
pub fn push(
    mut host: ResMut<Host>,
    teleported: Query<(Entity, &Replicated), With<Teleport>>,
    launched: Query<(Entity, &Replicated, &InitialVelocity)>,
    mut failures: MessageWriter<PushFailed>,
    mut commands: Commands,
) {
    for (entity, replicated) in teleported {
        commands.entity(entity).try_remove::<Teleport>();
        if let Some((_, point)) = host.position(replicated.handle)
            && let Err(error) = host.teleport(replicated.handle, point)
        {
            failures.write(PushFailed::logged(entity, error));
        }
    }
    for (entity, replicated, velocity) in launched {
        commands.entity(entity).try_remove::<InitialVelocity>();
        if let Err(error) = host.set_velocity(replicated.handle, velocity.0) {
            failures.write(PushFailed::logged(entity, error));
        }
    }
}
