//! Random scripts, whose settled reports must be the same through a mesh as from a single server.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::support::Folder;

const SESSIONS: [(&str, &str); 5] = [("a", "scout"), ("b", "scout"), ("c", "rider"), ("d", "rider"), ("e", "camera")];

struct Author {
    rng: Rng,
    ops: Vec<Json>,
    /// Each live entity's archetype and realm, by name.
    live: BTreeMap<String, (&'static str, &'static str)>,
    realms: Vec<&'static str>,
    /// By child.
    parents: BTreeMap<String, String>,
}

impl Author {
    fn pick<T: Clone>(&mut self, choices: impl AsRef<[T]>) -> T {
        self.rng.choice(choices.as_ref()).unwrap().clone()
    }

    fn place(&mut self) -> (&'static str, Json) {
        let realm = if self.rng.bool() { "land" } else { self.pick(self.realms.clone()) };
        (realm, json!([100 * self.rng.u32(3..10), 100 * self.rng.u32(1..4)]))
    }

    fn entity(&mut self, archetypes: &[&str]) -> Option<String> {
        let fitting = self.live.iter().filter(|(_, (archetype, _))| archetypes.contains(archetype));
        self.rng.choice(fitting.map(|(name, _)| name.clone()).collect::<Vec<_>>())
    }

    fn fields(&mut self, archetype: &str) -> Json {
        let mut small = || self.rng.u32(..3);
        match archetype {
            "Beast" => {
                json!({ "hp": small(), "town": small(), "tags": small(), "gold": small(), "mate": self.entity(&["Beast"]) })
            }
            "Rock" => {
                json!({ "hp": small(), "town": small(), "ores": { "tin": [0, 1, 2, 3, small()], "gold": [small()] } })
            }
            "Spy" => json!({ "side": 1 + small(), "plan": small(), "mark": self.entity(&["Rock", "Spy"]) }),
            "Ware" => json!({ "hp": small(), "town": small(), "seller": small(), "stall": small() }),
            _ => {
                let [x, y] = [250 + 200 * small(), 50 + 100 * small()];
                json!({ "key": 1 + small() % 2, "walls": { "min": [x, y], "max": [x + 300, y + 200] } })
            }
        }
    }

    fn spawn(&mut self) {
        let (id, archetype) = (
            format!("e{}", self.ops.len()),
            self.pick(["Beast", "Beast", "Beast", "Spy", "Rock", "Ware", "Ware", "Town"]),
        );
        let (realm, pos) = self.place();
        let mut op = json!({ "op": "spawn", "id": id, "archetype": archetype, "fields": self.fields(archetype) });
        if archetype != "Ware" {
            (op["realm"], op["pos"]) = (realm.into(), pos);
            op["radius"] = (self.rng.u8(..8) == 0).then_some(560).into();
        }
        let is_child = matches!(archetype, "Beast" | "Rock" | "Spy") && self.rng.u8(..3) == 0;
        let parent = self.entity(&["Beast", "Rock", "Spy"]).filter(|_| is_child);
        let realm = parent.as_ref().map_or(realm, |parent| self.live[parent].1);
        if let Some(parent) = parent {
            (op["realm"], op["pos"], op["parent"]) = (realm.into(), self.offset(), parent.as_str().into());
            self.parents.insert(id.clone(), parent);
        }
        self.live.insert(id, (archetype, if archetype == "Ware" { "" } else { realm }));
        self.ops.push(op);
    }

    /// It is too short to take anything over a rim.
    fn offset(&mut self) -> Json {
        json!([f64::from(self.rng.u8(..3)) / 4.0, 0])
    }

    fn carry(&mut self, id: &str, realm: &'static str) {
        self.live.get_mut(id).unwrap().1 = realm;
        let children = self.parents.iter().filter(|(_, parent)| *parent == id).map(|(child, _)| child.clone());
        children.collect::<Vec<_>>().iter().for_each(|child| self.carry(child, realm));
    }

