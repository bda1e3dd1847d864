//! Each release's bucket, put back on a real broker for today's nodes to join.

use std::fs;
use std::path::Path;
use std::sync::Once;

use async_nats::jetstream;
use futures_util::TryStreamExt;
use kenning::mesh::{Bus, BusConfig, Declarations, Layout, Shard};
use kenning::{Schema, Server};
use kenning_checks::{freezing, read, releases};
use serde_json::{Value as Json, json};

use crate::broker::{BUCKET, Broker, Observer, cluster};

/// Epochs also follow the clock, so only one from the future shows that the stored one was read.
const FAR_EPOCH: u64 = 1 << 40;

/// A broker, and a client that is no node of its mesh.
struct Nats {
    observer: Observer,
    broker: Broker,
}

impl Nats {
    fn new(broker: Broker) -> Self {
        Self { observer: Observer::new(&broker), broker }
    }

    fn config(&self) -> BusConfig {
        BusConfig::new(self.broker.url()).root_certificates(self.broker.folder.path("nats.pem"))
    }

    fn dump(&self) -> Json {
        self.observer.runtime.block_on(async {
            let stream = self.observer.context.get_stream(format!("KV_{BUCKET}")).await.unwrap();
            let mut dump = json!({ "stream": stream.cached_info().config });
            let bucket = self.observer.context.get_key_value(BUCKET).await.unwrap();
            // `keys` needs a consumer, which a 2.9 cluster can leave waiting for minutes.
            let subjects = stream.info_with_subjects(">").await.unwrap();
            let keys = subjects.map_ok(|(subject, _)| subject[bucket.prefix.len()..].to_owned());
            let mut keys: Vec<String> = keys.try_collect().await.unwrap();
            keys.sort();
            for key in keys {
                dump["entries"][&key] = serde_json::from_slice(&bucket.get(&key).await.unwrap().unwrap()).unwrap();
            }
            dump
        })
    }

    fn restore(&self, dump: &Json) {
        self.observer.runtime.block_on(async {
            let config: jetstream::stream::Config = serde_json::from_value(dump["stream"].clone()).unwrap();
            self.observer.context.create_stream(config).await.unwrap();
            let bucket = self.observer.context.get_key_value(BUCKET).await.unwrap();
            for (key, value) in dump["entries"].as_object().unwrap() {
                bucket.put(key, value.to_string().into()).await.unwrap();
            }
        })
    }
}

/// 0.1.0 stored its default width as if the game had chosen it.
fn schema(release: &Path) -> Schema {
    let mut world: toml::Table = toml::from_str(&read(release.join("world.toml"))).unwrap();
    if release.ends_with("0.1.0") {
        for (_, realm) in world["realms"].as_table_mut().unwrap() {
            realm.as_table_mut().unwrap().entry("position_bits").or_insert(24.into());
        }
    }
    toml::from_str(&world.to_string()).unwrap()
}

fn declarations(release: &Path) -> Declarations {
    let west = [Shard::realm("land").slice(0, 2), Shard::realm("sky").area([0.0, 0.0], [256.0, 512.0])];
    let east = [Shard::realm("land").slice(1, 2), Shard::other_realms()];
    let layout = Layout::new().worker("west", west).worker("east", east).hysteresis(4.5).grace_ms(6_000);
    Declarations::new(schema(release), layout).unwrap()
}

/// The bucket of a mesh whose worker has left, and whose gateway still runs.
fn freeze(release: &Path) {
    let nats = Nats::new(Broker::new());
    drop(Bus::worker(&nats.config(), &declarations(release), "west").unwrap());
    let _gateway = Bus::gateway(&nats.config()).unwrap();
    fs::write(release.join("bucket.json"), format!("{:#}\n", nats.dump())).unwrap();
}

fn stored(release: &Path) -> Json {
    // The tests run side by side, and none may read it before it is written.
    static FROZEN: Once = Once::new();
    FROZEN.call_once(|| freezing().iter().for_each(|release| freeze(release)));
    serde_json::from_str(&read(release.join("bucket.json"))).unwrap()
}

#[test]
fn todays_nodes_join_each_bucket_and_carry_on_from_it() {
    for release in releases() {
        let mut dump = stored(&release);
        dump["entries"]["worker.0"]["value"]["epoch"] = FAR_EPOCH.into();
        let nats = Nats::new(Broker::new());
        nats.restore(&dump);

        let (_bus, gateway) = Bus::gateway(&nats.config()).unwrap();
        assert_eq!(gateway.server().catalog(), Server::new(schema(&release)).unwrap().catalog());
        assert_eq!(gateway.slot(), 1, "the first slot's holder has not left");
        let _worker = Bus::worker(&nats.config(), &declarations(&release), "west").unwrap();

        let (before, after) = (&dump["entries"], &nats.dump()["entries"]);
        assert_eq!(after["declarations"], before["declarations"], "they were taken for others, and replaced");
        assert_eq!(after["worker.0"]["value"]["epoch"], FAR_EPOCH + 1);
        assert_eq!(after["starts"]["value"], before["starts"]["value"].as_u64().unwrap() + 1);
    }
}

#[test]
fn each_bucket_comes_to_be_replicated_on_a_cluster() {
    for release in releases() {
        let dump = stored(&release);
        let mut brokers = cluster("127.0.0.1");
        let nats = Nats::new(brokers.remove(0));
        nats.restore(&dump);
        drop(Bus::gateway(&nats.config()).unwrap());

        let _worker = Bus::worker(&nats.config(), &declarations(&release), "west").unwrap();
        nats.observer.leader_of_three();
        let (before, after) = (&dump["entries"], &nats.dump()["entries"]);
        assert_eq!(after["declarations"], before["declarations"]);
        assert_eq!(after["gateway.0"], before["gateway.0"], "no live node could have put this back");
    }
}
