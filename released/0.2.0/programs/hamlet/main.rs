#![allow(warnings)]
//! A small game with a door and a town. It listens at the address given, or at 127.0.0.1:4001.

mod game;
mod schema;

use std::error::Error;
use std::net::SocketAddr;

use kenning::net::{Net, NetConfig};
use kenning::{Pace, Server};

use crate::game::Game;
use crate::schema::schema;

fn main() -> Result<(), Box<dyn Error>> {
    let address: SocketAddr = std::env::args().nth(1).as_deref().unwrap_or("127.0.0.1:4001").parse()?;
    let mut server = Server::new(schema())?;
    let mut game = Game::new(&mut server)?;
    let mut net = Net::listen(NetConfig::default().websocket(address))?;
    println!("Listening at ws://{}", net.websocket_addresses()[0]);

    let mut pace = Pace::new(server.tick_period());
    loop {
        let now = pace.wait();
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            game.handle(&mut server, event)?;
        }
        game.step(&mut server);
        net.send(server.tick(now));
    }
}
