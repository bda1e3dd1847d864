//! The catalog that a greeting can name, in the form that a game stores.

use std::sync::Arc;

use kenning_wire::catalog::{self, Catalog};
use kenning_wire::message::CatalogHash;

use crate::ClientError;

pub struct KnownCatalog {
    pub hash: CatalogHash,
    /// The catalog as it came, and then its checksum.
    pub saved: Vec<u8>,
    pub decoded: Arc<Catalog>,
}

impl KnownCatalog {
    pub fn from_server(hash: CatalogHash, bytes: &[u8]) -> Result<Self, ClientError> {
        Ok(Self { hash, decoded: Arc::new(catalog::decode(bytes)?), saved: [bytes, &checksum(hash, bytes)].concat() })
    }

    /// `None` if it is damaged. Much damage still decodes, and a server never corrects a catalog whose hash is named.
    pub fn from_cache(hash: CatalogHash, saved: &[u8]) -> Option<Self> {
        let (bytes, _) = saved.split_last_chunk::<8>()?;
        Self::from_server(hash, bytes).ok().filter(|known| known.saved == saved)
    }
}

/// FNV-1a, as in every SDK. The server's hash cannot serve, since it is opaque.
fn checksum(hash: CatalogHash, bytes: &[u8]) -> [u8; 8] {
    let add = |sum: u64, &byte: &u8| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    hash.iter().chain(bytes).fold(0xcbf2_9ce4_8422_2325, add).to_le_bytes()
}
