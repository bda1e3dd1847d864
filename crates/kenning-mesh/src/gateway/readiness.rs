//! Which topics the mirror has all of, so that no view or group is called complete before it is.

use kenning_core::Topic;

use super::Gateway;
use crate::WorkerState;

const EVERYWHERE: [[f64; 3]; 2] = [[f64::MIN; 3], [f64::MAX; 3]];

impl Gateway {
    pub(super) fn update_readiness(&mut self) {
        self.clear_debts();
        self.forget_old_areas();
        let subscriptions = &mut self.subscriptions;
        let topics: Vec<Topic> =
            match [&mut subscriptions.has_lost_ground, &mut subscriptions.has_gained_ground].map(std::mem::take) {
                [true, _] => subscriptions.topics.keys().copied().collect(),
                [_, true] => subscriptions.unready.iter().copied().collect(),
                _ => return,
            };
        let mut changes = Vec::new();
        for topic in topics {
            let is_ready = self.is_ready(topic);
            let unready = &mut self.subscriptions.unready;
            if if is_ready { unready.remove(&topic) } else { unready.insert(topic) } {
                changes.push((topic, is_ready));
            }
        }
        self.engine.set_ready(&changes);
    }

    /// A subscription is cleared once its content has come, and so has all that was in transit from the worker then.
    /// What went to a silent worker is in that one's shards, which are not ready anyway.
    fn clear_debts(&mut self) {
        for from in 0..self.feeds.len() {
            while let Some((sequence, sent)) = self.feeds[from].debts.front() {
                let is_waived =
                    |to: usize| self.feeds.get(to).is_some_and(|it| it.is_silent) && !self.feeds[from].is_stale;
                if !self.are_adopted(from, sent, is_waived) {
                    break;
                }
                self.feeds[from].cleared = Some(*sequence);
                self.feeds[from].debts.pop_front();
                self.subscriptions.has_gained_ground = true;
            }
        }
    }

    /// Any worker may have an entity that it has yet to hand over, so a topic first waits for all that can be heard.
    /// From then on it depends only on those whose shards it touches.
    fn is_ready(&mut self, topic: Topic) -> bool {
        let Some(subscription) = self.subscriptions.topics.get_mut(&topic) else { return false };
        let since = Some(subscription.since);
        subscription.has_arrived |= self.feeds.iter().all(|feed| feed.is_silent || feed.cleared >= since);
        let is_behind = |feed: &super::Feed| !feed.is_healthy() || feed.cleared < since;
        let is_dark = |space| self.engine.spaces().has_fog(space) && !self.walls.are_whole(space);
        subscription.has_arrived
            && !matches!(topic, Topic::Space(space) if is_dark(space))
            && (0..).zip(&self.feeds).all(|(worker, feed)| !is_behind(feed) || !self.depends(topic, worker))
    }

    pub(super) fn depends(&self, topic: Topic, worker: u16) -> bool {
        let (space, extent) = match topic {
            _ if matches!(self.plan.state(worker), WorkerState::Joining | WorkerState::Left) => return false,
            Topic::Region(region) | Topic::Focus(region) => (region.space, self.engine.spaces().extent(region)),
            Topic::Space(space) | Topic::Counts(space) | Topic::Directory(space @ 1..) => (space, Some(EVERYWHERE)),
            _ => return true,
        };
        let (Some(extent), Some(territory)) = (extent, self.realms.territories.get(&space)) else { return true };
        let mut owners = territory.near(extent, self.layout().hysteresis).peekable();
        let old = self.realms.old_areas.iter().filter(|it| it.space == space);
        if owners.peek().is_some() {
            owners
                .chain(old.flat_map(|it| it.territory.near(extent, self.layout().hysteresis)))
                .any(|owner| owner == worker)
        } else {
            self.realms.is_listed_by(worker, space)
        }
    }
}
