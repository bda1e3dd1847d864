//! What a player sees of a real server, over a link with delay and jitter.

use kenning_client::{ClientConfig, Store};
use kenning_core::Entity;
use kenning_wire::value::Value;

use crate::game::Game;

/// In metres a second, on every course.
const SPEED: f64 = 10.0;

/// Where a bird is at a tick.
type Course = fn(f64) -> [f64; 2];

const LINE: Course = |tick| [200.0 + tick / 2.0, 500.0];
const CIRCLE: Course = |tick| [500.0 + 20.0 * (tick / 40.0).cos(), 500.0 + 20.0 * (tick / 40.0).sin()];

#[derive(Clone, Copy, Debug)]
struct Picture {
    at: [f64; 2],
    heading: f64,
    render_tick: f64,
    server_tick: f64,
    delay: f64,
    /// The last tick that the server has run.
    true_tick: f64,
}

struct Flight {
    game: Game,
    bird: Entity,
    course: Course,
}

impl Flight {
    /// Five seconds in, when the clock has settled.
    fn new(config: ClientConfig, cadence: u32, jitter: f64, course: Course) -> Self {
        let mut game = Game::new(config, cadence);
        game.jitter = jitter;
        let mut flight = Self { bird: game.spawn(course(0.0)), game, course };
        flight.watch(5.0);
        flight
    }

    fn usual(course: Course) -> Self {
        Self::new(ClientConfig::default(), 1, 0.0, course)
    }

    fn watch(&mut self, seconds: f64) -> Vec<Picture> {
        (0..(seconds * 60.0).round() as u32).filter_map(|_| self.picture()).collect()
    }

    fn picture(&mut self) -> Option<Picture> {
        self.game.advance(|server, tick| {
            server.set_position(self.bird, (self.course)(tick)).unwrap();
            server.set_values(self.bird, &[("heading", (tick / 40.0).into())]).unwrap();
        });
        let (now, client) = (self.game.now(), &mut self.game.client);
        let (server_tick, render_tick) = (client.server_tick(now), client.render_tick(now));
        let Some(Value::Float(heading)) = client.store().entities().next()?.drawn_value("heading", render_tick) else {
            panic!("the bird has no heading");
        };
        let (at, true_tick) = (drawn(client.store(), render_tick)?, self.game.server.last_tick() as f64);
        Some(Picture { at, heading, render_tick, server_tick, delay: client.render_delay(), true_tick })
    }
}

fn drawn(store: &Store, tick: f64) -> Option<[f64; 2]> {
    store.entities().next()?.drawn_position(tick).map(|[x, y, _]| [x, y])
}

fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// From each picture to the next, as a share of the true speed.
fn paces(pictures: &[Picture]) -> impl Iterator<Item = f64> {
    pictures.windows(2).map(|pair| distance(pair[0].at, pair[1].at) * 60.0 / SPEED)
}

fn errors(pictures: &[Picture], course: Course) -> impl Iterator<Item = f64> {
    pictures.iter().map(move |picture| distance(picture.at, course(picture.render_tick)))
}

fn most(values: impl Iterator<Item = f64>) -> f64 {
    values.reduce(f64::max).unwrap()
}

#[test]
fn a_turning_mover_is_drawn_on_its_course_at_an_even_speed() {
    for (cadence, jitter) in [(1, 0.0), (1, 0.03), (1, 0.1), (2, 0.03), (4, 0.03)] {
        let pictures = Flight::new(ClientConfig::default(), cadence, jitter, CIRCLE).watch(20.0);
        let (unevenness, error) =
            (most(paces(&pictures).map(|pace| (pace - 1.0).abs())), most(errors(&pictures, CIRCLE)));
        // The offset and the delay may each slew by 5%. A chord of four ticks is 2.5 cm inside the circle.
        let tolerance = 0.012 + 0.0016 * f64::from(cadence * cadence);
        assert!(unevenness < 0.15 && error < tolerance, "{unevenness} and {error} m, with {cadence} and {jitter}");
        let turn = |picture: &Picture| (picture.heading - picture.render_tick / 40.0).sin().abs();
        assert!(most(pictures.iter().map(turn)) < 0.01, "with {cadence} and {jitter}");
    }
}

