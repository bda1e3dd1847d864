//! `/metrics` and `/health`. The loop leaves its figures here after each tick, so a request never waits for one.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use kenning::mesh::{Gateway, MeshCounters};
use kenning::net::axum::http::{StatusCode, header};
use kenning::net::axum::response::{IntoResponse, Response};
use kenning::net::axum::{Router, routing};
use kenning::{Counters, Server};
use prometheus::{Counter, CounterVec, Gauge, Histogram, HistogramOpts, Opts, Registry, TextEncoder};
use stats_alloc::INSTRUMENTED_SYSTEM;

/// Three periods of the slowest tick rate.
const LONGEST_HEALTHY_PAUSE: Duration = Duration::from_secs(3);
/// Each is a series of its own, so only those that have been sent most are listed.
const MOST_LISTED_SESSIONS: usize = 100;
const TICK_BUCKETS_SECONDS: [f64; 11] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.0167, 0.025, 0.0334, 0.05, 0.1, 1.0];

pub struct Metrics {
    /// Where they are served, once that is bound.
    pub port: OnceLock<u16>,
    is_detailed: bool,
    tick_seconds: Histogram,
    latest: Mutex<Figures>,
    trouble: Mutex<Option<String>>,
}

#[derive(Clone, Default)]
struct Figures {
    ticked_at: Option<Instant>,
    ticks: u64,
    missed_ticks: u64,
    links: usize,
    counters: Counters,
    /// With the catalog's hash, since a gateway's can change.
    archetypes: ([u8; 8], Vec<String>),
    bytes_by_session: Vec<(u64, u64)>,
    /// On a gateway, with how many workers it is in step with.
    mesh: Option<(MeshCounters, usize)>,
}

impl Metrics {
    pub fn new(is_detailed: bool) -> prometheus::Result<Self> {
        let help = "The work of a tick: reading links, the application, the engine and queueing frames.";
        let options = HistogramOpts::new("kenning_tick_seconds", help).buckets(TICK_BUCKETS_SECONDS.into());
        Ok(Self {
            port: OnceLock::new(),
            is_detailed,
            tick_seconds: Histogram::with_opts(options)?,
            latest: Mutex::default(),
            trouble: Mutex::default(),
        })
    }

    pub fn routes_for_operators(self: &Arc<Self>) -> Router {
        self.routes(Self::page)
    }

    /// A request that a proxy on this machine passes on looks just like a local one, so this port has metrics for nobody.
    pub fn routes_for_players(self: &Arc<Self>) -> Router {
        self.routes(|metrics| {
            let port = metrics.port.get().map(|port| format!(", on port {port}")).unwrap_or_default();
            (StatusCode::NOT_FOUND, format!("Metrics are at the address of --metrics{port}\n")).into_response()
        })
    }

    fn routes(self: &Arc<Self>, page: fn(&Self) -> Response) -> Router {
        let (for_metrics, for_health) = (self.clone(), self.clone());
        Router::new()
            .route("/metrics", routing::get(async move || page(&for_metrics)))
            .route("/health", routing::get(async move || for_health.health()))
    }

    /// Says why it cannot serve players although it ticks, which fails `/health`, or that it can again.
    pub fn set_trouble(&self, trouble: Option<&str>) {
        *self.trouble.lock().unwrap_or_else(PoisonError::into_inner) = trouble.map(str::to_owned);
    }

