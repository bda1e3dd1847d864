//! Sessions that move from one gateway to another. `GatewayEngine` describes each call.

use kenning_wire::block::subject;
use kenning_wire::message::ResumeToken;

use super::admission::Entry;
use super::{Greeting, Replicator};
use crate::base::{LinkKey, SessionKey, Tick};
use crate::interest::Side;

impl Replicator {
    /// The token that a link's Welcome will give, and whether its client has the catalog, while its greeting waits.
    pub fn pending(&mut self, link: LinkKey) -> Option<(ResumeToken, bool)> {
        let has_catalog = self.links.deciding(link)?;
        Some((self.links.get_mut(link)?.entropy, has_catalog))
    }

    pub fn resume_greeted(&mut self, greeting: &Greeting, key: SessionKey) -> bool {
        let (link, resumes) = (greeting.link(), greeting.resumes.filter(|_| self.roster.has(key)));
        let both = self.links.deciding(link).zip(resumes);
        both.map(|(has_catalog, (token, tick))| self.resume(key, (link, has_catalog), token, Tick(tick))).is_some()
    }

    /// Has a session that has just been admitted go on from where another gateway had come with its commands.
    pub fn take_up(&mut self, key: SessionKey, has_catalog: bool, last_command: u64, has_left_realm: bool) {
        let session = &mut self.sessions[key];
        (session.commands.last, session.may_skip, session.may_lack_token) = (last_command, true, true);
        // Its client has applied no tick of ours.
        session.commands.left_realm_tick = Tick(has_left_realm.into());
        session.requests.get_or_insert_default().allow_gaps();
        self.welcome(key, has_catalog, Entry::Moved);
    }

    pub fn repeat_refusal(&mut self, key: SessionKey, sequence: u64, code: u32) {
        self.sessions[key].notices.refuse(subject::COMMAND, sequence, code, &self.rules.limits);
    }

    pub fn set_client_keys(&mut self, key: SessionKey, set: u8, keys: &[u64]) {
        if usize::from(set) < self.rules.sets.len() {
            self.sessions[key].keys.replace(set, Side::Client, keys);
        }
    }

    pub fn take_requesting(&mut self) -> Vec<SessionKey> {
        let changed = |key: &SessionKey| {
            let requests = self.sessions.get_mut(*key).and_then(|session| session.requests.as_mut());
            requests.is_some_and(|requests| std::mem::take(&mut requests.has_chosen))
        };
        let changed = self.requesting.iter().copied().filter(changed).collect();
        let is_owed = |key: &SessionKey| {
            self.sessions.get(*key).and_then(|it| it.requests.as_ref()).is_some_and(|it| it.is_owed())
        };
        self.requesting.retain(is_owed);
        changed
    }

    pub fn application_keys(&self, key: SessionKey, set: u8) -> Vec<u64> {
        self.sessions.get(key).into_iter().flat_map(|session| session.keys.of_side(set, Side::Application)).collect()
    }

    pub fn applied_tick(&self, key: SessionKey) -> u64 {
        self.sessions.get(key).map_or(0, |session| session.notices.acknowledged.0)
    }

    pub fn knows_its_realm(&self, key: SessionKey) -> bool {
        self.sessions.get(key).is_some_and(|it| it.notices.acknowledged >= it.commands.left_realm_tick.max(Tick(1)))
    }

    pub fn may_lack_token(&self, key: SessionKey) -> bool {
        self.sessions.get(key).is_some_and(|session| session.may_lack_token)
    }

    /// Says whether it had one.
    pub fn drop_link_of(&mut self, key: SessionKey) -> bool {
        self.sessions.get(key).is_some_and(|session| session.link.is_some()).then(|| self.drop_link(key)).is_some()
    }

    pub fn skip_to(&mut self, tick: Tick) {
        self.tick = tick;
    }

    /// Takes the place of a replicator with other rules, and drops all its links. Their handles stay spent.
    pub fn succeed(&mut self, old: &mut Self) {
        old.links.close_all();
        std::mem::swap(&mut self.links, &mut old.links);
        self.writers.resize_with(old.writers.len(), Default::default);
        self.count_bytes_by_archetype(old.is_counting_bytes());
        (self.tick, self.now) = (old.tick, old.now);
        self.totals.sessions = old.totals.sessions;
        self.totals.links_closed = old.totals.links_closed;
    }
}
