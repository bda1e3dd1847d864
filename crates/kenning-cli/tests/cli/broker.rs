//! A real nats-server on loopback, with the manual's configuration.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::support::{Folder, read};

pub const PASSWORD: &str = "p@ss:word";

pub struct Broker {
    pub folder: Folder,
    pub address: String,
    process: Option<Child>,
}

impl Broker {
    pub fn new() -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let pem = |label, der| {
            format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", data_encoding::BASE64.encode(der))
        };
        let folder = Folder::new()
            .with("nats.conf", read("examples/nats.conf"))
            .with("nats.pem", pem("CERTIFICATE", issued.cert.der()))
            .with("nats.key", pem("PRIVATE KEY", &issued.signing_key.serialize_der()));
        let mut broker = Self { folder, address: "127.0.0.1:-1".into(), process: None };
        broker.start();
        broker
    }

    /// After a kill it comes back on the same port, with the same store.
    pub fn start(&mut self) {
        let mut command = Command::new("nats-server");
        command.args(["--config", "nats.conf", "--port", self.address.split_once(':').unwrap().1]);
        command
            .current_dir(self.folder.path(""))
            .env("KENNING_NATS_PASSWORD", format!("{PASSWORD:?}"))
            .stderr(Stdio::piped());
        let process = self.process.insert(command.spawn().expect("scripts/test installs nats-server"));
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = |line: String| Some(line.split_once("client connections on ")?.1.to_owned());
        self.address = log.by_ref().inspect(|line| println!("{line}")).find_map(address).expect("nats-server stopped");
        std::thread::spawn(move || log.count());
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }

    pub fn url(&self) -> String {
        format!("tls://kenning:{}@{}", PASSWORD.replace('@', "%40").replace(':', "%3A"), self.address)
    }

    /// A `kenning` command that joins its mesh.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.folder.command(&[arguments, &["--nats", &self.url(), "--nats-ca", "nats.pem"]].concat())
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.kill();
    }
}
