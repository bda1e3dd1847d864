//! A byte budget, under 1,000 movers in one place.

use crate::harness::*;

struct Crowd {
    rig: Rig,
    me: Session,
    avatar: Entity,
    movers: Vec<(Entity, [f64; 2])>,
    random: fastrand::Rng,
}

impl Crowd {
    fn new(profile: Profile, spread: f64, budget: u32) -> Self {
        let (mut rig, mut random) = (Rig::new(schema(profile.around_controlled())), fastrand::Rng::with_seed(4));
        let me = rig.join_with(Player::default(), Admission::new().profile("p").byte_budget(budget));
        let homes = (0..1000).map(|_| MIDDLE.map(|x| x + spread * (random.f64() - 0.5)));
        let movers: Vec<_> = homes.map(|home| (rig.mover(home), home)).collect();
        let avatar = rig.mover(MIDDLE);
        rig.control(me, avatar).unwrap();
        Self { rig, me, avatar, movers, random }
    }

    /// Every mover jitters, and its `hp` is the tick. Gives the bytes a second.
    fn seethe(&mut self, seconds: usize, check: impl Fn(&Self)) -> usize {
        let before = self.rig[self.me].received.len();
        for _ in 0..20 * seconds {
            let tick = self.rig.last_tick() + 1;
            for &(mover, home) in self.movers.iter().chain([&(self.avatar, MIDDLE)]) {
                self.rig.walk(mover, home.map(|x| x + self.random.f64() / 2.0));
                self.rig.write(mover, "hp", tick);
            }
            self.rig.step();
            check(self);
        }
        (self.rig[self.me].received.len() - before) / seconds
    }

    fn detail(&self) -> u8 {
        self.rig[self.me].store().view().detail
    }
}

#[test]
fn the_budget_holds_the_avatar_stays_fresh_and_nothing_starves() {
    for (profile, spread, budget) in [
        (sphere(100.0), 10.0, 30_000),
        (sphere(100.0).band(2, 0.5), 40.0, 6000),
        (sphere(100.0).leave(116.0), 60.0, 6000),
        (world(), 10.0, 30_000),
    ] {
        let mut crowd = Crowd::new(profile, spread, budget);
        crowd.seethe(6, |_| {});
        let spent = crowd.seethe(6, |Crowd { rig, me, avatar, movers, .. }| {
            let (player, tick) = (&rig[*me], rig.last_tick());
            assert!(player.hp(*avatar) == tick && rig.error(*me, *avatar) <= 0.05);
            assert!(movers.iter().all(|&(mover, _)| !player.holds(mover) || tick - player.hp(mover) < 20));
            assert!(player.store().len() > 50);
        });
        assert!(spent <= budget as usize, "{spent} of {budget} at level {}", crowd.detail());
        assert_eq!(crowd.rig[crowd.me].resets(), 1);
    }
}

#[test]
fn bands_give_way_before_the_radius() {
    let mut crowd = Crowd::new(sphere(100.0), 10.0, 30_000);
    crowd.seethe(5, |_| {});
    assert!(crowd.detail() > 0);
    assert_eq!((crowd.rig[crowd.me].store().view().radius, crowd.rig[crowd.me].store().len()), (100.0, 1001));
}

#[test]
fn the_level_is_steady_under_a_steady_load_and_recovers_with_all_the_state() {
    let mut crowd = Crowd::new(sphere(100.0), 40.0, 6000);
    crowd.seethe(6, |_| {});
    let levels = std::cell::RefCell::new(Vec::new());
    crowd.seethe(15, |crowd| levels.borrow_mut().push(crowd.detail()));
    let changes = levels.borrow().windows(2).filter(|pair| pair[0] != pair[1]).count();
    assert!(changes <= 8, "{changes}");
    assert!(crowd.rig[crowd.me].store().view().radius < 100.0);

    let Crowd { mut rig, me, movers, .. } = crowd;
    let last = rig.last_tick();
    rig.run_until(1200, |rig| rig[me].store().view().detail == 0);
    rig.run(10);
    assert!(movers.iter().all(|&(mover, _)| rig[me].hp(mover) == last && rig.error(me, mover) <= 0.05));
}

