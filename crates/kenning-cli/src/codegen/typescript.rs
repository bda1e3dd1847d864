//! The constant that the TypeScript SDK's `schemaOf` would return.

use kenning_wire::catalog::{ArchetypeInfo, Catalog, CommandInfo, FieldInfo};
use kenning_wire::declare::{Audience, PositionKind};
use kenning_wire::field_type::{FieldType, FloatType};

use super::HEADER;
use super::names::{is_ascii_identifier, quote};

pub fn generate(catalog: &Catalog, module: &str) -> String {
    let defaults: Vec<_> = catalog.commands.iter().filter_map(defaults).collect();
    let defaults = (!defaults.is_empty()).then(|| ("defaults", object(defaults)));
    let first = [
        ("archetypes", object(catalog.archetypes.iter().map(|it| (it.name.as_str(), archetype(it))))),
        ("commands", object(catalog.commands.iter().map(|it| (it.name.as_str(), fields(&it.fields))))),
        ("inputs", strings(catalog.commands.iter().filter(|it| it.input).map(|it| &it.name))),
    ];
    let rest = [
        ("events", object(catalog.events.iter().map(|it| (it.name.as_str(), fields(&it.fields))))),
        ("sets", strings(catalog.sets.iter().map(|set| &set.name))),
    ];
    let schema = object(first.into_iter().chain(defaults).chain(rest));
    let import = format!("import type {{ Schema }} from {};", quote(module));
    format!("{HEADER}\n{import}\n\n// prettier-ignore\nexport const schema = {schema} as const satisfies Schema;\n")
}

fn archetype(archetype: &ArchetypeInfo) -> String {
    let position = match archetype.position {
        PositionKind::Moving => "moving",
        PositionKind::Static => "static",
        _ => "none",
    };
    let sent_to =
        |audiences: &[Audience]| fields(archetype.fields.iter().filter(|it| audiences.contains(&it.audience)));
    let mut entries = vec![
        ("position", quote(position)),
        ("fields", sent_to(&[Audience::All, Audience::Enter])),
        ("owner", sent_to(&[Audience::Owner])),
    ];
    // The SDK types these as possibly undefined.
    if archetype.fields.iter().any(|it| it.audience == Audience::Team) {
        entries.push(("team", sent_to(&[Audience::Team])));
    }
    object(entries)
}

/// The fields that the SDK's types let a game leave out.
fn defaults(command: &CommandInfo) -> Option<(&str, String)> {
    let names: Vec<_> = command.fields.iter().filter(|it| it.default.is_some()).map(|it| &it.name).collect();
    (!names.is_empty()).then(|| (command.name.as_str(), strings(names)))
}

fn fields<'a>(fields: impl IntoIterator<Item = &'a FieldInfo>) -> String {
    object(fields.into_iter().map(|field| (field.name.as_str(), type_spec(&field.field_type))))
}

fn type_spec(field_type: &FieldType) -> String {
    let vector = |name: &str, float| quote(&format!("{name}<{}>", real(float)));
    match field_type {
        FieldType::Bool => quote("bool"),
        FieldType::Int { bits, signed, .. } => quote(&format!("{}{bits}", if *signed { 'i' } else { 'u' })),
        FieldType::Float(float) => quote(real(float)),
        FieldType::Angle { .. } => quote("angle"),
        FieldType::Vec2(float) => vector("vec2", float),
        FieldType::Vec3(float) => vector("vec3", float),
        FieldType::Quat(float) | FieldType::Rotation(float) => vector("quat", float),
        FieldType::Enum(names) => format!("{{ enum: {} }}", strings(names)),
        FieldType::String { .. } => quote("string"),
        FieldType::List { of, .. } => format!("{{ list: {} }}", type_spec(of)),
        FieldType::Array { len, of } => format!("{{ array: {}, length: {len} }}", type_spec(of)),
        FieldType::Optional(of) => format!("{{ optional: {} }}", type_spec(of)),
        FieldType::Map { key, of, .. } => format!("{{ key: {}, map: {} }}", type_spec(key), type_spec(of)),
        FieldType::Struct(members) => {
            format!("{{ struct: {} }}", object(members.iter().map(|(name, of)| (name.as_str(), type_spec(of)))))
        }
        FieldType::Reference => quote("reference"),
        FieldType::Box => quote("box"),
        FieldType::Ball => quote("ball"),
        _ => quote("bytes"),
    }
}

fn real(float: &FloatType) -> &'static str {
    match float {
        FloatType::F16 => "f16",
        FloatType::F32 => "f32",
        FloatType::F64 => "f64",
        _ => "quantized",
    }
}

fn strings<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", items.into_iter().map(|item| quote(item)).collect::<Vec<_>>().join(", "))
}

fn object<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entry = |(name, value): (&str, String)| format!("  {}: {},\n", key(name), value.replace('\n', "\n  "));
    let entries: String = entries.into_iter().map(entry).collect();
    if entries.is_empty() { "{}".to_owned() } else { format!("{{\n{entries}}}") }
}

fn key(name: &str) -> String {
    match name {
        // Bare or quoted, it would set the object's prototype.
        "__proto__" => format!("[{}]", quote(name)),
        _ if is_ascii_identifier(name) => name.to_owned(),
        _ => quote(name),
    }
}
