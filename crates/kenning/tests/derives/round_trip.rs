//! Derived values go from a real server to a real client, and back.

use kenning::client::{ClientConfig, ClientEvent, EntityRef};
use kenning::{Aabb, Ball, Profile, Realm, ReceivedCommand, Reference, Route, Schema};

use crate::pair::Pair;
use crate::types::{Den, Howl, Hunt, Mood, Rumour, Sheep, Vec2, Wolf};

fn forest() -> Pair {
    let schema = Schema::new(20)
        .realm("forest", Realm::volume([0.0; 3], [256.0; 3]))
        .archetype::<Wolf>()
        .archetype::<Den>()
        .archetype::<Sheep>()
        .archetype::<Rumour>()
        .command::<Hunt>()
        .event::<Howl>()
        .profile("all", Profile::world().of::<Wolf>().of::<Den>().of::<Sheep>());
    let config = ClientConfig::default().expect_archetype::<Wolf>().expect_archetype::<Den>();
    Pair::new(schema, config.expect_command::<Hunt>().expect_event::<Howl>())
}

#[test]
fn each_field_reaches_its_audience_with_its_precision() {
    let mut pair = forest();
    let den = pair.spawn(&Den::default());
    let wolf = pair.spawn(&Wolf {
        at: Vec2(10.0, 20.0),
        bones: i64::MIN,
        name: "Ægir".into(),
        health: 50.1,
        facing: -std::f64::consts::FRAC_PI_2,
        r#type: Mood::Hungry,
        goal: den.into(),
        gaze: Vec2(0.5, 2049.0),
        ..Wolf::default()
    });
    pair.server.control(pair.session.unwrap(), wolf).unwrap();
    pair.tick();

    pair.assert_at(wolf, [10.0, 20.0, 0.0]);
    let seen = pair.held(wolf).unwrap();
    assert_eq!(seen.get(Wolf::NAME).as_deref(), Some("Ægir"));
    assert_eq!(seen.get(Wolf::HEALTH), Some((100.0f64 * 128.0 / 255.0) as f32));
    assert_eq!(seen.get(Wolf::FACING), Some(0.75 * std::f64::consts::TAU));
    assert_eq!(seen.get(Wolf::TYPE), Some(Mood::Hungry));
    assert_eq!(seen.get(Wolf::GAZE), Some([0.5, 2048.0]));
    assert_eq!(seen.follow("goal").map(EntityRef::id), pair.server.network_id(den));
    assert_eq!((seen.get(Wolf::BONES), seen.get(Wolf::PACK)), (None, None));
    assert_eq!(pair.client.store().owned()[0].get(Wolf::BONES), Some(i64::MIN));
}

#[test]
fn extents_and_lists_arrive_as_they_were_written() {
    let mut pair = forest();
    let den = Den {
        at: [1.0, 2.0, 3.0],
        ground: Aabb::new([0.0, 1.0], [2.0, 3.5]),
        scent: Ball::new([1.0, 2.0, 3.0], 9.0),
        tilt: [1.0, -1.0, -1.0, 1.0],
        signs: vec!["keep".into(), "out".into()],
        map: vec![9; 1000],
        visits: vec![0, u64::MAX],
    };
    let entity = pair.spawn(&den);
    pair.tick();
    pair.assert_at(entity, den.at);
    let seen = pair.held(entity).unwrap();
    assert_eq!((seen.get(Den::GROUND), seen.get(Den::SCENT)), (Some(den.ground), Some(den.scent)));
    assert_eq!((seen.get(Den::TILT), seen.get(Den::SIGNS)), (Some(den.tilt), Some(den.signs)));
    assert_eq!((seen.get(Den::MAP), seen.get(Den::VISITS)), (Some(den.map), Some(den.visits)));
}

#[test]
fn a_normalized_quaternion_is_taken_and_its_zeros_stay_zero() {
    let mut pair = forest();
    let den = pair.spawn(&Den { tilt: [0.0, 0.0, 0.0, 1.0000001], ..Den::default() });
    pair.tick();
    assert_eq!(pair.held(den).unwrap().get(Den::TILT), Some([0.0, 0.0, 0.0, 1.0]));
    assert!(pair.server.set(den, Den::TILT, [0.0, 0.0, 0.0, 1.001]).is_err());
}

#[test]
fn a_field_or_the_whole_struct_can_be_written() {
    let mut pair = forest();
    let wolf = pair.spawn(&Wolf::default());
    pair.tick();
    pair.server.set(wolf, Wolf::TYPE, Mood::Hungry).unwrap();
    pair.tick();
    assert_eq!(pair.held(wolf).unwrap().get(Wolf::TYPE), Some(Mood::Hungry));

    pair.server.update(wolf, &Wolf { at: Vec2(40.0, 0.0), health: 100.0, ..Wolf::default() }).unwrap();
    pair.tick();
    let seen = pair.held(wolf).unwrap();
    assert_eq!((seen.get(Wolf::TYPE), seen.get(Wolf::HEALTH)), (Some(Mood::Calm), Some(100.0)));
    pair.assert_at(wolf, [40.0, 0.0, 0.0]);

    pair.server.set(wolf, Wolf::PACK, 2).unwrap();
    pair.tick();
    assert!(pair.client.store().is_empty(), "the mask hides it");
}

#[test]
fn a_value_past_its_options_is_refused_by_name() {
    let mut pair = forest();
    let (wolf, den) = (pair.spawn(&Wolf::default()), pair.spawn(&Den::default()));
    let rumour = pair.server.spawn(None, &Rumour).unwrap();
    for (field, outcome) in [
        ("health", pair.server.set(wolf, Wolf::HEALTH, 100.5)),
        ("name", pair.server.set(wolf, Wolf::NAME, "thirteen long".into())),
        ("goal", pair.server.set(wolf, Wolf::GOAL, Reference::from(rumour))),
        ("signs", pair.server.set(den, Den::SIGNS, vec![String::new(); 4])),
        ("signs", pair.server.set(den, Den::SIGNS, vec!["beware".into()])),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(field), "{error}");
    }
}

#[test]
fn an_automatic_archetype_is_reported_in_a_census() {
    let mut pair = forest();
    let forest = pair.server.first_realm();
    let sheep = pair.server.census::<Sheep>(forest).unwrap().report(7, &Sheep { at: (3.0, 4.0) }).unwrap();
    pair.tick();
    pair.assert_at(sheep, [3.0, 4.0, 0.0]);
}

#[test]
fn commands_and_events_are_rebuilt_at_the_other_end() {
    let mut pair = forest();
    let hunt = |local| Hunt { towards: Vec2(1.5, -2.0), moods: vec![Mood::Hungry, Mood::Calm], eager: true, local };
    let howl = Howl { words: "awoo".into(), echo: u64::MAX };
    pair.client.send(&hunt(9)).unwrap();
    pair.server.emit(Route::Everyone, &howl).unwrap();
    pair.tick();
    assert_eq!(pair.commands.iter().map(ReceivedCommand::get).collect::<Vec<_>>(), [Some(hunt(0))]);
    let heard = pair.events.iter().find_map(|event| match event {
        ClientEvent::Event(event) => event.get::<Howl>(),
        _ => None,
    });
    assert_eq!(heard, Some(howl));
}