    fn write(&mut self) -> Option<()> {
        let id = self.entity(&["Beast", "Rock", "Spy", "Ware", "Town"])?;
        let (archetype, (realm, pos)) = (self.live[&id].0, self.place());
        let op = match self.rng.u8(..8) {
            0 => {
                self.parents.retain(|child, parent| *child != id && *parent != id);
                self.live.remove(&id).map(|_| json!({ "op": "despawn", "id": id }))?
            }
            1 if self.parents.contains_key(&id) => {
                self.parents.remove(&id).map(|_| json!({ "op": "set", "id": id, "parent": null }))?
            }
            2..5 if self.parents.contains_key(&id) => json!({ "op": "set", "id": id, "pos": self.offset() }),
            1..5 if matches!(archetype, "Beast" | "Spy") => {
                self.carry(&id, realm);
                json!({ "op": "set", "id": id, "realm": realm, "pos": pos })
            }
            5 if archetype == "Rock" => json!({ "op": "set", "id": id, "radius": self.pick([None, Some(560)]) }),
            _ => json!({ "op": "set", "id": id, "fields": self.fields(archetype) }),
        };
        self.ops.push(op);
        Some(())
    }

    fn steer(&mut self, (session, profile): (&str, &str)) {
        let (realm, place) = self.place();
        let mut op = match self.rng.u8(..10) {
            _ if profile == "camera" && self.rng.bool() => json!({ "realm": self.pick(["land", "hall"]) }),
            0 | 1 if profile == "rider" => json!({ "control": self.entity(&["Beast"]) }),
            0 | 1 if profile == "scout" => json!({ "realm": realm, "place": place }),
            2 if profile == "scout" => json!({ "follow": self.entity(&["Beast"]) }),
            7 => json!({ "hidden": Vec::from_iter((0..4).filter_map(|_| self.entity(&["Beast", "Rock", "Spy"]))) }),
            8 if profile == "scout" => json!({ "viewpoints": [{ "realm": "land", "place": place }] }),
            3 | 9 => json!({ "mask": self.rng.u32(..4) }),
            4 => json!({ "pins": Vec::from_iter(self.entity(&["Beast", "Rock"])) }),
            _ => json!({ "keys": { "sellers": [self.rng.u32(1..3)] } }),
        };
        (op["op"], op["session"]) = ("steer".into(), session.into());
        self.ops.push(op);
    }

    /// Opens or closes a realm that the world file lacks.
    fn toggle_realm(&mut self) {
        self.ops.push(match self.realms.pop_if(|realm| *realm == "cave") {
            Some(_) => json!({ "op": "remove_realm", "realm": "cave" }),
            None => {
                self.realms.push("cave");
                json!({ "op": "add_realm", "realm": "cave", "min": [0, 0], "max": [1000, 500], "cell": 64 })
            }
        });
        self.live.retain(|_, (_, realm)| realm.is_empty() || self.realms.contains(realm));
        self.parents.retain(|child, _| self.live.contains_key(child));
    }

    /// What clients say, and events. Their effect depends on what is held, so they wait for that to settle.
    fn talk(&mut self) {
        let ((realm, point), (session, _), beast) = (self.place(), self.pick(SESSIONS), self.entity(&["Beast"]));
        let mut routes = vec![json!("all"), json!({ "near": point, "realm": realm }), json!({ "session": session })];
        routes.extend([false, true].map(|subtree| json!({ "realm": realm, "subtree": subtree })));
        routes.extend(beast.iter().flat_map(|id| [json!({ "holders": id }), json!({ "owner": id })]));
        self.ops.extend(
            (0..).zip(routes).map(|(n, to)| json!({ "op": "emit", "event": "Bell", "fields": { "n": n }, "to": to })),
        );
        let refuse = self.pick([None, Some(400)]);
        self.ops.push(json!({ "op": "command", "session": session, "command": "Pet", "fields": { "beast": beast }, "refuse": refuse }));
        self.wait(4);

        let (key, deny, [x, y]) =
            (self.rng.u32(1..3), self.pick([None, Some(403)]), [self.rng.u32(2..7) * 100 + 50, 50]);
        let request = |op| json!({ "op": op, "session": session, "set": "sellers", "key": key });
        self.ops.push(json!({ "op": "footprint", "session": "e", "points": [[x, y], [x + 400, y], [x + 400, y + 200], [x, y + 200]] }));
        self.ops.push(request("unsubscribe"));
        self.wait(6);
        self.ops.push(request("subscribe"));
        self.wait(6);
        self.ops.push(json!({ "op": "answer", "session": session, "set": "sellers", "key": key, "deny": deny }));
    }

