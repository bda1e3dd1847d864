//! The C# type of each field type, and the enums and structs that those need.

use kenning_wire::field_type::{FieldType, FloatType};

use super::layout::{arrow, call, inner_call, member_scope, noted, pascal};
use super::{File, Side};
use crate::codegen::names::{Identifier, Scope, quote};

/// A C# type.
#[derive(Clone)]
pub struct Typed {
    pub code: String,
    /// The expression for its `Shape`, by which the SDK converts to it and from it.
    pub shape: String,
    /// A list's or an array's item, or a map's key.
    pub part: Option<Box<Typed>>,
}

impl Typed {
    fn plain(code: &str, shape: &str) -> Self {
        Self { code: code.to_owned(), shape: format!("_Binding.Shape.{shape}"), part: None }
    }
}

impl File {
    /// `words` names any enum or struct that this declares, and `original` is the name that those stand for.
    pub(super) fn typed(&mut self, field_type: &FieldType, words: &str, original: &str) -> Typed {
        match field_type {
            FieldType::Bool => Typed::plain("bool", "Bool"),
            FieldType::Int { bits, signed, .. } => {
                let names =
                    if *signed { ["SByte", "Short", "Int", "Long"] } else { ["Byte", "UShort", "UInt", "ULong"] };
                let name = names[(bits / 8).ilog2() as usize];
                Typed::plain(&name.to_lowercase(), name)
            }
            FieldType::Float(FloatType::F16 | FloatType::F32) => Typed::plain("float", "Float"),
            FieldType::Float(_) | FieldType::Angle { .. } => Typed::plain("double", "Double"),
            FieldType::Vec2(_) => Typed::plain("Vec2", "Vec2"),
            FieldType::Vec3(_) => Typed::plain("Vec3", "Vec3"),
            FieldType::Quat(_) | FieldType::Rotation(_) => Typed::plain("Quat", "Quat"),
            FieldType::String { .. } => Typed::plain("string", "String"),
            FieldType::Reference if self.side == Side::Server => Typed::plain("Entity", "Entity"),
            FieldType::Reference => Typed::plain("Reference", "Reference"),
            FieldType::Box => Typed::plain("Box", "Box"),
            FieldType::Ball => Typed::plain("Ball", "Ball"),
            FieldType::Enum(values) => self.enumeration(values, words, original),
            FieldType::Struct(members) => self.structure(members, words, original),
            FieldType::List { of, .. } | FieldType::Array { of, .. } => {
                let item = self.typed(of, words, original);
                self.list(item)
            }
            FieldType::Optional(of) => {
                let value = self.typed(of, words, original);
                let is_object = matches!(**of, FieldType::String { .. } | FieldType::Map { .. });
                let maker = if is_object { "OptionalObject" } else { "Optional" };
                Typed { part: value.part, ..self.shaped(format!("{}?", value.code), maker, &[value.shape]) }
            }
            FieldType::Map { key, of, .. } => {
                let (key, value) = (self.typed(key, &format!("{words}Key"), original), self.typed(of, words, original));
                let code = format!("IReadOnlyDictionary<{}, {}>", key.code, value.code);
                let map = self.shaped(code, "Map", &[key.shape.clone(), value.shape]);
                Typed { part: Some(key.into()), ..map }
            }
            _ => Typed::plain("ReadOnlyMemory<byte>", "Bytes"),
        }
    }

    /// What a field of this type is read from. An enum, or a list of them, is `int`s, which the SDK need not copy.
    pub(super) fn stored(&mut self, field_type: &FieldType, typed: &Typed) -> Typed {
        let index = Typed::plain("int", "EnumIndex");
        match field_type {
            FieldType::Enum(_) => index,
            FieldType::List { of, .. } if matches!(**of, FieldType::Enum(_)) => self.list(index),
            _ => typed.clone(),
        }
    }

    fn shaped(&mut self, code: String, maker: &str, arguments: &[String]) -> Typed {
        let shape = self.keep(&format!("Shape<{code}>"), "Shape", &call(&format!("_Binding.Shape.{maker}"), arguments));
        Typed { code, shape, part: None }
    }

    fn list(&mut self, item: Typed) -> Typed {
        let list = self.shaped(format!("ReadOnlyMemory<{}>", item.code), "List", std::slice::from_ref(&item.shape));
        Typed { part: Some(item.into()), ..list }
    }

    fn enumeration(&mut self, values: &[String], words: &str, original: &str) -> Typed {
        let name = self.types.claim(words);
        let mut scope = Scope::reserving([]);
        let value = |(index, value): (usize, &String)| {
            let name = scope.claim(&pascal(value));
            noted(&name, value, format!("{name} = {index},"))
        };
        let mut lines: Vec<_> = values.iter().enumerate().map(value).collect();
        // Only a client can meet a value that it does not know.
        let is_client = self.side == Side::Client;
        lines.extend(is_client.then(|| format!("{} = -1,", scope.claim("Unknown"))));
        self.declare("enum", &name, original, &[lines.join("\n")]);
        let casts =
            call(&format!("_Binding.Shape.Enum<{name}>"), &[format!("it => ({name})it"), "it => (int)it".into()]);
        let shape = self.keep(&format!("{}<{name}>", if is_client { "KeyShape" } else { "Shape" }), "Shape", &casts);
        Typed { code: name.to_string(), shape, part: None }
    }

    fn structure(&mut self, members: &[(String, FieldType)], words: &str, original: &str) -> Typed {
        let name = self.types.claim(words);
        let mut scope = member_scope(&name.to_string(), &[]);
        let (fields, typed, _) = self.struct_fields(&name, members, words, &mut scope);
        let mut parts = vec![fields];
        if self.side == Side::Client {
            parts.push("internal ulong absent;".to_owned());
            for (index, (member, _)) in members.iter().enumerate() {
                let has = scope.claim(&format!("Has{}", pascal(member)));
                let property = arrow(&format!("public readonly bool {has}"), &format!("(absent >> {index} & 1) == 0"));
                parts.push(noted(&has, member, property));
            }
        }
        self.declare("struct", &name, original, &parts);
        typed
    }

    /// Gives the lines that declare a struct's members, the struct's type, and the type of each member.
    pub(super) fn struct_fields(
        &mut self,
        name: &Identifier,
        members: &[(String, FieldType)],
        words: &str,
        scope: &mut Scope,
    ) -> (String, Typed, Vec<Typed>) {
        let (mut fields, mut types, is_client) = (Vec::new(), Vec::new(), self.side == Side::Client);
        let mut arguments = Vec::from_iter(is_client.then(|| format!("(ref {name} it) => ref it.absent")));
        for (member, field_type) in members {
            let field = scope.claim(&pascal(member));
            let typed = self.typed(field_type, &(words.to_owned() + &pascal(member)), member);
            fields.push(noted(&field, member, format!("public {} {field};", typed.code)));
            let mut parts = Vec::from_iter((!is_client).then(|| quote(member)));
            parts.extend([typed.shape.clone(), format!("(ref {name} it) => ref it.{field}")]);
            arguments.push(inner_call("_Binding.Shape.Member", &parts));
            types.push(typed);
        }
        (fields.join("\n"), self.shaped(name.to_string(), &format!("Struct<{name}>"), &arguments), types)
    }
}
