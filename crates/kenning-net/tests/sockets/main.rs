//! Both ends on real loopback sockets.

/// Makes a test of each function over each transport.
macro_rules! over_each_transport {
    ($($scenario:ident),* $(,)?) => {
        over_each_transport!(@ tcp Tcp $($scenario)*);
        over_each_transport!(@ websocket WebSocket $($scenario)*);
        over_each_transport!(@ tls Tls $($scenario)*);
        over_each_transport!(@ secure_websocket SecureWebSocket $($scenario)*);
        over_each_transport!(@ webtransport WebTransport $($scenario)*);
    };
    (@ $module:ident $transport:ident $($scenario:ident)*) => {
        mod $module {$(
            #[test]
            fn $scenario() {
                super::$scenario(crate::transport::Transport::$transport);
            }
        )*}
    };
}

mod authority;
mod bad_paths;
mod bad_peers;
mod certificates;
mod closing;
mod connecting;
mod datagrams;
mod emulating;
mod falling_back;
mod game;
mod listening;
mod origins;
mod pack;
mod playing;
mod proxies;
mod raw;
mod relay;
mod resuming;
mod runtimes;
mod slow_clients;
mod subscribing;
mod timing;
mod transport;
#[path = "../../src/webtransport/udp.rs"]
mod udp;
mod udp_relay;
mod websockets;
