//! A client's store, frames and catalog as lines of output.

use kenning_client::{EntityRef, Frame, LinkQuality, Observer, ReceivedEvent, Store};
use kenning_wire::catalog::{Catalog, FieldInfo, SetInfo};
use kenning_wire::field_type::{FieldType, required};
use kenning_wire::value::{Reference, Value};

use super::spelling::{self, join, reals, roughly};

fn line(head: String, rest: impl IntoIterator<Item = String>) -> String {
    join(std::iter::once(head).chain(rest), " ")
}

fn or_absent(word: Option<impl ToString>) -> String {
    word.map_or("-".into(), |word| word.to_string())
}

fn point(store: &Store, point: Option<[f64; 3]>) -> String {
    or_absent(point.zip(store.realm()).map(|(point, realm)| reals(&point[..realm.axes.into()])))
}

fn own_point(store: &Store, entity: EntityRef<'_>, tick: f64) -> String {
    point(store, entity.offset(tick).or(entity.position(tick)))
}

fn can_turn(entity: EntityRef<'_>) -> bool {
    entity.parent().is_some() || entity.table().info().facing.is_some()
}

fn rotation(numbers: [f64; 4]) -> String {
    let sign = numbers.iter().rfind(|number| number.abs() > 0.001).map_or(1.0, |number| number.signum());
    roughly(&numbers.map(|number| sign * number))
}

fn key(set: &SetInfo, key: u64) -> String {
    if set.signed { (key as i64).to_string() } else { key.to_string() }
}

fn values(fields: &[FieldInfo], value: impl Fn(usize) -> Option<Value>) -> Vec<String> {
    let named = |(index, field): (_, &FieldInfo)| Some(format!("{}={}", field.name, spelling::value(&value(index)?)));
    fields.iter().enumerate().filter_map(named).collect()
}

fn items(head: &str, fields: &[FieldInfo], changed: impl Fn(usize) -> Vec<Value>) -> Vec<String> {
    let of_field = |(index, field): (_, &FieldInfo)| {
        let word = |item: &Value| match (item, required(&field.field_type)) {
            (Value::String(member), FieldType::Struct(_)) => member.clone(),
            _ => spelling::value(item),
        };
        let items = changed(index);
        (!items.is_empty()).then(|| line(format!("{head} {}", field.name), items.iter().map(word)))
    };
    fields.iter().enumerate().filter_map(of_field).collect()
}

fn by_id(store: &Store) -> Vec<EntityRef<'_>> {
    let mut entities: Vec<_> = store.entities().collect();
    entities.sort_by_key(|entity| entity.id());
    entities
}

pub fn frame(frame: Frame, store: &Store, has_items: bool) -> Vec<String> {
    let mut lines = vec![format!("frame {}{}", frame.tick, if frame.reset { " reset" } else { "" })];
    for table in store.tables() {
        for (list, ids) in [("entered", table.entered()), ("updated", table.updated()), ("left", table.left())] {
            lines.extend((!ids.is_empty()).then(|| format!("{list} {} {}", table.name(), join(ids, " "))));
        }
    }
    if has_items {
        for entity in by_id(store) {
            let head = format!("items {}", entity.id());
            lines.extend(items(&head, &entity.table().info().fields, |field| entity.changed_items(field).collect()));
        }
        for owned in store.owned() {
            let head = format!("owned-items {}", owned.reference().serial());
            lines.extend(items(&head, &owned.info().fields, |field| owned.changed_items(field).collect()));
        }
    }
    for (index, set) in store.catalog().sets.iter().enumerate() {
        for change in store.groups(index).unwrap().changes() {
            let kind = format!("{:?}", change.kind).to_lowercase();
            lines.push(format!("group {} {kind} {}", set.name, key(set, change.key)));
        }
    }
    lines
}

pub fn event(event: &ReceivedEvent) -> String {
    line(format!("event {}", event.name()), event.values().map(|value| spelling::value(&value)))
}

