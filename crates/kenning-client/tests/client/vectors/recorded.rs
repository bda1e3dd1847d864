//! Streams from the real server. What they assert does not depend on the order of its records.

use std::time::Duration;

use kenning_core::{
    Admission, Aggregate, Channel, Entity, Group, Link, Profile, Realm, Route, Schema, Server, ServerEvent, Session,
};
use kenning_wire::declare::{ArchetypeDecl, Audience, CommandDecl, EventDecl, FieldDecl, PositionKind};
use kenning_wire::field_type::{FieldType, FloatType};
use kenning_wire::value::{Aabb, Value};

use super::script::Script;

const U16: FieldType = FieldType::Int { bits: 16, signed: false, variable: false };

fn schema(profile: Profile) -> Schema {
    let hero = ArchetypeDecl::new(PositionKind::Moving).max_speed(200.0).field("hp", U16);
    Schema::new(20)
        .enter_budget(3)
        .realm("land", Realm::flat([0.0; 2], [1024.0; 2]).cell(16.0))
        .archetype_named("Hero", hero.field("gold", FieldDecl::from(U16).to(Audience::Owner)))
        .archetype_named("House", ArchetypeDecl::new(PositionKind::Static).field("key", U16))
        .profile("player", profile)
}

fn sphere_of(radius: f64) -> Profile {
    Profile::sphere(radius).around_controlled().of_named("Hero").of_named("House")
}

/// A server whose one session is the script's client, and controls a hero at 100, 100.
struct Stage<'a> {
    s: &'a mut Script,
    server: Server,
    link: Link,
    session: Session,
    hero: Entity,
}

impl<'a> Stage<'a> {
    fn new(s: &'a mut Script, schema: Schema) -> Self {
        let mut server = Server::new(schema).unwrap();
        let link = server.open_link(None, [7; 16]);
        server.receive(link, &s.step("open").take());
        let Some(ServerEvent::Greeted(greeting)) = server.poll_event() else { panic!("no greeting came") };
        let session = server.admit(&greeting, Admission::new().profile("player")).unwrap();
        let place = server.first_realm().zip(Some([100.0, 100.0, 0.0]));
        let hero = server.spawn_values("Hero", place, &[("hp", 50.into()), ("gold", 9.into())]).unwrap();
        server.control(session, hero).unwrap();
        Self { s, server, link, session, hero }
    }

    fn spawn(&mut self, archetype: &str, [x, y]: [f64; 2], values: &[(&str, Value)]) -> Entity {
        self.server.spawn_values(archetype, self.server.first_realm().zip(Some([x, y, 0.0])), values).unwrap()
    }

    fn tick(&mut self) -> &mut Script {
        // With a round trip of 0, a render tick that waits would be exactly at a frame, where rounding decides what is due.
        self.server.receive_timed(self.link, &self.s.take(), Duration::from_millis(32));
        while self.server.poll_event().is_some() {}
        let sent = self.tick_unheard();
        if sent.is_empty() { self.s } else { self.s.recv(sent) }
    }

    /// A tick in which nothing crosses the link. Gives what the server sent.
    fn tick_unheard(&mut self) -> Vec<u8> {
        let now = self.server.tick_period() * (self.server.last_tick() as u32 + 1);
        self.s.time(now.as_millis() as u64);
        self.server.tick(now).flat_map(|outgoing| outgoing.bytes().to_vec()).collect()
    }

    /// Ticks until the view and these groups are complete.
    fn fill(&mut self, groups: &[(&str, u64)]) {
        for _ in 0..10 {
            let store = self.tick().store();
            if store.complete() && groups.iter().all(|&(set, key)| store.groups(set).unwrap().is_complete(key)) {
                return;
            }
        }
        panic!("the fill does not end");
    }

    /// Dumps the store, which must have these entities alone, each where it truly is.
    #[track_caller]
    fn holds(&mut self, entities: &[Entity]) -> &mut Script {
        assert_eq!(self.s.store().len(), entities.len());
        for &entity in entities {
            let held = self.s.store().entity(self.server.network_id(entity).unwrap()).unwrap();
            let shown = held.position(self.server.last_tick() as f64).unwrap_or_default();
            let (_, truth) = self.server.position(entity).unzip();
            let error = shown.iter().zip(truth.unwrap_or_default()).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
            assert!(error <= 0.05, "{entity:?} is {error} m off");
        }
        self.s.dump()
    }
}

