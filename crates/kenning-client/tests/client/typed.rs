//! Rust types that stand for the catalog's items, and a server that declares them otherwise.

use kenning_client::{ClientConfig, ClientEvent, SendError};
use kenning_wire::catalog::FieldInfo;
use kenning_wire::declare::{ArchetypeDecl, Audience, CommandDecl, EventDecl, FieldDecl, PositionKind};
use kenning_wire::field_type::FieldType;
use kenning_wire::typed::{Archetype, Command, Event, Field, FieldValue, FromValues, Record, reading};
use kenning_wire::value::{Value, ValueError};

use crate::assemble::*;
use crate::harness::{Harness, disconnection};
use crate::world::*;

/// One type stands for an archetype, a command and an event of the same name.
#[derive(Debug, PartialEq)]
struct Aim([i8; 2]);

impl Aim {
    const Y: Field<Self, i8> = Field::new("y", 1);
}

impl Record for Aim {
    const NAME: &str = "Aim";

    fn encode_field(&self, index: usize, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        self.0[index].encode(field_type, out)
    }
}

impl FromValues for Aim {
    fn from_values(values: &[Value]) -> Option<Self> {
        Some(Self([i8::from_value(values.first()?.clone())?, i8::from_value(values.get(1)?.clone())?]))
    }

    fn read_fields(fields: &[FieldInfo], values: &mut [Value]) -> Option<Self> {
        Some(Self([reading::field(fields, values, 0, "x")?, reading::field(fields, values, 1, "y")?]))
    }

    fn field_value(&self, index: usize) -> Option<Value> {
        self.0.get(index).map(i8::to_value)
    }
}

impl Archetype for Aim {
    fn declaration() -> ArchetypeDecl {
        let private = FieldDecl::from(FieldType::Bool).to(Audience::None);
        ArchetypeDecl::new(PositionKind::None)
            .field("x", i8::field_type())
            .field("y", i8::field_type())
            .field("z", private)
    }

    fn position(&self) -> Option<[f64; 3]> {
        None
    }
}

impl Command for Aim {
    fn declaration() -> CommandDecl {
        CommandDecl::default().field("x", i8::field_type()).field("y", i8::field_type())
    }
}

impl Event for Aim {
    fn declaration() -> EventDecl {
        EventDecl::default().field("x", i8::field_type()).field("y", i8::field_type())
    }
}

fn bytes_named(names: &[&str]) -> Vec<Bytes> {
    names.iter().map(|name| field(name, 0, plain(6))).collect()
}

fn meet(config: ClientConfig, sections: Bytes) -> (Harness, Vec<ClientEvent>) {
    let mut harness = Harness::greeting(config);
    let events = harness.message(Welcome { catalog: b![world_section(), sections], ..welcome() }.body());
    (harness, events)
}

#[test]
fn typed_access_works_though_the_server_has_added_a_field() {
    let config = ClientConfig::default().expect_archetype::<Aim>().expect_command::<Aim>().expect_event::<Aim>();
    let same = bytes_named(&["x", "y"]);
    let sections = b![
        archetype("Aim", 0, 0, &bytes_named(&["a", "x", "y"])),
        archetype("Other", 0, 0, &same),
        command_kind("Aim", 1.0, &same),
        event_kind("Aim", 0, &same),
        event_kind("Other", 0, &same),
    ];
    let (mut harness, _) = meet(config, sections);
    assert_eq!(harness.client.send(&Aim([-1, 2])), Ok(1));
    assert_eq!(harness.take(), [b![3, 1, 0, 0, 98, 192, 0, 255, 2]]);

    let blocks = b![nowhere(), enters(b![1, 0, 7, 8, 9, 2, 1, 5, 6]), event(0, b![3, 4]), event(1, b![3, 4])];
    let events = harness.message(reset(0, 0, 1, blocks));
    let [_, ClientEvent::Event(aim), ClientEvent::Event(other)] = &events[..] else { panic!("{events:?}") };
    assert_eq!((aim.get(), other.get::<Aim>(), aim.value("y")), (Some(Aim([3, 4])), None, Some(Value::Int(4))));
    let store = harness.client.store();
    assert_eq!([1, 2].map(|id| store.entity(id).unwrap().get(Aim::Y)), [Some(9), None]);
    assert!(store.table_of::<Aim>().unwrap().values(Aim::Y).eq([9]));
}

