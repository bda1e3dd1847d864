//! Whose address a link has, behind proxies.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use kenning::ServerEvent;
use kenning::client::{Client, ClientConfig};
use kenning_net::axum::extract::ConnectInfo;
use kenning_net::axum::http::header;
use kenning_net::axum::{Router, routing};
use kenning_net::{Net, NetConfig};
use tungstenite::{self, ClientRequestBuilder, Message};

use crate::game::{ANY_PORT, Game, PATIENCE, Transport};
use crate::raw;

const PROXY: &str = "127.0.0.1";
const VERSION_1: &[u8] = b"PROXY TCP4 192.0.2.1 192.0.2.200 50000 443\r\n";
/// From 192.0.2.2, with one extension.
const VERSION_2: &[u8] = b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x10\xC0\0\x02\x02\xC0\0\x02\xC8\xC3\x50\x01\xBB\x04\0\x01\0";
const HEALTH_CHECK: &[u8] = b"\r\n\r\n\0\r\nQUIT\n\x20\0\0\0";

fn behind_proxies() -> NetConfig {
    NetConfig::default().trusted_proxy(PROXY).trusted_proxy("10.0.0.0/8")
}

fn hello() -> Vec<u8> {
    let mut client = Client::new(ClientConfig::default());
    client.link_opened(Duration::ZERO);
    client.take_outgoing(Duration::ZERO).to_vec()
}

