//! The clock against a server that drifts, stalls and is heard through jitter.

use std::time::Duration;

use fastrand::Rng;
use kenning_client::ClientConfig;

use crate::assemble::*;
use crate::harness::Harness;
use crate::world::*;

const READ_MS: u64 = 10;
const TICKS_A_READ: f64 = 0.2;

/// The server tick and the render tick at each read, where `arrival_ms` says when the frame of the nth tick after the welcome's arrives.
fn readings(seconds: u64, mut arrival_ms: impl FnMut(u64) -> f64) -> Vec<[f64; 2]> {
    let mut harness = Harness::greeting(ClientConfig::default().render_delay(2.0));
    harness.message(welcome().body());
    let (mut nth, mut due) = (1, arrival_ms(1));
    let read = |ms: u64| {
        harness.now = Duration::from_millis(ms);
        while due <= ms as f64 {
            harness.message(if nth == 1 { reset(0, 1, 1, planet()) } else { frame(0, 1, b![]) });
            nth += 1;
            due = arrival_ms(nth);
        }
        [harness.client.server_tick(harness.now) - 100.0, harness.client.render_tick(harness.now) - 100.0]
    };
    (0..=seconds * 1000).step_by(READ_MS as usize).map(read).collect()
}

#[track_caller]
fn assert_speeds(readings: &[[f64; 2]], slowest: f64) {
    for (read, pair) in readings.windows(2).enumerate() {
        assert!(pair[1][0] >= pair[0][0], "the server tick falls at read {read}");
        let speed = (pair[1][1] - pair[0][1]) / TICKS_A_READ;
        assert!((slowest - 1e-6..=1.05 + 1e-6).contains(&speed), "a speed of {speed} at read {read}");
    }
}

#[test]
fn it_stays_within_a_tick_under_one_percent_of_drift_either_way() {
    for (seed, rate) in [(1, 0.99), (2, 1.0), (3, 1.01)] {
        let mut rng = Rng::with_seed(seed);
        let readings = readings(300, |nth| nth as f64 * 50.0 / rate + 30.0 * rng.f64());
        assert_speeds(&readings, 0.95);
        for (read, [server, render]) in readings.iter().enumerate() {
            let errors = [*server, render + 2.0].map(|tick| tick - read as f64 * TICKS_A_READ * rate);
            assert!(
                errors.iter().all(|error| error.abs() < 1.0),
                "{errors:?} ticks out at read {read} and rate {rate}"
            );
        }
    }
}

#[test]
fn the_burst_after_a_stalled_link_does_not_disturb_it() {
    let readings = readings(20, |nth| if (100..260).contains(&nth) { 13_000.0 } else { nth as f64 * 50.0 });
    assert_speeds(&readings, 1.0);
    assert!((readings.last().unwrap()[0] - 400.0).abs() < 1e-6);
}

#[test]
fn after_a_stall_that_is_not_announced_it_slows_until_they_agree() {
    for stall_ms in [100.0, 1000.0, 8000.0] {
        let readings = readings(40, |nth| nth as f64 * 50.0 + if nth > 100 { stall_ms } else { 0.0 });
        assert_speeds(&readings, 0.5);
        let ([server, render], truth) = (readings[readings.len() - 1], (40_000.0 - stall_ms) / 50.0);
        assert!((server - truth).abs() < 1e-6 && (render + 2.0 - truth).abs() < 1e-6, "{stall_ms}");
    }
}

#[test]
fn frames_that_waited_to_be_polled_count_from_when_they_arrived() {
    let mut harness = Harness::greeting(ClientConfig::default());
    harness.message(welcome().body());
    for second in 1..=4 {
        harness.client.receive(&sized(ping(100 + 20 * second)), Duration::from_secs(second));
    }
    harness.now = Duration::from_secs(8);
    harness.poll();
    assert!((harness.client.server_tick(Duration::from_secs(9)) - 280.0).abs() < 1e-6);
}

#[test]
fn the_render_tick_trails_by_the_delay_and_ignores_an_earlier_time() {
    for (delay, expected) in [(2.5, 117.5), (-1.0, 120.0), (f64::NAN, 120.0), (500.0, 0.0)] {
        let mut harness = Harness::greeting(ClientConfig::default().render_delay(delay));
        harness.message(welcome().body());
        assert_eq!(harness.client.render_tick(Duration::from_secs(1)), expected);
        assert_eq!(harness.client.render_tick(Duration::ZERO), expected);
    }
}
