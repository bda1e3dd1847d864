//! Writes a golden stream while running it, so that a scenario can say what each step must yield.

use kenning_client::Store;

use crate::assemble::*;
use crate::replay::spelling::{hex, reals, unhex};
use crate::replay::{Replay, matches};
use crate::world;

pub const EMPTY: &str = "store tick=0 complete=0 applied=0 lost=0 repeats=0";

pub struct Script {
    replay: Replay,
    text: String,
    output: Vec<String>,
    epoch: u8,
}

/// Lets a scenario write `{1.5}` or `{1,2}` for reals, and `<1;2>` for a struct.
fn with_reals(line: &str) -> String {
    let Some((before, (numbers, after))) = line.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?))) else {
        return braced(line);
    };
    let numbers: Vec<f64> = numbers.split(',').map(|number| number.parse().unwrap()).collect();
    format!("{}{}{}", braced(before), reals(&numbers), with_reals(after))
}

fn braced(text: &str) -> String {
    text.replace('<', "{").replace('>', "}")
}

/// Whether an output is the line that a scenario expects, in which `*` is any word.
fn is_expected(output: &str, line: &str) -> bool {
    let (line, mut words) = (with_reals(line), output.split(' '));
    let line: Vec<_> = line.split(' ').map(|word| words.next().filter(|_| word == "*").unwrap_or(word)).collect();
    matches(output, &line.join(" "))
}

impl Script {
    pub fn run(title: &str, scenario: fn(&mut Self)) -> String {
        let mut script =
            Self { replay: Replay::new(usize::MAX), text: format!("# {title}\n"), output: vec![], epoch: 0 };
        scenario(&mut script);
        script.text
    }

    pub fn step(&mut self, line: impl AsRef<str>) -> &mut Self {
        let line = with_reals(line.as_ref());
        self.output = self.replay.step(&line);
        self.text += &format!("{line}\n");
        self.text.extend(self.output.iter().map(|output| format!("= {output}\n")));
        self
    }

    pub fn note(&mut self, note: &str) -> &mut Self {
        self.text += &format!("# {note}\n");
        self
    }

    pub fn case(&mut self, name: &str) -> &mut Self {
        self.text.push('\n');
        self.epoch = 0;
        self.step(format!("case {}", name.replace(' ', "-")))
    }

    /// The last step must have yielded these lines and no others.
    #[track_caller]
    pub fn gives(&mut self, lines: &[&str]) -> &mut Self {
        assert_eq!(self.output.len(), lines.len(), "{:#?} in place of {lines:#?}", self.output);
        for (output, line) in self.output.iter().zip(lines) {
            assert!(is_expected(output, line), "{output:?} in place of {:?}", with_reals(line));
        }
        self
    }

    /// The last step must have yielded these lines among others.
    #[track_caller]
    pub fn has(&mut self, lines: &[&str]) -> &mut Self {
        for line in lines {
            assert!(self.output.iter().any(|output| is_expected(output, line)), "no {line:?} in {:#?}", self.output);
        }
        self
    }

    /// The last step must have yielded no line that starts with this.
    #[track_caller]
    pub fn lacks(&mut self, start: &str) -> &mut Self {
        assert!(!self.output.iter().any(|output| output.starts_with(start)), "{start:?} in {:#?}", self.output);
        self
    }

    /// The last step must have been refused for this cause, and not for a slip elsewhere in its bytes.
    #[track_caller]
    pub fn is_refused(&mut self, cause: &str) -> &mut Self {
        let ending = if self.output.len() == 1 { 1 } else { 0 };
        self.gives(&["ended", "down malformed stop"][ending..]);
        assert!(self.replay.complaint.contains(cause), "{:?} in place of {cause:?}", self.replay.complaint);
        self.dump().gives(&[EMPTY])
    }

    #[track_caller]
    pub fn sends(&mut self, bodies: &[Bytes]) -> &mut Self {
        let lines: Vec<_> = bodies.iter().map(|body| format!("sent {}", hex(body))).collect();
        self.step("take").gives(&lines.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The client must have this datagram to send, and nothing else.
    #[track_caller]
    pub fn answers(&mut self, datagram: Bytes) -> &mut Self {
        self.step("take").gives(&[&format!("sent-datagram {}", hex(datagram))])
    }

    /// Takes what the client has to send, as a stream.
    pub fn take(&mut self) -> Bytes {
        self.step("take").yielded("sent ").flat_map(sized).collect()
    }

    /// The bytes in each line of the last step that starts with this.
    pub fn yielded(&self, start: &str) -> impl Iterator<Item = Bytes> {
        self.output.iter().filter_map(move |line| line.strip_prefix(start)).map(unhex)
    }

    pub fn store(&self) -> &Store {
        self.replay.client.store()
    }

    /// What the last `clock` gave.
    pub fn render_tick(&self) -> f64 {
        let line = self.text.lines().rfind(|line| line.starts_with("= clock ")).unwrap();
        line.split(" ~").nth(2).unwrap().parse().unwrap()
    }

    pub fn time(&mut self, ms: u64) -> &mut Self {
        self.step(format!("time {ms}"))
    }

    pub fn dump(&mut self) -> &mut Self {
        self.step("dump")
    }

    pub fn recv(&mut self, stream: Bytes) -> &mut Self {
        self.step(format!("recv {}", hex(stream)))
    }

    pub fn datagram(&mut self, datagram: Bytes) -> &mut Self {
        self.step(format!("datagram {}", hex(datagram)))
    }

    pub fn message(&mut self, body: Bytes) -> &mut Self {
        self.recv(sized(body))
    }

    /// Opens a link and takes its Hello.
    pub fn open(&mut self) -> &mut Self {
        self.step("open").step("take")
    }

    #[track_caller]
    pub fn admit(&mut self, welcome: Welcome) -> &mut Self {
        self.open().message(welcome.body()).gives(&["welcome new"])
    }

    /// Starts a case that is on the planet at tick 101 and epoch 1, with nothing to send.
    #[track_caller]
    pub fn play(&mut self, name: &str, blocks: Bytes) -> &mut Self {
        self.case(name).admit(world::welcome()).reset(b![world::planet(), blocks]).has(&["frame 101 reset"]);
        let is_moving = self.store().entities().any(|entity| entity.velocity().is_some_and(|it| it != [0.0; 3]));
        self.sends(&[ack_with(1, 101, is_moving.into(), 0, 0)])
    }

    pub fn reset(&mut self, blocks: Bytes) -> &mut Self {
        self.epoch += 1;
        self.message(reset(COMPLETE, self.epoch, 1, blocks))
    }

    pub fn frame(&mut self, blocks: Bytes) -> &mut Self {
        self.frame_after(1, blocks)
    }

    /// A frame of leading records alone, one span on.
    pub fn records(&mut self, records: Bytes) -> &mut Self {
        self.message(Frame { flags: COMPLETE, records, ..Frame::default() }.body())
    }

    /// Starts a case with options, whose frame of tick 101 comes on time, at 50 ms.
    #[track_caller]
    pub fn play_on_time(&mut self, name: &str, options: &[&str], blocks: Bytes) -> &mut Self {
        options.iter().fold(self.case(name), |script, option| script.step(format!("option {option}")));
        self.admit(world::welcome()).time(50).reset(b![world::planet(), blocks]).has(&["frame 101 reset"])
    }

    pub fn frame_after(&mut self, step: u64, blocks: Bytes) -> &mut Self {
        self.message(frame(COMPLETE, step, blocks))
    }
}
