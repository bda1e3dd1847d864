//! Signing in to a real nats-server with a `.creds` file.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use data_encoding::BASE64URL_NOPAD;
use kenning_core::Schema;
use kenning_mesh::{Bus, BusConfig, Declarations, Layout, MeshError, Shard};
use nkeys::KeyPair;
use serde_json::{Value as Json, json};

fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str, mut nats: Json) -> String {
    (nats["type"], nats["version"]) = (kind.into(), 2.into());
    let claims = json!({ "iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats });
    let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
    let signed = parts.map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes())).join(".");
    format!("{signed}.{}", BASE64URL_NOPAD.encode(&issuer.sign(signed.as_bytes()).unwrap()))
}

/// A server that knows one new account, and so none of the last one's users.
struct Broker {
    process: Child,
    address: String,
}

impl Broker {
    /// Also writes `user.creds`, as Windows would save it.
    fn start(folder: &Path, address: &str) -> Self {
        let [operator, system, account, user] =
            [KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_account(), KeyPair::new_user()];
        let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1, "disk_storage": -1, "streams": -1 });
        let block = |label, text| format!("-----BEGIN {label}-----\r\n{text}\r\n------END {label}------\r\n\r\n");
        let users_jwt = block("NATS USER JWT", jwt(&account, &user, "user", limits.clone()));
        let seed = block("USER NKEY SEED", user.seed().unwrap());
        fs::write(folder.join("user.creds"), format!("\u{feff}{users_jwt}Keep this secret.\r\n{seed}")).unwrap();
        let config = json!({
            "listen": address,
            "jetstream": { "store_dir": "." },
            "operator": jwt(&operator, &operator, "operator", json!({})),
            "system_account": system.public_key(),
            "resolver": "MEMORY",
            "resolver_preload": {
                system.public_key(): jwt(&operator, &system, "account", json!({})),
                account.public_key(): jwt(&operator, &account, "account", json!({ "limits": limits })),
            },
        });
        fs::write(folder.join("nats.conf"), format!("{config:#}")).unwrap();

        let mut command = Command::new("nats-server");
        command.args(["--config", "nats.conf"]).current_dir(folder).stderr(Stdio::piped());
        let mut process = command.spawn().expect("scripts/install-nats gets a nats-server for PATH");
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = |line: String| Some(line.split_once("client connections on ")?.1.to_owned());
        let address = log.by_ref().inspect(|line| println!("{line}")).find_map(address).unwrap_or_default();
        std::thread::spawn(move || log.count());
        Self { process, address }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn a_renewed_credentials_file_is_used_for_the_next_connection() {
    let folder = tempfile::tempdir().unwrap();
    let (broker, file) = (Broker::start(folder.path(), "127.0.0.1:-1"), folder.path().join("user.creds"));
    let (address, layout) = (broker.address.clone(), Layout::new().worker("all", [Shard::other_realms()]));
    let declarations = Declarations::new(toml::from_str::<Schema>(include_str!("mesh/world.toml")).unwrap(), layout);
    let (config, declarations) = (BusConfig::new(&address).credentials_file(&file), declarations.unwrap());
    let (bus, _) = Bus::worker(&config, &declarations, "all").unwrap();
    let wait_until_connected = |is_so: bool| {
        let since = Instant::now();
        while bus.is_connected() != is_so {
            assert!(since.elapsed() < Duration::from_secs(60), "gave up waiting until connected is {is_so}");
            std::thread::sleep(Duration::from_millis(10));
        }
    };

    drop(broker);
    wait_until_connected(false);
    let _broker = Broker::start(folder.path(), &address);
    wait_until_connected(true);

    fs::write(&file, "-----BEGIN NATS USER JWT-----\n").unwrap();
    let error = Bus::gateway(&config).unwrap_err();
    assert!(matches!(&error, MeshError::Config(text) if text.contains("user.creds")), "{error}");
}
