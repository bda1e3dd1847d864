//! Which web pages may open a link.

use std::net::IpAddr;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri, header};

use super::accept::lock;
use crate::NetError;

const ANY: &str = "*";
/// A refused page tries again and again.
const WARNING_PERIOD: Duration = Duration::from_secs(10);
const MAX_QUOTED_BYTES: usize = 300;

pub struct Origins {
    /// Spelt as browsers spell them.
    listed: Vec<String>,
    /// The ports on which the server has pages of its own, known once they are bound.
    pub own_ports: OnceLock<Vec<u16>>,
    warned_at: Mutex<Option<Instant>>,
}

impl Origins {
    pub fn parse(origins: &[String]) -> Result<Self, NetError> {
        let parse =
            |origin: &String| as_browsers_send(origin).ok_or_else(|| NetError::Origin { origin: origin.clone() });
        let listed = origins.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { listed, own_ports: OnceLock::new(), warned_at: Mutex::new(None) })
    }

    /// Judges a request that `client` sent to the host `dialled`, and gives the words of a refusal.
    ///
    /// A request with no origin is not a browser's, and a program could claim any origin that it liked.
    pub fn check(&self, request: &HeaderMap, dialled: Option<&Authority>, client: IpAddr) -> Result<(), String> {
        let is_allowed = |origin: &HeaderValue| {
            self.listed.iter().any(|listed| listed == ANY || origin == listed.as_str())
                || Uri::try_from(origin.as_bytes()).is_ok_and(|page| self.is_own(&page, dialled, client))
        };
        let Some(origin) = request.get_all(header::ORIGIN).iter().find(|origin| !is_allowed(origin)) else {
            return Ok(());
        };
        let origin = origin.as_bytes()[..origin.len().min(MAX_QUOTED_BYTES)].escape_ascii();
        let refusal = format!(
            "a page of the origin \"{origin}\" may not connect: allow it with `NetConfig::allow_origin` or `--allow-origin`"
        );
        // A browser shows a page nothing of the answer, so the log is where a developer will read it.
        if self.is_time_to_warn() {
            tracing::warn!(%client, "{refusal}");
        }
        Err(refusal)
    }

    fn is_own(&self, page: &Uri, dialled: Option<&Authority>, client: IpAddr) -> bool {
        let (Some(scheme), Some(host)) = (page.scheme_str(), page.host()) else { return false };
        // Over loopback the name that was dialled proves nothing, since any site can point its own at 127.0.0.1.
        if client.is_loopback() || dialled.is_some_and(|dialled| is_loopback(dialled.host())) {
            return is_loopback(host);
        }
        let default_port = if scheme == "https" { 443 } else { 80 };
        let port = page.port_u16().unwrap_or(default_port);
        dialled.is_some_and(|dialled| {
            let is_own_port = self.own_ports.get().is_some_and(|ports| ports.contains(&port));
            dialled.host().eq_ignore_ascii_case(host)
                && (is_own_port || dialled.port_u16().unwrap_or(default_port) == port)
        })
    }

    fn is_time_to_warn(&self) -> bool {
        let mut warned_at = lock(&self.warned_at);
        warned_at.take_if(|at| at.elapsed() >= WARNING_PERIOD);
        let is_time = warned_at.is_none();
        warned_at.get_or_insert_with(Instant::now);
        is_time
    }
}

/// Whether a URL's host can only mean the machine that it is used on.
pub fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => host.rsplit('.').next().is_some_and(|top| top.eq_ignore_ascii_case("localhost")),
    }
}

fn as_browsers_send(origin: &str) -> Option<String> {
    if origin == ANY {
        return Some(ANY.to_owned());
    }
    let origin = origin.strip_suffix('/').unwrap_or(origin).to_ascii_lowercase();
    let uri: Uri = origin.parse().ok()?;
    let (scheme, host) = (uri.scheme_str()?, uri.host().filter(|host| !host.is_empty() && !host.contains('*'))?);
    let bare = format!("{scheme}://{host}");
    let full = uri.port_u16().map_or_else(|| bare.clone(), |port| format!("{bare}:{port}"));
    let has_default_port = matches!((scheme, uri.port_u16()), ("http", Some(80)) | ("https", Some(443)));
    // A socket's URL, given for that of the page, would match nothing.
    (full == origin && !matches!(scheme, "ws" | "wss")).then_some(if has_default_port { bare } else { full })
}
