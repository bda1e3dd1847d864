//! Reading a trace's CSV.

use std::collections::BTreeMap;
use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder, Trim};
use flate2::read::MultiGzDecoder;

/// The most text that a file may have, after it is unpacked.
const MOST_BYTES: u64 = 512 << 20;
const MOST_ROWS: usize = 10_000_000;
/// The header is within this much of the start, which leaves room for a title.
const HEADER_WITHIN_BYTES: usize = 64 << 10;
/// Whole numbers up to here are exact.
const LARGEST_NUMBER: f64 = 1e15;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

const COLUMNS: [&str; 8] = ["tick", "id", "x", "y", "z", "yaw", "pitch", "health"];
/// How many of them, from the first, a file must have.
const REQUIRED: usize = 4;

/// What is wrong with a trace.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", line.map_or(String::new(), |line| format!("line {line}: ")))]
pub struct TraceError {
    line: Option<usize>,
    cause: String,
}

impl TraceError {
    pub(super) fn of_file(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }

    /// Of the record that the CSV reader began to look for at `offset`.
    fn of_record(text: &[u8], offset: u32, cause: String) -> Self {
        Self { line: Some(line_at(text, offset)), cause }
    }
}

fn line_at(text: &[u8], offset: u32) -> usize {
    let blank = text[offset as usize..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let count = |end: u8| text[..offset as usize + blank].iter().filter(|&&byte| byte == end).count();
    1 + count(b'\n').max(count(b'\r'))
}

/// An entity in one tick. Angles are in radians, and health is a whole number from 0 to 255.
pub struct Row {
    pub entity: u32,
    pub tick: i64,
    at: [f64; 3],
    pub yaw: f32,
    pub pitch: f32,
    pub health: f32,
    /// Where it is in the text.
    offset: u32,
}

impl Row {
    pub fn offset_from(&self, other: &Self) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.at[axis] - other.at[axis])
    }
}

pub struct Table {
    /// By entity, and then by tick. The order of the file's lines makes no difference.
    pub rows: Vec<Row>,
    pub has_z: bool,
    pub has_pitch: bool,
}

impl Table {
    pub fn read(file: impl Read) -> Result<Self, TraceError> {
        let mut text = read_all(file)?;
        if text.starts_with(&GZIP_MAGIC) {
            text = read_all(MultiGzDecoder::new(&text[..]))?;
        }
        let mut layout = Layout::find(&text)?;
        let (mut rows, mut entities) = (Vec::new(), BTreeMap::new());
        let header = layout.offset;
        for (offset, record) in records(&text, layout.delimiter).filter(|&(offset, _)| offset > header) {
            let wrong = |cause| TraceError::of_record(&text, offset, cause);
            if rows.len() == MOST_ROWS {
                return Err(wrong("a trace has at most 10,000,000 rows. Keep a part of it".into()));
            }
            rows.push(layout.row(&record, offset, &mut entities).map_err(wrong)?);
        }
        if rows.is_empty() {
            return Err(TraceError::of_record(&text, layout.offset, "no rows follow the header".into()));
        }
        if let (Some((offset, number)), false) = (layout.first_comma, layout.has_sure_comma) {
            let cause =
                format!("the comma in {number:?} may mark decimals or thousands. Write it with a point, or none");
            return Err(TraceError::of_record(&text, offset, cause));
        }

        let mut ranks = vec![0; entities.len()];
        (0..).zip(entities.values()).for_each(|(rank, &entity)| ranks[entity as usize] = rank);
        // Health travels in a byte, so shares of 1 and large numbers are scaled to fill it.
        let most = rows.iter().fold(0.0, |most, row| row.health.max(most));
        let scale = if most > 255.0 || (most > 0.0 && most <= 1.0) { 255.0 / most } else { 1.0 };
        for row in &mut rows {
            (row.entity, row.health) = (ranks[row.entity as usize], (row.health * scale).clamp(0.0, 255.0).round());
        }
        rows.sort_unstable_by_key(|row| (row.entity, row.tick, row.offset));
        if let Some([first, second]) = rows.array_windows().find(|[a, b]| (a.entity, a.tick) == (b.entity, b.tick)) {
            let (tick, line) = (first.tick, line_at(&text, first.offset));
            let cause = format!("this id already has a row for tick {tick}, on line {line}");
            return Err(TraceError::of_record(&text, second.offset, cause));
        }
        let [_, _, _, _, z, _, pitch, _] = layout.places;
        Ok(Self { rows, has_z: z.is_some(), has_pitch: pitch.is_some() })
    }
}

fn read_all(source: impl Read) -> Result<Vec<u8>, TraceError> {
    let (mut bytes, unreadable) = (Vec::new(), |error: io::Error| format!("it cannot be read: {error}"));
    match source.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable).map_err(TraceError::of_file)? {
        length if length as u64 > MOST_BYTES => {
            Err(TraceError::of_file("a trace has at most 512 MiB. Keep a part of it"))
        }
        _ => Ok(bytes),
    }
}

/// Each record that is not blank, after its offset.
fn records(text: &[u8], delimiter: u8) -> impl Iterator<Item = (u32, ByteRecord)> {
    let reader =
        ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All).from_reader(text);
    // A flexible reader of bytes in memory has no way to fail.
    let filled = reader.into_byte_records().map_while(Result::ok).filter(|record| !record.as_slice().is_empty());
    filled.map(|record| (record.position().map_or(0, |position| position.byte() as u32), record))
}

