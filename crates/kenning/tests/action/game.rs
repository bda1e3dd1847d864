//! A runner, whose client predicts it, on an emulated link.

use std::time::Duration;

use kenning::client::{Client, ClientConfig, ClientEvent, Owned, Prediction};
use kenning::emulator::{Conditions, EmulatedClient};
use kenning::*;

pub const TICK: Duration = Duration::from_millis(50);
pub const FAR: Conditions = Conditions::new().delay(Duration::from_millis(75));

#[derive(Archetype)]
#[net(rewind, max_speed = 40)]
pub struct Runner {
    #[net(position)]
    pub at: [f64; 2],
    #[net(angle, bits = 12, smooth)]
    pub facing: f64,
    pub health: u8,
}

#[derive(Command, Default)]
#[net(input)]
pub struct Run {
    pub east: i8,
    pub at: Reference,
}

#[derive(Command)]
#[net(input, any_realm)]
pub struct Drive {}

#[derive(Command)]
#[net(input, roles = ["admin"])]
pub struct Fly {}

#[derive(Command)]
pub struct Wave {}

pub fn schema() -> Schema {
    let schema = Schema::new(20).archetype::<Runner>().command::<Run>().command::<Drive>().command::<Fly>();
    let field = || Realm::flat([0.0, 0.0], [2048.0, 2048.0]).cell(32.0);
    schema
        .command::<Wave>()
        .realm("field", field())
        .realm("moor", field())
        .profile("all", Profile::world().of::<Runner>())
}

pub struct Game {
    pub server: Server,
    pub player: EmulatedClient,
    pub session: Session,
    pub runner: Entity,
    pub now: Duration,
    pub prediction: Prediction<[f64; 3]>,
    pub events: Vec<ClientEvent>,
    pub commands: Vec<ReceivedCommand>,
}

fn stride(run: Option<Run>) -> f64 {
    run.map_or(0.0, |run| 0.25 * f64::from(run.east))
}

impl Game {
    pub fn new(link: Conditions) -> Self {
        Self::of(schema(), link)
    }

    pub fn of(schema: Schema, link: Conditions) -> Self {
        let mut server = Server::new(schema).unwrap();
        let mut player = EmulatedClient::connect(&mut server, ClientConfig::default(), link).unwrap();
        let mut now = Duration::ZERO;
        let greeting = loop {
            now += TICK;
            while player.poll(now).is_some() {}
            player.deliver(&mut server);
            if let Some(ServerEvent::Greeted(greeting)) = server.poll_event() {
                break greeting;
            }
            drop(server.tick(now));
        };
        let (session, field) =
            (server.admit(&greeting, Admission::new().profile("all")).unwrap(), server.realm("field").unwrap());
        let runner = server.spawn(field, &Runner { at: [100.0; 2], facing: 0.0, health: 9 }).unwrap();
        server.control(session, runner).unwrap();
        server.enter_realm(session, field).unwrap();
        let (prediction, events, commands) = (Prediction::new(|at: &[f64; 3]| *at), Vec::new(), Vec::new());
        let mut game = Self { server, player, session, runner, now, prediction, events, commands };
        (0..40).for_each(|_| game.tick(|_, _| {}));
        game
    }

    pub fn client(&mut self) -> &mut Client {
        self.player.client_mut()
    }

    pub fn east(&self) -> f64 {
        self.server.position(self.runner).unwrap().1[0]
    }

    /// Runs the server's tick, and then two of the client's frames, in each of which it is given to `frame`.
    pub fn tick(&mut self, mut frame: impl FnMut(&mut Client, Duration)) {
        self.server.tick(self.now).for_each(|outgoing| self.player.send(outgoing));
        for now in [self.now + TICK / 5, self.now + TICK * 7 / 10] {
            self.events.extend(std::iter::from_fn(|| self.player.poll(now)));
            frame(self.player.client_mut(), now);
            self.prediction
                .update(self.player.client(), now, Owned::position, |at, input| at[0] += stride(input.get()));
            self.events.extend(std::iter::from_fn(|| self.player.poll(now)));
        }
        self.now += TICK;
        self.events.extend(std::iter::from_fn(|| self.player.poll(self.now)));
        self.player.deliver(&mut self.server);
        while let Some(event) = self.server.poll_event() {
            let ServerEvent::Command(command) = event else { panic!("{event:?}") };
            self.commands.push(command);
        }
    }

    pub fn obey(&mut self, input: &ReceivedInput) {
        self.server.set_position(self.runner, [self.east() + stride(input.get()), 100.0]).unwrap();
    }

    /// Plays on, and gives the inputs of each tick.
    pub fn play(&mut self, ticks: usize, mut frame: impl FnMut(&mut Client, Duration)) -> Vec<Option<ReceivedInput>> {
        let tick = |_| {
            self.tick(&mut frame);
            let input = self.server.poll_input().inspect(|input| self.obey(input));
            assert!(self.server.poll_input().is_none(), "a session has two inputs in a tick");
            input
        };
        (0..ticks).map(tick).collect()
    }
}

/// A client that runs east, at the pace that it is asked to.
pub fn honest(client: &mut Client, now: Duration) {
    (0..client.inputs_due(now)).for_each(|_| _ = client.send(&Run { east: 1, ..Run::default() }).unwrap());
}
