//! The realm that the session is in, and how it is being shown.

use kenning_wire::block::observer;
use kenning_wire::catalog::Catalog;
use kenning_wire::codec::{Decoded, Reader, require};
use kenning_wire::motion::Lattice;

/// A realm, as its clients know it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RealmInfo {
    /// The server's name for it.
    pub id: u64,
    /// Its kind, as an index into the catalog's realm kinds.
    pub kind: Option<usize>,
    /// Whatever the application tagged it with, such as the map to load.
    pub tag: u64,
    /// 2 or 3.
    pub axes: u8,
    /// The width of a position on each axis.
    pub bits: u8,
    /// Its lowest corner. With two axes z is 0.
    pub min: [f64; 3],
    /// Its highest corner. With two axes z is 0.
    pub max: [f64; 3],
    /// The side of a cell.
    pub cell: f64,
    /// The distance between neighbouring positions.
    pub quantum: f64,
    /// By archetype.
    lattices: Vec<Lattice>,
}

impl RealmInfo {
    pub(super) fn read(reader: &mut Reader<'_>, catalog: &Catalog) -> Decoded<Option<Self>> {
        if reader.rest().first() == Some(&0) {
            return Ok(None);
        }
        let (axes, id) = (reader.axes()?, reader.var64()?);
        let kind = reader.index(catalog.realm_kinds.len() + 1, "the catalog has no such realm kind")?.checked_sub(1);
        let (tag, bits) = (reader.var64()?, reader.u8()?);
        require((8..=32).contains(&bits), "a realm's position width is not from 8 to 32")?;
        let (min, max, cell) = (reader.point(axes)?, reader.point(axes)?, reader.f64()?);
        let sides = (0..axes.into()).map(|axis: usize| max[axis] - min[axis]);
        require(sides.clone().all(|side| side > 0.0 && side.is_finite()), "a realm's bounds are empty or endless")?;
        require(cell > 0.0, "a realm's cell side is not above 0")?;
        let read_lattice = |_| {
            let step = reader.var32()?;
            require(step != 0 && u64::from(step) >> bits == 0, "a step is 0, or as long as the realm")?;
            Ok(Lattice::new(axes, bits, step))
        };
        let lattices = catalog.archetypes.iter().map(read_lattice).collect::<Decoded<_>>()?;
        let quantum = sides.fold(0.0, f64::max) / (1u64 << bits) as f64;
        Ok(Some(Self { id, kind, tag, axes, bits, min, max, cell, quantum, lattices }))
    }

    #[inline]
    pub(super) fn lattice(&self, archetype: usize) -> Lattice {
        self.lattices[archetype]
    }

    #[inline]
    pub(super) fn to_coordinates(&self, steps: [f64; 3], lattice: Lattice) -> [f64; 3] {
        std::array::from_fn(|axis| self.min[axis] + steps[axis] * f64::from(lattice.step) * self.quantum)
    }

    /// The same for a child, whose steps count from half the longest side below 0.
    pub(super) fn to_offset(&self, steps: [f64; 3], lattice: Lattice) -> [f64; 3] {
        let least = -self.quantum * (1u64 << (self.bits - 1)) as f64;
        let on_axis = |axis: usize| least + steps[axis] * f64::from(lattice.step) * self.quantum;
        std::array::from_fn(|axis| if axis < self.axes.into() { on_axis(axis) } else { 0.0 })
    }
}

/// What decides which entities a session holds by their position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Observer {
    /// Nothing is shown by position.
    #[default]
    Nothing,
    /// The whole realm.
    World,
    /// Whatever is within a radius.
    Sphere,
    /// Whatever lies in the client's footprint.
    ClientRegion,
    /// One that this client does not know.
    #[non_exhaustive]
    Other {
        /// The number that travelled.
        code: u8,
    },
}

/// What the server is showing a session.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// Its profile, as an index into the catalog's profiles.
    pub profile: Option<usize>,
    /// The profile's observer in this realm.
    pub observer: Observer,
    /// A Sphere's radius, or a ClientRegion's maximum edge.
    pub radius: f64,
    /// A Sphere's leave radius.
    pub leave_radius: f64,
    /// 0 for full detail, and more while a byte budget is thinning the view.
    pub detail: u8,
    /// The ticks from one frame to the next, when there is anything to say.
    pub every: u8,
}

impl View {
    pub(super) fn read(reader: &mut Reader<'_>, catalog: &Catalog) -> Decoded<Self> {
        let view = Self {
            profile: reader.index(catalog.profiles.len() + 1, "the catalog has no such profile")?.checked_sub(1),
            observer: match reader.u8()? {
                observer::NOTHING => Observer::Nothing,
                observer::WORLD => Observer::World,
                observer::SPHERE => Observer::Sphere,
                observer::REGION => Observer::ClientRegion,
                code => Observer::Other { code },
            },
            radius: reader.f64()?,
            leave_radius: reader.f64()?,
            detail: reader.u8()?,
            every: reader.u8()?,
        };
        require(view.every != 0, "a view has a cadence of 0")?;
        Ok(view)
    }
}