    fn health(&self) -> (StatusCode, String) {
        match &*self.trouble.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(trouble) => (StatusCode::SERVICE_UNAVAILABLE, format!("{trouble}\n")),
            None => health(self.latest().ticked_at.map(|at| at.elapsed())),
        }
    }

    pub fn record(&self, server: &Server, links: usize, work: Duration, missed_ticks: u64) {
        self.tick_seconds.observe(work.as_secs_f64());
        let bytes_by_session = if self.is_detailed { heaviest_sessions(server) } else { Vec::new() };
        let (ticked_at, ticks, counters) = (Some(Instant::now()), server.last_tick(), server.counters());
        let mut latest = self.latest();
        let (mut archetypes, mesh) = (std::mem::take(&mut latest.archetypes), latest.mesh);
        if archetypes.0 != server.catalog_hash() {
            archetypes =
                (server.catalog_hash(), server.catalog().archetypes.iter().map(|it| it.name.clone()).collect());
        }
        *latest = Figures { ticked_at, ticks, missed_ticks, links, counters, archetypes, bytes_by_session, mesh };
    }

    pub fn record_mesh(&self, gateway: &Gateway) {
        self.latest().mesh = Some((gateway.counters(), gateway.workers_in_step()));
    }

    fn latest(&self) -> MutexGuard<'_, Figures> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn page(&self) -> Response {
        match self.encode() {
            Ok(text) => ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }

    fn encode(&self) -> prometheus::Result<String> {
        let Figures { ticks, missed_ticks, links, counters, archetypes, bytes_by_session, mesh, .. } =
            self.latest().clone();
        let (page, totals, stages) = (Page::new()?, counters.totals, counters.all_ticks);
        page.counter("ticks_total", "Ticks run.", ticks)?;
        page.counter("missed_ticks_total", "Ticks left out because the one after was already due.", missed_ticks)?;
        page.counter("frames_total", "Frames sent.", totals.frames)?;
        page.counter("frame_bytes_total", "The bytes of those frames, and of datagrams.", totals.bytes)?;
        page.counter("datagrams_total", "Datagrams sent.", totals.datagrams)?;
        page.counter("repairs_total", "Times that lost datagrams were made up for on a stream.", totals.repairs)?;
        page.counter(
            "skips_total",
            "Ticks in which a session was behind, had no link or waited in a rush.",
            totals.skips,
        )?;
        page.counter("resets_total", "Frames that started a view over.", totals.resets)?;
        page.counter("refusals_total", "Commands, requests and footprints turned away.", totals.refusals)?;
        page.counter("events_lost_total", "Best-effort events dropped.", totals.events_lost)?;
        page.counter("links_closed_total", "Links that the server closed with a reason.", counters.links_closed)?;

        page.gauge("links", "Links, greeted or not.", links)?;
        page.gauge("sessions", "Sessions, with those that wait for a resume.", counters.sessions)?;
        page.gauge("entities", "Entities.", counters.entities)?;
        page.gauge("replicated_entities", "Entities that have replication state.", counters.replicated_entities)?;
        page.gauge("realms", "Realms.", counters.realms)?;
        page.gauge("replicated_realms", "Realms that have replication state.", counters.replicated_realms)?;
        let heap = INSTRUMENTED_SYSTEM.stats();
        page.gauge("heap_bytes", "Heap in use.", heap.bytes_allocated.saturating_sub(heap.bytes_deallocated))?;

        if let Some((mesh, workers)) = mesh {
            page.gauge("mesh_workers_in_step", "Workers that are neither silent nor being snapshotted.", workers)?;
            page.counter("mesh_resyncs_total", "Fresh snapshots asked for.", mesh.resyncs)?;
            page.counter("mesh_malformed_total", "Mesh messages that could not be read.", mesh.malformed)?;
        }

        let stages = [
            ("write", stages.write),
            ("aim", stages.aim),
            ("fog", stages.fog),
            ("project", stages.project),
            ("index", stages.index),
            ("gather", stages.gather),
        ];
        let stages = stages.map(|(stage, time)| (stage, time.as_secs_f64()));
        page.counters("stage_seconds_total", "The engine's time in each stage of the tick.", "stage", stages)?;
        let archetypes = archetypes.1.iter().zip(counters.bytes_by_archetype.iter().map(|&bytes| bytes as f64));
        page.counters("archetype_bytes_total", "The bytes of enters and updates.", "archetype", archetypes)?;
        let sessions = bytes_by_session.iter().map(|&(session, bytes)| (session.to_string(), bytes as f64));
        page.counters("session_bytes_total", "The bytes of the sessions that were sent most.", "session", sessions)?;

        let mut families = page.0.gather();
        families.extend(prometheus::core::Collector::collect(&self.tick_seconds));
        TextEncoder.encode_to_string(&families)
    }
}

fn health(since_last_tick: Option<Duration>) -> (StatusCode, String) {
    match since_last_tick {
        Some(pause) if pause <= LONGEST_HEALTHY_PAUSE => (StatusCode::OK, "ok\n".to_owned()),
        Some(pause) => (StatusCode::SERVICE_UNAVAILABLE, format!("no tick for {} s\n", pause.as_secs())),
        None => (StatusCode::SERVICE_UNAVAILABLE, "no tick yet\n".to_owned()),
    }
}

fn heaviest_sessions(server: &Server) -> Vec<(u64, u64)> {
    let bytes_of = |session: kenning::Session| Some((session.to_bits(), server.session_counters(session)?.bytes));
    let mut sessions: Vec<_> = server.sessions().filter_map(bytes_of).collect();
    if sessions.len() > MOST_LISTED_SESSIONS {
        sessions.select_nth_unstable_by_key(MOST_LISTED_SESSIONS, |&(_, bytes)| Reverse(bytes));
        sessions.truncate(MOST_LISTED_SESSIONS);
    }
    sessions
}

/// The metrics of one request.
struct Page(Registry);

impl Page {
    fn new() -> prometheus::Result<Self> {
        Registry::new_custom(Some("kenning".to_owned()), None).map(Self)
    }

    fn counter(&self, name: &str, help: &str, value: u64) -> prometheus::Result<()> {
        let counter = Counter::new(name, help)?;
        counter.inc_by(value as f64);
        self.0.register(Box::new(counter))
    }

    fn gauge(&self, name: &str, help: &str, value: usize) -> prometheus::Result<()> {
        let gauge = Gauge::new(name, help)?;
        gauge.set(value as f64);
        self.0.register(Box::new(gauge))
    }

    fn counters(
        &self,
        name: &str,
        help: &str,
        label: &str,
        values: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
    ) -> prometheus::Result<()> {
        let counters = CounterVec::new(Opts::new(name, help), &[label])?;
        values.into_iter().for_each(|(key, value)| counters.with_label_values(&[key.as_ref()]).inc_by(value));
        self.0.register(Box::new(counters))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_healthy_only_while_it_ticks() {
        let statuses = [None, Some(1), Some(4)].map(|pause| health(pause.map(Duration::from_secs)).0.as_u16());
        assert_eq!(statuses, [503, 200, 503]);
    }
}
