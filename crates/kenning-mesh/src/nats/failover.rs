//! Leaving a server that has fallen silent for another of its cluster, well inside a lease.

use std::time::Duration;

use async_nats::{ConnectOptions, ReconnectToServer, Server, ServerAddr};
use futures_util::future::select_all;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

/// The client leaves a server that has sent nothing for three of these.
const PING_PERIOD: Duration = Duration::from_millis(400);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(2);
const RECONNECT_DELAY: Duration = Duration::from_millis(200);
const LONGEST_HANDICAP: Duration = Duration::from_secs(1);

pub(super) fn configure(options: ConnectOptions) -> ConnectOptions {
    options
        .ping_interval(PING_PERIOD)
        .connection_timeout(HANDSHAKE_TIMEOUT)
        .reconnect_delay_callback(|attempts| if attempts <= 1 { Duration::ZERO } else { RECONNECT_DELAY })
        .reconnect_to_server_callback(|servers, _| first_to_greet(servers))
}

/// Tried in turn, a silent server would cost a timeout for each address that it is known by.
async fn first_to_greet(servers: Vec<Server>) -> Option<ReconnectToServer> {
    // The first connection is the client's to choose: it spreads the nodes, and gives up.
    if servers.len() < 2 || !servers.iter().any(|server| server.did_connect) {
        return None;
    }
    let (addr, ..) = select_all(servers.into_iter().map(|server| Box::pin(wait_for_greeting(server)))).await;
    Some(ReconnectToServer { addr, delay: None })
}

async fn wait_for_greeting(server: Server) -> ServerAddr {
    // One that greets us and then turns us down must not win every time.
    sleep(RECONNECT_DELAY.saturating_mul(server.failed_attempts as u32).min(LONGEST_HANDICAP)).await;
    let greeting = async || TcpStream::connect((server.addr.host(), server.addr.port())).await?.read_u8().await;
    while !matches!(timeout(HANDSHAKE_TIMEOUT, greeting()).await, Ok(Ok(_))) {
        sleep(RECONNECT_DELAY).await;
    }
    server.addr
}