#[test]
fn a_longer_delay_never_makes_motion_worse() {
    for delay in [3.0, 10.0, 20.0, 60.0] {
        let mut flight = Flight::new(ClientConfig::default().render_delay(delay), 1, 0.03, CIRCLE);
        flight.watch(2.0);
        let error = most(errors(&flight.watch(5.0), CIRCLE));
        assert!(error < 0.014, "{error} m with a delay of {delay}");
    }
}

#[test]
fn the_delay_follows_the_jitter_too_slowly_to_be_seen() {
    let mut flight = Flight::usual(LINE);
    let phases = [0.0, 0.1, 0.0].map(|jitter| {
        flight.game.jitter = jitter;
        flight.watch(10.0)
    });
    let [calm, rough, calm_again] = phases.each_ref().map(|pictures| pictures[pictures.len() - 1].delay);
    assert!(calm < 1.3 && (2.5..3.5).contains(&rough) && calm_again < 1.4, "{calm}, {rough}, {calm_again}");
    let pictures = phases.concat();
    assert!(most(pictures.windows(2).map(|pair| (pair[1].delay - pair[0].delay).abs() * 3.0)) < 0.0501);
    // Until the delay has grown, a frame can come too late even for the lookahead.
    let unevenness =
        [&phases[0], &pictures[720..]].map(|pictures| most(paces(pictures).map(|pace| (pace - 1.0).abs())));
    assert!(unevenness.iter().all(|&share| share < 0.11) && most(paces(&pictures)) < 1.4, "{unevenness:?}");
}

#[test]
fn the_client_can_read_the_round_trip_and_the_jitter() {
    let qualities = [0.0, 0.1].map(|jitter| {
        let flight = Flight::new(ClientConfig::default(), 1, jitter, CIRCLE);
        flight.game.client.link_quality().map(|it| (it.round_trip.as_millis(), it.jitter.as_millis())).unwrap()
    });
    assert!(matches!(qualities, [(80..=84, 0..=2), (150..=230, 10..)]), "{qualities:?}");
}

#[test]
fn a_silent_link_stops_movers_and_ends_with_no_snap() {
    for (course, seconds) in [(LINE, 0.7), (LINE, 2.5), (CIRCLE, 0.7), (CIRCLE, 1.5), (CIRCLE, 2.5)] {
        let mut flight = Flight::usual(course);
        flight.game.is_silent = true;
        let silence = flight.watch(seconds);
        assert_eq!(most(paces(&silence[30..])), 0.0);
        flight.game.is_silent = false;
        let after = [&silence[silence.len() - 1..], &flight.watch(2.0)].concat();
        let longest_step = most(paces(&after)) * SPEED / 60.0;
        assert!(longest_step < 0.2 * SPEED * seconds, "a step of {longest_step} m after {seconds} s");
        let last = after[after.len() - 1];
        assert!(most(errors(&after[90..], course)) < 0.014 && last.server_tick - last.render_tick < last.delay + 0.1);
    }
}

#[test]
fn a_silence_that_loses_the_link_ends_in_a_resume_with_no_snap() {
    let mut flight = Flight::usual(CIRCLE);
    flight.game.is_silent = true;
    let silence = flight.watch(5.0);
    assert_eq!(most(paces(&silence[30..])), 0.0);
    flight.game.is_silent = false;
    flight.game.client.link_lost();
    let after = [&silence[silence.len() - 1..], &flight.watch(3.0)].concat();
    let longest_step = most(paces(&after)) * SPEED / 60.0;
    assert!(longest_step < 0.2 * 40.0, "a step of {longest_step} m, across a circle of 40 m");
    assert!(most(errors(&after[120..], CIRCLE)) < 0.014);
}

