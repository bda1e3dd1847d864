//! Fog of war.

use std::f64::consts::{SQRT_2, TAU};

use crate::harness::*;

#[test]
fn a_unit_is_seen_a_diagonal_inside_the_radius_and_not_a_diagonal_beyond() {
    let (mut rig, mut rng) = (Rig::new(foggy(world())), fastrand::Rng::with_seed(1));
    let ([red, blue, neither], [scout, near, far]) =
        ([1, 2, 0].map(|it| rig.join_as(it)), [1, 2, 2].map(|it| rig.unit(it, MIDDLE)));
    for _ in 0..200 {
        let (at, angle) = ([(); 2].map(|()| 900.0 + 200.0 * rng.f64()), TAU * rng.f64());
        for (unit, metres) in [(scout, 0.0), (near, 20.0 - 4.0 * SQRT_2), (far, 20.001 + 4.0 * SQRT_2)] {
            rig.walk(unit, [at[0] + metres * angle.cos(), at[1] + metres * angle.sin()]);
        }
        rig.step();
        assert_eq!(
            [red, blue, neither].map(|it| rig[it].holds_each([scout, near, far])),
            [[true, true, false], [true; 3], [false; 3]]
        );
    }
    assert_eq!(rig.why(red, far).unwrap(), Why::Fogged);
}

#[test]
fn a_wall_hides_what_is_behind_it_until_it_is_cleared() {
    let mut rig = Rig::new(foggy(sphere(100.0)));
    let (red, land) = (rig.join_as(1), rig.land());
    let [_, behind, beside] =
        [(1, [1002.0, 1002.0]), (2, [1018.0, 1002.0]), (2, [1002.0, 1018.0])].map(|(it, at)| rig.unit(it, at));
    for is_opaque in [true, false, true] {
        rig.set_walls(land, [1008.0, 996.0], [1012.0, 1008.0], is_opaque).unwrap();
        rig.step();
        assert_eq!(rig[red].holds_each([behind, beside]), [!is_opaque, true]);
    }
    let clear = rig.realm("clear").unwrap();
    assert!(matches!(rig.set_walls(clear, [0.0; 2], [1.0; 2], true), Err(RealmError::NoFog(_))));
    for min in [[2.0, 0.0], [0.0, f64::NAN]] {
        assert!(matches!(rig.set_walls(land, min, [1.0; 2], true), Err(RealmError::NoRectangle)));
    }
    rig.set_walls(land, [f64::NEG_INFINITY; 2], [f64::INFINITY; 2], false).unwrap();
    rig.step();
    assert!(rig[red].holds(behind));
}

#[test]
fn light_goes_with_its_unit_when_that_changes_side_leaves_or_dies() {
    let mut rig = Rig::new(foggy(world()));
    let (red, land, clear) = (rig.join_as(1), rig.land(), rig.realm("clear").unwrap());
    let [scout, creep] = [1, 0].map(|side| rig.unit(side, MIDDLE));
    let steps: [&dyn Fn(&mut Rig); 6] = [
        &|_| {},
        &|rig| rig.write(scout, "side", 2),
        &|rig| rig.write(scout, "side", 3),
        &|rig| rig.move_to_realm(scout, clear, MIDDLE).unwrap(),
        &|rig| rig.move_to_realm(scout, land, east(5.0)).unwrap(),
        &|rig| rig.despawn(scout).unwrap(),
    ];
    for (index, step) in steps.into_iter().enumerate() {
        step(&mut rig);
        rig.tell(Route::Holders(creep), "Chat", index as u32);
        rig.step();
        assert_eq!(rig[red].holds(creep), index % 2 == 0, "{index}");
    }
    assert_eq!(rig[red].heard(), [0, 2, 4]);
}

#[test]
fn a_client_that_asks_has_its_teams_tiles_and_no_others() {
    let mut rig = Rig::new(foggy(sphere(10.0).fog().every(2)).profile("plain", sphere(10.0)));
    let (me, plain, land) = (rig.join_as(1), rig.join("plain"), rig.land());
    rig.place(plain, land, MIDDLE).and(rig.set_mask(plain, 1)).unwrap();
    let [scout, _] = [(1, [2.0, 2.0]), (2, [2047.0, 2048.0])].map(|(side, at)| rig.unit(side, at));
    let disc = |[x, y]: [u32; 2]| {
        let all = (0..512u32).flat_map(|column| (0..512u32).map(move |row| [column, row]));
        Vec::from_iter(all.filter(|tile| tile[0].abs_diff(x).pow(2) + tile[1].abs_diff(y).pow(2) <= 25))
    };
    let expect = |rig: &mut Rig, tiles: Vec<[u32; 2]>| {
        rig.run(2);
        let mut lit = Vec::from_iter(rig[me].store().fog().lit());
        lit.sort();
        assert_eq!((lit, rig[me].store().fog().size(), rig[me].store().fog().tile_side()), (tiles, [512; 2], 4.0));
    };
    expect(&mut rig, disc([0, 0]));
    rig.teleport(scout, [130.0, 30.0]).unwrap();
    expect(&mut rig, disc([32, 7]));
    rig.set_mask(me, 3).unwrap();
    expect(&mut rig, [disc([32, 7]), disc([511; 2])].concat());
    rig.set_mask(me, 0).unwrap();
    expect(&mut rig, Vec::new());
    assert_eq!(rig[plain].store().fog().size(), [0; 2]);
}

#[test]
fn a_realm_that_is_watched_again_has_the_fog_of_now() {
    let mut rig = Rig::new(foggy(world()));
    let (red, land, clear) = (rig.join_as(1), rig.land(), rig.realm("clear").unwrap());
    let [scout, old, new] = [(1, 0.0), (2, 5.0), (2, 500.0)].map(|(side, x)| rig.unit(side, east(x)));
    rig.step();
    rig.enter_realm(red, clear).unwrap();
    rig.run_until(70, |rig| rig.counters().replicated_realms == 1 && rig.realm_of(red) == Some(clear));
    rig.walk(scout, east(495.0));
    rig.step();
    rig.enter_realm(red, land).unwrap();
    rig.step();
    assert_eq!(rig[red].holds_each([old, new]), [false, true]);
}
