//! Field values, stored by type.

use kenning_wire::blend::{self, Components};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::declare::Audience;
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{self, Aabb, Ball, Reference, Value};

const PAST_CAP: &str = "a value is past its cap";
const WRONG_TYPE: Malformed = Malformed("a value is not of its column's type");

/// The value of a list field.
#[derive(Clone, Debug, PartialEq)]
pub struct List(Cells);

impl List {
    /// Its items.
    pub fn items(&self) -> Column<'_> {
        self.0.column()
    }
}

macro_rules! columns {
    ($($(#[$doc:meta])* $name:ident($type:ty) in $value:ident for $field_type:pat,)*) => {
        /// One field's values, a row each, or a list's items.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Column<'a> {
            $($(#[$doc])* $name(&'a [$type]),)*
            /// Text.
            String(&'a [String]),
            /// Bytes, or an extension that this client does not know.
            Bytes(&'a [Vec<u8>]),
            /// Lists.
            List(&'a [List]),
        }

        impl Column<'_> {
            /// How many values it has.
            pub fn len(self) -> usize {
                match self {
                    $(Self::$name(cells) => cells.len(),)*
                    Self::String(cells) => cells.len(),
                    Self::Bytes(cells) => cells.len(),
                    Self::List(cells) => cells.len(),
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
                })
            }
        }

        #[derive(Clone, Debug, PartialEq)]
        enum Cells {
            $($name(Vec<$type>),)*
            String(Vec<String>),
            Bytes(Vec<Vec<u8>>),
            List(Vec<List>),
        }

        impl Cells {
            fn new(field_type: &FieldType) -> Self {
                match field_type {
                    $($field_type => Self::$name(Vec::new()),)*
                    FieldType::String { .. } => Self::String(Vec::new()),
                    FieldType::List { .. } => Self::List(Vec::new()),
                    _ => Self::Bytes(Vec::new()),
                }
            }

            fn column(&self) -> Column<'_> {
                match self {
                    $(Self::$name(cells) => Column::$name(cells),)*
                    Self::String(cells) => Column::String(cells),
                    Self::Bytes(cells) => Column::Bytes(cells),
                    Self::List(cells) => Column::List(cells),
                }
            }

            fn truncate(&mut self, length: usize) {
                match self {
                    $(Self::$name(cells) => cells.truncate(length),)*
                    Self::String(cells) => cells.truncate(length),
                    Self::Bytes(cells) => cells.truncate(length),
                    Self::List(cells) => cells.truncate(length),
                }
            }

            fn swap_remove(&mut self, row: usize) {
                match self {
                    $(Self::$name(cells) => _ = cells.swap_remove(row),)*
                    Self::String(cells) => _ = cells.swap_remove(row),
                    Self::Bytes(cells) => _ = cells.swap_remove(row),
                    Self::List(cells) => _ = cells.swap_remove(row),
                }
            }

            /// Reads a value into `row`, which may be one past the last. Text, bytes and lists reuse the old value's
            /// memory.
            fn read(&mut self, row: usize, reader: &mut Reader<'_>, field_type: &FieldType) -> Decoded<()> {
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
                    (Self::List(cells), FieldType::List { cap, of }) => {
                        let count = reader.index(*cap as usize + 1, PAST_CAP)?;
                        let List(items) = cell(cells, row, || List(Self::new(of)));
                        items.truncate(count);
                        (0..count).try_for_each(|item| items.read(item, reader, of))?;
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

fn cell<T>(cells: &mut Vec<T>, row: usize, empty: impl FnOnce() -> T) -> &mut T {
    if row == cells.len() {
        cells.push(empty());
    }
    &mut cells[row]
}

/// The columns of those fields of an archetype that travel to some audiences.
#[derive(Clone, Debug)]
pub struct Fields {
    /// By field index, with `None` for one that is absent.
    columns: Vec<Option<Cells>>,
    /// The field that each bit of a changed-fields mask stands for.
    masked: Vec<u8>,
}

impl Fields {
    /// Columns for the audience that is sent `changes`, and for one that is sent its fields only `once`.
    pub fn new(fields: &[FieldInfo], changes: Audience, once: Option<Audience>) -> Self {
        let is_present = |field: &FieldInfo| field.audience == changes || Some(field.audience) == once;
        Self {
            columns: fields.iter().map(|field| is_present(field).then(|| Cells::new(&field.field_type))).collect(),
            masked: (0..).zip(fields).filter(|(_, field)| field.audience == changes).map(|(index, _)| index).collect(),
        }
    }

    pub fn column(&self, field: usize) -> Option<Column<'_>> {
        self.columns.get(field)?.as_ref().map(Cells::column)
    }

    pub fn changeable(&self) -> usize {
        self.masked.len()
    }

    pub fn read_all(&mut self, row: usize, reader: &mut Reader<'_>, fields: &[FieldInfo]) -> Decoded<()> {
        for (cells, field) in self.columns.iter_mut().zip(fields) {
            if let Some(cells) = cells {
                cells.read(row, reader, &field.field_type)?;
            }
        }
        Ok(())
    }

    /// Reads a mask and the values that it marks, and returns a bit for each of those by field index.
    pub fn read_changed(&mut self, row: usize, reader: &mut Reader<'_>, fields: &[FieldInfo]) -> Decoded<u64> {
        let mut mask = reader.uint(self.masked.len().div_ceil(8))?;
        let mut changed = 0;
        while mask != 0 {
            let field = self.masked.get(mask.trailing_zeros() as usize);
            let field = usize::from(*field.ok_or(Malformed("a mask marks a field that there is not"))?);
            changed |= 1 << field;
            mask &= mask - 1;
        }
        self.read_marked(changed, row, reader, fields).map(|()| changed)
    }

    /// Reads the values of the fields that have a bit in `marked`.
    pub fn read_marked(
        &mut self,
        mut marked: u64,
        row: usize,
        reader: &mut Reader<'_>,
        fields: &[FieldInfo],
    ) -> Decoded<()> {
        while marked != 0 {
            let field = marked.trailing_zeros() as usize;
            if let Some(cells) = &mut self.columns[field] {
                cells.read(row, reader, &fields[field].field_type)?;
            }
            marked &= marked - 1;
        }
        Ok(())
    }

    /// The numbers of a smooth field's value.
    pub fn components(&self, field: usize, row: usize) -> Components {
        self.column(field).and_then(|column| column.value(row)).as_ref().map_or([0.0; 4], blend::components)
    }

    pub fn swap_remove(&mut self, row: usize) {
        self.columns.iter_mut().flatten().for_each(|cells| cells.swap_remove(row));
    }

    pub fn clear(&mut self) {
        self.columns.iter_mut().flatten().for_each(|cells| cells.truncate(0));
    }
}
