//! The time that systems see inside [`Tick`].

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{DelayedCommandQueue, Time};

use super::{Host, Tick};

/// The frame's time, while the tick's stands in for it.
#[derive(Resource, Default)]
struct SetAside(Option<Time>);

pub fn build(app: &mut App) {
    app.init_resource::<Time<Tick>>().init_resource::<SetAside>().add_observer(delay_on_the_frames_clock);
}

/// Starts a host's ticks at the app's age, so that a moment noted in another schedule means the same in them.
pub fn catch_up(world: &mut World) {
    let age = world.get_resource::<Time>().map(Time::elapsed).unwrap_or_default();
    let mut time = world.resource_mut::<Time<Tick>>();
    if age > time.elapsed() {
        time.advance_to(age);
    }
}

/// Runs [`Tick`] with `Time` one period on, as Bevy does for its fixed schedules.
pub fn run_tick(world: &mut World) {
    let period = world.resource::<Host>().tick_period();
    world.resource_mut::<Time<Tick>>().advance_by(period);
    world.resource_mut::<SetAside>().0 = world.get_resource::<Time>().copied();
    world.insert_resource(world.resource::<Time<Tick>>().as_generic());
    world.run_schedule(Tick);
    match world.resource_mut::<SetAside>().0.take() {
        Some(frame) => world.insert_resource(frame),
        None => _ = world.remove_resource::<Time>(),
    }
}

/// Bevy dates a delayed command by `Time`, and runs it by the frame's. A pause or an overload sets the two apart.
fn delay_on_the_frames_clock(
    added: On<Add<DelayedCommandQueue>>,
    mut queues: Query<&mut DelayedCommandQueue>,
    frame: Res<SetAside>,
    tick: Res<Time<Tick>>,
) {
    if let Some((frame, mut queue)) = frame.0.zip(queues.get_mut(added.entity).ok()) {
        queue.submit_at = frame.elapsed() + queue.submit_at.saturating_sub(tick.elapsed());
    }
}
