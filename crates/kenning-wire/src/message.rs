//! The messages of a link, apart from the inside of a frame.
#![allow(missing_docs, reason = "docs/reference/protocol.md describes each field")]

use std::time::Duration;

use crate::VERSION;
use crate::codec::{Decoded, Malformed, Put, Reader, require, with_length};
use crate::codes::CloseReason;
use crate::datagram::Receipt;
use crate::frame::FRAME;
use crate::input::InputsMessage;

const MAGIC: [u8; 4] = *b"KENN";
pub const MAX_KIND_BYTES: usize = 64;
pub const MAX_TOKEN_BYTES: usize = 4096;
pub const FOOTPRINT_VERTICES: std::ops::RangeInclusive<usize> = 3..=16;
pub const MAX_UNSETTLED_COMMANDS: usize = 1024;

/// How many requests a client may have unanswered, by the catalog's `request_depth`.
pub fn request_window(depth: u32) -> u64 {
    64.max(2 * u64::from(depth))
}

/// Times travel as counts of this.
const TIME_UNIT: Duration = Duration::from_micros(100);

pub type CatalogHash = [u8; 8];
pub type ResumeToken = [u8; 16];

/// How good a link is. The server measures it, and tells the client once a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LinkQuality {
    /// From sending a frame until it is acknowledged, less the time that the client took. It is smoothed.
    pub round_trip: Duration,
    /// How far a round trip typically is from that.
    pub jitter: Duration,
    /// The share of recent frames that did not get through, from 0 to 1. On a stream, those are the ones skipped.
    pub loss: f64,
}

impl LinkQuality {
    #[doc(hidden)]
    pub fn new(round_trip: Duration, jitter: Duration, loss: f64) -> Self {
        Self { round_trip, jitter, loss }
    }
}

pub(crate) fn put_time(time: Duration, out: &mut Vec<u8>) {
    out.var(u32::try_from(time.as_micros() / TIME_UNIT.as_micros()).unwrap_or(u32::MAX));
}

#[inline]
pub(crate) fn read_time(reader: &mut Reader<'_>) -> Decoded<Duration> {
    Ok(Duration::from_micros(u64::from(reader.var32()?) * TIME_UNIT.as_micros() as u64))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ack {
    pub applied: Applied,
    /// Whether any held entity has a velocity.
    pub holds_motion: bool,
    /// The tick of the last frame or Ping, less the applied tick.
    pub heard_later: u64,
    /// The time since that came.
    pub delay: Duration,
}

/// The last frame that a client applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    pub epoch: u8,
    pub tick: u64,
}

impl Applied {
    fn put(self, out: &mut Vec<u8>) {
        out.u8(self.epoch);
        out.var(self.tick);
    }

