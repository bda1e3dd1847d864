//! Each release's game in Python, on today's `kenning serve`.

use std::path::Path;
use std::process::Command;

use kenning::Value;
use kenning_checks::releases;

use crate::running::{ANY_PORTS, Player, Running};

#[test]
fn each_python_game_lets_a_shepherd_walk_among_its_sheep() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_kenning")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for release in releases() {
        // The game keeps the server's output to itself, and leaves the address on standard error.
        let mut python = Command::new("sh");
        python.args(["-c", "exec python3 \"$@\" 2>&1", "sh"]).arg(release.join("programs/python/pasture.py"));
        let mut game = Running::start(python.args(ANY_PORTS).args(["--seconds", "120"]).env("PATH", &path));
        let url = game.line_with("ws://").rsplit(' ').next().unwrap().to_owned();

        let mut shepherd = Player::connect(&url, "", "");
        shepherd.until(|player| player.store().len() > 1 && !player.store().owned().is_empty());
        let goal = [258.0, 256.0, 0.0];
        shepherd.connection.client_mut().send_values("WalkTo", &[("point", Value::Vec3(goal))]).unwrap();
        shepherd.until(|player| player.store().owned()[0].position() == Some(goal));

        drop(shepherd);
        game.signal("INT");
        let said = game.finish().output();
        assert!(!said.contains("error"), "{said}");
    }
}
