//! `kenning codegen`. The SDKs' own tests compile and run the files that are kept current here.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use kenning_client::{Client, ClientConfig};
use kenning_core::{Admission, Server, ServerEvent};
use kenning_net::{Net, NetConfig};
use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};

use crate::support::{Folder, Run, in_repository, read};

/// Every type of field, and every awkward name.
fn awkward_world() -> String {
    read("crates/kenning-cli/tests/worlds/types.toml") + &read("crates/kenning-cli/tests/worlds/names.toml")
}

fn awkward_server() -> Server {
    Server::new(toml::from_str(&awkward_world()).unwrap()).unwrap()
}

fn codegen(arguments: &[&str]) -> Run {
    Folder::new().with("world.toml", awkward_world()).run(&[&["codegen"], arguments].concat())
}

#[track_caller]
fn assert_current(path: &str, contents: &str) {
    if env::var_os("KENNING_WRITE_GENERATED").is_some() {
        fs::write(in_repository(path), contents).unwrap();
    }
    assert!(read(path) == contents, "{path} is stale: run these tests with KENNING_WRITE_GENERATED=1");
}

#[test]
fn the_typescript_that_its_sdk_compiles_is_current() {
    let code = codegen(&["typescript", "world.toml", "--import", "../../src/index.js"]).output();
    assert_current("sdk/typescript/test/generated/awkward.ts", &code);
}

#[test]
fn the_csharp_that_its_sdk_compiles_is_current() {
    let code = codegen(&["csharp", "world.toml", "--namespace", "Awkward"]).output();
    assert_current("sdk/dotnet/tests/Generated/Awkward.g.cs", &code);
}

#[test]
fn the_csharp_that_its_sdk_binds_to_other_catalogs_is_current() {
    for (world, namespace) in [("older", "Older"), ("newer", "Newer")] {
        let folder = Folder::new().with("world.toml", read(&format!("crates/kenning-cli/tests/worlds/{world}.toml")));
        let code = folder.run(&["codegen", "csharp", "world.toml", "--namespace", namespace]).output();
        assert_current(&format!("sdk/dotnet/tests/Generated/{namespace}.g.cs"), &code);
    }
}

#[test]
fn the_csharp_that_the_server_sdk_compiles_is_current() {
    let code = codegen(&["csharp", "world.toml", "--server"]).output();
    assert_current("sdk/dotnet/tests/Server/Awkward.g.cs", &code);
    let folder = Folder::new().with("world.toml", read("sdk/c/tests/server/world.toml"));
    let code = folder.run(&["codegen", "csharp", "world.toml", "--server", "--namespace", "Meadow.Served"]).output();
    assert_current("sdk/dotnet/tests/Server/Served.g.cs", &code);
    let code = folder.run(&["codegen", "csharp", "world.toml", "--namespace", "Meadow.Seen"]).output();
    assert_current("sdk/dotnet/tests/Server/Seen.g.cs", &code);
}

#[test]
fn the_welcome_that_the_sdks_check_it_against_is_current() {
    let (mut server, mut client, now) = (awkward_server(), Client::new(ClientConfig::default()), Duration::ZERO);
    let link = server.open_link(None, [0; 16]);
    client.link_opened(now);
    server.receive(link, client.take_outgoing(now));
    decide(&mut server, b"");
    let sent: Vec<u8> = server.tick(now).flat_map(|outgoing| outgoing.bytes().to_vec()).collect();
    let mut rest = &sent[..];
    Reassembly::default().next(&mut rest, MAX_SERVER_BODY).unwrap().unwrap();
    let welcome = &sent[..sent.len() - rest.len()];
    let line = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n";
    assert_current("crates/kenning-cli/tests/worlds/welcome.hex", &welcome.chunks(60).map(line).collect::<String>());
}

/// Admits the greetings whose kind and token, joined, spell `password`.
fn decide(server: &mut Server, password: &[u8]) {
    while let Some(event) = server.poll_event() {
        let ServerEvent::Greeted(greeting) = event else { continue };
        if [greeting.kind().as_bytes(), greeting.token()].concat() == password {
            server.admit(&greeting, Admission::new()).unwrap();
        } else {
            server.reject(&greeting, 401, "who are you?").unwrap();
        }
    }
}

#[test]
fn a_running_server_gives_what_its_world_file_gives() {
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let mut net = Net::listen(NetConfig::default().tcp(any_port).websocket(any_port)).unwrap();
    let urls = [format!("tcp://{}", net.tcp_addresses()[0]), format!("ws://{}", net.websocket_addresses()[0])];
    let user = thread::spawn(move || {
        for (language, url) in ["typescript", "csharp"].into_iter().zip(&urls) {
            let from_server = codegen(&[language, url, "--kind", "tool", "--token", "sesame"]).output();
            assert_eq!(from_server, codegen(&[language, "world.toml"]).output());
            codegen(&[language, url]).assert_fails(1, &[url, "401", "who are you?"]);
        }
    });
    let (mut server, started) = (awkward_server(), Instant::now());
    while !user.is_finished() {
        net.receive(&mut server);
        decide(&mut server, b"toolsesame");
        net.send(server.tick(started.elapsed()));
        thread::sleep(Duration::from_millis(5));
    }
    user.join().unwrap();
}

#[test]
fn a_smooth_quaternion_is_a_quaternion_in_typescript() {
    let world = r#"tick_hz = 20
        realms.sky = { min = [0, 0], max = [512, 512], cell = 32 }
        archetypes.Kite = { position = "moving", fields = { pose = { type = "quat", smooth = true } } }"#;
    let code = Folder::new().with("world.toml", world).run(&["codegen", "typescript", "world.toml"]).output();
    assert!(code.contains("pose: \"quat<f32>\""), "{code}");
}

#[test]
fn a_server_that_hangs_up_is_named() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let url = format!("tcp://{}", listener.local_addr().unwrap());
    thread::spawn(move || drop(listener.accept()));
    codegen(&["csharp", &url]).assert_fails(1, &["no catalog from", &url]);
}

#[test]
fn the_output_file_is_written_only_on_success() {
    let folder = Folder::new().with("world.toml", awkward_world()).with("bad.toml", "tick_hz = 0").with("out", "old");
    folder.run(&["codegen", "csharp", "bad.toml", "--out", "out"]).assert_fails(2, &["bad.toml:1: tick_hz"]);
    assert_eq!(folder.read("out"), "old");
    assert_eq!(folder.run(&["codegen", "csharp", "world.toml", "--out", "out"]).output(), "");
    assert_eq!(folder.read("out"), codegen(&["csharp", "world.toml"]).output());
}

#[test]
fn bad_arguments_are_named() {
    codegen(&["csharp", "world.toml", "--namespace", "Game.class"]).assert_fails(2, &["--namespace", "identifiers"]);
    codegen(&["csharp", "gopher://127.0.0.1"]).assert_fails(2, &["gopher://127.0.0.1", "tcp://"]);
    codegen(&["csharp", "world.toml", "--out", "lost/out.cs"]).assert_fails(1, &["cannot write lost/out.cs"]);
}
