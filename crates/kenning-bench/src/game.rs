//! The true world, whose own movement is not timed.

use std::ops::Range;

use fastrand::Rng;

use crate::scene::{CAMERA_TICKS, Scene};

const SEED: u64 = 1;
const SPEED: f32 = 5.0;
/// One entity in this many changes its byte in each tick.
pub(crate) const CHANGE_RARITY: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct Mover<const AXES: usize> {
    pub entity: usize,
    pub position: [f32; AXES],
    step: [f32; AXES],
}

#[derive(Clone)]
pub(crate) struct Game<const AXES: usize> {
    pub scene: Scene,
    pub positions: Vec<[f32; AXES]>,
    pub bytes: Vec<u8>,
    /// A random choice of the entities, in their order.
    pub movers: Vec<Mover<AXES>>,
    /// Session n follows mover n × `stride`.
    pub stride: usize,
    /// The entities whose byte changed in the last step.
    pub changed: Vec<usize>,
    /// The middle of each session's view.
    pub viewpoints: Vec<[f32; AXES]>,
    /// Where the movers that sessions follow stay, on each axis.
    followed_area: Range<f32>,
    steps: usize,
    rng: Rng,
}

impl<const AXES: usize> Game<AXES> {
    pub fn new(scene: Scene) -> Self {
        Self::with_sessions_in(scene, 0.0..scene.side)
    }

    pub fn with_sessions_in(scene: Scene, followed_area: Range<f32>) -> Self {
        let mut rng = Rng::with_seed(SEED);
        let mut positions: Vec<_> = (0..scene.entities).map(|_| point_in(&(0.0..scene.side), &mut rng)).collect();
        let mut chosen =
            rng.choose_multiple(0..scene.entities, (scene.entities as f64 * scene.movers).round() as usize);
        chosen.sort_unstable();
        let stride = (chosen.len() / scene.sessions.max(1)).max(1);
        chosen
            .iter()
            .step_by(stride)
            .take(scene.sessions)
            .for_each(|&entity| positions[entity] = point_in(&followed_area, &mut rng));
        let movers: Vec<_> = chosen
            .into_iter()
            .map(|entity| Mover { entity, position: positions[entity], step: heading(&scene, &mut rng) })
            .collect();
        let viewpoints = movers.iter().step_by(stride).take(scene.sessions).map(|mover| mover.position).collect();
        let bytes = vec![0; scene.entities];
        Self { scene, positions, bytes, movers, stride, changed: Vec::new(), viewpoints, followed_area, steps: 0, rng }
    }

    pub fn step(&mut self) {
        self.steps += 1;
        for (index, mover) in self.movers.iter_mut().enumerate() {
            if self.rng.f32() < self.scene.turn_chance {
                mover.step = heading(&self.scene, &mut self.rng);
            }
            let is_followed = index.is_multiple_of(self.stride) && index < self.stride * self.scene.sessions;
            let area = if is_followed { self.followed_area.clone() } else { 0.0..self.scene.side };
            for (position, step) in mover.position.iter_mut().zip(&mut mover.step) {
                if !area.contains(&(*position + *step)) {
                    *step = -*step;
                }
                *position += *step;
            }
            self.positions[mover.entity] = mover.position;
        }
        for session in 0..self.scene.sessions {
            if !self.scene.has_cameras || self.has_moved_camera(session) {
                self.viewpoints[session] = self.movers[session * self.stride].position;
            }
        }
        self.changed.clear();
        for _ in 0..self.scene.entities / CHANGE_RARITY {
            let entity = self.rng.usize(..self.scene.entities);
            self.bytes[entity] = self.bytes[entity].wrapping_add(1);
            self.changed.push(entity);
        }
    }

    /// Whether the last step moved a session's camera.
    pub fn has_moved_camera(&self, session: usize) -> bool {
        self.scene.has_cameras && (self.steps + session).is_multiple_of(CAMERA_TICKS)
    }
}

pub(crate) fn point_in<const AXES: usize>(area: &Range<f32>, rng: &mut Rng) -> [f32; AXES] {
    std::array::from_fn(|_| (area.start + rng.f32() * (area.end - area.start)).min(area.end.next_down()))
}

fn heading<const AXES: usize>(scene: &Scene, rng: &mut Rng) -> [f32; AXES] {
    loop {
        let direction: [f32; AXES] = point_in(&(-1.0..1.0), rng);
        let length = direction.iter().map(|component| component * component).sum::<f32>().sqrt();
        if (0.1..=1.0).contains(&length) {
            return direction.map(|component| component / length * SPEED / scene.tick_hz as f32);
        }
    }
}
