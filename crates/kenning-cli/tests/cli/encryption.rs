//! The flags for encrypted links.

use std::fs;
use std::process::Stdio;

use kenning_client::ClientEvent;
use kenning_net::Certificate;
use rcgen::{CertificateParams, KeyPair};
use serde_json::json;

use crate::running::{Player, Running, WORLD, wait_until};
use crate::support::Folder;

const SERVE: [&str; 3] = ["serve", "world.toml", "--listen=127.0.0.1:0"];
const FILES: [&str; 3] = ["--wss=127.0.0.1:0", "--cert=chain.pem", "--key=key.pem"];

fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", data_encoding::BASE64.encode(der))
}

/// Writes a certificate that lasts until `year`, and its key.
fn issue(folder: &Folder, key: &KeyPair, year: i32) {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.not_after = rcgen::date_time_ymd(year, 1, 1);
    fs::write(folder.path("chain.pem"), pem("CERTIFICATE", params.self_signed(key).unwrap().der())).unwrap();
    fs::write(folder.path("key.pem"), pem("PRIVATE KEY", &key.serialize_der())).unwrap();
}

#[test]
fn renewed_files_are_picked_up_and_damaged_ones_ignored_with_no_link_dropped() {
    let folder = Folder::new().with("world.toml", WORLD);
    issue(&folder, &KeyPair::generate().unwrap(), 4000);
    let log = fs::File::create(folder.path("log")).unwrap();
    let mut server = Running::start_with(folder.command(&SERVE).args(FILES).stdout(Stdio::piped()).stderr(log));
    let url = server.next("listening")["encrypted"][0].as_str().unwrap().to_owned();
    let pinned = || {
        let certificate = Certificate::from_pem_files(folder.path("chain.pem"), folder.path("key.pem")).unwrap();
        format!("{url}#sha256={}", certificate.fingerprint())
    };
    let first = pinned();
    let mut early = Player::guest(&first);

    fs::write(folder.path("key.pem"), "").unwrap();
    wait_until("it complains", || folder.read("log").contains("key.pem: there is no PRIVATE KEY"));
    Player::guest(&first);

    issue(&folder, &KeyPair::generate().unwrap(), 4000);
    wait_until("the new one is shown", || {
        let mut player = Player::connect(&pinned(), "guest", "");
        player.until(|player| !player.events.is_empty());
        early.events.extend(early.connection.poll());
        matches!(player.events[0], ClientEvent::Welcomed { .. })
    });
    server.write(format!("{}\n", json!({ "op": "spawn", "id": "a", "archetype": "Sign", "pos": [1, 1] })));
    early.until(|player| player.store().len() == 1);
}

#[test]
fn an_expired_certificate_is_refused_and_one_that_browsers_reject_is_warned_of() {
    let folder = Folder::new().with("world.toml", WORLD);
    let run = || Running::start(folder.command(&SERVE).args(FILES).arg("--seconds=0")).finish();
    issue(&folder, &KeyPair::generate().unwrap(), 2001);
    run().assert_fails(2, &["chain.pem", "expired on 2001-01-01"]);
    issue(&folder, &KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap(), 4000);
    run().assert_fails(0, &["browsers reject", "Ed25519"]);
}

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
fn a_bad_certificate_origin_or_proxy_is_named() {
    let folder = Folder::new().with("world.toml", WORLD).with("empty.pem", "");
    for (flags, fault) in [
        ("--tls=127.0.0.1:0 --cert=empty.pem --key=empty.pem", "empty.pem: there is no CERTIFICATE"),
        ("--tls=127.0.0.1:0 --cert=empty.pem", "--key"),
        ("--cert=empty.pem --key=empty.pem", "--webtransport"),
        ("--allow-origin=game.example", "not a page's origin"),
        ("--trusted-proxy=proxy.example", "not a proxy's address"),
        ("--proxy-protocol", "--trusted-proxy"),
    ] {
        Running::start(folder.command(&SERVE).args(flags.split(' '))).finish().assert_fails(2, &[fault]);
    }
}
