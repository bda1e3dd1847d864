//! Carrying a mesh's messages over NATS.

mod bucket;
mod config;
mod subjects;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, Subscriber};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc as tokio_mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::post::PART_BYTES;
use crate::{Address, Declarations, Gateway, Identity, MeshError, Parcels, Worker};
use bucket::{Bucket, Lease, RENEWAL_PERIOD, worker_key};
pub use config::BusConfig;
use subjects::Subjects;

/// What waits to be published. Past it messages are lost, and the tick goes on.
const MOST_QUEUED_BYTES: usize = 256 << 20;
const GATEWAY_SLOTS: usize = 256;
/// The slots that one message can reach together are used up first.
const SLOTS_AT_ONCE: usize = 64;
const RENEWALS_A_CONFIRMATION: u32 = 4;
const LONGEST_GOODBYE: Duration = Duration::from_secs(2);

/// A tick's messages, with their share of the queue.
type Load = (Vec<(Address, Bytes)>, OwnedSemaphorePermit);

/// A node's connection to NATS, and its claim to a place in the mesh. Dropping it gives the place up.
///
/// It has a thread of its own. Only making it and dropping it block, so do neither inside an async task.
pub struct Bus {
    inbox: Option<Subscriber>,
    loads: Option<tokio_mpsc::UnboundedSender<Load>>,
    room: Arc<Semaphore>,
    dismissal: mpsc::Receiver<MeshError>,
    leave: Option<oneshot::Sender<()>>,
    tasks: Vec<JoinHandle<()>>,
    runtime: Runtime,
}

struct Joining {
    client: Client,
    bucket: Bucket,
    subjects: Subjects,
}

impl Bus {
    /// Joins as the worker of this name in the layout. If the last one died, it waits three seconds to be sure.
    pub fn worker(config: &BusConfig, declarations: &Declarations, name: &str) -> Result<(Self, Worker), MeshError> {
        let index = declarations.workers().position(|worker| worker == name).ok_or_else(|| {
            let names: Vec<_> = declarations.workers().collect();
            MeshError::Layout(format!("it has no worker {name:?}: use one of {names:?}"))
        })?;
        let (runtime, joining) = Joining::start(config)?;
        let bucket = &joining.bucket;
        let (start, lease) = runtime.block_on(async {
            bucket.declare(declarations).await?;
            loop {
                match bucket.claim(&[worker_key(index)]).await {
                    Ok(Some((_, lease))) => return Ok((bucket.count_start().await?, lease)),
                    Ok(None) if !config.is_standby => return Err(MeshError::Owned(name.to_owned())),
                    Err(error) if !config.is_standby => return Err(error),
                    _ => sleep(RENEWAL_PERIOD).await,
                }
            }
        })?;
        let worker = Worker::new(declarations, Identity::new(index as u16, lease.epoch), start)?;
        let subject = joining.subjects.worker(index as u16);
        Ok((joining.finish(runtime, lease, subject, declarations.clone())?, worker))
    }

    /// Joins as a gateway. It waits until some worker has given the mesh its declarations.
    pub fn gateway(config: &BusConfig) -> Result<(Self, Gateway), MeshError> {
        let (runtime, joining) = Joining::start(config)?;
        let bucket = &joining.bucket;
        let (declarations, slot, lease) = runtime.block_on(async {
            let declarations = bucket.wait_for_declarations().await?;
            for first in (0..GATEWAY_SLOTS).step_by(SLOTS_AT_ONCE) {
                let keys: Vec<_> = (first..first + SLOTS_AT_ONCE).map(|slot| format!("gateway.{slot}")).collect();
                if let Some((index, lease)) = bucket.claim(&keys).await? {
                    return Ok((declarations, (first + index) as u8, lease));
                }
            }
            Err(MeshError::NoSlot(GATEWAY_SLOTS))
        })?;
        let gateway = Gateway::new(&declarations, Identity::new(slot.into(), lease.epoch))?;
        let subject = joining.subjects.gateway(slot);
        Ok((joining.finish(runtime, lease, subject, declarations)?, gateway))
    }

    /// Gives `take` each message that has come. An error means that the node has lost its place, and must stop.
    pub fn receive(&mut self, mut take: impl FnMut(&[u8])) -> Result<(), MeshError> {
        while let Some(message) = self.inbox.as_mut().and_then(|inbox| inbox.next().now_or_never()).flatten() {
            take(&message.payload);
        }
        self.dismissal.try_recv().map_or(Ok(()), Err)
    }

