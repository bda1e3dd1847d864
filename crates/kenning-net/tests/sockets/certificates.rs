//! What a server shows, and what a client believes.

use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use kenning::client::{ClientConfig, ClientEvent};
use kenning_net::{Certificate, Net, NetConfig};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::authority::{self, Issued, ROOT, SERVER};
use crate::game::{ANY_PORT, Game, PATIENCE, Player, Transport};

fn failure(game: &mut Game, url: &str) -> String {
    let mut player = Player::new(url, ClientConfig::default());
    game.run_until(|_| player.poll().disconnection().is_some() || !player.welcomes().is_empty());
    player.failure().to_owned()
}

#[test]
fn a_renewed_certificate_is_shown_to_new_links_and_open_ones_carry_on() {
    for transport in Transport::ENCRYPTED {
        let mut game = Game::new(transport);
        let ((mut early, _), old_url) = (game.join(), game.url());
        let renewed = Certificate::self_signed().unwrap();
        game.net.set_certificate(renewed.clone());

        let why = failure(&mut game, &old_url);
        assert!(why.contains("not the URL's") && why.contains(renewed.fingerprint()), "{why}");
        let (scheme, port, hash) = (transport.scheme(), game.address().port(), renewed.fingerprint().to_uppercase());
        let (mut late, _) = game.join_at(&format!("{scheme}://localhost:{port}/#sha256={hash}"));
        game.wolf([100.0, 100.0], 4);
        game.run_until(|_| early.poll().healths() == [4] && late.poll().healths() == [4]);
        assert_eq!(early.disconnection(), None);
    }
}

#[test]
fn a_server_with_the_named_certificate_and_not_its_key_is_refused() {
    for version in rustls::ALL_VERSIONS {
        let key = rustls::crypto::ring::sign::any_supported_type(&Issued::new("127.0.0.1", |_| {}).key).unwrap();
        let shown = SingleCertAndKey::from(CertifiedKey::new(SERVER.chain.clone(), key));
        let config =
            rustls::ServerConfig::builder_with_provider(authority::provider()).with_protocol_versions(&[version]);
        let config = config.unwrap().with_no_client_auth();
        let mut tls = rustls::ServerConnection::new(Arc::new(config.with_cert_resolver(Arc::new(shown)))).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut player = Player::new(&Transport::Tls.url(listener.local_addr().unwrap()), ClientConfig::default());
        tls.complete_io(&mut listener.accept().unwrap().0).unwrap_err();
        player.events.extend(player.connection.wait(PATIENCE));
        assert!(player.failure().contains("BadSignature"), "{}", player.failure());
    }
}

/// A process reads its roots once, so the test runs again in a process that trusts this one's authority.
#[test]
fn with_no_fingerprint_the_chain_name_and_dates_are_checked_against_the_systems_roots() {
    if let (Ok(url), Ok(expected)) = (env::var("KENNING_TEST_URL"), env::var("KENNING_TEST_OUTCOME")) {
        let event = Player::new(&url, ClientConfig::default()).connection.wait(PATIENCE);
        assert!(format!("{event:?}").contains(&expected), "{url}: {event:?}");
        return assert_eq!(matches!(event, Some(ClientEvent::Welcomed { .. })), expected == "Welcomed");
    }
    let folder = tempfile::tempdir().unwrap();
    let (roots, no_roots) = (folder.path().join("roots.pem"), folder.path().join("missing.pem"));
    fs::write(&roots, authority::pem("CERTIFICATE", ROOT.der())).unwrap();
    let name = std::thread::current().name().unwrap().to_owned();
    let early = Issued::new("127.0.0.1", |params| params.not_before = rcgen::date_time_ymd(4000, 1, 1));
    for transport in Transport::ENCRYPTED {
        let mut game = Game::new(transport);
        for (certificate, roots, outcome) in [
            (SERVER.certificate(), &roots, "Welcomed"),
            (SERVER.certificate(), &no_roots, "no root certificates"),
            (Certificate::self_signed().unwrap(), &roots, "UnknownIssuer"),
            (Issued::new("other.example", |_| {}).certificate(), &roots, "not valid for name"),
            (early.certificate(), &roots, "not valid yet"),
        ] {
            game.net.set_certificate(certificate);
            let mut client = Command::new(env::current_exe().unwrap());
            client.args(["--exact", &name]).env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR");
            client.env("KENNING_TEST_URL", format!("{}://{}", transport.scheme(), game.address()));
            let output = game.run_during(move || client.env("KENNING_TEST_OUTCOME", outcome).output().unwrap());
            let report = String::from_utf8_lossy(&output.stdout);
            assert!(report.contains("ok. 1 passed"), "{report}");
        }
    }
}

#[test]
fn pem_files_read_the_same_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let (chain, key, file) = (SERVER.chain_pem(), SERVER.key_pem(), folder.path().join("both.pem"));
    let from_windows = format!("\u{FEFF}{chain}{key}").replace('\n', "\r\n");
    for text in [format!("{chain}{key}"), format!("Bag Attributes\n{key}\n{}", chain.trim_end()), from_windows] {
        fs::write(&file, text).unwrap();
        let certificate = Certificate::from_pem_files(&file, &file).unwrap();
        assert_eq!(certificate.fingerprint(), SERVER.certificate().fingerprint());
    }
}

#[test]
fn a_bad_pem_file_is_named_with_its_fault() {
    let folder = tempfile::tempdir().unwrap();
    let [chain_file, key_file] = ["chain.pem", "key.pem"].map(|name| folder.path().join(name));
    let error = || Certificate::from_pem_files(&chain_file, &key_file).unwrap_err().to_string();
    assert!(error().contains(&format!("chain.pem: {}", fs::read(&chain_file).unwrap_err())), "{}", error());

    let (chain, key) = (SERVER.chain_pem(), SERVER.key_pem());
    let expired = Issued::new("127.0.0.1", |params| params.not_after = rcgen::date_time_ymd(2001, 2, 3));
    for (chain, key, fault) in [
        (&expired.chain_pem(), &expired.key_pem(), "the certificate expired on 2001-02-03"),
        (&key, &chain, "chain.pem: there is no CERTIFICATE section"),
        (&chain, &chain, "key.pem: there is no PRIVATE KEY section"),
        (&chain[..200].to_owned(), &key, "chain.pem: the PEM is cut short"),
        (&chain.replace('M', "?"), &key, "chain.pem: the PEM is damaged"),
        (&"\n".repeat((1 << 20) + 1), &key, "chain.pem: the file is over 1 MiB"),
        (&chain, &key.replace("PRIVATE KEY", "ENCRYPTED PRIVATE KEY"), "key.pem: the key is encrypted"),
        (&chain, &Issued::new("127.0.0.1", |_| {}).key_pem(), "key.pem: the key is not that of the chain's first"),
        (&chain, &authority::pem("PRIVATE KEY", b"nonsense"), "failed to parse private key"),
        (&authority::pem("CERTIFICATE", b"nonsense"), &key, "the first certificate is invalid"),
    ] {
        fs::write(&chain_file, chain).unwrap();
        fs::write(&key_file, key).unwrap();
        assert!(error().contains(fault), "{fault}: {}", error());
    }
}

#[test]
fn an_encrypted_address_needs_a_certificate() {
    let config = NetConfig::default;
    for config in [config().tls(ANY_PORT), config().secure_websocket(ANY_PORT), config().webtransport(ANY_PORT)] {
        let error = Net::listen(config).unwrap_err().to_string();
        assert!(error.contains("NetConfig::certificate"), "{error}");
    }
}
