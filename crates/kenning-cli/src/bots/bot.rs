//! One bot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kenning_client::{ClientEvent, CommandOutcome, DisconnectCause, Observer, SendError};
use kenning_net::Connection;
use kenning_wire::field_type::FieldType;
use kenning_wire::value::Value;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::tally::Tally;

/// The viewer's command for a double click, which the demo obeys.
const WALK: &str = "WalkTo";
const GOAL: &str = "point";
const STROLL_METRES: f64 = 90.0;

pub struct Bot {
    connection: Connection,
    tally: Arc<Tally>,
    is_welcomed: bool,
    /// Where it first stood in this realm.
    home: Option<[f64; 3]>,
    /// When it sent the command that is not yet settled.
    asked_at: Option<Instant>,
}

impl Bot {
    pub fn new(connection: Connection, tally: Arc<Tally>) -> Self {
        Self { connection, tally, is_welcomed: false, home: None, asked_at: None }
    }

    pub async fn play(mut self, stop: CancellationToken) {
        let (whim, stopped) = (sleep(Duration::from_millis(fastrand::u64(100..1_000))), stop.cancelled());
        tokio::pin!(whim, stopped);
        loop {
            tokio::select! {
                event = self.connection.next() => match event {
                    Some(ClientEvent::Disconnected { cause, .. }) => break self.note_end(&cause),
                    Some(event) => self.note(&event),
                    None => break,
                },
                () = &mut whim => {
                    whim.set(sleep(Duration::from_millis(fastrand::u64(2_000..7_000))));
                    if let Err(error) = self.look().and_then(|()| self.stroll()) {
                        break self.tally.note_error(&error.to_string());
                    }
                }
                () = &mut stopped => {
                    if !self.is_welcomed {
                        self.tally.note_error("the run ended before it was welcomed");
                    }
                    break;
                }
            }
        }
        self.connection.close();
        while self.connection.next().await.is_some() {}
    }

    fn note(&mut self, event: &ClientEvent) {
        match event {
            ClientEvent::Welcomed { .. } => {
                self.is_welcomed = true;
                self.tally.note_welcome();
            }
            ClientEvent::Frame(frame) => {
                self.home.take_if(|_| frame.reset);
                self.tally.note_frame(frame, self.connection.store().catalog().tick_hz);
            }
            ClientEvent::CommandSettled { outcome, .. } => {
                if let Some(asked_at) = self.asked_at.take().filter(|_| *outcome != CommandOutcome::Dropped) {
                    self.tally.note_command(asked_at.elapsed());
                }
            }
            _ => {}
        }
    }

    fn note_end(&self, cause: &DisconnectCause) {
        if self.is_welcomed && !matches!(cause, DisconnectCause::Failed(_)) {
            self.tally.note_close(&cause.to_string());
        } else {
            self.tally.note_error(&cause.to_string());
        }
    }

    /// Points its camera somewhere in the realm, since a ClientRegion shows nothing without a footprint.
    fn look(&mut self) -> Result<(), SendError> {
        let store = self.connection.store();
        let Some(realm) = store.realm().filter(|_| store.view().observer == Observer::ClientRegion) else {
            return Ok(());
        };
        let [x, y] = [0, 1].map(|axis| realm.min[axis] + fastrand::f64() * (realm.max[axis] - realm.min[axis]));
        let half = store.view().radius / 4.0;
        let corners = [[x - half, y - half], [x + half, y - half], [x + half, y + half], [x - half, y + half]];
        self.connection.client_mut().set_footprint(&corners)
    }

    /// Sends what it controls to a point near its home, if the server has the command for that.
    fn stroll(&mut self) -> Result<(), SendError> {
        let store = self.connection.store();
        let walk = store.catalog().commands.iter().find(|command| command.name == WALK);
        let is_goal = |name: &str, of: &FieldType| name == GOAL && matches!(of, FieldType::Vec3(_));
        let can_walk = walk.is_some_and(|walk| matches!(&walk.fields[..], [it] if is_goal(&it.name, &it.field_type)));
        let place = store.realm().zip(store.owned().first().and_then(|owned| owned.position()));
        let Some((realm, at)) = place.filter(|_| can_walk && self.asked_at.is_none()) else { return Ok(()) };
        let home = *self.home.get_or_insert(at);
        let goal = [0, 1, 2].map(|axis| {
            (home[axis] + (fastrand::f64() * 2.0 - 1.0) * STROLL_METRES).clamp(realm.min[axis], realm.max[axis])
        });
        self.asked_at = Some(Instant::now());
        self.connection.client_mut().send_values(WALK, &[(GOAL, Value::Vec3(goal))]).map(drop)
    }
}
