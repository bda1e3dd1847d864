//! What lasts as long as a session, across its links.

use std::any::TypeId;
use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use kenning_wire::catalog::Catalog;
use kenning_wire::codec::{Decoded, require};
use kenning_wire::codes::{Denial, Refusal};
use kenning_wire::message::{Applied, CatalogHash, LinkQuality, ResumeToken, Welcome};

use crate::commands::Commands;
use crate::drawing::Clock;
use crate::footprint::Footprint;
use crate::inputs::Inputs;
use crate::requests::Requests;
use crate::schema::BoundCommand;
use crate::store::Notice;
use crate::{ClientConfig, ClientEvent, CommandOutcome, RequestOutcome};

pub struct Session {
    pub clock: Clock,
    pub quality: Option<LinkQuality>,
    /// The render tick that the game last read, and when.
    pub shown: Option<(f64, Duration)>,
    pub commands: Commands,
    pub inputs: Inputs,
    pub requests: Requests,
    pub footprint: Footprint,
    pub applied: Applied,
    /// The derived commands that have been bound to the catalog.
    pub bound_commands: Vec<(TypeId, BoundCommand)>,
    pub max_body: usize,
    pub resume_token: Option<ResumeToken>,
    /// While it has no link: when the server will have given up on it.
    pub expires_at: Option<Duration>,
    /// While it has no link: when the server may give up on it, having noticed a silence before the client did.
    pub at_risk_from: Option<Duration>,
    grace: Duration,
    catalog_hash: CatalogHash,
}

impl Session {
    pub fn new(welcome: &Welcome<'_>, catalog: &Catalog, config: &ClientConfig, arrived: Duration) -> Self {
        Self {
            clock: Clock::new(catalog.tick_hz, config.render_delay_ticks, welcome.tick, arrived),
            quality: None,
            shown: None,
            commands: Commands::new(),
            inputs: Inputs::new(catalog.tick_hz, 0),
            requests: Requests::new(catalog, arrived),
            footprint: Footprint::default(),
            applied: Applied::default(),
            bound_commands: Vec::new(),
            max_body: welcome.max_client_body as usize,
            resume_token: welcome.resume_token,
            expires_at: None,
            at_risk_from: None,
            grace: Duration::from_millis(welcome.resume_grace_ms.into()),
            catalog_hash: welcome.catalog_hash,
        }
    }

    /// Starts the grace period, and says whether there is one.
    pub fn suspend(&mut self, heard_at: Duration, now: Duration) -> bool {
        self.at_risk_from.get_or_insert(heard_at.saturating_add(self.grace));
        self.expires_at.get_or_insert(now.saturating_add(self.grace));
        self.resume_token.is_some() && !self.grace.is_zero()
    }

    pub fn resume(&mut self, welcome: &Welcome<'_>, arrived: Duration) -> Decoded<()> {
        require(welcome.moved || welcome.catalog_hash == self.catalog_hash, "a resumed session has another catalog")?;
        require(
            welcome.next_command <= self.commands.next_sequence()
                && welcome.next_request <= self.requests.next_sequence(),
            "a resumed session has had commands or requests that were never sent",
        )?;
        // Any hitch while it was away went unannounced.
        self.clock.sample_after_hitch(welcome.tick, arrived);
        self.commands.resend_from(welcome.next_command);
        self.requests.resend_from(welcome.next_request);
        self.footprint.resend();
        self.inputs.forget();
        self.max_body = welcome.max_client_body as usize;
        self.resume_token = welcome.resume_token;
        (self.expires_at, self.at_risk_from) = (None, None);
        self.grace = Duration::from_millis(welcome.resume_grace_ms.into());
        Ok(())
    }

    /// Follows [`resume`](Self::resume), if that was on another server. All that goes by ticks or indices starts afresh.
    pub fn move_to(
        &mut self,
        welcome: &Welcome<'_>,
        catalogs @ [_, catalog]: [&Catalog; 2],
        config: &ClientConfig,
        arrived: Duration,
        events: &mut VecDeque<ClientEvent>,
    ) {
        let old = mem::replace(self, Self::new(welcome, catalog, config, arrived));
        (self.commands, self.requests, self.footprint) = (old.commands, old.requests, old.footprint);
        self.inputs = Inputs::new(catalog.tick_hz, old.inputs.last());
        self.commands.move_to(welcome, catalogs, events);
        self.requests.move_to(catalogs, arrived, events);
    }

    /// Acts on one notice of a frame that has been applied whole.
    pub fn take_notice(&mut self, notice: Notice, now: Duration, events: &mut VecDeque<ClientEvent>) {
        match notice {
            Notice::Event(event) => events.push_back(ClientEvent::Event(event)),
            Notice::EventsLost(count) => events.push_back(ClientEvent::EventsLost { count }),
            Notice::Applied(command, input) => {
                events.extend(self.commands.applied_through(command));
                self.inputs.settle(input);
            }
            Notice::InputRefused(reason) => events.push_back(ClientEvent::InputRefused { reason }),
            Notice::CommandRefused(sequence, reason) => {
                events.extend(self.commands.settle(sequence, CommandOutcome::Refused(reason)));
            }
            Notice::RequestRefused(sequence, Refusal::Rate) => self.requests.came_too_fast(sequence, now),
            Notice::RequestRefused(sequence, reason) => {
                events.extend(self.requests.settle(sequence, RequestOutcome::Rejected(reason)));
            }
            Notice::Answer(sequence, 0) => events.extend(self.requests.settle(sequence, RequestOutcome::Applied)),
            Notice::Answer(sequence, code) => {
                events.extend(self.requests.settle(sequence, RequestOutcome::Refused(Denial::from_code(code))));
            }
            Notice::FootprintRefused(reason) => {
                if reason == Refusal::Rate {
                    self.footprint.resend();
                }
                events.push_back(ClientEvent::FootprintRefused { reason });
            }
        }
    }

    pub fn end(mut self, events: &mut VecDeque<ClientEvent>) {
        events.extend(self.commands.drop_all());
        events.extend(self.requests.drop_all());
        events.push_back(ClientEvent::SessionEnded);
    }
}
