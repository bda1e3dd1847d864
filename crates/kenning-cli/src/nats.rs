//! The flags that say how to reach a mesh.

use std::path::PathBuf;

use anyhow::anyhow;
use kenning::mesh::{BusConfig, MeshError};

use crate::failure::BadInput;

#[derive(clap::Args)]
pub struct MeshArgs {
    /// The NATS server, or several with commas between. The first may have `user:password@` or `token@`
    #[arg(long, value_name = "URL", env = "KENNING_NATS", hide_env_values = true)]
    pub nats: String,
    #[command(flatten)]
    pub options: NatsArgs,
}

#[derive(clap::Args)]
pub struct NatsArgs {
    /// The mesh's name, for when several share a broker
    #[arg(long, value_name = "NAME", default_value = "main")]
    mesh_name: String,
    /// Sign in to NATS with this .creds file
    #[arg(long, value_name = "FILE")]
    nats_credentials: Option<PathBuf>,
    /// Require TLS to NATS, and trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// Require TLS to NATS, and show it the certificate in this PEM file
    #[arg(long, value_name = "FILE", requires = "nats_key")]
    nats_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
    /// Stop when standard input closes, as it does when the parent process dies
    #[arg(long, hide = true)]
    pub until_eof: bool,
}

impl NatsArgs {
    pub fn config(&self, urls: &str) -> BusConfig {
        let config = BusConfig::new(urls).name(&self.mesh_name);
        let config = self.nats_credentials.iter().fold(config, BusConfig::credentials_file);
        let config = self.nats_ca.iter().fold(config, BusConfig::root_certificates);
        let identity = self.nats_cert.iter().zip(&self.nats_key);
        identity.fold(config, |config, (certificate, key)| config.client_certificate(certificate, key))
    }
}

/// Tells a mistake in the flags from a failure.
pub fn blame(error: MeshError) -> anyhow::Error {
    match error {
        MeshError::Config(_) | MeshError::Layout(_) => BadInput(error.to_string()).into(),
        _ => anyhow!(error),
    }
}
