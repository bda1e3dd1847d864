//! Declarations as a world file spells them.

use kenning_wire::bridge;
use kenning_wire::catalog::{self, Catalog, CommandInfo};
use kenning_wire::declare::{
    ArchetypeDecl, Audience, CommandDecl, Detection, EventDecl, FieldDecl, FieldDecls, PositionKind, in_catalog_order,
};
use kenning_wire::field_type::{self, FieldType, FloatType};
use kenning_wire::value::{self, Value};

use crate::random::{self, seeds};

fn field(spelling: &str) -> Result<FieldDecl, String> {
    let fields = toml::from_str::<FieldDecls>(&format!("it = {spelling}"));
    fields.map(|fields| fields["it"].clone()).map_err(|error| error.message().to_owned())
}

#[test]
fn a_field_is_a_name_or_a_table() {
    use FieldType::*;
    let unit = FloatType::Quantized { min: -1.0, max: 1.0, bits: 10 };
    for (spelling, field_type) in [
        (r#""bool""#, Bool),
        (r#""u8""#, Int { bits: 8, signed: false, variable: false }),
        (r#"{ type = "i64", variable = true }"#, Int { bits: 64, signed: true, variable: true }),
        (r#""f16""#, Float(FloatType::F16)),
        (r#"{ type = "quantized", range = [0, 9.5] }"#, Float(FloatType::Quantized { min: 0.0, max: 9.5, bits: 16 })),
        (r#""angle""#, Angle { bits: 16 }),
        (r#""vec2""#, Vec2(FloatType::F32)),
        (r#"{ type = "vec3", of = "f64" }"#, Vec3(FloatType::F64)),
        (r#"{ type = "quat", of = { type = "quantized", range = [-1, 1], bits = 10 } }"#, Quat(unit)),
        (r#"{ type = "enum", values = ["b", "a"] }"#, Enum(vec!["b".into(), "a".into()])),
        (r#""string""#, String { cap: 255 }),
        (r#"{ type = "bytes", cap = 9 }"#, Bytes { cap: 9 }),
        (r#"{ type = "list", of = "ball", cap = 3 }"#, List { cap: 3, of: Ball.into() }),
        (r#""ref""#, Reference),
        (r#""box""#, Box),
    ] {
        assert_eq!(field(spelling), Ok(field_type.into()), "{spelling}");
    }
    let heading = FieldDecl::from(Angle { bits: 16 }).smooth().tolerance(0.1);
    assert_eq!(field(r#"{ type = "angle", smooth = true, tolerance = 0.1 }"#), Ok(heading));
    let pack = FieldDecl::from(List { cap: 255, of: Reference.into() }).target("Wolf").to(Audience::Owner);
    assert_eq!(field(r#"{ type = "list", to = "owner", of = { type = "ref", targets = ["Wolf"] } }"#), Ok(pack));
}

#[test]
fn a_mistake_in_a_field_is_named() {
    for (spelling, words) in [
        (r#""int""#, "unknown type \"int\", expected one of bool, u8"),
        ("3", "a type's name, or a table"),
        ("{ bits = 3 }", "missing field `type`"),
        (r#""quantized""#, "type `quantized` needs `range`"),
        (r#""enum""#, "needs `values`"),
        (r#""list""#, "needs `of`"),
        (r#""struct""#, "needs `fields`"),
        (r#"{ type = "array", of = "u8" }"#, "needs `len`"),
        (r#"{ type = "map", of = "u8" }"#, "needs `key`"),
        (r#"{ type = "struct", fields.a = { type = "u8", default = 1 } }"#, "`default` belongs on the field"),
        (r#"{ type = "u8", default = 0.5 }"#, "its default: it takes an integer"),
        (r#"{ type = "list", of = "bool", default = [true, 1] }"#, "default[1]: it takes true or false"),
        (r#"{ type = "enum", values = ["a"], default = "b" }"#, "\"b\" is not one of its values"),
        (r#"{ type = "u8", bits = 3 }"#, "type `u8` takes no `bits`"),
        (r#"{ type = "string", cpa = 3 }"#, "unknown field `cpa`"),
        (r#"{ type = "u8", to = "guild" }"#, "unknown variant `guild`"),
        (r#"{ type = "vec2", of = { type = "f32", smooth = true } }"#, "belong on the field"),
        (r#"{ type = "vec2", of = "u8" }"#, "`of` must be f16"),
        (r#"{ type = "list", of = { type = "u8", to = "owner" } }"#, "`to` belongs on the field"),
    ] {
        let error = field(spelling).unwrap_err();
        assert!(error.contains(words), "{spelling}: {error}");
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    for mut rng in seeds(500) {
        let to = [Audience::All, Audience::Enter, Audience::Owner, Audience::None][rng.usize(..4)];
        let archetype = ArchetypeDecl::new(PositionKind::Moving)
            .tolerance(rng.f64())
            .written_every(rng.u32(1..9))
            .field("facing", FieldDecl::from(FieldType::Quat(FloatType::F16)).smooth().tolerance(rng.f64()))
            .field(random::text(&mut rng, 12), FieldDecl::from(random::field_type(&mut rng)).to(to))
            .field("friend", FieldDecl::from(FieldType::Reference).target("Hero"));
        assert_eq!(toml::from_str(&toml::to_string(&archetype).unwrap()), Ok(archetype));
    }
}

#[test]
fn a_fields_references_share_their_targets() {
    let targets = |other: &str| {
        let first = "{ type = 'optional', of = { type = 'ref', targets = ['Wolf'] } }";
        field(&format!("{{ type = 'struct', fields = {{ a = {first}, b = {other}, c = 'u8' }} }}")).unwrap().targets
    };
    assert_eq!(targets("{ type = 'ref', targets = ['Den', 'Wolf'] }"), ["Wolf", "Den"]);
    assert!(targets("{ type = 'list', of = 'ref' }").is_empty());
}

#[test]
fn a_default_survives_a_world_file_and_a_catalog() {
    let mut spelt = 0;
    for mut rng in seeds(1000) {
        let field_type = random::field_type(&mut rng);
        let encode = |default: &Value| {
            let mut bytes = Vec::new();
            value::encode(default, &field_type, &mut bytes).map(|()| bytes).unwrap()
        };
        let default = random::value(&mut rng, &field_type);
        let command = CommandDecl::default().field("it", FieldDecl::from(field_type.clone()).default(default.clone()));
        let mut catalog = Catalog::default();
        (catalog.tick_hz, catalog.request_rate, catalog.request_depth) = (1, 1, 1);
        catalog.commands.push(CommandInfo::new("Do", 1.0, bridge::fields_of(&command.fields), rng.bool()));
        let told = catalog::decode(&catalog::encode(&catalog)).unwrap().commands.remove(0);
        assert_eq!(told.fields[0].default.as_ref().map(encode), Some(encode(&default)));
        assert_eq!(told.input, catalog.commands[0].input);

        // A default names no entity, and TOML has no none but a member that is left out.
        if let (false, Ok(text)) = (field_type::has_references(&field_type), toml::to_string(&command))
            && !format!("{default:?}").contains("Optional(None)")
        {
            let read: CommandDecl = toml::from_str(&text).unwrap();
            assert_eq!(read.fields["it"].default.as_ref().map(encode), Some(encode(&default)), "{text}");
            spelt += 1;
        }
    }
    assert!(spelt > 700, "{spelt}");
}

#[test]
fn declarations_have_defaults_and_refuse_unknown_keys() {
    let text = "position = 'static'\ndetection = 'automatic'\nfields = { open = 'bool' }";
    let house = ArchetypeDecl::new(PositionKind::Static).detection(Detection::Automatic).field("open", FieldType::Bool);
    assert_eq!(toml::from_str(text), Ok(house));
    assert_eq!(toml::from_str("roles = ['gm']"), Ok(CommandDecl::default().rate(120.0).role("gm")));
    assert_eq!(toml::from_str("reliable = true"), Ok(EventDecl::default().reliable()));
    assert!(toml::from_str::<EventDecl>("relaible = true").unwrap_err().message().contains("relaible"));
    assert!(toml::from_str::<ArchetypeDecl>("").unwrap_err().message().contains("position"));
}

#[test]
fn the_catalog_orders_fields_by_audience_and_then_bytewise() {
    let text = "a = { type = 'u8', to = 'owner' }\nb = { type = 'u8', to = 'enter' }\nc = 'u8'\nZ = 'u8'";
    let fields = toml::from_str(text).unwrap();
    assert!(in_catalog_order(&fields).iter().map(|(name, _)| *name).eq(["Z", "c", "b", "a"]));
}
