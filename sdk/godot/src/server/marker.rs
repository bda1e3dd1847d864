//! The node that marks its parent as an entity.

use godot::classes::notify::NodeNotification;
use godot::prelude::*;

use super::world::World;
use super::{KenningServer, SERVERS};
use crate::{client, nodes};

const MARKERS: &str = "_kenning_entities";

/// Replicates its parent, while that is in the tree.
///
/// In each tick the server reads the parent's global position and rotation, and its properties that have the names of
/// fields. One that is below another replicated node is attached to it.
///
/// Its server is the nearest [KenningServer] whose parent is above it. It does nothing without one, or in a scene that
/// a [KenningClient] spawned. So one scene can serve both ends.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KenningEntity {
    /// The name of its archetype in the world file.
    #[export]
    pub(super) archetype: GString,
    /// The name of the realm that it is in. Empty is the first. An attached entity is in its parent's.
    #[export]
    pub(super) realm: GString,
    /// The number of the world that replicates it, or 0.
    pub(super) world: u64,
    base: Base<Node>,
}

#[godot_api]
impl INode for KenningEntity {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::ENTER_TREE && !nodes::is_in_editor() {
            self.base_mut().add_to_group(MARKERS);
            let world = server_for(&self.to_gd().upcast()).and_then(|server| server.bind().loaded());
            self.join(world.as_deref());
        }
    }

    #[func(gd_self)]
    fn on_set(this: Gd<Self>, _property: StringName, _value: Variant) -> bool {
        nodes::refresh_warnings(this.upcast());
        false
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let warning = "Set `archetype` to the name of one in the world file.";
        self.archetype.is_empty().then(|| GString::from(warning)).into_iter().collect()
    }
}

impl KenningEntity {
    fn join(&mut self, world: Option<&World>) {
        self.world = world.map_or(0, |world| world.number);
        if let Some((world, node)) = world.zip(self.base().get_parent()) {
            world.replicas.add(node, self.to_gd());
        }
    }
}

fn server_for(marker: &Gd<Node>) -> Option<Gd<KenningServer>> {
    let servers = marker.get_tree().get_nodes_in_group(SERVERS);
    if servers.is_empty() || client::KenningMirror::of(Some(marker.clone())).is_some() {
        return None;
    }
    let below = |ancestor| servers.iter_shared().find(|server| server.get_parent().as_ref() == Some(&ancestor));
    nodes::line(marker).find_map(below)?.try_cast().ok()
}

/// Gives a world the nodes that were in the tree before it.
pub fn enrol_all(server: &Gd<KenningServer>, world: &World) {
    let markers = server.get_tree_or_null().map(|tree| tree.get_nodes_in_group(MARKERS)).unwrap_or_default();
    for marker in markers.iter_shared().filter(|marker| server_for(marker).as_ref() == Some(server)) {
        if let Ok(mut marker) = marker.try_cast::<KenningEntity>() {
            marker.bind_mut().join(Some(world));
        }
    }
}
