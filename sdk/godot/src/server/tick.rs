//! A tick: signals for what has come, the game's step, and then the nodes' state to the clients.

use godot::classes::Engine;
use godot::prelude::*;
use kenning::{Ending, ReceivedInput, ServerEvent, Value};

use super::admission::KenningGreeting;
use super::commands::{KenningCommand, KenningGroupRequest};
use super::world::World;
use super::{KenningServer, replica};
use crate::failure::reported;
use crate::input::{self, KenningInput};
use crate::nodes::emit;
use crate::{threads, values};

/// Counts physics frames and not time, so that a node that physics moves goes as far in each tick.
pub fn run_frame(server: &Gd<KenningServer>, world: &World) {
    let physics_hz = Engine::singleton().get_physics_ticks_per_second().unsigned_abs().max(1);
    let owed = world.owed.get() + world.catalog.tick_hz;
    world.owed.set(owed % physics_hz);
    for _ in 0..owed / physics_hz {
        tick(server, world);
    }
}

fn tick(server: &Gd<KenningServer>, world: &World) {
    match &mut *world.net.borrow_mut() {
        Some((net, _)) => net.receive(&mut world.engine()),
        None => return,
    }
    // A handler may shut the server down, which freeing it does too.
    let goes_on = || !world.is_ending.get();
    while goes_on() && announce_next(server, world) {}
    while let Some(input) = goes_on().then(|| world.engine().poll_input()).flatten() {
        obey(server, world, &input);
    }
    if goes_on() {
        emit(server, "ticking", vslice![1.0 / f64::from(world.catalog.tick_hz)]);
    }
    replica::write_all(world);
    if let Some((net, _)) = &mut *world.net.borrow_mut() {
        net.send(world.engine().tick(world.started.elapsed()));
    }
}

/// Says whether this call ended it, and not an earlier one.
pub fn shut_down(server: &Gd<KenningServer>, world: &World) -> bool {
    if world.is_ending.replace(true) {
        return false;
    }
    if let Some((net, _)) = world.net.take() {
        let closing = net.shut_down(&mut world.engine(), world.started.elapsed());
        threads::say_goodbye(|| closing.wait());
    }
    while announce_next(server, world) {}
    true
}

/// Says whether there was anything to announce.
fn announce_next(server: &Gd<KenningServer>, world: &World) -> bool {
    let about = |signal, session| emit(server, signal, vslice![world.session_handle(session)]);
    let opened = world.opened.borrow_mut().pop_front();
    if let Some(session) = opened {
        about("session_opened", session);
        return true;
    }
    let Some(event) = world.engine().poll_event() else { return false };
    match event {
        ServerEvent::Greeted(greeting) => emit(server, "greeted", vslice![KenningGreeting::new(world, greeting)]),
        ServerEvent::Detached(session) => about("session_detached", session),
        ServerEvent::Resumed(session) => about("session_resumed", session),
        ServerEvent::RealmClosed(session, _) => about("realm_closed", session),
        ServerEvent::Closed(session, ending) => {
            let (ending, reason) = match ending {
                Ending::Left => (KenningServer::ENDING_LEFT, 0),
                Ending::Closed(reason) => (KenningServer::ENDING_CLOSED, reason.code()),
                _ => (KenningServer::ENDING_LOST, 0),
            };
            emit(server, "session_closed", vslice![world.session_handle(session), ending, reason]);
        }
        ServerEvent::Command(it) => emit(server, "command_received", vslice![KenningCommand::new(world, it)]),
        ServerEvent::GroupRequest(it) => emit(server, "group_requested", vslice![KenningGroupRequest::new(world, it)]),
        _ => {}
    }
    true
}

pub fn command_fields(world: &World, name: &str, values: impl Iterator<Item = Value>) -> VarDictionary {
    let declared = world.catalog.commands.iter().find(|command| command.name == name);
    values::to_dictionary(declared.map_or(&[], |command| &command.fields), values, world)
}

fn obey(server: &Gd<KenningServer>, world: &World, received: &ReceivedInput) {
    let input = Gd::from_object(KenningInput {
        name: received.name().into(),
        fields: command_fields(world, received.name(), received.decode()),
        number: received.number().cast_signed(),
        session: world.session_handle(received.session()),
        repeats: received.repeats().into(),
        drawn_tick: received.drawn_tick(),
        is_replay: false,
    });
    let controlled = world.engine().controlled(received.session());
    if let Some(node) = controlled.and_then(|entity| world.replicas.node(entity))
        && i64::from(received.repeats()) <= server.bind().max_repeats
        && node.is_inside_tree()
        && input::has_step(&node)
    {
        reported(input::step(&node, &input, world.catalog.tick_hz));
    }
    if !world.is_ending.get() {
        emit(server, "input_received", vslice![input]);
    }
}
