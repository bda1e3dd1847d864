//! Each derive makes the declaration that one would write by hand.

use kenning::{
    Archetype, ArchetypeDecl, Audience, Command, CommandDecl, Detection, Event, EventDecl, FieldDecl, FieldType,
    FieldValue, FloatType, PositionKind, Value,
};

use crate::types::{Den, Howl, Hunt, Mood, Rumour, Sheep, Wolf};

fn int(bits: u8, signed: bool, variable: bool) -> FieldType {
    FieldType::Int { bits, signed, variable }
}

fn list(cap: u32, of: FieldType) -> FieldType {
    FieldType::List { cap, of: of.into() }
}

fn moods() -> FieldType {
    FieldType::Enum(vec!["Calm".into(), "very hungry".into()])
}

#[test]
fn a_mover_declares_its_settings_and_audiences() {
    let expected = ArchetypeDecl::new(PositionKind::Moving)
        .max_speed(12.0)
        .tolerance(0.1)
        .visibility("pack")
        .field("pack", FieldDecl::from(int(32, false, false)).to(Audience::None))
        .field("bones", FieldDecl::from(int(64, true, true)).to(Audience::Owner))
        .field("name", FieldDecl::from(FieldType::String { cap: 12 }).to(Audience::Enter))
        .field("health", FieldType::Float(FloatType::Quantized { min: 0.0, max: 100.0, bits: 8 }))
        .field("facing", FieldType::Angle { bits: 16 })
        .field("type", moods())
        .field("goal", FieldDecl::from(FieldType::Reference).target("Wolf").target("Lair").target("Sheep"))
        .field("Gaze", FieldType::Vec2(FloatType::F16));
    assert_eq!(Wolf::declaration(), expected);
}

#[test]
fn options_reach_into_vectors_and_lists() {
    let expected = ArchetypeDecl::new(PositionKind::Static)
        .field("ground", FieldType::Box)
        .field("scent", FieldType::Ball)
        .field("tilt", FieldType::Quat(FloatType::Quantized { min: -1.0, max: 1.0, bits: 16 }))
        .field("signs", list(3, FieldType::String { cap: 5 }))
        .field("map", FieldType::Bytes { cap: 1000 })
        .field("visits", list(255, int(64, false, true)));
    assert_eq!(Den::declaration(), expected);
}

#[test]
fn an_archetype_needs_no_fields_and_no_position() {
    assert_eq!(Sheep::declaration(), ArchetypeDecl::new(PositionKind::Moving).detection(Detection::Automatic));
    assert_eq!(Rumour::declaration(), ArchetypeDecl::new(PositionKind::None));
}

#[test]
fn constants_are_numbered_by_audience_and_then_by_name() {
    macro_rules! numbered {
        ($($field:ident),*) => { [$((Wolf::$field.index(), Wolf::$field.name())),*] };
    }
    let expected = ["Gaze", "facing", "goal", "health", "type", "name", "bones", "pack"];
    let found = numbered!(GAZE, FACING, GOAL, HEALTH, TYPE, NAME, BONES, PACK);
    assert_eq!(found.to_vec(), expected.into_iter().enumerate().collect::<Vec<_>>());
}

#[test]
fn commands_and_events_declare_their_settings() {
    let hunt = CommandDecl::default()
        .rate(5.0)
        .role("alpha")
        .role("beta")
        .any_realm()
        .field("towards", FieldType::Vec2(FloatType::F32))
        .field("moods", list(255, moods()))
        .field("eager", FieldType::Bool);
    assert_eq!(Hunt::declaration(), hunt);
    let howl = EventDecl::default().reliable().field("words", FieldType::String { cap: 255 });
    assert_eq!(Howl::declaration(), howl.field("echo", int(64, false, false)));
}

#[test]
fn a_variant_is_its_place_in_the_list_whatever_its_discriminant() {
    assert_eq!(Value::from(Mood::Hungry), Value::Enum(1));
    let decoded = [Value::Enum(0), Value::Enum(1), Value::Enum(2), Value::UInt(1)].map(Mood::from_value);
    assert_eq!(decoded, [Some(Mood::Calm), Some(Mood::Hungry), None, None]);
}

#[test]
fn the_output_needs_neither_the_prelude_nor_the_crates_own_name() {
    #[no_implicit_prelude]
    mod bare {
        use ::kenning as engine;

        #[derive(engine::FieldValue)]
        #[net(crate = self::engine)]
        pub enum Side {
            None,
            Some,
        }

        #[derive(engine::Event)]
        #[net(crate = self::engine)]
        pub struct Result {
            pub values: Side,
        }
    }
    let side = FieldType::Enum(vec!["None".into(), "Some".into()]);
    assert_eq!(bare::Result::declaration(), EventDecl::default().field("values", side));
}
