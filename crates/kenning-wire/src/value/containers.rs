//! Encoding and checking the values that hold others. The dynamic and the typed forms share it.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Key, PAST_CAP, Value, ValueError, encode, walk, wrong_type};
use crate::codec::{Decoded, Put, Reader, require};
use crate::excerpt::excerpt;
use crate::field_type::FieldType;

type Encoded = Result<(), ValueError>;

/// Appends a list or an array.
#[inline]
pub fn encode_items<T>(
    items: &[T],
    field_type: &FieldType,
    out: &mut Vec<u8>,
    encode: impl Fn(&T, &FieldType, &mut Vec<u8>) -> Encoded,
) -> Encoded {
    let count = items.len();
    let of = match *field_type {
        FieldType::List { cap, .. } if count > cap as usize => return Err(ValueError::TooManyItems { count, cap }),
        FieldType::Array { len, .. } if count != len as usize => return Err(ValueError::WrongLength { count, len }),
        FieldType::List { ref of, .. } => {
            out.size(count);
            of
        }
        FieldType::Array { ref of, .. } => of,
        _ => return Err(wrong_type(field_type)),
    };
    items.iter().enumerate().try_for_each(|(index, item)| encode(item, of, out).map_err(|error| error.in_item(index)))
}

pub fn encode_members(given: &[(String, Value)], members: &[(String, FieldType)], out: &mut Vec<u8>) -> Encoded {
    let is_in_order = given.iter().map(|(name, _)| name).eq(members.iter().map(|(name, _)| name));
    let is_unknown = |name: &String| members.iter().all(|(other, _)| other != name);
    if let Some((name, _)) = given.iter().find(|(name, _)| !is_in_order && is_unknown(name)) {
        return Err(ValueError::UnknownMember(excerpt(name)));
    }
    for (index, (name, of)) in members.iter().enumerate() {
        match (if is_in_order { given.get(index) } else { given.iter().rfind(|(other, _)| other == name) }, of) {
            (Some((_, value)), _) => encode(value, of, out).map_err(|error| error.in_member(name))?,
            (None, FieldType::Optional(_)) => out.u8(0),
            (None, _) => return Err(ValueError::MissingMember(name.clone())),
        }
    }
    Ok(())
}

/// Appends a map, sorted by key so that equal maps have equal bytes. Entries that come sorted cost no allocation.
pub fn encode_entries<K, V>(
    entries: impl ExactSizeIterator<Item = (K, V)>,
    field_type: &FieldType,
    out: &mut Vec<u8>,
    encode_key: impl Fn(K, &FieldType, &mut Vec<u8>) -> Encoded,
    encode_value: impl Fn(V, &FieldType, &mut Vec<u8>) -> Encoded,
) -> Encoded {
    let FieldType::Map { cap, key: key_type, of } = field_type else { return Err(wrong_type(field_type)) };
    let (start, mut count, mut is_sorted) = (out.len(), entries.len(), true);
    let mut previous: Option<Range<usize>> = None;
    out.size(count);
    for (key, value) in entries {
        let key_start = out.len();
        encode_key(key, key_type, out).map_err(|error| error.in_item("a key"))?;
        let key = key_start..out.len();
        let encoded = encode_value(value, of, out);
        let read = |range: Range<usize>| Key::read(&out[range], key_type);
        encoded.map_err(|error| error.in_item(read(key.clone()).describe(key_type)))?;
        is_sorted &= previous.replace(key.clone()).is_none_or(|previous| read(previous) < read(key));
    }
    if !is_sorted {
        let unsorted = out.split_off(start);
        let mut rest = &unsorted[..];
        let mut entries: Vec<_> = (0..walk::count(&mut rest))
            .map(|_| (walk::take(&mut rest, key_type), walk::take(&mut rest, of)))
            .map(|(key, value)| (Key::read(key, key_type), key, value))
            .collect();
        sort_keeping_last(&mut entries, |a, b| a.0.cmp(&b.0));
        count = entries.len();
        out.size(count);
        for (_, key, value) in entries {
            out.raw(key);
            out.raw(value);
        }
    }
    if count > *cap as usize { Err(ValueError::TooManyItems { count, cap: *cap }) } else { Ok(()) }
}

pub fn sort_keeping_last<T>(entries: &mut Vec<T>, compare: impl Fn(&T, &T) -> Ordering) {
    entries.reverse();
    entries.sort_by(&compare);
    entries.dedup_by(|a, b| compare(a, b).is_eq());
}

/// Reads the byte before an optional's value.
pub fn is_present(reader: &mut Reader<'_>) -> Decoded<bool> {
    let byte = reader.u8()?;
    require(byte <= 1, "a mark of presence is neither 0 nor 1")?;
    Ok(byte == 1)
}

pub fn skip(reader: &mut Reader<'_>, field_type: &FieldType) -> Decoded<()> {
    match field_type {
        FieldType::List { cap, of } => {
            (0..reader.index(*cap as usize + 1, PAST_CAP)?).try_for_each(|_| super::skip(reader, of))
        }
        FieldType::Array { len, of } => (0..*len).try_for_each(|_| super::skip(reader, of)),
        FieldType::Map { cap, key, of } => (0..reader.index(*cap as usize + 1, PAST_CAP)?)
            .try_for_each(|_| super::skip(reader, key).and_then(|()| super::skip(reader, of))),
        FieldType::Struct(members) => members.iter().try_for_each(|(_, of)| super::skip(reader, of)),
        FieldType::Optional(of) if is_present(reader)? => super::skip(reader, of),
        FieldType::Optional(_) => Ok(()),
        _ => super::skip(reader, field_type),
    }
}
