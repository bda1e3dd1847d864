//! A bot that is a real client.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kenning_client::{ClientEvent, CommandOutcome, DisconnectCause, Observer, SendError};
use kenning_net::Connection;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::UNWELCOMED;
use super::tally::Tally;
use super::whims::{self, Bounds};

/// How often it looks for inputs that are due, as a game does in each drawn frame.
const LOOKS_A_TICK: u32 = 2;

pub struct Bot {
    connection: Connection,
    tally: Arc<Tally>,
    is_welcomed: bool,
    /// Where it first stood in this realm.
    home: Option<[f64; 3]>,
    /// When it sent the command that is not yet settled.
    asked_at: Option<Instant>,
    /// Where it is going, if it says so in an input.
    goal: Option<[f64; 3]>,
}

impl Bot {
    pub fn new(connection: Connection, tally: Arc<Tally>) -> Self {
        Self { connection, tally, is_welcomed: false, home: None, asked_at: None, goal: None }
    }

    pub async fn play(mut self, stop: CancellationToken) {
        let (whim, stopped) = (sleep(whims::first_pause()), stop.cancelled());
        let pace = sleep(Duration::ZERO);
        tokio::pin!(whim, stopped, pace);
        loop {
            tokio::select! {
                event = self.connection.next() => match event {
                    Some(ClientEvent::Disconnected { cause, .. }) => break self.note_end(&cause),
                    Some(event) => self.note(&event),
                    None => break,
                },
                () = &mut whim => {
                    whim.set(sleep(whims::next_pause()));
                    if let Err(error) = self.look().and_then(|()| self.stroll()) {
                        break self.tally.note_error(&error.to_string());
                    }
                }
                () = &mut pace, if self.goal.is_some() => {
                    pace.set(sleep(Duration::from_secs(1) / (LOOKS_A_TICK * self.connection.store().catalog().tick_hz)));
                    if let Err(error) = self.send_inputs() {
                        break self.tally.note_error(&error.to_string());
                    }
                }
                () = &mut stopped => {
                    if !self.is_welcomed {
                        self.tally.note_error(UNWELCOMED);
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
                self.goal.take_if(|_| frame.reset);
                self.tally.note_frame(frame.tick, frame.bytes, frame.reset, self.connection.store().catalog().tick_hz);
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

    fn look(&mut self) -> Result<(), SendError> {
        let store = self.connection.store();
        let Some(realm) = store.realm().filter(|_| store.view().observer == Observer::ClientRegion) else {
            return Ok(());
        };
        let corners = Bounds { min: realm.min, max: realm.max }.footprint(store.view().radius);
        self.connection.client_mut().set_footprint(&corners)
    }

    /// Sends what it controls to a point near its home, if the server has the command for that.
    fn stroll(&mut self) -> Result<(), SendError> {
        let store = self.connection.store();
        let Some((_, walk)) = whims::find_walk(store.catalog()) else { return Ok(()) };
        let place = store.realm().zip(store.owned().first().and_then(|owned| owned.position()));
        let Some((realm, at)) = place.filter(|_| self.asked_at.is_none()) else { return Ok(()) };
        let goal = Bounds { min: realm.min, max: realm.max }.goal_near(*self.home.get_or_insert(at));
        if walk.input {
            self.goal = Some(goal);
            return Ok(());
        }
        self.asked_at = Some(Instant::now());
        self.walk_to(goal, 1)
    }

    fn send_inputs(&mut self) -> Result<(), SendError> {
        let Some(goal) = self.goal else { return Ok(()) };
        let due = self.connection.inputs_due();
        if due == 0 { Ok(()) } else { self.walk_to(goal, due) }
    }

    fn walk_to(&mut self, goal: [f64; 3], times: u32) -> Result<(), SendError> {
        let Some((index, walk)) = whims::find_walk(self.connection.store().catalog()) else { return Ok(()) };
        let walk = walk.clone();
        let values: Vec<_> = whims::walk_to(goal, &walk).map(|(field, value)| (&*field.name, value)).collect();
        (0..times).try_for_each(|_| self.connection.client_mut().send_values(index, &values).map(drop))
    }
}
