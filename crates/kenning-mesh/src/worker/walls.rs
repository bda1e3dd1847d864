//! Telling gateways of the walls that the game has set, and other workers of its changes to them.

use std::collections::{BTreeMap, BTreeSet};

use kenning_core::Topic;
use kenning_core::mesh::WallLedger;
use kenning_wire::codec::Decoded;

use super::Worker;
use crate::channel::Channel;
use crate::message::{PeerMessage, WallPatch, WorkerMessage};

/// About how many versions of chunks a patch has at most, and a gateway is sent in a tick. Each is up to 24 bytes.
const MOST_VERSIONS: usize = 8192;

struct Progress {
    unsent: BTreeSet<u32>,
    /// How many notes the link had after the last about this space.
    notes: u64,
}

/// How far a gateway has been told the walls of each space. Once it has wanted one, it is told until the realm closes.
#[derive(Default)]
pub(super) struct WallFeed(BTreeMap<u64, Progress>);

impl WallFeed {
    pub fn forget(&mut self, space: u64) {
        self.0.remove(&space);
    }

    /// For a marker.
    pub fn due(&self, channel: &Channel) -> Vec<(u64, u64)> {
        let all = self.0.iter().map(|(&space, it)| (space, if it.unsent.is_empty() { it.notes } else { u64::MAX }));
        all.filter(|&(_, notes)| notes > channel.acknowledged()).collect()
    }

    fn begin(&mut self, space: u64, ledger: &WallLedger, channel: &mut Channel) {
        self.0.entry(space).or_insert_with(|| {
            channel.push(&WorkerMessage::WallsBegin(space));
            Progress { unsent: ledger.indices(space).collect(), notes: channel.pushed() }
        });
    }

    /// Each space has its share, so that one realm's map does not hold up another's door.
    fn send(&mut self, changed: &BTreeSet<(u64, u32)>, ledger: &WallLedger, channel: &mut Channel) {
        for (space, index) in changed {
            self.0.get_mut(space).into_iter().for_each(|progress| _ = progress.unsent.insert(*index));
        }
        let busy = self.0.values().filter(|progress| !progress.unsent.is_empty()).count();
        for (&space, progress) in &mut self.0 {
            if !progress.unsent.is_empty() && !channel.is_busy() {
                channel.push(&WorkerMessage::Walls(take_patch(
                    space,
                    &mut progress.unsent,
                    MOST_VERSIONS.div_ceil(busy),
                    ledger,
                )));
                progress.notes = channel.pushed();
            }
        }
    }
}

fn take_patch(space: u64, indices: &mut BTreeSet<u32>, mut room: usize, ledger: &WallLedger) -> WallPatch {
    let mut chunks = Vec::new();
    while room > 0
        && let Some(index) = indices.pop_first()
    {
        let chunk = ledger.chunk(space, index);
        room = room.saturating_sub(chunk.versions().max(1));
        chunks.push((index, chunk));
    }
    WallPatch { space, chunks }
}

impl Worker {
    pub(super) fn send_walls(&mut self) {
        let changed = self.engine.authority_mut().walls_mut().take_changed();
        let (ledger, spaces) = (self.engine.authority().walls(), self.engine.authority().spaces());
        for link in self.gateways.values_mut() {
            for topic in link.topics.range(Topic::Space(0)..=Topic::Space(u64::MAX)) {
                if let &Topic::Space(space) = topic
                    && spaces.has_fog(space)
                {
                    link.walls.begin(space, ledger, &mut link.channel);
                }
            }
            link.walls.send(&changed, ledger, &mut link.channel);
        }

        let mut later: BTreeMap<u64, BTreeSet<u32>> = BTreeMap::new();
        for (space, index) in
            changed.into_iter().filter(|&(space, index)| ledger.chunk(space, index).has_later_writes())
        {
            later.entry(space).or_default().insert(index);
        }
        for (space, mut indices) in later {
            while !indices.is_empty() {
                let mail = PeerMessage::Walls(take_patch(space, &mut indices, MOST_VERSIONS, ledger));
                let peers =
                    (0..).zip(&mut self.peers).filter(|(index, peer)| *index != self.identity.index && peer.epoch != 0);
                peers.filter(|(_, peer)| !peer.channel.is_busy()).for_each(|(_, peer)| peer.channel.push(&mail));
            }
        }
    }

    /// Gateways that come later must have our doors from the worker that stays.
    pub(super) fn bequeath_walls(&mut self, heir: u16) {
        for space in self.realms.listings().into_iter().map(|listing| listing.space) {
            let mut indices = self.engine.authority().walls().indices(space).collect::<BTreeSet<_>>();
            while !indices.is_empty() {
                self.mail(
                    heir,
                    &PeerMessage::Bequest(take_patch(
                        space,
                        &mut indices,
                        MOST_VERSIONS,
                        self.engine.authority().walls(),
                    )),
                );
            }
        }
    }

    pub(super) fn inherit_walls(&mut self, patch: &WallPatch) -> Decoded<()> {
        patch.check()?;
        let ledger = self.engine.authority_mut().walls_mut();
        patch.chunks.iter().for_each(|(index, chunk)| ledger.inherit(patch.space, *index, chunk));
        Ok(())
    }

    pub(super) fn take_walls(&mut self, patch: &WallPatch) -> Decoded<()> {
        patch.check()?;
        let ledger = self.engine.authority_mut().walls_mut();
        patch.chunks.iter().for_each(|(index, chunk)| ledger.give_way(patch.space, *index, chunk));
        Ok(())
    }
}
