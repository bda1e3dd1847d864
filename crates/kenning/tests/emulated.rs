//! A server and its players on emulated links, as a game's own test would have them.

use std::time::Duration;

use kenning::client::{ClientConfig, ClientEvent, DisconnectCause};
use kenning::emulator::{Conditions, EmulatedClient};
use kenning::{Admission, Archetype, Ending, Entity, Profile, Realm, Schema, Server, ServerEvent, Session};

const EACH_WAY: Duration = Duration::from_millis(70);

#[derive(Archetype)]
struct Wolf {
    #[net(position)]
    at: [f32; 2],
}

struct Game {
    server: Server,
    wolf: Entity,
    players: [(EmulatedClient, Vec<ClientEvent>); 2],
    endings: Vec<Ending>,
}

impl Game {
    /// Its first player has datagrams, and its second a stream alone. The server has been up for a while.
    fn new(conditions: Conditions) -> Self {
        let schema = Schema::new(20).archetype::<Wolf>().realm("field", Realm::flat([0.0, 0.0], [512.0, 512.0]));
        let mut server = Server::new(schema.profile("all", Profile::world().of::<Wolf>())).unwrap();
        let wolf = server.spawn(server.first_realm(), &Wolf { at: [5.0, 5.0] }).unwrap();
        (1..=400).for_each(|tick| _ = server.tick(server.tick_period() * tick));
        let players = [conditions, conditions.datagram_size(0)]
            .map(|it| (EmulatedClient::connect(&mut server, ClientConfig::default(), it).unwrap(), Vec::new()));
        Self { server, wolf, players, endings: Vec::new() }
    }

    fn tick(&mut self) {
        let now = self.server.tick_period() * (self.server.last_tick() as u32 + 1);
        for (player, events) in &mut self.players {
            events.extend(std::iter::from_fn(|| player.poll(now)));
            player.deliver(&mut self.server);
        }
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Greeted(it) => _ = self.server.admit(&it, Admission::new().profile("all")).unwrap(),
                ServerEvent::Closed(_, ending) => self.endings.push(ending),
                _ => {}
            }
        }
        for outgoing in self.server.tick(now) {
            self.players.iter_mut().for_each(|(player, _)| player.send(outgoing));
        }
    }

    /// The wolf swerves, and ends at x = 5.
    fn play(&mut self, ticks: u32) {
        for left in (0..ticks).rev() {
            self.server.set_position(self.wolf, [5.0 + (left % 3) as f32 / 2.0, 5.0]).unwrap();
            self.tick();
        }
    }

    fn session(&self, player: usize) -> Session {
        self.server.session_on(self.players[player].0.link()).unwrap()
    }
}

#[test]
fn the_server_measures_the_round_trip_and_each_ending_crosses_the_link() {
    let mut game = Game::new(Conditions::new().delay(EACH_WAY));
    game.play(60);
    for (session, has_datagrams) in [(game.session(0), true), (game.session(1), false)] {
        assert_eq!(game.server.uses_datagrams(session), has_datagrams);
        let round_trip = game.server.link_quality(session).unwrap().round_trip;
        assert!(round_trip.abs_diff(EACH_WAY * 2) <= Duration::from_millis(2), "{round_trip:?}");
    }

    game.server.kick(game.session(0), 123, "").unwrap();
    game.players[1].0.client_mut().close();
    game.play(5);
    let is_kick =
        |event: &_| matches!(event, ClientEvent::Disconnected { cause: DisconnectCause::Closed { code: 123, .. }, .. });
    assert!(game.players[0].1.iter().any(is_kick));
    assert_eq!(game.endings[1..], [Ending::Left]);
}

#[test]
fn a_seed_gives_one_run_which_is_exact_once_the_loss_ends() {
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let clear = Conditions::new().delay(EACH_WAY).seed(seed);
        let mut game = Game::new(clear.jitter(EACH_WAY / 4).loss(0.2).duplicates(0.1).reordering(0.1));
        game.play(200);
        game.players.iter_mut().for_each(|(player, _)| player.set_conditions(clear).unwrap());
        (0..20).for_each(|_| game.tick());
        game.players.map(|(player, events)| {
            let wolf = player.client().store().entities().next().unwrap();
            assert!((wolf.position(game.server.last_tick() as f64).unwrap()[0] - 5.0).abs() <= 0.05);
            events
        })
    });
    assert!(first == again && first != other);
}
