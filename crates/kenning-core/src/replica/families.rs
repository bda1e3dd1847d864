//! Which replicas are attached to which, now and at any tick of the log.
//!
//! A child has no visibility position, and is in no cell: its root stands for it. So a root's moves cost its descendants nothing.
//! What a replica has in place of that position names its parent, which gives the log its earlier parents too.
//!
//! Invariant: `links` has each parent and child that the log can show, and `parents` has a bit for each of those parents.

use std::collections::{BTreeMap, VecDeque};

use super::{History, Presence, Replicas, flag};
use crate::base::geometry::{Fine, NOWHERE};
use crate::base::{Entity, GroupKey, NetId, Tick, Visibility};
use crate::schema::rules::Rules;

/// What a child has for a visibility position.
pub(super) fn place_on(parent: NetId) -> Fine {
    [NOWHERE[0], parent.0 as i32, 0]
}

#[inline(always)]
pub(super) fn parent_in(at: Fine) -> Option<NetId> {
    (at[0] < 0).then_some(NetId(at[1] as u32))
}

struct Link {
    /// The parent's and the child's, which outlast their entities.
    handles: [Entity; 2],
    ended: Option<Tick>,
}

#[derive(Default)]
pub(super) struct Families {
    /// By parent and child.
    links: BTreeMap<(NetId, NetId), Link>,
    ended: VecDeque<(Tick, (NetId, NetId))>,
    parents: Vec<u64>,
    /// Whether any of them, since there last were none, is of an archetype that has keys.
    pub has_keys: bool,
}

impl Families {
    pub fn link(&mut self, pair @ (parent, _): (NetId, NetId), handles: [Entity; 2], has_keys: bool) {
        self.links.insert(pair, Link { handles, ended: None });
        self.parents.resize(self.parents.len().max(parent.index() / 64 + 1), 0);
        self.parents[parent.index() / 64] |= 1 << (parent.index() % 64);
        self.has_keys |= has_keys;
    }

    pub fn unlink(&mut self, pair: (NetId, NetId), tick: Tick) {
        self.links.entry(pair).and_modify(|link| link.ended = Some(tick));
        self.ended.push_back((tick, pair));
    }

    /// Forgets the links that ended up to `floor`.
    pub fn forget_up_to(&mut self, floor: Tick) {
        while let Some((tick, pair @ (parent, _))) = self.ended.pop_front_if(|(tick, _)| *tick <= floor) {
            if self.links.get(&pair).is_some_and(|link| link.ended == Some(tick)) {
                self.links.remove(&pair);
                let is_childless = self.children(parent).next().is_none();
                self.parents[parent.index() / 64] &= !(u64::from(is_childless) << (parent.index() % 64));
                self.has_keys &= !self.links.is_empty();
            }
        }
    }

    fn children(&self, parent: NetId) -> impl Iterator<Item = (NetId, &Link)> {
        self.links.range((parent, NetId(0))..=(parent, NetId::NONE)).map(|(&(_, child), link)| (child, link))
    }
}

/// The root that stands for an entity, at one tick.
#[derive(Clone, Copy)]
pub(crate) struct Root<'a> {
    pub presence: Presence<'a>,
    /// Whether all who hold it by geometry hold the entity too, unless they hide some of the line by name. The entity's
    /// updates can then be copied and thinned out as the root's are.
    pub carries: bool,
    /// Some of the masks that see the whole line: all of them, unless two of it have different tags.
    pub visibility: Visibility,
}

impl Replicas {
    /// Whether the log can show any replica with a parent.
    #[inline(always)]
    pub fn has_families(&self) -> bool {
        !self.families.links.is_empty()
    }

    /// Whether any parent or child may be a member of a group.
    pub fn has_keyed_families(&self) -> bool {
        self.families.has_keys
    }

    /// Whether the log may show an entity with a child.
    #[inline]
    pub fn may_be_parent(&self, id: NetId) -> bool {
        self.families.parents.get(id.index() / 64).is_some_and(|word| word >> (id.index() % 64) & 1 != 0)
    }

    /// Whether it may have had a parent or a child, at any tick from `since` on.
    #[inline]
    pub fn may_be_related(&self, id: NetId, since: Tick) -> bool {
        self.has_families()
            && id.is_positioned()
            && (self.may_be_parent(id)
                || self.get(id).parent().is_some()
                || self.history(id).last_reparenting(since).is_some())
    }

    /// An entity at a tick, its parent then, and so on up to its root.
    #[inline]
    pub fn line<'a>(&'a self, presence: Presence<'a>, tick: Tick) -> impl Iterator<Item = Presence<'a>> {
        std::iter::successors(Some(presence), move |it| self.presence_at(it.parent()?, tick))
    }

    pub fn root<'a>(&'a self, presence: Presence<'a>, tick: Tick, rules: &Rules) -> Root<'a> {
        let (line, root) = (|| self.line(presence, tick), self.line(presence, tick).last().unwrap_or(presence));
        let goes_with_root =
            |it: Presence<'_>| rules.archetype(it.archetype).goes_with(rules.archetype(root.archetype));
        Root {
            presence: root,
            carries: line().filter(|it| it.id != root.id).all(goes_with_root),
            visibility: Visibility::of_all(line().map(|it| it.visibility())),
        }
    }

