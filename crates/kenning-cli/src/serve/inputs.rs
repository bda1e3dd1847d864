//! The inputs that the feed has been sent, until the steps that read them have ended.

use std::collections::VecDeque;
use std::time::Duration;

use kenning_core::{ReceivedInput, Server};

/// A feed that runs further ahead than this has its oldest inputs counted as applied early.
const MOST_STEPS: usize = 64;

struct Step {
    /// How many `tick` lines came before it.
    number: u64,
    at: Duration,
    inputs: Vec<ReceivedInput>,
}

#[derive(Default)]
pub struct Unapplied {
    steps: VecDeque<Step>,
}

impl Unapplied {
    pub fn add(&mut self, mut inputs: Vec<ReceivedInput>, number: u64, at: Duration, server: &mut Server) {
        inputs.retain(|input| !input.is_repeat());
        if !inputs.is_empty() {
            self.steps.push_back(Step { number, at, inputs });
        }
        if self.steps.len() > MOST_STEPS {
            self.confirm_before(self.steps[0].number + 1, server);
        }
    }

    /// Counts as applied those that came before this many `tick` lines had.
    pub fn confirm_before(&mut self, tick_lines: u64, server: &mut Server) {
        while let Some(step) = self.steps.pop_front_if(|step| step.number < tick_lines) {
            step.inputs.iter().for_each(|input| server.confirm_input(input));
        }
    }

    pub fn oldest_sent_at(&self) -> Option<Duration> {
        self.steps.front().map(|step| step.at)
    }
}