pub fn store(store: &Store, lost: u64) -> Vec<String> {
    let catalog = store.catalog();
    let sets = || catalog.sets.iter().enumerate().map(|(index, set)| (set, store.groups(index).unwrap()));
    let repeats: u64 = sets().map(|(_, groups)| groups.repeated_completions()).sum();
    let (tick, complete, applied) = (store.tick(), u8::from(store.complete()), store.last_applied());
    let mut lines =
        vec![format!("store tick={tick} complete={complete} applied={applied} lost={lost} repeats={repeats}")];
    if let Some(realm) = store.realm() {
        let kind = or_absent(realm.kind.map(|kind| &catalog.realm_kinds[kind]));
        let [min, max] = [realm.min, realm.max].map(|corner| point(store, Some(corner)));
        lines.push(format!(
            "realm {} {kind} {} {} {min} {max} {}",
            realm.id,
            realm.tag,
            realm.bits,
            reals(&[realm.cell])
        ));
    }
    lines.extend((tick != 0).then(|| view(store)));
    for entity in by_id(store) {
        let (info, serial) = (entity.table().info(), entity.reference().unwrap_or_default().serial());
        let head = format!("entity {} {} {serial} {}", entity.id(), info.name, own_point(store, entity, tick as f64));
        lines.push(line(head, values(&info.fields, |field| entity.value(field))));
        if let Some(pose) = entity.pose(tick as f64).filter(|_| can_turn(entity)) {
            let (parent, velocity) = (or_absent(entity.parent().map(EntityRef::id)), entity.velocity().unwrap());
            let numbers = [roughly(&pose.position), rotation(pose.rotation), roughly(&velocity)];
            lines.push(line(format!("pose {} {parent}", entity.id()), numbers));
        }
    }
    for owned in store.owned() {
        let (info, serial) = (owned.info(), owned.reference().serial());
        let head = format!("owned {serial} {} {} {}", info.name, or_absent(owned.id()), point(store, owned.position()));
        lines.push(line(head, values(&info.fields, |field| owned.value(field))));
        lines.extend(
            owned.parent().map(|parent| format!("owned-parent {serial} {parent} {}", point(store, owned.offset()))),
        );
    }
    let aggregate = store.aggregate();
    if aggregate.tiles().len() != 0 {
        lines.push(format!("aggregate {} {}", reals(&[aggregate.tile_side()]), aggregate.axes()));
    }
    for tile in aggregate.tiles() {
        lines.push(format!("tile {} {} {}", join(tile.tile, " "), catalog.archetypes[tile.archetype].name, tile.count));
    }
    let fog = store.fog();
    if fog.size() != [0; 2] {
        let mut lit: Vec<_> = fog.lit().collect();
        lit.sort();
        assert!(lit.iter().all(|&tile| fog.is_lit(tile)));
        let [columns, rows] = fog.size();
        let mut texels = vec![7u8; (columns * rows + 1) as usize];
        fog.fill(&mut texels, 2, 1);
        lit.iter().for_each(|[column, row]| texels[(row * columns + column) as usize] -= 1);
        assert!(texels.pop() == Some(7) && texels == vec![1; texels.len()]);
        let head = format!("fog {} {}", reals(&[fog.tile_side()]), join(fog.size(), " "));
        lines.push(line(head, lit.into_iter().map(|tile| join(tile, ","))));
    }
    for (set, groups) in sets() {
        if groups.complete().len() != 0 {
            lines.push(line(format!("complete {}", set.name), groups.complete().map(|bits| key(set, bits))));
        }
        lines.extend((groups.left_out() != 0).then(|| format!("left-out {} {}", set.name, groups.left_out())));
    }
    lines
}

