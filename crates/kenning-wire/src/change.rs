//! Changes: how an update spells a value, leaving out what the client has.

use smallvec::SmallVec;

use crate::codec::{Decoded, Put, Reader, require};
use crate::field_type::{FieldType, fixed_width};
use crate::value::{self, Key, PAST_CAP, containers, walk};

/// One slice for each value that a client could hold.
type Olds<'a> = SmallVec<[&'a [u8]; 8]>;

/// Appends the change that gives `new` from each of `olds`, and from `new` itself. With no `olds` it needs no held value.
///
/// All are as [`value::encode`] writes them, so a map's keys are sorted.
pub fn put(field_type: &FieldType, new: &[u8], olds: &[&[u8]], out: &mut Vec<u8>) {
    match field_type {
        FieldType::List { of, .. } | FieldType::Array { of, .. } => {
            let (mut items, start) = (new, out.len());
            let length = walk::length(&mut items, field_type);
            let limit = start + var_width(2 * length) + items.len();
            if olds.is_empty() || patch_items(field_type, of, new, olds, limit, out).is_none() {
                put_whole(length, items, start, out);
            }
        }
        FieldType::Map { cap, key, of } => {
            let (mut entries, start) = (new, out.len());
            let count = walk::count(&mut entries);
            let limit = start + var_width(2 * count) + entries.len();
            if olds.is_empty() || patch_entries(*cap, [key, of], new, olds, limit, out).is_none() {
                put_whole(count, entries, start, out);
            }
        }
        FieldType::Struct(members) => {
            let (mask, mut new, mut olds) = (out.len(), new, Olds::from_slice(olds));
            out.uint(0, members.len().div_ceil(8));
            for (index, (_, of)) in members.iter().enumerate() {
                let member = walk::take(&mut new, of);
                let held: Olds<'_> = olds.iter_mut().map(|old| walk::take(old, of)).collect();
                if differs(member, &held) {
                    out[mask + index / 8] |= 1 << (index % 8);
                    put(of, member, &held, out);
                }
            }
        }
        FieldType::Optional(of) => {
            let mut new = new;
            let is_present = walk::is_present(&mut new);
            out.u8(is_present.into());
            if is_present {
                let held: Option<Olds<'_>> = olds.iter().map(|old| old.strip_prefix(&[1])).collect();
                put(of, new, &held.unwrap_or_default(), out);
            }
        }
        _ => out.raw(new),
    }
}

/// No held values means that some client has none.
fn differs(new: &[u8], held: &[&[u8]]) -> bool {
    held.is_empty() || held.iter().any(|old| *old != new)
}

fn var_width(value: usize) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// Puts a count before all from `at` on.
fn insert_count(count: usize, at: usize, out: &mut Vec<u8>) {
    out.size(count);
    out[at..].rotate_right(var_width(count));
}

fn put_whole(count: usize, values: &[u8], start: usize, out: &mut Vec<u8>) {
    out.truncate(start);
    out.size(2 * count);
    out.raw(values);
}

/// Gives up once `out` is longer than `limit`.
fn patch_items<'a>(
    sequence: &FieldType,
    of: &FieldType,
    mut new: &'a [u8],
    olds: &[&'a [u8]],
    limit: usize,
    out: &mut Vec<u8>,
) -> Option<()> {
    let (length, mut olds, mut held) = (walk::length(&mut new, sequence), Olds::from_slice(olds), Olds::new());
    let shortest = olds.iter_mut().map(|old| walk::length(old, sequence)).min()?;
    let width = fixed_width(of);
    let take = |rest: &mut _| match width {
        Some(width) => walk::take_bytes(rest, width),
        None => walk::take(rest, of),
    };
    out.size(2 * length + 1);
    let (start, mut count, mut next) = (out.len(), 0, 0);
    for index in 0..length {
        let item = take(&mut new);
        held.clear();
        if index < shortest {
            held.extend(olds.iter_mut().map(take));
        }
        if differs(item, &held) {
            out.size(index - next);
            put(of, item, &held, out);
            (count, next) = (count + 1, index + 1);
            (out.len() <= limit).then_some(())?;
        }
    }
    insert_count(count, start, out);
    (out.len() <= limit).then_some(())
}

