//! The region publisher, against a model that keeps what each gateway has.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kenning_mesh::publisher::{Extent, Mask, Notice, Publisher, Region, Topic, Wide};

const SLOTS: [u8; 6] = [0, 1, 63, 64, 69, 255];

fn region(space: u64, x: i32) -> Region {
    Region { space, at: [x, 0, 0] }
}

fn extent(region: Region) -> Option<Extent> {
    let west = f64::from(region.at[0]) * 100.0;
    Some([[west, 0.0, 0.0], [west + 100.0, 100.0, 0.0]])
}

/// Each batch's recipients, with its notices.
fn flush(publisher: &mut Publisher) -> Vec<(Mask, Vec<Notice>)> {
    let mut notices = Vec::new();
    let batches = publisher.flush(extent, |notice, out| {
        out.extend((notices.len() as u32).to_le_bytes());
        notices.push(notice);
    });
    let read = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&it| notices[u32::from_le_bytes(it) as usize]).collect();
    batches.iter().map(|batch| (batch.recipients, read(&batch.bytes))).collect()
}

struct Item {
    id: u64,
    topics: Vec<Topic>,
    wide: Option<Wide>,
}

impl Item {
    fn random(id: u64, rng: &mut Rng) -> Self {
        let home = region(rng.u64(1..3), rng.i32(0..4));
        let point = [f64::from(home.at[0]) * 100.0 + 50.0, 50.0, 0.0];
        let mut topics = vec![Topic::Region(home)];
        topics.extend(rng.bool().then(|| Topic::Group(0, rng.u64(..3))));
        Self { id, topics, wide: (rng.u8(..5) == 0).then_some(Wide { space: home.space, point, radius: 80.0 }) }
    }

    fn is_in(&self, topic: &Topic) -> bool {
        match (*topic, self.topics[0]) {
            (Topic::Entity(id), _) => id == self.id,
            (Topic::Focus(focus), Topic::Region(home)) => {
                self.wide.is_some() && focus.space == home.space && focus.at[0].abs_diff(home.at[0]) <= 1
            }
            _ => self.topics.contains(topic),
        }
    }
}

#[test]
fn each_gateway_is_told_of_just_what_it_wants() {
    for seed in 0..40 {
        let (mut rng, mut publisher, mut last_id) = (Rng::with_seed(seed), Publisher::default(), 0);
        let mut items = BTreeMap::<u32, Item>::new();
        let (mut wanted, mut held) = (BTreeMap::<u8, BTreeSet<Topic>>::new(), BTreeMap::<u8, BTreeSet<u64>>::new());
        for _ in 0..60 {
            let mut changed = BTreeSet::new();
            for _ in 0..rng.usize(..12) {
                let (index, slot, place) =
                    (rng.u32(..12), rng.choice(SLOTS).unwrap(), region(rng.u64(1..3), rng.i32(0..4)));
                let id = rng.u64(last_id.max(8) - 8..last_id + 3);
                let topics =
                    [Topic::Region(place), Topic::Focus(place), Topic::Group(0, rng.u64(..3)), Topic::Entity(id)];
                let topic = rng.choice(topics).unwrap();
                match rng.u8(..20) {
                    0 => {
                        publisher.remove_gateway(slot);
                        _ = (wanted.remove(&slot), held.remove(&slot));
                    }
                    1 | 2 => {
                        publisher.remove(index);
                        items.remove(&index);
                    }
                    3..10 => {
                        last_id += u64::from(!items.contains_key(&index));
                        let item = Item::random(items.get(&index).map_or(last_id, |item| item.id), &mut rng);
                        publisher.write(index, item.id, &item.topics, item.wide);
                        changed.insert(item.id);
                        items.insert(index, item);
                    }
                    10..14 => {
                        let topic = wanted.get(&slot).and_then(|topics| rng.choice(topics).copied()).unwrap_or(topic);
                        publisher.unsubscribe(slot, topic);
                        wanted.entry(slot).and_modify(|topics| _ = topics.remove(&topic));
                    }
                    _ => {
                        publisher.apply(slot, [(topic, true)]);
                        wanted.entry(slot).or_default().insert(topic);
                    }
                }
                let subscribers = wanted.iter().filter(|(_, topics)| topics.contains(&topic)).map(|(&slot, _)| slot);
                assert!(publisher.mask(topic).slots().eq(subscribers), "seed {seed}");
            }
            publisher.refresh_wide();
            let (batches, mut told) = (flush(&mut publisher), BTreeSet::new());
            assert_eq!(batches.iter().map(|it| it.0).collect::<std::collections::HashSet<_>>().len(), batches.len());
            for (slot, notice) in batches
                .iter()
                .flat_map(|(to, notices)| to.slots().flat_map(|slot| notices.iter().map(move |&it| (slot, it))))
            {
                let held = held.entry(slot).or_default();
                let is_sound = match notice {
                    Notice::Spawn(index) => held.insert(items[&index].id) && told.insert((slot, items[&index].id)),
                    Notice::Update(index) => held.contains(&items[&index].id) && told.insert((slot, items[&index].id)),
                    Notice::Forget(index) => held.remove(&items[&index].id),
                    Notice::Remove(id) => held.remove(&id),
                };
                assert!(is_sound, "seed {seed}: {notice:?} to {slot}");
            }
            for (slot, topics) in &wanted {
                let due: BTreeSet<_> =
                    items.values().filter(|it| topics.iter().any(|topic| it.is_in(topic))).map(|it| it.id).collect();
                assert_eq!(held.entry(*slot).or_default(), &due, "seed {seed}, slot {slot}");
                assert!(
                    due.intersection(&changed).all(|&id| told.contains(&(*slot, id))),
                    "seed {seed}: a change was lost"
                );
            }
            assert!(publisher.slots().slots().eq(wanted.keys().copied()));
        }
    }
}

