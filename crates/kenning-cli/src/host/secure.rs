//! The flags for encrypted links.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use kenning::net::{Certificate, Net, NetConfig};

use super::listen::{reachable, resolve};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("encrypted").multiple(true)))]
pub struct Secure {
    /// Also serve all that --listen does under TLS, as wss:// and https://, at this address
    #[arg(long, value_name = "ADDR", value_parser = resolve, group = "encrypted", help_heading = HEADING)]
    wss: Option<SocketAddr>,
    /// Also take TCP clients under TLS at this address
    #[arg(long, value_name = "ADDR", value_parser = resolve, group = "encrypted", help_heading = HEADING)]
    tls: Option<SocketAddr>,
    /// Also take WebTransport clients at this UDP address
    #[arg(long, value_name = "ADDR", value_parser = resolve, group = "encrypted", help_heading = HEADING)]
    webtransport: Option<SocketAddr>,
    /// Their certificate chain, in PEM, which is read again when it is renewed. Without it a certificate is made for this run
    #[arg(long, value_name = "FILE", requires_all = ["key", "encrypted"], help_heading = HEADING)]
    cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "cert", help_heading = HEADING)]
    key: Option<PathBuf>,
}

const HEADING: &str = "Encryption";

/// What a client's URL must end with: the fingerprint of a certificate that nobody has signed, or else nothing.
pub struct Pin(String);

impl Secure {
    pub fn apply(&self, config: NetConfig) -> Result<(NetConfig, Pin)> {
        let config = self.wss.into_iter().fold(config, NetConfig::secure_websocket);
        let config = self.tls.into_iter().fold(config, NetConfig::tls);
        let config = self.webtransport.into_iter().fold(config, NetConfig::webtransport);
        if let Some((chain, key)) = self.cert.as_ref().zip(self.key.as_ref()) {
            return Ok((config.certificate_files(chain, key), Pin(String::new())));
        }
        let certificate = Certificate::self_signed()?;
        let pin = Pin(format!("#sha256={}", certificate.fingerprint()));
        Ok((config.certificate(certificate), pin))
    }

    /// Each flag, with the address that it was given.
    pub fn addresses(&self) -> [(&'static str, Option<SocketAddr>); 3] {
        [("--wss", self.wss), ("--tls", self.tls), ("--webtransport", self.webtransport)]
    }
}

/// The URL of each encrypted address, for a client on this machine.
pub fn urls(net: &Net, Pin(pin): &Pin) -> Vec<String> {
    let kinds = [
        ("wss", net.secure_websocket_addresses()),
        ("tls", net.tls_addresses()),
        ("https", net.webtransport_addresses()),
    ];
    let addresses = kinds.into_iter().flat_map(|(scheme, all)| all.iter().map(move |&one| (scheme, reachable(one))));
    addresses.map(|(scheme, address)| format!("{scheme}://{address}{pin}")).collect()
}

/// Tells a person of those URLs. The viewer is at `page`.
pub fn announce(urls: &[String], page: SocketAddr, out: &mut impl Write) -> io::Result<()> {
    for url in urls {
        if url.starts_with("https") {
            writeln!(out, "It takes WebTransport clients at {url} too.")?;
            let first = url.replace('#', "%23");
            writeln!(out, "For the viewer over that, open http://{page}/?server={first}&server=ws://{page}")?;
        } else {
            writeln!(out, "It takes clients at {url} too.")?;
        }
    }
    Ok(())
}
