//! Entities that ride on others.

use std::f64::consts::FRAC_PI_2;

use kenning_core::PositionError;

use crate::harness::*;

fn fleet(profile: Profile) -> Schema {
    const SHIPS: &str = r#"
        [archetypes]
        Ship = { position = "moving", facing = "yaw", fields.yaw = { type = "angle", smooth = true } }
        Jet = { position = "moving", facing = "turn", fields.turn = { type = "quat", of = "f64" } }
        Sailor = { position = "moving", rewind = true, detection = "automatic" }
    "#;
    let (sky, profile) = (Realm::volume([0.0; 3], [2048.0; 3]).cell(64.0), profile.of_named("Ship").of_named("Sailor"));
    declared(20, SHIPS).realm("land", land()).realm("sky", sky).profile("p", profile.of_named("Jet"))
}

impl Rig {
    fn ship(&mut self, point: [f64; 2]) -> Entity {
        self.add_in(self.land(), "Ship", point)
    }

    fn child(&mut self, archetype: &str, parent: Entity, [x, y]: [f64; 2]) -> Entity {
        self.spawn_child_values(archetype, parent, [x, y, 0.0], &[]).unwrap()
    }

    fn sail(&mut self, ship: Entity) {
        let tick = self.last_tick() as f64;
        self.walk(ship, [MIDDLE[0] + tick / 2.0, MIDDLE[1] + (tick / 5.0).sin()]);
        self.write(ship, "yaw", tick / 20.0);
        self.step();
    }

    fn drawn(&self, me: Session, entity: Entity, tick: f64) -> [f64; 3] {
        self[me].entity(entity).drawn_position(tick).unwrap()
    }
}

fn cause(outcome: Result<(), WriteError>) -> PositionError {
    let Err(WriteError::Position { cause, .. }) = outcome else { panic!("{outcome:?}") };
    *cause
}

#[test]
fn still_passengers_cost_no_byte_on_any_link() {
    for (profile, has_datagrams) in [(sphere(90.0), false), (sphere(90.0), true), (sphere(90.0).band(4, 0.1), false)] {
        let [alone, crowded] = [0, 100].map(|passengers| {
            let (mut rig, me) = Rig::watching(fleet(profile.clone()));
            let (ship, link) = (rig.ship(MIDDLE), rig[me].link.unwrap());
            has_datagrams.then(|| rig.set_datagram_size(link, 1200));
            (0..passengers).for_each(|it| _ = rig.child(["Mover", "Rock"][it % 2], ship, [it as f64 / 10.0, 1.0]));
            (0..10).for_each(|_| rig.sail(ship));
            let bytes = rig.session_counters(me).unwrap().bytes;
            (0..60).for_each(|_| rig.sail(ship));
            assert_eq!((rig[me].store().len(), rig.uses_datagrams(me)), (1 + passengers, has_datagrams));
            rig.session_counters(me).unwrap().bytes - bytes
        });
        assert!(alone > 0 && alone == crowded, "{alone} and {crowded}");
    }
}

#[test]
fn a_child_is_drawn_with_its_parent_and_never_slides() {
    let (mut rig, me) = Rig::watching(fleet(sphere(90.0)));
    let ship = rig.ship(MIDDLE);
    let mast = rig.child("Rock", ship, [10.0, 0.0]);
    (0..30).for_each(|_| rig.sail(ship));
    assert!(rig.error(me, mast) < 0.11);
    let apart = |tick| distance(rig.drawn(me, mast, tick), rig.drawn(me, ship, tick));
    assert!(
        (0..60).all(|it| (apart(15.0 + f64::from(it) / 3.0) - apart(15.0)).abs() < 1e-9)
            && (apart(15.0) - 10.0).abs() < 0.05
    );
}

#[test]
fn facings_add_up_and_a_quaternion_turns_in_space() {
    let (mut rig, me) = Rig::watching(fleet(world()));
    let (sky, half) = (rig.realm("sky").unwrap(), 0.5f64.sqrt());
    let nose_down = [("turn", Value::Quat([0.0, 2.0 * half, 0.0, 2.0 * half]))];
    let jet = rig.spawn_values("Jet", Some((sky, [100.0; 3])), &nose_down).unwrap();
    let turret = rig.spawn_child_values("Ship", jet, [2.0, 0.0, 0.0], &[("yaw", FRAC_PI_2.into())]).unwrap();
    let gunner = rig.child("Mover", turret, [1.0, 3.0]);
    rig.enter_realm(me, sky).unwrap();
    rig.step();
    assert!(distance(rig.position(gunner).unwrap().1, [100.0, 101.0, 101.0]) < 1e-9);
    assert!(rig.error(me, gunner) < 0.15);
    assert_eq!((rig.parent(gunner), rig.offset(gunner)), (Some(turret), Some([1.0, 3.0, 0.0])));
    assert_eq!(rig.children(jet).collect::<Vec<_>>(), [turret]);
}

