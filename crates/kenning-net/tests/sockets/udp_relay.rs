//! Stands between QUIC's two ends, and really drops their packets.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::net::UdpSocket;
use tokio::runtime::{Builder, Runtime};

use crate::game::ANY_PORT;

struct Fate {
    loss: f64,
    luck: fastrand::Rng,
    dropped: u64,
}

impl Fate {
    fn spares(&mut self) -> bool {
        let is_dropped = self.luck.f64() < self.loss;
        self.dropped += u64::from(is_dropped);
        !is_dropped
    }
}

pub struct UdpRelay {
    pub address: SocketAddr,
    fate: Arc<Mutex<Fate>>,
    _runtime: Runtime,
}

impl UdpRelay {
    /// `loss` is the share that it drops in each direction.
    pub fn to(server: SocketAddr, loss: f64) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let near = runtime.block_on(bind());
        let fate = Arc::new(Mutex::new(Fate { loss, luck: fastrand::Rng::with_seed(1), dropped: 0 }));
        let address = near.local_addr().unwrap();
        runtime.spawn(relay_up(near, server, fate.clone()));
        Self { address, fate, _runtime: runtime }
    }

    pub fn set_loss(&self, loss: f64) {
        self.fate.lock().unwrap().loss = loss;
    }

    pub fn dropped(&self) -> u64 {
        self.fate.lock().unwrap().dropped
    }
}

async fn bind() -> Arc<UdpSocket> {
    Arc::new(UdpSocket::bind(SocketAddr::from(ANY_PORT)).await.unwrap())
}

async fn relay_up(near: Arc<UdpSocket>, server: SocketAddr, fate: Arc<Mutex<Fate>>) {
    let (mut fars, mut packet) = (HashMap::<SocketAddr, Arc<UdpSocket>>::new(), [0; 2048]);
    loop {
        // Windows reports here that an earlier packet found its port closed.
        let Ok((length, client)) = near.recv_from(&mut packet).await else { continue };
        let far = match fars.get(&client) {
            Some(far) => far,
            None => {
                let far = bind().await;
                tokio::spawn(relay_down(far.clone(), near.clone(), client, fate.clone()));
                fars.entry(client).or_insert(far)
            }
        };
        if fate.lock().unwrap().spares() {
            _ = far.send_to(&packet[..length], server).await;
        }
    }
}

async fn relay_down(far: Arc<UdpSocket>, near: Arc<UdpSocket>, client: SocketAddr, fate: Arc<Mutex<Fate>>) {
    let mut packet = [0; 2048];
    loop {
        let Ok((length, _)) = far.recv_from(&mut packet).await else { continue };
        if fate.lock().unwrap().spares() {
            _ = near.send_to(&packet[..length], client).await;
        }
    }
}
