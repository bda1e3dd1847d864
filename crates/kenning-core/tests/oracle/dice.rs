//! Random choices.

use fastrand::Rng;

pub trait Dice {
    fn one_in(&mut self, times: u32) -> bool;
    fn between(&mut self, low: f64, high: f64) -> f64;
    fn pick<T: Copy>(&mut self, options: &[T]) -> T;
}

impl Dice for Rng {
    fn one_in(&mut self, times: u32) -> bool {
        self.u32(..times) == 0
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.f64()
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.usize(..options.len())]
    }
}
