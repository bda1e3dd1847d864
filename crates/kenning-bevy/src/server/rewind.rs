//! The world as a session drew it, in Bevy's entities.

use bevy_ecs::prelude::Entity;
use kenning_core::Session;
use kenning_wire::typed::{Archetype, Field, FieldValue};

use super::{Host, Replicated};

/// The replicated entities of a session's realm at a past moment, as far as their archetypes ask for `rewind`.
#[derive(Clone, Copy, Debug)]
pub struct Rewound<'a> {
    host: &'a Host,
    rewound: kenning_core::Rewound<'a>,
}

/// An entity that a search of the [`Rewound`] has found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Which it is.
    pub entity: Entity,
    /// Where it was, on the realm's axes.
    pub position: [f64; 3],
    /// How far it was from the point, or how far the ray had gone when it met the ball.
    pub distance: f64,
}

impl Host {
    /// [`Server::rewind`](kenning_core::Server::rewind), for Bevy's entities. No component is changed.
    pub fn rewind(&self, session: Session, tick: f64) -> Rewound<'_> {
        Rewound { host: self, rewound: (**self).rewind(session, tick) }
    }
}

impl Rewound<'_> {
    /// The moment, after clamping.
    pub fn tick(&self) -> f64 {
        self.rewound.tick()
    }

    /// Where an entity was.
    pub fn position(&self, entity: &Replicated) -> Option<[f64; 3]> {
        self.rewound.position(entity.handle)
    }

    /// What a smooth field was. Other fields have no past.
    pub fn get<A: Archetype, T: FieldValue>(&self, entity: &Replicated, field: Field<A, T>) -> Option<T> {
        self.rewound.get(entity.handle, field)
    }

    /// Those that were within `radius` of a point, nearest first. The session's own entity is left out.
    pub fn near<T: Into<f64> + Copy, const N: usize>(&self, point: impl Into<[T; N]>, radius: f64) -> Vec<Hit> {
        self.translate(self.rewound.near(point, radius))
    }

    /// Those that a ray met within `length`, in that order, taking each for a ball of `radius`. The session's own entity
    /// is left out.
    pub fn along_ray<T: Into<f64> + Copy, const N: usize>(
        &self,
        origin: impl Into<[T; N]>,
        direction: impl Into<[T; N]>,
        length: f64,
        radius: f64,
    ) -> Vec<Hit> {
        self.translate(self.rewound.along_ray(origin, direction, length, radius))
    }

    fn translate(&self, hits: Vec<kenning_core::Hit>) -> Vec<Hit> {
        let translate = |kenning_core::Hit { entity, position, distance, .. }| {
            Some(Hit { entity: self.host.entity(entity.reference())?, position, distance })
        };
        hits.into_iter().filter_map(translate).collect()
    }
}
