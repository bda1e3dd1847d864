//! Bots: ordinary clients on real sockets, which know only what they are sent.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use kenning::client::{ClientConfig, ClientEvent, SendError};
use kenning::net::Connection;

use super::schema::{Door, Enter, Player, WalkTo};

/// The kind of session that a bot asks for.
pub const KIND: &str = "bot";
const POLL_PERIOD: Duration = Duration::from_millis(100);

/// The thread that runs them all.
pub struct Bots {
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl Bots {
    /// They are dealt to the URLs in turn, and each falls back on the others.
    pub fn start(count: u16, urls: &[String]) -> Result<Self> {
        let mut bots = (0..usize::from(count))
            .map(|index| Bot::connect(urls.iter().cycle().skip(index).take(urls.len())))
            .collect::<Result<Vec<_>>>()?;
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("bots".into()).spawn(move || {
            let mut rng = Rng::new();
            while stopped.recv_timeout(POLL_PERIOD) == Err(RecvTimeoutError::Timeout) {
                for bot in &mut bots {
                    if let Err(error) = bot.play(&mut rng) {
                        tracing::warn!(%error, "a bot could not send");
                    }
                }
            }
        })?;
        Ok(Self { stop, thread })
    }

    /// Has each say goodbye.
    pub fn stop(self) {
        drop(self.stop);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
}

struct Bot {
    connection: Connection,
    has_subscribed: bool,
    next_whim: Duration,
}

impl Bot {
    fn connect<'a>(urls: impl Iterator<Item = &'a String>) -> Result<Self> {
        let connection = Connection::open_any(
            urls,
            ClientConfig::default().without_history().kind(KIND).expect_archetype::<Player>(),
        )?;
        Ok(Self { connection, has_subscribed: false, next_whim: Duration::ZERO })
    }

    fn play(&mut self, rng: &mut Rng) -> Result<(), SendError> {
        while let Some(event) = self.connection.poll() {
            match event {
                ClientEvent::Frame(frame) if frame.reset => self.next_whim = Duration::ZERO,
                ClientEvent::SessionEnded => {
                    tracing::warn!("a bot has lost its session");
                    self.has_subscribed = false;
                }
                ClientEvent::Disconnected { cause, .. } => tracing::debug!(%cause, "a bot was disconnected"),
                _ => {}
            }
        }
        let seller = self.connection.store().owned().first().and_then(|player| player.get(Player::SELLER));
        if let Some(seller) = seller.filter(|_| !self.has_subscribed) {
            self.connection.client_mut().subscribe("listings", seller.into())?;
            self.has_subscribed = true;
        }
        if self.connection.store().complete() && self.connection.now() >= self.next_whim {
            self.next_whim = self.connection.now() + Duration::from_millis(rng.u64(2_000..7_000));
            self.follow_a_whim(rng)?;
        }
        Ok(())
    }

    /// Picks a door that it knows of, and goes through it or for a stroll near it.
    fn follow_a_whim(&mut self, rng: &mut Rng) -> Result<(), SendError> {
        let store = self.connection.store();
        let door = store.table_of::<Door>().and_then(|doors| rng.choice(doors.entities()));
        let (Some(realm), Some(door)) = (store.realm(), door) else { return Ok(()) };
        let (Some(at), Some(door)) = (door.position(store.tick() as f64), door.reference()) else { return Ok(()) };
        let stroll = ((realm.max[0] - realm.min[0]) / 2.0).min(90.0);
        let point = at.map(|coordinate| (coordinate + (rng.f64() * 2.0 - 1.0) * stroll) as f32);
        let client = self.connection.client_mut();
        if rng.f32() < 0.3 { client.send(&Enter { door }) } else { client.send(&WalkTo { point }) }.map(drop)
    }
}
