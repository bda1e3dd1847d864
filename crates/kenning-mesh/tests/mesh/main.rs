//! Whole meshes in one process, replayed from seeds.

mod broker;
mod failures;
mod game;
mod layouts;
mod player;
mod publisher;
mod run;
mod seeded;
