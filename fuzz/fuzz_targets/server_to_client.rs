//! The input is all that a server sends on one link.
#![no_main]

use std::time::Duration;

use kenning_fuzz::{feed, greeting_client};

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let mut client = greeting_client();
    for (turn, piece) in (0..).zip(stream.chunks(61)) {
        feed(&mut client, piece, Duration::from_millis(20) * turn);
    }
});