pub fn sphere(s: &mut Script) {
    let mut stage = Stage::new(s.case("a sphere fills and moves"), schema(sphere_of(40.0)));
    let houses = [65.0, 80.0, 95.0, 110.0, 130.0, 160.0].map(|x| stage.spawn("House", [x, 104.0], &[]));
    let (hero, other) = (stage.hero, stage.spawn("Hero", [120.0, 90.0], &[]));
    stage.tick().has(&["welcome new", "frame 1 reset"]);
    assert!(stage.s.store().len() == 3 && !stage.s.store().complete());
    stage.fill(&[]);
    stage.holds(&[&houses[..5], &[hero, other]].concat()).step("catalog");

    stage.s.note("The hero runs east, and the other zigzags and is hurt.");
    for step in 1..=10 {
        stage.server.set_position(hero, [100.0 + 2.5 * f64::from(step), 100.0]).unwrap();
        stage.server.set_position(other, [120.0 + f64::from(step % 2), 90.0 + f64::from(step % 3)]).unwrap();
        stage.server.set_values(other, &[("hp", (step / 4).into())]).unwrap();
        stage.tick();
    }
    let drawn = stage.server.last_tick() as f64 - 0.75;
    stage.holds(&[&houses[2..], &[hero, other]].concat()).step(format!("draw {drawn}")).step("clock");

    stage.s.note("The hero stops, the other teleports, and a house falls.");
    stage.server.set_position(other, [150.0, 120.0]).unwrap();
    stage.server.despawn(houses[3]).unwrap();
    stage.tick().step(format!("draw {}", drawn + 1.0));
    stage.holds(&[houses[2], houses[4], houses[5], hero, other]);
}

/// Where the nth bird is at a tick, and its heading.
fn flight(nth: usize, tick: f64) -> ([f64; 2], f64) {
    // Products of small fractions, and no sines, so that every machine records the same bytes.
    let wave = |period: f64| {
        let phase = (tick + 5.0 * nth as f64) / period % 2.0 - 1.0;
        4.0 * phase * (1.0 - phase.abs())
    };
    ([[105.0, 92.0, 130.0][nth] + 3.0 * wave(16.0), 100.0 + 2.0 * wave(11.0)], 0.9 * wave(16.0) + 0.1)
}

pub fn motion(s: &mut Script) {
    let smooth = |field_type| FieldDecl::from(field_type).smooth();
    let bird = ArchetypeDecl::new(PositionKind::Moving)
        .max_speed(40.0)
        .field("heading", smooth(FieldType::Angle { bits: 12 }))
        .field("pose", smooth(FieldType::Quat(FloatType::F32)))
        .field("size", smooth(FieldType::Float(FloatType::F16)).tolerance(0.1));
    let schema = schema(sphere_of(40.0).of_named("Bird").band(4, 0.5)).enter_budget(9).archetype_named("Bird", bird);
    let mut stage = Stage::new(s.case("birds swerve").step("option timeline"), schema);
    let values = |nth, tick: f64| {
        let heading = flight(nth, tick).1;
        [("heading", heading.into()), ("pose", Value::Quat([0.0, heading, 0.5, 1.0])), ("size", (tick / 32.0).into())]
    };
    let birds = [0, 1, 2].map(|nth| stage.spawn("Bird", flight(nth, 1.0).0, &values(nth, 1.0)));
    let mut held_up = Vec::new();
    for tick in 1..=90u32 {
        for (nth, &bird) in birds.iter().enumerate().filter(|&(nth, _)| nth != 1 || tick < 80) {
            stage.server.set_position(bird, flight(nth, tick.into()).0).unwrap();
            stage.server.set_values(bird, &values(nth, tick.into())).unwrap();
        }
        match tick {
            35 => _ = stage.s.note("The link stalls for over a second."),
            60 => _ = stage.s.note("All that was held up comes at once.").recv(std::mem::take(&mut held_up)),
            80 => stage.server.despawn(birds[1]).unwrap(),
            _ => {}
        }
        if (35..60).contains(&tick) {
            held_up.extend(stage.tick_unheard());
        } else {
            stage.tick();
        }
        // Between ticks, where no frame is just due.
        stage.s.time(u64::from(tick) * 50 + 20).step("clock").step("timeline");
        let drawn = (stage.s.render_tick() * 8.0).floor() / 8.0 + 0.0625;
        stage.s.step(format!("draw{} {drawn}", if tick % 2 == 0 { "" } else { "-timeline" }));
        if (5..35).contains(&tick) || tick > 78 {
            let bird = stage.s.store().entity(stage.server.network_id(birds[0]).unwrap()).unwrap();
            let ([x, y, _], ([true_x, true_y], _)) = (bird.drawn_position(drawn).unwrap(), flight(0, drawn));
            assert!((x - true_x).hypot(y - true_y) < 0.08, "the near bird is off its path at tick {tick}");
        }
    }
    stage.s.step("link").dump();
}

