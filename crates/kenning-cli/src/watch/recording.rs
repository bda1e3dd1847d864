//! The recording format: what a server sent on one link, and when. `docs/reference/recordings.md` is its specification.

use std::io::{self, BufRead, ErrorKind, Write};
use std::time::Duration;

use kenning_wire::message::{ServerMessage, Welcome};
use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};

/// The first byte is no text, and the last shows a file whose line ends were converted.
const MAGIC: [u8; 9] = *b"\x89KENNREC\n";
const VERSION: u32 = 1;
const MAX_CHUNK_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not a recording: make one with `kenning watch URL --record FILE`")]
    Foreign,
    #[error("it has version {0} of the recording format, and this kenning reads version {VERSION}")]
    Version(u32),
    #[error("it is cut short after byte {0}")]
    CutShort(u64),
    #[error("it is damaged at byte {0}: {1}")]
    Damaged(u64, &'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// It leaves the resume token out, since whoever is sent the file could take the session over with that.
pub struct Writer<W> {
    output: W,
    stage: Stage,
}

enum Stage {
    /// Only whole messages are written, so that no part of the token is.
    BeforeWelcome(Reassembly),
    AfterWelcome,
    /// What came in place of a welcome was malformed, so the token could be anywhere.
    Unreadable,
}

impl<W: Write> Writer<W> {
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        Ok(Self { output, stage: Stage::BeforeWelcome(Reassembly::default()) })
    }

    pub fn write(&mut self, mut bytes: &[u8], at: Duration) -> io::Result<()> {
        while let Stage::BeforeWelcome(reassembly) = &mut self.stage {
            let Some(body) = reassembly.next(&mut bytes, MAX_SERVER_BODY).transpose() else { return Ok(()) };
            let mut cleaned = Vec::new();
            match body.and_then(ServerMessage::decode) {
                Ok(ServerMessage::Welcome(welcome)) => {
                    ServerMessage::Welcome(Welcome { resume_token: None, ..welcome }).put(&mut cleaned);
                    self.stage = Stage::AfterWelcome;
                }
                Ok(message) => message.put(&mut cleaned),
                Err(_) => self.stage = Stage::Unreadable,
            }
            self.write_chunks(&cleaned, at)?;
        }
        if matches!(self.stage, Stage::AfterWelcome) { self.write_chunks(bytes, at) } else { Ok(()) }
    }

    /// Each chunk is one write, so a process that is killed leaves whole ones.
    fn write_chunks(&mut self, bytes: &[u8], at: Duration) -> io::Result<()> {
        let micros = (at.as_micros() as u64).to_le_bytes();
        bytes.chunks(MAX_CHUNK_BYTES).try_for_each(|chunk| {
            self.output.write_all(&[&micros[..], &(chunk.len() as u32).to_le_bytes(), chunk].concat())
        })
    }
}

pub struct Reader<R> {
    input: R,
    /// Where the next chunk starts.
    offset: u64,
    at: Duration,
    chunk: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Result<Self, Unreadable> {
        let mut reader = Self { input, offset: 0, at: Duration::ZERO, chunk: Vec::new() };
        match reader.array() {
            Ok(MAGIC) => reader.offset = MAGIC.len() as u64,
            Ok(_) | Err(Unreadable::CutShort(_)) => return Err(Unreadable::Foreign),
            Err(error) => return Err(error),
        }
        match u32::from_le_bytes(reader.array()?) {
            VERSION => reader.offset += size_of::<u32>() as u64,
            version => return Err(Unreadable::Version(version)),
        }
        Ok(reader)
    }

    /// The next bytes that arrived, and when.
    pub fn next_chunk(&mut self) -> Result<Option<(&[u8], Duration)>, Unreadable> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let at = Duration::from_micros(u64::from_le_bytes(self.array()?));
        let length = u32::from_le_bytes(self.array()?) as usize;
        if at < self.at {
            return Err(Unreadable::Damaged(self.offset, "time goes back"));
        }
        if !(1..=MAX_CHUNK_BYTES).contains(&length) {
            return Err(Unreadable::Damaged(self.offset, "a chunk is empty or over 1 MiB"));
        }
        self.chunk.resize(length, 0);
        self.input.read_exact(&mut self.chunk).map_err(|error| self.explain(error))?;
        self.offset += (size_of::<u64>() + size_of::<u32>() + length) as u64;
        self.at = at;
        Ok(Some((&self.chunk, at)))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Unreadable> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map_err(|error| self.explain(error))?;
        Ok(bytes)
    }

    fn explain(&self, error: io::Error) -> Unreadable {
        if error.kind() == ErrorKind::UnexpectedEof { Unreadable::CutShort(self.offset) } else { error.into() }
    }
}
