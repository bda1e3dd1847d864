//! A session as JSON Lines.

use kenning_client::{Client, ClientEvent, DisconnectCause, EntityRef, Frame, LinkQuality, Owned, Store, Table};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::declare::Audience;
use kenning_wire::value::Reference;
use serde_json::{Value as Json, json};

use crate::script::op::Keys;
use crate::script::values::{on_axes, write_aggregate, write_fields, write_key, write_quality};

#[derive(Default)]
pub struct Lines {
    /// As last printed.
    quality: Option<LinkQuality>,
}

impl Lines {
    /// The line for an event, if it has one. It depends only on what the server sent, so a replay gives the same.
    pub fn describe(&mut self, event: &ClientEvent, client: &Client) -> Option<Json> {
        let mut line = describe(event, client.store())?;
        if matches!(event, ClientEvent::Frame(_)) && self.quality != client.link_quality() {
            self.quality = client.link_quality();
            line["link_quality"] = write_quality(self.quality).into();
        }
        Some(line)
    }
}

fn describe(event: &ClientEvent, store: &Store) -> Option<Json> {
    Some(match event {
        ClientEvent::Welcomed { .. } => json!({ "type": "welcome", "tick_hz": store.catalog().tick_hz }),
        ClientEvent::Frame(frame) => describe_frame(frame, store),
        ClientEvent::Event(event) => {
            let fields = write_fields(&event.info().fields, |index| event.value(index), &|it| name(store, it));
            json!({ "type": "event", "tick": store.tick(), "event": event.name(), "fields": fields })
        }
        ClientEvent::EventsLost { count, .. } => json!({ "type": "events_lost", "tick": store.tick(), "count": count }),
        ClientEvent::Disconnected { cause: DisconnectCause::Closed { reason, code, explanation, .. }, .. } => {
            json!({ "type": "closed", "reason": reason.to_string(), "code": code, "explanation": explanation })
        }
        _ => return None,
    })
}

fn describe_frame<'a>(frame: &Frame, store: &'a Store) -> Json {
    let listed = |list: fn(Table<'a>) -> &'a [u32]| store.tables().flat_map(list).copied();
    let changed = |list| listed(list).filter_map(|id| store.entity(id)).map(|it| change(it, store)).collect::<Json>();
    let (catalog, aggregate, fog) = (store.catalog(), store.aggregate(), store.fog());
    let mut line = json!({
        "type": "frame",
        "tick": frame.tick,
        "bytes": frame.bytes,
        "reset": frame.reset,
        "complete": store.complete(),
        "held": store.len(),
        "left": listed(Table::left).collect::<Json>(),
        "entered": changed(Table::entered),
        "updated": changed(Table::updated),
    });
    if frame.reset {
        line["profile"] = json!(store.view().profile.and_then(|profile| catalog.profiles.get(profile)));
        line["realm"] = json!(store.realm().map(|realm| {
            let kind = realm.kind.and_then(|kind| catalog.realm_kinds.get(kind));
            json!({ "id": realm.id, "kind": kind, "tag": realm.tag })
        }));
    }
    if let Some(first) = store.owned().first() {
        line["own"] = own(first, store);
    }
    if store.owned().len() > 1 {
        line["owned"] = store.owned().iter().map(|owned| own(owned, store)).collect();
    }
    if fog.changed() && fog.size() != [0; 2] {
        line["fog"] = json!({ "tile": fog.tile_side(), "size": fog.size(), "lit_count": fog.lit().count() });
    }
    for (index, set) in catalog.sets.iter().enumerate() {
        if let Some(groups) = store.groups(index).filter(|groups| !groups.changes().is_empty()) {
            line["groups"][&set.name] = groups.complete().map(|key| write_key(set, key)).collect();
        }
    }
    if aggregate.changed() && aggregate.axes() > 0 {
        line["aggregate"] = write_aggregate(store).into();
    }
    line
}

/// What the last frame said of an entity.
fn change(entity: EntityRef<'_>, store: &Store) -> Json {
    let mut change = json!({ "id": entity.id(), "archetype": entity.table().name() });
    if let Some((realm, point)) = store.realm().zip(entity.position(store.tick() as f64)).filter(|_| entity.moved()) {
        change["pos"] = on_axes(&point, realm.axes).into();
        if let Some(offset) = entity.offset(store.tick() as f64) {
            change["offset"] = on_axes(&offset, realm.axes).into();
        }
        if let Some(velocity) = entity.velocity().filter(|&velocity| velocity != [0.0; 3]) {
            change["velocity"] = on_axes(&velocity, realm.axes).into();
        }
    }
    if entity.parent_changed() {
        change["parent"] = json!(entity.parent().map(EntityRef::id));
    }
    change["fields"] = fields(entity, store, |index| entity.changed(index)).into();
    let is_cleared = |&(index, field): &(usize, &FieldInfo)| {
        field.audience == Audience::Team && entity.changed(index) && entity.team_column(index).is_none()
    };
    let cleared = entity.table().info().fields.iter().enumerate().filter(is_cleared);
    let cleared: Vec<_> = cleared.map(|(_, field)| &field.name).collect();
    if !cleared.is_empty() {
        change["cleared"] = json!(cleared);
    }
    change
}

fn fields(entity: EntityRef<'_>, store: &Store, is_wanted: impl Fn(usize) -> bool) -> Keys {
    let value_of = |index| is_wanted(index).then(|| entity.value(index)).flatten();
    write_fields(&entity.table().info().fields, value_of, &|reference| name(store, reference))
}

/// An entity that the session controls.
pub fn own(owned: &Owned, store: &Store) -> Json {
    let fields = write_fields(&owned.info().fields, |index| owned.value(index), &|reference| name(store, reference));
    json!({ "id": owned.id(), "archetype": owned.info().name, "fields": fields })
}

pub fn name(store: &Store, reference: Reference) -> Option<String> {
    store.resolve(reference).map(|entity| format!("#{}", entity.id()))
}
