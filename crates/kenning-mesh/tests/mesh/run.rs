//! A mesh with its game and its players, judged on every tick.

use std::time::Duration;

use fastrand::Rng;
use kenning_core::{Schema, Server, ServerEvent, Undelivered};
use kenning_mesh::{Declarations, Gateway, Identity, Layout, Plan, Shard, Worker, WorkerState};
use kenning_wire::value::Value;

use crate::broker::{Broker, Node, Weather};
use crate::game::{self, Game, Kind, MIDDLE, SIDE};
use crate::player::{CAMERA_REACH, Player, Role};

const TICK: Duration = Duration::from_millis(50);
/// A completion speaks of one tick of each worker, and that may be this many old: a worker is not known to be silent
/// for half a second, and its last word may have been delayed.
const LONGEST_LAG: u64 = 30;
/// How often a bus reads the plan.
const TICKS_A_READ: u64 = 10;

pub fn schema() -> Schema {
    toml::from_str(include_str!("world.toml")).unwrap()
}

/// Two workers share the sea along x. With more, the east is cut along y too, so that three meet in the middle.
pub fn declarations(workers: usize) -> Declarations {
    let areas: &[[f64; 4]] = match workers {
        2 => &[[0.0, 0.0, MIDDLE, SIDE], [MIDDLE, 0.0, SIDE, SIDE]],
        _ => &[[0.0, 0.0, MIDDLE, SIDE], [MIDDLE, 0.0, SIDE, MIDDLE], [MIDDLE, MIDDLE, SIDE, SIDE]],
    };
    let add = |layout: Layout, (index, &[west, south, east, north]): (usize, &[f64; 4])| {
        layout.worker(format!("w{index}"), [Shard::realm("sea").area([west, south], [east, north])])
    };
    Declarations::new(schema(), areas.iter().enumerate().fold(Layout::new().hysteresis(2.0), add)).unwrap()
}

/// Workers that share the sea by their load, and see across their borders.
pub fn balanced(schema: Schema, workers: usize) -> Declarations {
    let layout = Layout::new().hysteresis(2.0).balance("sea").ghost_margin(30.0);
    Declarations::new(schema, (0..workers).fold(layout, |layout, index| layout.worker(format!("w{index}"), [])))
        .unwrap()
}

pub struct Run {
    pub workers: Vec<Option<Worker>>,
    pub gateways: Vec<Option<Gateway>>,
    pub broker: Broker,
    pub game: Game,
    pub players: Vec<Player>,
    pub tick: u64,
    /// Once a worker has died or been cut off, entities may leave views for that reason.
    pub has_lost_worker: bool,
    has_lost_gateway: bool,
    pub rng: Rng,
    /// The latest, as a bucket would have it. Each node hears of it a while later.
    pub plan: Plan,
    /// Those that nodes start with.
    declarations: Declarations,
    earlier: Vec<Declarations>,
    starts: u64,
    pub each: u64,
}

impl Run {
    /// Each worker spawns `each` things of each kind.
    pub fn new(seed: u64, workers: usize, gateways: usize, each: u64) -> Self {
        Self::of(seed, declarations(workers), gateways, each)
    }

    pub fn of(seed: u64, declarations: Declarations, gateways: usize, each: u64) -> Self {
        let mut run = Self {
            workers: declarations.workers().map(|_| None).collect(),
            gateways: (0..gateways).map(|_| None).collect(),
            broker: Broker::new(seed),
            game: Game::new(seed),
            players: Vec::new(),
            tick: 0,
            has_lost_worker: false,
            has_lost_gateway: false,
            rng: Rng::with_seed(seed),
            plan: Plan::new(&declarations),
            declarations,
            earlier: Vec::new(),
            starts: 0,
            each,
        };
        run.nodes().into_iter().for_each(|node| run.start(node));
        run
    }

    pub fn nodes(&self) -> Vec<Node> {
        (0..self.workers.len()).map(Node::Worker).chain((0..self.gateways.len()).map(Node::Gateway)).collect()
    }

    /// Starts a node, unless it is running.
    pub fn start(&mut self, node: Node) {
        self.starts += 1;
        let identity = |index: usize| Identity::new(index as u16, self.starts);
        match node {
            Node::Worker(index) if self.workers[index].is_none() => {
                if self.plan.workers().nth(index).is_none_or(|(_, state)| state != WorkerState::Active) {
                    self.plan = self.plan.with_worker(&format!("w{index}")).unwrap().0;
                    self.workers.iter_mut().flatten().for_each(|worker| worker.follow(&self.plan).unwrap());
                }
                let mut worker =
                    Worker::with_plan(&self.declarations, &self.plan, identity(index), self.starts).unwrap();
                self.earlier.iter().for_each(|earlier| worker.learn(earlier).unwrap());
                self.game.populate(self.workers[index].insert(worker), self.each);
            }
            Node::Gateway(index) if self.gateways[index].is_none() => {
                self.gateways[index] =
                    Some(Gateway::with_plan(&self.declarations, &self.plan, identity(index)).unwrap());
            }
            _ => {}
        }
    }

