//! A realm, cut in two and in two again until each worker has a rectangle.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::layout::{Area, MOST_WORKERS};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Border {
    pub axis: u8,
    /// In metres.
    pub at: f64,
    /// Which way it last moved, or 0 if it is at rest.
    pub direction: i8,
    /// How often its step has been halved.
    pub halvings: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Node {
    Worker(u16),
    /// Its lower side follows it, and then its higher.
    Border(Border),
}

/// It has no node until there is a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tree {
    bounds: Area,
    pub nodes: Vec<Node>,
}

impl Border {
    fn new(axis: usize, at: f64) -> Self {
        Self { axis: axis as u8, at, direction: 0, halvings: 0 }
    }

    fn cut(&self, area @ [min, max]: Area) -> [Area; 2] {
        let (axis, mut sides) = (usize::from(self.axis), [area; 2]);
        (sides[0][1][axis], sides[1][0][axis]) =
            (self.at.clamp(min[axis], max[axis]), self.at.clamp(min[axis], max[axis]));
        sides
    }
}

impl Tree {
    /// With equal areas.
    pub fn even(bounds: Area, workers: &[u16]) -> Self {
        fn share(area @ [min, max]: Area, workers: &[u16], nodes: &mut Vec<Node>) {
            let (low, high @ [_, ..]) = workers.split_at(workers.len() / 2) else { return };
            if low.is_empty() {
                return nodes.push(Node::Worker(high[0]));
            }
            let axis = usize::from(max[1] - min[1] > max[0] - min[0]);
            let border =
                Border::new(axis, min[axis] + (max[axis] - min[axis]) * low.len() as f64 / workers.len() as f64);
            nodes.push(Node::Border(border));
            border.cut(area).into_iter().zip([low, high]).for_each(|(area, workers)| share(area, workers, nodes));
        }
        let mut nodes = Vec::new();
        share(bounds, workers, &mut nodes);
        Self { bounds, nodes }
    }

    pub fn bounds(&self) -> Area {
        self.bounds
    }

    pub fn is_sound(&self) -> bool {
        let is_sound = |node: &Node| !matches!(node, Node::Border(it) if it.axis > 1 || !it.at.is_finite());
        (0..2).all(|axis| self.bounds[0][axis] < self.bounds[1][axis])
            && self.nodes.len() < 2 * MOST_WORKERS
            && self.nodes.iter().all(is_sound)
            && (self.nodes.is_empty() || self.end_of(0) == Some(self.nodes.len()))
    }

    /// Where the nodes below one end.
    fn end_of(&self, first: usize) -> Option<usize> {
        let mut open = 1;
        let closes = |node: &Node| {
            open += if matches!(node, Node::Border(_)) { 1 } else { -1 };
            open == 0
        };
        Some(first + self.nodes[first..].iter().position(closes)? + 1)
    }

    /// The nodes on each side of a border.
    pub fn sides(&self, border: usize) -> [Range<usize>; 2] {
        let middle = self.end_of(border + 1).expect("the tree is sound");
        [border + 1..middle, middle..self.end_of(middle).expect("the tree is sound")]
    }

    pub fn workers_in(&self, nodes: Range<usize>) -> impl Iterator<Item = u16> {
        self.nodes[nodes].iter().filter_map(|node| if let &Node::Worker(it) = node { Some(it) } else { None })
    }

    pub fn workers(&self) -> impl Iterator<Item = u16> {
        self.workers_in(0..self.nodes.len())
    }

    /// It leaves out those that are empty.
    pub fn areas(&self) -> Vec<(u16, Area)> {
        let (mut areas, mut pending) = (Vec::new(), vec![self.bounds]);
        for node in &self.nodes {
            match (*node, pending.pop().expect("the tree is sound")) {
                (Node::Border(border), area) => pending.extend(border.cut(area).into_iter().rev()),
                (Node::Worker(it), [min, max]) => {
                    areas.extend((min[0] < max[0] && min[1] < max[1]).then_some((it, [min, max])))
                }
            }
        }
        areas
    }

    /// Gives a new worker an empty area beside another's, which can then grow along `axis`.
    pub fn insert(&mut self, worker: u16, beside: u16, axis: usize) {
        let Some(place) = self.nodes.iter().position(|&it| it == Node::Worker(beside)) else { return };
        let border = Node::Border(Border::new(axis, self.bounds[1][axis]));
        self.nodes.splice(place..=place, [border, Node::Worker(beside), Node::Worker(worker)]);
    }

    /// Its area goes to the other side of its border, or to `heir` if it had all.
    pub fn remove(&mut self, worker: u16, heir: u16) {
        let Some(place) = self.nodes.iter().position(|&it| it == Node::Worker(worker)) else { return };
        let is_its =
            |&it: &usize| matches!(self.nodes[it], Node::Border(_)) && self.sides(it).contains(&(place..place + 1));
        match (0..place).find(is_its) {
            Some(border) => [place, border].into_iter().for_each(|it| _ = self.nodes.remove(it)),
            None => self.nodes[place] = Node::Worker(heir),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_areas_always_tile_the_realm() {
        let mut tree = Tree::even([[0.0; 2], [90.0, 50.0]], &[0, 1, 2]);
        let sizes = |tree: &Tree| -> Vec<_> {
            tree.areas().iter().map(|(it, [min, max])| (*it, (max[0] - min[0]) * (max[1] - min[1]))).collect()
        };
        assert_eq!(sizes(&tree), [(0, 1500.0), (1, 1500.0), (2, 1500.0)]);
        tree.insert(3, 1, 1);
        tree.remove(0, 1);
        assert_eq!((sizes(&tree), tree.workers().count()), (vec![(1, 3000.0), (2, 1500.0)], 3));
        [1, 3, 2].into_iter().for_each(|worker| tree.remove(worker, 7));
        assert!(tree.is_sound() && sizes(&tree) == [(7, 4500.0)]);
    }
}
