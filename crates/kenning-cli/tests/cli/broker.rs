//! Real nats-servers on loopback, with the manual's configuration.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use async_nats::ConnectOptions;
use async_nats::jetstream::{self, Context};
use rcgen::{CertificateParams, KeyPair};
use tokio::runtime::Runtime;

use crate::running::wait_until;
use crate::support::{Folder, read};

pub const BUCKET: &str = "kenning-main";
const PASSWORD: &str = "p@ss:word";

/// A self-signed certificate and its key, as PEM.
pub fn self_signed(params: CertificateParams) -> [String; 2] {
    let pem = |label, der: &[u8]| {
        format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", data_encoding::BASE64.encode(der))
    };
    let key = KeyPair::generate().unwrap();
    [pem("CERTIFICATE", params.self_signed(&key).unwrap().der()), pem("PRIVATE KEY", &key.serialize_der())]
}

pub fn certificate_for(host: &str) -> [String; 2] {
    self_signed(CertificateParams::new([host.to_owned()]).unwrap())
}

pub struct Broker {
    pub folder: Folder,
    pub address: String,
    process: Option<Child>,
}

impl Broker {
    pub fn new() -> Self {
        Self::with(&certificate_for("127.0.0.1"), |config| config)
    }

    pub fn with([certificate, key]: &[String; 2], edit: impl FnOnce(String) -> String) -> Self {
        let config = edit(read("examples/nats.conf"));
        let folder = Folder::new().with("nats.conf", config).with("nats.pem", certificate).with("nats.key", key);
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
        let process = self.process.insert(command.spawn().expect("scripts/install-nats gets a nats-server for PATH"));
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = |line: String| Some(line.split_once("client connections on ")?.1.to_owned());
        self.address = log.by_ref().inspect(|line| println!("{line}")).find_map(address).expect("nats-server stopped");
        std::thread::spawn(move || log.for_each(|line| println!("{line}")));
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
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

/// Three servers, each named by its index, once they have a leader. Their certificate is for `host` alone.
pub fn cluster(host: &str) -> Vec<Broker> {
    // Each must know the others' ports before it starts. These are below those that the system hands out.
    let free = std::iter::repeat_with(|| TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..32_000)))).flatten();
    let reserved: Vec<_> = free.take(3).collect();
    let routes: Vec<_> = reserved.iter().map(|it| format!("\"nats://{}\"", it.local_addr().unwrap())).collect();
    let (certificate, routes) = (certificate_for(host), routes.join(", "));
    let start = |(index, port): (usize, TcpListener)| {
        let cluster = format!("name: kenning, listen: \"{}\", routes: [{routes}]", port.local_addr().unwrap());
        drop(port);
        let mut broker =
            Broker::with(&certificate, |it| format!("{it}server_name: n{index}\ncluster {{ {cluster} }}\n"));
        broker.address = broker.address.replace("127.0.0.1", host);
        broker
    };
    let brokers: Vec<_> = reserved.into_iter().enumerate().map(start).collect();
    let Observer { context, runtime } = Observer::new(&brokers[0]);
    let config = jetstream::stream::Config { name: "READY".into(), num_replicas: 3, ..Default::default() };
    wait_until("all three are in", || {
        std::thread::sleep(Duration::from_millis(100));
        runtime.block_on(context.create_stream(&config)).is_ok()
    });
    brokers
}

/// A client that is no node of the mesh.
pub struct Observer {
    pub context: Context,
    pub runtime: Runtime,
}

impl Observer {
    pub fn new(broker: &Broker) -> Self {
        let (runtime, options) = (Runtime::new().unwrap(), ConnectOptions::new());
        let options = options.user_and_password("kenning".into(), PASSWORD.into());
        let connecting = options.add_root_certificates(broker.folder.path("nats.pem")).connect(&broker.address);
        Self { context: runtime.block_on(async { jetstream::new(connecting.await.unwrap()) }), runtime }
    }

    /// Waits until three servers have the bucket, and gives the index of their leader.
    pub fn leader_of_three(&self) -> usize {
        let mut leader = None;
        wait_until("the bucket has three replicas", || {
            std::thread::sleep(Duration::from_millis(100));
            let stream = self.runtime.block_on(self.context.get_stream(format!("KV_{BUCKET}")));
            let cluster = stream.ok().and_then(|stream| stream.cached_info().cluster.clone());
            leader =
                cluster.filter(|it| it.replicas.iter().filter(|it| it.current).count() == 2).and_then(|it| it.leader);
            leader.is_some()
        });
        leader.unwrap()[1..].parse().unwrap()
    }
}
