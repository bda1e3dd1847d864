//! The flags that say where to listen.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, anyhow};
use kenning::net::axum::Router;
use kenning::net::{Net, NetConfig, NetError};

#[derive(clap::Args)]
pub struct Listen {
    /// The address of the WebSocket, the viewer, /metrics and /health. With port 0 the system chooses one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: SocketAddr,
    /// Also take plain TCP clients at this address
    #[arg(long, value_name = "ADDR")]
    tcp: Option<SocketAddr>,
}

impl Listen {
    pub fn open(&self, routes: Router, threads: usize) -> Result<Net> {
        let config = NetConfig::default().websocket(self.listen).routes(routes).threads(threads);
        Net::listen(self.tcp.into_iter().fold(config, NetConfig::tcp)).map_err(|error| match error {
            NetError::Listen { address, error, .. } if error.kind() == ErrorKind::AddrInUse => anyhow!(
                "cannot listen on {address}: the port is in use, perhaps by another kenning. Stop that program, or \
                 pass `{} {}` for a free port",
                if self.tcp == Some(address) { "--tcp" } else { "--listen" },
                SocketAddr::new(address.ip(), 0)
            ),
            error => error.into(),
        })
    }
}

/// An address at which this machine reaches a listener, which may be listening on all of them.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