#[test]
fn boarding_and_leaving_are_updates_that_are_drawn_with_no_jump() {
    let (mut rig, me) = Rig::watching(fleet(sphere(90.0)));
    let (ship, swimmer) = (rig.ship(MIDDLE), rig.mover(east(4.0)));
    let changes: [&dyn Fn(&mut Rig); 4] = [
        &|rig| rig.attach(swimmer, ship, [1.0, 0.0]).unwrap(),
        &|rig| rig.detach(swimmer).unwrap(),
        &|rig| rig.attach_in_place(swimmer, ship).unwrap(),
        &|rig| rig.despawn(ship).unwrap(),
    ];
    let mut path = Vec::new();
    for change in changes {
        for step in 0..8 {
            (step == 4).then(|| change(&mut rig));
            if rig.is_alive(ship) {
                rig.sail(ship)
            } else {
                rig.step()
            }
            let tick = rig.last_tick() as f64 - 2.0;
            path.extend((0..10).map(|tenth| rig.drawn(me, swimmer, tick + f64::from(tenth) / 10.0)));
        }
        assert!(rig.error(me, swimmer) < 0.11);
    }
    let longest = path.windows(2).map(|it| distance(it[0], it[1])).fold(0.0, f64::max);
    assert!(longest < 0.2, "{longest}");
    assert_eq!((rig[me].traffic(), rig.parent(swimmer)), ((2, 1), None));
}

#[test]
fn boarding_from_afar_is_a_teleport() {
    let (mut rig, me) = Rig::watching(fleet(sphere(90.0)));
    let (ship, swimmer) = (rig.ship(MIDDLE), rig.mover(east(60.0)));
    rig.run(3);
    rig.attach(swimmer, ship, [0.0, 0.0]).unwrap();
    rig.step();
    let shown = [3.9, 4.0].map(|tick| (rig.drawn(me, swimmer, tick)[0] - MIDDLE[0]).round());
    assert_eq!(shown, [60.0, 0.0]);
}

#[test]
fn a_child_is_held_with_its_root_wherever_it_is_itself() {
    let (mut rig, me) = Rig::watching(fleet(sphere(50.0)));
    let (near, far) = (rig.ship(MIDDLE), rig.ship(east(200.0)));
    let (kite, anchor) = (rig.child("Mover", near, [200.0, 0.0]), rig.child("Mover", far, [-200.0, 0.0]));
    rig.step();
    assert_eq!(rig[me].holds_each([near, kite, far, anchor]), [true, true, false, false]);
    assert_eq!([kite, anchor].map(|it| rig.why(me, it).unwrap()), [Why::Attached, Why::Parent(far)]);

    let mate = rig.child("Rock", far, [0.0, 1.0]);
    for (pins, is_held) in [(&[anchor][..], true), (&[], false)] {
        rig.set_pins(me, pins).unwrap();
        rig.step();
        assert_eq!(rig[me].holds_each([far, anchor, mate]), [is_held; 3]);
        assert_eq!(rig.why(me, far).unwrap() == Why::Ancestor, is_held);
    }
}

#[test]
fn a_player_far_from_the_middle_of_a_ship_still_holds_both() {
    let (mut rig, me) = Rig::watching(fleet(sphere(50.0).around_controlled()));
    let ship = rig.ship(MIDDLE);
    let player = rig.child("Mover", ship, [300.0, 0.0]);
    rig.control(me, player).unwrap();
    rig.step();
    let owned = &rig[me].store().owned()[0];
    assert_eq!((owned.position(), owned.offset()), (Some([1300.0, 1000.0, 0.0]), Some([300.0, 0.0, 0.0])));
    assert_eq!((rig[me].holds_each([ship, player]), owned.parent()), ([true; 2], rig.network_id(ship)));
}

#[test]
fn a_family_comes_whole_and_only_one_too_large_passes_the_budget() {
    let (mut rig, me) = Rig::watching(fleet(sphere(90.0)).enter_budget(10));
    for (x, passengers) in [(0.0, 5), (1.0, 5), (2.0, 2), (3.0, 24)] {
        let ship = rig.ship(east(x));
        (0..passengers).for_each(|_| _ = rig.child("Rock", ship, [0.0, 0.0]));
    }
    rig.run(4);
    assert_eq!(Vec::from_iter(rig[me].frames.iter().map(|frame| frame.entered)), [6, 9, 25]);
}

