//! The mesh's key-value bucket: its declarations, and a lease for each worker and gateway, claimed by compare-and-set.

use std::fmt::Display;
use std::time::{Duration, Instant, SystemTime};

use async_nats::Client;
use async_nats::jetstream::{self, kv, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tokio::time::sleep;

use super::BusConfig;
use crate::layout::first_difference;
use crate::{Declarations, MeshError};

const FORMAT: u32 = 1;
const DECLARATIONS: &str = "declarations";
const STARTS: &str = "starts";
pub(super) const RENEWAL_PERIOD: Duration = Duration::from_millis(500);
/// A lease that is seen not to change for this long has no live holder. No clocks are compared.
const LEASE: Duration = Duration::from_secs(3);
const WATCH_PERIOD: Duration = Duration::from_millis(200);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(1);
const CREATION_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    value: T,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Holder {
    epoch: u64,
    has_left: bool,
}

pub(super) struct Lease {
    key: String,
    pub epoch: u64,
    revision: u64,
}

/// What watching some leases showed.
enum Watched {
    /// The index of one that is free, with its holder and revision, if it has had one.
    Free(usize, Option<(Holder, u64)>),
    AllHeld,
}

pub(super) struct Bucket(kv::Store);

fn failure(cause: impl Display) -> MeshError {
    MeshError::Bucket(cause.to_string())
}

/// Counters start from the time, so that they still rise if the bucket is lost.
fn seconds_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(1, |since| since.as_secs())
}

/// What `create_key_value` would make. That call first asks about the account, and cannot read a 2.9 server's answer.
fn stream_behind(bucket: &str, replicas: usize) -> stream::Config {
    stream::Config {
        name: format!("KV_{bucket}"),
        subjects: vec![format!("$KV.{bucket}.>")],
        max_messages_per_subject: 1,
        num_replicas: replicas,
        discard: stream::DiscardPolicy::New,
        allow_rollup: true,
        deny_delete: true,
        ..Default::default()
    }
}

pub(super) fn worker_key(index: usize) -> String {
    format!("worker.{index}")
}

impl Bucket {
    pub async fn open(client: Client, config: &BusConfig) -> Result<Self, MeshError> {
        let (mut context, bucket) = (jetstream::new(client), format!("kenning-{}", config.name));
        context.set_timeout(CREATION_TIMEOUT);
        let creation = match context.get_key_value(&bucket).await {
            Ok(_) => Ok(()),
            Err(_) => context.create_stream(stream_behind(&bucket, config.replicas)).await.map(drop),
        };
        context.set_timeout(REQUEST_TIMEOUT);
        // Creating it fails if another node has just done so.
        let store = context.get_key_value(bucket).await;
        store.map(Self).map_err(|cause| creation.map_or_else(failure, |()| failure(cause)))
    }

    async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<(T, u64)>, MeshError> {
        let entry = self.0.entry(key).await.map_err(failure)?;
        let Some(entry) = entry.filter(|entry| entry.operation == kv::Operation::Put) else { return Ok(None) };
        let unreadable = |cause: &dyn Display| MeshError::Stored { key: key.to_owned(), cause: cause.to_string() };
        let stored: Stored<Json> = serde_json::from_slice(&entry.value).map_err(|cause| unreadable(&cause))?;
        if stored.format != FORMAT {
            return Err(unreadable(&format!("it is of format {}, and this release reads {FORMAT}", stored.format)));
        }
        Ok(Some((T::deserialize(stored.value).map_err(|cause| unreadable(&cause))?, entry.revision)))
    }

    /// Writes a key that is at `revision`, or absent. Gives the new revision, or `None` if it had moved on.
    async fn swap(&self, key: &str, value: impl Serialize, revision: Option<u64>) -> Result<Option<u64>, MeshError> {
        let bytes = serde_json::to_vec(&Stored { format: FORMAT, value }).map_err(failure)?.into();
        match revision {
            Some(revision) => match self.0.update(key, bytes, revision).await {
                Err(error) if error.kind() == kv::UpdateErrorKind::WrongLastRevision => Ok(None),
                outcome => outcome.map(Some).map_err(failure),
            },
            None => match self.0.create(key, bytes).await {
                Err(error) if error.kind() == kv::CreateErrorKind::AlreadyExists => Ok(None),
                outcome => outcome.map(Some).map_err(failure),
            },
        }
    }

