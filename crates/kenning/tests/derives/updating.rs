//! A client of one build of a game, on a server of another.

use kenning::client::{ClientConfig, ClientEvent, SendError};
use kenning::{Archetype, Command, Event, Profile, Realm, Route, Schema};

use crate::pair::Pair;

mod old {
    use kenning::{Archetype, Command, Event, FieldValue};

    #[derive(Clone, Copy, Debug, Default, PartialEq, FieldValue)]
    pub enum Mood {
        #[default]
        Calm,
        Hungry,
        #[net(unknown)]
        Other,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, FieldValue)]
    pub enum Coat {
        #[default]
        Grey,
    }

    #[derive(Clone, Debug, Default, PartialEq, FieldValue)]
    pub struct Bone {
        pub size: u8,
    }

    #[derive(Default, Archetype)]
    pub struct Wolf {
        #[net(position)]
        pub at: [f32; 2],
        pub health: u8,
        pub moods: Vec<Mood>,
        pub coat: Coat,
        pub bones: [Bone; 2],
    }

    #[derive(Debug, PartialEq, Command)]
    pub struct Feed {
        pub mood: Mood,
        pub bone: Bone,
    }

    #[derive(Debug, PartialEq, Command)]
    #[net(input)]
    pub struct Walk {
        pub pace: i8,
    }

    #[derive(Debug, PartialEq, Event)]
    pub struct Howl {
        pub mood: Mood,
    }
}

mod new {
    use kenning::{Archetype, Command, Event, FieldValue};

    #[derive(Clone, Copy, Debug, Default, PartialEq, FieldValue)]
    pub enum Mood {
        Hungry,
        Afraid,
        #[default]
        Calm,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, FieldValue)]
    pub enum Coat {
        #[default]
        White,
        Grey,
    }

    #[derive(Clone, Debug, Default, PartialEq, FieldValue)]
    pub struct Bone {
        pub age: Option<u8>,
        pub size: i32,
    }

    #[derive(Default, Archetype)]
    pub struct Wolf {
        #[net(position)]
        pub at: [f32; 2],
        pub age: u8,
        pub health: Option<i16>,
        pub moods: Vec<Mood>,
        pub coat: Coat,
        pub bones: Vec<Bone>,
    }

    #[derive(Archetype)]
    pub struct Bear {}

    #[derive(Debug, PartialEq, Command)]
    pub struct Feed {
        #[net(default = 3)]
        pub bites: u8,
        pub mood: Mood,
        pub bone: Bone,
    }

    #[derive(Debug, PartialEq, Command)]
    #[net(input)]
    pub struct Walk {
        #[net(default)]
        pub crouch: bool,
        pub pace: i16,
    }

    #[derive(Command)]
    pub struct Pet {}

    #[derive(Debug, PartialEq, Event)]
    pub struct Howl {
        pub echo: Option<u8>,
        pub length: u8,
        pub mood: Mood,
    }
}

fn schema<A: Archetype, C: Command, I: Command, E: Event>() -> Schema {
    let schema = Schema::new(20).realm("land", Realm::flat([0.0; 2], [64.0; 2])).archetype::<A>().event::<E>();
    schema.command::<C>().command::<I>().profile("all", Profile::world().of::<A>())
}

fn expecting<A: Archetype, C: Command, I: Command, E: Event>() -> ClientConfig {
    ClientConfig::default().expect_archetype::<A>().expect_command::<C>().expect_command::<I>().expect_event::<E>()
}

fn heard<E: Event>(pair: &mut Pair, event: &impl Event) -> Option<E> {
    pair.server.emit(Route::Everyone, event).unwrap();
    pair.tick();
    let Some(ClientEvent::Event(event)) = pair.events.last() else { panic!("{:?}", pair.events) };
    event.get()
}

