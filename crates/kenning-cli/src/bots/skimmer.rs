//! A bot that does not decode, and so costs little more than its system calls.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kenning_client::{Client, ClientConfig, DisconnectCause};
use kenning_net::RawLink;
use kenning_wire::message::ClientMessage;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::skim::{Ending, Skim};
use super::tally::Tally;
use super::{UNWELCOMED, whims};

/// As for a real client.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// The bytes with which a real client would greet.
pub fn hello(config: ClientConfig) -> Arc<[u8]> {
    let mut client = Client::new(config);
    client.link_opened(Duration::ZERO);
    client.take_outgoing(Duration::ZERO).into()
}

pub async fn play(
    connecting: impl Future<Output = io::Result<RawLink>>,
    hello: Arc<[u8]>,
    tally: Arc<Tally>,
    stop: CancellationToken,
) {
    let mut link = match stop.run_until_cancelled(connecting).await {
        Some(Ok(link)) => link,
        Some(Err(error)) => return tally.note_error(&DisconnectCause::ConnectFailed(error.to_string()).to_string()),
        None => return tally.note_error(UNWELCOMED),
    };
    let (mut skim, mut out) = (Skim::default(), hello.to_vec());
    let ending = stop.run_until_cancelled(converse(&mut link, &mut skim, &mut out, &tally)).await;
    match &ending {
        Some(Ending::Closed(cause)) if skim.is_welcomed() => tally.note_close(cause),
        Some(Ending::Closed(cause) | Ending::Failed(cause)) => tally.note_error(cause),
        None if !skim.is_welcomed() => tally.note_error(UNWELCOMED),
        None => {}
    }
    // A write that was cut short leaves `out` full, and nothing can follow it.
    let mut last = Vec::new();
    if out.is_empty() && skim.is_welcomed() && !matches!(ending, Some(Ending::Closed(_))) {
        ClientMessage::Goodbye.put(&mut last);
    }
    Box::pin(link.close(&last)).await;
}

async fn converse(link: &mut RawLink, skim: &mut Skim, out: &mut Vec<u8>, tally: &Tally) -> Ending {
    let (whim, mut heard_at) = (sleep(whims::first_pause()), Instant::now());
    tokio::pin!(whim);
    loop {
        link.write(out).await;
        out.clear();
        let mut outcome = Ok(());
        let take = |bytes: &[u8]| {
            heard_at = Instant::now();
            outcome = skim.receive(bytes, tally);
        };
        tokio::select! {
            is_open = link.read(take) => match outcome {
                Ok(()) if is_open => skim.acknowledge(heard_at.elapsed(), out),
                Ok(()) => return Ending::Closed(DisconnectCause::Lost.to_string()),
                Err(ending) => return ending,
            },
            () = &mut whim => {
                if heard_at.elapsed() > LONGEST_SILENCE {
                    return Ending::Closed(DisconnectCause::Silent.to_string());
                }
                whim.set(sleep(whims::next_pause()));
                if let Err(error) = skim.follow_a_whim(out) {
                    return Ending::Failed(error.to_string());
                }
            }
        }
    }
}
