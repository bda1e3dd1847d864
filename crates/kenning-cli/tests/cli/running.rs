//! A command that keeps running while a test talks to it, and the clients of one that is a server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use kenning_client::{ClientConfig, ClientEvent, DisconnectCause, Store};
use kenning_net::Connection;
use kenning_wire::codes::CloseReason;
use kenning_wire::value::Value;
use serde_json::{Value as Json, json};

use crate::support::{Folder, Run};

pub const PATIENCE: Duration = Duration::from_secs(60);
pub const ANY_PORTS: [&str; 4] = ["--listen", "127.0.0.1:0", "--tcp", "127.0.0.1:0"];

/// The limits come last, so that a test can add to them. Those given keep a busy machine from closing anyone.
pub const WORLD: &str = r#"tick_hz = 50
max_groups_per_session = 4
realms.yard = { min = [0, 0], max = [512, 512], cell = 32 }
archetypes.Sign = { position = "static", fields = { count = "u32", text = "string" } }
archetypes.Note = { position = "none", fields = { board = "u32" } }
groups.boards = { explicit = { requests = "ask" }, members = { Note = "board" } }
commands.Poke = { rate = 1000, fields = { sign = "ref" } }
events.Bell = { reliable = true, fields = { count = "u32" } }
profiles.guest = { public = true, world = {}, of = ["Sign"] }
profiles.camera = { public = true, region = { max_edge = 200 }, of = ["Sign"] }
profiles.member = { world = {}, of = ["Sign"], groups = { boards = {} } }
[limits]
stall_ms = 60000
in_flight_ms = 60000
request_ms = 60000
"#;

pub struct Running {
    child: Child,
    lines: Receiver<String>,
    stderr: Option<JoinHandle<Vec<u8>>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// It reads only those of the outputs that the command has piped.
    pub fn start_with(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let stdout = stdout.into_iter().flat_map(|stdout| BufReader::new(stdout).lines());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stdout.map_while(Result::ok).try_for_each(|it| sender.send(it)));
        let stderr = thread::spawn(move || {
            let mut bytes = Vec::new();
            stderr.map(|mut stderr| stderr.read_to_end(&mut bytes)).transpose().unwrap();
            bytes
        });
        Self { child, lines, stderr: Some(stderr) }
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// Skips lines until one has `part`.
    #[track_caller]
    pub fn line_with(&self, part: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        let mut lines = std::iter::from_fn(|| self.lines.recv_timeout(deadline - Instant::now()).ok());
        lines.find(|line| line.contains(part)).expect(part)
    }

    /// Skips JSON Lines until one is of this type.
    #[track_caller]
    pub fn next(&self, kind: &str) -> Json {
        serde_json::from_str(&self.line_with(&format!("{{\"type\":\"{kind}\""))).unwrap()
    }

    /// Skips the JSON Lines that have come, until one is of this type.
    pub fn has_said(&self, kind: &str) -> bool {
        self.lines.try_iter().any(|line| line.starts_with(&format!("{{\"type\":\"{kind}\"")))
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for it to exit, and gives the lines that have not been read.
    pub fn finish(&mut self) -> Run {
        wait_until("it exits", || self.child.try_wait().unwrap().is_some());
        let stdout = self.lines.iter().map(|line| line + "\n").collect::<String>().into_bytes();
        Output { status: self.child.wait().unwrap(), stdout, stderr: self.stderr.take().unwrap().join().unwrap() }
            .into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A `kenning serve` whose feed is the test.
pub struct Served {
    pub process: Running,
    pub url: String,
    pub tcp: String,
    pub folder: Folder,
}

impl Served {
    pub fn new(world: &str) -> Self {
        Self::with(Folder::new().with("world.toml", world), &[])
    }

    pub fn with(folder: Folder, flags: &[&str]) -> Self {
        let process = Running::start(folder.command(&["serve", "world.toml"]).args(ANY_PORTS).args(flags));
        let listening = process.next("listening");
        let [url, tcp] = ["url", "tcp"].map(|key| listening[key].as_str().unwrap().to_owned());
        Self { process, url, tcp, folder }
    }

    pub fn send(&mut self, op: Json) {
        self.process.write(format!("{op}\n"));
    }

    /// Waits until all that was sent has been through a tick, and skips the lines until then.
    pub fn tick(&mut self) {
        self.send(json!({ "op": "tick" }));
        self.process.next("tick");
    }

    pub fn spawn_sign(&mut self, id: &str, pos: [u32; 2], text: &str) {
        self.send(json!({ "op": "spawn", "id": id, "archetype": "Sign", "pos": pos, "fields": { "text": text } }));
    }

    pub fn metric(&self, name: &str) -> f64 {
        metric(&self.url, name)
    }
}

/// The whole response, head and body.
pub fn get(url: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(url.strip_prefix("ws://").unwrap()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}

/// The metrics of the server whose players connect to `url`, from the port that it names there.
pub fn metrics_page(url: &str) -> String {
    let refusal = get(url, "/metrics");
    let (_, port) = refusal.trim_end().rsplit_once("on port ").expect(&refusal);
    get(&format!("ws://127.0.0.1:{port}"), "/metrics")
}

#[track_caller]
pub fn metric(url: &str, name: &str) -> f64 {
    let page = metrics_page(url);
    page.lines().find_map(|line| line.strip_prefix(&format!("kenning_{name} "))).expect(&page).parse().unwrap()
}

pub struct Player {
    pub connection: Connection,
    pub events: Vec<ClientEvent>,
}

impl Player {
    pub fn connect(url: &str, kind: &str, token: &str) -> Self {
        let config = ClientConfig::default().kind(kind).token(token).reconnect(false);
        Self { connection: Connection::open(url, config).unwrap(), events: Vec::new() }
    }

    /// One that has been let in, and has its whole view.
    pub fn guest(url: &str) -> Self {
        let mut player = Self::connect(url, "guest", "");
        player.until(|player| player.store().complete());
        player
    }

    pub fn store(&self) -> &Store {
        self.connection.store()
    }

    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition(self) {
            assert!(Instant::now() < deadline, "gave up after {:?}", self.events.last());
            self.events.extend(self.connection.wait(Duration::from_millis(10)));
        }
    }

    /// The `count` of each sign.
    pub fn counts(&self) -> Vec<u64> {
        let count = |value| if let Value::UInt(count) = value { Some(count) } else { None };
        self.store().entities().filter_map(|sign| count(sign.value("count")?)).collect()
    }

    /// Waits to be closed, and gives what the server said.
    #[track_caller]
    pub fn farewell(&mut self) -> (CloseReason, u32, String) {
        self.until(|player| matches!(player.events.last(), Some(ClientEvent::Disconnected { .. })));
        match self.events.pop() {
            Some(ClientEvent::Disconnected {
                cause: DisconnectCause::Closed { reason, code, explanation, .. },
                ..
            }) => (reason, code, explanation),
            other => panic!("it was not told why: {other:?}"),
        }
    }
}
