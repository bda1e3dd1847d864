//! The entities of one archetype, and what the last frame did to them.

use kenning_wire::blend::Blend;
use kenning_wire::catalog::ArchetypeInfo;
use kenning_wire::codec::{Decoded, Reader};
use kenning_wire::declare::{Audience, PositionKind};
use kenning_wire::motion::TimedMotion;
use kenning_wire::pose::Facing;
use kenning_wire::update::Marks;
use kenning_wire::value::Reference;

use super::fields::Fields;
use super::items::ItemLog;
use super::shape::Shape;
use super::team::TeamFields;
use crate::drawing::PathKey;

/// Stands in a list, until the frame ends, for an entity that left after it was listed.
const STRUCK_OUT: u32 = u32::MAX;

/// The server's latest word on where an entity is.
pub struct Track {
    pub motion: TimedMotion,
    /// The count of the frame that brought it.
    pub changed_in: u64,
}

/// How a row was last listed.
#[derive(Clone, Copy)]
struct Listing {
    frame: u64,
    entered: bool,
    /// The low bits of the count of the frame in which it entered.
    generation: u16,
    index_in_list: u32,
    changed_fields: u64,
}

pub struct Rows {
    pub ids: Vec<u32>,
    /// Empty unless the archetype is referable.
    pub references: Vec<Reference>,
    /// Empty unless the archetype has a position.
    pub tracks: Vec<Track>,
    /// Empty until a row has had a parent.
    parents: Vec<Option<u32>>,
    /// The index of the facing field.
    pub facing: Option<(usize, Facing)>,
    /// Empty unless it moves or has a smooth field.
    pub paths: Vec<PathKey>,
    pub is_moving: bool,
    /// The index of each smooth field.
    pub smooth: Vec<(usize, Blend)>,
    pub marks: Marks,
    pub fields: Fields,
    pub team: TeamFields,
    /// With no rows, for each entity that comes to be owned to start from.
    pub owner_fields: Fields,
    pub items: ItemLog,
    /// For each row of a fluid archetype, the tick of its motion and of each smooth field, as far as datagrams know.
    stamps: Vec<u64>,
    listings: Vec<Listing>,
    pub entered: Vec<u32>,
    pub updated: Vec<u32>,
    pub left: Vec<u32>,
    has_struck_out: bool,
}

impl Rows {
    pub fn new(archetype: &ArchetypeInfo) -> Self {
        let smooth = archetype.fields.iter().enumerate().filter(|(_, field)| field.smooth);
        let shapes = &archetype.fields.iter().map(|field| Shape::new(&field.field_type)).collect();
        Self {
            ids: Vec::new(),
            references: Vec::new(),
            tracks: Vec::new(),
            parents: Vec::new(),
            facing: archetype.facing.and_then(|field| Some((field, Facing::of(&archetype.fields[field].field_type)?))),
            paths: Vec::new(),
            is_moving: archetype.position == PositionKind::Moving,
            smooth: smooth.filter_map(|(index, field)| Some((index, Blend::of(&field.field_type)?))).collect(),
            marks: Marks::new(&archetype.fields),
            fields: Fields::new(&archetype.fields, shapes, Audience::All, Some(Audience::Enter)),
            team: TeamFields::new(&archetype.fields, shapes),
            owner_fields: Fields::new(&archetype.fields, shapes, Audience::Owner, None),
            items: ItemLog::default(),
            stamps: Vec::new(),
            listings: Vec::new(),
            entered: Vec::new(),
            updated: Vec::new(),
            left: Vec::new(),
            has_struck_out: false,
        }
    }

    pub fn begin_frame(&mut self) {
        self.entered.clear();
        self.updated.clear();
        self.left.clear();
        self.items.begin_frame();
    }

    pub fn end_frame(&mut self) {
        self.items.end_frame();
        if std::mem::take(&mut self.has_struck_out) {
            self.entered.retain(|&id| id != STRUCK_OUT);
            self.updated.retain(|&id| id != STRUCK_OUT);
        }
    }

    pub fn clear(&mut self) {
        if !self.ids.is_empty() {
            self.ids.clear();
            self.references.clear();
            self.tracks.clear();
            self.parents.clear();
            self.paths.clear();
            self.fields.clear();
            self.team.clear();
            self.stamps.clear();
            self.listings.clear();
        }
    }

    /// Completes a row whose reference and track, if it has them, have been pushed.
    pub fn push(&mut self, id: u32, (frame, tick): (u64, u64), reader: &mut Reader<'_>) -> Decoded<()> {
        self.fields.read_all(self.ids.len(), reader)?;
        self.ids.push(id);
        if !self.parents.is_empty() {
            self.parents.push(None);
        }
        self.team.push();
        self.stamps.resize(self.ids.len() * self.stamps_in_a_row(), tick);
        self.listings.push(Listing {
            frame,
            entered: true,
            generation: frame as u16,
            index_in_list: self.entered.len() as u32,
            changed_fields: !self.team.all,
        });
        self.entered.push(id);
        Ok(())
    }

    fn stamps_in_a_row(&self) -> usize {
        if self.is_moving || !self.smooth.is_empty() { 1 + self.smooth.len() } else { 0 }
    }

    #[inline]
    pub fn stamps(&mut self, row: usize) -> &mut [u64] {
        let count = self.stamps_in_a_row();
        &mut self.stamps[row * count..][..count]
    }

    pub fn mark_updated(&mut self, row: usize, changed_fields: u64, frame: u64) {
        let listing = &mut self.listings[row];
        if listing.frame == frame {
            listing.changed_fields |= changed_fields;
        } else {
            let index_in_list = self.updated.len() as u32;
            *listing = Listing { frame, entered: false, index_in_list, changed_fields, ..*listing };
            self.updated.push(self.ids[row]);
        }
    }

    pub fn changed_fields(&self, row: usize, frame: u64) -> u64 {
        self.listings.get(row).filter(|listing| listing.frame == frame).map_or(0, |listing| listing.changed_fields)
    }

    pub fn has_entered(&self, row: usize, frame: u64) -> bool {
        self.listings[row].entered && self.listings[row].frame == frame
    }

    pub fn generation(&self, row: usize) -> u16 {
        self.listings[row].generation
    }

    #[inline]
    pub fn parent(&self, row: usize) -> Option<u32> {
        *self.parents.get(row)?
    }

    pub fn set_parent(&mut self, row: usize, parent: Option<u32>) {
        self.parents.resize(self.ids.len(), None);
        self.parents[row] = parent;
    }

    pub fn swap_remove(&mut self, row: usize, frame: u64) {
        let (id, listing) = (self.ids.swap_remove(row), self.listings.swap_remove(row));
        if !self.references.is_empty() {
            self.references.swap_remove(row);
        }
        if !self.tracks.is_empty() {
            self.tracks.swap_remove(row);
        }
        if !self.parents.is_empty() {
            self.parents.swap_remove(row);
        }
        if !self.paths.is_empty() {
            self.paths.swap_remove(row);
        }
        self.fields.swap_remove(row);
        self.team.swap_remove(row);
        let (count, last) = (self.stamps_in_a_row(), self.ids.len());
        self.stamps.copy_within(last * count.., row * count);
        self.stamps.truncate(last * count);
        let is_listed = listing.frame == frame;
        if is_listed {
            let list = if listing.entered { &mut self.entered } else { &mut self.updated };
            list[listing.index_in_list as usize] = STRUCK_OUT;
            self.has_struck_out = true;
        }
        // The application never saw one that came and went within a frame.
        if !(is_listed && listing.entered) {
            self.left.push(id);
        }
    }
}
