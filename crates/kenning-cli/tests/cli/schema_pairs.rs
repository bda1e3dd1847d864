//! Random pairs of schemas, which `kenning check` must find able to play together exactly when they are.
//!
//! Whether they are is found by playing, with a client that expects nothing and binds nothing. Each end writes and awaits
//! sample values by its own declarations, and they can play if each gets what it awaited.

mod mutation;
mod play;
mod samples;

use fastrand::Rng;
use serde_json::Value as Json;

use self::mutation::World;
use self::play::{Binding, play};
use crate::support::Folder;

const PAIRS: u64 = 200;

#[test]
fn check_says_that_two_schemas_can_play_together_exactly_when_they_can() {
    let mut verdicts = [[0; 2]; 2];
    for seed in 0..PAIRS {
        let rng = &mut Rng::with_seed(seed);
        let old = World::random(rng);
        let new = (0..rng.usize(1..5)).fold(old.clone(), |world, _| world.mutated(rng));
        let folder = Folder::new().with("old.toml", old.file()).with("new.toml", new.file());
        let run = folder.run(&["check", "old.toml", "new.toml", "--json"]);
        let report: Json = serde_json::from_str(&run.stdout).expect(&run.stderr);

        let directions = [(&old, &new, "older_clients_can_play"), (&new, &old, "newer_clients_can_play")];
        let [older, newer] = directions.map(|(client, server, verdict)| {
            let (unbound, bound) = (play(client, server, Binding::None), play(client, server, Binding::ByName));
            let story = format!("seed {seed}, {verdict}: {unbound:?} and {bound:?}, for {report:#}");
            assert_eq!(report[verdict], unbound.is_ok(), "{story}");
            match bound {
                Ok(()) => assert!(unbound.is_ok(), "{story}"),
                Err(cause) => assert!(unbound.is_err() && cause.contains("does not match the server's"), "{story}"),
            }
            unbound.is_ok()
        });
        assert_eq!(run.code, Some(if older && newer { 0 } else { 1 }), "seed {seed}");
        verdicts[usize::from(older)][usize::from(newer)] += 1;
    }
    assert!(verdicts.as_flattened().iter().all(|&count| count >= 3), "{verdicts:?}");
}
