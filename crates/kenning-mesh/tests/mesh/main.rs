//! Whole meshes in one process, replayed from seeds.

mod borders;
mod broker;
mod coasting;
mod drawing;
mod events;
mod failures;
mod fights;
mod fog;
mod game;
mod inputs;
mod layouts;
mod motion;
mod player;
mod publisher;
mod resumes;
mod rolling;
mod run;
mod secrets;
mod seeded;
mod sessions;
mod stage;
mod viewpoints;
mod walls;