#[test]
fn a_long_fill_keeps_to_the_budget_and_costs_no_radius() {
    let mut rig = Rig::new(schema(sphere(100.0)).enter_budget(400));
    (0..10_000).for_each(|index| _ = rig.rock(east(f64::from(index % 90))));
    let me = rig.join_with(Player::default(), Admission::new().profile("p").byte_budget(6000));
    rig.put(me, MIDDLE);
    rig.run(40);
    let before = rig[me].received.len();
    let ticks = rig.run_until(600, |rig| {
        assert_eq!(rig[me].store().view().radius, 100.0);
        rig[me].store().complete()
    });
    let per_second = (rig[me].received.len() - before) * 20 / ticks;
    assert!((5000..7000).contains(&per_second) && rig[me].store().len() == 10_000, "{per_second} over {ticks}");
}

#[test]
fn an_avatar_that_walks_into_a_cell_that_is_still_filling_stays_held() {
    let mut rig = Rig::new(schema(sphere(60.0).around_controlled()));
    let rocks: Vec<_> = (0..15_000).map(|_| rig.rock(east(50.0))).collect();
    let me = rig.join_with(Player::default(), Admission::new().profile("p").byte_budget(3000));
    let avatar = rig.mover(MIDDLE);
    rig.control(me, avatar).unwrap();
    for tick in 0..=50 {
        rig.walk(avatar, east(tick.into()));
        rig.step();
        assert!(rig.error(me, avatar) <= 0.05);
    }
    assert_eq!(rig[me].store().view().radius, 60.0);
    assert_eq!([rocks[14_999], avatar].map(|it| rig.why(me, it).unwrap()), [Why::NotDelivered, Why::Geometry]);
}

#[test]
fn a_walk_through_dense_ground_keeps_to_the_budget() {
    let mut rig = Rig::new(schema(sphere(60.0)));
    (0..40_000).for_each(|index| _ = rig.rock(east(f64::from(index) / 50.0)));
    let me = rig.join_with(Player::default(), Admission::new().profile("p").byte_budget(3000));
    for tick in 0..400 {
        rig.put(me, east(f64::from(2 * tick)));
        rig.step();
    }
    let spent: usize = rig[me].frames.iter().filter(|frame| frame.tick > 200).map(|frame| frame.bytes).sum();
    assert!(spent < 3300 * 10, "{spent} in 10 s");
}

#[test]
fn with_no_budget_or_one_lifted_the_detail_is_full() {
    let mut crowd = Crowd::new(sphere(100.0), 10.0, 0);
    crowd.seethe(2, |_| {});
    assert!(crowd.detail() > 0);
    crowd.rig.set_byte_budget(crowd.me, None).unwrap();
    crowd.seethe(1, |crowd| assert_eq!(crowd.detail(), 0));
    assert!(crowd.seethe(1, |_| {}) > 100_000);
}

#[test]
fn the_controlled_entity_stays_through_the_fill_that_follows_a_lifted_budget() {
    let (mut rig, me) = Rig::watching(schema(sphere(90.0)).enter_budget(4));
    let (hero, mut random) = (rig.mover(east(85.0)), fastrand::Rng::with_seed(3));
    let rocks: Vec<_> = (0..200).map(|_| rig.rock(MIDDLE.map(|it| it + 100.0 * random.f64() - 50.0))).collect();
    rig.control(me, hero).and(rig.set_byte_budget(me, 20)).unwrap();
    for tick in 0..400u32 {
        if tick == 300 {
            assert!(rig[me].store().view().radius < 20.0);
            rig.set_byte_budget(me, None).unwrap();
        }
        rocks.iter().for_each(|&rock| rig.write(rock, "hp", tick));
        rig.write(hero, "hp", tick);
        rig.step();
        assert_eq!(rig[me].hp(hero), tick.into());
    }
    assert!(rig[me].store().complete());
}

#[test]
fn the_radius_is_not_cut_for_bytes_that_come_from_beyond_it() {
    let (mut rig, me) = Rig::watching(schema(sphere(100.0)));
    let (rock, pins) = (rig.rock(east(90.0)), Vec::from_iter((0..20).map(|_| rig.mover(east(500.0)))));
    rig.set_pins(me, &pins).and(rig.set_byte_budget(me, 500)).unwrap();
    for tick in 1..=600u32 {
        pins.iter().for_each(|&pin| rig.write(pin, "hp", tick));
        rig.step();
        assert!(rig[me].holds(rock), "at tick {tick}");
    }
    assert!(rig[me].store().view().detail > 0);
}