#[test]
fn an_older_client_plays_on_a_newer_server() {
    use old::{Bone, Coat, Mood, Wolf};
    let server = schema::<new::Wolf, new::Feed, new::Walk, new::Howl>().archetype::<new::Bear>().command::<new::Pet>();
    let mut pair = Pair::new(server, expecting::<Wolf, old::Feed, old::Walk, old::Howl>());
    let (moods, bone) =
        (vec![new::Mood::Calm, new::Mood::Afraid, new::Mood::Hungry], new::Bone { age: Some(1), size: 2 });
    let (coat, bones) = (new::Coat::Grey, vec![bone.clone(); 2]);
    let fitting = pair.spawn(&new::Wolf { health: Some(200), moods, coat, bones, ..new::Wolf::default() });
    let misfit = pair.spawn(&new::Wolf { health: Some(-1), bones: vec![bone], ..new::Wolf::default() });
    let howl = heard(&mut pair, &new::Howl { echo: None, length: 1, mood: new::Mood::Calm });
    assert_eq!(howl, Some(old::Howl { mood: Mood::Calm }));

    let [fitting, misfit] = [fitting, misfit].map(|wolf| pair.held(wolf).unwrap());
    assert_eq!(fitting.get(Wolf::MOODS), Some(vec![Mood::Calm, Mood::Other, Mood::Hungry]));
    let rest = [fitting, misfit].map(|wolf| (wolf.get(Wolf::HEALTH), wolf.get(Wolf::COAT), wolf.get(Wolf::BONES)));
    assert_eq!(rest, [(Some(200), Some(Coat::Grey), Some([Bone { size: 2 }, Bone { size: 2 }])), (None, None, None)]);

    pair.client.send(&old::Feed { mood: Mood::Calm, bone: Bone { size: 9 } }).unwrap();
    pair.tick();
    let fed = new::Feed { bites: 3, mood: new::Mood::Calm, bone: new::Bone { age: None, size: 9 } };
    assert_eq!(pair.commands[0].get(), Some(fed));
    let error = pair.client.send(&old::Feed { mood: Mood::Other, bone: Bone::default() }).unwrap_err();
    assert!(error.to_string().contains("\"(unknown)\" is not one of its values"), "{error}");

    pair.client.send(&old::Walk { pace: -4 }).unwrap();
    assert_eq!(pair.client.pending_inputs().next().unwrap().get(), Some(old::Walk { pace: -4 }));
}

#[test]
fn a_newer_client_plays_on_an_older_server() {
    use new::{Bone, Mood, Wolf};
    let config = expecting::<Wolf, new::Feed, new::Walk, new::Howl>().expect_archetype::<new::Bear>();
    let server = schema::<old::Wolf, old::Feed, old::Walk, old::Howl>();
    let mut pair = Pair::new(server, config.expect_command::<new::Pet>());
    let wolf = pair.spawn(&old::Wolf { health: 7, moods: vec![old::Mood::Hungry], ..old::Wolf::default() });
    let howl = heard(&mut pair, &old::Howl { mood: old::Mood::Calm });
    assert_eq!(howl, Some(new::Howl { echo: None, length: 0, mood: Mood::Calm }));

    let wolf = pair.held(wolf).unwrap();
    assert_eq!((wolf.get(Wolf::AGE), wolf.get(Wolf::HEALTH)), (None, Some(Some(7))));
    assert_eq!(
        (wolf.get(Wolf::MOODS), wolf.get(Wolf::BONES)),
        (Some(vec![Mood::Hungry]), Some(vec![Bone::default(); 2]))
    );
    assert!(wolf.table().values(Wolf::COAT).eq([new::Coat::Grey]));

    let feed = |mood, size| new::Feed { bites: 1, mood, bone: Bone { age: Some(1), size } };
    pair.client.send(&feed(Mood::Hungry, 255)).unwrap();
    pair.tick();
    assert_eq!(pair.commands[0].get(), Some(old::Feed { mood: old::Mood::Hungry, bone: old::Bone { size: 255 } }));
    for (feed, words) in
        [(feed(Mood::Afraid, 0), "\"Afraid\" is not one"), (feed(Mood::Calm, 256), "bone.size: 256 is")]
    {
        let error = pair.client.send(&feed).unwrap_err().to_string();
        assert!(error.contains("command \"Feed\"") && error.contains(words), "{error}");
    }
    assert_eq!(pair.client.send(&new::Pet {}), Err(SendError::Unknown("command \"Pet\"".into())));
}

#[test]
fn a_change_that_cannot_be_bridged_fails_the_handshake_with_both_types() {
    #[derive(Event)]
    struct Howl {
        mood: Vec<String>,
    }
    let server = schema::<old::Wolf, old::Feed, old::Walk, old::Howl>();
    let pair = Pair::new(server, ClientConfig::default().expect_event::<Howl>());
    let [ClientEvent::Disconnected { cause, retry_at: None, .. }] = &pair.events[..] else {
        panic!("{:?}", pair.events)
    };
    let words =
        r#"event "Howl" does not match the server's catalog: field "mood" is list of string here and enum there"#;
    assert!(cause.to_string().contains(words), "{cause}");
}
