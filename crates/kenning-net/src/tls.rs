//! TLS, under TCP and WebSocket and inside QUIC.

mod certificate;
mod renewal;
mod trust;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

pub use self::certificate::{Certificate, CurrentCertificate};
pub use self::renewal::Source;
pub use self::trust::client_config;

/// Named each time, since the process's default is the application's to choose.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, and aws-lc is too slow to build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A certificate's SHA-256 in lower-case hex.
fn fingerprint(der: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, der).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
