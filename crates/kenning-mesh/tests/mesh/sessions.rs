//! What an application does with a session has the same effect through a mesh as on a single server.

use std::time::Duration;

use kenning_client::{ClientEvent, CommandOutcome, RequestOutcome};
use kenning_core::{Admission, Ending, Realm, ServerEvent, SessionError, Unobserved, Why};
use kenning_wire::codes::{CloseReason, Denial, Refusal};

use crate::broker::Node;
use crate::stage::Stage;

fn refusals(stage: &Stage, wanted: Refusal) -> usize {
    let is_refusal = |event: &&ClientEvent| match event {
        ClientEvent::CommandSettled { outcome, .. } => *outcome == CommandOutcome::Refused(wanted),
        _ => false,
    };
    stage.events.iter().filter(is_refusal).count()
}

#[test]
fn a_client_is_told_the_code_and_the_words_of_a_rejection_or_a_kick() {
    for mut stage in Stage::both("") {
        stage.dial();
        let Some(ServerEvent::Greeted(greeting)) = stage.news.pop() else { panic!("nobody greeted") };
        stage.server().reject(&greeting, 401, "log in").unwrap();
        stage.settle();
        assert_eq!(stage.closed(), Some((CloseReason::Rejected, 401, "log in")));
    }
    for mut stage in Stage::both("") {
        let me = stage.join();
        stage.server().kick(me, 402, "be nice").unwrap();
        stage.settle();
        assert_eq!(stage.closed(), Some((CloseReason::Kicked, 402, "be nice")));
        assert!(matches!(stage.news[..], [ServerEvent::Closed(it, Ending::Closed(CloseReason::Kicked))] if it == me));
    }
}

#[test]
fn the_role_of_an_admission_decides_the_commands() {
    for (role, refused) in [("diver", 0), ("guest", 1)] {
        for mut stage in Stage::both("") {
            stage.dial();
            let Some(ServerEvent::Greeted(greeting)) = stage.news.pop() else { panic!("nobody greeted") };
            stage.server().admit(&greeting, Admission::new().role(role)).unwrap();
            stage.settle();
            stage.client.send_values("Wave", &[]).unwrap();
            stage.settle();
            assert_eq!((refusals(&stage, Refusal::Role), stage.news.len()), (refused, 1 - refused));
        }
    }
}

#[test]
fn the_radius_and_the_profile_can_be_changed() {
    for mut stage in Stage::both("") {
        let (me, fish) = (stage.join(), stage.fish(150.0));
        for (radius, is_held) in [(100.0, false), (200.0, true)] {
            stage.server().set_radius(me, radius).unwrap();
            stage.settle();
            assert_eq!((stage.store().view().radius, stage.holds(fish)), (radius, is_held));
        }
        stage.server().clear_profile(me).unwrap();
        stage.settle();
        assert!(stage.store().is_empty());
        stage.server().set_profile(me, "diver").unwrap();
        stage.settle();
        assert_eq!((stage.store().view().radius, stage.store().complete()), (100.0, true));
    }
}

#[test]
fn a_completion_can_be_withheld() {
    for mut stage in Stage::both("") {
        let me = stage.join();
        stage.server().set_keys(me, "shoals", &[7]).unwrap();
        for [view, group] in [[false, false], [true, false], [false, true], [false, false]] {
            stage.server().withhold_view(me, view).unwrap();
            stage.server().withhold_group(me, "shoals", 7, group).unwrap();
            stage.settle();
            let store = stage.store();
            assert_eq!([store.complete(), store.groups("shoals").unwrap().is_complete(7)], [!view, !group]);
        }
    }
}

#[test]
fn a_byte_budget_lowers_the_detail() {
    for mut stage in Stage::both("") {
        let (me, fish) = (stage.join(), [(); 20].map(|()| stage.fish(10.0)));
        for (budget, is_lowered) in [(None, false), (Some(200), true)] {
            stage.server().set_byte_budget(me, budget).unwrap();
            for hp in 0..40 {
                fish.iter().for_each(|&fish| stage.server().set_values(fish, &[("hp", hp.into())]).unwrap());
                stage.step();
            }
            assert_eq!(stage.store().view().detail > 0, is_lowered);
        }
    }
}

#[test]
fn a_stalled_session_is_detached_after_its_own_timeout() {
    for mut stage in Stage::both("") {
        let me = stage.join();
        stage.server().set_stall_timeout(me, Duration::from_secs(5)).unwrap();
        stage.is_frozen = true;
        stage.fish(10.0);
        stage.run(90);
        assert!(stage.news.is_empty());
        stage.run(20);
        assert!(matches!(stage.news[..], [ServerEvent::Detached(it)] if it == me));
    }
}

