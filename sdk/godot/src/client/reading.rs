//! Asking what a client holds. With no connection, each answer is zero or empty.

use godot::prelude::*;
use kenning::Reference;
use kenning::catalog::FieldInfo;
use kenning_client::{Owned, Tile};

use super::link::{Link, References};
use super::{KenningClient, KenningMirror};
use crate::values::{self, Names, dictionary, text};

fn describe_owned(link: &Link, owned: &Owned) -> VarDictionary {
    let field = |(index, field): (usize, &FieldInfo)| {
        Some((text(&field.name).to_variant(), values::to_variant(&owned.value(index)?, &field.field_type, &References)))
    };
    dictionary([
        ("archetype", text(&owned.info().name).to_variant()),
        ("reference", References.handle(owned.reference()).to_variant()),
        ("position", owned.position().map(|point| link.space.vector(point)).unwrap_or_default()),
        ("fields", VarDictionary::from_iter(owned.info().fields.iter().enumerate().filter_map(field)).to_variant()),
    ])
}

#[godot_api(secondary)]
impl KenningClient {
    /// The entities that it holds, of one archetype or of all.
    #[func]
    fn get_entities(&self, #[opt(default = "")] archetype: GString) -> Array<Gd<KenningMirror>> {
        let name = archetype.to_string();
        let is_wanted = |handle: &&Gd<KenningMirror>| name.is_empty() || handle.bind().mirror.archetype.name == name;
        self.read(|link, _| Some(link.mirrors.borrow().values().filter(is_wanted).cloned().collect()))
    }

    /// The entity that the value of a `ref` field names, or null while that is not held.
    #[func]
    fn resolve(&self, reference: i64) -> Option<Gd<KenningMirror>> {
        self.link()?.resolve(Reference::from_serial(reference.cast_unsigned()))
    }

    /// The first entity that the session controls, or null while that is not held.
    #[func]
    fn get_controlled(&self) -> Option<Gd<KenningMirror>> {
        self.read(|link, connection| Some(link.handle_of(connection.timeline().owned().first()?.id()?)))
    }

    /// The newest owner state of each controlled entity, held or not: its `archetype`, `reference`, exact `position` and
    /// owner `fields`.
    #[func]
    fn get_owned(&self) -> Array<VarDictionary> {
        self.read(|link, it| Some(it.store().owned().iter().map(|owned| describe_owned(link, owned)).collect()))
    }

    /// Whether everything that it should see has entered.
    #[func]
    fn is_view_complete(&self) -> bool {
        self.read(|_, connection| Some(connection.timeline().complete()))
    }

    /// Whether every member of a group has entered.
    #[func]
    fn is_group_complete(&self, group_set: GString, key: i64) -> bool {
        self.read(|_, it| Some(it.timeline().groups(&group_set.to_string())?.is_complete(key.cast_unsigned())))
    }

    /// The realm's `id`, `kind`, `tag` and `bounds`. It is empty while the session is in none.
    #[func]
    fn get_realm(&self) -> VarDictionary {
        self.read(|link, connection| {
            let (realm, kinds) = (connection.timeline().realm()?, &connection.timeline().catalog().realm_kinds);
            Some(dictionary([
                ("id", realm.id.cast_signed().to_variant()),
                ("kind", text(realm.kind.and_then(|kind| kinds.get(kind)).map_or("", |name| name)).to_variant()),
                ("tag", realm.tag.cast_signed().to_variant()),
                ("bounds", link.space.bounds(realm.min, realm.max)),
            ]))
        })
    }

    /// The fog's `tile_side`, its `size` in tiles, and `lit`: a byte for each tile, row by row from the realm's `min`,
    /// which is 255 or 0. It is empty if there is no fog.
    #[func]
    fn get_fog(&self) -> VarDictionary {
        self.read(|link, connection| {
            let fog = connection.timeline().fog();
            let [columns, rows] = Some(fog.size()).filter(|size| size[0] > 0)?;
            let mut lit = vec![0; columns as usize * rows as usize];
            fog.lit().for_each(|[column, row]| lit[(row * columns + column) as usize] = u8::MAX);
            Some(dictionary([
                ("tile_side", (fog.tile_side() * link.space.units_per_metre()).to_variant()),
                ("size", Vector2i::new(columns.cast_signed(), rows.cast_signed()).to_variant()),
                ("lit", PackedByteArray::from(lit).to_variant()),
            ]))
        })
    }

    /// The counts of entities by tile. Each has an `archetype`, a `count`, and the `position` of the tile's middle.
    #[func]
    fn get_aggregate(&self) -> Array<VarDictionary> {
        self.read(|link, connection| {
            let store = connection.timeline();
            let (aggregate, min) = (store.aggregate(), store.realm()?.min);
            let describe = |Tile { tile, archetype, count, .. }| {
                let along = |axis: usize| (f64::from(tile[axis]) + 0.5) * f64::from(axis < aggregate.axes().into());
                let middle = std::array::from_fn(|axis| min[axis] + along(axis) * aggregate.tile_side());
                dictionary([
                    ("archetype", text(&store.catalog().archetypes[archetype].name).to_variant()),
                    ("count", count.to_variant()),
                    ("position", link.space.vector(middle)),
                ])
            };
            Some(aggregate.tiles().map(describe).collect())
        })
    }

    /// The link's `round_trip` and `jitter` in seconds, and its `loss`. It is empty in a session's first second.
    #[func]
    fn get_link_quality(&self) -> VarDictionary {
        self.read(|_, connection| Some(values::link_quality(connection.client().link_quality())))
    }

    /// The server's tick that is drawn in this frame, with a fraction.
    #[func]
    fn get_render_tick(&self) -> f64 {
        self.read(|link, _| Some(link.render_tick.get()))
    }

    /// The server's ticks a second.
    #[func]
    fn get_tick_hz(&self) -> i64 {
        self.read(|_, connection| Some(connection.store().catalog().tick_hz.into()))
    }

    /// How many times the server has moved the predicted entity by more than a millimetre.
    #[func]
    fn get_corrections(&self) -> i64 {
        self.read(|link, _| Some(link.predicted.borrow().as_ref()?.prediction.corrections().cast_signed()))
    }
}
