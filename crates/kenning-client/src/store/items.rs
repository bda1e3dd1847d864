//! Which items of its containers a frame changed.

use kenning_wire::field_type::FieldType;
use kenning_wire::value::Value;

use super::containers::Key;
use super::{Column, ValueRef};

/// An entity's id and the index of its field.
type Subject = (u32, u8);

#[derive(Clone, Copy, Debug)]
enum Item {
    /// Every item of a list.
    All,
    Unsigned(u64),
    Signed(i64),
    /// Its start and end in the log's text.
    Text(usize, usize),
}

impl Item {
    /// `None`, which sorts first, is for all.
    fn key(self, text: &str) -> Option<Key<'_>> {
        match self {
            Self::All => None,
            Self::Unsigned(number) => Some(Key::Unsigned(number)),
            Self::Signed(number) => Some(Key::Signed(number)),
            Self::Text(start, end) => Some(Key::Text(&text[start..end])),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ItemLog {
    /// Sorted, with no repeats, once the frame has ended.
    notes: Vec<(Subject, Item)>,
    text: String,
    subject: Subject,
}

impl ItemLog {
    #[inline]
    pub fn begin_frame(&mut self) {
        self.notes.clear();
        self.text.clear();
    }

    #[inline]
    pub fn end_frame(&mut self) {
        if self.notes.len() > 1 {
            let order = |&(subject, item): &(Subject, Item)| (subject, item.key(&self.text));
            self.notes.sort_unstable_by_key(order);
            self.notes.dedup_by_key(|note| order(note));
        }
    }

    /// Says whose items are noted next.
    #[inline]
    pub fn about(&mut self, id: u32, field: usize) -> &mut Self {
        self.subject = (id, field as u8);
        self
    }

    pub(super) fn note(&mut self, key: Key<'_>) {
        let item = match key {
            Key::Unsigned(number) => Item::Unsigned(number),
            Key::Signed(number) => Item::Signed(number),
            Key::Text(text) => {
                self.text.push_str(text);
                Item::Text(self.text.len() - text.len(), self.text.len())
            }
        };
        self.notes.push((self.subject, item));
    }

    pub fn note_all(&mut self) {
        self.notes.push((self.subject, Item::All));
    }

    /// The changed items of a field that now has `value`. If the entity `is_new`, they are all that it has.
    pub fn items<'a>(
        &'a self,
        (id, field): (u32, usize),
        value: ValueRef<'a>,
        is_new: bool,
    ) -> impl Iterator<Item = Value> + use<'a> {
        let [start, end] = [0, 1].map(|past| self.notes.partition_point(|note| note.0 < (id, field as u8 + past)));
        let notes = &self.notes[start..end];
        let has_all = is_new || matches!(notes.first(), Some((_, Item::All)));
        value.some().into_iter().flat_map(move |value| {
            let map = if let Column::Map(maps) = value.column() { maps.get(value.row()) } else { None };
            let indices = (0..if has_all && map.is_none() { value.len() as u64 } else { 0 }).map(Key::Unsigned);
            let keys =
                map.filter(|_| has_all).into_iter().flat_map(|map| map.rows().map(|row| Key::at(map.keys(), row)));
            let noted = notes.iter().take_while(move |_| !has_all).map(|(_, item)| item.key(&self.text));
            indices.chain(keys.chain(noted).flatten()).filter_map(move |key| match (value.field_type(), key) {
                (FieldType::Map { key: key_type, .. }, _) => Some(key.to_value(key_type)),
                (FieldType::Struct(members), Key::Unsigned(index)) => Some(members[index as usize].0.as_str().into()),
                (_, Key::Unsigned(index)) if index < value.len() as u64 => Some(Value::UInt(index)),
                _ => None,
            })
        })
    }
}
