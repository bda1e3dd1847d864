//! A world in which every bot is sent a small frame in every tick.

use std::time::Duration;

use fastrand::Rng;
use kenning::{Admission, Archetype, Entity, Outbox, Profile, Realm, Schema, Server, ServerEvent};

use super::Spent;
use crate::Failure;

const TICK_HZ: u32 = 20;
pub const PERIOD: Duration = Duration::from_millis(1000 / TICK_HZ as u64);
/// About 40 walkers are then in view of each.
const RADIUS: f64 = 36.0;
const SQUARE_METRES_EACH: f64 = 100.0;
const LONGEST_STEP: f64 = 0.3;
/// After the last bot has come, for its view to fill.
const SETTLING_TICKS: u32 = 10;

#[derive(Archetype)]
struct Walker {
    #[net(position)]
    at: [f64; 2],
}

pub struct Plaza {
    pub server: Server,
    side: f64,
    /// One for each bot, whether or not it has come.
    walkers: Vec<(Entity, [f64; 2])>,
    admitted: usize,
    ticks_when_full: u32,
    rng: Rng,
}

impl Plaza {
    pub fn new(bots: usize) -> Result<Self, Failure> {
        let (side, mut rng) = ((bots as f64 * SQUARE_METRES_EACH).sqrt(), Rng::with_seed(1));
        let schema = Schema::new(TICK_HZ)
            .archetype::<Walker>()
            .realm("plaza", Realm::flat([0.0, 0.0], [side + 256.0; 2]))
            .profile("bot", Profile::sphere(RADIUS).around_controlled().of::<Walker>())
            .limits(|limits| limits.sessions = limits.sessions.max(bots as u32));
        let mut server = Server::new(schema)?;
        let mut spawn = |_| {
            let at = [rng.f64() * side, rng.f64() * side];
            server.spawn(server.first_realm(), &Walker { at }).map(|walker| (walker, at))
        };
        let walkers = (0..bots).map(&mut spawn).collect::<Result<_, _>>()?;
        Ok(Self { server, side, walkers, admitted: 0, ticks_when_full: 0, rng })
    }

    /// Whether every bot is here, and has been for a while.
    pub fn is_settled(&self) -> bool {
        self.ticks_when_full >= SETTLING_TICKS
    }

    pub fn tick(&mut self) -> Result<Outbox<'_>, Failure> {
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Greeted(greeting) => {
                    let &(walker, _) = self.walkers.get(self.admitted).ok_or("a client came that is no bot")?;
                    let session = self.server.admit(&greeting, Admission::new().profile("bot"))?;
                    self.server.control(session, walker)?;
                    self.admitted += 1;
                }
                ServerEvent::Closed(..) | ServerEvent::Detached(_) => {
                    return Err("a bot lost its link, so this machine cannot carry that many".into());
                }
                _ => {}
            }
        }
        self.ticks_when_full += u32::from(self.admitted == self.walkers.len());
        for (_, at) in &mut self.walkers {
            *at = at.map(|at| (at + (self.rng.f64() * 2.0 - 1.0) * LONGEST_STEP).clamp(0.0, self.side));
        }
        self.server.set_positions(self.walkers.iter().copied())?;
        // Its time stands still while the other server has its turn.
        Ok(self.server.tick(PERIOD * self.server.last_tick() as u32))
    }

    /// The frames so far, and their bytes.
    pub fn sent(&self) -> (u64, u64) {
        let totals = self.server.counters().totals;
        (totals.frames, totals.bytes)
    }

    pub fn sent_since(&self, before: (u64, u64)) -> Spent {
        let (frames, bytes) = self.sent();
        Spent { frames: frames - before.0, bytes: bytes - before.1, ..Spent::default() }
    }
}