fn view(store: &Store) -> String {
    let view = store.view();
    let observer = match view.observer {
        Observer::Other { code, .. } => code,
        Observer::World => 1,
        Observer::Sphere => 2,
        Observer::ClientRegion => 3,
        _ => 0,
    };
    let profile = or_absent(view.profile.map(|profile| &store.catalog().profiles[profile]));
    let [radius, leave] = [view.radius, view.leave_radius].map(|radius| reals(&[radius]));
    format!("view {profile} {observer} {radius} {leave} {} {}", view.detail, view.every)
}

pub fn drawn(store: &Store, tick: f64) -> Vec<String> {
    let mut lines = Vec::new();
    for entity in by_id(store) {
        let (id, exact) = (entity.id(), own_point(store, entity, tick));
        lines.extend(entity.drawn_position(tick).map(|drawn| format!("at {id} {exact} {}", roughly(&drawn))));
        let pose = entity.drawn_pose(tick).filter(|_| can_turn(entity));
        lines.extend(pose.map(|pose| format!("turned {id} {}", rotation(pose.rotation))));
        for (index, field) in entity.table().info().fields.iter().enumerate().filter(|(_, field)| field.smooth) {
            let numbers = match entity.drawn_value(index, tick).unwrap() {
                Value::Float(number) => roughly(&[number]),
                Value::Vec2(numbers) => roughly(&numbers),
                Value::Vec3(numbers) => roughly(&numbers),
                Value::Quat(numbers) => roughly(&numbers),
                other => panic!("{other:?} is drawn for a smooth field"),
            };
            lines.push(format!("smooth {id} {} {numbers}", field.name));
        }
    }
    lines
}

pub fn link(quality: Option<LinkQuality>) -> String {
    let numbers = |it: LinkQuality| [it.round_trip.as_secs_f64() * 1e3, it.jitter.as_secs_f64() * 1e3, it.loss];
    format!("link {}", or_absent(quality.map(|quality| roughly(&numbers(quality)))))
}

pub fn resolved(store: &Store, serial: u64) -> String {
    format!("resolved {}", or_absent(store.resolve(Reference::from_serial(serial)).map(EntityRef::id)))
}

pub fn catalog(catalog: &Catalog) -> Vec<String> {
    let item = |head, fields: &[FieldInfo]| {
        let field = |it: &FieldInfo| {
            let smooth = if it.smooth { "s" } else { "" };
            format!("{}:{}{smooth}:{}", it.name, it.audience as u8, spelling::field_type(&it.field_type))
        };
        line(head, fields.iter().map(field))
    };
    let world = [catalog.tick_hz, catalog.request_rate, catalog.request_depth, catalog.group_limit];
    let mut lines = vec![format!("world {}", join(world, " "))];
    for it in &catalog.archetypes {
        let codes = join([it.position as u32, it.referable.into(), it.written_every], " ");
        lines.push(item(format!("archetype {} {codes}", it.name), &it.fields));
        lines.extend(it.facing.map(|field| format!("facing {} {}", it.name, it.fields[field].name)));
    }
    for it in &catalog.commands {
        let kind = if it.input { "input" } else { "command" };
        lines.push(item(format!("{kind} {} {}", it.name, reals(&[it.rate])), &it.fields));
        let defaults =
            it.fields.iter().filter_map(|field| Some((&field.name, spelling::value(field.default.as_ref()?))));
        lines.extend(defaults.map(|(field, value)| format!("default {} {field} {value}", it.name)));
    }
    for it in &catalog.events {
        lines.push(item(format!("event {} {}", it.name, u8::from(it.reliable)), &it.fields));
    }
    for it in &catalog.sets {
        let codes = join([it.selector as u8, it.signed.into(), it.requestable.into()], " ");
        let members = it.members.iter().map(|(archetype, field)| format!("{archetype}.{field}"));
        lines.push(line(format!("set {} {codes}", it.name), members));
    }
    lines.extend(catalog.realm_kinds.iter().map(|name| format!("kind {name}")));
    lines.extend(catalog.profiles.iter().map(|name| format!("profile {name}")));
    lines
}
