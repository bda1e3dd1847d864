//! Writing whole columns, from the game's own arrays.

use std::ffi::{c_char, c_void};

use kenning::{Entity, Reference, Server, Value};

use super::handles::*;
use super::registry::write;
use crate::boundary::{Growing, array, read_sized, required, text};
use crate::column::*;
use crate::status::*;

/// Your entities and a value for each, where they lie. They may be two arrays, or two members of an array of structs.
#[repr(C)]
pub struct KenningBatch {
    /// Its sizeof.
    pub size: usize,
    /// How many entities there are, and how many values.
    pub count: usize,
    /// The first entity.
    pub entities: *const KenningEntityId,
    /// The bytes from one to the next. With 0 they are end to end.
    pub entity_stride: usize,
    /// The first value.
    pub values: *const c_void,
    /// Likewise.
    pub value_stride: usize,
    /// The values' type, as a KENNING_COLUMN_ number. Any type of number will do for a field whose range holds the values,
    /// but an integer field takes no real number.
    pub column: u32,
    /// Whether only the `rows` are written. Otherwise all are.
    pub has_rows: bool,
    /// The indices of those to write, each below `count`.
    pub rows: *const u32,
    /// How many.
    pub row_count: usize,
}

impl Growing for KenningBatch {}

/// The caller's items. Invariant: those below the batch's count can be read.
#[derive(Clone, Copy)]
struct Strided<T> {
    first: *const T,
    stride: usize,
}

impl<T> Strided<T> {
    fn new(first: *const T, stride: usize, count: usize) -> Outcome<Self> {
        let (width, stride) = (size_of::<T>(), if stride == 0 { size_of::<T>() } else { stride });
        required((count == 0 || !first.is_null()).then_some(()))?;
        if stride < width {
            return Err(fail(
                KENNING_ERROR_ARGUMENT,
                format_args!("a stride of {stride} is below an item's {width} bytes"),
            ));
        }
        if count > isize::MAX as usize / stride {
            return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("no array has {count} items of {stride} bytes")));
        }
        Ok(Self { first, stride })
    }

    #[inline]
    unsafe fn get(self, row: usize) -> T {
        // SAFETY: the caller promises that many. A packed struct's members need not be aligned.
        unsafe { self.first.byte_add(row * self.stride).read_unaligned() }
    }
}

impl KenningBatch {
    /// Checks it all first, so that a bad row changes nothing. Any bytes must be a `T`.
    #[inline]
    unsafe fn writes<T: Copy>(&self) -> Outcome<impl Iterator<Item = (Entity, T)>> {
        let entities = Strided::new(self.entities, self.entity_stride, self.count)?;
        let values = Strided::new(self.values.cast::<T>(), self.value_stride, self.count)?;
        let rows = if self.has_rows { Some(unsafe { array(self.rows, self.row_count) }?) } else { None };
        if let Some(row) = rows.into_iter().flatten().copied().max().filter(|&row| row as usize >= self.count) {
            return Err(fail(KENNING_ERROR_INDEX, format_args!("row {row} is past a batch of {}", self.count)));
        }
        Ok((0..rows.map_or(self.count, <[u32]>::len)).map(move |index| {
            let row = rows.map_or(index, |rows| rows[index] as usize);
            // SAFETY: each row is below the count.
            unsafe { (Entity::from_bits(entities.get(row)), values.get(row)) }
        }))
    }

    unsafe fn set_positions<T: Into<f64> + Copy, const N: usize>(&self, engine: &mut Server) -> Outcome {
        Ok(engine.set_positions(unsafe { self.writes::<[T; N]>() }?)?)
    }

    unsafe fn set<T: Copy>(&self, (engine, field): (&mut Server, &str), convert: impl Fn(T) -> Value) -> Outcome {
        Ok(engine.set_many_values(field, unsafe { self.writes() }?.map(|(entity, value)| (entity, convert(value))))?)
    }
}

/// Writes many positions, from a column of 2-vectors or 3-vectors. It is fastest when the movers come one realm and
/// archetype at a time. The writes that can be made are, and the status is that of the first that cannot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set_positions(
    server: KenningServer,
    batch: *const KenningBatch,
) -> KenningStatus {
    write(server, |engine| unsafe {
        let batch = read_sized(batch)?;
        match batch.column {
            KENNING_COLUMN_VEC2 => batch.set_positions::<f64, 2>(engine),
            KENNING_COLUMN_VEC3 => batch.set_positions::<f64, 3>(engine),
            KENNING_COLUMN_VEC2_F32 => batch.set_positions::<f32, 2>(engine),
            KENNING_COLUMN_VEC3_F32 => batch.set_positions::<f32, 3>(engine),
            other => Err(fail(KENNING_ERROR_ARGUMENT, format_args!("column type {other} is no 2-vector or 3-vector"))),
        }
    })
}

/// Writes one field of many entities in the same way. They may be of any archetypes that have it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set_many(
    server: KenningServer,
    field: *const c_char,
    batch: *const KenningBatch,
) -> KenningStatus {
    write(server, |engine| unsafe {
        let (batch, target) = (read_sized(batch)?, (engine, text(field)?));
        match batch.column {
            KENNING_COLUMN_BOOL => batch.set(target, |byte: u8| Value::Bool(byte != 0)),
            KENNING_COLUMN_U8 => batch.set::<u8>(target, Value::from),
            KENNING_COLUMN_U16 => batch.set::<u16>(target, Value::from),
            KENNING_COLUMN_U32 => batch.set::<u32>(target, Value::from),
            KENNING_COLUMN_U64 => batch.set(target, Value::UInt),
            KENNING_COLUMN_I8 => batch.set::<i8>(target, Value::from),
            KENNING_COLUMN_I16 => batch.set::<i16>(target, Value::from),
            KENNING_COLUMN_I32 => batch.set::<i32>(target, Value::from),
            KENNING_COLUMN_I64 => batch.set(target, Value::Int),
            KENNING_COLUMN_REAL => batch.set(target, Value::Float),
            KENNING_COLUMN_VEC2 => batch.set(target, Value::Vec2),
            KENNING_COLUMN_VEC3 => batch.set(target, Value::Vec3),
            KENNING_COLUMN_QUAT => batch.set(target, Value::Quat),
            KENNING_COLUMN_F32 => batch.set(target, |real: f32| Value::Float(real.into())),
            KENNING_COLUMN_VEC2_F32 => batch.set(target, |reals: [f32; 2]| Value::Vec2(reals.map(f64::from))),
            KENNING_COLUMN_VEC3_F32 => batch.set(target, |reals: [f32; 3]| Value::Vec3(reals.map(f64::from))),
            KENNING_COLUMN_QUAT_F32 => batch.set(target, |reals: [f32; 4]| Value::Quat(reals.map(f64::from))),
            KENNING_COLUMN_ENUM => batch.set(target, Value::Enum),
            KENNING_COLUMN_ENTITY => batch.set(target, |serial| Value::Reference(Reference::from_serial(serial))),
            other => Err(fail(KENNING_ERROR_ARGUMENT, format_args!("{other} is no type of column"))),
        }
    })
}
