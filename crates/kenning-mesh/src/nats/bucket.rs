//! The mesh's key-value bucket, and its count of starts.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use async_nats::Client;
use async_nats::jetstream::kv;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tokio::sync::watch;
use tokio::time::sleep;

use super::BusConfig;
use super::lease::{LEASE, WATCH_PERIOD};
use super::stream::{Stream, failure};
use super::subjects::Subjects;
use crate::MeshError;

const FORMAT: u32 = 1;
const STARTS: &str = "starts";
/// How long a joining node waits for the bucket. A cluster takes up to 10 s to elect a leader, and may need two tries.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    value: T,
}

pub(super) struct Bucket {
    pub client: Client,
    pub subjects: Subjects,
    stream: Stream,
    store: watch::Sender<Arc<kv::Store>>,
    /// The highest count of starts that it has been seen to have.
    starts: AtomicU64,
}

/// Counters start from the time, so that they still rise if the bucket is lost.
pub(super) fn seconds_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(1, |since| since.as_secs())
}

/// Tries again while the bucket is out of reach, as it is in an election.
async fn patiently<T>(client: &Client, attempt: impl AsyncFn() -> Result<T, MeshError>) -> Result<T, MeshError> {
    let (since, mut has_warned) = (Instant::now(), false);
    loop {
        let cause = match attempt().await {
            Err(MeshError::Bucket(cause)) => cause,
            outcome => return outcome,
        };
        let server = client.server_info();
        let advice = match (server.jetstream, server.cluster.is_some()) {
            (false, false) => return Err(failure(format!("{cause}. The NATS server needs JetStream turned on"))),
            (true, false) => "Check the NATS server, and this user's permissions",
            (_, true) => "Check that most of the cluster's JetStream servers are up, and this user's permissions",
        };
        if since.elapsed() >= PATIENCE {
            return Err(failure(format!("{cause}. {advice}")));
        }
        if since.elapsed() >= LEASE && !std::mem::replace(&mut has_warned, true) {
            tracing::warn!(cause, "waiting for the mesh's bucket");
        }
        sleep(WATCH_PERIOD).await;
    }
}

impl Bucket {
    pub async fn open(client: Client, config: &BusConfig) -> Result<Self, MeshError> {
        let stream = Stream::new(client.clone(), config);
        let store = watch::Sender::new(Arc::new(patiently(&client, async || stream.open().await).await?));
        Ok(Self { client, subjects: Subjects::new(&config.name), stream, store, starts: AtomicU64::new(0) })
    }

    fn store(&self) -> Arc<kv::Store> {
        self.store.borrow().clone()
    }

    /// Makes the bucket again, if the broker has lost it.
    pub async fn reopen(&self) -> Result<(), MeshError> {
        self.store.send_replace(Arc::new(self.stream.open().await?));
        Ok(())
    }

    pub async fn replicate(&self) -> Result<(), MeshError> {
        self.stream.replicate(&self.store()).await
    }

    /// Runs a step of joining, which outlasts an election or the loss of the bucket.
    pub async fn patiently<T, F>(&self, step: impl Fn() -> F) -> Result<T, MeshError>
    where
        F: Future<Output = Result<T, MeshError>>,
    {
        let attempt = async || {
            let outcome = step().await;
            if let Err(MeshError::Bucket(_)) = outcome {
                self.reopen().await?;
            }
            outcome
        };
        patiently(&self.client, attempt).await
    }

    /// Gives a key's value and revision.
    pub async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<(T, u64)>, MeshError> {
        let entry = self.store().entry(key).await.map_err(failure)?;
        let Some(entry) = entry.filter(|entry| entry.operation == kv::Operation::Put) else { return Ok(None) };
        let unreadable = |cause: &dyn Display| MeshError::Stored { key: key.to_owned(), cause: cause.to_string() };
        let stored: Stored<Json> = serde_json::from_slice(&entry.value).map_err(|cause| unreadable(&cause))?;
        if stored.format != FORMAT {
            return Err(unreadable(&format!("it is of format {}, and this release reads {FORMAT}", stored.format)));
        }
        Ok(Some((T::deserialize(stored.value).map_err(|cause| unreadable(&cause))?, entry.revision)))
    }

    /// Writes a key that is at `revision`, or absent. Gives the new revision, or `None` if it had moved on.
    pub async fn swap(
        &self,
        key: &str,
        value: impl Serialize,
        revision: Option<u64>,
    ) -> Result<Option<u64>, MeshError> {
        let bytes = serde_json::to_vec(&Stored { format: FORMAT, value }).map_err(failure)?.into();
        match revision {
            Some(revision) => self.stream.update(key, bytes, revision).await,
            None => match self.store().create(key, bytes).await {
                Err(error) if error.kind() == kv::CreateErrorKind::AlreadyExists => Ok(None),
                outcome => outcome.map(Some).map_err(failure),
            },
        }
    }

    pub async fn count_start(&self) -> Result<u64, MeshError> {
        loop {
            let entry = self.read::<u64>(STARTS).await?;
            let start = entry.map_or_else(seconds_now, |(starts, _)| starts.wrapping_add(1));
            if self.swap(STARTS, start, entry.map(|(_, revision)| revision)).await?.is_some() {
                self.starts.fetch_max(start, Ordering::Relaxed);
                return Ok(start);
            }
        }
    }

    /// Puts back the count of starts, if the bucket has lost some.
    pub async fn restore_starts(&self) -> Result<(), MeshError> {
        let entry = self.read::<u64>(STARTS).await?;
        let stored = entry.map_or(0, |(starts, _)| starts);
        let seen = self.starts.fetch_max(stored, Ordering::Relaxed);
        if stored < seen {
            self.swap(STARTS, seen, entry.map(|(_, revision)| revision)).await?;
        }
        Ok(())
    }
}
