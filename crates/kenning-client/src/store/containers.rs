//! Values that hold others. Each keeps what it holds as a column.

use std::collections::BTreeMap;
use std::sync::Arc;

use kenning_wire::field_type::FieldType;
use kenning_wire::value::Value;

use super::column::{Cells, Column};
use super::shape::Shape;
use crate::NameOrIndex;

/// The value of a list or an array.
#[derive(Clone, Debug, PartialEq)]
pub struct List(pub(super) Cells);

impl List {
    /// Its items.
    pub fn items(&self) -> Column<'_> {
        self.0.column()
    }
}

/// The value of an optional.
#[derive(Clone, Debug, PartialEq)]
pub struct Optional(pub(super) Cells);

impl Optional {
    /// Its value as a column of one row, unless it is none.
    pub fn column(&self) -> Option<Column<'_>> {
        Some(self.0.column()).filter(|column| !column.is_empty())
    }

    /// A copy of its value, unless it is none.
    pub fn value(&self) -> Option<Value> {
        self.column()?.value(0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct StructCells {
    names: Arc<[String]>,
    /// Empty until they are needed, so that an empty list of large structs takes little room.
    pub columns: Vec<Cells>,
}

impl StructCells {
    pub fn new(names: &Arc<[String]>) -> Self {
        Self { names: names.clone(), columns: Vec::new() }
    }

    pub fn members(&self) -> Members<'_> {
        Members(self)
    }

    /// Makes its columns, and those of the structs among them.
    pub fn unfold(&mut self, members: &[Shape]) {
        if self.columns.is_empty() {
            self.columns.extend(members.iter().map(Cells::unfolded));
        }
    }
}

impl Cells {
    pub(super) fn unfolded(shape: &Shape) -> Self {
        let mut cells = Self::new(shape);
        if let (Self::Struct(cells), Shape::Struct { members, .. }) = (&mut cells, shape) {
            cells.unfold(members);
        }
        cells
    }
}

/// A column of structs, which has a column for each member.
#[derive(Clone, Copy, Debug)]
pub struct Members<'a>(&'a StructCells);

impl<'a> Members<'a> {
    /// The members' names, in catalog order.
    pub fn names(self) -> &'a [String] {
        &self.0.names
    }

    /// One member's values, a row each. A container that is empty may have none of these columns.
    pub fn column<'n>(self, member: impl Into<NameOrIndex<'n>>) -> Option<Column<'a>> {
        self.0.columns.get(member.into().find(self.names(), |name| name)?).map(Cells::column)
    }

    pub(super) fn rows(self) -> usize {
        self.column(0).map_or(0, Column::len)
    }

    pub(super) fn value(self, row: usize) -> Option<Value> {
        let member = |(index, name): (usize, &String)| Some((name.clone(), self.column(index)?.value(row)?));
        self.names().iter().enumerate().map(member).collect::<Option<_>>().map(Value::Struct)
    }
}

impl PartialEq for Members<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.names() == other.names() && (self.rows() + other.rows() == 0 || self.0 == other.0)
    }
}

/// A map's key, or the index of an item or a member. Those of one container sort as their values do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key<'a> {
    Unsigned(u64),
    Signed(i64),
    Text(&'a str),
}

impl<'a> Key<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text)),
            number => Self::of_number(number),
        }
    }

    pub fn of_number(value: &Value) -> Option<Self> {
        match *value {
            Value::UInt(number) => Some(Self::Unsigned(number)),
            Value::Int(number) => Some(Self::Signed(number)),
            Value::Enum(index) => Some(Self::Unsigned(index.into())),
            _ => None,
        }
    }

    pub fn at(keys: Column<'a>, row: usize) -> Option<Self> {
        match keys {
            Column::String(texts) => Some(Self::Text(texts.get(row)?)),
            _ => Self::of_number(&keys.value(row)?),
        }
    }

    pub fn to_value(self, key_type: &FieldType) -> Value {
        match self {
            Self::Unsigned(index) if matches!(key_type, FieldType::Enum(_)) => Value::Enum(index as u32),
            Self::Unsigned(number) => Value::UInt(number),
            Self::Signed(number) => Value::Int(number),
            Self::Text(text) => Value::String(text.to_owned()),
        }
    }

    fn number(self) -> Result<i128, &'a str> {
        match self {
            Self::Unsigned(number) => Ok(number.into()),
            Self::Signed(number) => Ok(number.into()),
            Self::Text(text) => Err(text),
        }
    }
}

/// The value of a map: a column of keys, and a column of their values. Its rows are in no set order.
#[derive(Clone, Debug)]
pub struct Map {
    pub(super) keys: Cells,
    pub(super) values: Cells,
    /// The row of each key. One of the two is always empty.
    numbers: BTreeMap<i128, u32>,
    texts: BTreeMap<String, u32>,
}

impl Map {
    pub(super) fn new(key: &FieldType, of: &Shape) -> Self {
        Self { keys: Cells::plain(key), values: Cells::new(of), numbers: BTreeMap::new(), texts: BTreeMap::new() }
    }

    /// How many entries it has.
    pub fn len(&self) -> usize {
        self.numbers.len() + self.texts.len()
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each row's key.
    pub fn keys(&self) -> Column<'_> {
        self.keys.column()
    }

    /// Each row's value.
    pub fn values(&self) -> Column<'_> {
        self.values.column()
    }

    /// The row that has a key. An enum's is its index.
    pub fn row(&self, key: &Value) -> Option<usize> {
        self.find(Key::of(key)?)
    }

    /// Its rows, in order of key.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.numbers.values().chain(self.texts.values()).map(|&row| row as usize)
    }

    pub(super) fn entries(&self) -> Vec<(Value, Value)> {
        self.rows().filter_map(|row| self.keys().value(row).zip(self.values().value(row))).collect()
    }

    pub(super) fn find(&self, key: Key<'_>) -> Option<usize> {
        let row = key.number().map_or_else(|text| self.texts.get(text), |number| self.numbers.get(&number));
        row.map(|&row| row as usize)
    }

    /// Notes where the key that is now in `row` is.
    pub(super) fn index(&mut self, row: usize) {
        match Key::at(self.keys.column(), row).map(Key::number) {
            Some(Ok(number)) => _ = self.numbers.insert(number, row as u32),
            Some(Err(text)) => match self.texts.get_mut(text) {
                Some(known) => *known = row as u32,
                None => _ = self.texts.insert(text.to_owned(), row as u32),
            },
            None => {}
        }
    }

    pub(super) fn remove(&mut self, key: Key<'_>) {
        let row = match key.number() {
            Ok(number) => self.numbers.remove(&number),
            Err(text) => self.texts.remove(text),
        };
        if let Some(row) = row.map(|row| row as usize) {
            self.keys.swap_remove(row);
            self.values.swap_remove(row);
            self.index(row);
        }
    }

    pub(super) fn clear(&mut self) {
        self.keys.truncate(0);
        self.values.truncate(0);
        self.numbers.clear();
        self.texts.clear();
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.entries() == other.entries()
    }
}