pub fn datagrams(s: &mut Script) {
    let heading = FieldDecl::from(FieldType::Angle { bits: 12 }).smooth();
    let bird = ArchetypeDecl::new(PositionKind::Moving).max_speed(40.0).field("heading", heading);
    let schema = schema(sphere_of(40.0).of_named("Bird").band(4, 0.5)).enter_budget(9).archetype_named("Bird", bird);
    let schema = schema.command_named("Wave", CommandDecl::default());
    let mut stage = Stage::new(s.case("birds swerve on a bad link").step("option timeline"), schema);
    stage.server.set_datagram_size(stage.link, 1200);
    let mut birds = [0, 1, 2].map(|nth| stage.spawn("Bird", flight(nth, 1.0).0, &[]));
    let (mut rng, mut stream, mut late) = (fastrand::Rng::with_seed(3), Vec::new(), Vec::new());
    for tick in 1..=110u32 {
        let Stage { s, server, link, hero, .. } = &mut stage;
        for (nth, &bird) in birds.iter().enumerate().filter(|_| tick < 105) {
            let (position, heading) = flight(nth, tick.into());
            server.set_position(bird, position).unwrap();
            server.set_values(bird, &[("heading", heading.into())]).unwrap();
        }
        server.set_position(*hero, [100.0, 100.0 + f64::from(tick.min(104)) / 16.0]).unwrap();
        server.set_values(*hero, &[("gold", (tick / 9).into())]).unwrap();
        if tick % 20 == 0 {
            s.step(format!("command {} Wave", tick / 20));
        }
        server.receive_timed(*link, &s.take(), Duration::from_millis(32));
        let (is_lossy, is_dark) = ((10..60).contains(&tick), tick >= 70);
        for receipt in s.yielded("sent-datagram ").filter(|_| !(is_dark || is_lossy && rng.u8(..5) == 0)) {
            server.receive_datagram(*link, &receipt, Duration::from_millis(32));
        }
        while server.poll_event().is_some() {}
        s.time(u64::from(tick) * 50);
        let overdue = std::mem::take(&mut late);
        for outgoing in server.tick(server.tick_period() * tick) {
            let bytes = outgoing.bytes().to_vec();
            match (outgoing.channel(), if is_lossy { rng.u8(..10) } else { 9 }) {
                (Channel::Reliable, _) => stream.extend(bytes),
                _ if is_dark => {}
                (_, 0 | 1) => {}
                (_, 2) => late.push(bytes),
                (_, 3) => _ = s.datagram(bytes.clone()).datagram(bytes),
                _ => _ = s.datagram(bytes),
            }
        }
        overdue.into_iter().for_each(|bytes| _ = s.datagram(bytes));
        if !stream.is_empty() && !(30..36).contains(&tick) {
            s.recv(std::mem::take(&mut stream));
        }
        s.time(u64::from(tick) * 50 + 20).step("clock").step("timeline");
        let drawn = (s.render_tick() * 8.0).floor() / 8.0 + 0.0625;
        s.step(format!("draw{} {drawn}", if tick % 2 == 0 { "" } else { "-timeline" }));
        match tick {
            30 => {
                stage.s.note("A bird is replaced while the stream stalls.");
                stage.server.despawn(birds[1]).unwrap();
                birds[1] = stage.spawn("Bird", flight(1, 31.0).0, &[]);
            }
            68 => {
                assert!(stage.server.uses_datagrams(stage.session));
                stage.s.dump().note("From here on no datagram gets through.");
            }
            _ => {}
        }
    }
    assert!(!stage.server.uses_datagrams(stage.session));
    let all = [&birds[..], &[stage.hero]].concat();
    stage.holds(&all).has(&["owned * Hero * {100,106.5} gold=12"]).step("link");
}

