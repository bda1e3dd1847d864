use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};
use std::time::Duration;

use fastrand::Rng;
use kenning::client::ClientConfig;
use kenning::emulator::EmulatedClient;
use kenning::*;

use crate::game::*;

fn distance(from: [f64; 3], to: [f64; 3]) -> f64 {
    (0..3).map(|axis| (to[axis] - from[axis]).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn a_claim_is_clamped_to_what_the_link_allows() {
    // The round trip, a tick and a quarter, and 100 ms. Past 500 ms no link allows more.
    for (delay_ms, most_ticks) in [(0, 3.25), (75, 6.25), (220, 10.0)] {
        let mut game = Game::new(FAR.delay(Duration::from_millis(delay_ms)).datagram_size(0));
        (0..20).for_each(|_| game.tick(|_, _| {}));
        let (link, last) = (game.player.link(), game.server.last_tick() as f64);
        // A Wave that was drawn at tick 1, one at tick 16,383, and a Drive at 30 ticks before the start.
        game.server
            .receive(link, &[7, 3, 1, 0, 0, 1, 0, 3, 8, 3, 2, 0, 0, 255, 127, 0, 3, 8, 8, 1, 0, 0, 1, 0, 128, 120]);
        let drawn = [(); 2].map(|()| match game.server.poll_event() {
            Some(ServerEvent::Command(command)) => last - command.drawn_tick(),
            other => panic!("{other:?}"),
        });
        assert!((drawn[0] - most_ticks).abs() < 0.1 && drawn[1] == 0.0, "at {delay_ms} ms: {drawn:?}");
        assert!(game.server.poll_input().is_none());
        let input = game.play(1, |_, _| {}).pop().flatten().unwrap();
        assert!((last - input.drawn_tick() - most_ticks.min(9.0)).abs() < 0.1, "at {delay_ms} ms: {input:?}");
        assert_eq!(
            [-5.0, f64::NAN, 1e9].map(|tick| game.server.rewind(game.session, tick).tick() - last),
            [-9.0, 1.0, 1.0]
        );
    }
}

#[test]
fn a_command_has_the_time_that_was_drawn_and_not_that_of_its_sending() {
    let (mut game, mut drawn) = (Game::new(FAR), 0.0);
    game.tick(|client, now| drawn = client.render_tick(now));
    game.client().send(&Wave {}).unwrap();
    (0..5).for_each(|_| game.tick(|_, _| {}));
    assert!((game.commands[0].drawn_tick() - drawn).abs() < 0.004, "{} for {drawn}", game.commands[0].drawn_tick());
}

/// An entity in one tick: its realm, its position, and whether it jumped there.
type Frame = BTreeMap<Entity, (RealmId, [f64; 3], bool)>;

/// Runners that swerve, stop, teleport, change realm and die, beside every tick that they have had.
struct Herd {
    server: Server,
    realms: [RealmId; 2],
    side: [f64; 3],
    velocities: BTreeMap<Entity, [f64; 3]>,
    /// From tick 0.
    frames: Vec<Frame>,
    /// The tick in which each came to its realm.
    arrivals: BTreeMap<Entity, usize>,
    rng: Rng,
}

impl Herd {
    fn new(seed: u64) -> Self {
        let side = [[200.0, 200.0, 0.0], [200.0, 200.0, 20.0], [90.0; 3]][seed as usize % 3];
        let realm = || {
            if side[2] == 0.0 { Realm::flat([0.0; 2], [200.0; 2]) } else { Realm::volume([0.0; 3], side) }.cell(24.0)
        };
        let schema = Schema::new(20).archetype::<Runner>().realm("a", realm()).realm("b", realm());
        let server = Server::new(schema.profile("all", Profile::world().of::<Runner>())).unwrap();
        let (realms, (velocities, arrivals)) = (["a", "b"].map(|name| server.realm(name).unwrap()), Default::default());
        Self { server, realms, side, velocities, frames: vec![Frame::new()], arrivals, rng: Rng::with_seed(seed) }
    }

    fn anywhere(&mut self) -> [f64; 3] {
        self.side.map(|side| side * self.rng.f64())
    }

    fn step(&mut self) {
        let (mut frame, tick) = (self.frames.last().unwrap().clone(), self.frames.len());
        for (entity, (realm, at, has_jumped)) in &mut frame {
            let velocity = self.velocities.entry(*entity).or_default();
            match self.rng.u8(..20) {
                0 => *velocity = [0.0; 3],
                1 if self.server.network_id(*entity).is_none_or(|id| id % 4 != 0) => {
                    *velocity = [(); 3].map(|()| 2.0 * self.rng.f64() - 1.0);
                }
                _ => {}
            }
            let (from, luck) = (*at, self.rng.u8(..100));
            *at = std::array::from_fn(|axis| (at[axis] + velocity[axis]).clamp(0.0, self.side[axis]));
            *at = if luck < 3 { self.anywhere() } else { *at };
            *has_jumped = luck < 2 || distance(from, *at) > 2.0;
            match luck {
                0 => self.server.teleport(*entity, *at).unwrap(),
                1 => {
                    *realm = self.realms[usize::from(*realm == self.realms[0])];
                    self.server.move_to_realm(*entity, *realm, *at).unwrap();
                    self.arrivals.insert(*entity, tick);
                }
                _ => self.server.set_position(*entity, *at).unwrap(),
            }
        }
        frame.retain(|&entity, _| self.rng.u8(..100) != 0 || self.server.despawn(entity).is_err());
        while frame.len() < 80 {
            let (realm, at) = (self.realms[self.rng.usize(..2)], self.anywhere());
            let entity = self.server.spawn_values("Runner", Some((realm, at)), &[]).unwrap();
            frame.insert(entity, (realm, at, true));
            self.arrivals.insert(entity, tick);
        }
        self.frames.push(frame);
    }

    /// Where each was that is in a realm now, and has been since `tick`.
    fn at(&self, realm: RealmId, tick: f64) -> BTreeMap<Entity, [f64; 3]> {
        let [before, after] = [tick.floor(), tick.ceil()].map(|whole| &self.frames[whole as usize]);
        let here =
            self.frames.last().unwrap().iter().filter(|(it, now)| now.0 == realm && self.arrivals[it] as f64 <= tick);
        let place = |entity: &Entity| {
            let ((_, from, _), (_, to, has_jumped)) = (before[entity], after[entity]);
            let share = if has_jumped { 0.0 } else { tick.fract() };
            (*entity, std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * share))
        };
        here.map(|(entity, _)| place(entity)).collect()
    }
}

#[test]
fn the_past_is_what_a_record_of_every_tick_says() {
    let mut found = [0; 2];
    for seed in 0..6 {
        let mut herd = Herd::new(seed);
        let mut player = EmulatedClient::connect(&mut herd.server, ClientConfig::default(), FAR).unwrap();
        let (mut session, mut entered) = (None, 0);
        for tick in 1..400 {
            while player.poll(TICK * tick).is_some() {}
            player.deliver(&mut herd.server);
            if let Some(ServerEvent::Greeted(greeting)) = herd.server.poll_event() {
                session = herd.server.admit(&greeting, Admission::new().profile("all")).ok();
            }
            // Each stay outlasts the other realm's state.
            let realm = herd.realms[tick as usize / 100 % 2];
            if let Some(session) = session.filter(|&session| herd.server.realm_of(session) != Some(realm)) {
                herd.server.enter_realm(session, realm).unwrap();
                entered = tick;
            }
            herd.step();
            herd.server.tick(TICK * tick).for_each(|outgoing| player.send(outgoing));
            let Some(session) = session else { continue };
            let ago = [herd.rng.f64() * 10.0, herd.rng.u8(..=10).into()][tick as usize % 2];
            let (when, radius) = ((f64::from(tick) - ago).max(entered.into()), 12.0 * herd.rng.f64());
            let ([origin, goal], truth) = ([(); 2].map(|()| herd.anywhere()), herd.at(realm, when));
            let past = herd.server.rewind(session, when);
            for &entity in herd.arrivals.keys() {
                let (ours, right) = (past.position(entity), truth.get(&entity));
                let is_right = ours
                    .zip(right)
                    .map_or(ours.is_none() && right.is_none(), |(it, right)| distance(it, *right) < 1e-9);
                assert!(is_right, "seed {seed}, tick {tick} at {when}: {ours:?} for {right:?}");
            }
            let (direction, length): ([f64; 3], _) =
                (std::array::from_fn(|axis| goal[axis] - origin[axis]), distance(origin, goal));
            let along = |metres: f64| std::array::from_fn(|axis| origin[axis] + direction[axis] / length * metres);
            let touched_at = |at| {
                (0..=(length * 20.0) as u32)
                    .map(|it| f64::from(it) / 20.0)
                    .find(|&it| distance(along(it), at) <= radius)
            };
            let [near, met] = [past.near(origin, 3.0 * radius), past.along_ray(origin, direction, length, radius)];
            let mut within: Vec<_> = truth.keys().filter(|it| distance(origin, truth[it]) <= 3.0 * radius).collect();
            within.sort_by(|a, b| distance(origin, truth[a]).total_cmp(&distance(origin, truth[b])));
            assert!(near.iter().map(|hit| &hit.entity).eq(within), "seed {seed}, tick {tick}");
            for (entity, &at) in
                truth.iter().filter(|(_, at)| distance(origin, **at) + distance(goal, **at) < length + 3.0 * radius)
            {
                let hit = met.iter().find(|hit| hit.entity == *entity);
                let is_met = |metres: f64| hit.is_some_and(|hit| (hit.distance - metres).abs() <= 0.05);
                assert!(touched_at(at).is_none_or(is_met), "seed {seed}, tick {tick}: {hit:?}");
            }
            let is_touched =
                |hit: &Hit| hit.distance <= length && distance(along(hit.distance), truth[&hit.entity]) < radius + 1e-6;
            assert!(
                met.iter().all(is_touched) && met.is_sorted_by(|a, b| a.distance <= b.distance && a.entity != b.entity)
            );
            found = [found[0] + near.len(), found[1] + met.len()];
        }
    }
    assert!(found.iter().all(|&count| count > 1000), "{found:?}");
}

#[test]
fn the_past_is_what_the_client_draws() {
    for written_every in [1, 4] {
        let schema = schema().archetype_named("Cart", Runner::declaration().written_every(written_every));
        let schema = schema.profile("carts", Profile::world().of_named("Cart"));
        let (mut game, mut rng) = (Game::of(schema, FAR.datagram_size(0)), Rng::with_seed(1));
        let place = Some((game.server.realm("field").unwrap(), [500.0, 500.0, 0.0]));
        let (cart, mut facing) = (game.server.spawn_values("Cart", place, &[]).unwrap(), 0.0);
        game.server.set_profile(game.session, "carts").unwrap();
        for tick in 0..400 {
            let ([x, y, _], is_coasting) = (game.server.position(cart).unwrap().1, (200..240).contains(&tick));
            if tick == 200 {
                game.server.set_velocity(cart, [6.0, -3.0]).unwrap();
            } else if tick % written_every == 0 && !is_coasting && rng.u8(..10) != 0 {
                facing += 2.0 * rng.f64() - 0.8;
                let to = [x + facing.cos() * f64::from(written_every), y + facing.sin() * f64::from(written_every)];
                match rng.u8(..30) {
                    0 => game.server.teleport(cart, to).unwrap(),
                    1 => game.server.set_position(cart, [x + 30.0, y]).unwrap(),
                    _ => game.server.set_position(cart, to).unwrap(),
                }
                game.server.set_values(cart, &[("facing", Value::Float(facing))]).unwrap();
            }
            game.tick(|_, _| {});
            let (when, store) = (game.server.last_tick() as f64 - 3.0 - 6.0 * rng.f64(), game.player.client().store());
            let Some(drawn) = store.resolve(cart.reference()).filter(|_| tick > 12) else { continue };
            let past = game.server.rewind(game.session, when);
            let miss = distance(past.position(cart).unwrap(), drawn.drawn_position(when).unwrap());
            let (Some(Value::Float(ours)), Some(Value::Float(theirs))) =
                (past.value(cart, "facing"), drawn.drawn_value("facing", when))
            else {
                panic!("there is no facing");
            };
            let turn = (ours - theirs + PI).rem_euclid(TAU) - PI;
            assert!(
                miss <= 0.05 && turn.abs() < 1e-9,
                "every {written_every}, in tick {tick} at {when}: {miss} m and {turn}"
            );
        }
    }
}

#[test]
fn a_search_leaves_out_the_shooter_and_takes_any_numbers() {
    let mut game = Game::new(FAR);
    let field = game.server.realm("field").unwrap();
    let other = game.server.spawn(field, &Runner { at: [110.0, 100.0], facing: PI, health: 1 }).unwrap();
    game.tick(|_, _| {});
    let past = game.server.rewind(game.session, f64::MAX);
    let ray = |direction: [f64; 2], length, radius| past.along_ray([100.0, 100.0], direction, length, radius);
    assert_eq!(
        ray([1.0, 0.0], f64::INFINITY, 1.0).iter().map(|hit| (hit.entity, hit.distance)).collect::<Vec<_>>(),
        [(other, 9.0)]
    );
    assert_eq!(past.near([0.0, 0.0], f64::INFINITY).len(), 1);
    assert_eq!((past.get(other, Runner::FACING), past.get(other, Runner::HEALTH)), (Some(PI), None));
    assert_eq!(past.position(game.runner), Some([100.0, 100.0, 0.0]));
    for bad in [f64::NAN, -1.0] {
        assert!(
            ray([1.0, 0.0], bad, 1.0).is_empty()
                && ray([1.0, 0.0], 50.0, bad).is_empty()
                && past.near([110.0, 100.0], bad).is_empty()
        );
    }
    for bad in [0.0, f64::NAN, f64::INFINITY] {
        assert!(ray([bad, 0.0], 50.0, 1.0).is_empty() && past.near([bad, f64::MAX], 5.0).is_empty());
    }
    game.server.despawn(other).unwrap();
    assert!(game.server.rewind(game.session, f64::MAX).near([110.0, 100.0], 5.0).is_empty());
}
