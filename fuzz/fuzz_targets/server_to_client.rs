//! The input is all that a server sends on one link, as packets.
#![no_main]

use std::time::Duration;

use kenning_fuzz::{feed, feed_datagram, greeting_client, packets};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut client = greeting_client();
    for (turn, (is_datagram, bytes)) in (0..).zip(packets(input)) {
        let feed = if is_datagram { feed_datagram } else { feed };
        feed(&mut client, bytes, Duration::from_millis(20) * turn);
    }
});
