//! Planted faults, to show that the oracle sees them.

use std::collections::BTreeSet;

use kenning_wire::codec::Reader;
use kenning_wire::datagram::Header;

use crate::world::Uid;

/// One thing that goes wrong, once in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    WithheldField,
    WithheldMove,
    WithheldDeath,
    WithheldEvent,
    WithheldTeamField,
    WithheldHiding,
    WithheldWall,
    WithheldViewpoints,
    DroppedFrame,
    FlippedBit,
    HollowDatagram,
}

#[derive(Default)]
pub struct Saboteur {
    pub planned: Option<Sabotage>,
    /// What some session with a sound link holds, so that a fault in it can be seen at all.
    pub watched: BTreeSet<Uid>,
}

impl Saboteur {
    pub fn strikes(&mut self, sabotage: Sabotage) -> bool {
        !self.watched.is_empty() && self.planned.take_if(|planned| *planned == sabotage).is_some()
    }

    pub fn strikes_at(&mut self, sabotage: Sabotage, uid: Uid) -> bool {
        self.watched.contains(&uid) && self.strikes(sabotage)
    }

    /// Takes the blocks out of a datagram, so that nobody knows that they were lost.
    pub fn hollow(&mut self, datagram: &mut Vec<u8>) {
        const SEVERAL_RECORDS: usize = 40;
        let reader = &mut Reader::new(datagram);
        let blocks = Header::read(reader).map(|_| reader.rest().len()).unwrap();
        if blocks > SEVERAL_RECORDS && self.strikes(Sabotage::HollowDatagram) {
            datagram.truncate(datagram.len() - blocks);
        }
    }

    /// Loses a frame on its way, or flips a bit in its last record.
    pub fn damage(&mut self, frame: &mut Vec<u8>) {
        const LONGER_THAN_A_PING: usize = 16;
        if frame.len() > LONGER_THAN_A_PING && self.strikes(Sabotage::DroppedFrame) {
            frame.clear();
        } else if frame.len() > LONGER_THAN_A_PING && self.strikes(Sabotage::FlippedBit) {
            *frame.last_mut().unwrap() ^= 0x40;
        }
    }
}
