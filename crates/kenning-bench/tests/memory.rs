//! What the engine asks of the heap. The counts are the whole process's, so there is one test.

use kenning_bench::growth::{self, Heap};
use kenning_bench::{SCENES, Scene, race};

#[global_allocator]
static HEAP: &Heap = &stats_alloc::INSTRUMENTED_SYSTEM;

#[test]
fn memory_is_bounded_and_a_steady_tick_allocates_nothing() {
    let small = |scene| Scene { entities: 500, sessions: 10, side: 600.0, ..scene };
    for scene in SCENES.map(small) {
        let figures = race(scene, 1).unwrap_or_else(|failure| panic!("{}: {failure}", scene.name));
        assert!(figures.bytes_per_session_s > 0.0, "{} sent nothing", scene.name);
    }
    assert_eq!(growth::steady_allocations(HEAP, small(SCENES[0])).unwrap(), 0);
    assert_eq!(kenning_bench::mesh::publisher_allocations(HEAP), 0);

    let [few, many] = [10, 200].map(|held| growth::memory_per_session(HEAP, held).unwrap());
    assert!(few < 2048.0 && many < 2048.0, "a session takes {few} bytes, or {many} when it holds more");
    assert_eq!(growth::memory_kept_by_closed_realms(HEAP, 1000).unwrap(), 0.0);
}
