//! A server app and client apps, on real loopback sockets.

mod binding;
mod children;
mod datagrams;
mod disabled;
mod drawing;
mod entities;
mod game;
mod lifetimes;
mod messages;
mod motion;
mod moving;
mod parents;
mod prediction;
mod rude_clients;
mod sight;
mod time;
mod timeline;
mod transforms;
