//! The entities that follow nodes.
//!
//! One is spawned when it is first named or at the next tick, so a script can place its node after adding it. It is
//! despawned at the first tick that finds the node out of the tree, so `reparent` keeps it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use godot::prelude::*;
use kenning::catalog::ArchetypeInfo;
use kenning::{Entity, PositionKind, RealmId, Value};
use kenning_client::Pose;
use kenning_wire::pose::Facing;

use super::marker::KenningEntity;
use super::world::World;
use crate::failure::{Outcome, invalid, missing};
use crate::properties::{Properties, PropertyCache};
use crate::space::{self, Body, ORIGIN};
use crate::{nodes, values};

/// In metres. Global transforms are rounded, so the offset of a child that stands on a mover wavers by less than this.
const LEAST_CHANGE_OF_OFFSET: f64 = 0.001;
/// The place among a replica's faults of those that are no field's.
const PLACING: usize = 64;

#[derive(Default)]
pub struct Replicas {
    by_node: RefCell<BTreeMap<InstanceId, Rc<Replica>>>,
    nodes: RefCell<HashMap<Entity, Gd<Node>>>,
    properties: PropertyCache,
}

struct Replica {
    node: Gd<Node>,
    marker: RefCell<Gd<KenningEntity>>,
    spawned: RefCell<Option<Rc<Spawned>>>,
    /// A bit for each fault that has been reported and has not passed, so that none is printed in every tick.
    faults: Cell<u128>,
}

/// What was last written.
struct Spawned {
    entity: Entity,
    archetype: GString,
    place: Cell<Option<Place>>,
    properties: RefCell<Option<Properties>>,
    values: RefCell<Vec<Option<Value>>>,
}

#[derive(Clone, Copy)]
struct Place {
    within: Within,
    /// Its offset and its own facing, if it has a parent.
    pose: Pose,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Realm(RealmId),
    Parent(Entity),
}

impl Replicas {
    pub fn add(&self, node: Gd<Node>, marker: Gd<KenningEntity>) {
        let mut by_node = self.by_node.borrow_mut();
        let (id, first) = (node.instance_id(), RefCell::new(marker.clone()));
        let new = || Rc::new(Replica { node, marker: first, spawned: RefCell::default(), faults: Cell::default() });
        by_node.entry(id).or_insert_with(new).marker.replace(marker);
    }

    pub fn node(&self, entity: Entity) -> Option<Gd<Node>> {
        self.nodes.borrow().get(&entity).filter(|node| node.is_instance_valid()).cloned()
    }
}

/// Whether an object is freed, or is a node that is out of the tree.
pub fn has_gone(object: &Variant) -> bool {
    object.try_to::<Gd<Object>>().is_err() || object.try_to::<Gd<Node>>().is_ok_and(|node| !node.is_inside_tree())
}

fn find(world: &World, node: &Gd<Node>) -> Option<Rc<Replica>> {
    world.replicas.by_node.borrow().get(&node.instance_id()).filter(|replica| replica.is_present(world)).cloned()
}

pub fn entity_of(world: &World, node: &Gd<Node>) -> Outcome<Entity> {
    let advice = "give it a KenningEntity, and add it to the tree below the server's parent";
    let replica = find(world, node).ok_or_else(|| missing(format_args!("{node} is not replicated: {advice}")))?;
    replica.spawn(world).map(|spawned| spawned.entity).map_err(|failure| failure.about(nodes::describe(node)))
}

pub fn is_replicated(world: &World, node: &Gd<Node>) -> bool {
    find(world, node).is_some()
}

/// Moves a node to the point, or the offset, to which its entity has just been sent.
pub fn follow(world: &World, entity: Entity, point: [f64; 3]) {
    let Some(replica) = world.replicas.node(entity).and_then(|node| find(world, &node)) else { return };
    replica.note_realm(world, entity);
    let outer = replica.parent(world).and_then(|parent| parent.pose(world).ok()).unwrap_or(ORIGIN);
    replica.node.clone().set("global_position", &world.space.vector(outer.place(point)));
}