    pub fn kill(&mut self, node: Node) {
        match node {
            Node::Worker(index) => {
                (self.workers[index], self.has_lost_worker) = (None, true);
                self.game.bury(index);
            }
            Node::Gateway(index) => {
                (self.gateways[index], self.has_lost_gateway) = (None, true);
                for player in self.players.iter_mut().filter(|it| it.link.is_some_and(|(at, _)| at == index)) {
                    player.link = None;
                    player.client.link_lost();
                }
            }
        }
    }

    /// Starts a worker under a name that the mesh has never had.
    pub fn add_worker(&mut self) {
        self.workers.push(None);
        self.start(Node::Worker(self.workers.len() - 1));
    }

    /// Has the nodes learn declarations, as their buses would. Those that start later have them.
    pub fn declare(&mut self, declarations: Declarations) {
        self.workers.iter_mut().flatten().for_each(|worker| worker.learn(&declarations).unwrap());
        self.gateways.iter_mut().flatten().for_each(|gateway| gateway.learn(&declarations).unwrap());
        self.earlier.push(std::mem::replace(&mut self.declarations, declarations));
    }

    /// Cuts a player's link, and both ends know it.
    pub fn cut(&mut self, player: usize) {
        let Some((gateway, link)) = self.players[player].link.take() else { return };
        self.gateways[gateway].as_mut().unwrap().server_mut().link_lost(link);
        self.players[player].client.link_lost();
    }

    pub fn join(&mut self, role: Role) {
        self.players.push(Player::new(self.players.len(), role));
    }

    pub fn ticks(&mut self, count: u32) {
        (0..count).for_each(|_| self.step());
    }

    pub fn step(&mut self) {
        self.tick += 1;
        let (tick, now) = (self.tick, TICK * self.tick as u32);
        // Now and then a node's tick comes late, so that no two keep in step.
        let chance_of_pause = if self.broker.weather.longest_delay > 0 { 0.05 } else { 0.0 };
        for (index, worker) in self.workers.iter_mut().enumerate() {
            let Some(worker) = worker.as_mut().filter(|_| self.rng.f64() >= chance_of_pause) else { continue };
            self.broker.deliver(Node::Worker(index), tick, |message| worker.receive(message));
            if (tick + index as u64).is_multiple_of(TICKS_A_READ) && !self.broker.cut_off.contains(&Node::Worker(index))
            {
                worker.follow(&self.plan).unwrap();
            }
            self.game.step(worker, tick);
            let load = self.game.things.values().filter(|thing| thing.home == index).count();
            (!self.game.is_still).then(|| worker.note_tick_time(Duration::from_micros(100) * load as u32));
            let parcels = worker.tick(now, |server, departure| self.game.pack(server, index, departure));
            let is_stored =
                |it: &&Plan| it.version() > self.plan.version() && !self.broker.cut_off.contains(&Node::Worker(index));
            parcels.proposal().filter(is_stored).into_iter().for_each(|plan| self.plan = plan.clone());
            self.broker.send(Node::Worker(index), parcels, tick);
        }
        self.workers.iter_mut().for_each(|worker| _ = worker.take_if(|worker| worker.is_drained()));
        self.assert_each_is_in_one_place();
        self.connect_players(now);
        for (index, gateway) in self.gateways.iter_mut().enumerate() {
            let Some(gateway) = gateway.as_mut().filter(|_| self.rng.f64() >= chance_of_pause) else { continue };
            self.broker.deliver(Node::Gateway(index), tick, |message| gateway.receive(message));
            (tick.is_multiple_of(TICKS_A_READ)).then(|| gateway.follow(&self.plan).unwrap());
            let mut players: Vec<_> =
                self.players.iter_mut().filter(|it| it.link.is_some_and(|it| it.0 == index)).collect();
            write(&mut players, gateway.server_mut(), now);
            read(&mut players, gateway.tick(now), now);
            self.broker.send(Node::Gateway(index), gateway.post(), tick);
        }
        (0..self.players.len()).for_each(|index| self.judge(index, now));
    }

