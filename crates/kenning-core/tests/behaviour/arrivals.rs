//! A rush of sessions that start from nothing is spread over ticks.

use crate::harness::*;

/// Sixty rocks and a mover, which take two frames to fill, and room for three sessions to do so at once.
fn crowded(profile: Profile) -> (Rig, Vec<Entity>) {
    let limited = schema(profile).enter_budget(40).limits(|limits| {
        (limits.arrival_enters, limits.stall_ms) = (3 * (40 + 16), 9_000);
    });
    let mut rig = Rig::new(limited);
    let mut entities = vec![rig.mover(MIDDLE)];
    entities.extend((0..60).map(|_| rig.rock(MIDDLE)));
    (rig, entities)
}

/// Runs until all have had their reset, and gives the tick of each one's.
fn turns(rig: &mut Rig, sessions: &[Session], entities: &[Entity]) -> Vec<u64> {
    let before = Vec::from_iter(sessions.iter().map(|&session| rig[session].resets()));
    let mut turns = vec![0; sessions.len()];
    for tick in 1..=20 {
        rig.write(entities[0], "hp", tick);
        rig.step();
        for (index, &session) in sessions.iter().enumerate() {
            turns[index] += tick * u64::from(turns[index] == 0 && rig[session].resets() > before[index]);
        }
    }
    for (&session, resets) in sessions.iter().zip(before) {
        assert!(rig[session].store().complete() && entities.iter().all(|&entity| rig[session].holds(entity)));
        assert_eq!((rig[session].resets(), rig[session].hp(entities[0])), (resets + 1, 20));
    }
    turns
}

#[test]
fn joins_and_resumes_take_turns_and_miss_no_event() {
    let (mut rig, entities) = crowded(world());
    let sessions = [(); 8].map(|()| rig.join("p"));
    sessions.iter().for_each(|&session| rig.tell(Route::Session(session), "Chat", 7));
    assert_eq!(turns(&mut rig, &sessions, &entities), [1, 1, 1, 2, 3, 3, 4, 5]);
    assert!(sessions.iter().all(|&session| rig[session].heard() == [7]));

    for session in sessions {
        rig.cut(session);
        rig.resume(session);
    }
    assert_eq!(turns(&mut rig, &sessions, &entities), [1, 1, 1, 2, 3, 3, 4, 5]);
}

#[test]
fn stalls_that_end_together_take_turns() {
    let (mut rig, entities) = crowded(world());
    let sessions = [(); 8].map(|()| rig.join("p"));
    rig.run(10);
    sessions.iter().for_each(|&session| rig[session].is_frozen = true);
    for tick in 0..100 {
        rig.write(entities[0], "hp", tick);
        rig.step();
    }
    sessions.iter().for_each(|&session| rig[session].is_frozen = false);
    let turns = turns(&mut rig, &sessions, &entities);
    assert_eq!(Vec::from_iter(turns.iter().map(|turn| turn - turns[0])), [0, 0, 0, 1, 2, 2, 3, 4]);
}

#[test]
fn so_do_stalls_of_over_a_second_that_need_no_reset() {
    for (ticks, served_at_once) in [(15, 8), (40, 6)] {
        let (mut rig, entities) = crowded(world());
        let sessions = [(); 8].map(|()| rig.join("p"));
        rig.run(10);
        let links = sessions.map(|session| rig[session].link.unwrap());
        links.iter().for_each(|&link| rig.set_congested(link, true));
        rig.write(entities[0], "hp", 7);
        rig.run(ticks);
        links.iter().for_each(|&link| rig.set_congested(link, false));
        for served in [served_at_once, 8] {
            rig.step();
            assert_eq!(sessions.iter().filter(|&&session| rig[session].hp(entities[0]) == 7).count(), served);
        }
        assert!(sessions.iter().all(|&session| rig[session].resets() == 1));
    }
}

#[test]
fn a_player_who_jumps_does_not_wait_for_a_rush() {
    let (mut rig, _) = crowded(sphere(100.0));
    let player = rig.join_at(MIDDLE);
    rig.run(5);
    let rush = [(); 20].map(|()| rig.join_at(MIDDLE));
    rig.step();
    rig.put(player, east(300.0));
    rig.step();
    assert_eq!([player, rush[19]].map(|session| rig[session].resets()), [2, 0]);
}

#[test]
fn a_large_enter_budget_does_not_slow_the_queue() {
    let mut rig = Rig::new(schema(sphere(100.0)).enter_budget(1_000_000));
    (0..2000).for_each(|_| _ = rig.rock(east(400.0)));
    let sessions = [(); 30].map(|()| rig.join_at(MIDDLE));
    rig.step();
    assert!(sessions.iter().all(|&session| rig[session].store().complete()));
}

#[test]
fn a_rush_into_a_small_realm_is_served_at_once() {
    let mut rig = Rig::new(schema(world()));
    let (rock, sessions) = (rig.rock(MIDDLE), [(); 300].map(|()| rig.join("p")));
    rig.step();
    assert!(sessions.iter().all(|&session| rig[session].holds(rock)));
}
