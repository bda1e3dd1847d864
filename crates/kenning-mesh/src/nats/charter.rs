//! What the bucket has that all nodes go by: the declarations and the plan.

use std::time::Instant;

use futures_util::future::try_join_all;
use tokio::time::sleep;

use super::bucket::Bucket;
use super::lease::{Answer, LEASE, RENEWAL_PERIOD, WATCH_PERIOD, Watched, worker_key};
use crate::{Declarations, MeshError, Plan};

const DECLARATIONS: &str = "declarations";
const PLAN: &str = "plan";
/// How many earlier declarations are kept, for workers that still run them.
const EARLIER: usize = 4;

fn earlier_key(index: usize) -> String {
    format!("earlier.{index}")
}

#[derive(Clone)]
pub(super) struct Configuration {
    pub newest: Declarations,
    /// The latest first.
    pub earlier: Vec<Declarations>,
    pub plan: Plan,
}

impl Configuration {
    pub fn all(&self) -> impl Iterator<Item = &Declarations> {
        [&self.newest].into_iter().chain(&self.earlier)
    }

    /// Fails unless a node with these declarations can go on.
    pub fn admit(&self, ours: &Declarations) -> Result<(), MeshError> {
        if self.newest == *ours { Ok(()) } else { self.newest.check_addition(ours) }
    }
}

impl Bucket {
    pub async fn charter(&self) -> Result<Option<Configuration>, MeshError> {
        // The plan names the declarations once they are stored, so it is read first.
        let plan = self.plan().await?;
        let Some((newest, _)) = self.read::<Declarations>(DECLARATIONS).await? else { return Ok(None) };
        let keys: Vec<_> = (0..EARLIER).map(earlier_key).collect();
        let earlier = try_join_all(keys.iter().map(|key| self.read::<Declarations>(key))).await?;
        let earlier = earlier
            .into_iter()
            .flatten()
            .map(|(it, _)| it)
            .filter(|it| *it != newest && newest.check_addition(it).is_ok());
        let plan = plan.filter(|plan| plan.check(&newest).is_ok()).unwrap_or_else(|| Plan::new(&newest));
        Ok(Some(Configuration { earlier: earlier.collect(), newest, plan }))
    }

    pub async fn plan(&self) -> Result<Option<Plan>, MeshError> {
        Ok(self.read(PLAN).await?.map(|(plan, _)| plan))
    }

    pub async fn wait_for_charter(&self) -> Result<Configuration, MeshError> {
        let mut warn_at = Instant::now() + LEASE;
        loop {
            if let Some(charter) = self.patiently(|| self.charter()).await? {
                return Ok(charter);
            }
            if Instant::now() >= warn_at {
                tracing::warn!("waiting for the mesh's first worker to start");
                warn_at += 20 * LEASE;
            }
            sleep(WATCH_PERIOD).await;
        }
    }

    /// Stores a plan unless its version has been given out. Says whether it did.
    pub async fn propose(&self, plan: &Plan) -> Result<bool, MeshError> {
        let entry = self.read::<Plan>(PLAN).await?;
        let is_new = entry.as_ref().is_none_or(|(stored, _)| stored.version() < plan.version());
        Ok(is_new && self.swap(PLAN, plan, entry.map(|(_, revision)| revision)).await?.is_some())
    }

    /// Makes a change to the latest plan, which is `first` if none is stored.
    pub async fn amend<T>(
        &self,
        first: &Plan,
        change: impl Fn(&Plan) -> Result<(Plan, T), MeshError>,
    ) -> Result<(Plan, T), MeshError> {
        loop {
            let (plan, outcome) = change(self.plan().await?.as_ref().unwrap_or(first))?;
            if self.propose(&plan).await? {
                return Ok((plan, outcome));
            }
        }
    }

    async fn write(&self, key: &str, declarations: &Declarations) -> Result<(), MeshError> {
        let revision = self.read::<Declarations>(key).await?.map(|(_, revision)| revision);
        self.swap(key, declarations, revision).await.map(drop)
    }

    /// Puts back what a running worker knows that the bucket had.
    pub async fn restore(&self, ours: &Configuration) -> Result<(), MeshError> {
        self.restore_starts().await?;
        if self.read::<Declarations>(DECLARATIONS).await?.is_none() {
            self.propose(&ours.plan).await?;
            for (index, earlier) in ours.earlier.iter().enumerate() {
                self.write(&earlier_key(index), earlier).await?;
            }
            if self.swap(DECLARATIONS, &ours.newest, None).await?.is_some() {
                tracing::warn!("the broker had lost the mesh's bucket, so it has been written again");
            }
        }
        Ok(())
    }

    /// Has the mesh take a worker's declarations. While another worker lives, they must be the mesh's, be some that it had
    /// before, or only add to them.
    pub async fn declare(&self, ours: &Declarations) -> Result<Configuration, MeshError> {
        loop {
            let revision = self.read::<Declarations>(DECLARATIONS).await?.map(|(_, revision)| revision);
            let Some(theirs) = self.charter().await? else {
                let keys = Vec::from_iter((0..ours.workers().len().max(1)).map(worker_key));
                if try_join_all(keys.iter().map(|key| self.call(key))).await?.contains(&Answer::Here) {
                    // The bucket was lost, and that worker is about to restore it.
                    sleep(WATCH_PERIOD).await;
                } else {
                    self.swap(DECLARATIONS, ours, None).await?;
                }
                continue;
            };
            if theirs.newest == *ours {
                return self.name_declarations(theirs).await;
            }
            match ours.check_addition(&theirs.newest) {
                Ok(()) => {
                    for (index, earlier) in theirs.all().take(EARLIER).enumerate().collect::<Vec<_>>().into_iter().rev()
                    {
                        self.write(&earlier_key(index), earlier).await?;
                    }
                    self.swap(DECLARATIONS, ours, revision).await?;
                }
                Err(error) if self.has_live_worker(&theirs.plan).await? => {
                    return if theirs.earlier.contains(ours) { Ok(theirs) } else { Err(error) };
                }
                Err(_) => {
                    self.amend(&theirs.plan, |plan| Ok((plan.replaced(ours), ()))).await?;
                    self.swap(DECLARATIONS, ours, revision).await?;
                }
            }
        }
    }

    /// Has the plan name the newest declarations, if it does not yet, and gives the nodes time to learn them.
    async fn name_declarations(&self, mut charter: Configuration) -> Result<Configuration, MeshError> {
        let hash = charter.newest.hash();
        if charter.plan.declarations != hash {
            charter.plan = self.amend(&charter.plan, |plan| Ok((plan.declaring(hash), ()))).await?.0;
            sleep(3 * RENEWAL_PERIOD).await;
        } else {
            self.propose(&charter.plan).await?;
        }
        Ok(charter)
    }

    async fn has_live_worker(&self, plan: &Plan) -> Result<bool, MeshError> {
        let keys = Vec::from_iter((0..plan.workers().len()).map(worker_key));
        let leases = try_join_all(keys.chunks(1).map(|key| self.watch(key))).await?;
        Ok(leases.iter().any(|lease| matches!(lease, Watched::AllHeld)))
    }
}