    /// Waits until one of some leases is found to be free, or all are seen to be renewed.
    async fn watch(&self, keys: &[String]) -> Result<Watched, MeshError> {
        let mut unchanged = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            match self.read::<Holder>(key).await? {
                Some((holder, revision)) if !holder.has_left => unchanged.push((index, holder, revision)),
                entry => return Ok(Watched::Free(index, entry)),
            }
        }
        let since = Instant::now();
        while !unchanged.is_empty() {
            sleep(WATCH_PERIOD).await;
            let has_expired = since.elapsed() >= LEASE;
            for (index, holder, revision) in std::mem::take(&mut unchanged) {
                match self.read::<Holder>(&keys[index]).await? {
                    Some((_, now)) if now == revision && !has_expired => unchanged.push((index, holder, revision)),
                    Some((holder, now)) if now != revision && !holder.has_left => {}
                    entry => return Ok(Watched::Free(index, entry)),
                }
            }
        }
        Ok(Watched::AllHeld)
    }

    /// Claims the first of some leases that is free, and gives its index. It is `None` if all have live holders.
    pub async fn claim(&self, keys: &[String]) -> Result<Option<(usize, Lease)>, MeshError> {
        while let Watched::Free(index, entry) = self.watch(keys).await? {
            let epoch = entry.map_or(0, |(holder, _)| holder.epoch.saturating_add(1)).max(seconds_now());
            let (key, holder) = (keys[index].clone(), Holder { epoch, has_left: false });
            if let Some(revision) = self.swap(&key, holder, entry.map(|(_, revision)| revision)).await? {
                return Ok(Some((index, Lease { key, epoch, revision })));
            }
        }
        Ok(None)
    }

    pub async fn renew(&self, lease: &mut Lease, has_left: bool) -> Result<(), MeshError> {
        let (holder, mut revision) = (Holder { epoch: lease.epoch, has_left }, Some(lease.revision));
        loop {
            if let Some(revision) = self.swap(&lease.key, holder, revision).await? {
                lease.revision = revision;
                return Ok(());
            }
            // The answer to an earlier renewal may have been lost.
            revision = match self.read::<Holder>(&lease.key).await? {
                Some((holder, _)) if holder.epoch != lease.epoch => return Err(MeshError::Replaced(lease.key.clone())),
                entry => entry.map(|(_, revision)| revision),
            };
        }
    }

    pub async fn count_start(&self) -> Result<u64, MeshError> {
        loop {
            let entry = self.read::<u64>(STARTS).await?;
            let start = entry.map_or_else(seconds_now, |(starts, _)| starts.wrapping_add(1));
            if self.swap(STARTS, start, entry.map(|(_, revision)| revision)).await?.is_some() {
                return Ok(start);
            }
        }
    }

    async fn declarations(&self) -> Result<Option<Declarations>, MeshError> {
        Ok(self.read(DECLARATIONS).await?.map(|(declarations, _)| declarations))
    }

    pub async fn wait_for_declarations(&self) -> Result<Declarations, MeshError> {
        let mut warn_at = Instant::now() + LEASE;
        loop {
            if let Some(declarations) = self.declarations().await? {
                return Ok(declarations);
            }
            if Instant::now() >= warn_at {
                tracing::warn!("waiting for the mesh's first worker to start");
                warn_at += 20 * LEASE;
            }
            sleep(WATCH_PERIOD).await;
        }
    }

    /// Fails if the mesh's declarations are no longer these.
    pub async fn confirm(&self, ours: &Declarations) -> Result<(), MeshError> {
        let theirs = self.declarations().await?;
        let difference = theirs.and_then(|theirs| first_difference(&ours.to_json(), &theirs.to_json()));
        difference.map_or(Ok(()), |path| Err(MeshError::Declarations(path)))
    }

    /// Makes these the mesh's declarations, unless a live worker has others.
    pub async fn declare(&self, ours: &Declarations) -> Result<(), MeshError> {
        loop {
            let entry = self.read::<Declarations>(DECLARATIONS).await?;
            if let Some((theirs, _)) = &entry {
                let Some(path) = first_difference(&ours.to_json(), &theirs.to_json()) else { return Ok(()) };
                let keys: Vec<_> = (0..theirs.workers().len()).map(|index| [worker_key(index)]).collect();
                let leases = futures_util::future::try_join_all(keys.iter().map(|key| self.watch(key))).await?;
                if leases.iter().any(|lease| matches!(lease, Watched::AllHeld)) {
                    return Err(MeshError::Declarations(path));
                }
            }
            if self.swap(DECLARATIONS, ours, entry.map(|(_, revision)| revision)).await?.is_some() {
                return Ok(());
            }
        }
    }
}