    /// Queues messages, and never waits. Those that the broker cannot take are lost, which the mesh recovers from.
    pub fn send(&mut self, parcels: Parcels<'_>) {
        let size: usize = parcels.clone().map(|(_, bytes)| bytes.len()).sum();
        let room = self.room.clone().try_acquire_many_owned(size.min(MOST_QUEUED_BYTES) as u32);
        if let (Ok(room), Some(loads)) = (room, &self.loads) {
            _ = loads.send((parcels.map(|(to, bytes)| (to, Bytes::copy_from_slice(bytes))).collect(), room));
        }
    }
}

impl Joining {
    fn start(config: &BusConfig) -> Result<(Runtime, Self), MeshError> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("kenning-bus").enable_all().build();
        let runtime = runtime.map_err(|cause| MeshError::Config(format!("cannot start the bus's thread: {cause}")))?;
        let client = runtime.block_on(config.connect())?;
        if client.max_payload() < 2 * PART_BYTES {
            return Err(MeshError::Config("the NATS server's `max_payload` is too low: make it 512KB or more".into()));
        }
        let bucket = runtime.block_on(Bucket::open(client.clone(), config))?;
        Ok((runtime, Self { client, bucket, subjects: Subjects::new(&config.name) }))
    }

    fn finish(self, runtime: Runtime, lease: Lease, subject: String, ours: Declarations) -> Result<Bus, MeshError> {
        let inbox = runtime.block_on(self.client.subscribe(subject));
        let inbox = inbox.map_err(|cause| MeshError::Config(format!("cannot subscribe: {cause}")))?;
        let ((loads, queued), (dismiss, dismissal)) = (tokio_mpsc::unbounded_channel(), mpsc::channel());
        let (leave, is_leaving) = oneshot::channel();
        let keep =
            async move { _ = keep_place(self.bucket, lease, ours, is_leaving).await.map_err(|it| dismiss.send(it)) };
        let tasks = vec![runtime.spawn(publish(self.client, self.subjects, queued)), runtime.spawn(keep)];
        let room = Arc::new(Semaphore::new(MOST_QUEUED_BYTES));
        Ok(Bus { inbox: Some(inbox), loads: Some(loads), room, dismissal, leave: Some(leave), tasks, runtime })
    }
}

async fn publish(client: Client, subjects: Subjects, mut queued: tokio_mpsc::UnboundedReceiver<Load>) {
    while let Some((messages, _room)) = queued.recv().await {
        // What could not be sent in its tick is of no use later.
        for (to, bytes) in messages.into_iter().filter(|_| client.connection_state() == State::Connected) {
            for subject in subjects.of(to) {
                _ = client.publish(subject, bytes.clone()).await;
            }
        }
    }
    _ = client.flush().await;
}

/// Renews a lease until the node leaves. While the bucket is out of reach nobody else can claim it, so play goes on.
async fn keep_place(
    bucket: Bucket,
    mut lease: Lease,
    ours: Declarations,
    mut is_leaving: oneshot::Receiver<()>,
) -> Result<(), MeshError> {
    for turn in 0u32.. {
        if timeout(RENEWAL_PERIOD, &mut is_leaving).await.is_ok() {
            break;
        }
        let mut outcome = bucket.renew(&mut lease, false).await;
        if outcome.is_ok() && turn.is_multiple_of(RENEWALS_A_CONFIRMATION) {
            outcome = bucket.confirm(&ours).await;
        }
        match outcome {
            Err(MeshError::Bucket(cause)) => tracing::debug!(cause, "the bucket is out of reach"),
            outcome => outcome?,
        }
    }
    bucket.renew(&mut lease, true).await
}

impl Drop for Bus {
    fn drop(&mut self) {
        let (tasks, inbox) = (std::mem::take(&mut self.tasks), self.inbox.take());
        (self.loads, self.leave) = (None, None);
        self.runtime.block_on(async {
            drop(inbox);
            _ = timeout(LONGEST_GOODBYE, futures_util::future::join_all(tasks)).await;
        });
    }
}

impl std::fmt::Debug for Bus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bus").finish_non_exhaustive()
    }
}
