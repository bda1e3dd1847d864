//! Carrying a mesh's messages over NATS.

mod bucket;
mod config;
mod credentials;
mod failover;
mod keeper;
mod lease;
mod log;
mod stream;
mod subjects;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, Subscriber};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::clock::Clock;
use crate::post::PART_BYTES;
use crate::{Address, Declarations, Gateway, Identity, MeshError, Parcels, Worker};
use bucket::Bucket;
pub use config::BusConfig;
use keeper::{Keeper, Tenancy};
use lease::{Lease, RENEWAL_PERIOD, worker_key};
use log::Warnings;
use subjects::Subjects;

/// What waits to be published. Past it messages are lost, and the tick goes on.
const MOST_QUEUED_BYTES: usize = 256 << 20;
const GATEWAY_SLOTS: usize = 256;
/// The slots that one message can reach together are used up first.
const SLOTS_AT_ONCE: usize = 64;
const LONGEST_GOODBYE: Duration = Duration::from_secs(2);

/// A tick's messages, with their share of the queue.
type Load = (Vec<(Address, Bytes)>, OwnedSemaphorePermit);

/// A node's connection to NATS, and its claim to a place in the mesh. Dropping it gives the place up.
///
/// It has a thread of its own. Making it and dropping it block, so do neither inside an async task.
pub struct Bus {
    client: Client,
    inbox: Option<Subscriber>,
    loads: Option<mpsc::UnboundedSender<Load>>,
    room: Arc<Semaphore>,
    keeper: Keeper,
    warnings: Warnings,
    tasks: Vec<JoinHandle<()>>,
    runtime: Runtime,
}

impl Bus {
    /// Joins as the worker of this name in the layout. If the last one died, it waits three seconds to be sure.
    pub fn worker(config: &BusConfig, declarations: &Declarations, name: &str) -> Result<(Self, Worker), MeshError> {
        let index = declarations.workers().position(|worker| worker == name).ok_or_else(|| {
            let names: Vec<_> = declarations.workers().collect();
            MeshError::Layout(format!("it has no worker {name:?}: use one of {names:?}"))
        })?;
        let (runtime, bucket) = connect(config)?;
        let keys = [worker_key(index)];
        let lease = runtime.block_on(async {
            bucket.patiently(|| bucket.declare(declarations)).await?;
            loop {
                match bucket.patiently(|| bucket.claim(&keys)).await {
                    Ok(Some((_, lease))) => return Ok(lease),
                    Ok(None) if !config.is_standby => return Err(MeshError::Owned(name.to_owned())),
                    Err(error) if !config.is_standby => return Err(error),
                    _ => sleep(RENEWAL_PERIOD).await,
                }
            }
        })?;
        let (identity, subject) = (Identity::new(index as u16, lease.epoch), bucket.subjects.worker(index as u16));
        let bus = Self::start(runtime, &bucket, lease, subject, declarations, true)?;
        let start = bus.runtime.block_on(bucket.patiently(|| bucket.count_start()))?;
        Ok((bus, Worker::new(declarations, identity, start)?))
    }

    /// Joins as a gateway. It waits until some worker has given the mesh its declarations.
    pub fn gateway(config: &BusConfig) -> Result<(Self, Gateway), MeshError> {
        let (runtime, bucket) = connect(config)?;
        let (declarations, slot, lease) = runtime.block_on(async {
            let declarations = bucket.wait_for_declarations().await?;
            for first in (0..GATEWAY_SLOTS).step_by(SLOTS_AT_ONCE) {
                let keys: Vec<_> = (first..first + SLOTS_AT_ONCE).map(|slot| format!("gateway.{slot}")).collect();
                if let Some((index, lease)) = bucket.patiently(|| bucket.claim(&keys)).await? {
                    return Ok((declarations, (first + index) as u8, lease));
                }
            }
            Err(MeshError::NoSlot(GATEWAY_SLOTS))
        })?;
        let gateway = Gateway::new(&declarations, Identity::new(slot.into(), lease.epoch))?;
        Ok((Self::start(runtime, &bucket, lease, bucket.subjects.gateway(slot), &declarations, false)?, gateway))
    }