    #[inline]
    fn read(reader: &mut Reader<'_>) -> Decoded<Self> {
        Ok(Self { epoch: reader.u8()?, tick: reader.var53()? })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hello<'a> {
    pub kind: &'a str,
    pub token: &'a [u8],
    pub catalog_hash: Option<CatalogHash>,
    pub resume_token: Option<ResumeToken>,
    pub applied_tick: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommandMessage<'a> {
    pub sequence: u64,
    pub applied: Applied,
    pub drawn_tick: u64,
    pub drawn_fraction: u8,
    pub command: u32,
    /// The encoded values.
    pub fields: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RequestMessage {
    pub sequence: u64,
    pub subscribe: bool,
    pub set: u32,
    pub key: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClientMessage<'a> {
    Hello(Hello<'a>),
    /// A Hello of another version, whose other fields cannot be trusted to be ours.
    ForeignHello {
        version: u32,
    },
    Ack(Ack),
    Command(CommandMessage<'a>),
    Request(RequestMessage),
    /// At most 255 vertices.
    Footprint {
        applied: Applied,
        axes: u8,
        vertices: Vec<[f64; 3]>,
    },
    Goodbye,
    Receipt(Receipt),
    Inputs(InputsMessage<'a>),
}

impl<'a> ClientMessage<'a> {
    /// Appends the message with its length.
    pub fn put(&self, out: &mut Vec<u8>) {
        with_length(out, |out| match self {
            Self::Hello(hello) => {
                put_hello_head(VERSION, out);
                out.bytes(hello.kind);
                out.bytes(hello.token);
                put_optional(&hello.catalog_hash, out);
                put_optional(&hello.resume_token, out);
                out.var(hello.applied_tick);
            }
            Self::ForeignHello { version } => put_hello_head(*version, out),
            Self::Ack(ack) => {
                out.u8(2);
                ack.applied.put(out);
                out.u8(ack.holds_motion.into());
                out.var(ack.heard_later);
                put_time(ack.delay, out);
            }
            Self::Command(command) => {
                out.u8(3);
                out.var(command.sequence);
                command.applied.put(out);
                out.var(command.drawn_tick);
                out.u8(command.drawn_fraction);
                out.var(command.command);
                out.raw(command.fields);
            }
            Self::Request(request) => {
                out.u8(4);
                out.var(request.sequence);
                out.u8(request.subscribe.into());
                out.var(request.set);
                out.var(request.key);
            }
            Self::Footprint { applied, axes, vertices } => {
                out.u8(5);
                applied.put(out);
                out.raw(&[*axes, vertices.len() as u8]);
                vertices.iter().for_each(|&vertex| out.point(vertex, *axes));
            }
            Self::Goodbye => out.u8(6),
            Self::Receipt(receipt) => {
                out.u8(7);
                receipt.put(out);
            }
            Self::Inputs(message) => {
                out.u8(8);
                out.var(message.first);
                out.raw(&message.due_ms.to_le_bytes());
                out.raw(message.inputs);
            }
        });
    }

    #[inline]
    pub fn decode(body: &'a [u8]) -> Decoded<Self> {
        let reader = &mut Reader::new(body);
        Ok(match reader.u8()? {
            1 => {
                require(reader.array()? == MAGIC, "this is not Kenning's protocol")?;
                match reader.var32()? {
                    VERSION => Self::Hello(read_hello(reader)?),
                    version => Self::ForeignHello { version },
                }
            }
            2 => Self::Ack(Ack {
                applied: Applied::read(reader)?,
                holds_motion: reader.u8()? & 1 != 0,
                heard_later: reader.var53()?,
                delay: read_time(reader)?,
            }),
            3 => Self::Command(CommandMessage {
                sequence: reader.var53()?,
                applied: Applied::read(reader)?,
                drawn_tick: reader.var53()?,
                drawn_fraction: reader.u8()?,
                command: reader.var32()?,
                fields: reader.rest(),
            }),
            4 => Self::Request(RequestMessage {
                sequence: reader.var53()?,
                subscribe: match reader.u8()? {
                    flag @ (0 | 1) => flag == 1,
                    _ => return Err(Malformed("a request neither subscribes nor unsubscribes")),
                },
                set: reader.var32()?,
                key: reader.var64()?,
            }),
            5 => {
                let (applied, axes) = (Applied::read(reader)?, reader.axes()?);
                let vertices = (0..reader.u8()?).map(|_| reader.point(axes)).collect::<Decoded<_>>()?;
                Self::Footprint { applied, axes, vertices }
            }
            6 => Self::Goodbye,
            7 => Self::Receipt(Receipt::read(reader)?),
            8 => Self::Inputs(InputsMessage {
                first: reader.var53()?,
                due_ms: u16::from_le_bytes(reader.array()?),
                inputs: reader.rest(),
            }),
            _ => return Err(Malformed("an unknown type of message")),
        })
    }
}

fn put_hello_head(version: u32, out: &mut Vec<u8>) {
    out.u8(1);
    out.raw(&MAGIC);
    out.var(version);
    out.var(NO_CAPABILITIES);
}

const NO_CAPABILITIES: u64 = 0;

fn read_hello<'a>(reader: &mut Reader<'a>) -> Decoded<Hello<'a>> {
    let _capabilities = reader.var64()?;
    let hello = Hello {
        kind: reader.string()?,
        token: reader.bytes()?,
        catalog_hash: read_optional(reader)?,
        resume_token: read_optional(reader)?,
        applied_tick: reader.var53()?,
    };
    require(hello.kind.len() <= MAX_KIND_BYTES, "the session kind is over 64 bytes")?;
    require(hello.token.len() <= MAX_TOKEN_BYTES, "the token is over 4,096 bytes")?;
    Ok(hello)
}

fn put_optional<const N: usize>(bytes: &Option<[u8; N]>, out: &mut Vec<u8>) {
    out.bytes(bytes.as_slice().as_flattened());
}

fn read_optional<const N: usize>(reader: &mut Reader<'_>) -> Decoded<Option<[u8; N]>> {
    match reader.bytes()? {
        [] => Ok(None),
        bytes => bytes.try_into().map(Some).map_err(|_| Malformed("a hash or a resume token has the wrong length")),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Welcome<'a> {
    pub resumed: bool,
    /// Whether it was resumed on another server, whose ticks and catalog are its own.
    pub moved: bool,
    pub tick: u64,
    pub catalog_hash: CatalogHash,
    /// Empty when Hello named the hash.
    pub catalog: &'a [u8],
    pub resume_token: Option<ResumeToken>,
    pub resume_grace_ms: u32,
    pub max_client_body: u32,
    pub max_frame: u32,
    pub next_command: u64,
    pub next_request: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServerMessage<'a> {
    Welcome(Welcome<'a>),
    /// A Welcome of another version, whose other fields cannot be trusted to be ours.
    ForeignWelcome {
        version: u32,
    },
    Ping {
        tick: u64,
        after_hitch: bool,
        quality: Option<LinkQuality>,
    },
    /// Nothing has changed in this many ticks after the last frame.
    Heartbeat {
        ticks: u64,
    },
    /// From here on motion travels in datagrams with this base, or on the stream if it is 0.
    Datagrams {
        base: u64,
    },
    Close {
        reason: CloseReason,
        code: u32,
        explanation: &'a str,
    },
    Part {
        last: bool,
        piece: &'a [u8],
    },
    /// A frame's whole body, type byte included.
    Frame(&'a [u8]),
    /// The whole body of a message that this version skips.
    Unknown(&'a [u8]),
}

impl<'a> ServerMessage<'a> {
    /// Appends the message with its length.
    pub fn put(&self, out: &mut Vec<u8>) {
        with_length(out, |out| match *self {
            Self::Welcome(welcome) => {
                out.u8(1);
                out.var(VERSION);
                out.var(NO_CAPABILITIES);
                out.u8(u8::from(welcome.resumed) | u8::from(welcome.moved) << 1);
                out.var(welcome.tick);
                out.raw(&welcome.catalog_hash);
                out.bytes(welcome.catalog);
                put_optional(&welcome.resume_token, out);
                out.var(welcome.resume_grace_ms);
                out.var(welcome.max_client_body);
                out.var(welcome.max_frame);
                out.var(welcome.next_command);
                out.var(welcome.next_request);
            }
            Self::ForeignWelcome { version } => {
                out.u8(1);
                out.var(version);
            }
            Self::Ping { tick, after_hitch, quality } => {
                out.u8(2);
                out.var(tick);
                out.u8(u8::from(after_hitch) | u8::from(quality.is_some()) << 1);
                if let Some(quality) = quality {
                    put_time(quality.round_trip, out);
                    put_time(quality.jitter, out);
                    out.u8((quality.loss * f64::from(u8::MAX)).round() as u8);
                }
            }
            Self::Heartbeat { ticks } => {
                out.u8(6);
                out.var(ticks);
            }
            Self::Datagrams { base } => {
                out.u8(7);
                out.var(base);
            }
            Self::Close { reason, code, explanation } => {
                out.u8(3);
                out.var(reason.code());
                out.var(code);
                out.bytes(explanation);
            }
            Self::Part { last, piece } => {
                out.u8(4 + u8::from(last));
                out.raw(piece);
            }
            Self::Frame(body) | Self::Unknown(body) => out.raw(body),
        });
    }

    pub fn decode(body: &'a [u8]) -> Decoded<Self> {
        let reader = &mut Reader::new(body);
        Ok(match reader.u8()? {
            1 => match reader.var32()? {
                VERSION => Self::Welcome(read_welcome(reader)?),
                version => Self::ForeignWelcome { version },
            },
            2 => {
                let (tick, flags) = (reader.var53()?, reader.u8()?);
                let quality = (flags & 2 != 0).then(|| read_quality(reader)).transpose()?;
                Self::Ping { tick, after_hitch: flags & 1 != 0, quality }
            }
            3 => Self::Close {
                reason: CloseReason::from_code(reader.var32()?),
                code: reader.var32()?,
                explanation: reader.string()?,
            },
            part @ (4 | 5) => Self::Part { last: part == 5, piece: reader.rest() },
            6 => Self::Heartbeat { ticks: reader.var53()? },
            7 => Self::Datagrams { base: reader.var53()? },
            FRAME.. => Self::Frame(body),
            _ => Self::Unknown(body),
        })
    }
}

fn read_quality(reader: &mut Reader<'_>) -> Decoded<LinkQuality> {
    Ok(LinkQuality::new(read_time(reader)?, read_time(reader)?, f64::from(reader.u8()?) / f64::from(u8::MAX)))
}

fn read_welcome<'a>(reader: &mut Reader<'a>) -> Decoded<Welcome<'a>> {
    let (_capabilities, flags) = (reader.var64()?, reader.u8()?);
    Ok(Welcome {
        resumed: flags & 1 != 0,
        moved: flags & 2 != 0,
        tick: reader.var53()?,
        catalog_hash: reader.array()?,
        catalog: reader.bytes()?,
        resume_token: read_optional(reader)?,
        resume_grace_ms: reader.var32()?,
        max_client_body: reader.var32()?,
        max_frame: reader.var32()?,
        next_command: reader.var53()?,
        next_request: reader.var53()?,
    })
}