#[test]
fn a_passenger_can_coast_be_reported_and_be_rewound() {
    let (mut rig, me) = Rig::watching(fleet(sphere(90.0)));
    let (ship, land) = (rig.ship(MIDDLE), rig.land());
    let report = |rig: &mut Rig, y| {
        rig.census_named("Sailor", land).unwrap().report_values(1, Some([0.0, y, 0.0]), &[]).unwrap()
    };
    let (sailor, ball) = (report(&mut rig, 0.0), rig.child("Mover", ship, [0.0, 0.0]));
    rig.attach(sailor, ship, [0.0, 0.0]).and(rig.set_velocity(ball, [2.0, 0.0])).unwrap();
    let mut path = vec![[0.0; 3]];
    for step in 0..21 {
        report(&mut rig, f64::from(step / 10));
        rig.sail(ship);
        path.push(rig.position(sailor).unwrap().1);
    }
    assert!(distance(rig.offset(ball).unwrap(), [2.0, 0.0, 0.0]) < 1e-9 && rig.offset(sailor) == Some([0.0, 2.0, 0.0]));
    assert!(rig.error(me, ball).max(rig.error(me, sailor)) < 0.11);
    let (then, middle) = (rig.rewind(me, 15.5), std::array::from_fn(|axis| path[15][axis].midpoint(path[16][axis])));
    assert!(distance(then.position(sailor).unwrap(), middle) < 1e-6);
}

#[test]
fn what_cannot_be_attached_is_refused_and_nothing_changes() {
    let mut rig = Rig::new(fleet(sphere(50.0)).limits(|limits| limits.descendants = 9));
    let mut chain = vec![rig.ship(MIDDLE)];
    (0..8).for_each(|depth| chain.push(rig.child("Mover", chain[depth], [1.0, 0.0])));
    let (root, last, loose, item, sky) =
        (chain[0], chain[8], rig.mover(MIDDLE), rig.item(1), rig.realm("sky").unwrap());
    assert_eq!(cause(rig.attach(loose, last, [0.0; 2])), PositionError::TooDeep(last));
    assert_eq!(cause(rig.attach(root, loose, [0.0; 2])), PositionError::TooDeep(loose));
    assert_eq!(cause(rig.attach(root, last, [0.0; 2])), PositionError::Cycle(last));
    assert_eq!(cause(rig.attach(loose, loose, [0.0; 2])), PositionError::Cycle(loose));
    assert_eq!(cause(rig.attach(loose, item, [0.0; 2])), PositionError::Positionless);
    assert_eq!(cause(rig.attach(item, root, [0.0; 2])), PositionError::Positionless);
    assert_eq!(cause(rig.attach(loose, root, [f64::NAN; 2])), PositionError::NotFinite);
    assert_eq!(cause(rig.move_to_realm(last, sky, MIDDLE)), PositionError::Attached);
    assert!(matches!(cause(rig.set_position(last, [1025.0, 0.0])), PositionError::LongOffset { most: 1024.0, .. }));
    assert_eq!((rig.parent(loose), rig.position(last).unwrap().1), (None, [1008.0, 1000.0, 0.0]));
    rig.attach(loose, root, [0.0; 2]).unwrap();
    assert!(matches!(rig.spawn_child_values("Rock", root, [0.0; 3], &[]), Err(WriteError::Full { limit: 9, .. })));
    assert_eq!(rig.entities().count(), 11);
}

#[test]
fn a_facing_must_be_an_angle_or_a_quaternion_that_goes_to_all() {
    let schema = declared(
        20,
        r#"
        [archetypes]
        A = { position = "moving", facing = "yaw", fields.yaw = "f32" }
        B = { position = "moving", facing = "yaw", fields.yaw = { type = "angle", to = "enter" } }
        C = { position = "none", facing = "yaw", fields.yaw = "angle" }
        D = { position = "static", facing = "yaw" }
    "#,
    );
    let message = Server::new(schema).unwrap_err().to_string();
    let problems = ["make it an angle or a quaternion", "must go to all", "only for a position", "\"yaw\""];
    assert!(
        message.lines().count() == 4 && message.lines().zip(problems).all(|(line, it)| line.contains(it)),
        "{message}"
    );
}
