//! Kenning's client and server as nodes of Godot.
//!
//! A script may call any method, or free any node, from a signal, a setter or a step function. So no `RefCell` is
//! borrowed and no `Gd` is bound while one can run, and whatever it may have ended is looked up again afterwards.

mod client;
mod export;
mod failure;
mod input;
mod nodes;
mod properties;
mod server;
mod space;
mod threads;
mod values;

use godot::prelude::*;

struct Kenning;

#[expect(unsafe_code, reason = "Godot calls the entry point that this declares")]
mod entry {
    use super::*;

    #[gdextension(entry_symbol = kenning_init)]
    unsafe impl ExtensionLibrary for Kenning {
        fn on_stage_deinit(stage: InitStage) {
            if stage == InitStage::Scene {
                threads::finish();
            }
        }
    }
}
