//! The bounds on queues and buffers, and when a driver must wake.

use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientError, ClientEvent, DisconnectCause, SendError};

use crate::assemble::*;
use crate::harness::{Harness, disconnection};

fn playing() -> Harness {
    Harness::playing(ClientConfig::default(), b![])
}

fn step(harness: &mut Harness) -> Result<u64, SendError> {
    harness.client.send_values("Move", &[("x", 0.into()), ("y", 0.into())])
}

#[test]
fn a_full_command_queue_refuses_more_until_one_settles() {
    let mut harness = playing();
    assert!((1..=1024).all(|sequence| step(&mut harness) == Ok(sequence)));
    assert_eq!(step(&mut harness), Err(SendError::QueueFull));
    assert_eq!(harness.take().len(), 1024);
    harness.frame(owner(1, &[]));
    assert_eq!(step(&mut harness), Ok(1025));
}

#[test]
fn a_full_request_queue_refuses_more_and_all_are_dropped_in_the_end() {
    let mut harness = playing();
    assert!((1..=1 << 20).all(|key| harness.client.subscribe(0, key) == Ok(key)));
    assert_eq!(harness.client.unsubscribe(0, 1), Err(SendError::QueueFull));
    harness.client.close();
    let events = std::iter::from_fn(|| harness.client.poll(harness.now));
    assert_eq!(events.filter(|event| matches!(event, ClientEvent::RequestSettled { .. })).count(), 1 << 20);
}

#[test]
fn word_of_a_command_that_was_never_sent_does_not_settle_it() {
    let mut harness = playing();
    step(&mut harness).unwrap();
    step(&mut harness).unwrap();
    assert!(matches!(harness.frame(b![refusal(0, 1, 2), owner(2, &[])])[..], [ClientEvent::Frame(_)]));
    let sequences: Vec<_> = harness.take().iter().filter(|body| body[0] == 3).map(|body| body[1]).collect();
    assert_eq!(sequences, [1, 2]);
}

#[test]
fn what_cannot_be_queued_says_why_and_sends_nothing() {
    let mut harness = playing();
    let client = &mut harness.client;
    for (result, words) in [
        (client.send_values("Fly", &[]), "the server has no command \"Fly\""),
        (client.send_values(2, &[]), "the server has no command number 2"),
        (client.send_values("Move", &[("z", 1.into())]), "the server has no field \"z\" in command \"Move\""),
        (client.send_values("Move", &[("x", 0.into())]), "field \"y\" of command \"Move\" needs a value"),
        (client.send_values("Move", &[("x", 0.into()), ("y", 200.into())]), "field \"y\" of command \"Move\": 200 is"),
        (client.subscribe("guilds", 1), "the server has no group set \"guilds\""),
        (Client::new(ClientConfig::default()).subscribe("bags", 1), "there is no session"),
    ] {
        assert!(result.as_ref().is_err_and(|error| error.to_string().starts_with(words)), "{result:?}");
    }
    assert!(harness.take().is_empty());
}

#[test]
fn a_backlog_loses_the_link_after_what_fitted_and_keeps_the_session() {
    let mut harness = Harness::playing(ClientConfig::default().max_buffered_bytes(10_000), b![]);
    let filler = frame(0, 1, tagged(99, vec![0; 900]));
    assert!((0..50).all(|_| harness.message(filler.clone()).len() == 1));
    harness.client.receive(&sized(filler).repeat(50), harness.now);
    let events = harness.poll();
    assert_eq!(events.len(), 10 + 1);
    assert!(matches!(disconnection(events), (DisconnectCause::Backlog, Some(_))));
    assert!(harness.client.has_session());
}

#[test]
fn a_timeline_that_is_not_polled_stops_the_client_and_holds_only_the_frames_that_were_reported() {
    let mut harness = Harness::playing(ClientConfig::default().timeline().max_buffered_bytes(10_000), b![]);
    let events: Vec<_> = (0..50).flat_map(|_| harness.frame(tagged(99, vec![0; 900]))).collect();
    let is_frame = |event: &ClientEvent| matches!(event, ClientEvent::Frame(_));
    let reported = events.iter().filter(|event| is_frame(event)).count();
    let (cause, retry_at) = disconnection(events);
    assert!(cause.to_string().contains("timeline") && retry_at.is_none() && reported > 5, "{cause}");
    let delayed = std::iter::from_fn(|| harness.client.poll_timeline(harness.now));
    assert_eq!(delayed.filter(is_frame).count(), 1 + reported);
}

#[test]
fn a_frame_in_parts_of_the_largest_size_reports_its_bytes() {
    let mut harness = playing();
    let body = frame(0, 1, tagged(99, vec![0; 262_143]));
    let stream = b![sized(b![4, &body[..262_143]]), sized(b![5, &body[262_143..]])];
    harness.client.receive(&stream, harness.now);
    assert!(matches!(harness.poll()[..], [ClientEvent::Frame(frame)] if frame.bytes == stream.len()));
}

#[test]
fn a_frame_of_endless_events_is_refused() {
    let mut harness = playing();
    let body = frame(0, 1, tagged(8, b![1]).repeat((1 << 20) + 1));
    body.chunks(200_000).for_each(|piece| harness.client.receive(&sized(b![4, piece]), harness.now));
    let (cause, _) = disconnection(harness.message(b![5]));
    assert!(matches!(cause, DisconnectCause::Failed(ClientError::Limit { limit: 1_048_576, .. })), "{cause}");
}

#[test]
fn a_greeting_that_is_too_long_is_never_sent() {
    for config in [ClientConfig::default().kind("k".repeat(65)), ClientConfig::default().token([0; 4097])] {
        let mut client = Client::new(config);
        client.link_opened(Duration::ZERO);
        assert!(client.take_outgoing(Duration::ZERO).is_empty());
        let events = client.poll(Duration::ZERO).into_iter().collect();
        assert_eq!(disconnection(events), (DisconnectCause::Failed(ClientError::GreetingTooLong), None));
    }
}

#[test]
fn a_driver_that_sleeps_until_told_misses_nothing_and_never_spins() {
    let mut harness = playing();
    (1..=5).for_each(|key| _ = harness.client.subscribe("bags", key).unwrap());
    let mut wakes = Vec::new();
    while harness.client.has_session() && wakes.len() < 20 {
        harness.now = harness.now.max(harness.client.wake_at().unwrap());
        wakes.push((harness.now.as_millis(), harness.poll().len(), harness.take().len()));
        if harness.now.as_secs() == 10 {
            harness.client.close();
        }
    }
    assert_eq!(wakes, [(0, 0, 3), (100, 0, 1), (200, 0, 1), (10_000, 1, 0)]);
    harness.poll();
    assert_eq!(harness.client.wake_at(), None);
}