/// Refuses a write to a field that a node decides, after which the two would differ.
pub fn require_unbound(world: &World, entity: Entity, values: &[(&str, Value)]) -> Outcome {
    let Some(node) = world.replicas.node(entity) else { return Ok(()) };
    let archetype = world.archetype_of(entity)?;
    let properties = world.replicas.properties.of(&node, archetype);
    let is_bound = |index: usize| properties[index].is_some() || archetype.facing == Some(index);
    let mut bound = archetype.fields.iter().enumerate().filter(|(index, _)| is_bound(*index)).map(|(_, it)| &it.name);
    match bound.find(|field| values.iter().any(|(name, _)| name == field)) {
        Some(field) => Err(invalid(format_args!("{field:?} follows the node {node}: set it there"))),
        None => Ok(()),
    }
}

/// Writes what has changed in every node. Getters may run.
pub fn write_all(world: &World) {
    let all = Vec::from_iter(world.replicas.by_node.borrow().values().cloned());
    for replica in all.iter().take_while(|_| !world.is_ending.get()) {
        if replica.is_present(world) && !replica.node.is_queued_for_deletion() {
            let placed = replica.spawn(world).and_then(|spawned| replica.write_place(world, &spawned));
            replica.note(PLACING, placed);
            replica.write_fields(world);
        }
    }
    // Last, since a reference to one of these would spawn it again.
    world.replicas.by_node.borrow_mut().retain(|_, replica| {
        let stays = replica.is_present(world) && !replica.node.is_queued_for_deletion();
        if !stays {
            replica.despawn(world);
        }
        stays
    });
}

impl Replica {
    fn is_present(&self, world: &World) -> bool {
        let marker = self.marker.borrow();
        marker.is_instance_valid()
            && marker.is_inside_tree()
            && marker.bind().world == world.number
            && marker.get_parent().is_some_and(|parent| parent.instance_id() == self.node.instance_id_unchecked())
    }

