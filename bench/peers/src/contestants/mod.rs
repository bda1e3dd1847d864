//! Who takes part, and what each must do.

mod baseline;
mod colyseus;
mod kenning;
mod library;
mod naia;
mod replicon;

use std::time::Duration;

use anyhow::Result;
use kenning_bench::contest::{Truth, WARM_UP_TICKS};

use self::baseline::BaselineAndClients;
use self::colyseus::Colyseus;
use self::library::WithGrid;
use self::naia::Naia;
use self::replicon::Replicon;

/// What one tick cost the server.
pub struct Cost {
    /// From the first write to the last finished packet.
    pub time: Duration,
    /// On top of `time`.
    pub grid_time: Option<Duration>,
    /// To all sessions together.
    pub bytes: usize,
}

/// A server, its clients and its own copy of the game.
pub trait Contestant {
    /// Steps the game, serves that, and lets the clients answer.
    fn tick(&mut self) -> Result<Cost>;

    /// Fails unless the clients hold what they should of `truth`.
    fn check(&mut self, truth: &Truth) -> Result<()>;

    /// How many bytes of the heap the server holds.
    fn weigh(self: Box<Self>) -> Result<Option<usize>>;
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Name {
    Kenning,
    Baseline,
    Colyseus,
    Naia,
    Replicon,
}

impl Name {
    pub const LIBRARIES: [Self; 3] = [Self::Colyseus, Self::Naia, Self::Replicon];

    pub fn label(self) -> &'static str {
        match self {
            Self::Kenning => "kenning",
            Self::Baseline => "baseline",
            Self::Colyseus => "@colyseus/schema",
            Self::Naia => "naia",
            Self::Replicon => "bevy_replicon",
        }
    }

    /// The contestant, after its untimed ticks.
    pub fn warm(self) -> Result<Box<dyn Contestant>> {
        match self {
            Self::Kenning => kenning::warm(),
            Self::Baseline => warm_up(BaselineAndClients::new()),
            Self::Colyseus => warm_up(WithGrid::<Colyseus>::new()?),
            Self::Naia => warm_up(WithGrid::<Naia>::new()?),
            Self::Replicon => warm_up(WithGrid::<Replicon>::new()?),
        }
    }
}

fn warm_up(mut contestant: impl Contestant + 'static) -> Result<Box<dyn Contestant>> {
    (0..WARM_UP_TICKS).try_for_each(|_| contestant.tick().map(drop))?;
    Ok(Box::new(contestant))
}
