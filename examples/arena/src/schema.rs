//! What travels.

use kenning::{Archetype, Command, Event, Profile, Realm, Reference, Schema};

pub const TICK_HZ: u32 = 30;
pub const SIZE: [f64; 2] = [48.0, 28.0];
/// Each team is one bit.
pub const BLUE: u32 = 1;
pub const RED: u32 = 2;

#[derive(Archetype, Clone, Default)]
#[net(rewind, tolerance = 0.02, sight = 20, fogged)]
pub struct Player {
    #[net(position)]
    pub at: [f64; 2],
    #[net(angle, bits = 8, smooth)]
    pub facing: f64,
    #[net(team, variable)]
    pub team: u32,
    // An enemy cannot tell who is nearly dead.
    #[net(to = "team")]
    pub health: u8,
    // Its owner needs these to predict it.
    #[net(to = "owner")]
    pub velocity: [f64; 2],
    #[net(to = "owner")]
    pub reload: u8,
}

#[derive(Archetype)]
#[net(sight = 5, fogged)]
pub struct Rocket {
    #[net(position)]
    pub at: [f64; 2],
    #[net(team, variable)]
    pub team: u32,
}

#[derive(Archetype, Default)]
pub struct Score {
    #[net(position, fixed)]
    pub at: [f64; 2],
    pub blue: u8,
    pub red: u8,
}

#[derive(Command, Default)]
#[net(input)]
pub struct Controls {
    pub east: i8,
    pub south: i8,
    /// The point under the cursor.
    #[net(range = 0.0..=48.0, bits = 16)]
    pub aim: [f64; 2],
    pub rifle: bool,
    pub rocket: bool,
    /// Only so that you can try the game without.
    pub rewind: bool,
}

#[derive(Event)]
pub struct Shot {
    #[net(targets = [Player])]
    pub shooter: Reference,
    pub to: [f32; 2],
    pub is_hit: bool,
}

#[derive(Event)]
pub struct Blast {
    pub at: [f32; 2],
}

#[derive(Event)]
#[net(reliable)]
pub struct Won {
    pub team: u32,
}

pub fn schema() -> Schema {
    let schema = Schema::new(TICK_HZ).archetype::<Player>().archetype::<Rocket>().archetype::<Score>();
    let schema = schema.command::<Controls>().event::<Shot>().event::<Blast>().event::<Won>();
    let all_in_sight = Profile::world().of::<Player>().of::<Rocket>().of::<Score>().fog();
    schema.realm("arena", Realm::flat([0.0, 0.0], SIZE).fog(0.5)).profile("player", all_in_sight)
}
