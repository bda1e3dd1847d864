//! Fields as they are drawn between ticks.

use kenning_client::Column;
use kenning_wire::blend;

use crate::boundary::{call, fill, output};
use crate::client::KenningClient;
use crate::column::*;
use crate::entity::{KenningEntity, table_at};
use crate::field::{held_field, other_column, present};
use crate::status::*;
use crate::value::KenningValue;

/// Gives a field of a held entity as it is to be drawn at a render tick. A smooth one is between the values that it
/// had, by the shorter arc. Any other is as kenning_value gives it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_drawn_value(
    client: Option<&mut KenningClient>,
    entity: KenningEntity,
    field: u32,
    tick: f64,
    value: *mut KenningValue,
) -> KenningStatus {
    let value = unsafe { output(value) };
    call(client, |client| {
        let (value, store) = (value?, client.driver.store(client.reads)?);
        let (held, entity, index) = (held_field(store, entity, field)?, entity.in_store(store)?, field as usize);
        let smooth = entity.table().info().fields[index].smooth.then(|| entity.drawn_value(index, tick)).flatten();
        value.write(match smooth {
            Some(drawn) => KenningValue::plain(&drawn, held.field_type()),
            None => client.container.cell(held),
        });
        Ok(())
    })
}

/// Gives kenning_drawn_value for every row of a table, if the field is of the type `expected`: KENNING_COLUMN_REAL,
/// _VEC2, _VEC3 or _QUAT. Each row takes 1, 2, 3 or 4 of `reals` in turn. `capacity` counts doubles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_drawn_values(
    client: Option<&mut KenningClient>,
    archetype: u32,
    field: u32,
    expected: u32,
    tick: f64,
    reals: *mut f64,
    capacity: usize,
) -> KenningStatus {
    call(client, |client| {
        let table = table_at(client.driver.store(client.reads)?, archetype)?;
        let width = match (present(table.column(field as usize), table.info(), field)?, expected) {
            (Column::Float(_), KENNING_COLUMN_REAL) => 1,
            (Column::Vec2(_), KENNING_COLUMN_VEC2) => 2,
            (Column::Vec3(_), KENNING_COLUMN_VEC3) => 3,
            (Column::Quat(_), KENNING_COLUMN_QUAT) => 4,
            _ => return Err(other_column(table.info(), field)),
        };
        let mut row = [0.0; 4];
        let drawn = (0..table.len() * width).map(|index| {
            if index % width == 0 {
                let value = table.row(index / width).and_then(|entity| entity.drawn_value(field as usize, tick));
                row = value.as_ref().map(blend::components).unwrap_or_default();
            }
            row[index % width]
        });
        unsafe { fill(reals, capacity, drawn) }
    })
}