pub fn attachments(s: &mut Script) {
    let heading = FieldDecl::from(FieldType::Angle { bits: 12 }).smooth();
    let slot = FieldType::Struct(vec![("count".into(), U16), ("worth".into(), U16)]);
    let hold = FieldType::List { cap: 16, of: FieldType::Optional(slot.into()).into() };
    let ship = ArchetypeDecl::new(PositionKind::Moving).max_speed(40.0).field("heading", heading).facing("heading");
    let schema =
        schema(sphere_of(40.0).of_named("Ship")).enter_budget(9).archetype_named("Ship", ship.field("hold", hold));
    let mut stage = Stage::new(s.case("a crew comes and goes").step("option timeline").step("option items"), schema);
    let (hero, ship, cabin) =
        (stage.hero, stage.spawn("Ship", [104.0, 100.0], &[]), stage.spawn("House", [0.0; 2], &[]));
    stage.server.attach(cabin, ship, [-2.0, 1.0]).unwrap();
    let mut hold = vec![Value::Optional(None); 12];
    for tick in 1..=40u32 {
        let (server, age) = (&mut stage.server, f64::from(tick));
        if tick < 36 {
            hold[tick as usize / 3] = Value::Struct(vec![("count".into(), tick.into()), ("worth".into(), 5.into())]);
            server.set_position(ship, [104.0 + age / 2.0, 100.0]).unwrap();
            server.set_values(ship, &[("heading", (age / 16.0).into()), ("hold", Value::List(hold.clone()))]).unwrap();
        }
        // Offsets alone are written, since a position that came of a sine could differ between machines.
        match tick {
            8 => server.attach(hero, ship, [-6.0, 0.0]).unwrap(),
            9..20 => server.set_position(hero, [age / 4.0 - 8.0, 0.0]).unwrap(),
            24 => server.attach(hero, cabin, [0.0, 0.0]).unwrap(),
            30 => server.attach(hero, ship, [0.0, 0.0]).unwrap(),
            32 => server.attach(cabin, ship, [0.0, 0.0]).unwrap(),
            37 => server.despawn(ship).unwrap(),
            _ => {}
        }
        stage.tick();
        stage.s.time(u64::from(tick) * 50 + 20).step("clock").step("timeline");
        let drawn = (stage.s.render_tick() * 8.0).floor() / 8.0 + 0.0625;
        stage.s.step(format!("draw{} {drawn}", if tick % 2 == 0 { "" } else { "-timeline" }));
        if tick % 7 == 0 {
            stage.holds(&[hero, ship, cabin]);
        }
    }
    stage.holds(&[hero, cabin]).lacks("pose").lacks("owned-parent");
}

pub fn realms(s: &mut Script) {
    let indoors = Profile::world().around_controlled().of_named("Hero").of_named("House");
    let schema = schema(sphere_of(40.0).in_kind("interior", indoors))
        .realm("inn", Realm::volume([-8.0, -8.0, 0.0], [8.0; 3]).cell(4.0).position_bits(12).kind("interior").tag(7))
        .command_named("Wave", CommandDecl::default())
        .event_named("Bell", EventDecl::default().reliable().field("rings", U16));
    let mut stage = Stage::new(s.case("a hero enters an inn"), schema);
    let (hero, house, inn) =
        (stage.hero, stage.spawn("House", [104.0, 100.0], &[]), stage.server.realm("inn").unwrap());
    let keeper = stage.server.spawn_values("Hero", Some((inn, [-3.0, 2.5, 4.0])), &[]).unwrap();
    stage.fill(&[]);
    stage.holds(&[hero, house]).step("command 1 Wave");
    stage.tick().has(&["command 1 applied"]);

    stage.s.note("The second command is written on the land, and arrives after the switch.");
    let delayed = stage.s.step("command 2 Wave").take();
    stage.server.move_to_realm(hero, inn, [0.0, -7.0, 0.5]).unwrap();
    stage.server.emit_values(Route::Realm(inn), "Bell", &[("rings", 2.into())]).unwrap();
    stage.tick().has(&["frame 3 reset", "event Bell 2"]);
    stage.server.receive(stage.link, &delayed);
    stage.tick().has(&["command 2 refused 3"]);
    stage.holds(&[hero, keeper]);

    stage.s.note("The inn closes, and leaves the session in no realm.");
    stage.server.remove_realm(inn).unwrap();
    stage.tick().gives(&["frame 5 reset"]);
    stage.holds(&[]).lacks("realm").lacks("owned");
}

