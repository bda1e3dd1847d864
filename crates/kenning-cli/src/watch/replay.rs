//! Playing a recording through a real client.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use kenning_client::{Client, ClientConfig, ClientEvent, DisconnectCause};

use super::Screen;
use super::recording::{Reader, Unreadable};
use crate::failure::BadInput;
use crate::log;
use crate::text::printable;

pub fn play(path: &Path, screen: &mut Screen) -> Result<()> {
    let blame = |problem: Unreadable| BadInput(format!("cannot replay {}: {problem}", path.display()));
    let mut reader = File::open(path).map_err(Into::into).map(BufReader::new).and_then(Reader::new).map_err(blame)?;
    let (mut client, started) = (Client::new(ClientConfig::default().reconnect(false)), Instant::now());
    client.link_opened(Duration::ZERO);
    loop {
        let (bytes, at) = match reader.next_chunk() {
            Ok(Some(chunk)) => chunk,
            end => {
                screen.finish(client.store())?;
                return Ok(end.map(drop).map_err(blame)?);
            }
        };
        let pause = if screen.is_animated() { at.saturating_sub(started.elapsed()) } else { Duration::ZERO };
        if !screen.goes_on(at, pause) {
            return Ok(screen.finish(client.store())?);
        }
        client.receive(bytes, at);
        while !screen.is_done
            && let Some(event) = client.poll(at)
        {
            screen.show(&event, client.store())?;
            screen.stop_if_complete(client.store(), 0);
            if let ClientEvent::Disconnected { cause, .. } = event {
                let words = printable(&cause.to_string());
                if !matches!(cause, DisconnectCause::Closed { .. }) {
                    bail!(BadInput(format!("cannot replay {} any further: {words}", path.display())));
                }
                log::stderr().line(words);
                return Ok(());
            }
        }
        let tick = client.render_tick(at);
        screen.refresh(client.store(), tick, at)?;
        // A file can wait, so no table is left out.
        screen.flush()?;
    }
}
