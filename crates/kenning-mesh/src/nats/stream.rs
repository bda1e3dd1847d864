//! The JetStream stream behind the bucket: making it, and having a cluster keep copies of it.

use std::error::Error;
use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::context::{CreateStreamErrorKind, GetStreamError, GetStreamErrorKind, PublishErrorKind};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::{self, Context, ErrorCode, kv, stream};
use bytes::Bytes;
use serde_json::Value as Json;
use tokio::time::sleep;

use super::BusConfig;
use crate::MeshError;

/// The fewest that outlive a server.
const REPLICAS: usize = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(1);
const CHANGE_TIMEOUT: Duration = Duration::from_secs(5);
/// A missing bucket may be one that a restarted broker has lost. The live nodes get this long to connect again, so
/// that they answer for their leases before any can be claimed.
const RETURN_TIME: Duration = Duration::from_millis(1500);

pub(super) struct Stream {
    context: Context,
    bucket: String,
    replicas: Option<usize>,
}

pub(super) fn failure(cause: impl std::fmt::Display) -> MeshError {
    MeshError::Bucket(cause.to_string())
}

fn is_missing(error: &dyn Error) -> bool {
    let kind = error.source().and_then(|cause| cause.downcast_ref::<GetStreamError>()).map(GetStreamError::kind);
    matches!(kind, Some(GetStreamErrorKind::JetStream(error)) if error.error_code() == ErrorCode::STREAM_NOT_FOUND)
}

impl Stream {
    pub fn new(client: Client, config: &BusConfig) -> Self {
        let mut context = jetstream::new(client);
        context.set_timeout(REQUEST_TIMEOUT);
        Self { context, bucket: format!("kenning-{}", config.name), replicas: config.replicas }
    }

    fn name(&self) -> String {
        format!("KV_{}", self.bucket)
    }

    fn for_changes(&self) -> Context {
        let mut context = self.context.clone();
        context.set_timeout(CHANGE_TIMEOUT);
        context
    }

    /// Finds the bucket, or makes it.
    pub async fn open(&self) -> Result<kv::Store, MeshError> {
        match self.context.get_key_value(&self.bucket).await {
            Err(error) if is_missing(&error) => sleep(RETURN_TIME).await,
            found => return found.map_err(failure),
        }
        let context = self.for_changes();
        let mut creation = context.create_stream(self.config(self.replicas.unwrap_or(REPLICAS))).await;
        let is_refused = creation.as_ref().is_err_and(|it| matches!(it.kind(), CreateStreamErrorKind::JetStream(_)));
        if is_refused && self.replicas.is_none() {
            creation = context.create_stream(self.config(1)).await;
        }
        // Creating it fails if another node has just done so.
        let store = self.context.get_key_value(&self.bucket).await;
        store.map_err(|cause| creation.map_or_else(failure, |_| failure(cause)))
    }

    /// What `create_key_value` would make. That call first asks about the account, and cannot read a 2.9 server's answer.
    fn config(&self, replicas: usize) -> stream::Config {
        stream::Config {
            name: self.name(),
            subjects: vec![format!("$KV.{}.>", self.bucket)],
            max_messages_per_subject: 1,
            num_replicas: replicas,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            deny_delete: true,
            ..Default::default()
        }
    }

    /// Writes a key that is at `revision`. Gives the new revision, or `None` if it had moved on.
    ///
    /// A 2.9 cluster lets several writers that race all replace one revision. It does keep only one message of an id.
    pub async fn update(&self, key: &str, value: Bytes, revision: u64) -> Result<Option<u64>, MeshError> {
        let message = PublishMessage::build().payload(value).expected_last_subject_sequence(revision);
        let (subject, id) = (format!("$KV.{}.{key}", self.bucket), format!("{key}@{revision}"));
        match self.context.send_publish(subject, message.message_id(id)).await.map_err(failure)?.await {
            Ok(ack) => Ok((!ack.duplicate).then_some(ack.sequence)),
            Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(None),
            Err(error) => Err(failure(error)),
        }
    }

    /// Adds the replicas that a bucket on a cluster lacks.
    pub async fn replicate(&self, store: &kv::Store) -> Result<(), MeshError> {
        let (info, wanted) = (store.stream.cached_info(), self.replicas.unwrap_or(REPLICAS));
        if info.config.num_replicas >= wanted || info.cluster.as_ref().is_none_or(|cluster| cluster.name.is_none()) {
            return Ok(());
        }
        // As JSON, it keeps the settings that the client has no field for.
        let mut config = self.ask("INFO", &Json::Null).await?.get("config").cloned().unwrap_or_default();
        config.as_object_mut().map(|config| config.insert("num_replicas".into(), wanted.into()));
        self.ask("UPDATE", &config).await.map(drop)
    }

    async fn ask(&self, verb: &str, body: &Json) -> Result<Json, MeshError> {
        match self.for_changes().request(format!("STREAM.{verb}.{}", self.name()), body).await.map_err(failure)? {
            Response::Ok(answer) => Ok(answer),
            Response::Err { error } => Err(failure(error)),
        }
    }
}
