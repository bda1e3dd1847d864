use kenning::Archetype;

#[derive(Archetype)]
struct Wolf {
    #[net(range = 0.0..=1.0)]
    health: u8,
    #[net(visibility)]
    pack: u8,
    #[net(facing)]
    heading: [f32; 2],
    #[net(smooth)]
    speed: Option<f32>,
    #[net(variable)]
    map: Vec<u8>,
    #[net(key_cap = 4)]
    prices: std::collections::BTreeMap<u8, u8>,
}

#[derive(kenning::Command)]
struct Feed {
    #[net(default = true)]
    bites: u8,
}

fn main() {}
