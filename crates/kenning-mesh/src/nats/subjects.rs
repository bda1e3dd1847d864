//! The subjects of a mesh. A mask is spelt out as a subject, so that the broker makes the copies of a batch.

use crate::Address;

const ROUTED_SLOTS: u8 = 64;

#[derive(Clone)]
pub(super) struct Subjects(String);

impl Subjects {
    pub fn new(mesh: &str) -> Self {
        Self(format!("kenning.{mesh}"))
    }

    pub fn worker(&self, index: u16) -> String {
        format!("{}.w.{index}", self.0)
    }

    /// A gateway has just one subscription, since only that keeps its messages in order.
    pub fn gateway(&self, slot: u8) -> String {
        match slot {
            ..ROUTED_SLOTS => self.spell(|other| if other == slot { '1' } else { '*' }),
            _ => format!("{}.g.{slot}", self.0),
        }
    }

    /// Where the holder of a lease is called.
    pub fn call(&self, key: &str) -> String {
        format!("{}.call.{key}", self.0)
    }

    /// Where it answers. Under the mesh's own subjects, it needs no further permission.
    pub fn answer(&self, inbox: &str) -> String {
        format!("{}.answer.{inbox}", self.0)
    }

    /// Where to publish one message.
    pub fn of(&self, address: Address) -> Vec<String> {
        let mask = match address {
            Address::Worker(index) => return vec![self.worker(index)],
            Address::Gateways(mask) => mask,
        };
        let routed = (mask.first_64() != 0).then(|| self.spell(|slot| if mask.has(slot) { '1' } else { '0' }));
        routed.into_iter().chain(mask.slots().filter(|&slot| slot >= ROUTED_SLOTS).map(|it| self.gateway(it))).collect()
    }

    fn spell(&self, token: impl Fn(u8) -> char) -> String {
        self.0.chars().chain(".m".chars()).chain((0..ROUTED_SLOTS).flat_map(|slot| ['.', token(slot)])).collect()
    }
}
