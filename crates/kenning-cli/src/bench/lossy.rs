//! `kenning bench --lossy`: a stream beside datagrams.

use std::io::{self, Write};
use std::mem::discriminant;

use kenning_bench::Failure;
use kenning_bench::games::{GameScene, LinkResult, on_lossy_links};

const COST: &str = "At a round trip of 100 ms and 2% loss, on a stream and then in datagrams:
scene               ms/tick   ratio        B/s a session     B/mover-tick";
const DRAWN: &str = "
Drawn positions at a round trip of 150 ms, on a stream and then in datagrams:
loss       median error, cm    99th percentile, cm    behind the server, ms";

pub fn run(scenes: &[GameScene], json: bool) -> Result<(), Failure> {
    let (mut out, mut last) = (io::stdout(), None);
    on_lossy_links(scenes, |result| {
        if json {
            return Ok(writeln!(out, "{}", serde_json::to_string(&result)?)?);
        }
        let pair = |[a, b]: [f64; 2], width: usize, digits: usize| format!("{a:>width$.digits$} {b:>7.digits$}");
        let (heading, row) = match result {
            LinkResult::Cost { scene, ms_per_tick: ms, bytes_per_session_s: bytes, bytes_per_mover_tick: each } => {
                let ratio = ms[1] / ms[0];
                (COST, format!("{scene:<8}{} {ratio:>6.2}x{}{}", pair(ms, 11, 3), pair(bytes, 13, 0), pair(each, 9, 2)))
            }
            LinkResult::Drawn { loss, median_cm, p99_cm, behind_ms } => {
                let columns = [pair(median_cm, 15, 1), pair(p99_cm, 15, 1), pair(behind_ms, 17, 0)];
                (DRAWN, format!("{:>3.0}%{}", 100.0 * loss, columns.concat()))
            }
        };
        if last.replace(discriminant(&result)) != Some(discriminant(&result)) {
            writeln!(out, "{heading}")?;
        }
        Ok(writeln!(out, "{row}")?)
    })
}
