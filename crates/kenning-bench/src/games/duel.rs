//! One real client on an emulated link, which predicts its own hero and shoots at the players of a scene as it draws them.

use std::time::Duration;

use fastrand::Rng;
use kenning::client::{ClientConfig, Owned, Prediction};
use kenning::emulator::{Conditions, EmulatedClient};
use kenning::{Admission, Archetype, Command, Entity, Profile, ReceivedInput, Reference, Schema, Server, ServerEvent};

use super::GameScene;
use super::world::World;
use crate::Failure;

/// A frame takes from 15 to 18 ms.
const FRAME_MICROS: std::ops::Range<u64> = 15_000..18_334;
/// In metres. It is about a person's chest.
const TARGET_RADIUS: f64 = 0.4;
const SPEED: f64 = 11.0;

#[derive(Archetype)]
#[net(rewind)]
struct Target {
    #[net(position)]
    at: [f32; 3],
}

#[derive(Archetype, Clone, Copy)]
struct Hero {
    #[net(position)]
    at: [f64; 3],
    #[net(to = "owner")]
    velocity: [f64; 2],
}

#[derive(Command, Default)]
#[net(input)]
struct Hands {
    #[net(range = -1.0..=1.0, bits = 8)]
    stick: [f64; 2],
    /// Where `target` is drawn.
    aim: [f32; 3],
    #[net(targets = [Target])]
    target: Reference,
}

impl Hero {
    fn read(owned: &Owned) -> Option<Self> {
        Some(Self { at: owned.position()?, velocity: owned.get(Self::VELOCITY)? })
    }

    fn step(&mut self, hands: &Hands, world: &World) {
        for axis in 0..2 {
            self.velocity[axis] += (hands.stick[axis] * SPEED - self.velocity[axis]) / 4.0;
            let to = self.at[axis] + self.velocity[axis] / f64::from(world.scene.tick_hz);
            self.at[axis] = to.clamp(world.bounds[0][axis].into(), world.bounds[1][axis].into());
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    /// Those in which the server had an input.
    pub ticks: u32,
    pub corrections: u64,
    pub shots: u32,
    /// With rewinding, and without.
    pub hits: [u32; 2],
    /// Summed over the shots: from making the input to its being taken.
    pub latency: Duration,
}

struct Duel {
    world: World,
    server: Server,
    targets: Vec<Entity>,
    hero: (Entity, Hero),
    player: EmulatedClient,
    prediction: Prediction<Hero>,
    stick: [f64; 2],
    /// When each input was made.
    made_at: Vec<Duration>,
    rng: Rng,
    tally: Tally,
}

pub(super) fn play(scene: &GameScene, link: Conditions, seed: u64, seconds: u32) -> Result<Tally, Failure> {
    let ticks = (seconds * scene.tick_hz) as usize;
    let mut duel = Duel::new(World::new(&GameScene { players: 16, creatures: 0, ticks, ..scene.clone() }), link, seed)?;
    let (mut frame_at, period) = (Duration::from_micros(duel.rng.u64(..30_000)), duel.server.tick_period());
    for now in (1..=ticks as u32).map(|tick| period * tick) {
        while frame_at < now {
            duel.draw(frame_at)?;
            frame_at += Duration::from_micros(duel.rng.u64(FRAME_MICROS));
        }
        duel.tick(now)?;
    }
    Ok(Tally { corrections: duel.prediction.corrections(), ..duel.tally })
}

impl Duel {
    fn new(world: World, link: Conditions, seed: u64) -> Result<Self, Failure> {
        let schema = Schema::new(world.scene.tick_hz).archetype::<Hero>().command::<Hands>();
        let schema = schema.archetype_named("Target", Target::declaration().max_speed(world.top_speed.into()));
        let profile = Profile::world().of::<Target>().of::<Hero>();
        let mut server = Server::new(schema.realm("scene", world.realm()).profile("player", profile))?;
        let realm = server.realm("scene")?;
        let targets =
            world.bodies.iter().map(|body| server.spawn(realm, &Target { at: body.at })).collect::<Result<_, _>>()?;
        let hero = Hero { at: world.bodies[0].at.map(f64::from), velocity: [0.0; 2] };
        Ok(Self {
            hero: (server.spawn(realm, &hero)?, hero),
            player: EmulatedClient::connect(&mut server, ClientConfig::default(), link.seed(seed))?,
            prediction: Prediction::new(|hero: &Hero| hero.at),
            stick: [0.0; 2],
            made_at: Vec::new(),
            rng: Rng::with_seed(seed),
            tally: Tally::default(),
            targets,
            server,
            world,
        })
    }

    fn draw(&mut self, now: Duration) -> Result<(), Failure> {
        while self.player.poll(now).is_some() {}
        let client = self.player.client_mut();
        let tick = client.render_tick(now);
        for _ in 0..if client.store().complete() { client.inputs_due(now) } else { 0 } {
            if self.rng.u32(..self.world.scene.tick_hz) < 3 {
                self.stick = [(); 2].map(|()| 2.0 * self.rng.f64() - 1.0);
            }
            let target = self.targets[self.rng.usize(..self.targets.len())].reference();
            let aim =
                client.store().resolve(target).and_then(|it| it.drawn_position(tick)).ok_or("a target is missing")?;
            client.send(&Hands { stick: self.stick, aim: aim.map(|it| it as f32), target })?;
            self.made_at.push(now);
        }
        self.prediction
            .update(client, now, Hero::read, |hero, input| hero.step(&input.get().unwrap_or_default(), &self.world));
        // This sends them.
        while self.player.poll(now).is_some() {}
        Ok(())
    }

    fn tick(&mut self, now: Duration) -> Result<(), Failure> {
        while self.player.poll(now).is_some() {}
        self.player.deliver(&mut self.server);
        while let Some(event) = self.server.poll_event() {
            let ServerEvent::Greeted(greeting) = event else {
                return Err(format!("the duel was upset: {event:?}").into());
            };
            let session = self.server.admit(&greeting, Admission::new().profile("player"))?;
            self.server.control(session, self.hero.0)?;
        }
        while let Some(input) = self.server.poll_input() {
            let hands = input.get().ok_or("an input cannot be read")?;
            self.hero.1.step(&hands, &self.world);
            self.server.update(self.hero.0, &self.hero.1)?;
            self.tally.ticks += 1;
            if !input.is_repeat() {
                self.shoot(&input, &hands, now);
            }
        }
        self.world.step();
        self.server.set_positions(self.targets.iter().copied().zip(self.world.bodies.iter().map(|body| body.at)))?;
        self.server.tick(now).for_each(|outgoing| self.player.send(outgoing));
        Ok(())
    }

    fn shoot(&mut self, input: &ReceivedInput, hands: &Hands, now: Duration) {
        let from = self.hero.1.at;
        let direction: [f64; 3] = std::array::from_fn(|axis| f64::from(hands.aim[axis]) - from[axis]);
        for (hits, tick) in self.tally.hits.iter_mut().zip([input.drawn_tick(), self.server.last_tick() as f64]) {
            let met =
                self.server.rewind(input.session(), tick).along_ray(from, direction, f64::INFINITY, TARGET_RADIUS);
            *hits += u32::from(met.iter().any(|hit| hit.entity.reference() == hands.target));
        }
        self.tally.shots += 1;
        self.tally.latency += now - self.made_at[input.number() as usize - 1];
    }
}
