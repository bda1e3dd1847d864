use kenning::Archetype;

#[derive(Archetype)]
struct Wolf {
    #[net(range = 0.0..=1.0)]
    health: u8,
    #[net(visibility)]
    pack: u8,
}

fn main() {}
