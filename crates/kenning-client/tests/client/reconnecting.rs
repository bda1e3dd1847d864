//! When a client tries again.

use std::collections::BTreeSet;
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, DisconnectCause, State};

use crate::assemble::*;
use crate::harness::{Harness, disconnection};
use crate::world::*;

/// Waits as long as the events say, and returns how many milliseconds that was.
#[track_caller]
fn wait(harness: &mut Harness, events: Vec<ClientEvent>) -> u128 {
    let retry_at = disconnection(events).1.unwrap();
    assert!(matches!(harness.client.state(), State::Waiting { retry_at: at, .. } if at == retry_at));
    assert_eq!(harness.client.wake_at(), Some(retry_at));
    (retry_at - std::mem::replace(&mut harness.now, retry_at)).as_millis()
}

#[test]
fn the_wait_doubles_up_to_ten_seconds_and_a_welcome_starts_it_again() {
    let mut first_waits = BTreeSet::new();
    for seed in 0..50 {
        let mut harness = Harness { client: Client::new(ClientConfig::default().seed(seed)), now: Duration::ZERO };
        for (attempt, ceiling) in [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000].into_iter().enumerate() {
            let events = if attempt % 2 == 0 {
                harness.client.connect_failed("refused", harness.now);
                harness.poll()
            } else {
                harness.client.link_opened(harness.now);
                harness.message(close(8, 0, ""))
            };
            let waited = wait(&mut harness, events);
            assert!((ceiling / 2..=ceiling).contains(&waited), "{waited} ms at attempt {attempt}");
        }
        harness.client.link_opened(harness.now);
        harness.message(welcome().body());
        let events = harness.message(close(9, 0, ""));
        first_waits.insert(wait(&mut harness, events));
    }
    assert!(first_waits.len() > 25 && first_waits.iter().all(|wait| (125..=250).contains(wait)), "{first_waits:?}");
}

#[test]
fn a_link_that_is_back_in_the_last_seconds_of_the_grace_is_tried_in_time() {
    for seed in 0..50 {
        // The grace is 30 s, and the server may have started it 10 s before the client notices the silence.
        let mut harness = Harness::playing(ClientConfig::default().seed(seed), b![]);
        harness.now += Duration::from_secs(10);
        let mut attempts = 0;
        while harness.now < Duration::from_millis(28_900) {
            let events = harness.poll();
            wait(&mut harness, events);
            harness.client.connect_failed("unreachable", harness.now);
            attempts += 1;
        }
        assert!(harness.now < Duration::from_secs(30) && attempts < 20, "{attempts} attempts by {:?}", harness.now);
    }
}

#[test]
fn only_some_close_reasons_invite_another_link() {
    for reason in 0..=12 {
        let mut harness = Harness::playing(ClientConfig::default(), b![]);
        let retries = disconnection(harness.message(close(reason, 0, ""))).1.is_some();
        assert_eq!(retries, [3, 6, 8, 9, 10].contains(&reason));
        assert_eq!(
            (harness.client.state() == State::Stopped, harness.client.wake_at().is_none()),
            (!retries, !retries)
        );
    }
}

#[test]
fn with_reconnecting_off_a_lost_link_ends_the_session() {
    let mut harness = Harness::playing(ClientConfig::default().reconnect(false), enters(wolf(1, [0, 0])));
    harness.client.link_lost();
    let events = harness.poll();
    assert_eq!(events[0], ClientEvent::SessionEnded);
    assert_eq!(disconnection(events), (DisconnectCause::Lost, None));
    assert!(harness.client.store().is_empty());
}

#[test]
fn a_close_that_came_before_the_links_end_is_the_cause() {
    let mut harness = Harness::playing(ClientConfig::default(), b![]);
    harness.client.receive(&sized(close(7, 403, "cheating")), harness.now);
    harness.client.link_lost();
    let words = disconnection(harness.poll()).0.to_string();
    assert_eq!(words, "the server closed the link: the application kicked the session (code 403): cheating");
}

#[test]
fn a_new_token_and_a_kept_catalog_go_in_the_next_greeting() {
    let mut harness = Harness::playing(ClientConfig::default().token("old"), b![]);
    harness.client.set_token("new");
    harness.client.link_opened(harness.now);
    assert_eq!(harness.take(), [hello("", b"new", &HASH, &TOKEN, 101)]);
    assert_eq!(harness.client.cached_catalog(), Some((HASH, &saved_catalog()[..])));
}

#[test]
fn a_cached_catalog_is_ignored_if_any_bit_is_flipped_or_it_is_cut_anywhere() {
    let whole = [&HASH[..], &saved_catalog()].concat();
    let is_kept = |stored: &[u8]| {
        let (hash, saved) = stored.split_first_chunk().unwrap();
        Client::new(ClientConfig::default().cached_catalog(*hash, saved)).cached_catalog().is_some()
    };
    assert!(is_kept(&whole));
    for bit in 0..whole.len() * 8 {
        let mut flipped = whole.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(!is_kept(&flipped), "bit {bit}");
    }
    (HASH.len()..whole.len()).for_each(|length| assert!(!is_kept(&whole[..length]), "{length} bytes"));
}

#[test]
fn a_resume_that_claims_what_was_never_sent_is_refused() {
    for next in [[2, 1], [1, 2]] {
        let mut harness = Harness::playing(ClientConfig::default(), b![]);
        harness.client.link_opened(harness.now);
        assert!(disconnection(harness.message(resumed(110, next).body())).0.to_string().contains("never sent"));
    }
}

#[test]
fn a_token_stays_out_of_logs() {
    let config = ClientConfig::default().token("AAAA");
    let logged = format!("{config:?} {:?}", Client::new(config.clone()));
    assert!(!logged.contains("AAAA") && !logged.contains("65"), "{logged}");
}
