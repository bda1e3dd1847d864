//! Spreading a rush of joins, resumes and ended stalls over ticks, since each costs far more than a steady frame.

use super::state::{Plan, SessionState};
use crate::base::Tick;
use crate::delta::Source;
use crate::schema::rules::Rules;

/// A reset costs about as much as this many enters, besides those that it carries.
const RESET_COST: usize = 16;
/// An enter budget above this is seldom used up, so counting all of it would leave the queue crawling.
const MOST_EXPECTED: usize = 500;
/// Catching up from the log costs about what a fill's frame would, once a stall has lasted this many seconds.
const SECONDS_PER_FILL: usize = 8;
/// The limit is for this many sessions. The ticks of a larger server have room for more.
const SESSIONS_PER_LIMIT: usize = 1000;

/// Where one session is in its arrival.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Arrival {
    /// It has had no frames for a while, and has needed a reset, or over a second of the log, since this tick.
    Waiting(Tick),
    /// It had that frame in this tick.
    Filling(Tick),
    #[default]
    Over,
}

/// One tick's queue. It goes by estimates, so that who waits does not depend on the threads.
#[derive(Default)]
pub(super) struct Arrivals {
    /// The enters that the fills under way may take.
    spent: usize,
    /// Since when each has waited, its place among the sessions, and the enters that it may take.
    waiting: Vec<(Tick, usize, usize)>,
}

impl Arrivals {
    /// Takes note of a session that has just been planned.
    #[inline]
    pub fn note(&mut self, place: usize, session: &mut SessionState, source: Source<'_>, tick: Tick) {
        if session.arrival != Arrival::Over || session.plan == Plan::Skip {
            self.note_unsettled(place, session, source, tick);
        }
    }

    fn note_unsettled(&mut self, place: usize, session: &mut SessionState, source: Source<'_>, tick: Tick) {
        let residents = session.steering.realm.map_or(0, |realm| source.lookups.population(realm));
        let enters = session.enter_budget(source.rules).min(residents).min(MOST_EXPECTED);
        let (missed, tick_hz) = ((tick - session.view.synced()) as usize, source.rules.tick_hz as usize);
        match (session.arrival, session.plan) {
            (_, Plan::Skip) if session.needs_reset || missed > tick_hz.max(4) => {
                session.arrival = Arrival::Waiting(tick)
            }
            (Arrival::Waiting(since), Plan::Frame) => {
                let enters = if session.needs_reset { enters } else { enters * missed / (SECONDS_PER_FILL * tick_hz) };
                self.waiting.push((since, place, RESET_COST + enters));
            }
            (Arrival::Waiting(_), Plan::Skip | Plan::Wait) => {}
            // A view that moves may never be whole, and must not keep the others waiting for ever.
            (Arrival::Filling(since), _) if session.view.is_filling() && tick - since < source.rules.tick_hz.into() => {
                self.spent += enters * usize::from(session.plan == Plan::Frame);
            }
            _ => session.arrival = Arrival::Over,
        }
    }

    /// Lets in those that have waited longest, and at least one. The others get no frame in this tick.
    pub fn admit(&mut self, sessions: &mut [SessionState], rules: &Rules, tick: Tick) {
        let limit = rules.limits.arrival_enters as usize * sessions.len().max(SESSIONS_PER_LIMIT) / SESSIONS_PER_LIMIT;
        let mut spent = std::mem::take(&mut self.spent);
        self.waiting.sort_unstable();
        for (turn, (_, place, enters)) in self.waiting.drain(..).enumerate() {
            spent += enters;
            match turn == 0 || spent <= limit {
                true => sessions[place].arrival = Arrival::Filling(tick),
                false => sessions[place].plan = Plan::Queue,
            }
        }
    }
}