#[test]
fn a_resumed_session_is_the_same_one_with_its_keys() {
    for mut stage in Stage::both("") {
        let (me, fish) = (stage.join(), stage.fish(900.0));
        stage.server().set_values(fish, &[("shoal", 7.into())]).unwrap();
        stage.server().set_keys(me, "shoals", &[7]).unwrap();
        stage.cut();
        stage.dial();
        assert!(matches!(stage.news[..], [ServerEvent::Detached(a), ServerEvent::Resumed(b)] if [a, b] == [me; 2]));
        assert!(stage.store().complete() && stage.holds(fish));
        stage.client.close();
        stage.settle();
        assert!(matches!(stage.news[2..], [ServerEvent::Closed(it, Ending::Left)] if it == me));
    }
}

#[test]
fn a_request_that_is_discarded_or_left_too_long_is_denied() {
    for mut stage in Stage::both("limits.request_ms = 1000") {
        stage.join();
        (1..=2).for_each(|key| _ = stage.client.subscribe("shoals", key).unwrap());
        stage.settle();
        stage.news.truncate(1);
        stage.run(5);
        assert_eq!(stage.answers().len(), 1);
        stage.settle();
        assert_eq!(stage.answers(), [RequestOutcome::Refused(Denial::Denied); 2]);
    }
}

#[test]
fn an_application_that_is_behind_is_busy_and_denies_nothing() {
    for mut stage in Stage::both("limits.waiting_events = 1") {
        stage.join();
        stage.is_polling = false;
        (0..2).for_each(|_| _ = stage.client.send_values("Wave", &[]).unwrap());
        stage.client.subscribe("shoals", 1).unwrap();
        stage.settle();
        assert_eq!(stage.answers(), [RequestOutcome::Rejected(Refusal::Busy)]);
        assert_eq!(refusals(&stage, Refusal::Busy), 1);

        stage.is_polling = true;
        stage.step();
        stage.client.subscribe("shoals", 1).unwrap();
        stage.settle();
        let Some(ServerEvent::GroupRequest(request)) = stage.news.pop() else { panic!("no request came") };
        request.allow();
        stage.settle();
        assert_eq!(stage.answers()[1..], [RequestOutcome::Applied]);
    }
}

#[test]
fn a_request_behind_all_the_commands_that_may_wait_for_a_worker_is_busy() {
    let mut stage = Stage::meshed("", 1);
    stage.join();
    stage.mesh().broker.cut_off = vec![Node::Worker(0)];
    for _ in 0..32 {
        (0..32).for_each(|_| _ = stage.client.send_values("Wave", &[]).unwrap());
        stage.step();
    }
    stage.client.subscribe("shoals", 1).unwrap();
    stage.settle();
    assert_eq!(stage.answers(), [RequestOutcome::Rejected(Refusal::Busy)]);
}

#[test]
fn a_list_that_the_clients_keys_take_past_the_limit_changes_nothing() {
    for (mut stage, is_worker) in Stage::both("").zip([false, true]) {
        let me = stage.join();
        stage.server().set_keys(me, "shoals", &[1]).unwrap();
        stage.client.subscribe("shoals", 2).unwrap();
        stage.settle();
        let Some(ServerEvent::GroupRequest(request)) = stage.news.pop() else { panic!("no request came") };
        request.allow();
        stage.settle();
        assert!(matches!(stage.server().set_keys(me, "shoals", &[3, 4, 5]), Err(SessionError::TooMany { .. })));
        assert_eq!(stage.server().set_keys(me, "shoals", &[3, 4]).is_ok(), is_worker);
        stage.settle();
        assert!(stage.store().groups("shoals").unwrap().complete().eq([1, 2]));
    }
}

#[test]
fn a_realm_is_stepped_while_it_has_a_session_and_its_closing_is_reported() {
    for mut stage in Stage::both("") {
        let (me, cave) = (stage.join(), Realm::flat([0.0; 2], [512.0; 2]).unobserved(Unobserved::SleepAfter(2)));
        let cave = stage.server().add_realm("cave", cave).unwrap();
        for realm in [None, Some(cave), None, Some(cave)] {
            stage.server().enter_realm(me, realm).unwrap();
            // A gateway's interest in a realm lingers for up to three seconds.
            stage.run(70);
            let server = stage.server();
            assert_eq!(server.realms_to_step().any(|it| it == cave), realm.is_some());
            assert!(server.sessions_in(cave).eq(realm.map(|_| me)));
        }
        stage.server().remove_realm(cave).unwrap();
        stage.settle();
        assert!(matches!(stage.news[..], [ServerEvent::RealmClosed(session, realm)] if (session, realm) == (me, cave)));
        assert!(stage.store().realm().is_none());
    }
}

