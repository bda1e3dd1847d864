//! The game itself is played in a browser, by `viewer/test/arena.test.ts`.

#[path = "../../quotes.rs"]
mod quotes;

use std::process::Command;

const PAGE: &str = include_str!("../../../docs/guides/action-games.md");
const SOURCES: [&str; 7] = [
    include_str!("../src/main.rs"),
    include_str!("../src/schema.rs"),
    include_str!("../src/step.rs"),
    include_str!("../src/game.rs"),
    include_str!("../web/main.ts"),
    include_str!("../web/step.ts"),
    include_str!("../web/paint.ts"),
];

#[test]
fn the_manual_quotes_the_game_as_it_is() {
    quotes::assert_quoted(PAGE, &SOURCES);
}

#[test]
fn the_game_takes_the_options_that_the_manual_gives_it() {
    let line = PAGE.lines().find_map(|line| line.strip_prefix("examples/arena/run ")).unwrap();
    let options = line.split_whitespace().take_while(|word| *word != "#");
    // Options are parsed in order, so a bad one fails before this prints the help and exits.
    let output = Command::new(env!("CARGO_BIN_EXE_arena")).args(options).arg("--help").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
