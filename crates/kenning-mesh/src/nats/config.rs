//! Where the broker is, and how to be let in.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use async_nats::{Auth, AuthError, Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use super::credentials::Credentials;
use super::{failover, log, tls};
use crate::MeshError;

const LONGEST_NAME: usize = 64;
/// The messages that wait for the node's next tick. Past it they are lost.
const WAITING_MESSAGES: usize = 16_384;
/// A busy server, or a busy node, lets some handshakes time out at either end.
const FIRST_HANDSHAKES: u32 = 6;

/// How to reach a mesh.
#[derive(Clone)]
#[must_use]
pub struct BusConfig {
    urls: String,
    pub(super) name: String,
    credentials_file: Option<PathBuf>,
    root_certificates: Option<PathBuf>,
    client_certificate: Option<(PathBuf, PathBuf)>,
    pub(super) replicas: Option<usize>,
    pub(super) is_standby: bool,
}

impl BusConfig {
    /// Takes a `nats://` or `tls://` URL, or several with commas between. The first may have `user:password@` or
    /// `token@` before its host. The other servers of a cluster are learned from the one that answers.
    pub fn new(urls: impl Into<String>) -> Self {
        let (credentials_file, root_certificates, client_certificate, is_standby) = Default::default();
        let (urls, name) = (urls.into(), "main".to_owned());
        Self { urls, name, credentials_file, root_certificates, client_certificate, replicas: None, is_standby }
    }

    /// Names the mesh, so that several can share a broker. It is `main` by default.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Signs in with a NATS `.creds` file. Like the other files, it is read again for each connection.
    pub fn credentials_file(self, path: impl Into<PathBuf>) -> Self {
        Self { credentials_file: Some(path.into()), ..self }
    }

    /// Requires TLS, and trusts the certificates in a PEM file: authorities, or the servers' own.
    pub fn root_certificates(self, path: impl Into<PathBuf>) -> Self {
        Self { root_certificates: Some(path.into()), ..self }
    }

    /// Requires TLS, and shows the server a certificate. Both are PEM files.
    pub fn client_certificate(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { client_certificate: Some((certificate.into(), key.into())), ..self }
    }

    /// Sets how many servers keep the bucket. By default it is three, where there are as many. A worker raises an
    /// existing bucket's count to this, and nothing lowers it.
    pub fn replicas(self, replicas: usize) -> Self {
        Self { replicas: Some(replicas), ..self }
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
        let (client, options) = self.dial(self.options(&servers)?, &servers).await?;
        match self.learn_cluster(&client, options, &servers).await {
            Some((options, servers)) => Ok(self.dial(options, &servers).await?.0),
            None => Ok(client),
        }
    }

    /// Before 2.12 a server lists its cluster only ahead of the TLS handshake, where the client does not heed it.
    /// Anyone could have written that list, so it is used only where a stranger's certificate would not pass.
    async fn learn_cluster(
        &self,
        client: &Client,
        options: ConnectOptions,
        given: &[ServerAddr],
    ) -> Option<(ConnectOptions, Vec<ServerAddr>)> {
        let (urls, known) = (client.server_info().connect_urls, client.server_pool().await.ok()?);
        let ([first], 1, 2..) = (given, known.len(), urls.len()) else { return None };
        let listed: Vec<ServerAddr> = urls.iter().filter_map(|url| format!("tls://{url}").parse().ok()).collect();
        let options = if !is_by_address(first) && listed.iter().all(is_by_address) {
            options.tls_server_name(first.host())
        } else if self.root_certificates.is_some() {
            options
        } else {
            tracing::warn!("cannot trust this NATS server's list of its cluster: give the URL of each, to fail over");
            return None;
        };
        Some((options.retain_servers_order(), [given, &listed].concat()))
    }

    /// Also gives the options that worked.
    async fn dial(
        &self,
        mut options: ConnectOptions,
        servers: &[ServerAddr],
    ) -> Result<(Client, ConnectOptions), MeshError> {
        let address = format!("{}:{}", servers[0].host(), servers[0].port());
        let mut outcome = None;
        let mut pinning = self.root_certificates.clone().map(|it| tls::pinning(it, self.client_certificate.clone()));
        for _ in 0..FIRST_HANDSHAKES {
            let Err(error) = outcome.insert(options.clone().connect(servers).await) else { break };
            let is_about_the_certificate = tls::is_about_the_certificate(error);
            let may_pass = matches!(error.kind(), ConnectErrorKind::TimedOut | ConnectErrorKind::Io);
            // Only where it is needed: with TLS settings of ours, the client also insists on reading the system's roots.
            match pinning.take_if(|_| is_about_the_certificate) {
                Some(pinning) => options = options.tls_client_config(pinning),
                None if may_pass && !is_about_the_certificate => {}
                None => break,
            }
        }
        outcome.expect("there was a handshake").map(|client| (client, options)).map_err(|error| match error.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                MeshError::Credentials { address }
            }
            _ => MeshError::Unreachable { address, cause: error.to_string() },
        })
    }

    /// What to sign in with, given a server's nonce.
    fn auth(&self, url: &ServerAddr, nonce: &[u8]) -> Result<Auth, String> {
        let text = |encoded: &str| percent_decode_str(encoded).decode_utf8_lossy().into_owned();
        let mut auth = Auth::new();
        match (url.username().map(text), url.password().map(text)) {
            (token, None) => auth.token = token,
            both => (auth.username, auth.password) = both,
        }
        if let Some(path) = &self.credentials_file {
            let Credentials { jwt, key } = Credentials::read(path)?;
            (auth.jwt, auth.signature) = (Some(jwt), Some(key.sign(nonce).map_err(|cause| cause.to_string())?));
        }
        Ok(auth)
    }

    fn options(&self, servers: &[ServerAddr]) -> Result<ConnectOptions, MeshError> {
        let (config, first) = (self.clone(), servers[0].clone());
        self.auth(&first, &[]).map_err(MeshError::Config)?;
        let mut options = ConnectOptions::with_auth_callback(move |nonce| {
            std::future::ready(config.auth(&first, &nonce).map_err(AuthError::new))
        });
        let certificates = self.client_certificate.iter().flat_map(|(certificate, key)| [certificate, key]);
        let unreadable = |path: &PathBuf, cause| MeshError::Config(format!("cannot read {}: {cause}", path.display()));
        for path in certificates.chain(&self.root_certificates) {
            std::fs::File::open(path).map_err(|cause| unreadable(path, cause))?;
            options = options.require_tls(true);
        }
        // Servers that a cluster lists by address are checked under the URL's host name. If it has none, they are
        // checked as it was: by address.
        let has_files = self.root_certificates.is_some() || self.client_certificate.is_some();
        let has_tls = has_files || servers.iter().any(ServerAddr::tls_required);
        if has_tls && servers.iter().all(is_by_address) {
            options = options.verify_discovered_servers_by_ip();
        }
        if let Some(path) = self.root_certificates.clone() {
            options = options.add_root_certificates(path);
        }
        if let Some((certificate, key)) = self.client_certificate.clone() {
            options = options.add_client_certificate(certificate, key);
        }
        Ok(log::configure(failover::configure(options)).subscription_capacity(WAITING_MESSAGES))
    }
}

fn is_by_address(server: &ServerAddr) -> bool {
    server.host().parse::<IpAddr>().is_ok()
}

/// Leaves out the URL, which may have a password.
impl fmt::Debug for BusConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BusConfig").field("name", &self.name).finish_non_exhaustive()
    }
}
