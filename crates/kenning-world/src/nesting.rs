//! How deeply a world file nests. Reading it recurses as deeply, on a stack that on Windows has only 1 MiB.

use toml_parser::lexer::TokenKind;

/// A field whose types nest as far as they may takes about half of them.
const MOST_LEVELS: usize = 40;

/// Counts the brackets and the dots of keys that lead to each value, with those of its table's header. The error has
/// the line.
pub fn check(source: &str) -> Result<(), (usize, String)> {
    // The level inside each bracket that is open.
    let mut open = Vec::new();
    let (mut header, mut level, mut is_value) = (0, 0, false);
    for token in toml_parser::Source::new(source).lex() {
        match token.kind() {
            TokenKind::Equals => is_value = true,
            TokenKind::Dot => level += 1,
            TokenKind::LeftSquareBracket if !is_value => level = 1,
            TokenKind::RightSquareBracket if !is_value => header = level,
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                level += 1;
                open.push(level);
            }
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => _ = open.pop(),
            TokenKind::Comma | TokenKind::Newline => {
                level = open.last().copied().unwrap_or(header);
                is_value = !open.is_empty();
            }
            _ => {}
        }
        if level > MOST_LEVELS {
            let line = 1 + source.bytes().take(token.span().start()).filter(|&byte| byte == b'\n').count();
            return Err((line, format!("it is over the limit of {MOST_LEVELS} levels of tables and arrays")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    /// The mistakes of a world with one field, read on the stack that Windows gives a program.
    fn mistakes(field: String) -> Vec<String> {
        let world = format!("tick_hz = 20\nrealms.r = {{ min = [0, 0], max = [64, 64], cell = 32 }}\n{field}\n");
        let read = move || crate::start("world", world.as_bytes()).err().unwrap_or_default();
        std::thread::Builder::new().stack_size(1 << 20).spawn(read).unwrap().join().unwrap()
    }

    fn lists(count: usize) -> String {
        format!("{}'u8'{}", "{ type = 'list', of = ".repeat(count), " }".repeat(count))
    }

    #[test]
    fn nesting_of_every_form_is_refused_before_it_fills_the_stack() {
        let dots = |count| ".of".repeat(count);
        for field in [
            format!("archetypes.A.fields.x = {}", lists(70)),
            format!("archetypes.A.fields.x{} = 'u8'", dots(70)),
            format!("[archetypes.A.fields.x{}]\n\nof{} = 'u8'", dots(30), dots(30)),
            format!("archetypes.A.fields.x = {}'u8'{}", format!("{{ of{} = ", dots(30)).repeat(30), " }".repeat(30)),
            format!("archetypes.A.fields.x = {}", "[\n".repeat(70)),
        ] {
            assert!(mistakes(field.clone())[0].contains("limit of 40 levels"), "{field}");
        }
    }

    #[test]
    fn the_deepest_that_is_read_fits_the_stack() {
        assert!(mistakes(format!("archetypes.A.fields.x = {}", lists(38)))[0].contains("levels"));
        assert!(!mistakes(format!("archetypes.A.fields.x = {}", lists(37)))[0].contains("levels"));
    }

    #[test]
    fn values_side_by_side_do_not_add_up() {
        let side_by_side = format!("[a.b]\nx = [{}]\n", "{ at.x = [1.5, 2.5] }, ".repeat(100));
        assert_eq!(super::check(&side_by_side.repeat(100)), Ok(()));
    }
}
