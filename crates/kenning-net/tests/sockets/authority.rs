//! A certificate authority, and what it issues.

use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, LazyLock};

use kenning_net::Certificate;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub static ROOT: LazyLock<CertifiedIssuer<KeyPair>> =
    LazyLock::new(|| CertifiedIssuer::self_signed(authority("root"), KeyPair::generate().unwrap()).unwrap());
/// What the tests' servers show.
pub static SERVER: LazyLock<Issued> = LazyLock::new(|| Issued::new("127.0.0.1", |_| {}));
pub static CERTIFICATE: LazyLock<Certificate> = LazyLock::new(|| SERVER.certificate());

fn authority(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

pub fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", data_encoding::BASE64.encode(der))
}

pub struct Issued {
    /// The server's own, and then an intermediate that clients do not have.
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

impl Issued {
    pub fn new(name: &str, adjust: fn(&mut CertificateParams)) -> Self {
        let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new([name.to_owned()]).unwrap());
        adjust(&mut params);
        let issuer = CertifiedIssuer::signed_by(authority("issuer"), KeyPair::generate().unwrap(), &ROOT).unwrap();
        let chain = vec![params.signed_by(&key, &issuer).unwrap().into(), issuer.der().clone()];
        Self { chain, key: PrivateKeyDer::Pkcs8(key.serialize_der().into()) }
    }

    pub fn chain_pem(&self) -> String {
        self.chain.iter().map(|certificate| pem("CERTIFICATE", certificate)).collect()
    }

    pub fn key_pem(&self) -> String {
        pem("PRIVATE KEY", self.key.secret_der())
    }

    pub fn certificate(&self) -> Certificate {
        Certificate::from_pem(self.chain_pem().as_bytes(), self.key_pem().as_bytes()).unwrap()
    }
}

#[allow(deprecated, reason = "it is the crate's own choice")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn client_config() -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add(ROOT.der().clone()).unwrap();
    ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth()
}

/// A QUIC endpoint for HTTP/3 that connects as a client and accepts as the server would.
pub fn quic_endpoint() -> quinn::Endpoint {
    use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};

    let server = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let mut server = server.with_single_cert(SERVER.chain.clone(), SERVER.key.clone_key()).unwrap();
    let mut client = client_config();
    (server.alpn_protocols, client.alpn_protocols) = (vec![b"h3".into()], vec![b"h3".into()]);
    let server = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(server).unwrap()));
    let socket = UdpSocket::bind(SocketAddr::from(crate::game::ANY_PORT)).unwrap();
    let mut endpoint = crate::udp::endpoint(socket, Some(server)).unwrap();
    endpoint.set_default_client_config(quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(client).unwrap())));
    endpoint
}
