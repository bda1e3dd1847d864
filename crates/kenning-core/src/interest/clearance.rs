//! What a session may see, whatever reason it has to hold it: its mask, what is hidden from it, and its team's fields.

use std::sync::Arc;

use smallvec::SmallVec;

use super::judge::sort_and_dedup;
use super::reasons::FewIds;
use super::select::{FrameSpec, Scratch};
use super::{List, View};
use crate::base::{Entity, IdFilter, NetId, RealmKey, Tick, Viewer, Visibility};
use crate::replica::{Life, Presence, World, Zone};

/// If the mask changes more often than this before it has filled in, what the first change has left comes at once.
const MOST_REVEALS: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Clearance {
    pub mask: u32,
    /// The ids of the entities that it controls, if that matters here.
    controlled: FewIds,
    /// Most sessions have none.
    exceptions: Option<Arc<Exceptions>>,
}

#[derive(Clone, Debug, Default)]
struct Exceptions {
    hidden: List<Entity>,
    /// The ids of those that have one for this session, rising, and the others.
    hidden_ids: Vec<NetId>,
    elsewhere: Vec<Entity>,
    filter: IdFilter,
    /// For each change of mask that is still filling in, oldest first: the mask before it, and the first id that it has
    /// yet to reveal.
    reveals: SmallVec<[(u32, NetId); 1]>,
}

/// The ids whose records the scans of a frame must not copy: those that are hidden before it or after it, and their descendants.
#[derive(Default)]
pub(super) struct Withheld {
    pub ids: Vec<NetId>,
    /// It means nothing while there are none.
    pub filter: IdFilter,
}

impl Clearance {
    pub fn new(mask: u32) -> Self {
        Self { mask, ..Self::default() }
    }

    #[inline]
    pub fn viewer(&self) -> Viewer<'_> {
        Viewer { mask: self.mask, hidden: self.exceptions.as_ref().map_or(&[], |it| &it.hidden) }
    }

    #[inline]
    pub fn hidden_ids(&self) -> &[NetId] {
        self.exceptions.as_ref().map_or(&[], |it| &it.hidden_ids)
    }

    #[inline(always)]
    pub fn sees(&self, presence: &Presence<'_>) -> bool {
        presence.visibility().admits(self.mask) && (self.exceptions.is_none() || self.excepts_not(presence))
    }

    #[inline(never)]
    fn excepts_not(&self, presence: &Presence<'_>) -> bool {
        let is_hidden = |it: &Arc<Exceptions>| {
            it.filter.may_have(presence.id.index()) && it.hidden_ids.binary_search(&presence.id).is_ok()
        };
        !self.exceptions.as_ref().is_some_and(is_hidden) && self.has_revealed(presence.id, presence.visibility())
    }

    /// For one that its mask admits.
    fn has_revealed(&self, id: NetId, visibility: Visibility) -> bool {
        let mut reveals = self.exceptions.iter().flat_map(|it| &it.reveals).rev();
        let deciding = reveals.find(|&&(earlier, next)| id < next || !visibility.admits(earlier));
        deciding.is_none_or(|&(_, next)| id < next) || self.controls(id)
    }

    #[inline]
    pub fn controls(&self, id: NetId) -> bool {
        self.controlled.contains(&id)
    }

    /// For an archetype that has any.
    #[inline]
    pub fn has_team_fields_of(&self, presence: &Presence<'_>) -> bool {
        presence.team() & self.mask != 0 || self.controls(presence.id)
    }

    /// The first id that its mask has yet to reveal, if it is filling in.
    #[inline]
    pub fn next_to_reveal(&self) -> Option<NetId> {
        Some(self.exceptions.as_ref()?.reveals.last()?.1)
    }

    #[inline]
    pub fn is_revealing(&self) -> bool {
        self.next_to_reveal().is_some()
    }

    /// Reveals the ids below `next`, or all.
    pub fn reveal_up_to(&mut self, next: Option<NetId>) {
        self.edit(|exceptions| match exceptions.reveals.last_mut().zip(next) {
            Some((last, next)) => last.1 = next,
            None => exceptions.reveals.clear(),
        });
    }

    /// As it will be once all has been revealed.
    pub fn whole(&self) -> Self {
        let mut whole = self.clone();
        self.next_to_reveal().inspect(|_| whole.reveal_up_to(None));
        whole
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Exceptions)) {
        edit(Arc::make_mut(self.exceptions.get_or_insert_default()));
        self.exceptions.take_if(|it| it.hidden.is_empty() && it.reveals.is_empty());
    }

    /// Whether it has this list, and the ids that its entities now have. An id stays an entity's while its replica lives.
    fn hides(&self, hidden: &List<Entity>, realm: Option<RealmKey>, since: Tick, world: &World<'_>) -> bool {
        let Some(exceptions) = &self.exceptions else { return hidden.is_empty() };
        let (Exceptions { hidden_ids, elsewhere, filter, .. }, zone) = (&**exceptions, world.zone(realm));
        let mut homes = zone.map(Zone::replicas).into_iter().chain([world.positionless().replicas()]);
        let is_alive = |&id: &NetId| world.home(id, zone).get(id).life == Life::Alive;
        exceptions.hidden.is_same(hidden)
            && (!homes.any(|home| home.may_have_died(filter, since)) || hidden_ids.iter().all(is_alive))
            && elsewhere.iter().all(|&entity| world.id_from(entity, realm).is_none())
    }

    fn hide(&mut self, hidden: &List<Entity>, realm: Option<RealmKey>, world: &World<'_>) {
        let (mut hidden_ids, mut elsewhere) = (Vec::with_capacity(hidden.len()), Vec::new());
        for &entity in hidden.iter() {
            match world.id_from(entity, realm) {
                Some(id) => hidden_ids.push(id),
                // Only a mirror is ever sent an entity that it has not got.
                None => elsewhere.extend((world.is_mirrored() || world.find(entity).is_some()).then_some(entity)),
            }
        }
        hidden_ids.sort_unstable();
        let mut filter = IdFilter::default();
        hidden_ids.iter().for_each(|&id| filter.add(id.index()));
        let reveals = self.exceptions.take().map(|it| it.reveals.clone()).unwrap_or_default();
        self.edit(|exceptions| {
            *exceptions = Exceptions { hidden: hidden.clone(), hidden_ids, elsewhere, filter, reveals }
        });
    }
}

