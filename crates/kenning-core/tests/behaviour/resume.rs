//! Losing a link, and coming back to the same session.

use crate::groups::explicit;
use crate::harness::*;

fn latest_token(player: &Player) -> Option<[u8; 16]> {
    messages(&player.received).into_iter().rev().find_map(|message| match message {
        ServerMessage::Welcome(welcome) => welcome.resume_token,
        _ => None,
    })
}

fn come_back(rig: &mut Rig, session: Session) {
    rig.cut(session);
    rig[session].is_frozen = false;
    rig.resume(session);
}

/// Greets with a resume token on a bare link, and says whether that resumed a session.
fn is_accepted(rig: &mut Rig, resume_token: Option<[u8; 16]>) -> bool {
    let link = rig.bare_link(None);
    rig.forge(link, &ClientMessage::Hello(Hello { resume_token, ..Hello::default() }));
    rig.uplink();
    match rig.news.pop() {
        Some(ServerEvent::Resumed(_)) => true,
        Some(ServerEvent::Greeted(_)) => false,
        other => panic!("{other:?} came of a greeting"),
    }
}

#[test]
fn it_is_the_same_session_with_its_steering_and_keys_and_its_view_is_refilled() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit_open(), 8));
    let [hero, doomed] = [(); 2].map(|()| rig.mover(MIDDLE));
    let items = [1, 2].map(|key| rig.item(key));
    rig.control(me, hero).unwrap();
    rig.set_keys(me, "set", &[1]).unwrap();
    rig[me].client.subscribe("set", 2).unwrap();
    rig.run(3);
    rig.cut(me);
    rig.despawn(doomed).unwrap();
    rig.write(hero, "hp", 4);
    rig.run(1180);
    rig.resume(me);
    rig.run(2);
    assert!(matches!(rig.news[..], [ServerEvent::Detached(a), ServerEvent::Resumed(b)] if [a, b] == [me; 2]));
    assert_eq!((rig[me].resets(), rig[me].hp(hero), rig[me].holds(doomed)), (2, 4, false));
    assert_eq!((rig[me].holds_each(items), rig[me].complete_groups("set")), ([true; 2], vec![1, 2]));
    assert!(rig[me].store().complete() && rig[me].store().owned()[0].reference() == hero.reference());
}

#[test]
fn a_token_works_once_and_a_guess_never() {
    let (mut rig, me) = Rig::started(schema(world()));
    let first = latest_token(&rig[me]);
    come_back(&mut rig, me);
    rig.run(2);
    let second = latest_token(&rig[me]);
    rig.cut(me);
    let tried = [first, Some([0; 16]), second, second].map(|token| is_accepted(&mut rig, token));
    assert_eq!(tried, [false, false, true, false]);
}

#[test]
fn a_token_is_good_again_if_the_link_that_spent_it_is_lost_unanswered() {
    let (mut rig, me) = Rig::started(schema(world()));
    let resume_token = latest_token(&rig[me]);
    rig.cut(me);
    let link = rig.bare_link(None);
    rig.forge(link, &ClientMessage::Hello(Hello { resume_token, ..Hello::default() }));
    rig.step();
    rig.link_lost(link);
    rig.resume(me);
    rig.run(2);
    assert!(rig[me].store().complete());
    rig.cut(me);
    assert!(!is_accepted(&mut rig, resume_token));
}

#[test]
fn a_pause_of_the_servers_own_uses_up_no_grace() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig.cut(me);
    rig.now += std::time::Duration::from_secs(600);
    rig.run(20);
    assert_eq!(rig.ending(me), None);
}

#[test]
fn the_session_is_lost_after_the_grace_and_its_token_with_it() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig.cut(me);
    let ticks = rig.run_until(1210, |rig| rig.ending(me) == Some(Ending::Lost));
    let token = latest_token(&rig[me]);
    assert!(ticks >= 1200 && rig.sessions().count() == 0 && !is_accepted(&mut rig, token));
}

#[test]
fn with_no_grace_there_is_no_token_and_a_lost_link_ends_the_session() {
    let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.resume_ms = 0));
    rig.cut(me);
    rig.uplink();
    assert_eq!((latest_token(&rig[me]), rig.ending(me), rig.news.len()), (None, Some(Ending::Lost), 1));
}

#[test]
fn a_client_that_is_kicked_while_it_is_away_is_told_when_it_comes_back() {
    let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.resume_ms = 1000));
    let token = latest_token(&rig[me]);
    rig.cut(me);
    rig.kick(me, 100, "idle").unwrap();
    rig.resume(me);
    rig.run(2);
    assert_eq!((rig[me].closed(), rig.sessions().count()), (Some((CloseReason::Kicked, 100, "idle")), 0));
    rig.run(25);
    assert!(!is_accepted(&mut rig, token), "it is a new client after that");
}

