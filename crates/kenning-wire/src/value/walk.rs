//! Finding the parts of an encoded value that has been checked. On any other bytes it gives nonsense, and does not panic.

use std::ops::Range;

use super::Reference;
use crate::codec::Reader;
use crate::field_type::{FieldType, fixed_width, has_references};

#[inline]
pub(crate) fn take_bytes<'a>(rest: &mut &'a [u8], length: usize) -> &'a [u8] {
    rest.split_off(..length.min(rest.len())).unwrap_or_default()
}

#[inline]
fn var(rest: &mut &[u8]) -> u64 {
    let mut reader = Reader::new(rest);
    let value = reader.var64().unwrap_or(0);
    *rest = reader.rest();
    value
}

/// Takes a length, or a count of things that have a byte or more each.
#[inline]
pub(crate) fn count(rest: &mut &[u8]) -> usize {
    var(rest).min(rest.len() as u64) as usize
}

/// Takes the byte before an optional's value.
#[inline]
pub(crate) fn is_present(rest: &mut &[u8]) -> bool {
    take_bytes(rest, 1) == [1]
}

/// Takes what comes before the items of a list or an array, and gives how many they are.
#[inline]
pub(crate) fn length(rest: &mut &[u8], sequence: &FieldType) -> usize {
    if let FieldType::Array { len, .. } = sequence { *len as usize } else { count(rest) }
}

/// Takes one value.
pub(crate) fn take<'a>(rest: &mut &'a [u8], field_type: &FieldType) -> &'a [u8] {
    use FieldType::*;
    let all = *rest;
    let further = match field_type {
        Int { variable: true, .. } | Enum(_) | Reference => {
            var(rest);
            0
        }
        String { .. } | Bytes { .. } => count(rest),
        Box | Ball => {
            let axes = take_bytes(rest, 1).first().map_or(0, |&axes| usize::from(axes));
            8 * if matches!(field_type, Box) { 2 * axes } else { axes + 1 }
        }
        List { of, .. } | Array { of, .. } => {
            let length = length(rest, field_type);
            fixed_width(of).map_or_else(|| pass(rest, (0..length).map(|_| &**of)), |width| width.saturating_mul(length))
        }
        Map { key, of, .. } => {
            let entries = 0..count(rest);
            pass(rest, entries.flat_map(|_| [&**key, &**of]))
        }
        Struct(members) => pass(rest, members.iter().map(|(_, of)| of)),
        Optional(of) => {
            let value = is_present(rest).then_some(&**of);
            pass(rest, value.into_iter())
        }
        _ => fixed_width(field_type).unwrap_or(0),
    };
    take_bytes(rest, further);
    &all[..all.len() - rest.len()]
}

/// Takes a value of each type, which leaves no further bytes to take.
fn pass<'t>(rest: &mut &[u8], types: impl Iterator<Item = &'t FieldType>) -> usize {
    types.for_each(|of| _ = take(rest, of));
    0
}

/// Shows `visit` each reference in a checked value, empty ones too, in order, with where its bytes are.
pub fn for_each_reference(field_type: &FieldType, bytes: &[u8], mut visit: impl FnMut(Range<usize>, Reference)) {
    visit_references(field_type, &mut { bytes }, bytes.len(), &mut visit);
}

fn visit_references(
    field_type: &FieldType,
    rest: &mut &[u8],
    end: usize,
    visit: &mut impl FnMut(Range<usize>, Reference),
) {
    match field_type {
        FieldType::Reference => {
            let (start, serial) = (end - rest.len(), var(rest));
            visit(start..end - rest.len(), Reference::from_serial(serial));
        }
        FieldType::List { of, .. } | FieldType::Array { of, .. } if has_references(of) => {
            (0..length(rest, field_type)).for_each(|_| visit_references(of, rest, end, visit));
        }
        FieldType::Map { key, of, .. } => {
            for _ in 0..count(rest) {
                take(rest, key);
                visit_references(of, rest, end, visit);
            }
        }
        FieldType::Struct(members) => members.iter().for_each(|(_, of)| visit_references(of, rest, end, visit)),
        FieldType::Optional(of) => {
            if is_present(rest) {
                visit_references(of, rest, end, visit);
            }
        }
        _ => _ = take(rest, field_type),
    }
}
