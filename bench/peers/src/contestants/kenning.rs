//! Kenning, in the rig of `kenning bench`.

use anyhow::{Error, Result};
use kenning_bench::contest::{Kenning, Truth};

use super::{Contestant, Cost};
use crate::heap::freed_by_dropping;

pub fn warm() -> Result<Box<dyn Contestant>> {
    Ok(Box::new(Kenning::warm().map_err(Error::from_boxed)?))
}

impl Contestant for Kenning {
    fn tick(&mut self) -> Result<Cost> {
        let (time, bytes) = Kenning::tick(self).map_err(Error::from_boxed)?;
        Ok(Cost { time, grid_time: None, bytes })
    }

    fn check(&mut self, truth: &Truth) -> Result<()> {
        self.verify(truth).map_err(Error::from_boxed)
    }

    fn weigh(self: Box<Self>) -> Result<Option<usize>> {
        Ok(freed_by_dropping(self.into_server()))
    }
}
