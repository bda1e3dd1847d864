//! Which web pages may connect.

use kenning_net::axum::http::StatusCode;
use kenning_net::{Net, NetConfig};

use crate::game::{ANY_PORT, Game, Transport};
use crate::raw;

const OF_BROWSERS: [Transport; 3] = [Transport::WebSocket, Transport::SecureWebSocket, Transport::WebTransport];

/// A link that opens is sent garbage, which gets it a Close.
fn refusal(game: &mut Game, origin: Option<&'static str>) -> Option<StatusCode> {
    let (transport, address) = (game.transport, game.address());
    game.run_during(move || raw::exchange(transport, address, origin, &[0])).err()
}

#[test]
fn any_page_may_connect_by_default() {
    for transport in OF_BROWSERS {
        assert_eq!(refusal(&mut Game::new(transport), Some("https://other.example")), None, "{transport:?}");
    }
}

#[test]
fn only_listed_pages_and_native_clients_may_connect() {
    for transport in OF_BROWSERS {
        let config = NetConfig::default().allow_origin("https://Game.example:443/").allow_origin("http://[::1]:8080");
        let mut game = Game::with(transport, config, |_| {});
        for origin in [Some("https://game.example"), Some("http://[::1]:8080"), None] {
            assert_eq!(refusal(&mut game, origin), None, "{transport:?} {origin:?}");
        }
        for origin in ["http://game.example", "https://game.example:444", "https://game.example.other.example", "null"]
        {
            assert_eq!(refusal(&mut game, Some(origin)), Some(StatusCode::FORBIDDEN), "{transport:?} {origin}");
        }
    }
}

#[test]
fn what_is_not_an_origin_is_refused_at_the_start() {
    let mistakes = [
        "",
        "*",
        "game.example",
        "https://*.example",
        "https://game.example/play",
        "https://me@game.example",
        "https://game.example:99999",
        "wss://game.example",
    ];
    for origin in mistakes {
        let error = Net::listen(NetConfig::default().websocket(ANY_PORT).allow_origin(origin)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{origin:?} is not a page's origin")), "{error}");
    }
}
