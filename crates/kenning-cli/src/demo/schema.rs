//! Everything that the demo declares. The server and the bots share these types, and the viewer reads the catalog.

use glam::{Vec2, Vec3};
use kenning::{Aabb, Aggregate, Archetype, Ball, Command, Event, FieldValue, Group, Profile, Realm, Reference, Schema};
use serde::{Deserialize, Serialize};

pub const TICK_HZ: u32 = 20;
pub const TICK_SECONDS: f32 = 1.0 / TICK_HZ as f32;

pub const PLANET: &str = "planet";

const FACING_TOLERANCE: f64 = 2f64.to_radians();

/// The one key of the shared set.
pub const BAZAAR: u8 = 1;

/// The code for a request for listings, or an offer of one, that are someone else's.
pub const NOT_YOURS: u32 = 100;
/// The code for a command whose target is gone, or was never held.
pub const NO_SUCH_TARGET: u32 = 101;
/// The code with which a session is kicked when another shows its player's token.
pub const TAKEN_OVER: u32 = 102;
/// What a person is told of a refusal.
pub const MEANINGS: [(u32, &str); 2] =
    [(NOT_YOURS, "that belongs to another player"), (NO_SUCH_TARGET, "it is no longer there")];

#[derive(Clone, Copy, FieldValue, Serialize, Deserialize)]
pub enum Species {
    Deer,
    Hare,
    Boar,
    Wolf,
    Cat,
    Skyray,
}

#[derive(Archetype)]
#[net(max_speed = 20)]
pub struct Creature {
    #[net(position)]
    pub at: Vec3,
    #[net(to = "enter")]
    pub species: Species,
    pub resting: bool,
    /// In radians, counter-clockwise from +x.
    #[net(angle, bits = 8, smooth, tolerance = FACING_TOLERANCE)]
    pub facing: f32,
}

/// Steps may arrive a few at a time, so its top speed is well above its pace.
#[derive(Archetype)]
#[net(max_speed = 120)]
pub struct Player {
    #[net(position)]
    pub at: Vec3,
    #[net(to = "enter", cap = 32)]
    pub name: String,
    /// In radians, counter-clockwise from +x.
    #[net(angle, bits = 8, smooth, tolerance = FACING_TOLERANCE)]
    pub facing: f32,
    #[net(to = "owner", variable)]
    pub gold: u64,
    /// The key of its group in the set "listings".
    #[net(to = "owner", variable)]
    pub seller: u32,
    /// In metres a second. A client needs it to predict its own steps.
    #[net(to = "owner")]
    pub speed: f32,
}

/// Wide: it is held from far beyond a session's own view.
#[derive(Archetype)]
#[net(max_speed = 40)]
pub struct Airship {
    #[net(position)]
    pub at: Vec2,
    #[net(to = "enter", cap = 32)]
    pub name: String,
}

/// Stands for a group of the region set "towns". It is wide too, so a client knows of it before it holds the group.
#[derive(Archetype)]
pub struct Town {
    #[net(position, fixed)]
    pub at: Vec2,
    #[net(cap = 32)]
    pub name: String,
    #[net(variable)]
    pub town: u32,
    pub extent: Ball,
}

#[derive(Archetype)]
pub struct Building {
    #[net(position, fixed)]
    pub at: Vec2,
    #[net(variable)]
    pub town: u32,
    pub plot: Aabb,
}

/// Leads to another realm. Those that lead back to the planet are in no town, so their key is 0.
#[derive(Archetype)]
pub struct Door {
    #[net(position, fixed)]
    pub at: Vec2,
    #[net(cap = 32)]
    pub name: String,
    #[net(variable)]
    pub town: u32,
}

#[derive(Archetype)]
pub struct Furniture {
    #[net(position, fixed)]
    pub at: Vec2,
    pub shape: Aabb,
}

/// Stands for a group of the region set "monuments".
#[derive(Archetype)]
pub struct Monument {
    #[net(position, fixed)]
    pub at: Vec2,
    #[net(cap = 32)]
    pub name: String,
    #[net(variable)]
    pub monument: u32,
    pub extent: Ball,
}

/// A part of a monument. It has no position, so it is in no cell and only its key brings it.
#[derive(Archetype)]
pub struct Stone {
    #[net(variable)]
    pub monument: u32,
    pub shape: Ball,
}

/// In its seller's group always, and in the bazaar while `stall` is [`BAZAAR`].
#[derive(Archetype, Serialize, Deserialize)]
pub struct Listing {
    #[net(cap = 32)]
    pub name: String,
    #[net(variable)]
    pub price: u32,
    #[net(variable)]
    pub seller: u32,
    pub stall: u8,
}

/// Each process has one, at which messages about logins reach it. No profile shows it.
#[derive(Archetype)]
pub struct Desk {}

/// One tick's walk. Each moves the player by a known amount, so a client can predict where it will be.
#[derive(Command)]
#[net(rate = 25)]
pub struct Step {
    pub direction: [f32; 3],
}

#[derive(Command)]
#[net(rate = 10)]
pub struct WalkTo {
    pub point: [f32; 3],
}

/// Walks to a door and through it.
#[derive(Command)]
#[net(rate = 5)]
pub struct Enter {
    #[net(targets = [Door])]
    pub door: Reference,
}

/// Puts one of the player's listings in the bazaar.
#[derive(Command)]
#[net(rate = 5, any_realm)]
pub struct Offer {
    #[net(targets = [Listing])]
    pub listing: Reference,
}

