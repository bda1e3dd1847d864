//! The input is a file for `kenning watch` to replay, of any wire version. What is written back must read to its end.
#![no_main]

#[path = "../../crates/kenning-cli/src/watch/recording.rs"]
mod recording;
#[path = "../../crates/kenning-cli/src/watch/upgrade.rs"]
mod upgrade;

use kenning_fuzz::{feed, greeting_client};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(mut reader) = recording::Reader::new(file) else { return };
    let (mut client, mut upgrade, mut copy) = (greeting_client(), upgrade::Upgrade::default(), Vec::new());
    let mut writer = recording::Writer::new(&mut copy).unwrap();
    'file: while let Ok(Some((mut bytes, at))) = reader.next_chunk() {
        writer.write(bytes, at).unwrap();
        while let Some(piece) = upgrade.next(&mut bytes).transpose() {
            let Ok(piece) = piece else { break 'file };
            assert!(piece.frame_bytes.is_none_or(|bytes| bytes <= file.len()));
            feed(&mut client, piece.bytes, at);
        }
    }
    let mut reader = recording::Reader::new(&copy[..]).unwrap();
    while reader.next_chunk().unwrap().is_some() {}
});
