//! The flags for encrypted links.

use crate::running::{Running, WORLD};
use crate::support::Folder;

const SERVE: [&str; 3] = ["serve", "world.toml", "--listen=127.0.0.1:0"];

#[test]
fn each_encrypted_url_that_it_prints_lets_a_client_in() {
    let folder = Folder::new().with("world.toml", WORLD);
    let flags = ["--wss=127.0.0.1:0", "--tls=127.0.0.1:0", "--webtransport=127.0.0.1:0"];
    let server = Running::start(folder.command(&SERVE).args(flags));
    let urls: [String; 3] = serde_json::from_value(server.next("listening")["encrypted"].take()).unwrap();
    for (url, scheme) in urls.iter().zip(["wss:", "tls:", "https:"]) {
        assert!(url.starts_with(scheme), "{url}");
        let watch = Running::start(&mut folder.command(&["watch", url, "--kind=guest", "--json"]));
        assert_eq!(watch.next("frame")["profile"], "guest");
    }
}

#[test]
fn a_bad_certificate_or_origin_is_named() {
    let folder = Folder::new().with("world.toml", WORLD).with("empty.pem", "");
    for (flags, fault) in [
        ("--tls=127.0.0.1:0 --cert=empty.pem --key=empty.pem", "empty.pem: there is no CERTIFICATE"),
        ("--tls=127.0.0.1:0 --cert=empty.pem", "--key"),
        ("--cert=empty.pem --key=empty.pem", "--webtransport"),
        ("--allow-origin=game.example", "not a page's origin"),
    ] {
        Running::start(folder.command(&SERVE).args(flags.split(' '))).finish().assert_fails(2, &[fault]);
    }
}
