//! Which of a mesh's topics a shape needs, and whether a gateway has them all.

use super::Shape;
use crate::handles::RealmKey;
use crate::mesh::Topic;
use crate::metric::Bounds;
use crate::write::{RealmState, World};

impl RealmState {
    /// Visits the topics that make up what a shape covers, and `margin` cells around it.
    pub fn topics_of(&self, shape: &Shape, margin: i32, mut visit: impl FnMut(Topic)) {
        match shape {
            Shape::Nothing => {}
            Shape::World => visit(Topic::Space(self.space)),
            Shape::Sphere { .. } | Shape::Hull { .. } => {
                self.regions_around(shape.bounds(), margin).map(Topic::Region).for_each(&mut visit);
                self.regions_around(Bounds::around(shape.anchor(), 0), margin).map(Topic::Focus).for_each(visit);
            }
        }
    }
}

impl World {
    #[inline]
    pub fn is_shape_ready(&self, realm: Option<RealmKey>, shape: &Shape) -> bool {
        let mut is_ready = true;
        self.mirrored(realm).inspect(|realm| realm.topics_of(shape, 0, |topic| is_ready &= self.is_ready(topic)));
        is_ready
    }
}
