//! What a server proves itself with.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, InconsistentKeys, RootCertStore, ServerConfig, SignatureAlgorithm};

use crate::NetError;

const MAX_PEM_BYTES: u64 = 1 << 20;
/// Browsers take a certificate by its hash only if it is valid for two weeks at most.
const SELF_SIGNED_LIFE: Duration = Duration::from_hours(13 * 24);
/// For clients whose clocks are behind.
const BACKDATING: Duration = Duration::from_hours(1);

/// A certificate chain and its private key, for [`NetConfig::certificate`](crate::NetConfig::certificate).
#[derive(Clone)]
pub struct Certificate {
    key: Arc<CertifiedKey>,
    fingerprint: String,
}

impl Certificate {
    /// Makes a certificate for development, which clients trust by its [`fingerprint`](Self::fingerprint). Its key never
    /// leaves memory, and browsers take it for 13 days.
    pub fn self_signed() -> Result<Self, NetError> {
        let make = || {
            let mut params = rcgen::CertificateParams::new(["localhost", "127.0.0.1", "::1"].map(String::from))?;
            params.distinguished_name.push(rcgen::DnType::CommonName, "Kenning development");
            let now = rcgen::date_time_ymd(1970, 1, 1) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            (params.not_before, params.not_after) = (now - BACKDATING, now + SELF_SIGNED_LIFE);
            // The one algorithm that every browser takes by hash.
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            Ok((params.self_signed(&key)?, key))
        };
        let (certificate, key) = make().map_err(|error: rcgen::Error| unusable(error.to_string()))?;
        Self::new(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into())).map_err(unusable)
    }

    /// Reads a chain, the server's own certificate first, and its unencrypted key: RSA, ECDSA or Ed25519, which browsers
    /// reject. They may be one file. Each may have up to 1 MiB. A certificate that has expired is refused.
    pub fn from_pem_files(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, NetError> {
        let (chain, key) = (chain.as_ref(), key.as_ref());
        let at = |path: &Path, problem| unusable(format!("{}: {problem}", path.display()));
        let certificates = read(chain).and_then(|pem| parse_chain(&pem)).map_err(|problem| at(chain, problem))?;
        let private_key = read(key).and_then(|pem| parse_key(&pem)).map_err(|problem| at(key, problem))?;
        Self::new(certificates, private_key)
            .map_err(|problem| unusable(format!("{} with {}: {problem}", chain.display(), key.display())))
    }

    /// Like [`from_pem_files`](Self::from_pem_files), from what the files would hold.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, NetError> {
        parse_chain(chain).and_then(|chain| Self::new(chain, parse_key(key)?)).map_err(unusable)
    }

    /// The SHA-256 of the server's own certificate, as 64 hex digits. A client whose URL ends in `#sha256=` and these
    /// trusts this certificate and no other.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self, String> {
        let own = chain.first().ok_or("there is no CERTIFICATE section")?;
        if let Some(end) = expired_at(own) {
            let day = (rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(end.as_secs())).date();
            return Err(format!("the certificate expired on {day}"));
        }
        let fingerprint = super::fingerprint(own);
        match CertifiedKey::from_der(chain, key, &super::provider()) {
            Ok(key) => Ok(Self { key: Arc::new(key), fingerprint }),
            Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
                Err("the key is not that of the chain's first certificate".into())
            }
            Err(rustls::Error::InvalidCertificate(fault)) => Err(format!("the first certificate is invalid: {fault}")),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Certificate").field("fingerprint", &self.fingerprint).finish_non_exhaustive()
    }
}

/// Verifying looks at the dates before it looks for an issuer, so it needs no roots to tell.
fn expired_at(der: &CertificateDer<'_>) -> Option<UnixTime> {
    let (parsed, roots) = (ParsedCertificate::try_from(der).ok()?, RootCertStore::empty());
    match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], UnixTime::now(), &[]) {
        Err(rustls::Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => Some(not_after),
        _ => None,
    }
}

fn unusable(problem: String) -> NetError {
    NetError::Certificate { problem }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_PEM_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > MAX_PEM_BYTES {
        return Err("the file is over 1 MiB".into());
    }
    Ok(bytes)
}

/// Editors on Windows add a byte order mark, which would hide the first section.
fn without_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(pem)
}

fn parse_chain(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(without_mark(pem)).collect::<Result<Vec<_>, _>>() {
        Ok(chain) if chain.is_empty() => Err("there is no CERTIFICATE section".into()),
        chain => chain.map_err(damage),
    }
}

fn parse_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(without_mark(pem)).map_err(|error| match error {
        _ if String::from_utf8_lossy(pem).contains("ENCRYPTED") => "the key is encrypted: remove its passphrase".into(),
        pem::Error::NoItemsFound => "there is no PRIVATE KEY section".into(),
        error => damage(error),
    })
}

fn damage(error: pem::Error) -> String {
    match error {
        pem::Error::MissingSectionEnd { .. } => "the PEM is cut short: a section has no END line".into(),
        error => format!("the PEM is damaged: {error}"),
    }
}

/// The certificate that new links are shown, shared by all of a server's listeners.
#[derive(Debug)]
pub struct CurrentCertificate {
    certificate: RwLock<Option<Certificate>>,
    is_for_browsers: bool,
}

impl CurrentCertificate {
    pub fn new(certificate: Option<Certificate>, is_for_browsers: bool) -> Self {
        let current = Self { certificate: RwLock::new(None), is_for_browsers };
        certificate.into_iter().for_each(|certificate| current.set(certificate));
        current
    }

    pub fn set(&self, certificate: Certificate) {
        let before = self.certificate.write().unwrap_or_else(PoisonError::into_inner).replace(certificate.clone());
        if before.is_some_and(|before| before.fingerprint == certificate.fingerprint) {
            return;
        }
        tracing::info!(fingerprint = certificate.fingerprint, "a certificate is in use");
        if self.is_for_browsers && certificate.key.key.algorithm() == SignatureAlgorithm::ED25519 {
            tracing::warn!("browsers reject the certificate, whose key is Ed25519: use ECDSA P-256 or RSA");
        }
    }

    fn key(&self) -> Option<Arc<CertifiedKey>> {
        let certificate = self.certificate.read().unwrap_or_else(PoisonError::into_inner);
        certificate.as_ref().map(|certificate| certificate.key.clone())
    }

    /// The settings of a listener that speaks `protocol`, by its ALPN name.
    pub fn server_config(self: &Arc<Self>, protocol: Option<&[u8]>) -> Result<ServerConfig, NetError> {
        if self.key().is_none() {
            return Err(unusable("an encrypted address needs one, from `NetConfig::certificate`".into()));
        }
        let versions = ServerConfig::builder_with_provider(super::provider()).with_safe_default_protocol_versions();
        let builder = versions.map_err(|error| unusable(error.to_string()))?;
        let mut config = builder.with_no_client_auth().with_cert_resolver(self.clone());
        config.alpn_protocols.extend(protocol.map(Vec::from));
        Ok(config)
    }
}

impl ResolvesServerCert for CurrentCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.key()
    }
}
