//! Looking at a running mesh and draining its nodes, from a process that is none of them.

use std::sync::Arc;

use futures_util::future::try_join_all;
use kenning_core::mesh::GatewayEngine;
use serde::Serialize;
use tokio::runtime::Runtime;

use super::bucket::Bucket;
use super::charter::Configuration;
use super::lease::{DRAIN, gateway_key, worker_key};
use super::{BusConfig, GATEWAY_SLOTS, connect};
use crate::{Area, MeshError, Vitals, WorkerState};

/// A mesh at one moment.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MeshStatus {
    /// That of the plan.
    pub version: u64,
    /// Those that have not left.
    pub workers: Vec<WorkerStatus>,
    /// Those that answer.
    pub gateways: Vec<GatewayStatus>,
}

/// One worker of a [`MeshStatus`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WorkerStatus {
    /// As it joined.
    pub name: String,
    /// As the plan has it.
    pub state: WorkerState,
    /// Its part of each of the schema's realms.
    pub areas: Vec<(String, Area)>,
    /// `None` if it does not answer.
    pub vitals: Option<Vitals>,
    /// Whether it runs earlier declarations than the newest.
    pub is_outdated: bool,
}

/// One gateway of a [`MeshStatus`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GatewayStatus {
    /// Its place among the gateways.
    pub slot: u8,
    /// As it answered.
    pub vitals: Vitals,
}

/// An operator's connection to a mesh. Its calls block, so make none inside an async task.
pub struct Console {
    bucket: Arc<Bucket>,
    runtime: Runtime,
}

impl Console {
    /// Connects to the broker.
    pub fn open(config: &BusConfig) -> Result<Self, MeshError> {
        connect(config).map(|(runtime, bucket)| Self { bucket, runtime })
    }

    async fn charter(&self) -> Result<Configuration, MeshError> {
        let charter = self.bucket.patiently(|| self.bucket.charter()).await?;
        charter.ok_or_else(|| MeshError::Config("no worker has started in a mesh of this name".into()))
    }

    async fn vitals(&self, key: String, request: &'static str) -> Result<Option<Vitals>, MeshError> {
        Ok(self.bucket.ask(&key, request).await?.ok().and_then(|answer| serde_json::from_slice(&answer).ok()))
    }

    /// Asks every node how it is doing. It waits half a second for those that are slow.
    pub fn status(&self) -> Result<MeshStatus, MeshError> {
        let Configuration { newest, plan, .. } = self.runtime.block_on(self.charter())?;
        let keys = plan.present().map(|index| worker_key(index.into())).chain((0..GATEWAY_SLOTS).map(gateway_key));
        let mut vitals = self.runtime.block_on(try_join_all(keys.map(|key| self.vitals(key, ""))))?.into_iter();

        let (engine, mut areas) = (GatewayEngine::new(&newest.schema)?, vec![Vec::new(); plan.workers().len()]);
        for space in engine.server().realms().filter_map(|realm| engine.spaces().space(realm)) {
            let name = engine.spaces().bounds(space).map_or("", |(name, _)| name);
            let territory = newest.layout.territory(engine.spaces(), space, &plan);
            territory.0.into_iter().for_each(|(worker, area)| areas[usize::from(worker)].push((name.to_owned(), area)));
        }
        let hash = newest.hash();
        let worker = |(index, vitals): (u16, Option<Vitals>)| WorkerStatus {
            name: plan.name(index).to_owned(),
            state: plan.state(index),
            areas: std::mem::take(&mut areas[usize::from(index)]),
            is_outdated: vitals.is_some_and(|it| it.tick > 0 && it.declarations != hash),
            vitals,
        };
        let workers = plan.present().zip(&mut vitals).map(worker).collect();
        let gateways =
            (0..=u8::MAX).zip(vitals).filter_map(|(slot, vitals)| Some(GatewayStatus { slot, vitals: vitals? }));
        Ok(MeshStatus { version: plan.version(), workers, gateways: gateways.collect() })
    }

    /// Gives a worker's shards to the others, and has it hand over all that it has. If it is dead, they are given all the same.
    pub fn drain_worker(&self, name: &str) -> Result<(), MeshError> {
        self.runtime.block_on(async {
            let first = self.charter().await?.plan;
            self.bucket.patiently(|| self.bucket.amend(&first, |plan| Ok((plan.draining(name)?, ())))).await.map(drop)
        })
    }

    /// Has a gateway [drain](crate::Gateway::drain).
    pub fn drain_gateway(&self, slot: u8) -> Result<(), MeshError> {
        let vitals = self.runtime.block_on(self.vitals(gateway_key(slot.into()), DRAIN))?;
        vitals.map(drop).ok_or_else(|| MeshError::Undrainable(format!("gateway {slot}: none answers in that slot")))
    }
}

impl std::fmt::Debug for Console {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Console").finish_non_exhaustive()
    }
}
