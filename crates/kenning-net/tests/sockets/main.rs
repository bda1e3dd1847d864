//! Both ends on real loopback sockets.

mod connecting;