/// Switches between the profiles "player" and "camera".
#[derive(Command)]
#[net(rate = 5, any_realm)]
pub struct UseCamera {
    pub on: bool,
}

/// Starts a stream of [`Inspection`]s of the entity with this network id.
#[derive(Command)]
#[net(rate = 10)]
pub struct Inspect {
    pub id: u32,
}

/// [`Inspect`], for the creature nearest to a point of the map, held or not.
#[derive(Command)]
#[net(rate = 10)]
pub struct InspectNear {
    pub point: [f32; 2],
}

#[derive(Command)]
#[net(rate = 10, any_realm)]
pub struct StopInspecting {}

#[derive(Event)]
pub struct Inspection {
    pub archetype: String,
    /// Its network id, which means something only while it is held.
    pub id: u32,
    pub held: bool,
    pub why: String,
    /// Its position, or nothing if it has none in the session's realm.
    #[net(cap = 3)]
    pub place: Vec<f32>,
}

#[derive(Event)]
pub struct Howl {
    pub at: [f32; 3],
}

#[derive(Event)]
#[net(reliable)]
pub struct Sold {
    #[net(cap = 32)]
    pub name: String,
    pub price: u32,
}

/// Tells a client that it has its player, and can send commands.
#[derive(Event)]
#[net(reliable)]
pub struct Joined {
    /// False if the client's token has brought its player back.
    pub is_new: bool,
    /// What to greet with next time.
    pub token: String,
}

/// What the game's own codes mean, sent once.
#[derive(Event)]
#[net(reliable)]
pub struct Codes {
    pub codes: Vec<u32>,
    pub meanings: Vec<String>,
}

/// The status line's figures, sent to everyone each second.
#[derive(Event)]
pub struct ServerStats {
    pub tick_ms: f32,
    pub sessions: u32,
    pub entities: u32,
    pub bytes_per_second: f32,
}

/// How a mesh has shared out a session's realm, sent each second.
#[derive(Event)]
pub struct Borders {
    pub areas: Vec<Aabb>,
    /// The name of each area's.
    pub workers: Vec<String>,
}

pub fn schema() -> Schema {
    let towns = Group::region(Town::TOWN, Town::EXTENT).member(Town::TOWN).member(Building::TOWN).member(Door::TOWN);
    let monuments = Group::region(Monument::MONUMENT, Monument::EXTENT).member(Monument::MONUMENT);
    Schema::new(TICK_HZ)
        // A game would keep the default of 500. This is slow enough to watch a town fill.
        .enter_budget(32)
        .max_groups_per_session(16)
        // A browser on a busy machine can freeze for seconds, and should not lose its player for it.
        .limits(|limits| limits.stall_ms = 10_000)
        .realm_kind("planet")
        .realm_kind("interior")
        .realm_kind("space")
        .realm_kind("limbo")
        .realm(PLANET, Realm::flat([-2048.0; 2], [2048.0; 2]).kind("planet"))
        .archetype::<Creature>()
        .archetype::<Player>()
        .archetype::<Airship>()
        .archetype::<Town>()
        .archetype::<Building>()
        .archetype::<Door>()
        .archetype::<Furniture>()
        .archetype::<Monument>()
        .archetype::<Stone>()
        .archetype::<Listing>()
        .archetype::<Desk>()
        .command::<Step>()
        .command::<WalkTo>()
        .command::<Enter>()
        .command::<Offer>()
        .command::<UseCamera>()
        .command::<Inspect>()
        .command::<InspectNear>()
        .command::<StopInspecting>()
        .event::<Inspection>()
        .event::<Howl>()
        .event::<Sold>()
        .event::<Joined>()
        .event::<Codes>()
        .event::<ServerStats>()
        .event::<Borders>()
        .group("towns", towns.leave(20.0))
        .group("monuments", monuments.member(Stone::MONUMENT).leave(20.0))
        .group("listings", Group::explicit().member(Listing::SELLER))
        .group("bazaar", Group::shared(BAZAAR.into()).member(Listing::STALL))
        .profile("player", player_profile())
        .profile("camera", camera_profile())
}

fn player_profile() -> Profile {
    let sphere = || with_basics(Profile::sphere(192.0).leave(208.0).band(2, 0.6));
    let outdoors = sphere().of::<Airship>().of::<Town>().group_within("towns", 120.0).group_within("monuments", 120.0);
    outdoors.in_kind("interior", indoors()).in_kind("limbo", nothing()).in_kind("space", sphere().of::<Door>())
}

fn camera_profile() -> Profile {
    let region = |max_edge: f64| {
        let heat_map = Aggregate::new(64.0, 1.0).of::<Creature>();
        with_basics(Profile::client_region(max_edge).near_budget(1_500).aggregate(heat_map)).of::<Door>()
    };
    let outdoors = region(3_000.0).of::<Airship>().of::<Town>().of::<Building>();
    outdoors.in_kind("interior", indoors()).in_kind("limbo", nothing()).in_kind("space", region(1_100.0))
}

fn indoors() -> Profile {
    with_basics(Profile::world()).of::<Door>().of::<Furniture>()
}

/// Limbo has no doors, so a session that passes through sees nothing of those who are away.
fn nothing() -> Profile {
    Profile::world().around_controlled().of::<Door>().group("listings")
}

/// What every variant has, since a variant inherits nothing.
fn with_basics(profile: Profile) -> Profile {
    profile.around_controlled().of::<Creature>().of::<Player>().group("listings").group("bazaar")
}
