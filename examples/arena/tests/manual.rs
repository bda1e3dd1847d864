//! The game itself is played in a browser, by `viewer/test/arena.test.ts`.

#[path = "../../quotes.rs"]
mod quotes;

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
    quotes::assert_quoted(include_str!("../../../docs/guides/action-games.md"), &SOURCES);
}
