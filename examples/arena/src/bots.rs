//! Players to play against. Each is an ordinary client, which shoots at what it draws.

use std::time::Duration;

use kenning::client::{ClientConfig, EntityRef};
use kenning::net::Connection;

use crate::Result;
use crate::schema::{Controls, Player, SIZE};
use crate::walls::free_length;

pub fn play(url: &str) -> Result {
    let (mut connection, mut goal) = (Connection::open(url, ClientConfig::default())?, [24.0, 14.0]);
    loop {
        std::thread::sleep(Duration::from_millis(10));
        while connection.poll().is_some() {}
        let tick = connection.render_tick();
        for _ in 0..connection.inputs_due() {
            if fastrand::u8(..45) == 0 {
                goal = SIZE.map(|side| side * (0.1 + 0.8 * fastrand::f64()));
            }
            let controls = decide(&connection, tick, goal).unwrap_or_default();
            connection.client_mut().send(&controls)?;
        }
        connection.flush();
    }
}

fn decide(connection: &Connection, tick: f64, goal: [f64; 2]) -> Option<Controls> {
    let (store, team) = (connection.store(), |player: &EntityRef| player.get(Player::TEAM));
    let me = store.owned().first()?;
    let (at, ours) = (me.position()?, team(&store.entity(me.id()?)?));
    let away = |other: &[f64; 3]| (other[0] - at[0]).hypot(other[1] - at[1]);
    let enemies = store.table_of::<Player>()?.entities().filter(|player| team(player) != ours);
    // A teammate may see what this one cannot shoot.
    let is_clear = |to: &[f64; 3]| {
        free_length([at[0], at[1]], [0, 1].map(|axis| (to[axis] - at[axis]) / away(to)), away(to)) == away(to)
    };
    let targets = enemies.filter_map(|enemy| enemy.drawn_position(tick)).filter(is_clear);
    let nearest = targets.min_by(|a, b| away(a).total_cmp(&away(b)));
    let key = |axis: usize| (goal[axis] - at[axis]).clamp(-1.0, 1.0) as i8;
    let mut controls = Controls { east: key(0), south: key(1), aim: goal, rewind: true, ..Controls::default() };
    let Some(enemy) = nearest else { return Some(controls) };
    // A steady hand would never miss.
    (controls.rifle, controls.rocket) = (away(&enemy) < 18.0 && fastrand::u8(..8) == 0, fastrand::u8(..70) == 0);
    let tremor = if controls.rifle { 0.25 * away(&enemy) } else { 0.0 };
    controls.aim = [0, 1].map(|axis| (enemy[axis] + tremor * (fastrand::f64() - 0.5)).clamp(0.0, SIZE[axis]));
    Some(controls)
}
