//! Logs that cannot be written.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use crate::running::{ANY_PORTS, Player, Running, WORLD, get, wait_until};
use crate::support::Folder;

/// A stream that takes no more, and its other end, which is never read.
fn full_stream() -> (OwnedFd, UnixStream) {
    let (mut writer, reader) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    while writer.write(&[0; 1024]).is_ok() {}
    writer.set_nonblocking(false).unwrap();
    (writer.into(), reader)
}

fn closed_pipe() -> OwnedFd {
    io::pipe().unwrap().1.into()
}

fn full_disk() -> OwnedFd {
    File::options().write(true).open("/dev/full").unwrap().into()
}

/// Each is logged, by the thread that listens.
fn knock(url: &str, times: usize) {
    for _ in 0..times {
        let mut stream = TcpStream::connect(url.strip_prefix("ws://").unwrap()).unwrap();
        stream.set_read_timeout(Some(crate::running::PATIENCE)).unwrap();
        stream.write_all(b"\x01\r\n\r\n").unwrap();
        assert!(io::read_to_string(stream).unwrap().starts_with("HTTP/1.1 400"));
    }
}

#[test]
fn the_demo_serves_and_stops_properly_with_nowhere_to_write() {
    let (full, _unread) = full_stream();
    for output in [closed_pipe(), full_disk(), full] {
        // It cannot say which port it chose. No other test listens on this address, so the port stays free.
        let address = TcpListener::bind("127.0.0.24:0").unwrap().local_addr().unwrap().to_string();
        let (folder, url) = (Folder::new(), format!("ws://{address}"));
        let mut command = folder.command(&["demo", "--creatures", "1000", "--listen", &address]);
        let mut demo =
            Running::start_with(command.env("RUST_LOG", "debug").stdout(output.try_clone().unwrap()).stderr(output));
        wait_until("it listens", || TcpStream::connect(&address).is_ok());
        knock(&url, 3);
        // By then it has printed its figures.
        Player::guest(&url).until(|player| player.store().tick() > 50);
        demo.signal("TERM");
        demo.finish().output();
    }
}

#[test]
fn serve_outlives_the_reader_of_its_log_and_does_not_wait_for_one() {
    for is_closed in [true, false] {
        let (folder, (reader, writer)) = (Folder::new().with("world.toml", WORLD), io::pipe().unwrap());
        let mut command = folder.command(&["serve", "world.toml"]);
        command.args(ANY_PORTS).env("RUST_LOG", "debug").stdout(Stdio::piped()).stderr(writer);
        let mut server = Running::start_with(&mut command);
        let url = server.next("listening")["url"].as_str().unwrap().to_owned();
        let _unread = (!is_closed).then_some(reader);
        // More than a pipe holds.
        knock(&url, 1_000);
        Player::guest(&url);
        assert!(get(&url, "/health").starts_with("HTTP/1.1 200"));
        server.signal("TERM");
        server.finish().output();
    }
}

#[test]
fn a_failure_has_its_exit_code_whatever_becomes_of_its_message() {
    let (full, _unread) = full_stream();
    for output in [closed_pipe(), full_disk(), full] {
        let folder = Folder::new();
        Running::start_with(folder.command(&["serve", "missing.toml"]).stderr(output)).finish().assert_fails(2, &[]);
    }
}
