//! The versions that were measured, from the lock files, so that a figure never carries a stale one.

use anyhow::{Context, Result};

use crate::contestants::Name;

pub fn version_of(name: Name) -> Result<String> {
    let version = match name {
        Name::Kenning => crate_version("kenning"),
        Name::Baseline => crate_version("kenning-bench"),
        Name::Colyseus => npm_version("@colyseus/schema"),
        Name::Naia => crate_version("naia-server"),
        Name::Replicon => crate_version("bevy_replicon"),
    };
    version.with_context(|| format!("the lock files have no version of {}", name.label()))
}

fn crate_version(name: &str) -> Option<String> {
    let lock: toml::Table = include_str!("../Cargo.lock").parse().ok()?;
    let package = lock.get("package")?.as_array()?.iter().find(|package| package["name"].as_str() == Some(name))?;
    package["version"].as_str().map(str::to_owned)
}

fn npm_version(name: &str) -> Option<String> {
    let lock: serde_json::Value = include_str!("../package-lock.json").parse().ok()?;
    lock["packages"][format!("node_modules/{name}")]["version"].as_str().map(str::to_owned)
}
