//! The flags that say where to listen.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, anyhow};
use kenning::net::axum::Router;
use kenning::net::{Net, NetConfig, NetError};

use super::secure::{Pin, Secure};

#[derive(clap::Args)]
pub struct Listen {
    /// The address of the WebSocket, the viewer, /metrics and /health. With port 0 the system chooses one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: SocketAddr,
    /// Also take plain TCP clients at this address
    #[arg(long, value_name = "ADDR")]
    tcp: Option<SocketAddr>,
    #[command(flatten)]
    secure: Secure,
}

impl Listen {
    pub fn open(&self, routes: Router, threads: usize) -> Result<(Net, Pin)> {
        let config = NetConfig::default().websocket(self.listen).routes(routes).threads(threads);
        let (config, pin) = self.secure.apply(config)?;
        let net = Net::listen(self.tcp.into_iter().fold(config, NetConfig::tcp)).map_err(|error| match error {
            NetError::Listen { address, cause, .. } if cause.kind() == ErrorKind::AddrInUse => anyhow!(
                "cannot listen on {address}: the port is in use, perhaps by another kenning. Stop that program, or \
                 pass `{}` for a free port",
                self.flags_of(address)
            ),
            error => crate::connect::blame(error),
        })?;
        Ok((net, pin))
    }

    /// The flags that name `address`. A UDP port may have the number of a TCP one.
    fn flags_of(&self, address: SocketAddr) -> String {
        let flags = [("--listen", Some(self.listen)), ("--tcp", self.tcp)].into_iter().chain(self.secure.addresses());
        let free = SocketAddr::new(address.ip(), 0);
        let named = flags.filter(|(_, given)| *given == Some(address)).map(|(flag, _)| format!("{flag} {free}"));
        named.collect::<Vec<_>>().join(" ")
    }
}

/// An address at which this machine reaches a listener, which may be listening on all of them.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