    fn assert_each_is_in_one_place(&self) {
        for thing in self.game.things.values() {
            let has_it = |it: &&Worker| it.server().is_alive(thing.entity) && !it.server().is_ghost(thing.entity);
            let owners = Vec::from_iter(self.workers.iter().flatten().filter(has_it).map(Worker::index));
            let is_right = if thing.sent_at.is_some() { owners.len() <= 1 } else { owners == [thing.home] };
            assert!(is_right, "tick {}: {owners:?} have {thing:?}", self.tick);
        }
    }

    /// Each tries its own gateway first.
    fn connect_players(&mut self, now: Duration) {
        let count = self.gateways.len();
        for player in &mut self.players {
            if player.role == Role::Walker && !self.game.is_still && self.rng.f64() < 0.5 {
                player.pay();
            }
            if player.wants_link(now)
                && let Some(at) = (player.favourite..player.favourite + count)
                    .map(|at| at % count)
                    .find(|&at| self.gateways[at].as_ref().is_some_and(|it| !it.is_draining()))
            {
                player.connect(at, self.gateways[at].as_mut().unwrap().server_mut(), self.rng.u128(..), now);
            }
        }
    }

    fn judge(&mut self, index: usize, now: Duration) {
        let (player, tick) = (&mut self.players[index], self.tick);
        player.poll(now);
        let left = std::mem::take(&mut player.left);
        let has_view = player.client.store().complete() && player.link.is_some();
        let has_town = player.link.is_some() && player.is_town_complete();
        let is_watcher = player.role == Role::Watcher;
        for (uid, thing) in &self.game.things {
            let is_promised = match thing.kind {
                Kind::Resident | Kind::Avatar(_) => is_watcher && has_view,
                Kind::Townsfolk => has_town,
                _ => continue,
            };
            // Until then, one can move from a part that has been sent to one that has not.
            let stays = is_watcher && player.has_been_whole;
            // One that had only just come from a lost worker is set aside, until that is replaced.
            let is_set_aside = self.has_lost_worker && thing.sent_at.is_some_and(|at| at + LONGEST_LAG < tick);
            let may_be_lost = thing.has_lost_sender || is_set_aside;
            let is_old = thing.born == 0 || thing.born + LONGEST_LAG < tick;
            if is_promised && is_old && !may_be_lost {
                assert!(
                    player.held.contains_key(uid),
                    "tick {tick}: player {index} is complete without {uid}: {thing:?}"
                );
            }
            let has_blinked = stays && !self.has_lost_worker && left.contains(uid);
            assert!(!has_blinked, "tick {tick}: {uid} left player {index}: {thing:?}");
        }
        player.has_been_whole |= has_view && has_town;
    }

    /// Restores every node and stops the game. Then each player must hold what it would on a single server.
    pub fn settle(&mut self) {
        (self.broker.weather, self.broker.cut_off, self.game.is_still) = (Weather::default(), Vec::new(), true);
        for node in self.nodes() {
            let is_leaving = |index| {
                self.plan
                    .workers()
                    .nth(index)
                    .is_some_and(|it| matches!(it.1, WorkerState::Draining | WorkerState::Left))
            };
            (!matches!(node, Node::Worker(index) if is_leaving(index))).then(|| self.start(node));
        }
        self.ticks(if self.has_lost_worker || self.has_lost_gateway { 260 } else { 70 });
        self.game.things.retain(|uid, thing| {
            assert!(thing.sent_at.is_none() || thing.has_lost_sender, "{uid} was never adopted: {thing:?}");
            thing.sent_at.is_none()
        });
        for (number, fate) in self.game.bites.iter().enumerate().filter(|(_, fate)| !fate.has_lost_sender) {
            let is_right = match (fate.deliveries, fate.failure) {
                (1, None) => true,
                (0, Some(Undelivered::Gone)) => !self.game.things.contains_key(&fate.uid) || self.has_lost_worker,
                (0 | 1, Some(Undelivered::Unreachable)) => self.has_lost_worker,
                _ => false,
            };
            assert!(is_right, "bite {number}: {fate:?}");
        }
        let twins = self.on_a_single_server();
        self.players.iter().zip(&twins).enumerate().for_each(|(index, (ours, twin))| self.compare(index, ours, twin));
    }

