//! Numbers and handles that an application should not pass, and that must do no harm if it does.

use std::time::Duration;

use crate::harness::*;

const FAR: [f64; 6] = [f64::MAX, f64::MIN, 1e200, -1e155, 1e19, 5e-324];

fn with_towns(profile: Profile, kind: &str) -> Schema {
    let set = Group::region_named("Land", "key", "extent").member_named("Rock", "key");
    let lands = format!("[archetypes.Land]\nposition = 'none'\nfields = {{ key = 'u32', extent = '{kind}' }}");
    let counts = Aggregate::new(64.0, 20.0).of_named("Rock").within(100.0);
    let profile = profile.group_within("set", 50.0).aggregate(counts).band(2, 0.5);
    declared(20, &lands).realm("land", land()).group("set", set).max_groups_per_session(64).profile("p", profile)
}

#[test]
fn a_viewpoint_far_outside_the_realm_sees_nothing_and_can_come_back() {
    let (mut rig, me) = Rig::started(with_towns(sphere(50.0), "box"));
    let rock = rig.rock(MIDDLE);
    rig.set_wide_radius(rock, 100.0).unwrap();
    rig.spawn_values("Land", None, &[("key", 1.into()), ("extent", Aabb::new([500.0; 2], MIDDLE).into())]).unwrap();
    for point in FAR.into_iter().flat_map(|x| FAR.map(|y| [x, y])).chain([MIDDLE]) {
        rig.put(me, point);
        rig.tell(Route::near(rig.land(), [point[1], point[0]]), "Spark", 1);
        rig.run(2);
        let is_back = point == MIDDLE;
        assert_eq!((rig[me].holds(rock), rig[me].complete_groups("set").len()), (is_back, is_back.into()), "{point:?}");
    }
    let land = rig.land();
    assert_eq!(rig.place(me, land, [f64::NAN, 0.0]), Err(SessionError::NotFinite));
}

#[test]
fn extents_of_any_finite_size_are_reached_or_not_as_they_should_be() {
    for kind in ["box", "ball"] {
        let (mut rig, me) = Rig::started(with_towns(sphere(50.0), kind));
        let (mut lands, mut reached) = (Vec::new(), Vec::new());
        for (key, (at, size)) in (1u64..).zip(FAR.into_iter().flat_map(|at| FAR.map(|size| (at, size.abs())))) {
            let (extent, is_reached): (Value, _) = match kind {
                "box" => {
                    (Aabb::new([at.min(size); 2], [size.max(at); 2]).into(), at.min(size) < 1.0 && size.max(at) > 1.0)
                }
                // Around the origin, or no nearer to it than half its distance.
                _ if at.abs() < 1.0 => (Ball::new([at; 2], size).into(), size > 1.0),
                _ => (Ball::new([at; 2], size.min(at.abs() / 2.0)).into(), false),
            };
            lands.push(rig.spawn_values("Land", None, &[("key", key.into()), ("extent", extent)]).unwrap());
            reached.extend(is_reached.then_some(key));
        }
        rig.run(2);
        assert_eq!(rig[me].complete_groups("set"), reached, "{kind}");
        lands.into_iter().for_each(|land| rig.despawn(land).unwrap());
        rig.run(2);
        assert_eq!(rig[me].complete_groups("set"), [0; 0]);
    }
}

#[test]
fn a_footprint_of_any_finite_size_is_shrunk_or_refused() {
    let (mut rig, me) = Rig::started(schema(of_all(Profile::client_region(200.0).near_budget(5))));
    let (origin, middle) = (rig.rock([0.0; 2]), rig.rock(MIDDLE));
    for (centre, half) in FAR.into_iter().flat_map(|x| FAR.map(|half| ([x; 2], half))).chain([([0.0; 2], 1e9)]) {
        if rig[me].client.set_footprint(&square(centre, half)).is_ok() {
            rig.run(4);
            assert!(!rig[me].holds(middle));
        }
    }
    assert!(rig[me].holds(origin) && rig[me].closed().is_none());
}

#[test]
fn a_wide_radius_or_a_stall_timeout_may_be_as_large_as_its_type() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)));
    let tower = rig.rock([0.0; 2]);
    rig.set_wide_radius(tower, f64::MAX).unwrap();
    rig.set_stall_timeout(me, Duration::MAX).unwrap();
    rig.set_byte_budget(me, u32::MAX).unwrap();
    rig[me].is_frozen = true;
    rig.run(400);
    assert!(rig.why(me, tower) == Ok(Why::Wide) && rig.news.is_empty());
}

#[test]
fn a_clock_that_goes_back_or_leaps_to_its_end_does_no_harm() {
    let (mut rig, me) = Rig::started(crate::groups::explicit(Group::explicit(), 8));
    let (link, rock) = (rig[me].link.unwrap(), rig.rock(MIDDLE));
    let times = [Duration::from_secs(1), Duration::ZERO, Duration::MAX, Duration::MAX];
    for (sequence, now) in (1..).zip(times) {
        let request = kenning_wire::message::RequestMessage { sequence, subscribe: true, set: 0, key: 1 };
        rig.forge(link, &ClientMessage::Request(request));
        rig.bare_link(None);
        rig.write(rock, "hp", sequence);
        drop(rig.tick(now));
    }
    assert_eq!((rig.last_tick(), rig.sessions().count()), (5, 1));
}

#[test]
fn a_network_id_names_only_a_live_entity_of_the_realm_that_is_asked() {
    let (mut rig, me) = Rig::started(crate::groups::explicit(Group::shared(1), 8));
    let (land, cave) = (rig.land(), rig.add_realm("cave", land()).unwrap());
    let (rock, dead, item) = (rig.rock(MIDDLE), rig.rock(MIDDLE), rig.item(1));
    rig.run(2);
    let ids = [rock, dead, item].map(|entity| rig[me].entity(entity).id());
    rig.despawn(dead).unwrap();
    assert_eq!(ids.map(|id| rig.entity_with_network_id(land, id)), [Some(rock), None, Some(item)]);
    assert_eq!(ids.map(|id| rig.entity_with_network_id(cave, id)), [None, None, Some(item)]);
    assert_eq!([99, (1 << 29) - 1, u32::MAX].map(|id| rig.entity_with_network_id(land, id)), [None; 3]);
}
