//! What each feature of `kenning` makes its user build.

use std::process::Command;

fn heavy_dependencies(features: &str) -> Vec<&'static str> {
    let flags = "tree --locked --package kenning --no-default-features --edges no-dev --prefix none --features";
    let output = Command::new(env!("CARGO")).args(flags.split(' ')).arg(features).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    let is_built = |name: &&str| tree.lines().any(|line| line.starts_with(name));
    ["async-nats", "bevy", "quinn", "rustls", "tokio"].into_iter().filter(is_built).collect()
}

#[test]
fn a_heavy_dependency_comes_only_with_its_feature() {
    assert_eq!(heavy_dependencies(""), [""; 0]);
    assert_eq!(heavy_dependencies("net"), ["tokio"]);
    assert_eq!(heavy_dependencies("tls"), ["rustls", "tokio"]);
    assert_eq!(heavy_dependencies("webtransport"), ["quinn", "rustls", "tokio"]);
    assert_eq!(heavy_dependencies("mesh"), ["async-nats", "rustls", "tokio"]);
    assert_eq!(heavy_dependencies("bevy"), ["bevy", "tokio"]);
}
