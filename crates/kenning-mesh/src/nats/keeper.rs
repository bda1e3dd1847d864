//! Keeping a node's place in the mesh, for as long as its loop turns.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::bucket::Bucket;
use super::lease::{Lease, RENEWAL_PERIOD};
use super::log::Warnings;
use crate::{Declarations, MeshError};

/// A game may load its world for this long, before its first tick.
const LONGEST_LOAD: Duration = Duration::from_secs(600);
/// A process that has stood still for this long may have lost its lease.
const DOUBTFUL_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_DOUBT: Duration = Duration::from_secs(2);
const TENDING_PERIOD: Duration = Duration::from_secs(2);
const TENDINGS_A_REPLICATION: u32 = 5;

/// The side of it that the node's loop has.
pub(super) struct Keeper {
    grace: Duration,
    checked_in_at: Instant,
    /// When the loop will count as hung.
    deadline: watch::Sender<Instant>,
    /// Counts the times that the loop has asked whether the place is still its own.
    doubts: Option<watch::Sender<u64>>,
    /// The number of a doubt that a renewal has settled, or why the node must stop.
    verdicts: mpsc::Receiver<Result<u64, MeshError>>,
}

pub(super) struct Tenancy {
    pub bucket: Arc<Bucket>,
    pub declarations: Declarations,
    pub is_worker: bool,
}

/// The side of it that the bus's thread has.
struct Keeping {
    tenancy: Tenancy,
    deadline: watch::Receiver<Instant>,
    verdicts: mpsc::Sender<Result<u64, MeshError>>,
    warnings: Warnings,
}

impl Keeper {
    /// Also gives the task that does the work, which ends once the node has left or lost its place.
    pub fn start(
        tenancy: Tenancy,
        lease: Lease,
        calls: Subscriber,
        grace: Duration,
    ) -> (Self, impl Future<Output = ()> + Send + use<>) {
        let (deadline, doubts) = (watch::channel(Instant::now() + LONGEST_LOAD), watch::channel(0));
        let verdicts = mpsc::channel();
        let keeping = Keeping { tenancy, deadline: deadline.1, verdicts: verdicts.0, warnings: Warnings::default() };
        let task = async move {
            let outcome = tokio::select! {
                outcome = keeping.renew(lease, doubts.1) => outcome,
                outcome = keeping.tend() => outcome,
                () = keeping.answer(calls) => Ok(()),
            };
            _ = outcome.map_err(|error| keeping.verdicts.send(Err(error)));
        };
        let checked_in_at = Instant::now();
        (Self { grace, checked_in_at, deadline: deadline.0, doubts: Some(doubts.0), verdicts: verdicts.1 }, task)
    }

    /// Notes that the loop is turning. It fails if the node has lost its place.
    pub fn check_in(&mut self) -> Result<(), MeshError> {
        self.deadline.send_replace(Instant::now() + self.grace);
        if let Some(doubts) = self.doubts.as_ref().filter(|_| self.checked_in_at.elapsed() >= DOUBTFUL_PAUSE) {
            doubts.send_modify(|doubts| *doubts += 1);
            let (doubt, since) = (*doubts.borrow(), Instant::now());
            while let Ok(verdict) = self.verdicts.recv_timeout(LONGEST_DOUBT.saturating_sub(since.elapsed())) {
                if verdict? == doubt {
                    break;
                }
            }
        }
        self.checked_in_at = Instant::now();
        self.verdicts.try_iter().try_for_each(|verdict| verdict.map(drop))
    }

    /// Has the task give the lease up, and end.
    pub fn leave(&mut self) {
        self.doubts = None;
    }
}

impl Keeping {
    fn has_hung(&self) -> bool {
        Instant::now() > *self.deadline.borrow()
    }

    /// Play goes on while the bucket is out of reach. It gives whether it was within reach.
    fn excuse(&self, what: &'static str, outcome: Result<(), MeshError>) -> Result<bool, MeshError> {
        let Err(MeshError::Bucket(cause)) = outcome else { return outcome.map(|()| true) };
        self.warnings.give(what, Some(cause));
        Ok(false)
    }

    async fn renew(&self, mut lease: Lease, mut doubts: watch::Receiver<u64>) -> Result<(), MeshError> {
        let (bucket, mut settled) = (&self.tenancy.bucket, 0);
        while !matches!(timeout(RENEWAL_PERIOD, doubts.changed()).await, Ok(Err(_))) {
            let doubt = *doubts.borrow_and_update();
            if self.has_hung() {
                self.warnings.give("this node's loop has hung, so its lease is left to lapse", None);
            } else if self.excuse("cannot renew the lease, and playing on", bucket.renew(&mut lease, false).await)?
                && std::mem::replace(&mut settled, doubt) != doubt
            {
                _ = self.verdicts.send(Ok(doubt));
            }
        }
        bucket.renew(&mut lease, true).await
    }

    async fn answer(&self, mut calls: Subscriber) {
        while let Some(call) = calls.next().await {
            if let Some(caller) = call.reply.filter(|_| !self.has_hung()) {
                _ = self.tenancy.bucket.client.publish(caller, Bytes::new()).await;
            }
        }
    }

    /// Checks that the declarations stand. A worker also keeps the bucket whole and replicated.
    async fn tend(&self) -> Result<(), MeshError> {
        let Tenancy { bucket, declarations, is_worker } = &self.tenancy;
        let mut is_in_reach = true;
        for turn in 0u32.. {
            let tending = async {
                if *is_worker || !is_in_reach {
                    bucket.reopen().await?;
                }
                if *is_worker {
                    bucket.restore(declarations).await?;
                }
                bucket.confirm(declarations).await
            };
            is_in_reach = self.excuse("the mesh's bucket is out of reach", tending.await)?;
            if is_in_reach && *is_worker && turn.is_multiple_of(TENDINGS_A_REPLICATION) {
                self.excuse("the mesh's bucket has too few replicas", bucket.replicate().await)?;
            }
            sleep(TENDING_PERIOD).await;
        }
        Ok(())
    }
}
