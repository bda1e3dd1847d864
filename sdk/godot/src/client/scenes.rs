//! Spawning, moving, turning and freeing the scene of each entity.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use godot::classes::node::PhysicsInterpolationMode;
use godot::prelude::*;
use kenning::catalog::{ArchetypeInfo, FieldInfo};
use kenning::{Audience, PositionKind, Value};
use kenning_client::{EntityRef, Pose, Store, Table};
use kenning_wire::value::zero;

use super::link::{Link, References};
use super::mirror::{self, KenningMirror, Mirror, Scene};
use crate::failure::{Failure, Outcome, invalid};
use crate::properties::PropertyCache;
use crate::space;
use crate::values::text;

/// What is worked out once for each archetype. A reset may bring another catalog.
#[derive(Default)]
pub struct Kinds {
    archetypes: RefCell<HashMap<usize, Rc<ArchetypeInfo>>>,
    properties: PropertyCache,
    /// Those whose scenes have been reported as wrong.
    faulty: RefCell<HashSet<String>>,
    /// The ids that were controlled in the last frame.
    controlled: RefCell<Vec<u32>>,
}

impl Kinds {
    pub fn archetype(&self, table: Table<'_>) -> Rc<ArchetypeInfo> {
        self.archetypes.borrow_mut().entry(table.index()).or_insert_with(|| Rc::new(table.info().clone())).clone()
    }

    fn report(&self, archetype: &ArchetypeInfo, failure: Failure) {
        let is_new = self.faulty.borrow_mut().insert(archetype.name.clone());
        if is_new {
            failure.about(format_args!("the scene for {}", archetype.name)).report();
        }
    }
}

/// A bit for each field that passes a test.
pub fn mask(archetype: &ArchetypeInfo, test: impl Fn(usize, &FieldInfo) -> bool) -> u64 {
    archetype.fields.iter().enumerate().map(|(index, field)| u64::from(test(index, field)) << index).sum()
}

