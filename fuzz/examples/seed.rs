//! Starts each target's corpus from the golden streams, and from a message of each type that a client sends.

#[path = "../../crates/kenning-cli/src/watch/recording.rs"]
#[expect(dead_code, reason = "seeds are only written")]
mod recording;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Duration;

use kenning_wire::datagram::Receipt;
use kenning_wire::message::{Ack, Applied, ClientMessage, CommandMessage, Hello, RequestMessage, ServerMessage};
use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> Outcome {
    for entry in fs::read_dir(Path::new(ROOT).join("../vectors"))? {
        let entry = entry?;
        for (index, case) in fs::read_to_string(entry.path())?.split("\ncase ").skip(1).enumerate() {
            let (name, mut packets, mut reads) = (format!("{}-{index}", entry.file_name().display()), vec![], vec![]);
            for (step, bytes) in case.lines().filter_map(|line| line.split_once(" x")) {
                if step == "recv" || step == "datagram" {
                    let bytes = unhex(bytes)?;
                    put_packet(step == "datagram", &bytes, &mut packets);
                    reads.extend((step == "recv").then_some(bytes));
                }
            }
            save("server_to_client", &name, &packets)?;
            seed_from_server(&name, &reads)?;
        }
    }
    seed_old_recordings()?;
    seed_from_client()
}

/// They are of wire version 1, which today's writer does not write.
fn seed_old_recordings() -> Outcome {
    for entry in fs::read_dir(Path::new(ROOT).join("../crates/kenning-cli/tests/recordings"))? {
        let (entry, mut file) = (entry?, Vec::new());
        recording::Writer::new(&mut file)?;
        let is_chunk = |line: &&str| line.starts_with(|first: char| first.is_ascii_hexdigit());
        for chunk in fs::read_to_string(entry.path())?.lines().filter(is_chunk).map(unhex) {
            let chunk = chunk?;
            file.extend([&0u64.to_le_bytes()[..], &(chunk.len() as u32).to_le_bytes(), &chunk].concat());
        }
        save("recording", &format!("old-{}", entry.file_name().display()), &file)?;
    }
    save("recording", "old-session", &fs::read(Path::new(ROOT).join("../released/0.1.0/session.rec"))?)
}

fn unhex(hex: &str) -> Outcome<Vec<u8>> {
    hex.as_bytes().chunks(2).map(|pair| Ok(u8::from_str_radix(str::from_utf8(pair)?, 16)?)).collect()
}

fn put_packet(is_datagram: bool, bytes: &[u8], out: &mut Vec<u8>) {
    for bytes in bytes.chunks(usize::from(u16::MAX >> 1)) {
        out.extend(((bytes.len() as u16) << 1 | u16::from(is_datagram)).to_le_bytes());
        out.extend(bytes);
    }
}

fn save(target: &str, name: &str, bytes: &[u8]) -> Outcome {
    let folder = Path::new(ROOT).join("corpus").join(target);
    fs::create_dir_all(&folder)?;
    Ok(fs::write(folder.join(name), bytes)?)
}

fn seed_from_server(name: &str, reads: &[Vec<u8>]) -> Outcome {
    let (stream, mut file) = (reads.concat(), Vec::new());
    let mut writer = recording::Writer::new(&mut file)?;
    (0..).zip(reads).try_for_each(|(turn, bytes)| writer.write(bytes, Duration::from_millis(50) * turn))?;
    save("recording", name, &file)?;
    if let Ok(Some(body)) = Reassembly::default().next(&mut &stream[..], MAX_SERVER_BODY)
        && let Ok(ServerMessage::Welcome(welcome)) = ServerMessage::decode(body)
    {
        save("catalog", name, welcome.catalog)?;
    }
    Ok(())
}

fn seed_from_client() -> Outcome {
    let applied = Applied { epoch: 1, tick: 1 };
    let command = |command, fields| {
        let command = CommandMessage { sequence: 1, applied, drawn_tick: 0, drawn_fraction: 0, command, fields };
        ClientMessage::Command(command)
    };
    let request =
        |sequence, subscribe, set| ClientMessage::Request(RequestMessage { sequence, subscribe, set, key: 2 });
    let footprint = |axes| {
        let vertices = vec![[0.0, 0.0, 0.0], [300.0, 0.0, 0.0], [0.0, 300.0, 0.0], [200.0, 200.0, 300.0]];
        ClientMessage::Footprint { applied, axes, vertices }
    };
    let ack = |holds_motion, heard_later| {
        ClientMessage::Ack(Ack { applied, holds_motion, heard_later, delay: Duration::from_millis(3) })
    };
    let receipt = |heard_tick, next, lost| {
        ClientMessage::Receipt(Receipt { applied_tick: 1, heard_tick, next, lost, missing: lost, ..Receipt::default() })
    };
    let conversations = [
        vec![ClientMessage::Hello(Hello::default())],
        vec![ack(false, 0), ClientMessage::Goodbye],
        vec![footprint(2), ack(true, 0), ack(true, 1)],
        vec![request(1, true, 0), request(2, true, 1), request(3, false, 1)],
        vec![footprint(2), footprint(3)],
        vec![footprint(3)],
        vec![footprint(2), receipt(2, 0, 0), receipt(3, 0, 0), receipt(4, 1, 0), receipt(5, 2, 1)],
    ];
    let commands = (0..4).map(|index| vec![command(index, &[2; 100])]);
    for (index, messages) in conversations.into_iter().chain(commands).enumerate() {
        for settings in [0, 1, 3, 5] {
            let mut input = vec![settings];
            for message in &messages {
                let mut bytes = Vec::new();
                message.put(&mut bytes);
                put_packet(matches!(message, ClientMessage::Receipt(_)), &bytes, &mut input);
            }
            save("client_to_server", &format!("{index}-{settings}"), &input)?;
        }
    }
    Ok(())
}
