//! Watching a server.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kenning_client::{Client, ClientConfig, ClientEvent, DisconnectCause, RequestOutcome};
use kenning_net::Connection;
use kenning_wire::codes::CloseReason;
use serde_json::Number;

use super::{Screen, recording};
use crate::failure::BadInput;
use crate::script::values::{find, read_key, write_key};
use crate::text::printable;
use crate::{connect, log};

/// How soon a signal is noticed when the server is quiet.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// As long as a link is given to send its last bytes.
const GOODBYE_WAIT: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Wishes {
    /// Ask for a group. It can be given more than once
    #[arg(long, value_name = "SET=KEY", value_parser = parse_group)]
    subscribe: Vec<(String, Number)>,
    /// The rectangle to see under a ClientRegion profile, by two opposite corners
    #[arg(long, value_name = "X,Y,X,Y", value_parser = parse_rectangle, allow_hyphen_values = true)]
    footprint: Option<[[f64; 2]; 4]>,
}

fn parse_group(text: &str) -> Result<(String, Number), &'static str> {
    let group = text.rsplit_once('=').and_then(|(set, key)| Some((set.to_owned(), key.parse().ok()?)));
    group.ok_or("expected a set and an integer, such as sellers=7")
}

fn parse_rectangle(text: &str) -> Result<[[f64; 2]; 4], &'static str> {
    let finite = |number: &str| number.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    match text.split(',').map(finite).collect::<Vec<_>>()[..] {
        [Some(x0), Some(y0), Some(x1), Some(y1)] => Ok([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]),
        _ => Err("expected four numbers, such as 0,0,500,500"),
    }
}

impl Wishes {
    pub fn is_empty(&self) -> bool {
        self.subscribe.is_empty() && self.footprint.is_none()
    }

    fn subscribe(&self, client: &mut Client) -> Result<()> {
        for (set, key) in &self.subscribe {
            let sets = &client.store().catalog().sets;
            let group = find("group set", set, sets, |set| &set.name)
                .and_then(|index| Ok((index, read_key(&sets[index], key)?)));
            let (set, key) = group.map_err(|error| BadInput(format!("--subscribe: {error}")))?;
            client.subscribe(set, key)?;
        }
        Ok(())
    }
}

pub fn watch(
    urls: &[String],
    mut config: ClientConfig,
    wishes: &Wishes,
    record: Option<&Path>,
    screen: &mut Screen,
) -> Result<()> {
    let (report_failure, failures) = mpsc::sync_channel(1);
    if let Some(path) = record {
        let file = File::create_new(path).and_then(recording::Writer::new);
        let file = Mutex::new(file.map_err(|error| BadInput(format!("cannot create {}: {error}", path.display())))?);
        config = config.tap(move |bytes, at| {
            if let Err(error) = file.lock().unwrap_or_else(PoisonError::into_inner).write(bytes, at) {
                _ = report_failure.try_send(error);
            }
        });
    }
    let mut was_welcomed = false;
    let outcome = Connection::open_any(urls, config).map_err(connect::blame).and_then(|mut connection| {
        let outcome = follow(&mut connection, wishes, &failures, screen);
        was_welcomed = connection.client().cached_catalog().is_some();
        // Without its goodbye, the session would wait on the server to be resumed.
        connection.close();
        while connection.wait(GOODBYE_WAIT).is_some() {}
        outcome
    });
    // An empty recording would only stand in the way of the next try.
    if let Some(path) = record.filter(|_| !was_welcomed) {
        _ = std::fs::remove_file(path);
    }
    outcome
}

fn follow(
    connection: &mut Connection,
    wishes: &Wishes,
    recording_failures: &Receiver<io::Error>,
    screen: &mut Screen,
) -> Result<()> {
    let mut unsettled = wishes.subscribe.len();
    while screen.goes_on(connection.now(), Duration::ZERO) {
        let event = connection.wait(LONGEST_WAIT);
        recording_failures.try_recv().map_or(Ok(()), Err).context("cannot write the recording")?;
        if let Some(event) = event {
            screen.show(&event, connection.client())?;
            match event {
                ClientEvent::Welcomed { .. } => wishes.subscribe(connection.client_mut())?,
                ClientEvent::Frame(frame) if frame.reset => {
                    wishes.footprint.iter().try_for_each(|corners| connection.client_mut().set_footprint(corners))?;
                }
                ClientEvent::RequestSettled { set, key, outcome, .. } => {
                    unsettled -= 1;
                    let set = &connection.store().catalog().sets[set];
                    let warn =
                        |why| log::stderr().line(format!("no group {} of {:?}: {why}", write_key(set, key), set.name));
                    match outcome {
                        RequestOutcome::Refused(denial) => warn(denial.to_string()),
                        RequestOutcome::Rejected(refusal) => warn(refusal.to_string()),
                        _ => {}
                    }
                }
                ClientEvent::FootprintRefused { reason, .. } => log::stderr().line(format!("--footprint: {reason}")),
                ClientEvent::Disconnected { cause, .. } => {
                    screen.flush()?;
                    return end(&cause);
                }
                _ => {}
            }
            screen.stop_if_complete(connection.store(), unsettled);
        }
        let tick = connection.render_tick();
        screen.refresh(connection.client(), tick, connection.now())?;
    }
    ensure!(connection.client().has_session(), "it was stopped before the server had admitted it");
    Ok(screen.finish(connection.client())?)
}

/// A server that shuts down has done nothing wrong.
fn end(cause: &DisconnectCause) -> Result<()> {
    let words = printable(&cause.to_string());
    if !matches!(cause, DisconnectCause::Closed { reason: CloseReason::Shutdown, .. }) {
        bail!(words);
    }
    log::stderr().line(words);
    Ok(())
}
