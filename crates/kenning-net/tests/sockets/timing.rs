//! Time on a real link: a server that pauses, and a path that is long.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use kenning::client::ClientConfig;
use kenning::{LinkQuality, Pace};

use crate::game::{Game, PATIENCE, Player, TICK_HZ, Transport, Wolf};
use crate::relay::Relay;

over_each_transport!(both_ends_read_the_round_trip);

const DRAWN_FRAME: Duration = Duration::from_micros(16_667);
const START: f64 = 100.0;
const METRES_A_SECOND: f64 = 6.0;
const TOLERANCE: f64 = 0.05;
/// In seconds, the most that a client's clock takes a round trip or jitter to be.
const MOST_LATENESS: f64 = 0.25;

/// A player that draws the one wolf.
struct Viewer {
    player: Player,
    arrivals: Receiver<Duration>,
    /// Each render tick, with where the wolf was drawn.
    drawn: Vec<(f64, f64)>,
    /// In seconds.
    longest_round_trip: f64,
}

impl Viewer {
    fn new(game: &Game, config: ClientConfig) -> Self {
        let (note, arrivals) = mpsc::channel();
        let player = Player::new(&game.url(), config.tap(move |_, at| _ = note.send(at)));
        Self { player, arrivals, drawn: Vec::new(), longest_round_trip: 0.0 }
    }

    fn draw(&mut self) {
        let connection = &mut self.player.poll().connection;
        let (tick, client) = (connection.render_tick(), connection.client());
        let round_trip = client.link_quality().unwrap_or_default().round_trip.as_secs_f64();
        self.longest_round_trip = self.longest_round_trip.max(round_trip.min(MOST_LATENESS));
        self.drawn.push((tick, client.store().entities().next().unwrap().drawn_position(tick).unwrap()[0]));
    }

    /// The most that its clock can have taken the jitter to be so far. The writer and the reader can each be late.
    fn jitter(&self) -> f64 {
        let arrivals: Vec<_> = self.arrivals.try_iter().collect();
        let longest_silence = arrivals.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
        (2.0 * longest_silence.as_secs_f64()).min(MOST_LATENESS)
    }
}

/// Calls `turn` once a tick period until it says to stop, and has the viewers draw meanwhile.
fn play(game: &mut Game, viewers: &mut [Viewer], mut turn: impl FnMut(&mut Game, &[Viewer], Duration) -> bool) {
    let (mut pace, mut next_frame) = (Pace::new(game.server.tick_period()), Duration::ZERO);
    loop {
        let now = pace.wait();
        assert!(now < PATIENCE);
        // A connection reads only when it is polled, so this keeps the first's round trip short.
        viewers[0].player.poll();
        if now >= next_frame {
            viewers.iter_mut().for_each(Viewer::draw);
            next_frame += DRAWN_FRAME;
        }
        if !turn(game, viewers, now) {
            return;
        }
    }
}

#[test]
fn a_mover_that_stops_during_a_pause_of_the_server_is_not_drawn_past_its_end() {
    let (mut game, tick_hz) = (Game::new(Transport::Tcp), f64::from(TICK_HZ));
    let wolf = game.wolf([START as f32, 100.0], 0);
    let covering_delay = MOST_LATENESS * tick_hz + 2.0;
    let configs = [ClientConfig::default().render_delay(covering_delay), ClientConfig::default()];
    let mut viewers = configs.map(|config| Viewer::new(&game, config));
    game.run_until(|_| viewers.iter_mut().all(|viewer| viewer.player.poll().connection.store().complete()));

    let first_tick = game.server.last_tick() as f64;
    let last_tick = first_tick + 1.5 * tick_hz;
    let true_x = |tick: f64| START + (tick.clamp(first_tick, last_tick) - first_tick) / tick_hz * METRES_A_SECOND;
    play(&mut game, &mut viewers, |game, _, _| {
        game.server.set_position(wolf, [true_x(game.server.last_tick() as f64 + 1.0), 100.0]).unwrap();
        game.tick();
        (game.server.last_tick() as f64) < last_tick
    });
    let uncovered_jitters = [0.0, viewers[1].jitter()];
    play(&mut game, &mut viewers, |_, _, now| now < Duration::from_secs(1));
    play(&mut game, &mut viewers, |game, viewers, _| {
        game.tick();
        viewers.iter().any(|viewer| viewer.drawn.last().unwrap().0 < last_tick + tick_hz)
    });

    for (viewer, jitter) in viewers.iter().zip(uncovered_jitters) {
        // A client guesses for a round trip, and for any jitter that its delay does not yet cover. A busy machine makes
        // both longer, so they are measured.
        let allowed = TOLERANCE + (viewer.longest_round_trip + jitter) * METRES_A_SECOND;
        let mut furthest = START;
        for &(tick, x) in &viewer.drawn {
            furthest = furthest.max(x);
            assert!(x <= true_x(tick) + allowed, "at tick {tick} it is drawn at {x}, and is at {}", true_x(tick));
            assert!(x >= furthest - allowed, "at tick {tick} it has gone back from {furthest} to {x}");
        }
        println!("{:.3} m past its end, with {allowed:.3} m allowed", furthest - true_x(last_tick));
        let is_on_its_way = |&(_, x): &(f64, f64)| x > START + 1.0 && x < true_x(last_tick) - 1.0;
        assert!(viewer.drawn.iter().any(is_on_its_way));
        assert!((viewer.drawn.last().unwrap().1 - true_x(last_tick)).abs() <= TOLERANCE);
        assert_eq!(viewer.player.welcomes(), [false]);
    }
}

fn both_ends_read_the_round_trip(transport: Transport) {
    const EACH_WAY: Duration = Duration::from_millis(100);
    let mut game = Game::new(transport);
    let relay = Relay::delaying(transport, game.address(), EACH_WAY);
    let (mut player, session) = game.join_at(&transport.url(relay.address()));
    let wolf = game.wolf([100.0, 100.0], 0);
    // A busy machine can only lengthen it, and so only put this off.
    let is_right = |quality: Option<LinkQuality>| {
        quality.is_some_and(|it| (EACH_WAY * 19 / 10..EACH_WAY * 3).contains(&it.round_trip) && it.jitter < EACH_WAY)
    };
    game.run_until(|game| {
        game.server.set(wolf, Wolf::HEALTH, game.server.last_tick() as u32).unwrap();
        is_right(player.poll().connection.client().link_quality()) && is_right(game.server.link_quality(session))
    });
}
