//! What the application has asked for a session, and where that puts it.

use std::ops::Deref;
use std::sync::Arc;

use crate::base::{Entity, RealmKey};
use crate::delta::{MoverHint, Source};
use crate::schema::rules::Centre;

/// A list that is shared and not copied, so that a look at its address says whether it has changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pins(Option<Arc<[Entity]>>);

impl Pins {
    pub fn new(entities: &[Entity]) -> Self {
        Self((!entities.is_empty()).then(|| entities.into()))
    }

    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

impl Deref for Pins {
    type Target = [Entity];

    #[inline]
    fn deref(&self) -> &[Entity] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// Plain data. Following an entity overwrites its realm and point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Steering {
    pub profile: Option<u16>,
    pub realm: Option<RealmKey>,
    pub point: Option<[f64; 3]>,
    pub followed: Option<Entity>,
    pub controlled: Option<Entity>,
    pub radius: Option<f64>,
    pub mask: u32,
    pub pins: Pins,
    pub withholds_view: bool,
    /// Of the entity that it is kept with.
    pub leader_hint: MoverHint,
}

impl Steering {
    /// In a realm that is new to it, it has no point until it is given one.
    #[inline]
    pub fn enter(&mut self, realm: Option<RealmKey>, point: Option<[f64; 3]>) {
        let kept = self.point.filter(|_| self.realm == realm);
        (self.realm, self.point, self.followed) = (realm, point.or(kept), None);
    }

    /// Takes it out of a realm that is closing, and says whether it was there.
    pub fn leave(&mut self, realm: RealmKey) -> bool {
        self.realm.take_if(|own| *own == realm).inspect(|_| self.point = None).is_some()
    }

    /// The entity that the session is kept with.
    pub fn leader(&self, source: Source<'_>) -> Option<Entity> {
        self.followed.or(self.controlled.filter(|_| matches!(self.centre(source), Centre::Controlled)))
    }

    /// The entities that the application has named for it.
    pub fn named(&self) -> impl Iterator<Item = Entity> {
        self.controlled.into_iter().chain(self.followed).chain(self.pins.iter().copied())
    }

    /// The variant of its profile for the realm that it is in.
    #[inline]
    pub fn variant(&self, source: Source<'_>) -> Option<u32> {
        let profile = &source.rules.profiles[usize::from(self.profile?)];
        Some(profile.variant_in(self.realm.and_then(|realm| source.realms[realm].kind)))
    }

    #[inline]
    fn centre<'a>(&self, source: Source<'a>) -> &'a Centre {
        source.rules.variant(self.variant(source)).map_or(&Centre::Placed, |variant| &variant.centre)
    }

    /// Moves its realm and point to whatever the session follows. If that is gone, they stay.
    #[inline]
    pub fn locate(&mut self, source: Source<'_>) {
        let is_habitable = |&realm: &RealmKey| !source.realms[realm].simulation_only;
        let leader = self.followed.or_else(|| match self.centre(source) {
            Centre::Placed => None,
            Centre::Controlled => self.controlled,
            Centre::Fixed { realm, point } => {
                (self.realm, self.point) = (source.lookups.realm_named(realm).filter(is_habitable), Some(*point));
                None
            }
        });
        if let Some((realm, point)) = leader.and_then(|leader| source.lookups.follow(leader, &mut self.leader_hint)) {
            (self.realm, self.point) = (Some(realm).filter(is_habitable), Some(point));
        }
    }

    /// Starts loading what `locate` will read.
    #[inline]
    pub fn prefetch_leader(&self, source: Source<'_>) {
        self.followed
            .or(self.controlled)
            .into_iter()
            .for_each(|leader| source.lookups.prefetch(leader, self.leader_hint));
    }
}
