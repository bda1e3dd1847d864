//! What `report` prints.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::mem;

use kenning_client::{ClientEvent, CommandOutcome, Fog, Frame, Owned, RequestOutcome, Store};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::naming::{HeldNames, Roll};
use super::player::Player;
use crate::script::Application;
use crate::script::op::Keys;
use crate::script::values::{on_axes, write_aggregate, write_fields, write_key};

/// What a client has seen since its last report.
#[derive(Default, Serialize)]
struct Since {
    entered: Vec<String>,
    left: Vec<String>,
    resets: u64,
    frames: u64,
    most_enters: usize,
    bytes: usize,
    events: Vec<Json>,
    events_lost: u64,
    answers: Vec<Json>,
    commands: Vec<Json>,
    notices: Vec<String>,
}

/// What the application has been told of a session since its last report.
#[derive(Default, Serialize)]
pub struct Told {
    pub commands: Vec<Keys>,
    pub requests: Vec<Keys>,
    pub notices: Vec<String>,
    /// Only a world that has inputs reports them.
    #[serde(skip)]
    inputs: Vec<Keys>,
}

impl Told {
    /// Keeps only the last of a run of repeats, which would otherwise grow with every tick.
    pub fn note_input(&mut self, input: Keys) {
        self.inputs.pop_if(|last| last["repeats"] != 0 && input["repeats"] != 0);
        self.inputs.push(input);
    }
}

#[derive(Default)]
pub struct Journal {
    since: Since,
    pub told: Told,
    /// The names of the commands that are not settled, by sequence.
    unsettled: HashMap<u64, String>,
}

impl Journal {
    pub fn note_sent(&mut self, sequence: u64, command: String) {
        self.unsettled.insert(sequence, command);
    }

    pub fn note_datagram(&mut self, bytes: usize) {
        self.since.bytes += bytes;
    }

    pub fn note(&mut self, event: ClientEvent, store: &Store, names: &mut HeldNames, roll: &Roll<'_>) {
        let since = &mut self.since;
        match event {
            ClientEvent::Frame(frame) => since.note_frame(frame, store, names, roll),
            ClientEvent::Event(event) => {
                let naming = |reference| names.resolve(store, reference);
                let fields = write_fields(&event.info().fields, |index| event.value(index), &naming);
                since.events.push(json!({ "event": event.name(), "fields": fields }));
            }
            ClientEvent::EventsLost { count, .. } => since.events_lost += count,
            ClientEvent::CommandSettled { sequence, outcome, .. } => {
                let command = json!({ "command": self.unsettled.remove(&sequence), "sequence": sequence });
                since.commands.push(match outcome {
                    CommandOutcome::Applied => settled(command, "applied", None),
                    CommandOutcome::Refused(refusal) => settled(command, "refused", Some(refusal.code())),
                    _ => settled(command, "dropped", None),
                });
            }
            ClientEvent::RequestSettled { set, key, subscribe, outcome, .. } => {
                let set = &store.catalog().sets[set];
                let mut request = json!({ "set": set.name, "key": write_key(set, key) });
                if !subscribe {
                    request["unsubscribe"] = true.into();
                }
                since.answers.push(match outcome {
                    RequestOutcome::Applied => settled(request, "applied", None),
                    RequestOutcome::Refused(denial) => settled(request, "refused", Some(denial.code())),
                    RequestOutcome::Rejected(refusal) => settled(request, "rejected", Some(refusal.code())),
                    _ => settled(request, "dropped", None),
                });
            }
            ClientEvent::Welcomed { resumed: true, .. } => since.notices.push("resumed".to_owned()),
            ClientEvent::FootprintRefused { reason, .. } => since.notices.push(format!("footprint refused: {reason}")),
            ClientEvent::InputRefused { reason, .. } => since.notices.push(format!("input refused: {reason}")),
            ClientEvent::Disconnected { cause, .. } => since.notices.push(cause.to_string()),
            _ => {}
        }
    }
}

fn settled(mut subject: Json, outcome: &str, code: Option<u32>) -> Json {
    subject["outcome"] = outcome.into();
    if let Some(code) = code {
        subject["code"] = code.into();
    }
    subject
}

impl Since {
    fn note_frame(&mut self, frame: Frame, store: &Store, names: &mut HeldNames, roll: &Roll<'_>) {
        if frame.reset {
            self.resets += 1;
            names.clear();
        }
        let earlier = self.entered.len();
        // The store lists them by archetype, and the wire has children inside their parents' lifetimes.
        let mut left: Vec<_> = store.tables().flat_map(|table| table.left()).copied().collect();
        left.sort_by_cached_key(|&id| Reverse(names.depth(id)));
        self.left.extend(left.into_iter().map(|id| names.leave(id)));
        let changed = store.tables().flat_map(|table| table.entered().iter().chain(table.updated()));
        changed.filter_map(|&id| store.entity(id)).for_each(|entity| names.note_parent(entity));
        let mut entered: Vec<_> = store.tables().flat_map(|table| table.entered()).copied().collect();
        entered.sort_by_cached_key(|&id| names.depth(id));
        self.entered.extend(entered.into_iter().map(|id| names.enter(id, frame.tick, roll)));
        self.most_enters = self.most_enters.max(self.entered.len() - earlier);
        self.frames += 1;
        self.bytes += frame.bytes;
    }
}

