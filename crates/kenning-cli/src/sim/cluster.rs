//! The servers of a simulation, and in a mesh the broker between them, which neither delays nor loses.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use kenning::mesh::{Address, Declarations, Gateway, Identity, Layout, Parcels, Shard, Worker};
use kenning_core::{Channel, Link, Outbox, Schema, Server, Session};

use super::player::Delivery;
use crate::script::{Application, Servers};

pub struct Cluster {
    pub application: Application,
    /// Empty, unless it is a mesh.
    gateways: Vec<Gateway>,
}

impl Cluster {
    pub fn single(server: Server) -> Self {
        let application = Application::new(Servers::One(server.into()));
        Self { application, gateways: Vec::new() }
    }

    /// Each realm is cut along x into a strip for each worker.
    pub fn mesh(schema: Schema, workers: u16, gateways: u16) -> Result<Self> {
        let add_worker = |layout: Layout, index: u16| {
            layout.worker(index.to_string(), [Shard::other_realms().slice(index.into(), workers.into())])
        };
        let declarations = Declarations::new(schema, (0..workers).fold(Layout::new(), add_worker))?;
        let identity = |index| Identity::new(index, 1);
        let workers = (0..workers).map(|index| Worker::new(&declarations, identity(index), index.into()));
        let gateways = (0..gateways).map(|index| Gateway::new(&declarations, identity(index)));
        let application = Application::new(Servers::Workers(workers.collect::<Result<_, _>>()?));
        Ok(Self { application, gateways: gateways.collect::<Result<_, _>>()? })
    }

    pub fn is_mesh(&self) -> bool {
        !self.gateways.is_empty()
    }

    /// How many servers take clients' links.
    pub fn fronts(&self) -> usize {
        self.gateways.len().max(1)
    }

    pub fn front(&self, index: usize) -> &Server {
        self.gateways.get(index).map_or(self.application.server(), Gateway::server)
    }

    pub fn front_mut(&mut self, index: usize) -> &mut Server {
        self.gateways.get_mut(index).map_or(&mut self.application.servers[0], Gateway::server_mut)
    }

    /// Passes what the clients have said on to the workers.
    pub fn relay(&mut self) {
        for index in 0..self.gateways.len() {
            let messages = copy(self.gateways[index].post());
            self.carry(messages);
        }
    }

    /// Runs a tick on every server, and gives each front's bytes for its links. `pack` is given each session that
    /// changes workers, with the index of the one that it leaves.
    pub fn tick(
        &mut self,
        now: Duration,
        mut pack: impl FnMut(usize, Session) -> Vec<u8>,
    ) -> Vec<HashMap<Link, Delivery>> {
        if !self.is_mesh() {
            return vec![deliveries(self.application.servers[0].tick(now))];
        }
        let tick = |(index, worker): (usize, &mut Worker)| {
            copy(worker.tick(now, |_, departure| departure.session.map_or_else(Vec::new, |it| pack(index, it))))
        };
        let messages = self.application.servers.workers().iter_mut().enumerate().flat_map(tick).collect();
        self.carry(messages);
        self.gateways.iter_mut().map(|gateway| deliveries(gateway.tick(now))).collect()
    }

    fn carry(&mut self, messages: Vec<(Address, Vec<u8>)>) {
        for (to, message) in messages {
            match to {
                Address::Worker(index) => self.application.servers.workers()[usize::from(index)].receive(&message),
                Address::Gateways(mask) => mask.slots().for_each(|it| self.gateways[usize::from(it)].receive(&message)),
            }
        }
    }
}

fn copy(parcels: Parcels<'_>) -> Vec<(Address, Vec<u8>)> {
    parcels.map(|(to, message)| (to, message.to_vec())).collect()
}

fn deliveries(outbox: Outbox<'_>) -> HashMap<Link, Delivery> {
    let mut deliveries = HashMap::<Link, Delivery>::new();
    for outgoing in outbox {
        let (delivery, bytes) = (deliveries.entry(outgoing.link()).or_default(), outgoing.bytes().to_vec());
        match outgoing.channel() {
            Channel::Datagram => delivery.datagrams.push(bytes),
            _ => (delivery.bytes, delivery.is_last) = (bytes, outgoing.is_last()),
        }
    }
    deliveries
}
