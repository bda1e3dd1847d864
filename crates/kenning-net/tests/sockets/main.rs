//! Both ends on real loopback sockets.

/// Makes a test over TCP and one over WebSocket of each function.
macro_rules! over_each_transport {
    ($($scenario:ident),* $(,)?) => {
        over_each_transport!(@ tcp Tcp $($scenario)*);
        over_each_transport!(@ websocket WebSocket $($scenario)*);
    };
    (@ $module:ident $transport:ident $($scenario:ident)*) => {
        mod $module {$(
            #[test]
            fn $scenario() {
                super::$scenario(crate::game::Transport::$transport);
            }
        )*}
    };
}

mod bad_peers;
mod closing;
mod connecting;
mod game;
mod listening;
mod playing;
mod relay;
mod resuming;
mod runtimes;
mod slow_clients;
mod subscribing;
