use kenning::{Archetype, Command, Event, FieldValue};

#[derive(Archetype)]
#[net(max_sped = 3)]
struct Misspelt;

#[derive(Archetype)]
#[net(max_speed = 3)]
struct FastHouse(#[net(position)] [f32; 2]);

#[derive(Archetype)]
#[net(max_speed = 3)]
struct House {
    #[net(position, fixed)]
    at: [f32; 2],
}

#[derive(Archetype)]
struct Twice {
    #[net(position)]
    here: [f32; 2],
    #[net(position)]
    there: [f32; 2],
}

#[derive(Archetype)]
struct Audience {
    #[net(to = "guild")]
    gold: u32,
}

#[derive(Command)]
struct Private {
    #[net(to = "owner")]
    gold: u32,
}

#[derive(Event)]
struct OpenRange {
    #[net(range = 0.0..1.0)]
    size: f32,
}

#[derive(Event)]
struct TooFine {
    #[net(angle, bits = 33)]
    heading: f32,
}

#[derive(Event)]
struct BitsAlone {
    #[net(bits = 8)]
    size: f32,
}

#[derive(Event)]
struct Clash {
    #[net(range = 0.0..=1.0, f16)]
    size: f32,
}

#[derive(Event)]
struct SameName {
    size: u8,
    #[net(name = "size")]
    width: u8,
}

#[derive(Event)]
struct Generic<T> {
    size: T,
}

#[derive(FieldValue)]
enum Shape {
    Disc(f32),
}

#[derive(FieldValue)]
enum TwiceUnknown {
    Known,
    #[net(unknown)]
    One,
    #[net(unknown)]
    Other,
}

#[derive(FieldValue)]
struct Pair(u8, u8);

#[derive(FieldValue)]
struct Empty {}

#[derive(FieldValue)]
struct Slot {
    #[net(to = "owner")]
    count: u8,
}

#[derive(Event)]
struct Defaulted {
    #[net(default = 1)]
    size: u8,
}

fn main() {}
