//! The input is a file for `kenning watch` to replay. One that reads to its end must be written back the same.
#![no_main]

#[path = "../../crates/kenning-cli/src/watch/recording.rs"]
mod recording;

use kenning_fuzz::{feed, greeting_client};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(mut reader) = recording::Reader::new(file) else { return };
    let (mut client, mut copy) = (greeting_client(), Vec::new());
    let mut writer = recording::Writer::new(&mut copy).unwrap();
    loop {
        match reader.next_chunk() {
            Ok(Some((bytes, at))) => {
                writer.write(bytes, at).unwrap();
                feed(&mut client, bytes, at);
            }
            Ok(None) => break assert_eq!(copy, file),
            Err(_) => break assert!(file.starts_with(&copy)),
        }
    }
});
