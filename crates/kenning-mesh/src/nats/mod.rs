//! Carrying a mesh's messages over NATS.

mod bucket;
mod charter;
mod config;
mod console;
mod credentials;
mod failover;
mod keeper;
mod lease;
mod log;
mod stream;
mod subjects;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::connection::State;
use async_nats::{Client, Subscriber};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::clock::Clock;
use crate::control::Control;
use crate::post::PART_BYTES;
use crate::{Address, Declarations, Gateway, Identity, MeshError, Parcels, Vitals, Worker, WorkerState};
use bucket::Bucket;
use charter::Configuration;
pub use config::BusConfig;
pub use console::{Console, GatewayStatus, MeshStatus, WorkerStatus};
use keeper::{LeaseHandle, Membership};
use lease::{Lease, RENEWAL_PERIOD, gateway_key, worker_key};
use log::Warnings;
use subjects::Subjects;

/// What waits to be published. Past it messages are lost, and the tick goes on.
const MOST_QUEUED_BYTES: usize = 256 << 20;
const GATEWAY_SLOTS: usize = 256;
/// The slots that one message can reach together are used up first.
const SLOTS_AT_ONCE: usize = 64;
/// The weight of one turn of the loop in the mean of its vitals.
const SMOOTHING: f64 = 1.0 / 16.0;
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
    keeper: LeaseHandle,
    warnings: Warnings,
    /// When this turn of the loop began, and how long the last took.
    turn_began: Option<Instant>,
    last_turn: Option<Duration>,
    is_drained: bool,
    control_bytes: Vec<u8>,
    tasks: Vec<JoinHandle<()>>,
    runtime: Runtime,
}

impl Bus {
    /// Joins as the worker of this name. If the last one died, it waits three seconds to be sure.
    ///
    /// With a [balanced](crate::Layout::balance) realm any name will do. Its declarations may add to the mesh's.
    pub fn worker(config: &BusConfig, declarations: &Declarations, name: &str) -> Result<(Self, Worker), MeshError> {
        crate::Plan::new(declarations).with_index_for(name)?;
        let (runtime, bucket) = connect(config)?;
        let (charter, index, lease) = runtime.block_on(async {
            loop {
                let charter = bucket.patiently(|| bucket.declare(declarations)).await?;
                let index = match charter.plan.index_of(name) {
                    Some(index) => index,
                    None => bucket.patiently(|| bucket.amend(&charter.plan, |plan| plan.with_index_for(name))).await?.1,
                };
                let keys = [worker_key(index.into())];
                match bucket.patiently(|| bucket.claim(&keys)).await {
                    Ok(Some((_, lease))) => {
                        return Ok((bucket.patiently(|| take_seat(&bucket, declarations, name)).await?, index, lease));
                    }
                    Ok(None) if !config.is_standby => return Err(MeshError::Owned(name.to_owned())),
                    Err(error) if !config.is_standby => return Err(error),
                    _ => sleep(RENEWAL_PERIOD).await,
                }
            }
        })?;
        let (identity, subject) = (Identity::new(index, lease.epoch), bucket.subjects.worker(index));
        let bus = Self::start(runtime, &bucket, lease, subject, declarations, &charter, true)?;
        let start = bus.runtime.block_on(bucket.patiently(|| bucket.count_start()))?;
        let mut worker = Worker::with_plan(declarations, &charter.plan, identity, start)?;
        charter.all().try_for_each(|declarations| worker.learn(declarations))?;
        Ok((bus, worker))
    }

    /// Joins as a gateway. It waits until some worker has given the mesh its declarations.
    pub fn gateway(config: &BusConfig) -> Result<(Self, Gateway), MeshError> {
        let (runtime, bucket) = connect(config)?;
        let (charter, slot, lease) = runtime.block_on(async {
            let charter = bucket.wait_for_charter().await?;
            for first in (0..GATEWAY_SLOTS).step_by(SLOTS_AT_ONCE) {
                let keys: Vec<_> = (first..first + SLOTS_AT_ONCE).map(gateway_key).collect();
                if let Some((index, lease)) = bucket.patiently(|| bucket.claim(&keys)).await? {
                    return Ok((charter, (first + index) as u8, lease));
                }
            }
            Err(MeshError::NoSlot(GATEWAY_SLOTS))
        })?;
        let mut gateway = Gateway::with_plan(&charter.newest, &charter.plan, Identity::new(slot.into(), lease.epoch))?;
        charter.earlier.iter().try_for_each(|declarations| gateway.learn(declarations))?;
        Ok((
            Self::start(runtime, &bucket, lease, bucket.subjects.gateway(slot), &charter.newest, &charter, false)?,
            gateway,
        ))
    }

