//! How many of one team's entities light each tile.

use smallvec::SmallVec;

/// For one chunk. Word k has bit k of each tile's count, so one addition serves 64 tiles.
type Planes = SmallVec<[u64; 6]>;

#[derive(Default)]
pub(super) struct Counts {
    /// Each with whether it is among the `touched`.
    chunks: Vec<(Planes, bool)>,
    touched: Vec<u32>,
}

impl Counts {
    pub fn new(chunks: usize) -> Self {
        Self { chunks: vec![Default::default(); chunks], touched: Vec::new() }
    }

    pub fn is_unused(&self) -> bool {
        self.chunks.is_empty()
    }

    #[inline]
    pub fn add(&mut self, chunk: usize, mut carry: u64) {
        let planes = self.touch(chunk);
        for plane in planes.iter_mut() {
            (*plane, carry) = (*plane ^ carry, *plane & carry);
        }
        if carry != 0 {
            planes.push(carry);
        }
    }

    #[inline]
    pub fn subtract(&mut self, chunk: usize, mut borrow: u64) {
        for plane in self.touch(chunk).iter_mut() {
            (*plane, borrow) = (*plane ^ borrow, !*plane & borrow);
        }
        debug_assert_eq!(borrow, 0);
    }

    #[inline]
    fn touch(&mut self, chunk: usize) -> &mut Planes {
        let (planes, is_touched) = &mut self.chunks[chunk];
        if !std::mem::replace(is_touched, true) {
            self.touched.push(chunk as u32);
        }
        planes
    }

    /// Visits each chunk whose counts have changed since the last call, with its lit tiles.
    #[inline]
    pub fn drain_touched(&mut self, mut visit: impl FnMut(usize, u64)) {
        for chunk in self.touched.drain(..) {
            let (planes, is_touched) = &mut self.chunks[chunk as usize];
            *is_touched = false;
            visit(chunk as usize, planes.iter().fold(0, |lit, plane| lit | plane));
        }
    }
}