/// `draw` is a render delay, in ticks.
pub fn report(session: &str, draw: Option<f64>, player: &mut Player, application: &Application) -> Json {
    let (store, names, tick) = (player.client.store(), &player.names, application.server().last_tick());
    let (catalog, view) = (store.catalog(), store.view());
    let sets = || catalog.sets.iter().enumerate().filter_map(|(index, set)| Some((set, store.groups(index)?)));
    let groups: Keys = sets()
        .map(|(set, groups)| (set.name.clone(), groups.complete().map(|key| write_key(set, key)).collect()))
        .collect();
    let left_out: Keys = sets().map(|(set, groups)| (set.name.clone(), groups.left_out().into())).collect();
    let owner_fields = |owned: &Owned| {
        write_fields(&owned.info().fields, |index| owned.value(index), &|reference| names.resolve(store, reference))
    };
    // A client that is behind may still control one that has been despawned.
    let name_of = |owned: &Owned| {
        let name = application.referent(owned.reference()).or_else(|| Some(names.of(owned.id()?)));
        name.unwrap_or_else(|| format!("#{}", owned.reference().serial()))
    };
    let owned: Keys = store.owned().iter().map(|owned| (name_of(owned), owner_fields(owned).into())).collect();
    let link = match (player.is_linked(), player.client.has_session()) {
        (true, _) => "open",
        (false, true) => "lost",
        (false, false) => "closed",
    };
    let inputs = mem::take(&mut player.journal.told.inputs);
    let mut report = json!({
        "session": session,
        "tick": tick,
        "link": link,
        "realm": store.realm().and_then(|realm| player.realm_names.get(&realm.id)),
        "view": {
            "profile": view.profile.and_then(|profile| catalog.profiles.get(profile)),
            "radius": view.radius,
            "detail": view.detail,
        },
        "complete": store.complete(),
        "entities": entities(store, names, tick, draw),
        "own": store.owned().first().map(owner_fields).unwrap_or_default(),
        "owned": owned,
        "groups": groups,
        "left_out": left_out,
        "aggregate": write_aggregate(store),
        "since": mem::take(&mut player.journal.since),
        "application": mem::take(&mut player.journal.told),
    });
    if store.fog().size() != [0; 2] {
        report["fog"] = fog(store.fog());
    }
    if application.server().catalog().has_inputs() {
        report["inputs"] = json!({ "applied": store.last_input(), "pending": player.client.pending_inputs().count() });
        report["application"]["inputs"] = inputs.into();
    }
    report
}

fn entities(store: &Store, names: &HeldNames, tick: u64, draw: Option<f64>) -> BTreeMap<String, Json> {
    let mut entities = BTreeMap::new();
    for entity in store.entities() {
        let archetype = entity.table().info();
        let mut entry = json!({ "archetype": archetype.name });
        if let Some((point, realm)) = entity.position(tick as f64).zip(store.realm()) {
            entry["pos"] = on_axes(&point, realm.axes).into();
        }
        if let Some(parent) = entity.parent() {
            entry["parent"] = names.of(parent.id()).into();
        }
        let naming = |reference| names.resolve(store, reference);
        entry["fields"] = write_fields(&archetype.fields, |index| entity.value(index), &naming).into();
        if let Some(tick) = draw.map(|delay| tick as f64 - delay) {
            let smooth = |index: usize| entity.drawn_value(index, tick).filter(|_| archetype.fields[index].smooth);
            entry["drawn"] = json!({ "fields": write_fields(&archetype.fields, smooth, &naming) });
            if let Some((point, realm)) = entity.drawn_position(tick).zip(store.realm()) {
                entry["drawn"]["pos"] = on_axes(&point, realm.axes).into();
            }
        }
        let name = names.of(entity.id());
        // Two copies of one entity would be an engine's fault, which a report must not hide.
        entities.insert(if entities.contains_key(&name) { format!("{name}#{}", entity.id()) } else { name }, entry);
    }
    entities
}

fn fog(fog: &Fog) -> Json {
    let mut lit: Vec<_> = fog.lit().collect();
    lit.sort_unstable();
    json!({ "tile": fog.tile_side(), "size": fog.size(), "lit": lit })
}
