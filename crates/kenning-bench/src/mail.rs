//! Links in memory.

/// Bytes, end to end, and whose each stretch is.
pub(crate) struct Mail<To> {
    pub bytes: Vec<u8>,
    ends: Vec<(To, usize)>,
}

impl<To: Copy> Mail<To> {
    pub fn with_room_for(stretches: usize) -> Self {
        Self { bytes: Vec::new(), ends: Vec::with_capacity(stretches) }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn post(&mut self, to: To, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.ends.push((to, self.bytes.len()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (To, &[u8])> {
        self.ends.iter().scan(0, |start, &(to, end)| Some((to, &self.bytes[std::mem::replace(start, end)..end])))
    }
}
