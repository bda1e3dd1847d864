//! A catalog's names are any text. This makes literals and C# identifiers of them.

use std::collections::HashMap;
use std::fmt;

/// In characters. It keeps a name made of two of them within the 1,023 bytes that .NET metadata allows.
const LONGEST_IDENTIFIER: usize = 128;

const CSHARP_KEYWORDS: &str = "abstract as base bool break byte case catch char checked class const continue decimal \
    default delegate do double else enum event explicit extern false finally fixed float for foreach goto if implicit \
    in int interface internal is lock long namespace new null object operator out override params private protected \
    public readonly ref return sbyte sealed short sizeof stackalloc static string struct switch this throw true try \
    typeof uint ulong unchecked unsafe ushort using virtual void volatile while";

fn is_keyword(word: &str) -> bool {
    CSHARP_KEYWORDS.split(' ').any(|keyword| keyword == word)
}

/// Letters that every C# compiler takes, however old its Unicode tables: Latin, Greek, Cyrillic, kana, Han and Hangul.
fn is_portable(letter: char) -> bool {
    letter.is_ascii_alphanumeric()
        || matches!(letter,
            'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ȟ' | 'Α'..='Ρ' | 'Σ'..='ώ' | 'Ѐ'..='ҁ'
            | 'ぁ'..='ゔ' | 'ァ'..='ヺ' | 'ー' | '一'..='龥' | '가'..='힣')
}

/// A string literal of TypeScript and of C#, on one line, with nothing invisible in it.
pub fn quote(text: &str) -> String {
    let spell = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if (' '..='~').contains(&letter) || is_portable(letter) => letter.to_string(),
        _ => letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}

pub fn is_ascii_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

pub fn namespace(text: &str) -> Result<String, &'static str> {
    let is_valid = text.split('.').all(|part| is_ascii_identifier(part) && !is_keyword(part));
    is_valid.then(|| text.to_owned()).ok_or("expected C# identifiers with dots between them, such as Game.Net")
}

/// A C# identifier.
pub struct Identifier {
    code: String,
    /// Whether it differs from its words by more than case and punctuation, so that a reader needs the real name.
    pub is_mangled: bool,
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.code)
    }
}

/// The identifiers of one C# scope, with how often each has been asked for.
pub struct Scope(HashMap<String, u32>);

impl Scope {
    pub fn reserving<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(|name| (name.to_owned(), 1)).collect())
    }

    /// An identifier that the scope does not have yet. `words` is in camel case and so has no `_`, which leaves that
    /// free to number the repeats.
    pub fn claim(&mut self, words: &str) -> Identifier {
        let spell = |letter| if is_portable(letter) { letter.to_string() } else { format!("U{:04X}", letter as u32) };
        let spelt: String = words.chars().map(spell).collect();
        let mut code: String = spelt.chars().take(LONGEST_IDENTIFIER).collect();
        if code.is_empty() {
            code = "Unnamed".to_owned();
        } else if code.starts_with(|first: char| first.is_ascii_digit()) {
            code.insert(0, '_');
        }
        let count = *self.0.entry(code.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count > 1 {
            code = format!("{code}_{count}");
        }
        let is_mangled = code != words;
        Identifier { code: if is_keyword(&code) { format!("@{code}") } else { code }, is_mangled }
    }
}
