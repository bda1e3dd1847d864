//! Where a catalog comes from. Either way it is what a real client is told in its welcome.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kenning_client::{Client, ClientConfig, ClientEvent};
use kenning_core::{Admission, ServerEvent};
use kenning_net::Connection;
use kenning_wire::catalog::Catalog;
use kenning_wire::message::CatalogHash;

use crate::connect::{Greeting, blame};
use crate::world_file;

/// Longer than a client takes to give up on connecting, and then on a silent server.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

#[derive(clap::Args)]
pub struct Source {
    /// A world file, or a server's URL, such as ws://127.0.0.1:7420
    #[arg(value_name = "WORLD|URL")]
    source: PathBuf,
    #[command(flatten)]
    greeting: Greeting,
}

impl Source {
    pub fn fetch(self) -> Result<(Catalog, CatalogHash)> {
        fetch(&self.source, self.greeting.config("")?)
    }
}

/// `source` is a world file or a URL.
pub fn fetch(source: &Path, config: ClientConfig) -> Result<(Catalog, CatalogHash)> {
    match source.to_str().filter(|source| source.contains("://")) {
        Some(url) => from_server(url, config),
        None => from_world_file(source),
    }
}

fn from_server(url: &str, config: ClientConfig) -> Result<(Catalog, CatalogHash)> {
    let mut connection = Connection::open(url, config).map_err(blame)?;
    match connection.wait(LONGEST_WAIT) {
        Some(ClientEvent::Welcomed { .. }) => catalog_of(connection.client()),
        Some(ClientEvent::Disconnected { cause, .. }) => bail!("no catalog from {url}: {cause}"),
        _ => bail!("no catalog from {url}: it sent no welcome"),
    }
}

fn from_world_file(path: &Path) -> Result<(Catalog, CatalogHash)> {
    let (mut server, mut client, now) = (world_file::load(path)?, Client::new(ClientConfig::default()), Duration::ZERO);
    let link = server.open_link(None, [0; 16]);
    client.link_opened(now);
    server.receive(link, client.take_outgoing(now));
    if let Some(ServerEvent::Greeted(greeting)) = server.poll_event() {
        server.admit(&greeting, Admission::new())?;
    }
    server.tick(now).for_each(|outgoing| client.receive(outgoing.bytes(), now));
    client.poll(now);
    catalog_of(&client)
}

fn catalog_of(client: &Client) -> Result<(Catalog, CatalogHash)> {
    let (hash, _) = client.cached_catalog().context("the engine sent no catalog")?;
    Ok((client.store().catalog().clone(), hash))
}
