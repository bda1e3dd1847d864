//! Opening the server's sockets and files.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use godot::classes::file_access::ModeFlags;
use godot::classes::{FileAccess, Os};
use godot::global::Error;
use godot::prelude::*;
use kenning::emulator::Conditions;
use kenning_net::{Net, NetConfig, NetError};

use super::KenningServer;
use crate::failure::{Outcome, fail, narrow};
use crate::threads;

/// A server that has just shut down, as when a scene is reloaded, lets its ports go on another thread.
const LONGEST_WAIT_FOR_A_PORT: Duration = Duration::from_secs(1);

/// Gives its path too, in place of a `uid://`.
pub fn open(path: &GString) -> Outcome<(Gd<FileAccess>, String)> {
    let refuse =
        || fail(Error::ERR_FILE_CANT_OPEN, format_args!("cannot read {path}: {:?}", FileAccess::get_open_error()));
    let file = FileAccess::open(path, ModeFlags::READ).ok_or_else(refuse)?;
    let found = file.get_path();
    Ok((file, if found.is_empty() { path } else { &found }.to_string()))
}

fn system_path(path: &GString) -> Outcome<Option<String>> {
    (!path.is_empty()).then(|| Ok(open(path)?.0.get_path_absolute().to_string())).transpose()
}

fn strings(array: &PackedStringArray) -> impl Iterator<Item = String> {
    array.as_slice().iter().map(GString::to_string)
}

impl KenningServer {
    pub(super) fn bind_urls(&self) -> Outcome<(Net, Vec<String>)> {
        let (urls, started) = (Vec::from_iter(strings(&self.urls)), Instant::now());
        let files = [system_path(&self.certificate_file)?, system_path(&self.key_file)?];
        loop {
            let may_be_ours = threads::is_saying_goodbye() && started.elapsed() < LONGEST_WAIT_FOR_A_PORT;
            match Net::listen_on_urls(&urls, self.net_config()?, files.each_ref().map(Option::as_deref)) {
                Err(NetError::Listen { cause, .. }) if cause.kind() == ErrorKind::AddrInUse && may_be_ours => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    fn net_config(&self) -> Outcome<NetConfig> {
        let config = strings(&self.allowed_origins).fold(NetConfig::default(), NetConfig::allow_origin);
        let config = strings(&self.trusted_proxies).fold(config, NetConfig::trusted_proxy);
        let lag = Duration::from_millis(narrow(self.emulated_lag_ms, "`emulated_lag_ms`")?);
        let jitter = Duration::from_millis(narrow(self.emulated_jitter_ms, "`emulated_jitter_ms`")?);
        let link = Conditions::new().delay(lag / 2).jitter(jitter).loss(self.emulated_loss);
        let is_emulated = link != Conditions::new() && Os::singleton().is_debug_build();
        Ok(if is_emulated { config.emulate(link) } else { config })
    }
}
