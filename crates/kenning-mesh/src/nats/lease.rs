//! A lease for each worker and gateway, claimed by compare-and-set.
//!
//! A healthy holder cannot renew while the bucket is being elected a leader, or has been lost. So before a lease is
//! taken its holder is also called, which needs no JetStream.

use std::time::{Duration, Instant};

use async_nats::{Request, RequestErrorKind};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::bucket::{Bucket, seconds_now};
use super::stream::failure;
use crate::MeshError;

pub(super) const RENEWAL_PERIOD: Duration = Duration::from_millis(500);
/// A lease that is seen not to change for this long has lapsed. No clocks are compared.
pub(super) const LEASE: Duration = Duration::from_secs(3);
pub(super) const WATCH_PERIOD: Duration = Duration::from_millis(200);
/// What a node is called with to have it drain. To any call it answers with its vitals.
pub(super) const DRAIN: &str = "drain";
const CALL_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Holder {
    epoch: u64,
    has_left: bool,
}

/// A lease's holder and revision, if it has had one.
type Entry = Option<(Holder, u64)>;

pub(super) struct Lease {
    pub key: String,
    pub epoch: u64,
    revision: u64,
}

/// What watching some leases showed.
pub(super) enum Watched {
    /// The index of one that is free.
    Free(usize, Entry),
    AllHeld,
}

/// What calling a lease's holder showed.
#[derive(PartialEq)]
pub(super) enum Answer {
    Here,
    /// The broker knows of no listener.
    Nobody,
    Silence,
}

pub(super) fn worker_key(index: usize) -> String {
    format!("worker.{index}")
}

pub(super) fn gateway_key(slot: usize) -> String {
    format!("gateway.{slot}")
}

fn revision(entry: Entry) -> Option<u64> {
    entry.map(|(_, revision)| revision)
}

fn has_left(entry: Entry) -> bool {
    entry.is_some_and(|(holder, _)| holder.has_left)
}

impl Bucket {
    pub async fn call(&self, key: &str) -> Result<Answer, MeshError> {
        Ok(self.ask(key, "").await?.map_or_else(|answer| answer, |_| Answer::Here))
    }

    /// Gives what the holder of a lease answers to a `request`, or else why there is no answer.
    pub async fn ask(&self, key: &str, request: &'static str) -> Result<Result<Bytes, Answer>, MeshError> {
        let inbox = self.subjects.answer(&self.client.new_inbox());
        let request = Request::new().inbox(inbox).timeout(Some(CALL_TIMEOUT)).payload(request.into());
        match self.client.send_request(self.subjects.call(key), request).await {
            Ok(answer) => Ok(Ok(answer.payload)),
            Err(error) if error.kind() == RequestErrorKind::NoResponders => Ok(Err(Answer::Nobody)),
            Err(error) if error.kind() == RequestErrorKind::TimedOut => Ok(Err(Answer::Silence)),
            Err(error) => Err(failure(error)),
        }
    }

    /// Waits until one of some leases is found to be free, or all are seen to have live holders.
    pub async fn watch(&self, keys: &[String]) -> Result<Watched, MeshError> {
        let mut unchanged = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            let entry = self.read(key).await?;
            if has_left(entry) || entry.is_none() && self.call(key).await? == Answer::Nobody {
                return Ok(Watched::Free(index, entry));
            }
            unchanged.push((index, revision(entry)));
        }
        let since = Instant::now();
        while !unchanged.is_empty() {
            sleep(WATCH_PERIOD).await;
            let has_lapsed = since.elapsed() >= LEASE;
            for (index, before) in std::mem::take(&mut unchanged) {
                let (key, entry) = (&keys[index], self.read(&keys[index]).await?);
                let is_unchanged = revision(entry) == before;
                if has_left(entry) || is_unchanged && has_lapsed && self.call(key).await? != Answer::Here {
                    return Ok(Watched::Free(index, entry));
                }
                unchanged.extend((is_unchanged && !has_lapsed).then_some((index, before)));
            }
        }
        Ok(Watched::AllHeld)
    }

    /// Claims the first of some leases that is free, and gives its index. It is `None` if all have live holders.
    pub async fn claim(&self, keys: &[String]) -> Result<Option<(usize, Lease)>, MeshError> {
        while let Watched::Free(index, entry) = self.watch(keys).await? {
            let epoch = entry.map_or(0, |(holder, _)| holder.epoch.saturating_add(1)).max(seconds_now());
            let (key, holder) = (keys[index].clone(), Holder { epoch, has_left: false });
            if let Some(revision) = self.swap(&key, holder, revision(entry)).await? {
                return Ok(Some((index, Lease { key, epoch, revision })));
            }
        }
        Ok(None)
    }

    pub async fn renew(&self, lease: &mut Lease, has_left: bool) -> Result<(), MeshError> {
        let (holder, mut expected) = (Holder { epoch: lease.epoch, has_left }, Some(lease.revision));
        loop {
            if let Some(revision) = self.swap(&lease.key, holder, expected).await? {
                lease.revision = revision;
                return Ok(());
            }
            // The answer to an earlier renewal may have been lost, or the bucket, or its latest writes.
            expected = match self.read::<Holder>(&lease.key).await? {
                Some((holder, _)) if holder.epoch > lease.epoch => return Err(MeshError::Replaced(lease.key.clone())),
                entry => revision(entry),
            };
        }
    }
}
