//! Checking commands and inputs as they arrive, and queueing them for the application.

use std::time::Duration;

use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::codes::Refusal;
use kenning_wire::input::InputsMessage;
use kenning_wire::input::SPARE_TICKS;
use kenning_wire::message::CommandMessage;
use kenning_wire::value;

use super::{CommandFields, CommandHeader, QueuedInput, ReceivedCommand, Replicator, ServerEvent, SessionState};
use crate::base::{Entity, RealmId, Session, SessionKey, Tick};
use crate::delta::Source;
use crate::replica::World;
use crate::schema::rules::{CommandRules, Rules};

fn declared(rules: &Rules, command: u32, is_input: bool) -> Decoded<&CommandRules> {
    let declared = rules.commands.get(command as usize).ok_or(Malformed("an unknown command"))?;
    require(declared.is_input == is_input, "an input came as a command, or a command as an input").map(|()| declared)
}

impl Replicator {
    pub(super) fn take_command(
        &mut self,
        key: SessionKey,
        message: &CommandMessage<'_>,
        source: Source<'_>,
    ) -> Decoded<Result<(), Refusal>> {
        let &CommandMessage { sequence, applied, drawn_tick, drawn_fraction, command, fields } = message;
        self.check_seen(key, applied.tick)?;
        let (index, declared) = (command as usize, declared(&self.rules, command, false)?);
        let SessionState { commands, cold, may_skip, .. } = &mut self.sessions[key];
        if sequence <= commands.last {
            return Ok(Ok(()));
        }
        require(sequence == commands.last + 1 || *may_skip, "a gap in the sequence of commands")?;
        commands.last = sequence;
        let fields = CommandFields::read(fields, declared)?;
        let admitted = if self.roster.is_backlogged() {
            Err(Refusal::Busy)
        } else {
            commands.permit(declared, &cold.role, Tick(applied.tick))
        };
        let admitted = admitted
            .and_then(|()| commands.charge(index, self.roster.has_room_for_command(key), &self.rules, self.now));
        if admitted.is_ok() {
            let drawn_tick = drawn_tick as f64 + f64::from(drawn_fraction) / 256.0;
            let header = CommandHeader { index, sequence, applied_tick: applied.tick, drawn_tick };
            self.roster.push(ServerEvent::Command(self.vet(key, header, fields, source)));
        }
        Ok(admitted)
    }

    pub(super) fn take_inputs(
        &mut self,
        key: SessionKey,
        message: &InputsMessage<'_>,
        arrived: Duration,
        source: Source<'_>,
    ) -> Decoded<()> {
        let skip_fields = |command, reader: &mut Reader<'_>| {
            let fields = &declared(source.rules, command, true)?.fields;
            fields.iter().try_for_each(|field| value::skip(reader, &field.field_type))
        };
        // Nothing is queued unless all is sound. Applied ticks do not fall, so the last is the greatest.
        let (mut last, mut applied_tick) = (0, 0);
        message.for_each(skip_fields, |number, input| (last, applied_tick) = (number, input.applied_tick))?;
        self.check_seen(key, applied_tick)?;
        let newest = self.roster.inputs.newest(key);
        if last <= newest {
            return Ok(());
        }
        message.for_each(skip_fields, |number, input| {
            if number <= newest {
                return;
            }
            let (index, session) = (input.command as usize, &self.sessions[key]);
            let declared = &source.rules.commands[index];
            let refusal = session.commands.permit(declared, &session.cold.role, Tick(input.applied_tick)).err();
            let header = CommandHeader {
                index,
                sequence: number,
                applied_tick: input.applied_tick,
                drawn_tick: input.drawn_tick,
            };
            let command = self.vet(key, header, CommandFields::checked(input.fields), source);
            let due = f64::from(message.due_ms) - (last - number) as f64 * 1e3 / f64::from(source.rules.tick_hz);
            self.roster.inputs.push(QueuedInput { command, due, refusal }, arrived);
        })
    }

    /// Takes out what the client has no right to claim: entities that it does not hold, and a time that it cannot have drawn.
    #[inline(always)]
    fn vet(
        &self,
        key: SessionKey,
        header: CommandHeader,
        mut fields: CommandFields,
        source: Source<'_>,
    ) -> ReceivedCommand {
        let (session, world) = (&self.sessions[key], &self.zones.world_between_ticks(source, self.tick));
        let declared = &self.rules.commands[header.index];
        fields.empty_references(declared, |entity, archetypes| !session.may_name(entity, archetypes, world));
        let drawn_tick = header.drawn_tick.max(self.tick.0 as f64 - session.longest_lag(&self.rules));
        let header = CommandHeader { drawn_tick, ..header };
        ReceivedCommand::new(Session(key), session.view.realm().map(RealmId), self.rules.clone(), header, fields)
    }
}

impl SessionState {
    fn may_name(&self, entity: Entity, archetypes: &[u16], world: &World<'_>) -> bool {
        let Some(found) = world.find(entity) else { return false };
        let is_held = || world.replica(&found).is_some_and(|(id, home)| self.view.holds(id, home, world));
        (archetypes.is_empty() || archetypes.contains(&found.archetype))
            && (found.realm.is_none() || found.realm == self.view.realm())
            && (self.steering.all_controlled().any(|it| it == entity) || is_held())
    }

    /// How many ticks before the last one an honest client may have drawn what arrives now.
    #[inline]
    fn longest_lag(&self, rules: &Rules) -> f64 {
        let cadence = rules.variant(self.variant).map_or(1, |variant| variant.every) as f64;
        let link = self.pulse.longest_round_trip() * f64::from(rules.tick_hz);
        link + cadence + SPARE_TICKS + rules.ticks_in(rules.limits.rewind_slack_ms)
    }
}