    fn start(
        runtime: Runtime,
        bucket: &Arc<Bucket>,
        lease: Lease,
        subject: String,
        declarations: &Declarations,
        is_worker: bool,
    ) -> Result<Self, MeshError> {
        let client = bucket.client.clone();
        let subscribe = |subject: String| {
            let subscribed = runtime.block_on(client.subscribe(subject));
            subscribed.map_err(|cause| MeshError::Config(format!("cannot subscribe: {cause}")))
        };
        let (calls, inbox) = (subscribe(bucket.subjects.call(&lease.key))?, subscribe(subject)?);
        let tick_period = kenning_core::Server::new(declarations.schema.clone())?.tick_period();
        let grace = Clock::new(tick_period, declarations.layout.grace_ms).grace();
        let tenancy = Tenancy { bucket: bucket.clone(), declarations: declarations.clone(), is_worker };
        let (keeper, keeping) = Keeper::start(tenancy, lease, calls, grace);
        let (loads, queued) = mpsc::unbounded_channel();
        let publishing = publish(client.clone(), bucket.subjects.clone(), queued);
        Ok(Self {
            client,
            inbox: Some(inbox),
            loads: Some(loads),
            room: Arc::new(Semaphore::new(MOST_QUEUED_BYTES)),
            keeper,
            warnings: Warnings::default(),
            tasks: vec![runtime.spawn(publishing), runtime.spawn(keeping)],
            runtime,
        })
    }

    /// Gives `take` each message that has come. An error means that the node has lost its place, and must stop.
    ///
    /// Call it in every tick: a node that has not for the layout's `grace_ms` has hung, and lets its lease lapse. After
    /// a pause of two seconds or more it waits, for two at most, to learn whether the place is still this node's.
    pub fn receive(&mut self, mut take: impl FnMut(&[u8])) -> Result<(), MeshError> {
        self.keeper.check_in()?;
        while let Some(message) = self.inbox.as_mut().and_then(|inbox| inbox.next().now_or_never()).flatten() {
            take(&message.payload);
        }
        Ok(())
    }

    /// Whether it has a connection to NATS. Without one it keeps trying every server that it knows of.
    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Queues messages, and never waits. Those that the broker cannot take are lost, which the mesh recovers from.
    pub fn send(&mut self, parcels: Parcels<'_>) {
        let size: usize = parcels.clone().map(|(_, bytes)| bytes.len()).sum();
        let room = self.room.clone().try_acquire_many_owned(size.min(MOST_QUEUED_BYTES) as u32);
        let (Ok(room), Some(loads)) = (room, &self.loads) else {
            return self.warnings.give("losing messages to NATS: it takes them too slowly", None);
        };
        _ = loads.send((parcels.map(|(to, bytes)| (to, Bytes::copy_from_slice(bytes))).collect(), room));
    }
}

fn connect(config: &BusConfig) -> Result<(Runtime, Arc<Bucket>), MeshError> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).thread_name("kenning-bus").enable_all().build();
    let runtime = runtime.map_err(|cause| MeshError::Config(format!("cannot start the bus's thread: {cause}")))?;
    let client = runtime.block_on(config.connect())?;
    if client.max_payload() < 2 * PART_BYTES {
        return Err(MeshError::Config("the NATS server's `max_payload` is too low: make it 512KB or more".into()));
    }
    let bucket = runtime.block_on(Bucket::open(client, config))?;
    Ok((runtime, Arc::new(bucket)))
}

async fn publish(client: Client, subjects: Subjects, mut queued: mpsc::UnboundedReceiver<Load>) {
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

impl Drop for Bus {
    fn drop(&mut self) {
        let (tasks, inbox) = (std::mem::take(&mut self.tasks), self.inbox.take());
        self.loads = None;
        self.keeper.leave();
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
