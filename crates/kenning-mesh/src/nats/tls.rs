//! Trusting a server that shows one of the very certificates that we were given.
//!
//! What `openssl req -x509` makes is an authority's certificate, often with no names, which rustls takes from no server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_nats::ConnectError;
use async_nats::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use async_nats::rustls::client::{ResolvesClientCert, Resumption, WebPkiServerVerifier};
use async_nats::rustls::crypto::{self, CryptoProvider};
use async_nats::rustls::pki_types::pem::{self, PemObject};
use async_nats::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use async_nats::rustls::sign::CertifiedKey;
use async_nats::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

/// They are read at each handshake, so that they can be renewed.
#[derive(Debug)]
struct Files {
    trusted: PathBuf,
    identity: Option<(PathBuf, PathBuf)>,
    provider: Arc<CryptoProvider>,
}

pub(super) fn is_about_the_certificate(error: &ConnectError) -> bool {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref())
        .any(|cause| matches!(cause, Error::InvalidCertificate(_)))
}

pub(super) fn pinning(trusted: PathBuf, identity: Option<(PathBuf, PathBuf)>) -> ClientConfig {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is what the client is built with")]
    let provider = Arc::new(crypto::ring::default_provider());
    let files = Arc::new(Files { trusted, identity, provider: provider.clone() });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.expect("ring has the default versions").dangerous();
    let mut config = builder.with_custom_certificate_verifier(files.clone()).with_client_cert_resolver(files);
    // A resumed session would skip the files.
    config.resumption = Resumption::disabled();
    config
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::General(format!("cannot read {}: {cause}", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<_, pem::Error>>);
    read.map_err(|cause| unreadable(path, cause))
}

impl ServerCertVerifier for Files {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (trusted, mut roots) = (certificates(&self.trusted)?, RootCertStore::empty());
        let is_pinned = trusted.iter().any(|certificate| certificate == shown);
        roots.add_parsable_certificates(trusted);
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), self.provider.clone()).build();
        let verifier = verifier.map_err(|cause| unreadable(&self.trusted, cause))?;
        match verifier.verify_server_cert(shown, intermediates, name, ocsp, now) {
            // Its dates are checked first, so these mean that they are good. `Other` is for being an authority's.
            Err(Error::InvalidCertificate(
                CertificateError::Other(_)
                | CertificateError::UnknownIssuer
                | CertificateError::NotValidForNameContext { .. },
            )) if is_pinned => Ok(ServerCertVerified::assertion()),
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, shown, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, shown, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

impl ResolvesClientCert for Files {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let (chain, key) = self.identity.as_ref()?;
        let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| unreadable(key, cause));
        let identity = key.and_then(|key| CertifiedKey::from_der(certificates(chain)?, key, &self.provider));
        identity.inspect_err(|cause| tracing::warn!(%cause, "cannot show NATS a certificate")).ok().map(Arc::new)
    }

    fn has_certs(&self) -> bool {
        self.identity.is_some()
    }
}
