//! A session as a table, which is drawn over itself on a terminal and printed each second anywhere else.

use std::io::{self, IsTerminal, Write};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use console::{Term, truncate_str};
use kenning_client::{Client, ClientEvent, LinkQuality};

use super::lines;
use super::rows::Rows;
use crate::text::printable;

const TERMINAL_PERIOD: Duration = Duration::from_millis(200);
const PIPE_PERIOD: Duration = Duration::from_secs(1);
/// A line for each of more would crowd the entities out of a terminal.
const MOST_OWNED: usize = 4;
const TO_TOP_LEFT: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

pub struct Table {
    is_terminal: bool,
    drawn_at: Option<Duration>,
    /// A large table or a slow reader takes longer than a server waits for an acknowledgement.
    printing: Option<JoinHandle<io::Result<()>>>,
    has_news: bool,
    frames: u64,
    bytes: usize,
    events: u64,
}

impl Table {
    pub fn new() -> Self {
        Self {
            is_terminal: io::stdout().is_terminal(),
            drawn_at: None,
            printing: None,
            has_news: false,
            frames: 0,
            bytes: 0,
            events: 0,
        }
    }

    pub fn is_animated(&self) -> bool {
        self.is_terminal
    }

    pub fn note(&mut self, event: &ClientEvent) {
        match event {
            ClientEvent::Frame(frame) => {
                (self.frames, self.bytes, self.has_news) = (self.frames + 1, self.bytes + frame.bytes, true);
            }
            ClientEvent::Event(_) => self.events += 1,
            _ => {}
        }
    }

    /// A table that falls due while the last is being printed waits for that.
    pub fn refresh(&mut self, client: &Client, tick: f64, now: Duration) -> io::Result<()> {
        if self.printing.as_ref().is_some_and(|printing| !printing.is_finished()) {
            return Ok(());
        }
        self.flush()?;
        let (store, period) = (client.store(), if self.is_terminal { TERMINAL_PERIOD } else { PIPE_PERIOD });
        let is_due = self.drawn_at.map_or(store.complete() || now >= period, |at| now >= at + period);
        // A session that has ended has an empty store, and its last table is worth more.
        if !is_due || store.tick() == 0 {
            return Ok(());
        }
        self.drawn_at = Some(now);
        self.draw(client, Some(tick))
    }

    /// Draws the newest frame, unless that has been seen.
    pub fn finish(&mut self, client: &Client) -> io::Result<()> {
        if self.has_news && client.store().tick() != 0 { self.draw(client, None) } else { Ok(()) }
    }

    /// Waits until all that has been drawn is printed.
    pub fn flush(&mut self) -> io::Result<()> {
        wait_for(self.printing.take())
    }

    fn draw(&mut self, client: &Client, render_tick: Option<f64>) -> io::Result<()> {
        let store = client.store();
        let (newest, drawn) = (store.tick() as f64, render_tick.unwrap_or(store.tick() as f64));
        self.has_news = drawn < newest;
        let (mut lines, size) =
            (self.summary(client, drawn.max(newest)), self.is_terminal.then(|| Term::stdout().size()));
        // The heading, the count of the rest and the cursor take a line each.
        let most = size.map_or(usize::MAX, |(height, _)| usize::from(height).saturating_sub(lines.len() + 3));
        let (rows, before) = (Rows::copy(store, render_tick, most), self.printing.take());
        self.printing = Some(thread::Builder::new().name("table".into()).spawn(move || {
            lines.extend(rows.into_lines());
            wait_for(before)?;
            print(&lines, size.map(|(_, width)| width))
        })?);
        Ok(())
    }

    fn summary(&self, client: &Client, tick: f64) -> Vec<String> {
        let (store, link) = (client.store(), client.link_quality().map(describe_link).unwrap_or_default());
        let (catalog, Self { frames, bytes, events, .. }) = (store.catalog(), self);
        let profile = store.view().profile.and_then(|profile| catalog.profiles.get(profile)).map_or("none", |it| it);
        let realm = store.realm().map_or("none".to_owned(), |realm| {
            let kind = realm.kind.and_then(|kind| catalog.realm_kinds.get(kind));
            kind.map_or(realm.id.to_string(), |kind| format!("{} ({kind})", realm.id))
        });
        let state = if store.complete() { "complete" } else { "filling" };
        let tables = store.tables().filter(|table| !table.is_empty());
        let counts: String = tables.map(|table| format!(" | {} {}", table.len(), table.name())).collect();
        let mut lines = vec![
            format!("tick {} | profile {profile} | realm {realm} | {state}", tick as u64),
            format!("{frames} frames | {bytes} bytes | {events} events{link}"),
            format!("{} entities{counts}", store.len()),
        ];
        for (index, set) in catalog.sets.iter().enumerate() {
            let count = store.groups(index).map_or(0, |groups| groups.complete().len());
            lines.extend((count > 0).then(|| format!("{count} complete in group set {}", set.name)));
        }
        let [columns, rows] = store.fog().size();
        lines.extend((rows > 0).then(|| format!("{} of {columns} by {rows} fog tiles lit", store.fog().lit().count())));
        lines.extend(store.owned().iter().take(MOST_OWNED).map(|it| format!("controls {}", lines::own(it, store))));
        lines.extend((store.owned().len() > MOST_OWNED).then(|| format!("controls {} in all", store.owned().len())));
        lines.iter().map(|line| printable(line)).collect()
    }
}

fn describe_link(quality: LinkQuality) -> String {
    let [round_trip, jitter] = [quality.round_trip, quality.jitter].map(|time| time.as_secs_f64() * 1e3);
    format!(" | round trip {round_trip:.1} ms | jitter {jitter:.1} ms | loss {:.0}%", quality.loss * 100.0)
}

fn wait_for(printing: Option<JoinHandle<io::Result<()>>>) -> io::Result<()> {
    printing.map_or(Ok(()), |thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

fn print(lines: &[String], terminal_width: Option<u16>) -> io::Result<()> {
    let Some(width) = terminal_width else { return writeln!(io::stdout(), "{}\n", lines.join("\n")) };
    let fit = |line: &String| format!("{}{CLEAR_LINE}\n", truncate_str(line, width.saturating_sub(1).into(), "…"));
    write!(io::stdout(), "{TO_TOP_LEFT}{}{CLEAR_BELOW}", lines.iter().map(fit).collect::<String>())?;
    io::stdout().flush()
}
