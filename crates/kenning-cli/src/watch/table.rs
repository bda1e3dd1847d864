//! A session as a table, which is drawn over itself on a terminal and printed each second anywhere else.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use console::{Alignment, Term, measure_text_width, pad_str, truncate_str};
use kenning_client::{ClientEvent, EntityRef, Store};

use super::lines;
use crate::script::values::on_axes;
use crate::text::printable;

const TERMINAL_PERIOD: Duration = Duration::from_millis(200);
const PIPE_PERIOD: Duration = Duration::from_secs(1);
const TO_TOP_LEFT: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

pub struct Table {
    is_terminal: bool,
    drawn_at: Option<Duration>,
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

    pub fn refresh(&mut self, store: &Store, tick: f64, now: Duration) -> io::Result<()> {
        let period = if self.is_terminal { TERMINAL_PERIOD } else { PIPE_PERIOD };
        let is_due = self.drawn_at.map_or(store.complete() || now >= period, |at| now >= at + period);
        // A session that has ended has an empty store, and its last table is worth more.
        if !is_due || store.tick() == 0 {
            return Ok(());
        }
        self.drawn_at = Some(now);
        self.draw(store, tick.max(store.tick() as f64))
    }

    pub fn finish(&mut self, store: &Store) -> io::Result<()> {
        if self.has_news { self.draw(store, store.tick() as f64) } else { Ok(()) }
    }

    fn draw(&mut self, store: &Store, tick: f64) -> io::Result<()> {
        self.has_news = false;
        let mut lines = self.summary(store, tick);
        if !self.is_terminal {
            lines.extend(rows(store, tick, usize::MAX));
            return writeln!(io::stdout(), "{}\n", lines.join("\n"));
        }
        let (height, width) = Term::stdout().size();
        // The heading, the count of the rest and the cursor take a line each.
        lines.extend(rows(store, tick, usize::from(height).saturating_sub(lines.len() + 3)));
        let fit = |line: &String| format!("{}{CLEAR_LINE}\n", truncate_str(line, width.saturating_sub(1).into(), "…"));
        write!(io::stdout(), "{TO_TOP_LEFT}{}{CLEAR_BELOW}", lines.iter().map(fit).collect::<String>())?;
        io::stdout().flush()
    }

    fn summary(&self, store: &Store, tick: f64) -> Vec<String> {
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
            format!("{frames} frames | {bytes} bytes | {events} events"),
            format!("{} entities{counts}", store.len()),
        ];
        for (index, set) in catalog.sets.iter().enumerate() {
            let count = store.groups(index).map_or(0, |groups| groups.complete().len());
            lines.extend((count > 0).then(|| format!("{count} complete in group set {}", set.name)));
        }
        lines.extend(lines::own(store).map(|own| format!("controls {own}")));
        lines.iter().map(|line| printable(line)).collect()
    }
}

fn rows(store: &Store, tick: f64, most: usize) -> Vec<String> {
    let mut entities: Vec<EntityRef<'_>> = store.entities().collect();
    entities.sort_unstable_by_key(|entity| (entity.table().index(), entity.id()));
    let mut cells = vec![["ID", "ARCHETYPE", "POSITION", "FIELDS"].map(str::to_owned)];
    cells.extend(entities.iter().take(most).map(|&entity| row(entity, store, tick)));
    let widths = [0, 1, 2].map(|column| cells.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
    let align = |row: &[String; 4]| {
        let padded = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width + 2, Alignment::Left, None));
        (padded.collect::<String>() + &row[3]).trim_end().to_owned()
    };
    let rest = (entities.len() > most).then(|| format!("and {} more", entities.len() - most));
    cells.iter().map(align).chain(rest).collect()
}

fn row(entity: EntityRef<'_>, store: &Store, tick: f64) -> [String; 4] {
    let position = entity.position(tick).zip(store.realm()).map_or(Vec::new(), |(point, realm)| {
        on_axes(&point, realm.axes).iter().map(|coordinate| format!("{coordinate:.1}")).collect()
    });
    let fields = lines::fields(entity, store, |_| true);
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
    [entity.id().to_string(), printable(entity.table().name()), position.join(", "), printable(&fields.join(" "))]
}
