//! Commands and group requests, and their answers.

use godot::prelude::*;
use kenning::{FIRST_APPLICATION_CODE, GroupRequest, ReceivedCommand, Server, SessionError};

use super::world::World;
use super::{KenningServer, tick};
use crate::failure::{Outcome, invalid, missing, narrow};

/// A command that a client has sent.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KenningCommand {
    /// Who sent it.
    #[var(no_set)]
    session: i64,
    /// Its name in the world file.
    #[var(no_set)]
    name: GString,
    /// The value of each field, by name.
    #[var(no_set)]
    fields: VarDictionary,
    /// The name of the session's realm.
    #[var(no_set)]
    realm: GString,
    /// Its number among the session's commands, from 1.
    #[var(no_set)]
    sequence: i64,
    /// The moment that its client was drawing, to rewind to.
    #[var(no_set)]
    drawn_tick: f64,
    command: ReceivedCommand,
    world: u64,
}

impl KenningCommand {
    pub(super) fn new(world: &World, command: ReceivedCommand) -> Gd<Self> {
        Gd::from_object(Self {
            session: world.session_handle(command.session()),
            name: command.name().into(),
            fields: tick::command_fields(world, command.name(), command.decode()),
            realm: world.realm_name(command.realm()),
            sequence: command.sequence().cast_signed(),
            drawn_tick: command.drawn_tick(),
            command,
            world: world.number,
        })
    }
}

/// A client's request for a group.
///
/// It is denied if nothing keeps it, or if it has no answer within the world's `request_ms`.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KenningGroupRequest {
    /// Who is asking.
    #[var(no_set)]
    session: i64,
    /// The name of the group set.
    #[var(no_set)]
    group_set: GString,
    /// The group's key.
    #[var(no_set)]
    key: i64,
    request: Option<GroupRequest>,
}

#[godot_api]
impl KenningGroupRequest {
    /// Lets the session hold the group.
    #[func]
    fn allow(&mut self) -> Outcome {
        self.take().map(GroupRequest::allow)
    }

    /// Denies it, with a code of 100 or more if you like.
    #[func]
    fn deny(&mut self, #[opt(default = 0)] code: i64) -> Outcome {
        match narrow(code, "a code")? {
            code @ 1..FIRST_APPLICATION_CODE => Err(SessionError::ReservedCode(code).into()),
            code => self.take().map(|request| request.deny(code)),
        }
    }
}

impl KenningGroupRequest {
    pub(super) fn new(world: &World, request: GroupRequest) -> Gd<Self> {
        let (session, key) = (world.session_handle(request.session()), request.key().cast_signed());
        Gd::from_object(Self { session, group_set: request.set().into(), key, request: Some(request) })
    }

    fn take(&mut self) -> Outcome<GroupRequest> {
        self.request.take().ok_or_else(|| missing("the request has been answered already"))
    }
}

impl KenningServer {
    fn answer(
        &self,
        command: Option<Gd<KenningCommand>>,
        answer: impl FnOnce(&mut Server, &ReceivedCommand) -> Result<(), SessionError>,
    ) -> Outcome {
        let (world, command) = (self.world()?, command.ok_or_else(|| invalid("the command is null"))?);
        let command = command.bind();
        world.require_own(command.world, "command")?;
        Ok(answer(&mut world.engine(), &command.command)?)
    }
}

#[godot_api(secondary)]
impl KenningServer {
    /// Tells a command's client that it was not applied, with a code of 100 or more.
    #[func]
    fn refuse(&self, command: Option<Gd<KenningCommand>>, code: i64) -> Outcome {
        let code = narrow(code, "a code")?;
        self.answer(command, |engine, command| engine.refuse(command, code))
    }

    /// Tells a command's client that you cannot take it now.
    #[func]
    fn refuse_as_busy(&self, command: Option<Gd<KenningCommand>>) -> Outcome {
        self.answer(command, Server::refuse_as_busy)
    }

    /// Puts a command's outcome off until you [method confirm] or [method refuse] it. Call it before any `await`.
    #[func]
    fn defer(&self, command: Option<Gd<KenningCommand>>) -> Outcome {
        self.answer(command, Server::defer)
    }

    /// Counts a deferred command as applied.
    #[func]
    fn confirm(&self, command: Option<Gd<KenningCommand>>) -> Outcome {
        self.answer(command, Server::confirm)
    }
}
