//! The flags that say which web pages may connect, and which proxies to believe.

use kenning::net::NetConfig;
use kenning::net::axum::http::HeaderName;

#[derive(clap::Args)]
pub struct Access {
    /// Also let web pages of this origin connect, such as `https://game.example`, or `*` for all. It can be repeated
    #[arg(long, value_name = "ORIGIN", help_heading = HEADING)]
    allow_origin: Vec<String>,
    /// Take clients' addresses from the proxies at this address or network, such as 10.0.0.0/8. It can be repeated
    #[arg(long, value_name = "NETWORK", help_heading = HEADING)]
    trusted_proxy: Vec<String>,
    /// The header in which they name the client, if it is not X-Forwarded-For: Forwarded, say, or X-Real-IP
    #[arg(long, value_name = "NAME", requires = "trusted_proxy", help_heading = HEADING)]
    forwarded_header: Option<HeaderName>,
    /// They start each connection with the PROXY protocol, version 1 or 2
    #[arg(long, requires = "trusted_proxy", help_heading = HEADING)]
    proxy_protocol: bool,
}

const HEADING: &str = "Origins and proxies";

impl Access {
    pub fn apply(&self, config: NetConfig) -> NetConfig {
        let config = self.allow_origin.iter().fold(config, NetConfig::allow_origin);
        let config = self.trusted_proxy.iter().fold(config, NetConfig::trusted_proxy);
        let config = self.forwarded_header.iter().cloned().fold(config, NetConfig::forwarded_header);
        config.proxy_protocol(self.proxy_protocol)
    }
}
