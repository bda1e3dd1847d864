//! What the other libraries have in common: they are told who sees what, and they send exact positions.

use std::time::{Duration, Instant};

use anyhow::Result;
use kenning_bench::contest::Truth;

use super::{Contestant, Cost};
use crate::check::{Held, check_views};
use crate::grid::{Grid, ViewChange};

pub trait Library: Sized {
    /// With the entities spawned, and the sessions connected and seeing nothing.
    fn start(game: &Truth) -> Result<Self>;

    /// Serves the game's last step and lets the clients answer. It gives the server's time and the bytes that it sent.
    fn tick(&mut self, game: &Truth, changes: &[ViewChange]) -> Result<(Duration, usize)>;

    /// What each real client holds.
    fn views(&mut self) -> Result<Vec<Vec<Held>>>;

    /// How many bytes of the heap the server holds.
    fn weigh(self) -> Result<Option<usize>>;
}

pub struct WithGrid<L> {
    game: Truth,
    grid: Grid,
    library: L,
}

impl<L: Library> WithGrid<L> {
    pub fn new() -> Result<Self> {
        let game = Truth::default();
        Ok(Self { library: L::start(&game)?, grid: Grid::new(), game })
    }
}

impl<L: Library> Contestant for WithGrid<L> {
    fn tick(&mut self) -> Result<Cost> {
        self.game.step();
        let started = Instant::now();
        let changes = self.grid.pass(&self.game);
        let grid_time = Some(started.elapsed());
        let (time, bytes) = self.library.tick(&self.game, changes)?;
        Ok(Cost { time, grid_time, bytes })
    }

    fn check(&mut self, truth: &Truth) -> Result<()> {
        check_views(truth, self.library.views()?, 0.0)
    }

    fn weigh(self: Box<Self>) -> Result<Option<usize>> {
        self.library.weigh()
    }
}
