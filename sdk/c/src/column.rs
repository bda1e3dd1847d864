//! A field of a whole table.

use std::ffi::c_void;

use kenning_client::Column;

use crate::boundary::{output, read};
use crate::client::KenningClient;
use crate::entity::table_at;
use crate::field::{other_column, present};
use crate::status::*;

/// A column of bool.
pub const KENNING_COLUMN_BOOL: u32 = 1;
/// Of uint8_t.
pub const KENNING_COLUMN_U8: u32 = 2;
/// Of uint16_t.
pub const KENNING_COLUMN_U16: u32 = 3;
/// Of uint32_t, as enums are too.
pub const KENNING_COLUMN_U32: u32 = 4;
/// Of uint64_t, as references are too.
pub const KENNING_COLUMN_U64: u32 = 5;
/// Of int8_t.
pub const KENNING_COLUMN_I8: u32 = 6;
/// Of int16_t.
pub const KENNING_COLUMN_I16: u32 = 7;
/// Of int32_t.
pub const KENNING_COLUMN_I32: u32 = 8;
/// Of int64_t.
pub const KENNING_COLUMN_I64: u32 = 9;
/// Of double, for real numbers and angles however they travel.
pub const KENNING_COLUMN_REAL: u32 = 10;
/// Of double[2].
pub const KENNING_COLUMN_VEC2: u32 = 11;
/// Of double[3].
pub const KENNING_COLUMN_VEC3: u32 = 12;
/// Of double[4].
pub const KENNING_COLUMN_QUAT: u32 = 13;
/// Of float. This and those after it are only for a server's KenningBatch.
pub const KENNING_COLUMN_F32: u32 = 14;
/// Of float[2].
pub const KENNING_COLUMN_VEC2_F32: u32 = 15;
/// Of float[3].
pub const KENNING_COLUMN_VEC3_F32: u32 = 16;
/// Of float[4].
pub const KENNING_COLUMN_QUAT_F32: u32 = 17;
/// Of uint32_t, each the index of one of an enum's names. A server takes enums in no other.
pub const KENNING_COLUMN_ENUM: u32 = 18;
/// Of KenningEntityId. A server takes references in no other.
pub const KENNING_COLUMN_ENTITY: u32 = 19;

/// Gives a field of a whole table as an array, a row each, if it is of the KENNING_COLUMN_ type `expected`. Nothing is
/// copied, and it lasts until the store changes. Strings, bytes, containers, boxes, balls and team fields have none:
/// use kenning_value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_column(
    client: Option<&mut KenningClient>,
    archetype: u32,
    field: u32,
    expected: u32,
    column: *mut *const c_void,
) -> KenningStatus {
    let column = unsafe { output(column) };
    read(client, column, |store| {
        let table = table_at(store, archetype)?;
        Ok(match (present(table.column(field as usize), table.info(), field)?, expected) {
            (Column::Bool(cells), KENNING_COLUMN_BOOL) => cells.as_ptr().cast(),
            (Column::U8(cells), KENNING_COLUMN_U8) => cells.as_ptr().cast(),
            (Column::U16(cells), KENNING_COLUMN_U16) => cells.as_ptr().cast(),
            (Column::U32(cells) | Column::Enum(cells), KENNING_COLUMN_U32) => cells.as_ptr().cast(),
            (Column::U64(cells), KENNING_COLUMN_U64) => cells.as_ptr().cast(),
            (Column::Reference(cells), KENNING_COLUMN_U64) => cells.as_ptr().cast(),
            (Column::I8(cells), KENNING_COLUMN_I8) => cells.as_ptr().cast(),
            (Column::I16(cells), KENNING_COLUMN_I16) => cells.as_ptr().cast(),
            (Column::I32(cells), KENNING_COLUMN_I32) => cells.as_ptr().cast(),
            (Column::I64(cells), KENNING_COLUMN_I64) => cells.as_ptr().cast(),
            (Column::Float(cells), KENNING_COLUMN_REAL) => cells.as_ptr().cast(),
            (Column::Vec2(cells), KENNING_COLUMN_VEC2) => cells.as_ptr().cast(),
            (Column::Vec3(cells), KENNING_COLUMN_VEC3) => cells.as_ptr().cast(),
            (Column::Quat(cells), KENNING_COLUMN_QUAT) => cells.as_ptr().cast(),
            _ => return Err(other_column(table.info(), field)),
        })
    })
}
