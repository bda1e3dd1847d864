//! Printing the outcomes.

use std::io::Write;

use anyhow::Result;
use kenning_bench::contest::SCENE;
use serde::Serialize;

use crate::contest::{Figures, Outcome};
use crate::contestants::Name;
use crate::versions::version_of;

const HEADING: &str = "contestant                 ms/tick   grid ms  x Kenning's  B/s a session   heap MB";

#[derive(Serialize)]
struct Line<'a> {
    contestant: &'static str,
    version: String,
    scene: &'static str,
    verified: bool,
    #[serde(flatten)]
    figures: Option<&'a Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    times_kenning: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

pub fn print_json(out: &mut dyn Write, outcomes: &[Outcome]) -> Result<()> {
    for outcome in outcomes {
        let line = Line {
            contestant: outcome.name.label(),
            version: version_of(outcome.name)?,
            scene: SCENE.name,
            verified: outcome.figures.is_ok(),
            figures: outcome.figures.as_ref().ok(),
            times_kenning: times_kenning(outcome, outcomes),
            failure: outcome.figures.as_ref().err().map(|failure| format!("{failure:#}")),
        };
        writeln!(out, "{}", serde_json::to_string(&line)?)?;
    }
    Ok(())
}

pub fn print_table(out: &mut dyn Write, outcomes: &[Outcome]) -> Result<()> {
    let cell = |value: Option<f64>, places: usize| value.map_or("-".to_owned(), |value| format!("{value:.places$}"));
    writeln!(out, "{HEADING}")?;
    for outcome in outcomes {
        write!(out, "{:<24} ", title(outcome.name)?)?;
        match &outcome.figures {
            Ok(figures) => writeln!(
                out,
                "{:>9.3} {:>9} {:>12} {:>14.0} {:>9}",
                figures.ms_per_tick,
                cell(figures.grid_ms_per_tick, 3),
                cell(times_kenning(outcome, outcomes), 1),
                figures.bytes_per_session_s,
                cell(figures.heap_bytes.map(|bytes| bytes as f64 / 1e6), 1),
            )?,
            Err(failure) => writeln!(out, "no figure: {failure:#}")?,
        }
    }
    if let Some((name, times)) = fastest_library(outcomes) {
        writeln!(out, "\nOn {}, Kenning is {times:.0}x as fast as the fastest library, {}.", SCENE.name, title(name)?)?;
    }
    Ok(())
}

fn title(name: Name) -> Result<String> {
    Ok(format!("{} {}", name.label(), version_of(name)?))
}

/// A contestant's time as a multiple of Kenning's.
fn times_kenning(outcome: &Outcome, outcomes: &[Outcome]) -> Option<f64> {
    let kenning = outcomes.iter().find(|outcome| outcome.name == Name::Kenning)?;
    Some(outcome.figures.as_ref().ok()?.ms_per_tick / kenning.figures.as_ref().ok()?.ms_per_tick)
}

/// There is none unless every library has a figure, since one without might be the fastest.
fn fastest_library(outcomes: &[Outcome]) -> Option<(Name, f64)> {
    let multiple = |&name: &Name| {
        let outcome = outcomes.iter().find(|outcome| outcome.name == name)?;
        Some((name, times_kenning(outcome, outcomes)?))
    };
    let multiples: Vec<_> = Name::LIBRARIES.iter().map(multiple).collect::<Option<_>>()?;
    multiples.into_iter().min_by(|left, right| left.1.total_cmp(&right.1))
}
