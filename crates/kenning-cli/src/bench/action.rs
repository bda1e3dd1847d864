//! `kenning bench --action`: prediction and rewinding.

use std::io::{self, Write};

use kenning_bench::Failure;
use kenning_bench::games::{ActionResult, GameScene, in_action};

const HEADING: &str =
    "link             corrected, % of ticks   shots that hit, %   without rewinding   input to step, ms";

pub fn run(scene: &GameScene, json: bool) -> Result<(), Failure> {
    let mut out = io::stdout();
    if !json {
        writeln!(out, "{HEADING}")?;
    }
    in_action(scene, |result| {
        let line = match result {
            _ if json => serde_json::to_string(&result)?,
            ActionResult::Duel { link, corrected, hit, hit_without_rewinding, input_latency_ms } => {
                let [corrected, hit, without] = [corrected, hit, hit_without_rewinding].map(|share| 100.0 * share);
                format!("{link:<16}{corrected:>22.2}{hit:>20.2}{without:>20.1}{input_latency_ms:>20.0}")
            }
            ActionResult::History { ms_per_tick: with, ms_per_tick_without: without, us_per_ray } => {
                format!(
                    "\nA tick takes {with:.2} ms with history and {without:.2} ms without. A ray takes {us_per_ray:.1} µs."
                )
            }
        };
        Ok(writeln!(out, "{line}")?)
    })
}