#[test]
fn a_teleport_while_the_link_is_lost_is_not_drawn_as_a_slide() {
    let (mut game, mut mover) = (Game::new(ClientConfig::default(), 1), None);
    let mut places = Vec::new();
    for picture in 0..240 {
        game.is_silent = (60..90).contains(&picture);
        if picture == 90 {
            game.client.link_lost();
        }
        game.advance(|server, _| {
            let mover = *mover.get_or_insert_with(|| crate::game::spawn(server, [400.0, 500.0]));
            server.set_position(mover, [if picture < 70 { 400.0 } else { 550.0 }, 500.0]).unwrap();
        });
        let tick = game.client.render_tick(game.now());
        places.extend(drawn(game.client.store(), tick).map(|at| at[0].round()));
    }
    places.dedup();
    assert_eq!(places, [400.0, 550.0]);
}

#[test]
fn with_no_history_the_newest_frame_is_drawn() {
    let mut flight = Flight::new(ClientConfig::default().without_history(), 1, 0.0, CIRCLE);
    flight.watch(1.0);
    flight.game.client.link_lost();
    flight.watch(2.0);
    let store = flight.game.client.store();
    let (bird, past) = (store.entities().next().unwrap(), store.tick() as f64 - 15.0);
    assert_eq!(bird.drawn_position(past), bird.position(past));
    assert_eq!(bird.drawn_value("heading", past), bird.value("heading"));
}

#[test]
fn after_a_hitch_the_clock_is_soon_right_and_nothing_is_drawn_where_it_never_went() {
    for seconds in [0.1, 1.0, 30.0] {
        let mut flight = Flight::usual(CIRCLE);
        flight.game.is_hitching = true;
        let during = flight.watch(seconds);
        flight.game.is_hitching = false;
        let after = flight.watch(3.0);
        // A round trip and two ticks are 11 pictures. The longest hitch also loses the link, and is resumed.
        for picture in &after[11..] {
            let error = picture.server_tick - picture.true_tick;
            assert!(error.abs() < 1.5, "{error} ticks out after {seconds} s: {picture:?}");
        }
        let pictures = [during, after].concat();
        // It looks ahead by a round trip, in which a straight line leaves the circle by this much.
        let off_course = most(pictures.iter().map(|picture| (distance(picture.at, [500.0; 2]) - 20.0).abs()));
        assert!(off_course < 0.06, "{off_course} m after {seconds} s");
        assert!(most(pictures.iter().map(|picture| picture.render_tick - picture.true_tick)) < 2.1, "{seconds}");
        assert!(most(pictures.windows(2).map(|pair| pair[0].render_tick - pair[1].render_tick)) < 0.01, "{seconds}");
        assert!(most(paces(&pictures)) < 2.0, "a pace of {} after {seconds} s", most(paces(&pictures)));
    }
}

#[test]
fn a_bullet_is_drawn_from_the_timeline_until_it_reaches_the_wall() {
    for config in [ClientConfig::default(), ClientConfig::default().render_delay(6.0)] {
        let mut game = Game::new(config.timeline(), 1);
        game.jitter = 0.03;
        let (mut bullet, mut pictures) = (None, Vec::new());
        for _ in 0..300 {
            game.advance(|server, tick| match bullet {
                None if tick == 60.0 => bullet = Some(crate::game::spawn(server, [300.0, 500.0])),
                Some(entity) if tick < 80.0 => server.set_position(entity, [5.0 * tick, 500.0]).unwrap(),
                _ => bullet.take().into_iter().for_each(|entity| server.despawn(entity).unwrap()),
            });
            let now = game.now();
            while game.client.poll_timeline(now).is_some() {}
            let tick = game.client.render_tick(now);
            pictures.push((tick, drawn(game.client.timeline(), tick), game.client.store().is_empty()));
        }
        for &(tick, at, _) in &pictures {
            assert_eq!(at.is_some(), (60.0..80.0).contains(&tick), "at tick {tick}");
            assert!(at.is_none_or(|at| distance(at, [5.0 * tick, 500.0]) < 0.02), "{at:?} at tick {tick}");
        }
        assert!(pictures.iter().any(|&(_, at, has_left_the_store)| at.is_some() && has_left_the_store));
    }
}