    fn on_a_single_server(&self) -> Vec<Player> {
        let mut server = Server::new(schema()).unwrap();
        game::spawn_town(&mut server);
        let things: Vec<_> = self
            .game
            .things
            .iter()
            .map(|(&uid, it)| {
                (it.kind, game::spawn_on(&mut server, uid, it.kind, self.game.root_at(it), [it.hp, it.gold]))
            })
            .collect();
        let handle = |uid| things[self.game.things.keys().position(|&it| it == uid).unwrap()].1;
        for (&uid, thing) in &self.game.things {
            thing.parent.into_iter().for_each(|parent| server.attach(handle(uid), handle(parent), thing.at).unwrap());
        }
        let mut twins: Vec<_> =
            self.players.iter().enumerate().map(|(index, it)| Player::new(index, it.role)).collect();
        for (index, twin) in twins.iter_mut().enumerate() {
            twin.connect(0, &mut server, index as u128, Duration::ZERO);
            write(&mut [twin], &mut server, Duration::ZERO);
            let Some(ServerEvent::Greeted(greeting)) = server.poll_event() else { panic!("nobody greeted") };
            let avatars: Vec<_> = things.iter().filter(|(kind, _)| *kind == Kind::Avatar(index)).collect();
            assert_eq!(avatars.len(), usize::from(twin.role == Role::Walker), "the avatars of player {index}");
            game::seat(&mut server, &greeting, twin.role, avatars.first().map(|(_, entity)| *entity));
        }
        for now in (1..60).map(|tick| TICK * tick) {
            let mut twins: Vec<_> = twins.iter_mut().collect();
            write(&mut twins, &mut server, now);
            read(&mut twins, server.tick(now), now);
        }
        twins
    }

    /// Near its rim, what a view holds depends on the way that things came.
    fn is_near_rim(&self, index: usize, uid: u64) -> bool {
        let avatar = self.game.things.values().find(|thing| thing.kind == Kind::Avatar(index));
        let (centre, Some(thing)) =
            (avatar.map_or([MIDDLE; 2], |it| self.game.position(it)), self.game.things.get(&uid))
        else {
            return false;
        };
        let [x, y] = [0, 1].map(|axis| (self.game.root_at(thing)[axis] - centre[axis]).abs());
        let (distance, reach) = match self.players[index].role {
            Role::Watcher => (x.hypot(y), 200.0),
            Role::Walker => (x.hypot(y), 120.0),
            Role::Camera => (x.max(y), CAMERA_REACH),
        };
        (distance - reach).abs() < 0.15 * reach
    }

    fn compare(&self, index: usize, ours: &Player, twin: &Player) {
        let (store, twins_store) = (ours.client.store(), twin.client.store());
        assert!(store.complete() && twins_store.complete(), "player {index} is not complete");
        for uid in ours.held.keys().chain(twin.held.keys()) {
            let (Some(seen), Some(wanted)) = (ours.held.get(uid), twin.held.get(uid)) else {
                let (is_held, thing) = (ours.held.contains_key(uid), self.game.things.get(uid));
                assert!(self.is_near_rim(index, *uid), "player {index} holds {uid}: {is_held}, of {thing:?}");
                continue;
            };
            assert_eq!((&seen.fields, &seen.line), (&wanted.fields, &wanted.line), "player {index}'s copy of {uid}");
            let tolerance = 0.11 * seen.line.len() as f64;
            let [seen, wanted] = [seen, wanted].map(|it| it.at.unwrap_or_default());
            assert!(
                (seen[0] - wanted[0]).hypot(seen[1] - wanted[1]) < tolerance,
                "player {index} has {uid} at {seen:?}"
            );
        }
        let summary = |store: &kenning_client::Store| {
            let groups =
                ["town", "seller", "bazaar"].map(|set| store.groups(set).unwrap().complete().collect::<Vec<_>>());
            let gold: Vec<Option<Value>> = store.owned().iter().map(|owned| owned.value("gold")).collect();
            (groups, gold, store.aggregate().tiles().map(|it| (it.tile, it.count)).collect::<Vec<_>>())
        };
        assert_eq!(summary(store), summary(twins_store), "player {index}");
    }
}

fn write(players: &mut [&mut Player], server: &mut Server, now: Duration) {
    for player in players {
        let Some((_, link)) = player.link else { continue };
        server.receive(link, player.client.take_outgoing(now));
        if player.wants_link(Duration::MAX) {
            server.link_lost(link);
            player.link = None;
        }
    }
}

fn read(players: &mut [&mut Player], outbox: kenning_core::Outbox, now: Duration) {
    for outgoing in outbox {
        let Some(player) = players.iter_mut().find(|it| it.link.is_some_and(|it| it.1 == outgoing.link())) else {
            continue;
        };
        player.client.receive(outgoing.bytes(), now);
        if outgoing.is_last() {
            player.client.link_lost();
            player.link = None;
        }
        player.poll(now);
    }
}
