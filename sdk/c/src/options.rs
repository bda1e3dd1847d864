//! A client's settings.

use std::ffi::c_char;
use std::hash::{BuildHasher, RandomState};
use std::mem::offset_of;

use kenning_client::{ClientConfig, ClientError};
use kenning_wire::message::{MAX_KIND_BYTES, MAX_TOKEN_BYTES};

use crate::boundary::{Growing, array, read_sized, text};
use crate::status::*;

/// How a client greets its server, and how much it takes from it. Zero is the default for every field.
#[repr(C)]
pub struct KenningOptions {
    /// Its sizeof.
    pub size: usize,
    /// The kind of session to ask for, at most 64 bytes. Optional.
    pub kind: *const c_char,
    /// The credentials that the server's application is shown.
    pub token: *const u8,
    /// At most 4,096.
    pub token_length: usize,
    /// The 8 bytes of hash that the server's catalog must have. Optional.
    pub expected_hash: *const u8,
    /// The 8 bytes of hash that kenning_cached_catalog gave in an earlier run. Optional.
    pub cached_hash: *const u8,
    /// The catalog that came with it. One that is damaged is ignored.
    pub cached_catalog: *const u8,
    /// Its length.
    pub cached_catalog_length: usize,
    /// The largest frame to take. The default is 64 MiB.
    pub max_frame_bytes: usize,
    /// How much may be received and not yet polled before the link counts as lost. The default is 128 MiB. A timeline
    /// may have as much again waiting, and past that the client stops.
    pub max_buffered_bytes: usize,
    /// The most entities to hold, and likewise tiles and complete groups. The default is 4,194,304.
    pub max_entities: usize,
    /// How many ticks the render tick trails the clock by, from 0 to 1,000. More hides jitter and adds lag.
    pub render_delay: f64,
    /// Whether `render_delay` is set. Otherwise the delay adapts, to cover the time between frames and the link's recent
    /// jitter.
    pub has_render_delay: bool,
    /// Stop when a link fails or ends, and do not reconnect or resume.
    pub no_reconnect: bool,
    /// For kenning_start: take the time from kenning_set_time alone, and not from the system.
    pub host_time: bool,
    /// For kenning_start: seeds the reconnect delays, to repeat a run. The default is random.
    pub seed: u64,
    /// Keep a second store, as of the render tick. kenning_poll_timeline must then be called too.
    pub timeline: bool,
    /// Not read. It was the end of an earlier version.
    pub padding: [u8; 7],
    /// Ignore datagrams, so that all comes on the stream. That takes fewer bytes, and a lost packet holds up the rest.
    pub no_datagrams: bool,
}

impl Growing for KenningOptions {
    const EARLIER_SIZES: &[usize] =
        &[offset_of!(Self, timeline), offset_of!(Self, padding).next_multiple_of(align_of::<Self>())];
}

pub(crate) fn check_greeting(length: usize, limit: usize) -> Outcome {
    if length <= limit { Ok(()) } else { Err(fail(KENNING_ERROR_ARGUMENT, ClientError::GreetingTooLong)) }
}

/// What options stand for.
pub(crate) struct Settings {
    pub config: ClientConfig,
    pub host_time: bool,
    pub has_timeline: bool,
}

/// `options` is optional.
pub(crate) unsafe fn read(options: *const KenningOptions) -> Outcome<Settings> {
    let mut config = ClientConfig::default().seed(RandomState::new().hash_one(0));
    if options.is_null() {
        return Ok(Settings { config, host_time: false, has_timeline: false });
    }
    // SAFETY: zero suits every field, and the caller promises what its pointers hold.
    let options = unsafe {
        let options = read_sized(options)?;
        let kind = if options.kind.is_null() { "" } else { text(options.kind)? };
        check_greeting(kind.len(), MAX_KIND_BYTES)?;
        check_greeting(options.token_length, MAX_TOKEN_BYTES)?;
        config = config.kind(kind).token(array(options.token, options.token_length)?);
        if let Some(&hash) = options.expected_hash.cast::<[u8; 8]>().as_ref() {
            config = config.expect_catalog(hash);
        }
        if let Some(&hash) = options.cached_hash.cast::<[u8; 8]>().as_ref() {
            config = config.cached_catalog(hash, array(options.cached_catalog, options.cached_catalog_length)?);
        }
        options
    };
    if options.has_render_delay {
        if !(0.0..=1000.0).contains(&options.render_delay) {
            return Err(fail(KENNING_ERROR_ARGUMENT, "the render delay is not from 0 to 1,000"));
        }
        config = config.render_delay(options.render_delay);
    }
    if options.max_frame_bytes != 0 {
        config = config.max_frame_bytes(options.max_frame_bytes);
    }
    if options.max_buffered_bytes != 0 {
        config = config.max_buffered_bytes(options.max_buffered_bytes);
    }
    if options.max_entities != 0 {
        config = config.max_entities(options.max_entities);
    }
    if options.seed != 0 {
        config = config.seed(options.seed);
    }
    if options.timeline {
        config = config.timeline();
    }
    if options.no_datagrams {
        config = config.without_datagrams();
    }
    let config = config.reconnect(!options.no_reconnect);
    Ok(Settings { config, host_time: options.host_time, has_timeline: options.timeline })
}
