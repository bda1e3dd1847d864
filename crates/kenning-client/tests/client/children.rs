//! What the golden streams cannot say of attachments.

use fastrand::Rng;
use kenning_client::{ClientConfig, ClientEvent, EntityRef, Prediction};

use crate::assemble::*;
use crate::harbour::*;
use crate::harness::Harness;

fn at_sea(config: ClientConfig, blocks: Bytes) -> Harness {
    let mut harness = Harness::greeting(config);
    harness.message(welcome().body());
    harness.message(reset(COMPLETE, 1, 1, b![sea(), blocks]));
    harness
}

fn children(entity: EntityRef<'_>) -> Vec<u32> {
    let mut ids: Vec<_> = entity.children().map(EntityRef::id).collect();
    ids.sort();
    ids
}

#[track_caller]
fn assert_near(point: Option<[f64; 3]>, expected: [f64; 3]) {
    assert!(point.unwrap().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{point:?} is not {expected:?}");
}

#[test]
fn a_frame_says_whose_parent_it_changed() {
    let mut game = at_sea(ClientConfig::default(), b![chain(1..=3), lamp(4, [0, 0])]);
    assert_eq!(game.client.store().reparented(), [2, 3]);
    game.frame(b![[(2, Some(1)), (3, None), (4, Some(1))].map(|(id, parent)| hands(id, parent, 0, spot([0, 0])))]);
    let entity = |id| game.client.store().entity(id).unwrap();
    assert_eq!([1, 2, 3, 4].map(|id| entity(id).parent_changed()), [false, false, true, true]);
    assert_eq!((children(entity(1)), children(entity(2))), (vec![2, 4], vec![]));
    assert_eq!((entity(3).offset(0.0), entity(3).drawn_offset(0.0)), (None, None));
    game.frame(leaves([4]));
    assert_eq!(game.client.store().reparented(), []);
}

#[test]
fn the_drawn_offset_agrees_with_the_drawn_position_on_a_trail_and_after_it() {
    let blocks = b![ship(1, sails([100, 50], [1, 0]), NORTH), sailor(2, stands([90, 50]))];
    let mut game = at_sea(ClientConfig::default(), blocks);
    game.frame(hands(2, Some(1), 0, walks(off([0, 9]), [1, 0])));
    let sailor = game.client.store().entity(2).unwrap();
    for (tick, offset) in [(101.0, [0.0, 10.0, 0.0]), (101.5, [0.0, 9.5, 0.0]), (104.0, [2.0, 9.0, 0.0])] {
        assert_near(sailor.drawn_offset(tick), offset);
        assert_near(sailor.drawn_position(tick), sailor.parent().unwrap().drawn_pose(tick).unwrap().place(offset));
    }
}

#[test]
fn a_client_with_no_history_draws_children_at_the_newest_word() {
    let mut game =
        at_sea(ClientConfig::default().without_history(), b![ship(1, sails([9, 9], [1, 0]), NORTH), lamp(2, [0, 0])]);
    game.frame(hands(2, Some(1), 0, spot(off([2, 0]))));
    assert_near(game.client.store().entity(2).unwrap().drawn_position(101.5), [9.5, 11.0, 0.0]);
}

#[test]
fn a_predicted_passenger_is_drawn_from_its_drawn_parent() {
    let owned = tagged(6, b![0, 0, 0, 1, 9, SAILOR, 3, 6, f32s([100.0, 53.0]), 1, 2, f32s([3.0, 0.0]), 1, 0]);
    let mut game = at_sea(ClientConfig::default(), b![ship(1, sails([100, 50], [1, 0]), NORTH), owned]);
    let mut prediction = Prediction::new(|at: &[f64; 3]| *at);
    prediction.update(&game.client, game.now, |owned| owned.offset(), |_, _| {});
    assert_eq!(prediction.parent(), Some(1));
    assert_near(prediction.drawn_in_realm(game.client.store(), 102.5), [101.5, 53.0, 0.0]);
    game.frame(leaves([1]));
    assert_eq!(prediction.drawn_in_realm(game.client.store(), 102.5), None);
}

/// By id: whether it is held, and its parent.
type Forest = [Option<Option<usize>>; 14];

fn is_sound(forest: &Forest) -> bool {
    let reaches_root = |id| (0..9).try_fold(id, |id: usize, _| forest[id].ok_or(false)?.ok_or(true)) == Err(true);
    (0..forest.len()).all(|id| forest[id].is_none() || reaches_root(id))
}

#[test]
fn a_random_frame_is_refused_exactly_when_it_leaves_no_forest() {
    let (mut rng, mut outcomes) = (Rng::with_seed(1), [0; 2]);
    for _ in 0..400 {
        let mut game = at_sea(ClientConfig::default(), b![chain(0..=6), chain(7..=13)]);
        let mut forest: Forest = std::array::from_fn(|id| Some((id % 7 != 0).then(|| id - 1)));
        while is_sound(&forest) {
            let (mut next, mut blocks, mut entered) = (forest, Vec::new(), Vec::new());
            for _ in 0..rng.u8(1..5) {
                let (id, parent) = (rng.usize(..next.len()), rng.bool().then(|| rng.usize(..next.len())));
                let (held, block) = match next[id] {
                    None => (Some(None), lamp(id as u64, [0, 0])),
                    Some(_) if rng.u8(..4) == 0 => (None, leaves([id as u64])),
                    Some(_) if entered.contains(&id) => (Some(Some(0)), aboard(id as u64, 0)),
                    Some(_) => (Some(parent), hands(id as u64, parent.map(|it| it as u64), 0, spot([0, 0]))),
                };
                entered.extend(next[id].is_none().then_some(id));
                next[id] = held;
                blocks.extend(block);
            }
            if !is_sound(&next) && rng.u8(..20) != 0 {
                continue;
            }
            forest = next;
            let is_taken = matches!(game.frame(blocks)[..], [ClientEvent::Frame(_)]);
            assert_eq!(is_taken, is_sound(&forest), "{forest:?}");
            outcomes[usize::from(is_taken)] += 1;
            for entity in game.client.store().entities() {
                let expected = (0..).zip(forest).filter(|(_, it)| *it == Some(Some(entity.id() as usize)));
                assert_eq!(children(entity), expected.map(|(id, _)| id).collect::<Vec<u32>>());
            }
        }
    }
    assert!(outcomes[0] == 400 && outcomes[1] > 4000, "{outcomes:?}");
}