    fn archetype<'a>(&self, world: &'a World) -> Outcome<&'a ArchetypeInfo> {
        world.archetype(&self.marker.borrow().bind().archetype.to_string())
    }

    fn has_position(&self, world: &World) -> bool {
        self.archetype(world).is_ok_and(|archetype| archetype.position != PositionKind::None)
    }

    fn parent(&self, world: &World) -> Option<Rc<Self>> {
        nodes::line(&self.node).skip(1).filter_map(|node| find(world, &node)).find(|it| it.has_position(world))
    }

    fn body(&self, world: &World) -> Outcome<Body> {
        let body = world.space.body(&self.node)?;
        body.ok_or_else(|| invalid("its archetype has a position, so it must be a Node2D or a Node3D"))
    }

    /// Its node's pose within `outer`, with as much of the rotation as its facing can tell.
    fn pose_in(&self, world: &World, outer: Pose) -> Outcome<Pose> {
        let (archetype, pose) = (self.archetype(world)?, world.space.global_pose(&self.body(world)?));
        let pose = if outer == ORIGIN { pose } else { space::relative(outer, pose) };
        let rotation = match facing(archetype) {
            Some(Facing::Quaternion) => pose.rotation,
            Some(Facing::Angle) => space::turn(space::angle(pose)),
            None => Pose::UNTURNED,
        };
        Ok(Pose { rotation, ..pose })
    }

    /// As clients work it out.
    fn pose(&self, world: &World) -> Outcome<Pose> {
        let outer = self.parent(world).map_or(Ok(ORIGIN), |parent| parent.pose(world))?;
        Ok(outer.carry(self.pose_in(world, outer)?, 3))
    }

    fn place(&self, world: &World) -> Outcome<Place> {
        let (within, outer) = match self.parent(world) {
            Some(parent) => (Within::Parent(parent.spawn(world)?.entity), parent.pose(world)?),
            None => (Within::Realm(world.realm(&self.marker.borrow().bind().realm)?), ORIGIN),
        };
        Ok(Place { within, pose: self.pose_in(world, outer)? })
    }

    /// Unless that has been done. No script runs, so its fields wait for the tick.
    fn spawn(&self, world: &World) -> Outcome<Rc<Spawned>> {
        let (archetype, old) = (self.marker.borrow().bind().archetype.clone(), self.spawned.borrow().clone());
        if let Some(old) = old.filter(|old| old.archetype == archetype && world.engine().is_alive(old.entity)) {
            return Ok(old);
        }
        self.despawn(world);
        let info = self.archetype(world)?;
        let place = self.has_position(world).then(|| self.place(world)).transpose()?;
        let entity = match place.map(|place| (place.within, place.pose.position)) {
            Some((Within::Parent(parent), at)) => world.engine().spawn_child_values(&info.name, parent, at, &[]),
            Some((Within::Realm(realm), at)) => world.engine().spawn_values(&info.name, Some((realm, at)), &[]),
            None => world.engine().spawn_values(&info.name, None, &[]),
        }?;
        world.replicas.nodes.borrow_mut().insert(entity, self.node.clone());
        let (place, values) = (Cell::new(place), RefCell::new(vec![None; info.fields.len()]));
        let spawned = Rc::new(Spawned { entity, archetype, place, properties: RefCell::default(), values });
        self.spawned.replace(Some(spawned.clone()));
        Ok(spawned)
    }

    fn despawn(&self, world: &World) {
        if let Some(spawned) = self.spawned.take() {
            world.replicas.nodes.borrow_mut().remove(&spawned.entity);
            // It may have gone with its realm.
            _ = world.engine().despawn(spawned.entity);
        }
    }

    /// Has its marker name the realm that its entity is in.
    fn note_realm(&self, world: &World, entity: Entity) {
        let realm = world.engine().position(entity).map(|(realm, _)| realm);
        self.marker.borrow_mut().bind_mut().realm = world.realm_name(realm);
    }

    fn write_place(&self, world: &World, spawned: &Spawned) -> Outcome {
        let Some(old) = spawned.place.get() else { return Ok(()) };
        let (entity, mut new) = (spawned.entity, self.place(world)?);
        if let Within::Parent(parent) = new.within {
            // So that it stays there when it steps off.
            self.note_realm(world, parent);
        }
        let (point, mut engine) = (new.pose.position, world.engine());
        let least = if let Within::Parent(_) = new.within { LEAST_CHANGE_OF_OFFSET } else { 0.0 };
        let is_still = (0..3).all(|axis| (point[axis] - old.pose.position[axis]).abs() <= least);
        match new.within {
            within if within == old.within && is_still => new.pose.position = old.pose.position,
            within if within == old.within => engine.set_position(entity, point)?,
            Within::Parent(parent) => engine.attach(entity, parent, point)?,
            Within::Realm(realm) => {
                if engine.parent(entity).is_some() {
                    engine.detach(entity)?;
                }
                match engine.position(entity).is_some_and(|(now, _)| now == realm) {
                    true => engine.set_position(entity, point)?,
                    false => engine.move_to_realm(entity, realm, point)?,
                }
            }
        }
        spawned.place.set(Some(new));
        Ok(())
    }

    fn write_fields(&self, world: &World) {
        let Some(spawned) = self.spawned.borrow().clone() else { return };
        let Ok(archetype) = world.archetype_of(spawned.entity) else { return };
        let known = spawned.properties.borrow().clone();
        let properties = known.unwrap_or_else(|| world.replicas.properties.of(&self.node, archetype));
        spawned.properties.replace(Some(properties.clone()));
        for (index, (field, property)) in archetype.fields.iter().zip(&*properties).enumerate() {
            let value = match (spawned.place.get().filter(|_| archetype.facing == Some(index)), property) {
                (Some(Place { pose, .. }), _) if facing(archetype) == Some(Facing::Angle) => {
                    Ok(Value::Float(space::angle(pose)))
                }
                (Some(Place { pose, .. }), _) => Ok(Value::Quat(pose.rotation)),
                (None, Some(property)) if self.node.is_instance_valid() => {
                    let value = values::to_value(&self.node.get(&property.name), &field.field_type, world);
                    value.map_err(|failure| failure.about(format_args!("{:?}", field.name)))
                }
                _ => continue,
            };
            let write = |value: Value| {
                if spawned.values.borrow()[index].as_ref() != Some(&value) {
                    world.engine().set_values(spawned.entity, &[(&field.name, value.clone())])?;
                    spawned.values.borrow_mut()[index] = Some(value);
                }
                Ok(())
            };
            self.note(index, value.and_then(write));
        }
    }

    fn note(&self, fault: usize, outcome: Outcome) {
        let before = self.faults.replace(self.faults.get() & !(1 << fault) | u128::from(outcome.is_err()) << fault);
        if let Err(failure) = outcome
            && before >> fault & 1 == 0
            && self.node.is_instance_valid()
        {
            failure.about(nodes::describe(&self.node)).report();
        }
    }
}

fn facing(archetype: &ArchetypeInfo) -> Option<Facing> {
    Facing::of(&archetype.fields[archetype.facing?].field_type)
}
