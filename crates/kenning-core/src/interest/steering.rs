//! What the application has asked for a session, and where that puts it.

use std::ops::Deref;
use std::sync::Arc;

use kenning_wire::value::widen;
use serde::{Deserialize, Serialize};

use crate::base::{Entity, RealmId, RealmKey, Viewer};
use crate::delta::{MoverHint, Source};
use crate::schema::rules::Centre;

/// A list that is shared and not copied, so that a look at its address says whether it has changed.
#[derive(Clone, Debug)]
pub(crate) struct List<T>(Option<Arc<[T]>>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone + PartialEq> List<T> {
    /// It stays the same list if it has these already.
    pub fn set(&mut self, items: &[T]) {
        if **self != *items {
            self.0 = (!items.is_empty()).then(|| items.into());
        }
    }

    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// A further centre of a session's Sphere. It shows nothing while it is in another realm than the session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Viewpoint<R = RealmId> {
    /// A point of a realm: see [`Viewpoint::at`].
    At(R, [f64; 3]),
    /// Wherever an entity is, for as long as it lives.
    Follow(Entity),
}

impl Viewpoint {
    /// [`Viewpoint::At`], from two or three `f32` or `f64`.
    pub fn at<T: Into<f64> + Copy, const N: usize>(realm: RealmId, point: impl Into<[T; N]>) -> Self {
        Self::At(realm, widen(point))
    }
}

/// Plain data. Following an entity overwrites its realm and point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Steering {
    pub profile: Option<u16>,
    pub realm: Option<RealmKey>,
    pub point: Option<[f64; 3]>,
    pub followed: Option<Entity>,
    /// The first entity that it controls, and the others.
    pub controlled: Option<Entity>,
    pub also_controlled: List<Entity>,
    pub radius: Option<f64>,
    pub mask: u32,
    /// Sorted.
    pub hidden: List<Entity>,
    pub pins: List<Entity>,
    pub viewpoints: List<Viewpoint>,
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
        let followed =
            self.viewpoints.iter().filter_map(|it| if let Viewpoint::Follow(it) = it { Some(it) } else { None });
        self.all_controlled().chain(self.followed).chain(self.pins.iter().chain(followed).copied())
    }

    #[inline]
    pub fn all_controlled(&self) -> impl Iterator<Item = Entity> + use<'_> {
        self.controlled.into_iter().chain(self.also_controlled.iter().copied())
    }

    pub fn control(&mut self, entities: &[Entity]) {
        self.controlled = entities.first().copied();
        self.also_controlled.set(entities.get(1..).unwrap_or_default());
    }

    #[inline]
    pub fn viewer(&self) -> Viewer<'_> {
        Viewer { mask: self.mask, hidden: &self.hidden }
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
