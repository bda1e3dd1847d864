//! Runs the steps of `vectors/README.md` on the Rust client.

mod dump;
mod predicting;
pub mod spelling;

use std::mem;
use std::time::Duration;

use kenning_client::{
    Client, ClientConfig, ClientError, ClientEvent, CommandOutcome, DisconnectCause, Prediction, RequestOutcome,
};
use kenning_wire::codec::Reader;
use kenning_wire::codes::Refusal;

use self::spelling::{hex, parse_reals, parse_value, roughly, unhex};

pub struct Replay {
    pub client: Client,
    /// Why the client last refused a stream, in its own words.
    pub complaint: String,
    config: ClientConfig,
    prediction: Prediction<[f64; 3]>,
    now: Duration,
    chunk_bytes: usize,
    events_lost: u64,
    has_items: bool,
    output: Vec<String>,
    /// What comes at the end of a step, with what it is sorted by.
    last: Vec<((u8, u64), String)>,
}

impl Replay {
    pub fn new(chunk_bytes: usize) -> Self {
        Self {
            client: Client::new(ClientConfig::default()),
            complaint: String::new(),
            config: ClientConfig::default(),
            prediction: Prediction::new(|at| *at),
            now: Duration::ZERO,
            chunk_bytes,
            events_lost: 0,
            has_items: false,
            output: Vec::new(),
            last: Vec::new(),
        }
    }

    /// Runs one step and returns what it yields.
    pub fn step(&mut self, line: &str) -> Vec<String> {
        let words: Vec<_> = line.split(' ').collect();
        match words[..] {
            ["case", _] => *self = Self::new(self.chunk_bytes),
            ["option", "items"] => self.has_items = true,
            ["option", ref option @ ..] => self.set_option(option),
            ["time", ms] => self.now = Duration::from_millis(ms.parse().unwrap()),
            ["open"] => self.client.link_opened(self.now),
            ["recv", bytes] => {
                for chunk in unhex(bytes).chunks(self.chunk_bytes) {
                    self.client.receive(chunk, self.now);
                    self.poll();
                }
            }
            ["datagram", bytes] => self.client.receive_datagram(&unhex(bytes), self.now),
            ["lost"] => self.client.link_lost(),
            ["close"] => self.client.close(),
            ["command", sequence, name, ref values @ ..] => {
                let sent = self.send_command(name, values);
                self.check_sequence(sequence, sent);
            }
            [verb @ ("subscribe" | "unsubscribe"), sequence, set, key] => {
                let key = key.parse::<i128>().unwrap() as u64;
                let ask = if verb == "subscribe" { Client::subscribe } else { Client::unsubscribe };
                let sent = ask(&mut self.client, set, key).ok();
                self.check_sequence(sequence, sent);
            }
            ["footprint", ref points @ ..] => self.set_footprint(points),
            ["inputs"] => self.output = predicting::inputs(&mut self.client, self.now),
            ["predict"] => self.output = predicting::predict(&mut self.prediction, &self.client, self.now),
            ["take"] => self.take(),
            ["dump"] => self.output = dump::store(self.client.store(), self.events_lost),
            ["catalog"] => self.output = dump::catalog(self.client.store().catalog()),
            ["draw", tick] => self.output = dump::drawn(self.client.store(), tick.parse().unwrap()),
            ["resolve", serial] => self.output = vec![dump::resolved(self.client.store(), serial.parse().unwrap())],
            ["clock"] => self.read_clock(),
            ["link"] => self.output = vec![dump::link(self.client.link_quality())],
            ["timeline"] => self.poll_timeline(),
            ["draw-timeline", tick] => self.output = dump::drawn(self.client.timeline(), tick.parse().unwrap()),
            _ => panic!("unknown step {line:?}"),
        }
        self.poll();
        self.last.sort_by_key(|(key, _)| *key);
        self.output.drain(..).chain(self.last.drain(..).map(|(_, line)| line)).collect()
    }

    fn set_option(&mut self, option: &[&str]) {
        let config = mem::take(&mut self.config);
        let hash = |word| unhex(word).try_into().unwrap();
        self.config = match *option {
            ["kind", kind] => config.kind(String::from_utf8(unhex(kind)).unwrap()),
            ["token", token] => config.token(unhex(token)),
            ["cached", cached, catalog] => config.cached_catalog(hash(cached), unhex(catalog)),
            ["expect", expected] => config.expect_catalog(hash(expected)),
            ["max-frame", bytes] => config.max_frame_bytes(bytes.parse().unwrap()),
            ["max-entities", count] => config.max_entities(count.parse().unwrap()),
            ["delay", ticks] => config.render_delay(ticks.parse().unwrap()),
            ["timeline"] => config.timeline(),
            _ => panic!("unknown option {option:?}"),
        };
        self.client = Client::new(self.config.clone());
    }

    fn send_command(&mut self, name: &str, words: &[&str]) -> Option<u64> {
        let command = self.client.store().catalog().commands.iter().find(|command| command.name == name)?.clone();
        let pairs = command.fields.iter().zip(words).filter(|(_, word)| **word != "*");
        let values = pairs.map(|(field, word)| Some((&*field.name, parse_value(word, &field.field_type)?)));
        self.client.send_values(name, &values.collect::<Option<Vec<_>>>()?).ok()
    }

    fn check_sequence(&mut self, expected: &str, sent: Option<u64>) {
        match sent {
            Some(sequence) if sequence.to_string() == expected => {}
            Some(sequence) => self.output.push(format!("its sequence is {sequence}")),
            None => self.output.push("error".into()),
        }
    }

