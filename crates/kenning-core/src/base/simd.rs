//! The choice of vector instructions.

/// How many entries a kernel tests at once.
pub(crate) const LANES: usize = 16;

/// The instructions that kernels use. Older ones gain too little over the scalar twin to be worth compiling.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Level {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

impl Level {
    /// Those that this processor has, from the best down to the scalar twin.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Self::Neon),
            Some(Self::Scalar),
        ];
        levels.into_iter().flatten()
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Scalar)
    }
}

/// Runs a kernel that is compiled for a level's instructions, or else its scalar twin.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $vector:expr, $scalar:expr) => {
        match $level {
            $crate::base::simd::Level::Scalar => $scalar,
            #[cfg(target_arch = "x86_64")]
            $crate::base::simd::Level::Avx2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $vector,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::base::simd::Level::Avx512($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $vector,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::base::simd::Level::Neon($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $vector,
            ),
        }
    };
}
pub(crate) use dispatch;

/// Runs scalar code that is compiled for a level, whose instructions for bits are quicker too.
#[inline(always)]
pub(crate) fn compiled_for(level: Level, work: impl FnOnce()) {
    #[inline(never)]
    fn apart(work: impl FnOnce()) {
        work();
    }
    dispatch!(level, simd => work(), apart(work));
}

/// The `LANES` values of a column from `start` on.
#[inline(always)]
pub(crate) fn lanes<T>(column: &[T], start: usize) -> &[T; LANES] {
    column[start..].first_chunk().expect("columns are padded to whole vectors")
}

/// A bit for each lane that is true.
#[inline(always)]
pub(crate) fn bitmask(lanes: [bool; LANES]) -> u64 {
    (0..LANES).fold(0u32, |bits, lane| bits | u32::from(lanes[lane]) << lane).into()
}

/// The indices of the set bits, rising.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}