#[test]
fn a_mismatch_stops_the_client_with_every_difference_and_a_goodbye() {
    let config = ClientConfig::default;
    let changed = [field("x", 1, plain(6)), field("y", 0, plain(1))];
    let cases: [(_, _, &[&str]); 4] = [
        (
            config().expect_archetype::<Aim>(),
            archetype("Aim", 2, 0, &changed),
            &[
                "archetype \"Aim\" does not match",
                "\"y\" is i8 here and bool there",
                "`position` is none here and moving",
            ],
        ),
        (
            config().expect_command::<Aim>(),
            command_kind("Aim", 1.0, &bytes_named(&["w"])),
            &["needs a field \"w\" (i8)"],
        ),
        (config().expect_event::<Aim>(), event_kind("Aim", 0, &changed), &["event \"Aim\"", "i8 here and bool there"]),
        (config().expect_catalog([1; 8]), b![], &["hash 636174616c6f6731", "built for 0101010101010101"]),
    ];
    for (config, sections, phrases) in cases {
        let (mut harness, events) = meet(config, sections);
        let (cause, retry_at) = disconnection(events);
        assert!(phrases.iter().all(|words| cause.to_string().contains(words)), "{cause}");
        assert_eq!((retry_at, harness.take()), (None, vec![b![6]]));
    }
}

#[test]
fn fields_go_by_name_in_any_order_and_what_the_server_lacks_locks_nobody_out() {
    let config = ClientConfig::default().expect_archetype::<Aim>().expect_command::<Aim>().expect_event::<Aim>();
    let sections =
        b![command_kind("Aim", 1.0, &bytes_named(&["y", "x"])), event_kind("Aim", 0, &bytes_named(&["y", "z"]))];
    let (mut harness, _) = meet(config, sections);
    assert_eq!(harness.client.send(&Aim([-1, 2])), Ok(1));
    assert!(harness.take()[0].ends_with(&[2, 255]));
    let events = harness.message(reset(0, 0, 1, b![nowhere(), event(0, b![3, 4])]));
    let [_, ClientEvent::Event(aim)] = &events[..] else { panic!("{events:?}") };
    assert_eq!((aim.get(), aim.value("x")), (Some(Aim([0, 3])), None));
    assert!(harness.client.store().table_of::<Aim>().is_none());
}

#[test]
fn typed_access_follows_a_session_to_another_catalog_which_is_checked() {
    let fields = bytes_named(&["x", "y"]);
    let older = b![command_kind("Aim", 1.0, &fields), event_kind("Aim", 0, &fields)];
    let (mut harness, _) = meet(ClientConfig::default().expect_event::<Aim>().timeline(), older.clone());
    assert_eq!(harness.client.send(&Aim([1, 2])), Ok(1));
    harness.message(reset(0, 0, 1, b![nowhere(), event(0, b![3, 4])]));
    let move_to = |harness: &mut Harness, hash: &[u8; 8], sections: Bytes| {
        harness.client.link_opened(harness.now);
        harness.take();
        harness.message(Welcome { hash: *hash, catalog: b![world_section(), sections], ..moved(7, 1) }.body())
    };

    let events =
        move_to(&mut harness, b"catalog2", b![command_kind("Act", 1.0, &[]), event_kind("Act", 0, &[]), older]);
    assert!(matches!(events[..], [ClientEvent::Welcomed { resumed: true, moved: true, .. }, ClientEvent::Frame(_)]));
    assert_eq!(harness.client.send(&Aim([5, 6])), Ok(2));
    assert_eq!(harness.take(), [b![3, 1, 0, 0, 7, 0, 1, 1, 2], b![3, 2, 0, 0, 5, 192, 1, 5, 6]]);
    let waiting: Vec<_> = std::iter::from_fn(|| harness.client.poll_timeline(harness.now)).collect();
    let [_, ClientEvent::Event(aim), reset] = &waiting[..] else { panic!("{waiting:?}") };
    assert_eq!((aim.get(), reset), (Some(Aim([3, 4])), &events[1]));
    assert_eq!(harness.client.timeline().catalog().events.len(), 2);

    let (cause, _) =
        disconnection(move_to(&mut harness, b"catalog3", event_kind("Aim", 0, &[field("x", 0, plain(1))])));
    assert!(cause.to_string().contains("i8 here and bool there"), "{cause}");
}

#[test]
fn a_command_that_does_not_match_is_not_sent() {
    let (mut harness, _) = meet(ClientConfig::default(), command_kind("Aim", 1.0, &bytes_named(&["x", "y", "z"])));
    assert!(matches!(harness.client.send(&Aim([0, 0])), Err(SendError::Schema(_))));
    assert!(harness.take().is_empty());
}

#[test]
fn another_version_is_explained() {
    let (cause, _) = disconnection(Harness::greeting(ClientConfig::default()).message(b![1, 3]));
    assert_eq!(
        cause.to_string(),
        "the server speaks version 3 of the protocol and this client version 2: update the older"
    );
}
