//! How many of one team's entities light each tile.

#[derive(Default)]
pub(super) struct Counts {
    /// `depth` words for each chunk. Word k has bit k of each tile's count, so one addition serves 64 tiles.
    planes: Vec<u64>,
    depth: usize,
    /// By chunk, whether it is among the `touched`.
    is_touched: Vec<bool>,
    touched: Vec<u32>,
}

impl Counts {
    pub fn new(chunks: usize) -> Self {
        Self { is_touched: vec![false; chunks], ..Self::default() }
    }

    pub fn is_unused(&self) -> bool {
        self.is_touched.is_empty()
    }

    #[inline]
    pub fn add(&mut self, chunk: usize, mut carry: u64) {
        for plane in self.touch(chunk) {
            (*plane, carry) = (*plane ^ carry, *plane & carry);
        }
        if carry != 0 {
            self.deepen(chunk, carry);
        }
    }

    /// Adds a plane, which has these bits in one chunk.
    #[cold]
    fn deepen(&mut self, chunk: usize, bits: u64) {
        let old = |index: usize| self.planes[index * self.depth..][..self.depth].iter().copied();
        self.planes =
            (0..self.is_touched.len()).flat_map(|it| old(it).chain([if it == chunk { bits } else { 0 }])).collect();
        self.depth += 1;
    }

    #[inline]
    pub fn subtract(&mut self, chunk: usize, mut borrow: u64) {
        for plane in self.touch(chunk) {
            (*plane, borrow) = (*plane ^ borrow, !*plane & borrow);
        }
        debug_assert_eq!(borrow, 0);
    }

    #[inline]
    fn touch(&mut self, chunk: usize) -> &mut [u64] {
        // Which chunks are new does not predict, so each is written, and then kept or not.
        self.touched.push(chunk as u32);
        self.touched.truncate(self.touched.len() - usize::from(std::mem::replace(&mut self.is_touched[chunk], true)));
        &mut self.planes[chunk * self.depth..][..self.depth]
    }

    /// Visits each chunk whose counts may have changed since the last call, with its lit tiles.
    #[inline]
    pub fn drain_touched(&mut self, mut visit: impl FnMut(usize, u64)) {
        for chunk in self.touched.drain(..).map(|chunk| chunk as usize) {
            self.is_touched[chunk] = false;
            visit(chunk, self.planes[chunk * self.depth..][..self.depth].iter().fold(0, |lit, plane| lit | plane));
        }
    }
}
