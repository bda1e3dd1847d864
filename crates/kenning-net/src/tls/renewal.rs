//! Picking up a certificate whose files have been renewed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Certificate, CurrentCertificate};
use crate::NetError;

/// The files are read, and not watched, since renewals swap links and mounts as often as they rewrite a file.
const PERIOD: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub enum Source {
    Fixed(Certificate),
    Files { chain: PathBuf, key: PathBuf },
}

impl Source {
    pub fn load(&self) -> Result<Certificate, NetError> {
        match self {
            Self::Fixed(certificate) => Ok(certificate.clone()),
            Self::Files { chain, key } => Certificate::from_pem_files(chain, key),
        }
    }

    /// A pipe can be read only once.
    pub fn is_renewable(&self) -> bool {
        matches!(self, Self::Files { chain, key } if chain.is_file() && key.is_file())
    }

    /// Keeps `current` at the last usable certificate that the files held.
    pub async fn follow(self, current: Arc<CurrentCertificate>) {
        let mut last_problem = None;
        loop {
            tokio::time::sleep(PERIOD).await;
            let source = self.clone();
            let Ok(loaded) = tokio::task::spawn_blocking(move || source.load()).await else { return };
            let problem = loaded.map(|certificate| current.set(certificate)).err().map(|error| error.to_string());
            if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!("{problem}; the certificate that was last read stays in use");
            }
            last_problem = problem;
        }
    }
}