    fn start(
        runtime: Runtime,
        bucket: &Arc<Bucket>,
        lease: Lease,
        subject: String,
        declarations: &Declarations,
        charter: &Configuration,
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
        let tenancy = Membership {
            bucket: bucket.clone(),
            declarations: declarations.clone(),
            charter: charter.clone(),
            is_worker,
        };
        let (keeper, keeping) = LeaseHandle::start(tenancy, lease, calls, grace);
        let (loads, queued) = mpsc::unbounded_channel();
        let publishing = publish(client.clone(), bucket.subjects.clone(), queued);
        Ok(Self {
            client,
            inbox: Some(inbox),
            loads: Some(loads),
            room: Arc::new(Semaphore::new(MOST_QUEUED_BYTES)),
            keeper,
            warnings: Warnings::default(),
            turn_began: None,
            last_turn: None,
            is_drained: false,
            control_bytes: Vec::new(),
            tasks: vec![runtime.spawn(publishing), runtime.spawn(keeping)],
            runtime,
        })
    }

    /// Gives `take` each message that has come. An error means that the node has lost its place or been drained, and must stop.
    ///
    /// Call it in every tick: a node that has not for the layout's `grace_ms` has hung, and lets its lease lapse. After
    /// a pause of two seconds or more it waits, for two at most, to learn whether the place is still this node's.
    pub fn receive(&mut self, mut take: impl FnMut(&[u8])) -> Result<(), MeshError> {
        if self.is_drained {
            return Err(MeshError::Drained);
        }
        self.keeper.check_in()?;
        self.turn_began.get_or_insert_with(Instant::now);
        for control in self.last_turn.take().map(Control::Busy).into_iter().chain(self.keeper.controls.try_iter()) {
            control.put(&mut self.control_bytes);
            take(&self.control_bytes);
        }
        while let Some(message) = self.inbox.as_mut().and_then(|inbox| inbox.next().now_or_never()).flatten() {
            (!Control::is_one(&message.payload)).then(|| take(&message.payload));
        }
        Ok(())
    }

    /// Whether it has a connection to NATS. Without one it keeps trying every server that it knows of.
    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Queues messages, and never waits. Those that the broker cannot take are lost, which the mesh recovers from.
    pub fn send(&mut self, parcels: Parcels<'_>) {
        self.read_bulletin(&parcels);
        let size: usize = parcels.clone().map(|(_, bytes)| bytes.len()).sum();
        let room = self.room.clone().try_acquire_many_owned(size.min(MOST_QUEUED_BYTES) as u32);
        let (Ok(room), Some(loads)) = (room, &self.loads) else {
            return self.warnings.give("losing messages to NATS: it takes them too slowly", None);
        };
        _ = loads.send((parcels.map(|(to, bytes)| (to, Bytes::copy_from_slice(bytes))).collect(), room));
    }

    fn read_bulletin(&mut self, parcels: &Parcels<'_>) {
        let bulletin = parcels.bulletin;
        (self.last_turn, self.is_drained) = (self.turn_began.take().map(|it| it.elapsed()), bulletin.is_drained);
        self.keeper.vitals.send_modify(|vitals| {
            let ms = self.last_turn.map_or(vitals.tick_ms, |time| time.as_secs_f64() * 1e3);
            *vitals = Vitals { tick_ms: vitals.tick_ms + (ms - vitals.tick_ms) * SMOOTHING, ..bulletin.vitals };
        });
        let (proposal, plan) = (bulletin.proposal.clone().map(Arc::new), &bulletin.plan);
        self.keeper.plans.send_if_modified(|latest| {
            let is_news =
                proposal.is_some() || latest.as_ref().map(|it| it.version()) < plan.as_ref().map(|it| it.version());
            is_news.then(|| *latest = proposal.or_else(|| plan.clone())).is_some()
        });
    }
}

/// For a worker that has its lease. It gives the charter that has it in the plan.
async fn take_seat(bucket: &Bucket, declarations: &Declarations, name: &str) -> Result<Configuration, MeshError> {
    let mut charter = bucket.declare(declarations).await?;
    if charter.plan.index_of(name).is_none_or(|index| charter.plan.state(index) != WorkerState::Active) {
        charter.plan = bucket.amend(&charter.plan, |plan| plan.with_worker(name)).await?.0;
        // The others must know of it before it spawns anything, or they would take that for gone.
        sleep(2 * RENEWAL_PERIOD).await;
    }
    Ok(charter)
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
