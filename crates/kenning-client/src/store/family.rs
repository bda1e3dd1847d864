//! Who is attached to whom. A frame may pass through any state, so the forest is brought up to date at its end.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use kenning_wire::codec::{Decoded, require};
use kenning_wire::pose::MAX_DEPTH;

const TOO_DEEP: &str = "an entity has over 8 ancestors, or is its own";

/// An id that has a parent or a child.
#[derive(Clone, Copy, Default)]
struct Node {
    parent: Option<u32>,
    previous: Option<u32>,
    next: Option<u32>,
    first_child: Option<u32>,
    /// How many of its children have each height, so that its own is known without a look at them.
    heights: [u32; MAX_DEPTH],
}

impl Node {
    /// The generations below it.
    fn height(&self) -> usize {
        self.heights.iter().rposition(|&count| count != 0).map_or(0, |tallest| tallest + 1)
    }
}

pub struct Family {
    /// As of the end of the last frame.
    nodes: HashMap<u32, Node, FixedState>,
    /// The ids that this frame has given a parent record, or that have left while they had a node.
    touched: Vec<u32>,
    /// Those whose parent the last frame changed, rising.
    changed: Vec<u32>,
}

impl Family {
    pub fn new(seed: u64) -> Self {
        Self { nodes: HashMap::with_hasher(FixedState::with_seed(seed)), touched: Vec::new(), changed: Vec::new() }
    }

    pub fn begin_frame(&mut self) {
        self.changed.clear();
    }

    pub fn clear(&mut self) {
        self.nodes.clear();
    }

    pub fn touch(&mut self, id: u32) {
        self.touched.push(id);
    }

    #[inline]
    pub fn leave(&mut self, id: u32) {
        if !self.nodes.is_empty() && self.nodes.contains_key(&id) {
            self.touch(id);
        }
    }

    pub fn is_touched(&self) -> bool {
        !self.touched.is_empty()
    }

    pub fn changed(&self) -> &[u32] {
        &self.changed
    }

    pub fn children(&self, id: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(self.nodes.get(&id).and_then(|node| node.first_child), |child| self.nodes[child].next)
    }

    /// Ends a frame, in a few steps for each id that it touched. `find` gives the parent of an id that is held and has a
    /// position, and whether it has just entered.
    pub fn settle(&mut self, find: impl Fn(u32) -> Option<(Option<u32>, bool)>) -> Decoded<()> {
        let mut touched = std::mem::take(&mut self.touched);
        touched.sort_unstable();
        touched.dedup();
        // With all the old links cut first, each forest on the way is part of the last, and sound if that is.
        for &id in &touched {
            let old = self.unlink(id);
            if find(id).is_some_and(|(new, is_new)| new != old.filter(|_| !is_new)) {
                self.changed.push(id);
            }
        }
        const NO_PARENT: &str = "a parent is not held, or has no position";
        for id in touched.drain(..) {
            match find(id) {
                Some((Some(parent), _)) => {
                    require(find(parent).is_some(), NO_PARENT)?;
                    self.link(id, parent)?;
                }
                Some((None, _)) => {}
                None => require(!self.nodes.contains_key(&id), NO_PARENT)?,
            }
        }
        self.touched = touched;
        Ok(())
    }

    fn node(&mut self, id: u32) -> &mut Node {
        self.nodes.entry(id).or_default()
    }

    /// Gives the parent that it had.
    fn unlink(&mut self, id: u32) -> Option<u32> {
        let node = *self.nodes.get(&id)?;
        let parent = node.parent?;
        match node.previous {
            Some(previous) => self.node(previous).next = node.next,
            None => self.node(parent).first_child = node.next,
        }
        node.next.into_iter().for_each(|next| self.node(next).previous = node.previous);
        self.node(id).parent = None;
        self.recount(parent, Some(node.height()), None);
        for id in [id, parent] {
            if let Node { parent: None, first_child: None, .. } = self.nodes[&id] {
                self.nodes.remove(&id);
            }
        }
        Some(parent)
    }

    fn link(&mut self, id: u32, parent: u32) -> Decoded<()> {
        let height = self.node(id).height();
        let ancestors = std::iter::successors(Some(parent), |ancestor| self.nodes.get(ancestor)?.parent);
        for (passed, ancestor) in ancestors.enumerate() {
            require(ancestor != id && height + passed < MAX_DEPTH, TOO_DEEP)?;
        }
        let next = self.node(parent).first_child.replace(id);
        next.into_iter().for_each(|next| self.node(next).previous = Some(id));
        let node = self.node(id);
        (node.parent, node.previous, node.next) = (Some(parent), None, next);
        self.recount(parent, None, Some(height));
        Ok(())
    }

    /// Tells a node, and those above it, that a child's height has changed. `None` is for no child.
    fn recount(&mut self, id: u32, old: Option<usize>, new: Option<usize>) {
        let node = self.node(id);
        let before = node.height();
        old.into_iter().for_each(|height| node.heights[height] -= 1);
        new.into_iter().for_each(|height| node.heights[height] += 1);
        let after = node.height();
        if let Some(parent) = node.parent.filter(|_| after != before) {
            self.recount(parent, Some(before), Some(after));
        }
    }
}
