//! A signal for each thing that the render time reaches.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use godot::prelude::*;
use kenning::{Reference, Value};
use kenning_client::{ClientEvent, CommandOutcome, DisconnectCause, GroupChangeKind, Owned, RequestOutcome, Store};

use super::KenningClient as Client;
use super::link::{Link, References};
use crate::values::{self, text};

/// Why a client's link ended.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KenningDisconnection {
    /// The whole cause, in words.
    #[var(no_set)]
    message: GString,
    /// Whether the client will try again.
    #[var(no_set)]
    will_retry: bool,
    /// The protocol's number for why the server closed the link, or 0 if it did not.
    #[var(no_set)]
    close_reason: i64,
    /// The game's code, for a rejection or a kick.
    #[var(no_set)]
    code: i64,
    /// The server's own words, which may be empty.
    #[var(no_set)]
    explanation: GString,
}

impl KenningDisconnection {
    fn new(cause: &DisconnectCause, will_retry: bool) -> Gd<Self> {
        let (close_reason, code, explanation) = match cause {
            DisconnectCause::Closed { reason, code, explanation, .. } => (reason.code(), *code, text(explanation)),
            _ => Default::default(),
        };
        let (message, close_reason, code) = (text(&cause.to_string()), close_reason.into(), code.into());
        Gd::from_object(Self { message, will_retry, close_reason, code, explanation })
    }
}

/// What the signals last said, so that they tell only of changes.
#[derive(Default)]
pub struct Announced {
    realm: Cell<Option<u64>>,
    is_complete: Cell<bool>,
    owned: RefCell<Vec<(Reference, Vec<Option<Value>>)>>,
}

impl Link {
    pub fn announce(self: &Rc<Self>, event: ClientEvent) {
        match event {
            ClientEvent::Welcomed { resumed, .. } => {
                self.warn_of_unknown_scenes();
                self.emit("welcomed", vslice![resumed]);
            }
            ClientEvent::Frame(frame) => self.show_frame(frame.reset),
            ClientEvent::SessionEnded => {
                self.show_frame(true);
                self.emit("session_ended", &[]);
            }
            ClientEvent::Event(event) => {
                let fields = values::to_dictionary(&event.info().fields, event.values(), &References);
                self.emit("event_received", vslice![text(event.name()), fields]);
            }
            ClientEvent::EventsLost { count, .. } => self.emit("events_lost", vslice![count.cast_signed()]),
            ClientEvent::CommandSettled { sequence, outcome, .. } => {
                let (outcome, code) = match outcome {
                    CommandOutcome::Applied => (Client::OUTCOME_APPLIED, 0),
                    CommandOutcome::Refused(refusal) => (Client::OUTCOME_REFUSED, refusal.code()),
                    _ => (Client::OUTCOME_DROPPED, 0),
                };
                self.emit("command_settled", vslice![sequence.cast_signed(), outcome, code]);
            }
            ClientEvent::RequestSettled { sequence, outcome, .. } => {
                let (outcome, code) = match outcome {
                    RequestOutcome::Applied => (Client::OUTCOME_APPLIED, 0),
                    RequestOutcome::Refused(denial) => (Client::OUTCOME_REFUSED, denial.code()),
                    RequestOutcome::Rejected(refusal) => (Client::OUTCOME_REJECTED, refusal.code()),
                    _ => (Client::OUTCOME_DROPPED, 0),
                };
                self.emit("request_settled", vslice![sequence.cast_signed(), outcome, code]);
            }
            ClientEvent::FootprintRefused { reason, .. } => self.emit("footprint_refused", vslice![reason.code()]),
            ClientEvent::InputRefused { reason, .. } => self.emit("input_refused", vslice![reason.code()]),
            ClientEvent::Disconnected { cause, retry_at, .. } => {
                self.emit("disconnected", vslice![KenningDisconnection::new(&cause, retry_at.is_some())]);
            }
            _ => {}
        }
    }

    fn warn_of_unknown_scenes(&self) {
        let names = self.read(|connection| {
            let is_unknown = |name: &StringName| connection.store().table(&name.to_string()).is_none();
            let names = connection.client().has_session().then(|| self.client.bind().scenes.keys_array())?;
            Some(Vec::from_iter(names.iter_shared().filter(is_unknown)))
        });
        for name in names.into_iter().flatten() {
            godot_warn!("Kenning: `scenes` has {name}, and the server has no archetype of that name");
        }
    }

    /// Nothing polls meanwhile, so the timeline describes this frame throughout.
    fn show_frame(self: &Rc<Self>, is_reset: bool) {
        let announced = &self.announced;
        self.remove_leavers(is_reset);
        let realm = self.shown(|store| Some(store.realm()?.id));
        if announced.realm.replace(realm) != realm {
            self.emit("realm_changed", &[]);
        }
        self.update_holdings();
        let owned = self.shown(|store| Some(store.owned().iter().map(owner_fields).collect())).unwrap_or_default();
        if announced.owned.replace(owned) != *announced.owned.borrow() {
            self.emit("owned_changed", &[]);
        }
        for arguments in self.shown(|store| Some(group_changes(store))).into_iter().flatten() {
            self.emit("group_changed", &arguments);
        }
        let flags = self.shown(|store| Some([store.fog().changed(), store.aggregate().changed(), store.complete()]));
        let [fog, aggregate, is_complete] = flags.unwrap_or_default();
        let was_complete = announced.is_complete.replace(is_complete) && !is_reset;
        let news =
            [("fog_changed", fog), ("aggregate_changed", aggregate), ("view_completed", is_complete && !was_complete)];
        news.iter().filter(|(_, is_due)| *is_due).for_each(|(signal, _)| self.emit(signal, &[]));
    }
}

fn owner_fields(owned: &Owned) -> (Reference, Vec<Option<Value>>) {
    (owned.reference(), (0..owned.info().fields.len()).map(|field| owned.value(field)).collect())
}

fn group_changes(store: &Store) -> Vec<[Variant; 3]> {
    let mut all = Vec::new();
    for (index, set) in store.catalog().sets.iter().enumerate() {
        for change in store.groups(index).into_iter().flat_map(|groups| groups.changes()) {
            let kind = match change.kind {
                GroupChangeKind::Complete => Client::GROUP_COMPLETE,
                GroupChangeKind::Withdrawn => Client::GROUP_WITHDRAWN,
                _ => Client::GROUP_RELEASED,
            };
            all.push([text(&set.name).to_variant(), change.key.cast_signed().to_variant(), kind.to_variant()]);
        }
    }
    all
}