/// Those that are in one sorted list and not in the other.
fn in_one<'a, T: Ord + Copy>(one: &'a [T], other: &'a [T]) -> impl Iterator<Item = T> + use<'a, T> {
    let lacking = |list: &'a [T], from: &'a [T]| list.iter().copied().filter(move |it| from.binary_search(it).is_err());
    lacking(one, other).chain(lacking(other, one))
}

impl View {
    /// Moves its clearance on to this frame. If that changes it, the old one is left in the scratch, and the ids that it
    /// names are noted.
    #[inline]
    pub(super) fn advance_clearance(&mut self, spec: &FrameSpec<'_>, world: &World<'_>, scratch: &mut Scratch) {
        let (clearance, steering) = (&self.clearance, spec.steering);
        scratch.withheld.ids.clear();
        scratch.clearance_before = None;
        let is_plain = clearance.exceptions.is_none() && steering.hidden.is_empty() && clearance.controlled.is_empty();
        if !is_plain || clearance.mask != steering.mask || world.rules.has_team_fields {
            self.reconsider_clearance(spec, world, scratch);
        }
    }

    #[inline(never)]
    fn reconsider_clearance(&mut self, spec: &FrameSpec<'_>, world: &World<'_>, scratch: &mut Scratch) {
        let (steering, realm, rules) = (spec.steering, self.realm, world.rules);
        let reveals = self.clearance.mask != steering.mask && rules.has_masks && self.variant.is_some();
        let mut controlled = FewIds::new();
        if rules.has_team_fields || reveals || self.clearance.is_revealing() {
            let others = steering.also_controlled.iter().filter_map(|&entity| world.id_from(entity, realm));
            let first = self.controlled_id.or_else(|| world.id_from(steering.controlled?, realm));
            first.into_iter().chain(others).for_each(|id| controlled.push(id));
        }
        let is_hiding = self.clearance.hides(&steering.hidden, realm, self.synced, world);
        let Clearance { mask, .. } = self.clearance;
        if mask != steering.mask
            || !is_hiding
            || controlled != self.clearance.controlled
            || self.clearance.is_revealing()
        {
            let before = scratch.clearance_before.insert(self.clearance.clone());
            (self.clearance.mask, self.clearance.controlled) = (steering.mask, controlled);
            if reveals {
                self.clearance.edit(|Exceptions { reveals, .. }| {
                    reveals.drain(..reveals.len().saturating_sub(MOST_REVEALS - 1));
                    reveals.push((mask, NetId(0)));
                });
            }
            if !is_hiding {
                self.clearance.hide(&steering.hidden, realm, world);
            }
            if self.variant.is_some() && !spec.is_reset {
                note_differences([before, &self.clearance], realm, world, &mut scratch.noted);
            }
        }
        scratch.teams = (rules.has_team_fields && !rules.has_masked).then_some(mask | steering.mask);
        if self.variant.is_some() {
            self.note_exceptions(world, scratch);
        }
    }

    /// Notes what the scans would get wrong: they go by the mask alone.
    fn note_exceptions(&self, world: &World<'_>, Scratch { noted, withheld, clearance_before, .. }: &mut Scratch) {
        let Some(zone) = world.zone(self.realm) else { return };
        let (clearance, replicas) = (&self.clearance, zone.replicas());
        for exceptions in clearance_before.iter().chain([clearance]).flat_map(|it| &it.exceptions) {
            if withheld.ids.is_empty() {
                withheld.filter = IdFilter::default();
            }
            withheld.ids.extend(&exceptions.hidden_ids);
            withheld.filter.add_all(&exceptions.filter);
        }
        let named = withheld.ids.len();
        for index in (0..named).take_while(|_| replicas.has_families()) {
            replicas.add_descendants(withheld.ids[index], world.tick, &mut withheld.ids);
        }
        withheld.ids[named..].iter().for_each(|id| withheld.filter.add(id.index()));
        if clearance_before.is_some() || withheld.ids.len() > named {
            sort_and_dedup(&mut withheld.ids);
        }
        for &id in clearance.controlled.iter().filter(|id| id.is_positioned()) {
            let has_team_fields = |it: &Presence<'_>| world.rules.archetype(it.archetype).team_fields != 0;
            noted.extend(
                replicas.now(id).filter(|it| has_team_fields(it) && it.team() & clearance.mask == 0).map(|_| id),
            );
        }
    }
}

fn note_differences(
    [before, after]: [&Clearance; 2],
    realm: Option<RealmKey>,
    world: &World<'_>,
    noted: &mut Vec<NetId>,
) {
    if before.controlled != after.controlled {
        noted.extend(before.controlled.iter().chain(&after.controlled));
    }
    noted.extend(in_one(before.hidden_ids(), after.hidden_ids()));
    for target in in_one(before.viewer().hidden, after.viewer().hidden).take_while(|_| world.rules.has_guards) {
        world.source.lookups.visit_referrers(target, &mut |referrer| noted.extend(world.id_from(referrer, realm)));
    }
}