pub fn groups(s: &mut Script) {
    let schema = schema(sphere_of(10.0).group_within("towns", 5.0).group("wares"))
        .max_groups_per_session(1)
        .archetype_named("Town", ArchetypeDecl::new(PositionKind::None).field("key", U16).field("area", FieldType::Box))
        .archetype_named("Ware", ArchetypeDecl::new(PositionKind::None).field("seller", U16))
        .group("towns", Group::region_named("Town", "key", "area").member_named("House", "key"))
        .group("wares", Group::explicit_open().member_named("Ware", "seller"));
    let mut stage = Stage::new(s.case("a town and a seller"), schema);
    let (hero, session) = (stage.hero, stage.session);
    let towns = [(3, 100.0), (4, 103.0)].map(|(key, x)| {
        let values = [("key", key.into()), ("area", Aabb::new([x, 0.0], [400.0; 2]).into())];
        stage.server.spawn_values("Town", None, &values).unwrap()
    });
    let houses = [105.0, 200.0, 300.0, 390.0].map(|x| stage.spawn("House", [x, 100.0], &[("key", 3.into())]));
    let wares = [(); 2].map(|()| stage.server.spawn_values("Ware", None, &[("seller", 42.into())]).unwrap());
    stage.tick().step("subscribe 1 wares 42").step("subscribe 2 wares 43");
    stage.fill(&[("towns", 3), ("wares", 42)]);
    stage.s.has(&["group wares complete 42", "request 1 applied"]);
    let all = [&houses[..], &wares, &[hero]].concat();
    stage.holds(&all).has(&["complete towns 3", "left-out towns 1", "complete wares 42"]);

    stage.s.note("The town's completion is withdrawn and restored, while its members stay.");
    stage.server.withhold_group(session, "towns", 3, true).unwrap();
    stage.tick().has(&["group towns withdrawn 3"]).lacks("left");
    stage.holds(&all).lacks("complete towns");
    stage.server.withhold_group(session, "towns", 3, false).unwrap();
    stage.tick().has(&["group towns complete 3"]).lacks("entered");

    stage.s.note("Both are released. The Sphere keeps one house, and the empty town that was left out completes.");
    stage.server.despawn(towns[0]).unwrap();
    stage.s.step("unsubscribe 3 wares 42");
    stage.tick().has(&[
        "group towns released 3",
        "group towns complete 4",
        "group wares released 42",
        "request 3 applied",
    ]);
    stage.holds(&[hero, houses[0]]).lacks("left-out");
}

pub fn aggregate(s: &mut Script) {
    let counts = Aggregate::new(64.0, 10.0).of_named("Hero").of_named("House").within(90.0);
    let mut stage = Stage::new(s.case("tiles come and go"), schema(sphere_of(5.0).aggregate(counts)));
    let hero = stage.hero;
    [[10.0, 10.0], [20.0, 60.0], [270.0, 100.0]].into_iter().for_each(|at| _ = stage.spawn("House", at, &[]));
    stage.fill(&[]);
    stage.holds(&[hero]).has(&["tile 0 0 0 House 2", "tile 1 1 0 Hero 1"]).lacks("tile 4");
    for step in 1..=8 {
        stage.server.set_position(hero, [100.0 + 9.0 * f64::from(step), 100.0]).unwrap();
        stage.tick();
    }
    stage.holds(&[hero]).has(&["tile 2 1 0 Hero 1", "tile 4 1 0 House 1"]).lacks("tile 0").lacks("tile 1");
}
