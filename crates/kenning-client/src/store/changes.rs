//! Reading values and changes into columns, in place. The work follows the bytes, and not what is held.

use kenning_wire::change::read_mask;
use kenning_wire::codec::{Decoded, Reader, require};
use kenning_wire::field_type::FieldType;
use kenning_wire::value;

use super::column::{Cells, WRONG_TYPE, cell};
use super::containers::{Key, List, Map, Optional};
use super::items::ItemLog;
use super::shape::Shape;
use kenning_wire::value::{PAST_CAP, is_present};

const NO_VALUE: &str = "a change leaves an item or a member with no value";

/// What comes next in the bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Value,
    /// A change to the value that the row has.
    Change,
    /// A change to no value. Whatever the row has is only memory to use again.
    FirstChange,
}

impl Form {
    /// That of something inside, which may have no value though its container has.
    fn inner(self, is_held: bool) -> Self {
        if self == Self::Change && !is_held { Self::FirstChange } else { self }
    }
}

impl Cells {
    /// Reads into `row`, which may be one past the last. `log` is told which items the outermost change names.
    #[inline]
    pub(super) fn read(
        &mut self,
        row: usize,
        reader: &mut Reader<'_>,
        (shape, form): (&Shape, Form),
        log: Option<&mut ItemLog>,
    ) -> Decoded<()> {
        match shape {
            Shape::Plain(field_type) => self.read_plain(row, reader, field_type),
            _ => self.read_container(row, reader, (shape, form), log),
        }
    }

    fn read_container(
        &mut self,
        row: usize,
        reader: &mut Reader<'_>,
        (shape, form): (&Shape, Form),
        mut log: Option<&mut ItemLog>,
    ) -> Decoded<()> {
        match (self, shape) {
            (Self::List(cells), &Shape::List { cap, is_array, ref of }) => {
                let List(items) = cell(cells, row, || List(Self::new(of)));
                let (length, is_patch) =
                    if is_array && form == Form::Value { (cap, false) } else { read_head(reader, cap, form)? };
                require(!is_array || length == cap, "a change gives an array another length")?;
                items.truncate(length);
                if is_patch {
                    return items.patch_items(length, reader, (of, form), log);
                }
                log.into_iter().for_each(ItemLog::note_all);
                (0..length).try_for_each(|item| items.read(item, reader, (of, Form::Value), None))
            }
            (Self::Struct(cells), Shape::Struct { members, .. }) => {
                let mask = if form == Form::Value { u64::MAX } else { read_mask(reader, members.len())? };
                require(form != Form::FirstChange || mask.count_ones() as usize == members.len(), NO_VALUE)?;
                cells.unfold(members);
                let members = cells.columns.iter_mut().zip(members).enumerate();
                members.filter(|(index, _)| mask >> index & 1 != 0).try_for_each(|(index, (cells, of))| {
                    log.iter_mut().for_each(|log| log.note(Key::Unsigned(index as u64)));
                    cells.read(row, reader, (of, form), None)
                })
            }
            (Self::Optional(cells), Shape::Optional(of)) => {
                let Optional(inner) = cell(cells, row, || Optional(Self::new(of)));
                if is_present(reader)? {
                    return inner.read(0, reader, (of, form.inner(!inner.column().is_empty())), log);
                }
                inner.truncate(0);
                Ok(())
            }
            (Self::Map(cells), Shape::Map { cap, key, of }) => {
                cell(cells, row, || Map::new(key, of)).read(reader, (*cap, key, of), form, log)
            }
            _ => Err(WRONG_TYPE),
        }
    }

    /// For a list's items, which are no more than `length`.
    fn patch_items(
        &mut self,
        length: usize,
        reader: &mut Reader<'_>,
        (of, form): (&Shape, Form),
        mut log: Option<&mut ItemLog>,
    ) -> Decoded<()> {
        let (mut known, mut next) = (if form == Form::Change { self.column().len() } else { 0 }, 0);
        for _ in 0..reader.var32()? {
            let index = next + reader.index(length - next, "a change names an item past the end")?;
            require(index <= known, NO_VALUE)?;
            log.iter_mut().for_each(|log| log.note(Key::Unsigned(index as u64)));
            self.read(index, reader, (of, form.inner(index < known)), None)?;
            (known, next) = (known.max(index + 1), index + 1);
        }
        require(known == length, NO_VALUE)
    }
}

impl Map {
    fn read(
        &mut self,
        reader: &mut Reader<'_>,
        (cap, key_type, of): (usize, &FieldType, &Shape),
        form: Form,
        mut log: Option<&mut ItemLog>,
    ) -> Decoded<()> {
        let (count, is_patch) = read_head(reader, cap, form)?;
        if let Some(log) = log.as_mut().filter(|_| !is_patch && form == Form::Change) {
            (0..self.len()).filter_map(|row| Key::at(self.keys(), row)).for_each(|key| log.note(key));
        }
        if !is_patch || form != Form::Change {
            self.clear();
        }
        for _ in 0..count {
            let mut at_key = *reader;
            let key = read_key(reader, key_type)?;
            log.iter_mut().for_each(|log| log.note(key));
            if is_patch && !is_present(reader)? {
                self.remove(key);
                continue;
            }
            let (held, end) = (self.find(key), self.len());
            if held.is_none() {
                self.keys.read_plain(end, &mut at_key, key_type)?;
                self.index(end);
            }
            let form = if is_patch { Form::Change.inner(held.is_some()) } else { Form::Value };
            self.values.read(held.unwrap_or(end), reader, (of, form), None)?;
        }
        require(self.len() <= cap, PAST_CAP)
    }
}

/// A list's length or a map's count, and whether only some items follow.
fn read_head(reader: &mut Reader<'_>, cap: usize, form: Form) -> Decoded<(usize, bool)> {
    match form {
        Form::Value => Ok((reader.index(cap + 1, PAST_CAP)?, false)),
        _ => reader.index(2 * cap + 2, PAST_CAP).map(|head| (head / 2, head % 2 == 1)),
    }
}

fn read_key<'a>(reader: &mut Reader<'a>, key_type: &FieldType) -> Decoded<Key<'a>> {
    match *key_type {
        FieldType::String { cap } => {
            let text = reader.string()?;
            require(text.len() <= cap as usize, PAST_CAP).map(|()| Key::Text(text))
        }
        _ => Key::of_number(&value::decode(reader, key_type)?).ok_or(WRONG_TYPE),
    }
}
