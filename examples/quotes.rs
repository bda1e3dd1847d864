//! For the tests of the games that the manual quotes.

fn unindented(code: &str) -> String {
    code.lines().map(|line| format!("{}\n", line.trim())).collect()
}

/// Each block of Rust or TypeScript in a page must be in one of the sources.
pub fn assert_quoted(page: &str, sources: &[&str]) {
    let blocks = page.split("```").filter_map(|block| block.strip_prefix("rust").or(block.strip_prefix("ts")));
    let quotes: Vec<String> = blocks.map(|block| unindented(block.trim())).collect();
    assert!(!quotes.is_empty());
    for quote in quotes {
        assert!(sources.iter().any(|source| unindented(source).contains(&quote)), "no source has:\n{quote}");
    }
}