    fn set_footprint(&mut self, words: &[&str]) {
        fn points<const N: usize>(words: &[&str]) -> Vec<[f64; N]> {
            words.iter().map(|word| parse_reals(word).unwrap().try_into().unwrap()).collect()
        }
        let set = match words[0].split(',').count() {
            2 => self.client.set_footprint::<f64, 2>(&points::<2>(words)),
            _ => self.client.set_footprint::<f64, 3>(&points::<3>(words)),
        };
        self.output.extend(set.err().map(|_| "error".to_owned()));
    }

    fn take(&mut self) {
        let mut bodies = bodies(self.client.take_outgoing(self.now));
        bodies.sort_by_key(|body| body[0]);
        self.output = bodies.iter().map(|body| format!("sent {}", hex(body))).collect();
        while let Some(datagram) = self.client.take_datagram(self.now) {
            self.output.push(format!("sent-datagram {}", hex(datagram)));
        }
    }

    fn read_clock(&mut self) {
        let (server, render) = (self.client.server_tick(self.now), self.client.render_tick(self.now));
        self.output = vec![format!("clock {}", roughly(&[server, render, self.client.render_delay()]))];
    }

    fn poll_timeline(&mut self) {
        while let Some(event) = self.client.poll_timeline(self.now) {
            match event {
                ClientEvent::Frame(frame) => {
                    self.output.extend(dump::frame(frame, self.client.timeline(), self.has_items))
                }
                ClientEvent::Event(event) => self.output.push(dump::event(&event)),
                ClientEvent::SessionEnded => self.output.push("ended".into()),
                ClientEvent::EventsLost { .. } => {}
                other => panic!("a timeline gave {other:?}"),
            }
        }
    }

    fn poll(&mut self) {
        while let Some(event) = self.client.poll(self.now) {
            match event {
                ClientEvent::Welcomed { resumed, .. } => {
                    self.output.push(format!("welcome {}", if resumed { "resumed" } else { "new" }));
                }
                ClientEvent::SessionEnded => {
                    self.events_lost = 0;
                    self.output.push("ended".into());
                }
                ClientEvent::Frame(frame) => {
                    self.output.extend(dump::frame(frame, self.client.store(), self.has_items))
                }
                ClientEvent::Event(event) => self.output.push(dump::event(&event)),
                ClientEvent::EventsLost { count, .. } => self.events_lost = self.events_lost.saturating_add(count),
                ClientEvent::CommandSettled { sequence, outcome, .. } => {
                    self.last.push(((0, sequence), format!("command {sequence} {}", command_outcome(outcome))));
                }
                ClientEvent::RequestSettled { sequence, outcome, .. } => {
                    self.last.push(((1, sequence), format!("request {sequence} {}", request_outcome(outcome))));
                }
                ClientEvent::FootprintRefused { reason: Refusal::Rate, .. }
                | ClientEvent::Disconnected { cause: DisconnectCause::Left, .. } => {}
                ClientEvent::FootprintRefused { reason, .. } => {
                    self.last.push(((2, 0), format!("footprint refused {}", reason.code())));
                }
                ClientEvent::InputRefused { reason, .. } => {
                    self.last.push(((2, 1), format!("input refused {}", reason.code())));
                }
                ClientEvent::Disconnected { cause, retry_at, .. } => {
                    let next = if retry_at.is_some() { "retry" } else { "stop" };
                    self.last.push(((3, 0), format!("down {} {next}", down(&cause))));
                    self.complaint = cause.to_string();
                }
                other => panic!("the format has no word for {other:?}"),
            }
        }
    }
}

/// The body of each message in a stream.
pub fn bodies(stream: &[u8]) -> Vec<&[u8]> {
    let mut reader = Reader::new(stream);
    std::iter::from_fn(|| (!reader.is_empty()).then(|| reader.bytes().unwrap())).collect()
}

/// `text` with its output lines replaced by what the client does.
pub fn transcript(text: &str, chunk_bytes: usize) -> String {
    let mut replay = Replay::new(chunk_bytes);
    let mut lines = String::new();
    for line in text.lines().filter(|line| !line.starts_with("= ")) {
        lines += &format!("{line}\n");
        if !line.is_empty() && !line.starts_with('#') {
            lines.extend(replay.step(line).iter().map(|output| format!("= {output}\n")));
        }
    }
    lines
}

/// Whether two lines are the same, within the tolerance of `~`.
pub fn matches(ours: &str, theirs: &str) -> bool {
    let number = |word: &str| word.strip_prefix('~')?.parse::<f64>().ok();
    let is_same = |(a, b)| number(a).zip(number(b)).map_or(a == b, |(a, b)| (a - b).abs() <= 1e-6);
    ours.split(' ').count() == theirs.split(' ').count() && ours.split(' ').zip(theirs.split(' ')).all(is_same)
}

fn command_outcome(outcome: CommandOutcome) -> String {
    match outcome {
        CommandOutcome::Refused(reason) => format!("refused {}", reason.code()),
        other => format!("{other:?}").to_lowercase(),
    }
}

fn request_outcome(outcome: RequestOutcome) -> String {
    match outcome {
        RequestOutcome::Refused(denial) => format!("refused {}", denial.code()),
        RequestOutcome::Rejected(reason) => format!("rejected {}", reason.code()),
        other => format!("{other:?}").to_lowercase(),
    }
}

fn down(cause: &DisconnectCause) -> String {
    match cause {
        DisconnectCause::Closed { reason, code, .. } => format!("closed {} {code}", reason.code()),
        DisconnectCause::Failed(ClientError::Version { .. }) => "version".into(),
        DisconnectCause::Failed(ClientError::CatalogHash { .. }) => "schema".into(),
        DisconnectCause::Failed(_) => "malformed".into(),
        _ => "lost".into(),
    }
}
