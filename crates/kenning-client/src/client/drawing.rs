//! What a client tells of time, and of the world as it is to be drawn.

use std::sync::Arc;
use std::time::Duration;

use super::Client;
use crate::drawing::{Paths, Timeline};
use crate::{ClientEvent, LinkQuality, Store};

const LONGEST_FRAME: Duration = Duration::from_millis(250);

impl Client {
    /// The server's tick by the client's clock, with a fraction. It is 0 outside a session. On one server it falls
    /// only when the server says that it has had a hitch, and the clock has run on by more than a round trip and two ticks.
    pub fn server_tick(&mut self, now: Duration) -> f64 {
        self.advance(now);
        self.session.as_mut().map_or(0.0, |session| session.clock.server_tick(self.now))
    }

    /// The tick to draw, which is never below 0. Poll first, and read it once for each drawn frame.
    ///
    /// It trails [`server_tick`](Self::server_tick) by the render delay. While anything moves it waits for a server
    /// that has gone silent, and afterwards catches up smoothly. It falls only after a hitch in which nothing moved.
    ///
    /// Commands and inputs carry the last that was read, since that is what the player saw.
    pub fn render_tick(&mut self, now: Duration) -> f64 {
        let tick = self.move_render_tick(now);
        self.session.iter_mut().for_each(|session| session.shown = Some((tick, self.now)));
        tick
    }

    /// The tick that is on the screen. A game that has not lately drawn is taken to know the present one.
    pub(super) fn shown_tick(&mut self) -> f64 {
        match self.session.as_ref().and_then(|session| session.shown) {
            Some((tick, at)) if self.now - at <= LONGEST_FRAME => tick,
            _ => self.move_render_tick(self.now),
        }
    }

    fn move_render_tick(&mut self, now: Duration) -> f64 {
        self.advance(now);
        let heard = self.store.paths().filter(|_| self.store.holds_motion()).map(|paths| paths.heard());
        self.session.as_mut().map_or(0.0, |session| session.clock.render_tick(self.now, heard))
    }

    /// The render delay in ticks, as of the last [`render_tick`](Self::render_tick). It is 0 outside a session.
    pub fn render_delay(&self) -> f64 {
        self.session.as_ref().map_or(0.0, |session| session.clock.delay())
    }

    /// The link's round trip, jitter and loss, as the server last told them. There are none in a session's first second.
    pub fn link_quality(&self) -> Option<LinkQuality> {
        self.session.as_ref()?.quality
    }

    /// The world as of the render time: what the [`store`](Self::store) was after the last frame that
    /// [`poll_timeline`](Self::poll_timeline) gave. An entity that has since left can still be drawn from it. Without
    /// [`ClientConfig::timeline`](crate::ClientConfig::timeline), it is the store.
    pub fn timeline(&self) -> &Store {
        self.timeline.as_ref().map_or(&self.store, |timeline| timeline.store())
    }

    /// The next thing that the render time has reached: a `Frame`, which the [`timeline`](Self::timeline) then shows, one
    /// of its `Event`s, `EventsLost` or `SessionEnded`. [`poll`](Self::poll) gave each of them when it arrived. When a
    /// session ends or moves to another server, all that is waiting is due at once.
    ///
    /// It reads the render tick, so poll first.
    pub fn poll_timeline(&mut self, now: Duration) -> Option<ClientEvent> {
        let tick = self.move_render_tick(now);
        let timeline = self.timeline.as_mut()?;
        let event = timeline.poll(tick, &self.config);
        timeline.share(self.store.paths());
        event
    }

    /// Lends the paths out to be changed, which nothing may draw from meanwhile.
    pub(super) fn change_paths<T>(
        store: &mut Store,
        mut timeline: Option<&mut Timeline>,
        change: impl FnOnce(&mut Store, Option<&mut Timeline>, &mut Paths) -> T,
    ) -> T {
        timeline.iter_mut().for_each(|timeline| timeline.share(None));
        let mut paths = store.set_paths(None).unwrap_or_default();
        let outcome = change(store, timeline.as_deref_mut(), Arc::get_mut(&mut paths).expect("no store has them"));
        timeline.into_iter().for_each(|timeline| timeline.share(Some(&paths)));
        store.set_paths(Some(paths));
        outcome
    }
}
