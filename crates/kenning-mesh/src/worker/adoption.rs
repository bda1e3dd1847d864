//! Taking in the entities and sessions that another worker hands over, or that come back.

use kenning_wire::codec::{Decoded, Malformed};

use super::{Departure, Worker};
use crate::message::{Family, Handover, RealmListing};
use crate::record::Record;

/// What is taken back has an epoch, and its session a hop, beyond any that the receiver can have given it.
const LEAP: u64 = 8;
/// How long an entity that has been handed back stays, before it is offered again.
const SECONDS_UNWELCOME: u64 = 60;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Adoption {
    From(u16),
    /// It was ours, and never became another's.
    TakenBack,
    /// It was set aside.
    Restored,
}

impl Worker {
    pub(super) fn adopt_from(&mut self, from: u16, number: u64, family: Family) -> Decoded<()> {
        if !family.is_returned && !self.has_room_for(&family, from) {
            self.peers[usize::from(from)].sent += 1;
            self.mail_family(Family { is_returned: true, ..family }, from);
            return Ok(());
        }
        let (mut members, is_returned) = (Vec::new(), family.is_returned);
        let outcome = self.adopt(family, Adoption::From(from), &mut members);
        for entity in members.iter().filter_map(|it| it.entity).filter(|_| is_returned) {
            tracing::warn!(
                ?entity,
                worker = from,
                "an entity was handed back: that worker has another realm of its name, or too many wide entities"
            );
            self.entities.unwelcome.insert(entity, (), self.age + SECONDS_UNWELCOME * self.tick_hz());
        }
        self.begin_trial(from, number, members);
        outcome
    }

    /// It opens the family's realms, and leaves those that are wide as ghosts.
    fn has_room_for(&mut self, Family { realms, members, .. }: &Family, from: u16) -> bool {
        let is_open = |realm: &RealmListing| {
            self.open_realm(realm).is_ok() && self.engine.authority().spaces().realm(realm.space).is_some()
        };
        let mut has_room = realms.iter().all(is_open);
        for record in members.iter().filter_map(|it| Record::all(&it.entity.as_ref()?.0).next()?.ok()) {
            let Record::State { state, epoch } = record else { continue };
            if has_room && state.facts.wide_radius.is_some() {
                let dialect = self.dialects.of(self.peers[usize::from(from)].declarations).unwrap_or_default();
                has_room = self.engine.mirror().restate(&state, from, dialect).is_ok();
                let (entity, authority) = (state.facts.entity, self.engine.authority());
                let ghost = authority.slot(entity).filter(|&slot| authority.source_of(slot).is_some());
                ghost.into_iter().for_each(|slot| self.leave_ghost(slot, entity, epoch, from));
            }
        }
        has_room
    }

    /// Adopts again all that a lost worker had not acknowledged.
    pub(super) fn take_back(&mut self, from: u16) {
        while let Some((_, family)) = self.peers[usize::from(from)].unconfirmed.pop_front() {
            (!family.is_returned).then(|| self.adopt_own(family, Adoption::TakenBack));
        }
    }

    pub(super) fn adopt_own(&mut self, family: Family, how: Adoption) {
        if let Err(cause) = self.adopt(family, how, &mut Vec::new()) {
            self.post.count_malformed(cause);
        }
    }

    fn adopt(
        &mut self,
        Family { realms, members, is_returned }: Family,
        how: Adoption,
        adopted: &mut Vec<Departure>,
    ) -> Decoded<()> {
        let declarations = match how {
            Adoption::From(it) if !is_returned => self.peers[usize::from(it)].declarations,
            _ => self.dialects.own_hash,
        };
        let is_back = is_returned || how == Adoption::TakenBack;
        let (leap, is_on_trial) = (LEAP * u64::from(is_back), matches!(how, Adoption::From(_)));
        let mut outcome = realms.iter().try_for_each(|realm| self.open_realm(realm));
        for Handover { entity, session, payload } in members {
            let entity = entity.map(|(state, belongings)| {
                let Some(Ok(Record::State { state, epoch })) = Record::all(&state).next() else {
                    return Err(Malformed("a handover has no state"));
                };
                let (entity, dialect, mirror) =
                    (state.facts.entity, self.dialects.of(declarations)?, &mut self.engine.mirror());
                let slot =
                    mirror.restate(&state, self.identity.index, dialect)?.ok_or(Malformed("an unknown archetype"))?;
                // Its parent has come before it.
                mirror.link_families();
                outcome = outcome.and(self.engine.authority_mut().take_over(slot, belongings, dialect));
                self.ghosts.provenance.transits.remove(&entity);
                let authority = self.engine.authority();
                let descendants =
                    authority.has_children(slot).then(|| authority.descendants(slot)).into_iter().flatten();
                self.entities.rejoined.extend(descendants.filter(|&it| authority.source_of(it).is_none()));
                // The slot's last tenant may have been despawned since the tick.
                self.disown(slot);
                self.entities.begin(slot, entity, epoch + leap, is_on_trial);
                Ok(entity)
            });
            let entity = entity.transpose().map_err(|cause| outcome = Err(cause)).unwrap_or_default();
            let session = session.map(|it| self.welcome(*it, declarations, leap)).transpose();
            let session = session.map_err(|cause| outcome = Err(cause)).unwrap_or_default().flatten();
            (entity.is_some() || session.is_some()).then(|| self.engine.announce(entity, session, payload));
            session.into_iter().for_each(|session| self.greet_arrival(session, is_back));
            self.guests.on_trial.extend(session.filter(|_| is_on_trial));
            adopted.push(Departure { entity, session });
        }
        outcome
    }
}