    /// The ids of an entity and its ancestors, as they are now or were when it died.
    #[inline]
    pub fn line_now(&self, id: NetId) -> impl Iterator<Item = NetId> {
        let parent = |&id: &NetId| self.get(id).parent().filter(|_| self.now(id).is_some());
        std::iter::successors(Some(id), parent)
    }

    pub fn root_now(&self, id: NetId) -> NetId {
        self.line_now(id).last().unwrap_or(id)
    }

    /// Whether it has had the same ancestors since a tick.
    pub fn has_kept_its_line(&self, id: NetId, since: Tick) -> bool {
        self.line_now(id).all(|id| self.history(id).last_reparenting(since).is_none())
    }

    /// Its children at a tick, each with its own handle after its parent's.
    pub fn children(&self, id: NetId, tick: Tick) -> impl Iterator<Item = (Presence<'_>, [Entity; 2])> {
        let children = self
            .families
            .children(id)
            .filter_map(move |(child, link)| Some((self.presence_at(child, tick)?, link.handles)));
        children.filter(move |(child, _)| child.parent() == Some(id))
    }

    /// Visits its descendants at a tick, each after its parent. `visit` says whether to go on to that one's own.
    pub fn visit_descendants<'a>(&'a self, id: NetId, tick: Tick, visit: &mut impl FnMut(Presence<'a>) -> bool) {
        if self.may_be_parent(id) {
            for (child, _) in self.children(id, tick) {
                visit(child).then(|| self.visit_descendants(child.id, tick, visit));
            }
        }
    }

    /// Adds the ids of its descendants at a tick.
    pub fn add_descendants(&self, id: NetId, tick: Tick, ids: &mut Vec<NetId>) {
        self.visit_descendants(id, tick, &mut |it| {
            ids.push(it.id);
            true
        });
    }

    /// Adds those that have changed after tick `since`, and had this root just before or after.
    pub fn add_changed_descendants(&self, root: NetId, since: Tick, ids: &mut Vec<NetId>) {
        for all in since.after_until(self.tick()).map(|tick| &self.log.page(tick).children) {
            let from = &all[all.partition_point(|&(other, _)| other < root)..];
            ids.extend(from.iter().take_while(|&&(other, _)| other == root).map(|&(_, id)| id));
        }
    }

    /// Whether any change after tick `since` is of a child whose record is not among the sorted changes.
    pub fn has_unsorted_children(&self, since: Tick) -> bool {
        self.has_families()
            && since.max(self.floor()).after_until(self.tick()).any(|it| self.log.page(it).has_unsorted_children)
    }

    /// Its history for the records of one session, which reach back to tick `since`.
    #[inline(always)]
    pub fn history_as_seen(&self, id: NetId, mask: u32, since: Tick) -> History<'_> {
        match self.history(id) {
            history if self.has_families() && self.had_hidden_ancestor(id, mask, since) => history.veiled(),
            history if !history.seen_since(since).admits(mask) => history,
            history => history.unveiled(),
        }
    }

    #[inline(never)]
    fn had_hidden_ancestor(&self, id: NetId, mask: u32, since: Tick) -> bool {
        self.line_now(id).skip(1).any(|id| !self.history(id).seen_since(since).admits(mask))
    }

    /// Files the children that have changed in this tick under their roots. They include those that have ceased to be.
    pub(super) fn file_children(&mut self, ids: &[NetId], rules: &Rules) {
        let (tick, mut filed) = (self.tick(), std::mem::take(&mut self.log.current().children));
        let mut has_unsorted = false;
        for &id in ids {
            let roots = [tick - 1, tick].map(|tick| Some(self.root(self.presence_at(id, tick)?, tick, rules)));
            filed.extend(roots.iter().flatten().map(|root| (root.presence.id, id)));
            has_unsorted |= roots[1].is_some_and(|root| !root.carries) || !self.has_kept_its_line(id, tick - 1);
        }
        filed.sort_unstable();
        filed.dedup();
        (self.log.current().children, self.log.current().has_unsorted_children) = (filed, has_unsorted);
    }

    /// Adds every key in a family with its root, if any of it has changed in this tick: a group that holds one holds all.
    pub(super) fn add_family_keys(&self, keyed: &mut Vec<(GroupKey, NetId)>, rules: &Rules) {
        let mut roots: Vec<_> = self.log.page(self.tick()).children.iter().map(|&(root, _)| root).collect();
        self.for_each_changed(|history| {
            let net = || history.net_change(self.tick() - 1);
            let is_news = self.may_be_parent(history.id) && (net().fields != 0 || net().flags & !flag::BORN != 0);
            roots.extend(is_news.then(|| self.root_now(history.id)));
        });
        roots.sort_unstable();
        roots.dedup();
        for root in roots.into_iter().filter_map(|root| self.now(root)) {
            let mut add = |it: Presence<'_>| {
                keyed.extend(it.groups(rules).map(|(group, _)| (group, root.id)));
                true
            };
            add(root);
            self.visit_descendants(root.id, self.tick(), &mut add);
        }
    }
}
