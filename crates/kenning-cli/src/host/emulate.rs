//! The flags that put a bad network in front of the server.

use std::time::Duration;

use kenning::emulator::Conditions;
use kenning::net::NetConfig;

use crate::log;

#[derive(clap::Args)]
pub struct Emulate {
    /// Delay every link by this many milliseconds each way, so 75 gives a round trip of 150 ms
    #[arg(long, value_name = "MS", default_value_t = 0, help_heading = HEADING)]
    delay: u32,
    /// Delay each packet by up to this many more
    #[arg(long, value_name = "MS", default_value_t = 0, help_heading = HEADING)]
    jitter: u32,
    /// Lose this share of packets each way, from 0 to 1. On a stream, each holds up those behind it for a round trip
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, help_heading = HEADING)]
    loss: f64,
    /// Lose them this many in a row, on average
    #[arg(long, value_name = "N", default_value_t = 1.0, requires = "loss", help_heading = HEADING)]
    burst: f64,
    /// Deliver this share of datagrams twice
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, help_heading = HEADING)]
    duplicates: f64,
    /// Hold this share of packets back by up to 100 ms, while later ones overtake them
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, help_heading = HEADING)]
    reordering: f64,
}

const HEADING: &str = "Emulating a bad network";

impl Emulate {
    pub fn apply(&self, config: NetConfig) -> NetConfig {
        self.conditions().into_iter().fold(config, NetConfig::emulate)
    }

    /// So that a flag that was left in by mistake is noticed.
    pub fn warn(&self) {
        let Self { delay, jitter, loss, .. } = self;
        if self.conditions().is_some() {
            log::stderr().line(format_args!(
                "Every link is emulated: {delay} ms of delay, {jitter} ms of jitter and a loss of {loss}, each way."
            ));
        }
    }

    /// None for a perfect link, which needs no emulator.
    fn conditions(&self) -> Option<Conditions> {
        let [delay, jitter] = [self.delay, self.jitter].map(|ms| Duration::from_millis(ms.into()));
        let conditions = Conditions::new().delay(delay).jitter(jitter).loss(self.loss).burst(self.burst);
        Some(conditions.duplicates(self.duplicates).reordering(self.reordering)).filter(|it| *it != Conditions::new())
    }
}
