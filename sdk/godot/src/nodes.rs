//! What Kenning's nodes have in common.

use godot::classes::Engine;
use godot::prelude::*;

pub fn is_in_editor() -> bool {
    Engine::singleton().is_editor_hint()
}

/// Has the editor ask for a node's warnings again, once the property that is being set has been.
pub fn refresh_warnings(mut node: Gd<Node>) {
    if is_in_editor() {
        node.call_deferred("update_configuration_warnings", &[]);
    }
}

/// A node, and then its ancestors.
pub fn line(node: &Gd<Node>) -> impl Iterator<Item = Gd<Node>> + use<> {
    std::iter::successors(Some(node.clone()), |node| node.get_parent())
}

pub fn describe(node: &Gd<Node>) -> String {
    if node.is_inside_tree() { node.get_path().to_string() } else { node.get_name().to_string() }
}

/// Emits a signal, unless an earlier handler has freed the node.
pub fn emit<T: Inherits<Object>>(node: &Gd<T>, signal: &str, arguments: &[Variant]) {
    if node.is_instance_valid() {
        node.clone().upcast().emit_signal(signal, arguments);
    }
}

/// A function of a node's that a signal calls until this is dropped.
///
/// Unlike a virtual method, a script that extends the node does not replace it. Unlike a notification, it leaves the node
/// unbound, so that scripts can free it meanwhile. The tree's signals also go on while it is paused.
pub struct Hook(Signal, Callable);

impl Hook {
    pub fn new<T: GodotClass>(source: &Gd<impl Inherits<Object>>, signal: &str, node: Gd<T>, run: fn(Gd<T>)) -> Self {
        let mut source: Gd<Object> = source.clone().upcast();
        let callable = Callable::from_linked_fn(signal.to_owned(), &node.clone(), move |_| run(node.clone()));
        source.connect(signal, &callable);
        Self(Signal::from_object_signal(&source, signal), callable)
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        if self.0.object().is_some() && self.0.is_connected(&self.1) {
            self.0.disconnect(&self.1);
        }
    }
}
