//! A link with no client on it.

use std::future::poll_fn;
use std::io;

use crate::NetError;
use crate::dialler::Dialler;
use crate::socket::{self, Kind, Socket};

/// The stream of one link, for a load generator that speaks the protocol itself. It needs a tokio runtime.
pub struct RawLink(Box<dyn Socket + Sync>);

impl RawLink {
    /// Checks the URLs at once, and connects when awaited.
    pub fn open(urls: &[String]) -> Result<impl Future<Output = io::Result<Self>> + Send + use<>, NetError> {
        let dialling = Dialler::parse(urls)?.dial();
        // Boxed, so that the caller's task does not keep room for the handshakes for life.
        Ok(Box::pin(async move { dialling.await.map(|(_, socket)| Self(socket)) }))
    }

    /// Gives `take` the next bytes, if any come, and says whether the link is still open. It is cancel-safe.
    pub async fn read(&mut self, mut take: impl FnMut(&[u8])) -> bool {
        let mut take = |kind, bytes: &[u8]| {
            if kind == Kind::Stream {
                take(bytes);
            }
        };
        poll_fn(|cx| self.0.poll_read(cx, &mut take)).await.is_ok()
    }

    /// A failure is left for reading to report.
    pub async fn write(&mut self, mut bytes: &[u8]) {
        poll_fn(|cx| self.0.poll_write(cx, &mut bytes)).await;
    }

    /// Sends the last bytes, and waits up to three seconds for the server to hang up.
    pub async fn close(self, last: &[u8]) {
        socket::finish(self.0, [last.into()]).await;
    }
}
