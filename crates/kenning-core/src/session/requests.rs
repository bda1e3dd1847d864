//! A client's subscription requests, from their arrival until their answers are acknowledged.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::codes::{Denial, Refusal};
use kenning_wire::message::request_window;

use super::Decision;
use crate::base::GroupKey;
use crate::base::Tick;
use crate::base::{Rate, TokenBucket};
use crate::interest::{Keys, Side, View};
use crate::schema::rules::{Rules, Variant};

const APPLIED: u32 = 0;

#[derive(Debug)]
enum Phase {
    Asked {
        decision: Decision,
        deadline: Duration,
    },
    /// Allowed, and waiting for its group to complete. `is_first` if it is what made the client hold the key.
    Filling {
        is_first: bool,
    },
    Answered(u32),
}

#[derive(Debug)]
struct Request {
    sequence: u64,
    group: GroupKey,
    is_subscription: bool,
    phase: Phase,
}

#[derive(Debug, Default)]
pub(super) struct Requests {
    /// The highest sequence that has been taken.
    pub last_taken: u64,
    /// Whether the client's keys may have changed since this was last taken.
    pub has_chosen: bool,
    /// Whether the sequences may have gaps, as those of a session that has moved do where its last gateway settled some.
    may_skip: bool,
    /// The first that was refused for rate, and has yet to come again.
    awaited: Option<u64>,
    pace: TokenBucket,
    /// In order of arrival.
    owed: Vec<Request>,
    /// Answers in flight, each with its frame's tick.
    sent: VecDeque<(Tick, Request)>,
}

impl Requests {
    /// Takes the next request in sequence, or refuses it for rate and leaves it to come again.
    pub fn take(&mut self, sequence: u64, rules: &Rules, now: Duration) -> Result<(), Refusal> {
        let depth = rules.catalog.request_depth;
        let rate = Rate { per_second: rules.catalog.request_rate.into(), depth: depth.into() };
        let is_next =
            if self.may_skip { self.awaited.is_none_or(|it| sequence <= it) } else { sequence == self.last_taken + 1 };
        if !is_next || !self.pace.take(1.0, rate, now) {
            self.awaited.get_or_insert(sequence);
            return Err(Refusal::Rate);
        }
        (self.last_taken, self.awaited) = (sequence, None);
        if (self.owed.len() as u64) < request_window(depth) { Ok(()) } else { Err(Refusal::Busy) }
    }

    pub fn allow_gaps(&mut self) {
        self.may_skip = true;
    }

    pub fn is_owed(&self) -> bool {
        !self.owed.is_empty()
    }

    pub fn subscribe(&mut self, sequence: u64, group: GroupKey, decision: Decision, deadline: Duration) {
        self.owed.push(Request { sequence, group, is_subscription: true, phase: Phase::Asked { decision, deadline } });
    }

    /// Forgets the request that waits for a decision, if it still does, and gives its sequence.
    pub fn withdraw(&mut self, of: &Decision) -> Option<u64> {
        let waits = |it: &Request| matches!(&it.phase, Phase::Asked { decision, .. } if Arc::ptr_eq(decision, of));
        Some(self.owed.remove(self.owed.iter().position(waits)?).sequence)
    }

    pub fn unsubscribe(&mut self, sequence: u64, group: GroupKey, keys: &mut Keys) {
        for request in &mut self.owed {
            let code = match &request.phase {
                Phase::Asked { decision, .. } => decision.get().copied().unwrap_or(APPLIED),
                Phase::Filling { .. } => APPLIED,
                Phase::Answered(_) => continue,
            };
            if request.group == group {
                request.phase = Phase::Answered(if code == APPLIED { Denial::Unsubscribed.code() } else { code });
            }
        }
        keys.choose(group, Side::Client, false);
        self.has_chosen = true;
        self.owed.push(Request { sequence, group, is_subscription: false, phase: Phase::Answered(APPLIED) });
    }

    /// Acts on the decisions that have come.
    pub fn decide(&mut self, keys: &mut Keys, variant: Option<&Variant>, rules: &Rules, now: Duration) {
        for Request { group, phase, .. } in &mut self.owed {
            let is_in_profile = variant.is_some_and(|variant| variant.uses(group.set));
            *phase = match phase {
                Phase::Asked { decision, deadline } => match decision.get() {
                    None if now < *deadline => continue,
                    None => Phase::Answered(Denial::Denied.code()),
                    Some(&code) if code != APPLIED => Phase::Answered(code),
                    Some(_) if !is_in_profile => Phase::Answered(Denial::NotInProfile.code()),
                    Some(_) if !keys.has(*group) && keys.count(group.set) >= rules.group_limit => {
                        Phase::Answered(Denial::GroupLimit.code())
                    }
                    Some(_) => Phase::Filling { is_first: !keys.choose(*group, Side::Client, true) },
                },
                Phase::Filling { is_first } if !is_in_profile => {
                    if *is_first {
                        keys.choose(*group, Side::Client, false);
                    }
                    Phase::Answered(Denial::NotInProfile.code())
                }
                Phase::Filling { .. } | Phase::Answered(_) => continue,
            };
            self.has_chosen = true;
        }
    }

    fn answer(request: &Request, view: &View) -> Option<u32> {
        match request.phase {
            Phase::Asked { .. } => None,
            Phase::Filling { .. } => view.is_group_complete(request.group).then_some(APPLIED),
            Phase::Answered(code) => Some(code),
        }
    }

    /// Appends the answers that the frame makes true. They stay owed until they are marked as sent.
    pub fn put(&self, view: &View, out: &mut Vec<u8>) {
        for request in &self.owed {
            if let Some(code) = Self::answer(request, view) {
                block::put(out, block::ANSWER, |out| {
                    out.var(request.sequence);
                    out.var(code);
                });
            }
        }
    }

    pub fn mark_sent(&mut self, view: &View, tick: Tick) {
        let answered = self.owed.extract_if(.., |request| Self::answer(request, view).is_some());
        self.sent.extend(answered.map(|request| (tick, request)));
    }

    pub fn acknowledge(&mut self, tick: Tick) {
        while self.sent.pop_front_if(|(sent, _)| *sent <= tick).is_some() {}
    }

    /// Owes again what a lost link never delivered. A subscription waits for its group to fill once more.
    pub fn requeue(&mut self) {
        self.owed.extend(self.sent.drain(..).map(|(_, request)| request));
        self.owed.sort_by_key(|request| request.sequence);
        for index in 0..self.owed.len() {
            let (earlier, [request, ..]) = self.owed.split_at_mut(index) else { continue };
            for undone in
                earlier.iter_mut().filter(|earlier| !request.is_subscription && earlier.group == request.group)
            {
                if matches!(undone.phase, Phase::Filling { .. }) {
                    undone.phase = Phase::Answered(Denial::Unsubscribed.code());
                }
            }
        }
    }
}