#[test]
fn regions_with_equal_masks_share_one_batch_and_the_demand_shows_the_saving() {
    let mut publisher = Publisher::default();
    (0..70).for_each(|slot| publisher.add_gateway(slot, [0, 1].map(|x| Topic::Region(region(1, x)))));
    publisher.subscribe(3, Topic::Region(region(1, 2)));
    for (index, (space, x)) in (0..).zip([(1, 0), (1, 1), (1, 2), (1, 3), (2, 0)]) {
        publisher.write(index, index.into(), &[Topic::Region(region(space, x))], None);
    }
    let batches: Vec<_> =
        flush(&mut publisher).into_iter().map(|(to, notices)| (to.slots().count(), notices)).collect();
    assert_eq!(batches, [(70, vec![Notice::Spawn(0), Notice::Spawn(1)]), (1, vec![Notice::Spawn(2)])]);
    let demand = publisher.demand();
    assert_eq!((demand.wanted_regions, demand.entities, demand.wanted_entities), (3, 5, 3));
    assert!(flush(&mut publisher).is_empty());
}

#[test]
fn a_journal_brings_only_its_own_regions_into_question_and_a_repeat_none() {
    let mut publisher = Publisher::default();
    publisher.add_gateway(0, (0..1000).map(|x| Topic::Region(region(1, x))));
    for index in 0..2000 {
        publisher.write(index, index.into(), &[Topic::Region(region(1, index as i32))], None);
    }
    flush(&mut publisher);
    let [old, new] = [5, 1500].map(|x| Topic::Region(region(1, x)));
    assert_eq!([(); 2].map(|()| (publisher.unsubscribe(0, old), publisher.subscribe(0, new))), [(1, 1), (0, 0)]);
    assert_eq!(flush(&mut publisher), [(Mask::of(0), vec![Notice::Forget(5), Notice::Spawn(1500)])]);
}

#[test]
fn a_wide_entity_reaches_a_new_focus_at_once_and_leaves_an_old_one_at_the_refresh() {
    let (mut publisher, focus) = (Publisher::default(), Topic::Focus(region(1, 1)));
    publisher.add_gateway(1, [Topic::Focus(region(2, 1)), Topic::Focus(region(1, 3)), Topic::Region(region(1, 1))]);
    let wide = Wide { space: 1, point: [50.0, 50.0, 0.0], radius: 80.0 };
    publisher.write(0, 9, &[Topic::Region(region(1, 0))], Some(wide));
    assert_eq!(flush(&mut publisher), []);
    publisher.subscribe(0, focus);
    assert_eq!(flush(&mut publisher), [(Mask::of(0), vec![Notice::Spawn(0)])]);
    publisher.unsubscribe(0, focus);
    assert_eq!(flush(&mut publisher), []);
    publisher.refresh_wide();
    assert_eq!(flush(&mut publisher), [(Mask::of(0), vec![Notice::Forget(0)])]);
}
