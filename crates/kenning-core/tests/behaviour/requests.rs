//! A client's requests for explicit groups.

use RequestOutcome::{Applied, Dropped, Refused, Rejected};
use kenning_wire::message::RequestMessage;

use crate::groups::explicit;
use crate::harness::*;

fn ask(rig: &mut Rig, session: Session, keys: impl IntoIterator<Item = u64>) {
    keys.into_iter().for_each(|key| _ = rig[session].client.subscribe("set", key).unwrap());
    rig.step();
}

fn ask_unpaced(rig: &mut Rig, session: Session, key: u64) {
    let link = rig[session].link.unwrap();
    rig.forge(link, &ClientMessage::Request(RequestMessage { sequence: key, subscribe: true, set: 0, key }));
}

fn next_request(rig: &mut Rig) -> GroupRequest {
    let ServerEvent::GroupRequest(request) = rig.news.remove(0) else { panic!("no request came") };
    request
}

#[test]
fn the_application_decides_later_and_a_discard_a_panic_or_a_delay_is_a_denial() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit(), 8));
    ask(&mut rig, me, 1..=5);
    rig.run(10);
    let [allowed, denied, discarded, fatal, late] = [(); 5].map(|()| next_request(&mut rig));
    assert_eq!((allowed.session(), allowed.set(), allowed.key(), rig[me].answers().len()), (me, "set", 1, 0));
    allowed.allow();
    denied.deny(150);
    drop(discarded);
    let doomed = std::thread::spawn(move || std::panic::resume_unwind(Box::new(fatal.key())));
    assert!(doomed.join().is_err());
    rig.step();
    assert_eq!(rig[me].answers().len(), 4);
    rig.run(90);
    late.allow();
    rig.step();
    let plain = Refused(Denial::Denied);
    assert_eq!(rig[me].answers(), [Applied, Refused(Denial::from_code(150)), plain, plain, plain]);
    assert_eq!(rig[me].complete_groups("set"), [1]);
}

#[test]
fn applied_waits_for_the_last_member() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit_open(), 8).enter_budget(10));
    (0..35).for_each(|_| _ = rig.item(7));
    ask(&mut rig, me, [7]);
    rig.run_until(9, |rig| rig[me].answers() == [Applied]);
    assert_eq!((rig[me].store().len(), rig[me].last_frame().entered), (35, 5));
}

#[test]
fn a_fill_that_is_cut_short_is_answered_with_the_cause() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit_open(), 8).enter_budget(1).profile("bare", world()));
    (0..40).for_each(|index| _ = rig.item(7 + index % 2));
    ask(&mut rig, me, [7, 8]);
    rig[me].client.unsubscribe("set", 7).unwrap();
    rig.step();
    rig.set_profile(me, "bare").unwrap();
    ask(&mut rig, me, [9]);
    let absent = Refused(Denial::NotInProfile);
    assert_eq!(rig[me].answers(), [Refused(Denial::Unsubscribed), absent, Applied, absent]);
    rig.set_profile(me, "p").unwrap();
    ask(&mut rig, me, []);
    rig.run(5);
    assert!(rig[me].store().is_empty());
    ask(&mut rig, me, [7]);
    rig.kick(me, 100, "").unwrap();
    rig.step();
    assert_eq!(rig[me].answers()[4], Dropped);
}

#[test]
fn the_two_sides_keep_their_own_keys_and_share_the_limit() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit_open(), 3));
    rig.set_keys(me, "set", &[1, 2]).unwrap();
    ask(&mut rig, me, [2, 3, 4]);
    assert_eq!(rig[me].answers(), [Applied, Applied, Refused(Denial::GroupLimit)]);
    assert!(rig.set_keys(me, "set", &[1, 5]).is_err());
    rig.set_keys(me, "set", &[1]).unwrap();
    rig[me].client.unsubscribe("set", 1).unwrap();
    rig.step();
    assert_eq!(rig[me].complete_groups("set"), [1, 2, 3]);
}

#[test]
fn a_set_that_takes_no_requests_and_key_zero_are_rejected() {
    for (set, key) in [(Group::explicit_closed(), 1), (Group::shared(1), 1), (Group::explicit_open(), 0)] {
        let (mut rig, me) = Rig::started(explicit(set, 8));
        ask(&mut rig, me, [key]);
        assert_eq!(rig[me].answers(), [Rejected(Refusal::Invalid)]);
    }
}

#[test]
fn a_client_can_ask_for_1024_keys_as_it_logs_in_and_the_rest_at_the_rate() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit_open(), 1 << 20));
    assert_eq!((rig.catalog().request_rate, rig.catalog().request_depth), (5, 1024));
    ask(&mut rig, me, 1..=1034);
    rig.run(2);
    assert_eq!(rig[me].answers(), [Applied; 1024]);
    rig.run(40);
    assert_eq!((rig[me].answers(), rig.counters().totals.refusals), (vec![Applied; 1034], 0));
}

#[test]
fn requests_past_the_bucket_are_refused_for_rate() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit(), 2));
    (1..=8).for_each(|key| ask_unpaced(&mut rig, me, key));
    rig.step();
    assert_eq!((rig.news.len(), rig.counters().totals.refusals), (5, 3));
}

#[test]
fn a_session_is_owed_at_most_64_answers_or_twice_the_buckets_depth() {
    for (group_limit, depth, most) in [(2, 5, 64), (40, 40, 80)] {
        let schema = explicit(Group::explicit(), group_limit).limits(|limits| limits.request_ms = 60_000);
        let (mut rig, me) = Rig::started(schema);
        for key in 1..=most + 2 {
            ask_unpaced(&mut rig, me, key);
            rig.run(4);
        }
        assert_eq!((rig.news.len() as u64, rig.counters().totals.refusals), (most, 2));
        assert_eq!(rig.catalog().request_depth, depth);
    }
}

#[test]
fn a_denial_with_one_of_the_engines_codes_is_a_plain_denial() {
    let (mut rig, me) = Rig::started(explicit(Group::explicit(), 8));
    ask(&mut rig, me, [1, 2]);
    [0, 99].into_iter().for_each(|code| next_request(&mut rig).deny(code));
    rig.run(3);
    assert_eq!(rig[me].answers(), [Refused(Denial::Denied); 2]);
}

#[test]
fn the_group_limit_counts_each_set_apart() {
    let set = Group::explicit_open().member_named("Item", "key");
    let both = schema(world().group("set").group("other")).group("set", set.clone()).group("other", set);
    let (mut rig, me) = Rig::started(both.max_groups_per_session(1));
    rig.set_keys(me, "other", &[1]).unwrap();
    ask(&mut rig, me, [2]);
    rig.run(3);
    assert_eq!(rig[me].answers(), [Applied]);
    rig.set_keys(me, "other", &[3]).unwrap();
}

#[test]
fn a_world_files_explicit_set_asks_the_application() {
    let more = "[groups.lists]\nexplicit = {}\nmembers = { Item = \"key\" }";
    let schema = declared(20, more).realm("land", land()).profile("p", world().group("lists"));
    let (mut rig, me) = Rig::started(schema.max_groups_per_session(1));
    let diary = rig.item(5);
    rig[me].client.subscribe("lists", 5u64).unwrap();
    rig.run(110);
    assert!(matches!(rig.news[..], [ServerEvent::GroupRequest(_)]) && !rig[me].holds(diary));
    assert_eq!(rig[me].answers(), [RequestOutcome::Refused(Denial::Denied)]);
}
