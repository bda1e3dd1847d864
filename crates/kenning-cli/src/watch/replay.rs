//! Playing a recording through a real client.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kenning_client::{Client, ClientConfig, ClientEvent, DisconnectCause};

use super::Screen;
use super::recording::{Reader, Unreadable};
use super::upgrade::{MAX_FRAME_BYTES, Upgrade};
use crate::failure::BadInput;
use crate::log;
use crate::text::printable;

pub fn play(path: &Path, screen: &mut Screen) -> Result<()> {
    let blame = |problem: Unreadable| BadInput(format!("cannot replay {}: {problem}", path.display()));
    let mut reader = File::open(path).map_err(Into::into).map(BufReader::new).and_then(Reader::new).map_err(blame)?;
    let give_up = |cause: String| BadInput(format!("cannot replay {} any further: {cause}", path.display()));
    let config = ClientConfig::default().max_frame_bytes(MAX_FRAME_BYTES).max_buffered_bytes(2 * MAX_FRAME_BYTES);
    let (mut client, mut upgrade, started) = (Client::new(config.reconnect(false)), Upgrade::default(), Instant::now());
    client.link_opened(Duration::ZERO);
    loop {
        let (mut bytes, at) = match reader.next_chunk() {
            Ok(Some(chunk)) => chunk,
            end => {
                screen.finish(&client)?;
                return Ok(end.map(drop).map_err(blame)?);
            }
        };
        let pause = if screen.is_animated() { at.saturating_sub(started.elapsed()) } else { Duration::ZERO };
        if !screen.goes_on(at, pause) {
            return Ok(screen.finish(&client)?);
        }
        while !screen.is_done
            && let Some(piece) = upgrade.next(&mut bytes).map_err(|malformed| give_up(malformed.to_string()))?
        {
            client.receive(piece.bytes, at);
            while !screen.is_done
                && let Some(mut event) = client.poll(at)
            {
                if let ClientEvent::Frame(frame) = &mut event {
                    frame.bytes = piece.frame_bytes.unwrap_or(frame.bytes);
                }
                screen.show(&event, &client)?;
                screen.stop_if_complete(client.store(), 0);
                if let ClientEvent::Disconnected { cause, .. } = event {
                    let words = printable(&cause.to_string());
                    ensure!(matches!(cause, DisconnectCause::Closed { .. }), give_up(words));
                    log::stderr().line(words);
                    return Ok(());
                }
            }
        }
        let tick = client.render_tick(at);
        screen.refresh(&client, tick, at)?;
        // A file can wait, so no table is left out.
        screen.flush()?;
    }
}
