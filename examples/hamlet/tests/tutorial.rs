//! The game itself is played in a browser, by `viewer/test/tutorial.test.ts`.

#[path = "../../quotes.rs"]
mod quotes;

const TUTORIAL: &str = include_str!("../../../docs/guides/tutorial.md");
const SOURCES: [&str; 4] = [
    include_str!("../src/main.rs"),
    include_str!("../src/schema.rs"),
    include_str!("../src/game.rs"),
    include_str!("../web/main.ts"),
];

#[test]
fn the_tutorial_quotes_the_game_as_it_is() {
    quotes::assert_quoted(TUTORIAL, &SOURCES);
}
