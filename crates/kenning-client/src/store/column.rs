//! Field values, stored by type.

use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{self, Aabb, Ball, PAST_CAP, Reference, Value};

use super::containers::{List, Map, Members, Optional, StructCells};
use super::shape::Shape;

pub(super) const WRONG_TYPE: Malformed = Malformed("a value is not of its column's type");

macro_rules! columns {
    ($($(#[$doc:meta])* $name:ident($type:ty) in $value:ident for $field_type:pat,)*) => {
        /// One field's values, a row each, or what a container holds.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Column<'a> {
            $($(#[$doc])* $name(&'a [$type]),)*
            /// Text.
            String(&'a [String]),
            /// Bytes, or an extension that this client does not know.
            Bytes(&'a [Vec<u8>]),
            /// Lists or arrays.
            List(&'a [List]),
            /// Structs, as a column for each member.
            Struct(Members<'a>),
            /// Optionals.
            Optional(&'a [Optional]),
            /// Maps.
            Map(&'a [Map]),
        }

        impl Column<'_> {
            /// How many values it has.
            pub fn len(self) -> usize {
                match self {
                    $(Self::$name(cells) => cells.len(),)*
                    Self::String(cells) => cells.len(),
                    Self::Bytes(cells) => cells.len(),
                    Self::List(cells) => cells.len(),
                    Self::Struct(members) => members.rows(),
                    Self::Optional(cells) => cells.len(),
                    Self::Map(cells) => cells.len(),
                }
            }

            /// Whether it has no values.
            pub fn is_empty(self) -> bool {
                self.len() == 0
            }

            /// A copy of one value.
            pub fn value(self, row: usize) -> Option<Value> {
                Some(match self {
                    $(Self::$name(cells) => Value::$value((*cells.get(row)?).into()),)*
                    Self::String(cells) => Value::String(cells.get(row)?.clone()),
                    Self::Bytes(cells) => Value::Bytes(cells.get(row)?.clone()),
                    Self::List(cells) => {
                        let items = cells.get(row)?.items();
                        Value::List((0..items.len()).filter_map(|item| items.value(item)).collect())
                    }
                    Self::Struct(members) => members.value(row)?,
                    Self::Optional(cells) => Value::Optional(cells.get(row)?.value().map(Box::new)),
                    Self::Map(cells) => Value::Map(cells.get(row)?.entries()),
                })
            }
        }

        #[derive(Clone, Debug, PartialEq)]
        pub(super) enum Cells {
            $($name(Vec<$type>),)*
            String(Vec<String>),
            Bytes(Vec<Vec<u8>>),
            List(Vec<List>),
            // Boxed, so that a list is no larger for it.
            Struct(Box<StructCells>),
            Optional(Vec<Optional>),
            Map(Vec<Map>),
        }

        impl Cells {
            pub fn new(shape: &Shape) -> Self {
                match shape {
                    Shape::Plain(field_type) => Self::plain(field_type),
                    Shape::List { .. } => Self::List(Vec::new()),
                    Shape::Struct { names, .. } => Self::Struct(StructCells::new(names).into()),
                    Shape::Optional(_) => Self::Optional(Vec::new()),
                    Shape::Map { .. } => Self::Map(Vec::new()),
                }
            }

            pub fn plain(field_type: &FieldType) -> Self {
                match field_type {
                    $($field_type => Self::$name(Vec::new()),)*
                    FieldType::String { .. } => Self::String(Vec::new()),
                    _ => Self::Bytes(Vec::new()),
                }
            }

            pub fn column(&self) -> Column<'_> {
                match self {
                    $(Self::$name(cells) => Column::$name(cells),)*
                    Self::String(cells) => Column::String(cells),
                    Self::Bytes(cells) => Column::Bytes(cells),
                    Self::List(cells) => Column::List(cells),
                    Self::Struct(cells) => Column::Struct(cells.members()),
                    Self::Optional(cells) => Column::Optional(cells),
                    Self::Map(cells) => Column::Map(cells),
                }
            }

            pub fn truncate(&mut self, length: usize) {
                match self {
                    $(Self::$name(cells) => cells.truncate(length),)*
                    Self::String(cells) => cells.truncate(length),
                    Self::Bytes(cells) => cells.truncate(length),
                    Self::List(cells) => cells.truncate(length),
                    Self::Struct(cells) => cells.columns.iter_mut().for_each(|cells| cells.truncate(length)),
                    Self::Optional(cells) => cells.truncate(length),
                    Self::Map(cells) => cells.truncate(length),
                }
            }

            pub fn swap_remove(&mut self, row: usize) {
                match self {
                    $(Self::$name(cells) => _ = cells.swap_remove(row),)*
                    Self::String(cells) => _ = cells.swap_remove(row),
                    Self::Bytes(cells) => _ = cells.swap_remove(row),
                    Self::List(cells) => _ = cells.swap_remove(row),
                    Self::Struct(cells) => cells.columns.iter_mut().for_each(|cells| cells.swap_remove(row)),
                    Self::Optional(cells) => _ = cells.swap_remove(row),
                    Self::Map(cells) => _ = cells.swap_remove(row),
                }
            }

            /// Reads a value that is no container into `row`, which may be one past the last. Text and bytes reuse the
            /// old value's memory.
            pub fn read_plain(&mut self, row: usize, reader: &mut Reader<'_>, field_type: &FieldType) -> Decoded<()> {
                match (self, field_type) {
                    $((Self::$name(cells), _) => {
                        let Value::$value(value) = value::decode(reader, field_type)? else { return Err(WRONG_TYPE) };
                        *cell(cells, row, Default::default) = <$type>::try_from(value).map_err(|_| WRONG_TYPE)?;
                    })*
                    (Self::String(cells), &FieldType::String { cap }) => {
                        let text = reader.string()?;
                        require(text.len() <= cap as usize, PAST_CAP)?;
                        text.clone_into(cell(cells, row, String::new));
                    }
                    (Self::Bytes(cells), &FieldType::Bytes { cap }) => {
                        let bytes = reader.bytes()?;
                        require(bytes.len() <= cap as usize, PAST_CAP)?;
                        bytes.clone_into(cell(cells, row, Vec::new));
                    }
                    _ => return Err(WRONG_TYPE),
                }
                Ok(())
            }
        }
    };
}

columns! {
    /// Bools.
    Bool(bool) in Bool for FieldType::Bool,
    /// Unsigned 8-bit integers.
    U8(u8) in UInt for FieldType::Int { bits: 8, signed: false, .. },
    /// Unsigned 16-bit integers.
    U16(u16) in UInt for FieldType::Int { bits: 16, signed: false, .. },
    /// Unsigned 32-bit integers.
    U32(u32) in UInt for FieldType::Int { bits: 32, signed: false, .. },
    /// Unsigned 64-bit integers.
    U64(u64) in UInt for FieldType::Int { signed: false, .. },
    /// Signed 8-bit integers.
    I8(i8) in Int for FieldType::Int { bits: 8, .. },
    /// Signed 16-bit integers.
    I16(i16) in Int for FieldType::Int { bits: 16, .. },
    /// Signed 32-bit integers.
    I32(i32) in Int for FieldType::Int { bits: 32, .. },
    /// Signed 64-bit integers.
    I64(i64) in Int for FieldType::Int { .. },
    /// Real numbers and angles, however they travel.
    Float(f64) in Float for FieldType::Float(_) | FieldType::Angle { .. },
    /// 2-vectors.
    Vec2([f64; 2]) in Vec2 for FieldType::Vec2(_),
    /// 3-vectors.
    Vec3([f64; 3]) in Vec3 for FieldType::Vec3(_),
    /// Quaternions: x, y, z and w.
    Quat([f64; 4]) in Quat for FieldType::Quat(_) | FieldType::Rotation(_),
    /// Indices into an enum's names.
    Enum(u32) in Enum for FieldType::Enum(_),
    /// References, for [`Store::resolve`](crate::Store::resolve).
    Reference(Reference) in Reference for FieldType::Reference,
    /// Boxes.
    Box(Aabb) in Box for FieldType::Box,
    /// Discs or balls.
    Ball(Ball) in Ball for FieldType::Ball,
}

pub(super) fn cell<T>(cells: &mut Vec<T>, row: usize, empty: impl FnOnce() -> T) -> &mut T {
    if row == cells.len() {
        cells.push(empty());
    }
    &mut cells[row]
}
