//! The `rewind` op: the world as a session drew it.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use kenning_core::{Entity, Hit, Rewound};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::script::Application;
use crate::script::op::Point;
use crate::script::values::write_fields;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewind {
    pub session: String,
    tick: f64,
    tag: Option<u64>,
    ids: Option<Vec<String>>,
    near: Option<Point>,
    origin: Option<Point>,
    direction: Option<Point>,
    length: Option<f64>,
    radius: Option<f64>,
}

impl Rewind {
    pub fn answer(self, application: &Application) -> Result<Json> {
        let Self { session, tick, tag, ids, near, origin, direction, length, radius } = self;
        let has_past =
            application.server().catalog().archetypes.iter().any(|it| application.server().has_past(&it.name));
        ensure!(has_past, "no archetype has a past: declare one with `rewind = true`");
        for (key, number) in [("tick", Some(tick)), ("length", length), ("radius", radius)] {
            ensure!(number.is_none_or(|number| number >= 0.0), "`{key}` must be 0 or more");
        }
        let past = application.server().rewind(application.session_named(&session)?.session, tick);
        let describe_hit = |hit: Hit| describe(hit.entity, hit.position, Some(hit.distance), &past, application);
        let entities: Vec<Json> = match (ids, near, origin, direction, length, radius) {
            (Some(ids), None, None, None, None, None) => {
                let mut seen = HashSet::new();
                let entities = ids.iter().map(|id| Self::entity(id, application)).collect::<Result<Vec<_>>>()?;
                let entities = entities.into_iter().filter(|&entity| seen.insert(entity));
                entities.filter_map(|it| describe(it, past.position(it)?, None, &past, application)).collect()
            }
            (None, Some(point), None, None, None, Some(radius)) => {
                past.near(point.xyz, radius).into_iter().filter_map(describe_hit).collect()
            }
            (None, None, Some(origin), Some(direction), Some(length), Some(radius)) => {
                ensure!(direction.xyz != [0.0; 3], "`direction` must not be zero");
                past.along_ray(origin.xyz, direction.xyz, length, radius).into_iter().filter_map(describe_hit).collect()
            }
            _ => bail!("give `ids`, or `near` and `radius`, or `origin`, `direction`, `length` and `radius`"),
        };
        Ok(json!({ "type": "rewind", "session": session, "tag": tag, "tick": past.tick(), "entities": entities }))
    }

    fn entity(id: &str, application: &Application) -> Result<Entity> {
        let entity = application.entity(id)?;
        let archetype = application.server().archetype_of(entity).context("it is gone")?;
        ensure!(
            application.server().has_past(archetype),
            "entity {id:?} has no past: declare {archetype:?} with `rewind = true`"
        );
        Ok(entity)
    }
}

fn describe(
    entity: Entity,
    position: [f64; 3],
    distance: Option<f64>,
    past: &Rewound<'_>,
    application: &Application,
) -> Option<Json> {
    let (server, id) = (application.server(), application.entity_name(entity)?);
    let archetype = server.archetype_of(entity)?;
    let declared = &server.catalog().archetypes.iter().find(|declared| declared.name == archetype)?.fields;
    let fields = write_fields(declared, |index| past.value(entity, &declared[index].name), &|_| None);
    Some(json!({ "id": id, "pos": position, "fields": fields, "distance": distance }))
}
