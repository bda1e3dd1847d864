//! A server app and client apps, on real loopback sockets.

mod entities;
mod game;
mod lifetimes;
mod messages;
