//! Handing the application each session's input for a tick.

use kenning_wire::codes::Refusal;

use super::Server;
use crate::session::ReceivedInput;

impl Server {
    /// The next session's input for the coming tick. Take them all in each tick, after the [events](Self::poll_event).
    ///
    /// From its first input on, each session has exactly one in a tick, however many its client sends. When none has
    /// come, the last is [repeated](ReceivedInput::is_repeat). An input counts as applied once it is taken.
    pub fn poll_input(&mut self) -> Option<ReceivedInput> {
        self.poll_deferred_input().inspect(|input| self.confirm_input(input))
    }

    /// [`poll_input`](Self::poll_input), for a game whose step may end after the next tick. The input is not applied until
    /// it, or a later one, is [confirmed](Self::confirm_input).
    pub fn poll_deferred_input(&mut self) -> Option<ReceivedInput> {
        loop {
            let (clients, last_tick) = (self.clients.get_mut(), self.authority.tick());
            let (mut input, refusal) = clients.roster_mut().inputs.next(last_tick)?;
            let is_stale = !input.command.is_for_any_realm() && clients.has_left_realm(&input.command);
            let (key, refusal) = (input.session().0, refusal.or(is_stale.then_some(Refusal::RealmChanged)));
            let is_news = clients.roster_mut().inputs.note_refused(key, refusal.is_some());
            let Some(refusal) = refusal else {
                input.command.set_drawn_tick(self.rules.within_rewind(input.drawn_tick(), last_tick));
                return Some(input);
            };
            if is_news {
                clients.refuse_input(key, input.number(), refusal.code());
            }
            self.confirm_input(&input);
        }
    }

    /// Counts a [deferred](Self::poll_deferred_input) input as applied. Call it before the tick that has its effects.
    pub fn confirm_input(&mut self, input: &ReceivedInput) {
        let (clients, key) = (self.clients.get_mut(), input.session().0);
        if let Some(applied) = input.applied().filter(|_| clients.roster().has(key)) {
            clients.apply_input(key, applied);
        }
    }
}
