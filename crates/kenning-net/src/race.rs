//! Trying several ways to connect, without waiting out one that hangs.

use std::io;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

/// Gives the first success, or every failure in the order that they came, each with the key of its try.
///
/// Each try is started when one fails, or the one before has had its head start. That one carries on, so it can still win.
pub async fn race<K, T, F: Future<Output = io::Result<T>>>(
    keys: impl IntoIterator<Item = K>,
    head_start: Duration,
    start: impl Fn(&K) -> F,
) -> Result<(K, T), Vec<(K, io::Error)>> {
    let (mut untried, mut tries, mut failures) = (keys.into_iter(), FuturesUnordered::new(), Vec::new());
    loop {
        if let Some(key) = untried.next() {
            tries.push(start(&key).map(move |outcome| (key, outcome)));
        }
        match tokio::time::timeout(head_start, tries.next()).await {
            Ok(Some((key, Ok(winner)))) => return Ok((key, winner)),
            Ok(Some((key, Err(error)))) => failures.push((key, error)),
            Ok(None) => return Err(failures),
            Err(_) => {}
        }
    }
}
