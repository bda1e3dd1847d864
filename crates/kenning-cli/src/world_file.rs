//! Reading a world file from the disk.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use kenning_core::{Schema, Server};
use kenning_world::MAX_BYTES;

use crate::failure::BadInput;

/// Starts a server with the declarations of a world file.
pub fn load(path: &Path) -> Result<Server, BadInput> {
    load_with_schema(path).map(|(server, _)| server)
}

/// Like [`load`], and gives the declarations too.
pub fn load_with_schema(path: &Path) -> Result<(Server, Schema), BadInput> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| BadInput(format!("cannot read {name}: {error}")))?;
    kenning_world::start(&name.to_string(), &bytes).map_err(|mistakes| BadInput(mistakes.join("\nerror: ")))
}
