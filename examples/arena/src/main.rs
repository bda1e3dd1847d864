//! A small team shooter. `./run` builds its page and starts it.

mod bots;
mod game;
mod schema;
mod step;
mod walls;

use std::time::Duration;

use clap::Parser;
use kenning::emulator::Conditions;
use kenning::net::axum::{Router, response::Html, routing::get};
use kenning::net::{Certificate, Net, NetConfig};
use kenning::{Pace, Server};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A small team shooter, with prediction and rewinding.
#[derive(Parser)]
struct Args {
    /// The port on 127.0.0.1, for both TCP and UDP
    #[arg(long, default_value_t = 4001)]
    port: u16,
    /// How many bots play
    #[arg(long, default_value_t = 5)]
    bots: u8,
    /// Milliseconds to add to each round trip
    #[arg(long, default_value_t = 0)]
    lag: u64,
    /// Up to this many more milliseconds for each packet
    #[arg(long, default_value_t = 0)]
    jitter: u64,
    /// The share of packets to lose, from 0 to 1
    #[arg(long, default_value_t = 0.0)]
    loss: f64,
}

fn listen(Args { port, lag, jitter, loss, .. }: &Args) -> Result<Net> {
    let (address, certificate) = (([127, 0, 0, 1], *port), Certificate::self_signed()?);
    let page = include_str!("../web/index.html").replace("FINGERPRINT", certificate.fingerprint());
    let script =
        || async { std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/web/dist/main.js")).unwrap_or_default() };
    let routes = Router::new().route("/", get(Html(page))).route("/main.js", get(script));
    let link =
        Conditions::new().delay(Duration::from_millis(lag / 2)).jitter(Duration::from_millis(*jitter)).loss(*loss);
    let config = NetConfig::default().websocket(address).webtransport(address).certificate(certificate);
    Ok(Net::listen(config.routes(routes).emulate(link))?)
}

fn main() -> Result {
    let args = Args::parse();
    let mut server = Server::new(schema::schema())?;
    let mut game = game::Game::new(&mut server)?;
    let mut net = listen(&args)?;
    let address = net.websocket_addresses()[0];
    println!("Play at http://{address}/?udp={}", net.webtransport_addresses()[0].port());
    for _ in 0..args.bots {
        std::thread::spawn(move || bots::play(&format!("ws://{address}")).expect("a bot's controls are in range"));
    }

    let mut pace = Pace::new(server.tick_period());
    loop {
        let now = pace.wait();
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            game.handle(&mut server, event)?;
        }
        game.play(&mut server)?;
        net.send(server.tick(now));
    }
}
