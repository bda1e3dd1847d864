//! What a session has been sent and refused.

/// Running counts for one session, or for all that there have been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionCounters {
    /// Frames sent.
    pub frames: u64,
    /// The bytes of those frames.
    pub bytes: u64,
    /// Ticks without a frame because the link was behind or lost.
    pub skips: u64,
    /// Frames that started the view over, the first included.
    pub resets: u64,
    /// Commands, requests and footprints turned away.
    pub refusals: u64,
    /// Events dropped.
    pub events_lost: u64,
}

impl SessionCounters {
    #[inline]
    pub(crate) fn add(&mut self, more: &Self) {
        self.frames += more.frames;
        self.bytes += more.bytes;
        self.skips += more.skips;
        self.resets += more.resets;
        self.refusals += more.refusals;
        self.events_lost += more.events_lost;
    }
}
