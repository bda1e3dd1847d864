//! Encoding derived values allocates nothing. It has a program to itself, since the allocator counts every thread.

use std::alloc::System;
use std::collections::BTreeMap;

use kenning::FieldValue;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[derive(Clone, FieldValue)]
enum Wear {
    Worn,
}

#[derive(Clone, FieldValue)]
struct Slot {
    name: String,
    wear: Option<Wear>,
    corners: [[f32; 2]; 5],
}

#[test]
fn structs_options_arrays_lists_and_sorted_maps_encode_in_place() {
    let slot = Slot { name: "axe".into(), wear: Some(Wear::Worn), corners: [[1.0; 2]; 5] };
    let bags = BTreeMap::from([(-1, vec![slot; 3]), (300i16, vec![])]);
    let (field_type, mut out) = (BTreeMap::<i16, Vec<Slot>>::field_type(), Vec::with_capacity(1000));
    // The test runner's own thread may allocate during one try, and not during all.
    let allocations = (0..5).map(|_| {
        out.clear();
        let region = Region::new(ALLOCATOR);
        bags.encode(&field_type, &mut out).unwrap();
        region.change().allocations
    });
    assert_eq!((allocations.min(), out.len()), (Some(0), 1 + 2 * 3 + 3 * (4 + 2 + 40)));
}
