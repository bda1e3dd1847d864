//! A table's rows. Copying them out of a store is quick, and the slow work of spelling them can then be done anywhere.

use std::collections::HashMap;
use std::iter;

use console::{Alignment, measure_text_width, pad_str};
use kenning_client::{EntityRef, Store};
use kenning_wire::catalog::ArchetypeInfo;
use kenning_wire::value::{Reference, Value};

use super::lines;
use crate::script::values::{on_axes, write_fields};
use crate::text::printable;

pub struct Rows {
    archetypes: Vec<ArchetypeInfo>,
    axes: u8,
    rows: Vec<Row>,
    /// Of the references among the values.
    names: HashMap<Reference, Option<String>>,
    left_out: usize,
}

struct Row {
    archetype: usize,
    id: u32,
    position: Option<[f64; 3]>,
    parent: Option<u32>,
    values: Vec<Option<Value>>,
}

impl Rows {
    /// The first `most` entities, by archetype and id, as they are drawn at a render tick, or else as of the newest frame.
    pub fn copy(store: &Store, render_tick: Option<f64>, most: usize) -> Self {
        let mut entities: Vec<EntityRef<'_>> = store.entities().collect();
        if entities.len() > most {
            entities.select_nth_unstable_by_key(most, |entity| (entity.table().index(), entity.id()));
            entities.truncate(most);
        }
        let value = |entity: EntityRef<'_>, index: usize| match render_tick {
            Some(tick) => entity.drawn_value(index, tick),
            None => entity.value(index),
        };
        let copy = |entity: EntityRef<'_>| Row {
            archetype: entity.table().index(),
            id: entity.id(),
            position: render_tick.map_or(entity.position(store.tick() as f64), |tick| entity.drawn_position(tick)),
            parent: entity.parent().map(EntityRef::id),
            values: (0..entity.table().info().fields.len()).map(|index| value(entity, index)).collect(),
        };
        let rows: Vec<Row> = entities.into_iter().map(copy).collect();
        let mut names = HashMap::new();
        rows.iter().flat_map(|row| row.values.iter().flatten()).for_each(|value| note_names(value, store, &mut names));
        Self {
            archetypes: store.catalog().archetypes.clone(),
            axes: store.realm().map_or(0, |realm| realm.axes),
            names,
            left_out: store.len() - rows.len(),
            rows,
        }
    }

    /// A heading, and then a line for each.
    pub fn into_lines(mut self) -> Vec<String> {
        self.rows.sort_unstable_by_key(|row| (row.archetype, row.id));
        let heading = ["ID", "ARCHETYPE", "POSITION", "FIELDS"].map(str::to_owned);
        let cells: Vec<_> = iter::once(heading).chain(self.rows.iter().map(|row| self.cells(row))).collect();
        let widths =
            [0, 1, 2].map(|column| cells.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
        let align = |row: [String; 4]| {
            let padded = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width + 2, Alignment::Left, None));
            (padded.collect::<String>() + &row[3]).trim_end().to_owned()
        };
        let rest = (self.left_out > 0).then(|| format!("and {} more", self.left_out));
        cells.into_iter().map(align).chain(rest).collect()
    }

    fn cells(&self, row: &Row) -> [String; 4] {
        let archetype = &self.archetypes[row.archetype];
        let coordinates = row.position.iter().flat_map(|point| on_axes(point, self.axes));
        let position: Vec<_> = coordinates.map(|coordinate| format!("{coordinate:.1}")).collect();
        let parent = row.parent.map(|id| format!(" on #{id}")).unwrap_or_default();
        let name = |reference| self.names.get(&reference).cloned().flatten();
        let fields = write_fields(&archetype.fields, |index| row.values[index].clone(), &name);
        let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
        [row.id.to_string(), printable(&archetype.name), position.join(", ") + &parent, printable(&fields.join(" "))]
    }
}

/// Names each reference in a value, at any depth.
fn note_names(value: &Value, store: &Store, names: &mut HashMap<Reference, Option<String>>) {
    match value {
        Value::Reference(reference) => _ = names.insert(*reference, lines::name(store, *reference)),
        Value::List(items) => items.iter().for_each(|item| note_names(item, store, names)),
        Value::Struct(members) => members.iter().for_each(|(_, member)| note_names(member, store, names)),
        Value::Map(entries) => entries.iter().for_each(|(_, value)| note_names(value, store, names)),
        Value::Optional(Some(value)) => note_names(value, store, names),
        _ => {}
    }
}
