//! Which servers a client believes.

use std::io;
use std::sync::{Arc, OnceLock};

use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// Trusts the certificate with this `fingerprint`, or else the system's roots, and asks for `protocol` by its ALPN name.
pub fn client_config(fingerprint: Option<&str>, protocol: Option<&[u8]>) -> io::Result<Arc<ClientConfig>> {
    let provider = super::provider();
    let algorithms = provider.signature_verification_algorithms;
    let versions = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = versions.map_err(io::Error::other)?;
    let builder = match fingerprint {
        Some(fingerprint) => {
            let pinned = Pinned { fingerprint: fingerprint.to_ascii_lowercase(), algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(pinned))
        }
        None => builder.with_root_certificates(system_roots()?),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols.extend(protocol.map(Vec::from));
    // These settings serve one link, so nothing could use a ticket.
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

/// Read once, since that is hundreds of files.
fn system_roots() -> io::Result<Arc<RootCertStore>> {
    static ROOTS: OnceLock<Result<Arc<RootCertStore>, String>> = OnceLock::new();
    let load = || {
        let (found, mut roots) = (rustls_native_certs::load_native_certs(), RootCertStore::empty());
        roots.add_parsable_certificates(found.certs);
        if roots.is_empty() {
            let cause = found.errors.first().map_or_else(String::new, |error| format!(" ({error})"));
            return Err(format!("there are no root certificates{cause}: install the system's, or set SSL_CERT_FILE"));
        }
        Ok(Arc::new(roots))
    };
    ROOTS.get_or_init(load).clone().map_err(io::Error::other)
}

/// Takes one certificate, whatever its names and dates. The server must still prove that it has the key.
#[derive(Debug)]
struct Pinned {
    fingerprint: String,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match super::fingerprint(certificate) {
            shown if shown == self.fingerprint => Ok(ServerCertVerified::assertion()),
            shown => Err(Error::General(format!("the server's certificate is not the URL's: its SHA-256 is {shown}"))),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
