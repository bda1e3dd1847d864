//! Keeping a node's place in the mesh for as long as its loop turns, and keeping it told of the bucket.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::bucket::Bucket;
use super::charter::Configuration;
use super::lease::{DRAIN, Lease, RENEWAL_PERIOD};
use super::log::Warnings;
use crate::control::Control;
use crate::{Declarations, MeshError, Plan, Vitals};

/// A game may load its world for this long, before its first tick.
const LONGEST_LOAD: Duration = Duration::from_secs(600);
/// A process that has stood still for this long may have lost its lease.
const DOUBTFUL_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_DOUBT: Duration = Duration::from_secs(2);
const TENDING_PERIOD: Duration = Duration::from_secs(2);
const TENDINGS_A_REPLICATION: u32 = 5;

/// The side of it that the node's loop has.
pub(super) struct LeaseHandle {
    grace: Duration,
    checked_in_at: Instant,
    /// When the loop will count as hung.
    deadline: watch::Sender<Instant>,
    /// Counts the times that the loop has asked whether the place is still its own.
    doubts: Option<watch::Sender<u64>>,
    /// The number of a doubt that a renewal has settled, or why the node must stop.
    verdicts: mpsc::Receiver<Result<u64, MeshError>>,
    pub vitals: watch::Sender<Vitals>,
    /// The latest plan that a worker has, or has proposed.
    pub plans: watch::Sender<Option<Arc<Plan>>>,
    pub controls: mpsc::Receiver<Control>,
}

pub(super) struct Membership {
    pub bucket: Arc<Bucket>,
    pub declarations: Declarations,
    /// As the node knows it at first.
    pub charter: Configuration,
    pub is_worker: bool,
}

/// The side of it that the bus's thread has.
struct LeaseTask {
    tenancy: Membership,
    deadline: watch::Receiver<Instant>,
    verdicts: mpsc::Sender<Result<u64, MeshError>>,
    vitals: watch::Receiver<Vitals>,
    controls: mpsc::Sender<Control>,
    /// As the bucket last had it.
    charter: watch::Sender<Configuration>,
    warnings: Warnings,
}

impl LeaseHandle {
    /// Also gives the task that does the work, which ends once the node has left or lost its place.
    pub fn start(
        tenancy: Membership,
        lease: Lease,
        calls: Subscriber,
        grace: Duration,
    ) -> (Self, impl Future<Output = ()> + Send + use<>) {
        let (deadline, doubts) = (watch::channel(Instant::now() + LONGEST_LOAD), watch::channel(0));
        let (verdicts, controls, vitals, plans) =
            (mpsc::channel(), mpsc::channel(), watch::channel(Vitals::default()), watch::channel(None));
        let keeping = LeaseTask {
            charter: watch::Sender::new(tenancy.charter.clone()),
            tenancy,
            deadline: deadline.1,
            verdicts: verdicts.0,
            vitals: vitals.1,
            controls: controls.0,
            warnings: Warnings::default(),
        };
        let task = async move {
            let outcome = tokio::select! {
                outcome = keeping.renew(lease, doubts.1) => outcome,
                outcome = keeping.tend() => outcome,
                outcome = keeping.follow(plans.1) => outcome,
                () = keeping.answer(calls) => Ok(()),
            };
            _ = outcome.map_err(|error| keeping.verdicts.send(Err(error)));
        };
        let checked_in_at = Instant::now();
        let (deadline, doubts, verdicts, vitals, plans, controls) =
            (deadline.0, Some(doubts.0), verdicts.1, vitals.0, plans.0, controls.1);
        (Self { grace, checked_in_at, deadline, doubts, verdicts, vitals, plans, controls }, task)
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

impl LeaseTask {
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
                (call.payload == DRAIN).then(|| self.controls.send(Control::Drain));
                let vitals = serde_json::to_vec(&*self.vitals.borrow()).expect("vitals are plain data");
                _ = self.tenancy.bucket.client.publish(caller, vitals.into()).await;
            }
        }
    }

    /// Stores what a worker proposes, and tells the node of each new plan and of the declarations that it names.
    async fn follow(&self, mut plans: watch::Receiver<Option<Arc<Plan>>>) -> Result<(), MeshError> {
        let bucket = &self.tenancy.bucket;
        loop {
            _ = timeout(RENEWAL_PERIOD, plans.changed()).await;
            let ours = plans.borrow_and_update().clone();
            let following = async {
                let mut plan = bucket.plan().await?;
                // It is also how a plan gets back into a bucket that has lost its latest writes.
                if let Some(ours) = ours.filter(|ours| plan.as_ref().is_some_and(|it| it.version() < ours.version())) {
                    plan = bucket.propose(&ours).await?.then(|| (*ours).clone());
                }
                let known = self.charter.borrow().plan.clone();
                // After the loss of the bucket, a mesh with other declarations counts from 1 again.
                let is_new = |it: &Plan| it.version() > known.version() || it.declarations != known.declarations;
                let Some(plan) = plan.filter(is_new) else { return Ok(()) };
                if plan.declarations != known.declarations && !self.learn_declarations(plan.declarations).await? {
                    return Ok(());
                }
                self.charter.send_modify(|charter| charter.plan = plan.clone());
                _ = self.controls.send(Control::Plan(plan));
                Ok(())
            };
            self.excuse("cannot read the mesh's plan, and playing on", following.await)?;
        }
    }

    /// Says whether the newest have this hash. It fails if the node cannot go on beside them.
    async fn learn_declarations(&self, hash: u64) -> Result<bool, MeshError> {
        let Some(theirs) = self.tenancy.bucket.charter().await?.filter(|it| it.newest.hash() == hash) else {
            return Ok(false);
        };
        // A gateway has taken up each that was the newest.
        let ours = if self.tenancy.is_worker {
            self.tenancy.declarations.clone()
        } else {
            self.charter.borrow().newest.clone()
        };
        theirs.admit(&ours)?;
        theirs
            .earlier
            .iter()
            .rev()
            .chain([&theirs.newest])
            .for_each(|it| _ = self.controls.send(Control::of_declarations(it)));
        self.charter.send_modify(|ours| (ours.newest, ours.earlier) = (theirs.newest, theirs.earlier));
        Ok(true)
    }

    /// Keeps the bucket whole and replicated. A gateway only opens it again, if it has been out of reach.
    async fn tend(&self) -> Result<(), MeshError> {
        let Membership { bucket, is_worker, .. } = &self.tenancy;
        for turn in 0u32.. {
            let tending = async {
                if *is_worker || bucket.plan().await.is_err() {
                    bucket.reopen().await?;
                }
                let charter = is_worker.then(|| self.charter.borrow().clone());
                if let Some(charter) = &charter { bucket.restore(charter).await } else { Ok(()) }
            };
            let is_in_reach = self.excuse("the mesh's bucket is out of reach", tending.await)?;
            if is_in_reach && *is_worker && turn.is_multiple_of(TENDINGS_A_REPLICATION) {
                self.excuse("the mesh's bucket has too few replicas", bucket.replicate().await)?;
            }
            sleep(TENDING_PERIOD).await;
        }
        Ok(())
    }
}
