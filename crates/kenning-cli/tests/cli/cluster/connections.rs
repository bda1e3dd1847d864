//! Which brokers a node trusts, and what it says of their troubles.

use kenning::mesh::{Bus, BusConfig};
use rcgen::{BasicConstraints, CertificateParams, IsCa, date_time_ymd};

use crate::broker::{Broker, certificate_for, self_signed};
use crate::mesh::{config, declarations, start_gateway, start_worker};
use crate::running::{WORLD, get, wait_until};

fn join(config: &BusConfig) -> Result<Bus, String> {
    Bus::worker(config, &declarations(WORLD), "west").map(|(bus, _)| bus).map_err(|error| error.to_string())
}

/// As `openssl req -x509` makes it: an authority's, with no names.
fn plain_certificate(last_year: i32) -> [String; 2] {
    let mut params = CertificateParams::default();
    (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(last_year, 1, 1));
    self_signed(params)
}

#[test]
fn a_plain_self_signed_certificate_serves_if_it_is_the_one_given() {
    let verify = |config: String| config.replace("\ntls {", "\ntls {\n  verify: true, ca_file: \"nats.pem\"");
    let broker = Broker::with(&plain_certificate(4000), verify);
    let path = |name| broker.folder.path(name);
    let config = config(&broker).client_certificate(path("nats.pem"), path("nats.key"));
    drop(join(&config).unwrap());

    std::fs::write(path("other.pem"), &plain_certificate(4000)[0]).unwrap();
    assert!(join(&config.root_certificates(path("other.pem"))).unwrap_err().contains("certificate"));
}

#[test]
fn an_expired_certificate_does_not_serve() {
    let broker = Broker::with(&plain_certificate(2001), |config| config);
    assert!(join(&config(&broker)).unwrap_err().contains("expired"));
}

#[test]
fn only_a_broker_without_jetstream_is_blamed_for_it() {
    let broker =
        Broker::with(&certificate_for("127.0.0.1"), |it| it.replace("jetstream {", "jetstream {\nenabled: false"));
    assert!(join(&config(&broker)).unwrap_err().contains("needs JetStream turned on"));
}

#[test]
fn a_gateway_is_healthy_only_with_a_broker_and_a_worker() {
    let mut broker = Broker::new();
    let worker = start_worker(&broker, "west", 100);
    let (mut gateway, url) = start_gateway(&broker, "127.0.0.1:0");
    let until = |status: &str, body: &str| {
        wait_until(body, || {
            let page = get(&url, "/health");
            page.starts_with(&format!("HTTP/1.1 {status}")) && page.contains(body)
        })
    };
    until("200", "ok");
    broker.kill();
    until("503", "no connection to NATS");
    broker.start();
    until("200", "ok");
    drop(worker);
    until("503", "no worker");

    gateway.signal("TERM");
    gateway.finish().assert_fails(0, &["lost the connection to NATS", "connected to NATS again"]);
}

#[test]
fn a_refused_subject_is_logged_and_not_for_each_message() {
    let deny = |config: String| {
        let permissions = r#"{ publish: { deny: "kenning.main.w.*" } }"#;
        let user =
            format!("users: [{{ user: kenning, password: $KENNING_NATS_PASSWORD, permissions: {permissions} }}]");
        config.replace("user: kenning\n  password: $KENNING_NATS_PASSWORD", &user)
    };
    let broker = Broker::with(&certificate_for("127.0.0.1"), deny);
    let _worker = join(&config(&broker)).unwrap();
    let mut command = broker.command(&["gateway", "--listen", "127.0.0.1:0", "--seconds", "2"]);
    let log = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!((1..5).contains(&log.matches("Permissions Violation for Publish").count()), "{log}");
}
