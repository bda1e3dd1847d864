//! Where the broker is, and how to be let in.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::MeshError;

const LONGEST_NAME: usize = 64;
/// The messages that wait for the node's next tick. Past it they are lost.
const WAITING_MESSAGES: usize = 16_384;
const RECONNECT_DELAY: Duration = Duration::from_millis(200);
const PING_PERIOD: Duration = Duration::from_secs(2);

/// How to reach a mesh.
#[derive(Clone)]
#[must_use]
pub struct BusConfig {
    urls: String,
    pub(super) name: String,
    credentials_file: Option<PathBuf>,
    root_certificates: Option<PathBuf>,
    client_certificate: Option<(PathBuf, PathBuf)>,
    pub(super) replicas: usize,
    pub(super) is_standby: bool,
}

impl BusConfig {
    /// Takes a `nats://` or `tls://` URL, or several with commas between. The first may have `user:password@` or
    /// `token@` before its host.
    pub fn new(urls: impl Into<String>) -> Self {
        let (credentials_file, root_certificates, client_certificate, is_standby) = Default::default();
        let (urls, name) = (urls.into(), "main".to_owned());
        Self { urls, name, credentials_file, root_certificates, client_certificate, replicas: 1, is_standby }
    }

    /// Names the mesh, so that several can share a broker. It is `main` by default.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Signs in with a NATS `.creds` file.
    pub fn credentials_file(self, path: impl Into<PathBuf>) -> Self {
        Self { credentials_file: Some(path.into()), ..self }
    }

    /// Requires TLS, and trusts the certificates in a PEM file.
    pub fn root_certificates(self, path: impl Into<PathBuf>) -> Self {
        Self { root_certificates: Some(path.into()), ..self }
    }

    /// Requires TLS, and shows the server a certificate. Both are PEM files.
    pub fn client_certificate(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { client_certificate: Some((certificate.into(), key.into())), ..self }
    }

    /// Sets how many servers of a cluster keep the bucket, if this node is the one to create it. It is 1 by default.
    pub fn replicas(self, replicas: usize) -> Self {
        Self { replicas, ..self }
    }

    /// Has a worker whose shards are owned wait for their owner to die, and not fail.
    pub fn standby(self) -> Self {
        Self { is_standby: true, ..self }
    }

    pub(super) async fn connect(&self) -> Result<Client, MeshError> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        if !(1..=LONGEST_NAME).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            let problem = format!("the mesh's name is {:?}: use 1 to 64 letters, digits, `-` and `_`", self.name);
            return Err(MeshError::Config(problem));
        }
        let servers: Vec<ServerAddr> = (self.urls.split(',').map(|url| url.trim().parse()).collect::<Result<_, _>>())
            .map_err(|cause| {
            MeshError::Config(format!("the NATS URL should be like nats://127.0.0.1:4222: {cause}"))
        })?;
        let address = format!("{}:{}", servers[0].host(), servers[0].port());
        self.options(&servers[0]).await?.connect(servers).await.map_err(|error| match error.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                MeshError::Credentials { address }
            }
            _ => MeshError::Unreachable { address, cause: error.to_string() },
        })
    }

    async fn options(&self, server: &ServerAddr) -> Result<ConnectOptions, MeshError> {
        let text = |encoded: &str| percent_decode_str(encoded).decode_utf8_lossy().into_owned();
        let mut options = match (server.username(), server.password()) {
            (Some(user), Some(password)) => ConnectOptions::with_user_and_password(text(user), text(password)),
            (Some(token), None) => ConnectOptions::with_token(text(token)),
            (None, _) => ConnectOptions::new(),
        };
        let certificates = self.client_certificate.iter().flat_map(|(certificate, key)| [certificate, key]);
        let unreadable = |path: &PathBuf, cause| MeshError::Config(format!("cannot read {}: {cause}", path.display()));
        for path in certificates.chain(&self.root_certificates) {
            std::fs::File::open(path).map_err(|cause| unreadable(path, cause))?;
            options = options.require_tls(true);
        }
        if let Some(path) = &self.credentials_file {
            options = options.credentials_file(path).await.map_err(|cause| unreadable(path, cause))?;
        }
        if let Some(path) = self.root_certificates.clone() {
            options = options.add_root_certificates(path);
        }
        if let Some((certificate, key)) = self.client_certificate.clone() {
            options = options.add_client_certificate(certificate, key);
        }
        let delay = |attempts: usize| if attempts <= 1 { Duration::ZERO } else { RECONNECT_DELAY };
        Ok(options.subscription_capacity(WAITING_MESSAGES).ping_interval(PING_PERIOD).reconnect_delay_callback(delay))
    }
}

/// Leaves out the URL, which may have a password.
impl fmt::Debug for BusConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BusConfig").field("name", &self.name).finish_non_exhaustive()
    }
}