/// How a file is laid out, and how it has written its numbers so far.
struct Layout {
    delimiter: u8,
    /// Of the header.
    offset: u32,
    width: usize,
    /// Where each of `COLUMNS` is.
    places: [Option<usize>; COLUMNS.len()],
    has_point: bool,
    first_comma: Option<(u32, String)>,
    /// Whether a comma is known to mark decimals, and not thousands.
    has_sure_comma: bool,
}

impl Layout {
    /// The header is the first record with the most of the required columns, by any delimiter.
    fn find(text: &[u8]) -> Result<Self, TraceError> {
        let start = &text[..text.len().min(HEADER_WITHIN_BYTES)];
        let is_named = |field: &[u8], name: &str| field.eq_ignore_ascii_case(name.as_bytes());
        let lacking = |record: &ByteRecord| -> Vec<_> {
            COLUMNS[..REQUIRED].iter().copied().filter(|name| !record.iter().any(|it| is_named(it, name))).collect()
        };
        let candidates =
            b",;\t".iter().flat_map(|&it| records(start, it).map(move |(offset, record)| (it, offset, record)));
        let Some((delimiter, offset, header)) =
            candidates.min_by_key(|(_, offset, record)| (lacking(record).len(), *offset))
        else {
            return Err(TraceError::of_file("it is empty"));
        };
        let wrong = |cause| Err(TraceError::of_record(text, offset, cause));
        if let lacking @ [_, ..] = &lacking(&header)[..] {
            let lacking = lacking.join(", ");
            return wrong(format!(
                "the header lacks {lacking}. A trace is CSV in UTF-8, with the columns tick, id, x and y"
            ));
        }
        if let Some(name) = COLUMNS.iter().find(|name| header.iter().filter(|it| is_named(it, name)).count() > 1) {
            return wrong(format!("the header has two columns named {name}"));
        }
        let places = COLUMNS.map(|name| header.iter().position(|it| is_named(it, name)));
        let (width, has_sure_comma) = (header.len(), delimiter == b';');
        Ok(Self { delimiter, offset, width, places, has_point: false, first_comma: None, has_sure_comma })
    }

    fn row(&mut self, record: &ByteRecord, offset: u32, entities: &mut BTreeMap<Vec<u8>, u32>) -> Result<Row, String> {
        if record.iter().skip(self.width).any(|field| !field.is_empty()) {
            return Err(format!("it has {} fields, and the header has {}", record.len(), self.width));
        }
        let (mut numbers, mut entity) = ([0.0; COLUMNS.len()], 0);
        for ((name, place), number) in COLUMNS.into_iter().zip(self.places).zip(&mut numbers) {
            let Some(place) = place else { continue };
            let field =
                record.get(place).filter(|field| !field.is_empty()).ok_or_else(|| format!("{name} is empty"))?;
            if name == "id" {
                let (id, next) = (without_zero_fraction(field), entities.len() as u32);
                entity = entities.get(id).copied().unwrap_or_else(|| *entities.entry(id.to_vec()).or_insert(next));
                continue;
            }
            let text = String::from_utf8_lossy(field);
            let checked = self.number(&text, offset).and_then(|number| match name {
                "tick" if number.fract() != 0.0 => Err("is not a whole number"),
                _ => Ok(number),
            });
            *number =
                checked.map_err(|fault| format!("{name} {fault}: {:?}", &text[..text.floor_char_boundary(40)]))?;
        }
        let [tick, _, x, y, z, yaw, pitch, health] = numbers;
        // However a pitch is wrapped, its sine says how far up it looks.
        let (yaw, pitch) = (yaw.rem_euclid(360.0).to_radians() as f32, pitch.to_radians().sin().asin() as f32);
        Ok(Row { entity, tick: tick as i64, at: [x, y, z], yaw, pitch, health: health as f32, offset })
    }

    fn number(&mut self, text: &str, offset: u32) -> Result<f64, &'static str> {
        let comma = text.split_once(',');
        let parsed = if comma.is_some() { text.replace(',', ".").parse::<f64>() } else { text.parse() };
        let number = parsed.ok().filter(|number| !number.is_nan()).ok_or("is not a number")?;
        self.has_point |= text.contains('.');
        if let Some((whole, fraction)) = comma {
            self.first_comma.get_or_insert_with(|| (offset, text.to_owned()));
            self.has_sure_comma |= fraction.len() != 3 || whole.trim_start_matches('-').starts_with('0');
        }
        if self.has_point && self.first_comma.is_some() {
            return Err("mixes points and commas with the numbers before it. Use one, and only for decimals");
        }
        if number.abs() <= LARGEST_NUMBER { Ok(number) } else { Err("is beyond 10^15") }
    }
}

/// A spreadsheet may write the id 12 as 12.0.
fn without_zero_fraction(id: &[u8]) -> &[u8] {
    match id.iter().position(|byte| !byte.is_ascii_digit() && *byte != b'-').map(|end| id.split_at(end)) {
        Some((whole @ [_, ..], [b'.' | b',', zeros @ ..])) if zeros.iter().all(|&digit| digit == b'0') => whole,
        _ => id,
    }
}
