//! The flags with which the tools connect to a server.

use anyhow::{Result, ensure};
use kenning_client::ClientConfig;
use kenning_net::NetError;
use kenning_wire::message::{MAX_KIND_BYTES, MAX_TOKEN_BYTES};

use crate::failure::BadInput;

#[derive(clap::Args)]
pub struct Greeting {
    /// The kind of session to ask for
    #[arg(long)]
    kind: Option<String>,
    /// The token to show the server
    #[arg(long, env = "KENNING_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Greeting {
    /// A client that stops when its link ends, since a tool that reconnected would hide the fault.
    pub fn config(&self, default_kind: &str) -> Result<ClientConfig> {
        let (kind, token) = (self.kind.as_deref().unwrap_or(default_kind), self.token.as_deref().unwrap_or(""));
        ensure!(kind.len() <= MAX_KIND_BYTES, BadInput(format!("--kind is over {MAX_KIND_BYTES} bytes")));
        ensure!(token.len() <= MAX_TOKEN_BYTES, BadInput(format!("--token is over {MAX_TOKEN_BYTES} bytes")));
        Ok(ClientConfig::default().kind(kind).token(token).reconnect(false))
    }
}

/// Lays a bad URL, origin, proxy, certificate or emulated link at the user's door.
pub fn blame(error: NetError) -> anyhow::Error {
    match error {
        NetError::Url { .. }
        | NetError::Origin { .. }
        | NetError::Proxy { .. }
        | NetError::Certificate { .. }
        | NetError::Conditions(_) => BadInput(error.to_string()).into(),
        error => error.into(),
    }
}