    fn wait(&mut self, ticks: u32) {
        self.ops.push(json!({ "op": "tick", "n": ticks }));
    }

    fn report(&mut self) {
        self.wait(25);
        self.ops.extend(SESSIONS.map(|(session, _)| json!({ "op": "report", "session": session })));
    }
}

fn script(seed: u64) -> String {
    let (ops, live, parents) = Default::default();
    let mut author = Author { rng: Rng::with_seed(seed), ops, live, parents, realms: vec!["land", "sky", "hall"] };
    (0..50).for_each(|_| author.spawn());
    for (session, profile) in SESSIONS {
        let control = author.entity(&["Beast"]).filter(|_| session == "c");
        author.ops.push(json!({ "op": "open", "session": session, "profile": profile, "realm": "land", "place": [600, 200], "control": control }));
    }
    for round in 0..8 {
        author.report();
        author.talk();
        author.report();
        (0..4).for_each(|_| author.spawn());
        (0..25).for_each(|_| _ = author.write());
        // A session that follows an entity stays where it last saw it, which depends on when that was.
        author.report();
        // Of two sessions that are given one entity at once, the one that reaches its worker last keeps it.
        SESSIONS.into_iter().filter(|it| it.0 != ["c", "d"][round % 2]).for_each(|session| author.steer(session));
        if round % 3 == 2 {
            author.report();
            let ([x, y], session) = ([author.rng.u32(3..9) * 100 + 40, 0], author.pick(SESSIONS).0);
            author
                .ops
                .push(json!({ "op": "walls", "realm": "land", "min": [x, y], "max": [x + 10, 300], "opaque": true }));
            author.ops.push(json!({ "op": "lose_link", "session": session }));
            author.wait(4);
            author.ops.push(json!({ "op": "resume", "session": session }));
        }
        if round % 3 == 1 {
            author.report();
            author.toggle_realm();
        }
    }
    author.ops.iter().map(|op| format!("{op}\n")).collect()
}

/// The reports, without what depends on timing.
fn settled_reports(folder: &Folder, flags: &[&str]) -> Vec<Json> {
    let output = folder.run(&[&["sim", "world.toml", "script.jsonl"], flags].concat()).output();
    let settle = |line| {
        let mut report: Json = serde_json::from_str(line).unwrap();
        for key in ["entered", "left", "resets", "frames", "most_enters", "bytes"] {
            report["since"][key].take();
        }
        report["since"]["events"].as_array_mut().unwrap().sort_by_key(Json::to_string);
        report["application"]["commands"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|it| _ = it["applied_tick"].take());
        let positions = report["entities"].as_object_mut().unwrap().values_mut().filter_map(|it| it.get_mut("pos"));
        positions
            .flat_map(|it| it.as_array_mut().unwrap())
            .for_each(|it| *it = json!((it.as_f64().unwrap() * 4.0).round() as i64));
        report
    };
    output.lines().map(settle).collect()
}

#[test]
fn a_client_cannot_tell_a_mesh_from_a_single_server() {
    let seeds = std::env::var("KENNING_SEEDS").unwrap_or("0..6".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse::<u64>().unwrap() {
        let folder = Folder::new().with("world.toml", include_str!("mesh_sim.toml")).with("script.jsonl", script(seed));
        let workers = (2 + seed % 2).to_string();
        let [single, mesh] =
            [&[][..], &["--workers", &workers, "--gateways", "2"]].map(|it| settled_reports(&folder, it));
        assert!(single.len() == mesh.len() && single.iter().any(|it| it["entities"].as_object().unwrap().len() > 5));
        for (single, mesh) in single.iter().zip(&mesh) {
            for (key, value) in single.as_object().unwrap() {
                assert!(
                    mesh[key] == *value,
                    "seed {seed}, tick {}, {}: {key} is\n{}\nand not\n{value}",
                    single["tick"],
                    single["session"],
                    mesh[key]
                );
            }
        }
    }
}
