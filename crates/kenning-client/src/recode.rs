//! Carrying encoded values from one catalog to another, by name.

use kenning_wire::bridge::{self, Effect, Kind, Side};
use kenning_wire::catalog::{Catalog, FieldInfo};
use kenning_wire::codec::Reader;
use kenning_wire::value::{self, Value};

/// For each command of `from`, its index in `to`, if a client built for `from` could send it there.
pub fn command_indices(from: &Catalog, to: &Catalog) -> Vec<Option<usize>> {
    let mut breaking = bridge::compare(from, to);
    breaking.retain(|it| it.kind == Kind::Command && matches!(it.effect(Side::First), Effect::Breaks(_)));
    let index = |name: &str| {
        to.commands.iter().position(|it| it.name == name).filter(|_| breaking.iter().all(|it| it.name != name))
    };
    from.commands.iter().map(|command| index(&command.name)).collect()
}

/// `None` if a value does not fit, or `missing` has none for a field that only `to` has.
pub fn fields(
    encoded: &[u8],
    [from, to]: [&[FieldInfo]; 2],
    missing: impl Fn(&FieldInfo) -> Option<Value>,
) -> Option<Vec<u8>> {
    let (reader, mut out) = (&mut Reader::new(encoded), Vec::new());
    let values: Vec<_> =
        from.iter().map(|field| value::decode(reader, &field.field_type).ok()).collect::<Option<_>>()?;
    for field in to {
        let value = match from.iter().zip(&values).find(|(old, _)| old.name == field.name) {
            Some((old, value)) => bridge::convert(value.clone(), &old.field_type, &field.field_type).ok()?,
            None => missing(field)?,
        };
        value::encode(&value, &field.field_type, &mut out).ok()?;
    }
    Some(out)
}
