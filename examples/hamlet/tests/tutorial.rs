//! The game itself is played in a browser, by `viewer/test/tutorial.test.ts`.

const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");
const SOURCES: [&str; 4] = [
    include_str!("../src/main.rs"),
    include_str!("../src/schema.rs"),
    include_str!("../src/game.rs"),
    include_str!("../web/main.ts"),
];

fn unindented(code: &str) -> String {
    code.lines().map(|line| format!("{}\n", line.trim())).collect()
}

#[test]
fn the_tutorial_quotes_the_game_as_it_is() {
    let blocks = TUTORIAL.split("```").filter_map(|block| block.strip_prefix("rust").or(block.strip_prefix("ts")));
    let quotes: Vec<String> = blocks.map(|block| unindented(block.trim())).collect();
    assert!(!quotes.is_empty());
    for quote in quotes {
        assert!(SOURCES.iter().any(|source| unindented(source).contains(&quote)), "no source has:\n{quote}");
    }
}