#[test]
fn what_a_client_wrote_at_an_honest_rate_during_an_outage_may_come_at_once() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig.cut(me);
    for _ in 0..40 {
        rig[me].client.send_values("Say", &[("text", Value::Bytes(vec![0; 50_000]))]).unwrap();
        rig.run(5);
    }
    rig.resume(me);
    rig.run(4);
    assert_eq!((rig[me].outcomes(), rig.ending(me)), (vec![CommandOutcome::Applied; 40], None));
}

#[test]
fn a_resume_replaces_a_link_that_the_server_still_believes_in() {
    let (mut rig, me) = Rig::started(schema(world()));
    let (old, rock) = (rig[me].link.unwrap(), rig.rock(MIDDLE));
    rig.resume(me);
    rig.link_lost(old);
    rig.step();
    assert_eq!(rig.farewell(old).map(|(reason, _)| reason), Some(CloseReason::Replaced));
    assert!(matches!(rig.news[..], [ServerEvent::Detached(_), ServerEvent::Resumed(_)]), "{:?}", rig.news);
    assert!(rig[me].holds(rock));
}

#[test]
fn an_idle_link_that_falls_silent_counts_as_lost_and_can_be_resumed() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig.run(300);
    rig[me].is_frozen = true;
    let ticks = rig.run_until(210, |rig| matches!(rig.news[..], [ServerEvent::Detached(_)]));
    come_back(&mut rig, me);
    assert!(ticks >= 180 && matches!(rig.news[1], ServerEvent::Resumed(_)), "{ticks}");
}

#[test]
fn a_busy_link_that_falls_silent_can_be_resumed_whichever_timeout_comes_first() {
    for stall_ms in [3000, 11_000] {
        let (mut rig, me) = Rig::started(schema(world()).limits(|limits| limits.stall_ms = stall_ms));
        let token = latest_token(&rig[me]);
        rig[me].is_frozen = true;
        rig.rock(MIDDLE);
        rig.run(400);
        assert!(is_accepted(&mut rig, token));
    }
}

#[test]
fn commands_and_refusals_are_seen_once_wherever_the_link_breaks() {
    for ticks in 0..8 {
        let (mut rig, me) = Rig::started(schema(world()));
        rig[me].lag = rig.tick_period() * 2;
        rig[me].act(1);
        rig[me].client.send_values("Ban", &[]).unwrap();
        rig.run(ticks);
        rig[me].act(3);
        come_back(&mut rig, me);
        rig.run(12);
        assert!(rig.commands().iter().map(|command| command.sequence()).eq([1, 3]), "{ticks}");
        let (applied, refused) = (CommandOutcome::Applied, CommandOutcome::Refused(Refusal::Role));
        assert_eq!(rig[me].outcomes(), [applied, refused, applied], "{ticks}");
    }
}

#[test]
fn a_request_is_applied_once_its_members_are_there_wherever_the_link_breaks() {
    for ticks in 0..14 {
        let (mut rig, me) = Rig::started(explicit(Group::explicit_open(), 8).enter_budget(2));
        (0..7).for_each(|_| _ = rig.item(5));
        rig[me].lag = rig.tick_period() * 2;
        rig[me].client.subscribe("set", 5).unwrap();
        rig.run(ticks);
        come_back(&mut rig, me);
        rig.run_until(30, |rig| !rig[me].answers().is_empty());
        assert_eq!(rig[me].store().len(), 7, "{ticks}");
        rig.run(30);
        assert_eq!((rig[me].answers(), rig[me].complete_groups("set")), (vec![RequestOutcome::Applied], vec![5]));
    }
}

#[test]
fn reliable_events_come_once_and_every_other_is_heard_or_counted() {
    let (mut rig, me) = Rig::started(schema(world()));
    rig[me].lag = rig.tick_period() * 2;
    for tick in 0..60 {
        // Some of the frames that go down with a link carry a count of earlier losses.
        if [10, 16, 30].contains(&tick) {
            come_back(&mut rig, me);
        }
        rig.tell(Route::Everyone, "Chat", tick);
        rig.tell(Route::Everyone, "Spark", 100 + tick);
        rig.step();
    }
    rig.run(5);
    let (reliable, sparks): (Vec<u64>, Vec<u64>) = rig[me].heard().into_iter().partition(|&n| n < 100);
    assert_eq!((reliable, sparks.len() as u64 + rig[me].events_lost()), ((0..60).collect(), 60));
    assert_eq!(rig.session_counters(me).unwrap().events_lost, rig[me].events_lost());
    assert_eq!(rig.counters().totals.events_lost, rig[me].events_lost());
}

#[test]
fn a_footprint_that_went_down_with_the_link_is_sent_again() {
    let (mut rig, me) = Rig::started(schema(of_all(Profile::client_region(200.0))));
    let rock = rig.rock(MIDDLE);
    rig[me].lag = rig.tick_period();
    rig[me].client.set_footprint(&square(MIDDLE, 20.0)).unwrap();
    rig.step();
    come_back(&mut rig, me);
    rig.run(10);
    assert!(rig[me].holds(rock));
}
