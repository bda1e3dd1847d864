//! Reading a part of a field, with no copy of the rest.

use std::fmt;

use kenning_wire::field_type::FieldType;
use kenning_wire::typed::FieldValue;
use kenning_wire::value::Value;

use super::Column;
use crate::NameOrIndex;

/// A value in the store, with its type. Every step looks through an optional, and gives `None` if that is none.
///
/// ```
/// # fn show(hero: kenning_client::EntityRef<'_>) -> Option<()> {
/// let slot = hero.field("bag")?.item(17)?;
/// println!("{:?} of {}", slot.member("count")?.get::<u16>()?, slot.member("kind")?.enum_name()?);
/// # None }
/// ```
#[derive(Clone, Copy)]
pub struct ValueRef<'a> {
    column: Column<'a>,
    row: usize,
    field_type: &'a FieldType,
}

impl<'a> ValueRef<'a> {
    /// One row of a column of that type, if it has the row.
    pub fn new(column: Column<'a>, row: usize, field_type: &'a FieldType) -> Option<Self> {
        (row < column.len()).then_some(Self { column, row, field_type })
    }

    /// Its type in the server's catalog.
    pub fn field_type(self) -> &'a FieldType {
        self.field_type
    }

    /// The column that it is in.
    pub fn column(self) -> Column<'a> {
        self.column
    }

    /// Its row in that column.
    pub fn row(self) -> usize {
        self.row
    }

    /// A copy of it.
    #[inline]
    pub fn value(self) -> Value {
        self.column.value(self.row).expect("its column has its row")
    }

    /// A typed copy, if `T` can hold it. Enums and members are matched by name.
    #[inline]
    pub fn get<T: FieldValue>(self) -> Option<T> {
        T::read(self.value(), self.field_type)
    }

    /// An optional's value, or `None` if it is none. Any other value is itself.
    pub fn some(self) -> Option<Self> {
        match (self.column, self.field_type) {
            (Column::Optional(cells), FieldType::Optional(of)) => Self::new(cells[self.row].column()?, 0, of),
            _ => Some(self),
        }
    }

    /// The name of an enum's value.
    pub fn enum_name(self) -> Option<&'a str> {
        match self.some()? {
            Self { column: Column::Enum(cells), row, field_type: FieldType::Enum(names) } => {
                names.get(cells[row] as usize).map(String::as_str)
            }
            _ => None,
        }
    }

    /// How many items, entries or members it has. It is 0 for what is no container.
    pub fn len(self) -> usize {
        match self.some().map(|value| (value.column, value.row)) {
            Some((Column::List(cells), row)) => cells[row].items().len(),
            Some((Column::Map(cells), row)) => cells[row].len(),
            Some((Column::Struct(members), _)) => members.names().len(),
            _ => 0,
        }
    }

    /// Whether its [`len`](Self::len) is 0.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// A struct's member.
    pub fn member<'n>(self, member: impl Into<NameOrIndex<'n>>) -> Option<Self> {
        let Self { column: Column::Struct(members), row, field_type: FieldType::Struct(types) } = self.some()? else {
            return None;
        };
        let index = member.into().find(types, |(name, _)| name)?;
        Self::new(members.column(index)?, row, &types[index].1)
    }

    /// An item of a list or an array.
    pub fn item(self, index: usize) -> Option<Self> {
        let Self { column: Column::List(cells), row, field_type } = self.some()? else { return None };
        let (FieldType::List { of, .. } | FieldType::Array { of, .. }) = field_type else { return None };
        Self::new(cells[row].items(), index, of)
    }

    /// The items of a list or an array.
    pub fn items(self) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index| self.item(index))
    }

    /// A map's value for a key. An enum's key is its name, or its index in the server's catalog.
    pub fn entry(self, key: impl Into<Value>) -> Option<Self> {
        let Self { column: Column::Map(cells), row, field_type: FieldType::Map { key: key_type, of, .. } } =
            self.some()?
        else {
            return None;
        };
        let key = match (key.into(), &**key_type) {
            (Value::String(name), FieldType::Enum(names)) => {
                Value::Enum(names.iter().position(|it| *it == name)? as u32)
            }
            (key, _) => key,
        };
        Self::new(cells[row].values(), cells[row].row(&key)?, of)
    }

    /// A map's keys and their values, in order of key.
    pub fn entries(self) -> impl Iterator<Item = (Self, Self)> {
        let parts = match self.some() {
            Some(Self { column: Column::Map(cells), row, field_type: FieldType::Map { key, of, .. } }) => {
                Some((&cells[row], key, of))
            }
            _ => None,
        };
        parts.into_iter().flat_map(|(map, key, of)| {
            map.rows().filter_map(move |row| Self::new(map.keys(), row, key).zip(Self::new(map.values(), row, of)))
        })
    }
}

impl fmt::Debug for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}
