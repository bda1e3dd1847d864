//! The input is a catalog. One that decodes must survive being encoded again, and give a store that works.
#![no_main]

use std::time::Duration;

use kenning_fuzz::{feed, greeting_client};
use kenning_wire::message::{ServerMessage, Welcome};
use kenning_wire::{catalog, value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(decoded) = catalog::decode(bytes) else { return };
    let canonical = catalog::encode(&decoded);
    assert_eq!(catalog::decode(&canonical).as_ref(), Ok(&decoded));
    for field in decoded.commands.iter().flat_map(|command| &command.fields) {
        _ = value::encode(&value::zero(&field.field_type), &field.field_type, &mut Vec::new());
    }

    let welcome = Welcome {
        resumed: false,
        moved: false,
        tick: 0,
        catalog_hash: [0; 8],
        catalog: bytes,
        resume_token: None,
        resume_grace_ms: 0,
        max_client_body: 1024,
        max_frame: 1024,
        next_command: 1,
        next_request: 1,
    };
    let (mut client, mut stream) = (greeting_client(), Vec::new());
    ServerMessage::Welcome(welcome).put(&mut stream);
    feed(&mut client, &stream, Duration::ZERO);
    assert_eq!(client.store().catalog(), &decoded);
});
