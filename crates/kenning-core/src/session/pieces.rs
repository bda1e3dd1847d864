//! Cutting a session's owner state and motion records into the datagrams of a tick.

use kenning_wire::datagram::{Header, MOST_PIECES, Place};

use super::outbox::{Channel, Output};
use crate::base::LinkKey;
use crate::interest::Motions;

/// A longer owner state goes on the stream.
pub(super) const LONGEST_OWNER_STATE: usize = 200;

/// Whether they are sure to fit. A datagram is at least half full before the next is begun.
pub(super) fn fit(motions: &Motions, size: usize) -> bool {
    motions.longest() + LONGEST_OWNER_STATE <= usize::from(MOST_PIECES - 1) * (size / 2)
}

/// Appends the datagrams, and gives how many they are.
pub(super) fn put(
    owner_state: &[u8],
    motions: &Motions,
    (place, id_bits): (Place, u8),
    (link, size): (LinkKey, usize),
    output: &mut Output,
) -> u8 {
    let (mut rest, mut piece) = (motions.cursor(), 0);
    while !rest.is_done() || piece == 0 && !owner_state.is_empty() {
        let (start, out) = (output.bytes.len(), &mut *output.bytes);
        Header::Piece { place, piece, id_bits }.put(out);
        out.extend_from_slice(if piece == 0 { owner_state } else { &[] });
        rest.put_up_to(start + size, out);
        output.stretches.push((link, Channel::Datagram, start..output.bytes.len()));
        piece += 1;
    }
    debug_assert!(piece <= MOST_PIECES);
    piece
}