/// An entity, and then its ancestors.
fn line(held: EntityRef<'_>) -> impl Iterator<Item = EntityRef<'_>> {
    std::iter::successors(Some(held), |held| held.parent())
}

pub fn is_flat(store: &Store) -> bool {
    store.realm().is_some_and(|realm| realm.axes == 2)
}

impl Link {
    fn listed(&self, list: impl Fn(Table<'_>) -> &[u32]) -> Vec<u32> {
        self.shown(|store| Some(store.tables().flat_map(list).copied().collect())).unwrap_or_default()
    }

    pub fn remove_leavers(&self, is_reset: bool) {
        let ids = if is_reset { self.mirrors.borrow().keys().copied().collect() } else { self.listed(|it| it.left()) };
        let leavers = Vec::from_iter(ids.iter().filter_map(|id| self.mirrors.borrow_mut().remove(id)));
        // Their ids may be others' already.
        leavers.iter().for_each(|handle| handle.bind().mirror.is_held.set(false));
        self.predicted.borrow_mut().take_if(|predicted| !predicted.mirror.is_held.get());
        if is_reset {
            self.kinds.archetypes.take();
            self.kinds.properties.clear();
        }
        for handle in leavers {
            self.emit("entity_left", vslice![handle]);
            handle.bind().mirror.free_node();
        }
    }

    /// Shows the frame's enters and updates.
    pub fn update_holdings(self: &Rc<Self>) {
        let enter = |id| self.shown(|store| Some((id, KenningMirror::new(self, store.entity(id)?))));
        let entered = Vec::from_iter(self.listed(|it| it.entered()).into_iter().filter_map(enter));
        self.mirrors.borrow_mut().extend(entered.iter().cloned());
        let mut updated = self.note_control();
        // All are made before any is set, so that one can refer to another.
        let mirrors = Vec::from_iter(entered.iter().map(|(_, handle)| handle.bind().mirror.clone()));
        for ((_, handle), mirror) in entered.iter().zip(&mirrors) {
            self.instantiate(handle, mirror).unwrap_or_else(|failure| self.kinds.report(&mirror.archetype, failure));
        }
        for mirror in &mirrors {
            self.show_fields(mirror, u64::MAX);
            self.draw(mirror);
        }
        for ((_, handle), mirror) in entered.iter().zip(&mirrors) {
            self.add_to_tree(mirror).unwrap_or_else(|failure| self.kinds.report(&mirror.archetype, failure));
            self.emit("entity_entered", vslice![*handle]);
        }
        updated.extend(self.listed(|it| it.updated()));
        updated.sort_unstable();
        updated.dedup();
        let entered = HashSet::<u32>::from_iter(mirrors.iter().map(|mirror| mirror.id));
        updated.into_iter().filter(|id| !entered.contains(id)).for_each(|id| _ = self.update(id));
    }

    /// Gives the ids that are controlled, or just were.
    fn note_control(&self) -> Vec<u32> {
        let now: Vec<_> =
            self.shown(|it| Some(it.owned().iter().filter_map(|it| it.id()).collect())).unwrap_or_default();
        let all = [self.kinds.controlled.replace(now.clone()), now.clone()].concat();
        all.iter().filter_map(|&id| self.mirror(id)).for_each(|it| it.is_controlled.set(now.contains(&it.id)));
        all
    }

    fn instantiate(&self, handle: &Gd<KenningMirror>, mirror: &Mirror) -> Outcome {
        let name = StringName::from(&mirror.archetype.name);
        let packed = mirror.is_held.get().then(|| self.client.bind().scenes.get(&name));
        let Some(packed) = packed.flatten().flatten() else { return Ok(()) };
        let mut node = packed.instantiate().ok_or_else(|| invalid("it cannot be instantiated"))?;
        node.set_meta(mirror::META, &handle.to_variant());
        let properties = self.kinds.properties.of(&node, &mirror.archetype);
        let body = if mirror.archetype.position == PositionKind::None { Ok(None) } else { self.space.body(&node) };
        if let Ok(Some(_)) = body {
            // It is placed in every drawn frame, which Godot's own interpolation would fight.
            node.set_physics_interpolation_mode(PhysicsInterpolationMode::OFF);
        }
        mirror.scene.replace(Some(Scene { node, body: body.as_ref().ok().cloned().flatten(), properties }));
        if !mirror.is_held.get() {
            mirror.free_node();
        }
        body.map(drop)
    }

    fn add_to_tree(&self, mirror: &Mirror) -> Outcome {
        let Some(scene) = mirror.scene().filter(|scene| scene.node.get_parent().is_none()) else { return Ok(()) };
        let parent = self.client.bind().spawn_parent();
        parent.inspect_err(|_| mirror.free_node())?.add_child(&scene.node);
        Ok(())
    }

    fn update(&self, id: u32) -> Option<()> {
        let (handle, mirror) = self.handle_of(id).zip(self.mirror(id))?;
        let sent =
            self.shown(|store| store.entity(id).map(|held| mask(&mirror.archetype, |it, _| held.changed(it))))?;
        let owners = mask(&mirror.archetype, |_, field| field.audience == Audience::Owner);
        let changed = sent | self.show_fields(&mirror, sent | owners);
        if changed != 0 {
            let fields = mirror.archetype.fields.iter().enumerate().filter(|(index, _)| changed >> index & 1 != 0);
            let names = PackedStringArray::from_iter(fields.map(|(_, field)| text(&field.name)));
            self.emit("entity_changed", vslice![handle, names]);
        }
        Some(())
    }

    /// Brings the fields of a mask up to date, and gives those that were not. Setters may run.
    pub fn show_fields(&self, mirror: &Mirror, fields: u64) -> u64 {
        let (mut changed, tick) = (0, self.render_tick.get());
        for (index, field) in mirror.archetype.fields.iter().enumerate().filter(|(index, _)| fields >> index & 1 != 0) {
            let value = self.shown(|store| mirror::field_value(store, store.entity(mirror.id)?, index, tick));
            if mirror.values.borrow()[index] != value && mirror.is_held.get() {
                changed |= 1 << index;
                mirror.values.borrow_mut()[index].clone_from(&value);
                if field.audience != Audience::Owner || !self.is_predicted(mirror) {
                    self.set_property(mirror, index, value);
                }
            }
        }
        changed
    }

    /// A field that is no longer sent goes to zero.
    pub fn set_property(&self, mirror: &Mirror, index: usize, value: Option<Value>) {
        let Some(Scene { node, properties, .. }) = mirror.scene() else { return };
        let (Some(property), field_type) = (&properties[index], &mirror.archetype.fields[index].field_type) else {
            return;
        };
        if !property.is_node() {
            return property.write(&node, &value.unwrap_or_else(|| zero(field_type)), field_type, &References);
        }
        let target = match value {
            Some(Value::Optional(inner)) => inner.map(|inner| *inner),
            value => value,
        };
        let target = if let Some(Value::Reference(reference)) = target { self.resolve(reference) } else { None };
        let target = target.and_then(|handle| handle.bind().get_node());
        if node.get(&property.name) != target.to_variant() {
            property.set(&node, &target.to_variant());
        }
    }

    /// Where an entity is drawn. What hangs from the predicted one goes where that does.
    pub fn pose(&self, held: EntityRef<'_>) -> Option<Pose> {
        let (tick, predicted) = (self.render_tick.get(), self.predicted.borrow());
        let pose = held.drawn_pose(tick)?;
        let ahead = predicted.as_ref().and_then(|it| it.drawn.zip(line(held).find(|held| held.id() == it.mirror.id)));
        let Some((drawn, carrier)) = ahead else { return Some(pose) };
        Some(drawn.carry(space::relative(carrier.drawn_pose(tick)?, pose), 3))
    }

    fn draw(&self, mirror: &Mirror) -> Option<()> {
        let body = mirror.scene()?.body?;
        let (pose, is_flat, turns) = self.shown(|store| {
            let held = store.entity(mirror.id)?;
            Some((self.pose(held)?, is_flat(store), line(held).any(|it| it.table().info().facing.is_some())))
        })?;
        self.space.place(&body, pose.position, is_flat);
        turns.then(|| self.space.turn(&body, pose))
    }

    pub fn draw_all(&self) {
        let mirrors = Vec::from_iter(self.mirrors.borrow().values().map(|handle| handle.bind().mirror.clone()));
        for mirror in mirrors {
            let Some(Scene { properties, .. }) = mirror.scene() else { continue };
            self.draw(&mirror);
            self.show_fields(&mirror, mask(&mirror.archetype, |it, field| field.smooth && properties[it].is_some()));
            // A reference's target may have entered or left.
            for index in (0..properties.len()).filter(|&it| properties[it].as_ref().is_some_and(|it| it.is_node())) {
                let value = mirror.values.borrow()[index].clone();
                if value.is_some() {
                    self.set_property(&mirror, index, value);
                }
            }
        }
    }
}
