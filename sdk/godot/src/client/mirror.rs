//! An entity that a client holds.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use godot::prelude::*;
use kenning::catalog::ArchetypeInfo;
use kenning::{Audience, Reference, Value};
use kenning_client::{EntityRef, Owned, Store};

use super::link::{Link, References};
use crate::failure::{Outcome, missing};
use crate::properties::Properties;
use crate::space::Body;
use crate::{nodes, values};

/// The metadata by which a scene's root knows its entity.
pub const META: &str = "_kenning_mirror";

pub struct Mirror {
    pub id: u32,
    pub reference: Option<Reference>,
    pub archetype: Rc<ArchetypeInfo>,
    pub is_held: Cell<bool>,
    pub is_controlled: Cell<bool>,
    pub scene: RefCell<Option<Scene>>,
    /// Each field as scripts last saw it.
    pub values: RefCell<Vec<Option<Value>>>,
}

#[derive(Clone)]
pub struct Scene {
    pub node: Gd<Node>,
    pub body: Option<Body>,
    pub properties: Properties,
}

impl Mirror {
    /// Unless the game has freed or released it.
    pub fn scene(&self) -> Option<Scene> {
        self.scene.borrow().as_ref().filter(|scene| scene.node.is_instance_valid()).cloned()
    }

    pub fn take_node(&self) -> Option<Gd<Node>> {
        self.scene.take().map(|scene| scene.node).filter(Gd::is_instance_valid)
    }

    pub fn free_node(&self) {
        if let Some(mut node) = self.take_node() {
            node.queue_free();
        }
    }
}

pub fn owned(store: &Store, id: u32) -> Option<&Owned> {
    store.owned().iter().find(|owned| owned.id() == Some(id))
}

/// A field as it is drawn, or `None` while it is not sent to this client.
pub fn field_value(store: &Store, held: EntityRef<'_>, index: usize, tick: f64) -> Option<Value> {
    match held.table().info().fields.get(index)? {
        field if field.audience == Audience::Owner => owned(store, held.id())?.value(index),
        field if field.smooth => held.drawn_value(index, tick),
        _ => held.value(index),
    }
}

/// An entity that a client holds, as it is drawn.
///
/// It stands for one visit. An entity that leaves and enters again has another.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KenningMirror {
    /// The name of its archetype.
    #[var(no_set)]
    archetype: GString,
    /// Its network id, which another entity may have once it has left.
    #[var(no_set)]
    id: i64,
    /// What names it in a `ref` field, for ever. It is 0 if no declared reference can name its archetype.
    #[var(no_set)]
    reference: i64,
    /// The root of its scene, or null if it has none.
    #[var(get, no_set)]
    node: PhantomVar<Option<Gd<Node>>>,
    pub(super) mirror: Rc<Mirror>,
    link: Weak<Link>,
}

#[godot_api]
impl KenningMirror {
    /// The entity whose scene a node is part of, or null. So it is null on a server. It works in `_ready`.
    #[func]
    pub fn of(node: Option<Gd<Node>>) -> Option<Gd<Self>> {
        nodes::line(&node?).find(|node| node.has_meta(META))?.get_meta(META).try_to().ok()
    }

    #[func]
    pub fn get_node(&self) -> Option<Gd<Node>> {
        self.mirror.scene().map(|scene| scene.node)
    }

    /// Leaves its scene to you, to move and to free. Call it as the entity leaves, to play a death.
    #[func]
    fn release_node(&self) -> Option<Gd<Node>> {
        self.mirror.take_node()
    }

    /// Whether it has not left yet.
    #[func]
    fn is_held(&self) -> bool {
        self.mirror.is_held.get()
    }

    /// Whether this client's session controls it.
    #[func]
    fn is_controlled(&self) -> bool {
        self.mirror.is_controlled.get()
    }

    /// A field, or null while it is not sent to this client. Once the entity has left, it is the last that was seen.
    #[func]
    fn get_value(&self, field: GString) -> Outcome<Variant> {
        let (mirror, name) = (&self.mirror, field.to_string());
        let field = values::find(&mirror.archetype.fields, &name).map_err(|it| it.about(&mirror.archetype.name))?;
        let index = mirror.archetype.fields.iter().take_while(|field| field.name != name).count();
        let drawn =
            |link: &Link, store: &Store, held: EntityRef<'_>| field_value(store, held, index, link.render_tick.get());
        let value = self.read(drawn).unwrap_or_else(|_| mirror.values.borrow()[index].clone());
        Ok(value.map(|value| values::to_variant(&value, &field.field_type, &References)).unwrap_or_default())
    }

    /// Where it is drawn, or null if it has no position.
    #[func]
    fn get_position(&self) -> Outcome<Variant> {
        self.read(|link, _, held| link.pose(held).map(|pose| link.space.vector(pose.position)).unwrap_or_default())
    }

    /// Its drawn position and facing, as a transform, or null if it has no position.
    #[func]
    fn get_pose(&self) -> Outcome<Variant> {
        self.read(|link, _, held| link.pose(held).map(|pose| link.space.transform(pose)).unwrap_or_default())
    }

    /// The velocity that the server last gave it, or null if it has no position.
    #[func]
    fn get_velocity(&self) -> Outcome<Variant> {
        self.read(|link, _, held| held.velocity().map(|velocity| link.space.vector(velocity)).unwrap_or_default())
    }

    /// The entity that it is attached to, or null.
    #[func]
    fn get_parent(&self) -> Option<Gd<Self>> {
        self.read(|link, _, held| link.handle_of(held.parent()?.id())).ok()?
    }

    /// The entities that are attached to it directly.
    #[func]
    fn get_children(&self) -> Array<Gd<Self>> {
        self.read(|link, _, held| held.children().filter_map(|it| link.handle_of(it.id())).collect())
            .unwrap_or_default()
    }
}

impl KenningMirror {
    pub(super) fn new(link: &Rc<Link>, held: EntityRef<'_>) -> Gd<Self> {
        let archetype = link.kinds.archetype(held.table());
        Gd::from_object(Self {
            archetype: values::text(&archetype.name),
            id: held.id().into(),
            reference: held.reference().unwrap_or_default().serial().cast_signed(),
            node: PhantomVar::default(),
            link: Rc::downgrade(link),
            mirror: Rc::new(Mirror {
                id: held.id(),
                reference: held.reference(),
                is_held: Cell::new(true),
                is_controlled: Cell::default(),
                scene: RefCell::default(),
                values: RefCell::new(vec![None; archetype.fields.len()]),
                archetype,
            }),
        })
    }

    fn read<T>(&self, read: impl FnOnce(&Link, &Store, EntityRef<'_>) -> T) -> Outcome<T> {
        let link = self.link.upgrade().filter(|_| self.is_held());
        let found = link.and_then(|link| link.shown(|store| Some(read(&link, store, store.entity(self.mirror.id)?))));
        found.ok_or_else(|| missing(format_args!("the {} has left", self.archetype)))
    }
}
