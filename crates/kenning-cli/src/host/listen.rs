//! The flags that say where to listen.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use anyhow::{Result, anyhow};
use kenning::net::axum::Router;
use kenning::net::{Net, NetConfig, NetError};

use super::access::Access;
use super::emulate::Emulate;
use super::secure::{Pin, Secure};

#[derive(clap::Args)]
pub struct Listen {
    /// The address of the WebSocket, the viewer and /health, as HOST:PORT. With port 0 the system chooses one
    #[arg(long, value_name = "ADDR", value_parser = resolve, default_value = "127.0.0.1:7420")]
    listen: SocketAddr,
    /// Also take plain TCP clients at this address
    #[arg(long, value_name = "ADDR", value_parser = resolve)]
    tcp: Option<SocketAddr>,
    /// The address of /metrics, which players should not be able to reach
    #[arg(long, value_name = "ADDR", value_parser = resolve, default_value = "127.0.0.1:0")]
    metrics: SocketAddr,
    #[command(flatten)]
    secure: Secure,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    emulate: Emulate,
}

impl Listen {
    pub fn open(&self, for_players: Router, for_operators: Router, threads: usize) -> Result<(Net, Pin)> {
        let config = NetConfig::default().websocket(self.listen).routes(for_players).threads(threads);
        let config = self.emulate.apply(config);
        let (config, pin) = self.secure.apply(self.access.apply(config).admin(self.metrics, for_operators))?;
        let net = Net::listen(self.tcp.into_iter().fold(config, NetConfig::tcp)).map_err(|error| match error {
            NetError::Listen { address, cause, .. } if cause.kind() == ErrorKind::AddrInUse => anyhow!(
                "cannot listen on {address}: the port is in use, perhaps by another kenning. Stop that program, or \
                 pass `{}` for a free port",
                self.flags_of(address)
            ),
            error => crate::connect::blame(error),
        })?;
        self.emulate.warn();
        Ok((net, pin))
    }

    /// The flags that name `address`. A UDP port may have the number of a TCP one.
    fn flags_of(&self, address: SocketAddr) -> String {
        let flags = [("--listen", Some(self.listen)), ("--tcp", self.tcp), ("--metrics", Some(self.metrics))];
        let flags = flags.into_iter().chain(self.secure.addresses());
        let free = SocketAddr::new(address.ip(), 0);
        let named = flags.filter(|(_, given)| *given == Some(address)).map(|(flag, _)| format!("{flag} {free}"));
        named.collect::<Vec<_>>().join(" ")
    }
}

/// Reads `HOST:PORT`. Of a name's addresses it takes one of IPv4 if there is one, since systems order them differently.
pub fn resolve(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().map_err(|error| match error.kind() {
        ErrorKind::InvalidInput => {
            "expected a host and a port, such as localhost:7420, 0.0.0.0:7420 or [::]:7420".into()
        }
        _ => error.to_string(),
    })?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".into())
}

/// An address at which this machine reaches a listener, which may be listening on all of them.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
