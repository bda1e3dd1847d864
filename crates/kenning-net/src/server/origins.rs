//! Which web pages may open a link.

use axum::http::{HeaderMap, Uri, header};

use crate::NetError;

/// Spelt as browsers spell them. With none, all are allowed.
pub struct Origins(Vec<String>);

impl Origins {
    pub fn parse(origins: &[String]) -> Result<Self, NetError> {
        let parse =
            |origin: &String| as_browsers_send(origin).ok_or_else(|| NetError::Origin { origin: origin.clone() });
        origins.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// A request with no origin is not a browser's, and a program could claim any origin that it liked.
    pub fn allow(&self, request: &HeaderMap) -> bool {
        let is_listed = |origin| self.0.iter().any(|listed| origin == listed.as_str());
        self.0.is_empty() || request.get_all(header::ORIGIN).iter().all(is_listed)
    }
}

fn as_browsers_send(origin: &str) -> Option<String> {
    let origin = origin.strip_suffix('/').unwrap_or(origin).to_ascii_lowercase();
    let uri: Uri = origin.parse().ok()?;
    let (scheme, host) = (uri.scheme_str()?, uri.host().filter(|host| !host.is_empty() && !host.contains('*'))?);
    let bare = format!("{scheme}://{host}");
    let full = uri.port_u16().map_or_else(|| bare.clone(), |port| format!("{bare}:{port}"));
    let has_default_port = matches!((scheme, uri.port_u16()), ("http", Some(80)) | ("https", Some(443)));
    // A socket's URL, given for that of the page, would match nothing.
    (full == origin && !matches!(scheme, "ws" | "wss")).then_some(if has_default_port { bare } else { full })
}