#[test]
fn a_gateway_says_why_and_a_worker_says_to_ask_it() {
    let mut stage = Stage::meshed("", 1);
    let (me, [near, far, unmirrored]) = (stage.join(), [10.0, 130.0, 900.0].map(|metres| stage.fish(metres)));
    stage.settle();
    assert_eq!(stage.server().why(me, near), Ok(Why::AtGateway));
    let gateway = stage.front();
    let why = |entity| gateway.why(gateway.sessions().next().unwrap(), entity);
    assert_eq!(why(near), Ok(Why::Geometry));
    assert_eq!(why(far).unwrap().to_string(), "not held: it is 30.0 m too far");
    assert_eq!(why(unmirrored), Ok(Why::NotMirrored));
}

#[test]
fn a_gateway_forgets_a_wide_entity_once_no_viewpoint_is_in_its_range() {
    let mut stage = Stage::meshed("", 1);
    let (me, whale) = (stage.join(), stage.fish(800.0));
    stage.server().set_wide_radius(whale, 900.0).unwrap();
    stage.settle();
    assert!(stage.holds(whale));
    let sea = stage.server().realm("sea").unwrap();
    stage.server().place(me, sea, [10.0; 2]).unwrap();
    stage.run(70);
    assert_eq!(stage.front().counters().entities, 0);
}

#[test]
fn a_worker_is_told_when_the_clients_own_keys_take_its_list_past_the_limit() {
    let mut stage = Stage::meshed("", 1);
    let me = stage.join();
    stage.client.subscribe("shoals", 1u64).unwrap();
    stage.settle();
    let Some(ServerEvent::GroupRequest(request)) = stage.news.pop() else { panic!("nobody asked") };
    request.allow();
    stage.settle();
    stage.server().set_keys(me, "shoals", &[2, 3]).unwrap();
    stage.settle();
    assert!(
        matches!(&stage.news[..], [ServerEvent::KeysRefused { session, set, .. }] if *session == me && set == "shoals")
    );
    assert!(stage.store().groups("shoals").unwrap().complete().eq([1]));
}

#[test]
fn one_deferred_command_holds_up_the_outcome_of_later_ones_and_not_their_delivery() {
    for mut stage in Stage::both("limits.waiting_commands = 4") {
        stage.join();
        stage.is_polling = false;
        stage.client.send_values("Wave", &[]).unwrap();
        stage.settle();
        let Some(ServerEvent::Command(first)) = stage.server().poll_event() else { panic!("no command came") };
        stage.server().defer(&first).unwrap();
        stage.is_polling = true;
        for _ in 0..20 {
            stage.client.send_values("Wave", &[]).unwrap();
            stage.step();
        }
        stage.settle();
        let settled =
            |stage: &Stage| stage.events.iter().filter(|it| matches!(it, ClientEvent::CommandSettled { .. })).count();
        assert_eq!((stage.news.len(), settled(&stage)), (20, 0));
        stage.server().confirm(&first).unwrap();
        stage.settle();
        assert_eq!((settled(&stage), refusals(&stage, Refusal::Busy)), (21, 0));
    }
}

#[test]
fn the_application_reads_a_links_quality_while_there_is_a_link() {
    for mut stage in Stage::both("") {
        let session = stage.join();
        stage.ticks_up = 3;
        stage.run(400);
        let (ours, theirs) = (stage.server().link_quality(session).unwrap(), stage.client.link_quality().unwrap());
        assert!(ours.round_trip.abs_diff(theirs.round_trip) <= theirs.round_trip / 4, "{ours:?} and {theirs:?}");
        assert!((100..=150).contains(&ours.round_trip.as_millis()) && !ours.jitter.is_zero(), "{ours:?}");
        stage.cut();
        stage.run(30);
        assert_eq!(stage.server().link_quality(session), None);
        stage.dial();
        stage.run(20);
        assert!(stage.server().link_quality(session).is_some());
    }
}

#[test]
fn a_links_quality_goes_with_its_session_to_another_worker() {
    let mut stage = Stage::meshed("", 2);
    let (session, fish) = (stage.join(), stage.fish(-20.0));
    stage.server().control(session, fish).unwrap();
    stage.run(25);
    let quality = stage.server().link_quality(session);
    stage.server().teleport(fish, [1100.0, 1024.0]).unwrap();
    stage.step();
    let Some(ServerEvent::Adopted(adopted)) = stage.news.pop() else { panic!("it was not handed over") };
    assert!(quality.is_some() && stage.server().link_quality(adopted.session.unwrap()) == quality);
}
