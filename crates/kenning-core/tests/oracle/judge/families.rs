//! Each child's parent, and where that puts it.

use std::array::from_fn;

use kenning_client::EntityRef;
use kenning_wire::value::Value;

use super::Scene;
use crate::families::{line, turned};
use crate::space::{length, minus};
use crate::verdict::{Checked, Tally, ensure};

/// No band, skip or loss may delay a change of parent.
pub(super) fn check(scene: &Scene<'_>, is_troubled: bool, tally: &mut Tally) -> Checked {
    for (uid, &entity) in &scene.entities {
        let thing = &scene.things[uid];
        let parent = thing.parent.map(|(parent, _)| scene.entities.get(&parent).map(|it| it.id()));
        ensure!(parent == entity.parent().map(|it| Some(it.id())), "{entity:?} is on {:?}: {thing:?}", entity.parent());
        if scene.has_frame && entity.parent_changed() && !scene.has_entered(entity) {
            tally.note(if is_troubled { "parents changed under loss" } else { "parents changed in view" });
        }
        tally.note_if(line(scene.things, thing).count() > 4, "children 4 deep");
        let Some((parent, offset)) = entity.parent().zip(entity.offset(scene.tick as f64)) else { continue };
        let yaw = |it: EntityRef<'_>| if let Some(Value::Float(yaw)) = it.value("yaw") { yaw } else { 0.0 };
        let way = turned(offset, std::iter::successors(Some(parent), |it| it.parent()).map(yaw).sum());
        let [from, to] = [parent, entity].map(|it| it.position(scene.tick as f64).unwrap());
        ensure!(
            length(minus(to, from_fn(|axis| from[axis] + way[axis]))) < 1e-9,
            "{entity:?} slides against its parent"
        );
    }
    Ok(())
}
