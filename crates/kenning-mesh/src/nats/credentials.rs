//! A NATS `.creds` file: a user's JWT, and the seed of its key.

use std::path::Path;

use nkeys::KeyPair;

pub(super) struct Credentials {
    pub jwt: String,
    pub key: KeyPair,
}

impl Credentials {
    /// The client has a reader of its own, but only for credentials that never change.
    pub fn read(path: &Path) -> Result<Self, String> {
        let unreadable = |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", path.display());
        let text = std::fs::read_to_string(path).map_err(|cause| unreadable(&cause))?;
        let is_opened = |(line, _): &(&str, &str)| line.contains("---") && line.contains("BEGIN");
        let mut blocks = text.lines().zip(text.lines().skip(1)).filter(is_opened).map(|(_, line)| line.trim());
        let (jwt, seed) = blocks.next().zip(blocks.next()).ok_or_else(|| unreadable(&"it needs a JWT and a seed"))?;
        Ok(Self { jwt: jwt.to_owned(), key: KeyPair::from_seed(seed).map_err(|cause| unreadable(&cause))? })
    }
}