/// The entries of an encoded map, in order of key.
struct Entries<'a> {
    types: [&'a FieldType; 2],
    rest: &'a [u8],
    /// The next key, its bytes, and its value's.
    next: Option<(Key<'a>, &'a [u8], &'a [u8])>,
}

impl<'a> Entries<'a> {
    fn new(mut rest: &'a [u8], types: [&'a FieldType; 2]) -> Self {
        walk::count(&mut rest);
        let mut entries = Self { types, rest, next: None };
        entries.advance();
        entries
    }

    fn advance(&mut self) {
        let [key, value] = self.types.map(|of| walk::take(&mut self.rest, of));
        self.next = (!key.is_empty()).then(|| (Key::read(key, self.types[0]), key, value));
    }

    /// Takes the next value, if it is that of `key`.
    fn take(&mut self, key: Key<'_>) -> Option<&'a [u8]> {
        let (_, _, value) = self.next.filter(|(next, ..)| *next == key)?;
        self.advance();
        Some(value)
    }
}

/// Gives up once `out` is longer than `limit`, or if the patch has more entries than the cap.
fn patch_entries(
    cap: u32,
    types: [&FieldType; 2],
    new: &[u8],
    olds: &[&[u8]],
    limit: usize,
    out: &mut Vec<u8>,
) -> Option<()> {
    let mut new = Entries::new(new, types);
    let mut olds: SmallVec<[_; 4]> = olds.iter().map(|old| Entries::new(old, types)).collect();
    let (start, mut count, mut held) = (out.len(), 0, Olds::new());
    while let Some((key, key_bytes, _)) = olds.iter().chain([&new]).filter_map(|map| map.next).min_by_key(|it| it.0) {
        held.clear();
        held.extend(olds.iter_mut().filter_map(|old| old.take(key)));
        if held.len() < olds.len() {
            held.clear();
        }
        let value = new.take(key);
        if value.is_none_or(|value| differs(value, &held)) {
            out.raw(key_bytes);
            out.u8(value.is_some().into());
            value.into_iter().for_each(|value| put(types[1], value, &held, out));
            count += 1;
            (out.len() <= limit && count <= cap as usize).then_some(())?;
        }
    }
    insert_count(2 * count + 1, start, out);
    (out.len() <= limit).then_some(())
}

/// Reads past a change, and checks all that does not depend on the held value.
pub fn skip(reader: &mut Reader<'_>, field_type: &FieldType) -> Decoded<()> {
    let mut head = |cap: u32| reader.index(2 * cap as usize + 2, PAST_CAP).map(|head| (head / 2, head % 2 == 1));
    match field_type {
        FieldType::List { cap: most, of } | FieldType::Array { len: most, of } => {
            let (length, is_patch) = head(*most)?;
            let is_list = matches!(field_type, FieldType::List { .. });
            require(is_list || length == *most as usize, "a change gives an array another length")?;
            if !is_patch {
                return (0..length).try_for_each(|_| value::skip(reader, of));
            }
            let mut left = length;
            (0..reader.var32()?).try_for_each(|_| {
                left -= reader.index(left, "a change names an item past the end")? + 1;
                skip(reader, of)
            })
        }
        FieldType::Map { cap, key, of } => {
            let (count, is_patch) = head(*cap)?;
            (0..count).try_for_each(|_| {
                value::skip(reader, key)?;
                if is_patch { skip_if_present(reader, of) } else { value::skip(reader, of) }
            })
        }
        FieldType::Struct(members) => {
            let mask = read_mask(reader, members.len())?;
            let mut marked = members.iter().enumerate().filter(|(index, _)| mask >> index & 1 != 0);
            marked.try_for_each(|(_, (_, of))| skip(reader, of))
        }
        FieldType::Optional(of) => skip_if_present(reader, of),
        _ => value::skip(reader, field_type),
    }
}

fn skip_if_present(reader: &mut Reader<'_>, of: &FieldType) -> Decoded<()> {
    if containers::is_present(reader)? { skip(reader, of) } else { Ok(()) }
}

/// Reads the mask bytes for `count` members or fields, at most 64.
pub fn read_mask(reader: &mut Reader<'_>, count: usize) -> Decoded<u64> {
    let mask = reader.uint(count.div_ceil(8))?;
    require(mask.unbounded_shr(count as u32) == 0, "a mask marks a field or a member that does not exist")?;
    Ok(mask)
}
