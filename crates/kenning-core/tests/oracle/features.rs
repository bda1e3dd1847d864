//! Which of the ways to say who sees what a seed uses.

use fastrand::Rng;

use crate::dice::Dice;

#[derive(Clone, Copy, Debug)]
pub struct Features {
    /// Masks change while a session is open.
    pub remasking: bool,
    pub team_fields: bool,
    pub hiding: bool,
    pub fog: bool,
    pub viewpoints: bool,
    /// A session controls several entities.
    pub squads: bool,
    /// Events go to groups and to masks.
    pub routes: bool,
    /// Entities are attached to others.
    pub families: bool,
    /// Fields are lists, maps and structs, whose items change.
    pub bags: bool,
}

impl Features {
    /// A quarter of the seeds have none, and a quarter have one, since the engine has faster paths for those.
    pub fn draw(seed: u64, rng: &mut Rng) -> Self {
        const COUNT: usize = 9;
        let has = |index| match seed % 4 {
            0 => false,
            1 => seed as usize / 4 % COUNT == index,
            _ => !rng.one_in(4),
        };
        let [remasking, team_fields, hiding, fog, viewpoints, squads, routes, families, bags]: [_; COUNT] =
            std::array::from_fn(has);
        Self { remasking, team_fields, hiding, fog, viewpoints, squads, routes, families, bags }
    }
}