/// The address in the greeting of a link that starts with `prefix`, and whose request, if it has one, has `headers`.
fn greeted(transport: Transport, config: NetConfig, prefix: &[u8], headers: &[(&str, &str)]) -> String {
    let mut game = Game::with(transport, config, |_| {});
    let mut stream = TcpStream::connect(game.address()).unwrap();
    stream.set_nodelay(true).unwrap();
    prefix.chunks(5).for_each(|piece| stream.write_all(piece).unwrap());
    let mut stream = raw::secure(transport, stream);
    if matches!(transport, Transport::Tcp | Transport::Tls) {
        stream.write_all(&hello()).unwrap();
    } else {
        let request = ClientRequestBuilder::new("ws://game.example".parse().unwrap());
        let mut request = tungstenite::client::IntoClientRequest::into_client_request(request).unwrap();
        for (name, value) in headers {
            request.headers_mut().append(name.parse::<header::HeaderName>().unwrap(), value.parse().unwrap());
        }
        let Ok((mut socket, _)) = tungstenite::client(request, &mut stream) else { panic!("it was refused") };
        socket.send(Message::binary(hello())).unwrap();
    }
    let started = std::time::Instant::now();
    loop {
        game.net.receive(&mut game.server);
        if let Some(ServerEvent::Greeted(greeting)) = game.server.poll_event() {
            return greeting.address().unwrap().to_string();
        }
        assert!(started.elapsed() < PATIENCE, "it never greeted");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// All that the server answers to `bytes`.
fn answer(config: NetConfig, bytes: &[u8]) -> String {
    let whoami = routing::get(async |ConnectInfo(client): ConnectInfo<SocketAddr>| format!("<{}>", client.ip()));
    let game = Game::with(Transport::WebSocket, config.routes(Router::new().route("/", whoami)), |_| {});
    let (mut stream, mut answer) = (TcpStream::connect(game.address()).unwrap(), String::new());
    stream.write_all(bytes).unwrap();
    // It may be reset.
    _ = stream.read_to_string(&mut answer);
    answer
}

#[test]
fn the_client_is_the_last_address_that_is_no_proxys() {
    for (lines, client) in [
        (&[][..], PROXY),
        (&["192.0.2.1"], "192.0.2.1"),
        (&["198.51.100.6, 192.0.2.1, 10.1.2.3"], "192.0.2.1"),
        (&["198.51.100.6", "192.0.2.1,10.1.2.3"], "192.0.2.1"),
        (&["\"junk, 127.0.0.1, 192.0.2.1:50000"], "192.0.2.1"),
        (&["2001:db8::1"], "2001:db8::1"),
        (&["[2001:db8::1]:50000, ::ffff:10.0.0.1"], "2001:db8::1"),
        (&["198.51.100.6, unknown"], PROXY),
    ] {
        let mut headers = vec![("Forwarded", "for=198.51.100.6")];
        headers.extend(lines.iter().map(|&line| ("X-Forwarded-For", line)));
        assert_eq!(greeted(Transport::WebSocket, behind_proxies(), b"", &headers), client, "{lines:?}");
    }
}

#[test]
fn forwarded_is_read_in_place_of_that_when_it_is_named() {
    for (line, client) in [
        ("for=192.0.2.1", "192.0.2.1"),
        (r#"for=198.51.100.6, proto=https;For="[2001:db8::1]:443";by=_lb, for=10.0.0.1"#, "2001:db8::1"),
        (r#"for="[2001:db8::1]:_hidden""#, "2001:db8::1"),
        (r#"for="198.51.100.6, for=192.0.2.1"#, "192.0.2.1"),
        (r#"for=192.0.2.1;host="a\",for=198.51.100.6;b=\"""#, "192.0.2.1"),
        ("for=198.51.100.6, for=_hidden", PROXY),
    ] {
        let config = behind_proxies().forwarded_header(header::FORWARDED);
        let headers = [("Forwarded", line), ("X-Forwarded-For", "198.51.100.6")];
        assert_eq!(greeted(Transport::SecureWebSocket, config, b"", &headers), client, "{line}");
    }
}

#[test]
fn the_proxy_protocol_names_the_client_on_every_tcp_transport() {
    for transport in [Transport::Tcp, Transport::WebSocket, Transport::Tls, Transport::SecureWebSocket] {
        let greeted = |prefix, headers| greeted(transport, behind_proxies().proxy_protocol(true), prefix, headers);
        // Such a proxy passes on the client's own headers.
        assert_eq!(greeted(VERSION_1, &[("X-Forwarded-For", "198.51.100.6")]), "192.0.2.1");
        assert_eq!(greeted(VERSION_2, &[]), "192.0.2.2");
        assert_eq!(greeted(b"PROXY TCP6 2001:db8::1 2001:db8::2 1 2\r\n", &[]), "2001:db8::1");
        assert_eq!([greeted(HEALTH_CHECK, &[]), greeted(b"", &[])], [PROXY; 2]);
    }
}

#[test]
fn nobody_else_is_believed() {
    let request = b"GET / HTTP/1.1\r\nX-Forwarded-For: 198.51.100.6\r\nConnection: close\r\n\r\n";
    let elsewhere = || NetConfig::default().trusted_proxy("10.0.0.0/8").proxy_protocol(true);
    assert!(answer(NetConfig::default(), request).ends_with("<127.0.0.1>"));
    assert!(answer(elsewhere(), request).ends_with("<127.0.0.1>"));

    let proxied = [VERSION_1, request].concat();
    assert!(answer(behind_proxies().proxy_protocol(true), &proxied).ends_with("<192.0.2.1>"));
    assert!(answer(elsewhere(), &proxied).starts_with("HTTP/1.1 400"));
    assert!(answer(behind_proxies(), &proxied).starts_with("HTTP/1.1 400"));
    let twice = [VERSION_2, &proxied].concat();
    assert!(answer(behind_proxies().proxy_protocol(true), &twice).starts_with("HTTP/1.1 400"));
    let damaged = [b"PROXY TCP4 nobody 192.0.2.200 1 2\r\n", &request[..]].concat();
    assert_eq!(answer(behind_proxies().proxy_protocol(true), &damaged), "");
}

#[test]
fn each_request_on_a_proxys_connection_has_its_own_client() {
    let requests = b"GET / HTTP/1.1\r\nX-Forwarded-For: \xFF, 192.0.2.1\r\n\r\n\
                     GET / HTTP/1.1\r\nX-Forwarded-For: 192.0.2.2\r\nConnection: close\r\n\r\n";
    let answer = answer(behind_proxies(), requests);
    assert!(answer.contains("<192.0.2.1>") && answer.ends_with("<192.0.2.2>"), "{answer}");
}

#[test]
fn a_mistake_in_the_list_is_refused_at_the_start() {
    let error = |config: NetConfig| Net::listen(config.tcp(ANY_PORT)).unwrap_err().to_string();
    for proxy in ["", "proxy.example", "10.0.0.0/33", "10.0.0.1:80"] {
        assert!(error(NetConfig::default().trusted_proxy(proxy)).starts_with(&format!("{proxy:?} is not a proxy's")));
    }
    assert!(error(NetConfig::default().proxy_protocol(true)).contains("NetConfig::trusted_proxy"));
}
