//! A struct for each archetype, event and command, for the .NET server. They suit one catalog, and carry its hash.

use kenning_wire::catalog::{Catalog, FieldInfo};
use kenning_wire::message::CatalogHash;

use super::layout::{arrow, block, call, member_scope, noted, pascal};
use super::{File, Side};
use crate::codegen::names::quote;

const TYPES_IN_USE: &str = "Ball Box Entity Quat Vec2 Vec3";
const USINGS: &str = "using global::Kenning.Client;\nusing global::Kenning.Server;\nusing global::System;\n\
                      using global::System.Collections.Generic;\nusing _Binding = global::Kenning.Server.Binding;\n\
                      using _Server = global::Kenning.Server;";
const ARCHETYPE: &str = "IArchetype";

pub fn generate(catalog: &Catalog, hash: CatalogHash, namespace: &str) -> String {
    let mut file = File::new(Side::Server, TYPES_IN_USE, USINGS);
    file.statics.push(format!("public const ulong Hash = 0x{:016x};", u64::from_be_bytes(hash)));
    for (index, archetype) in catalog.archetypes.iter().enumerate() {
        file.declaration((ARCHETYPE, "Entity"), index, &archetype.name, &archetype.fields);
    }
    for (index, event) in catalog.events.iter().enumerate() {
        file.declaration(("IEvent", "Event"), index, &event.name, &event.fields);
    }
    for (index, command) in catalog.commands.iter().enumerate() {
        let suffix = if command.input { "Input" } else { "Command" };
        file.declaration(("ICommand", suffix), index, &command.name, &command.fields);
    }
    file.finish(namespace)
}

impl File {
    fn declaration(&mut self, (interface, suffix): (&str, &str), index: usize, original: &str, fields: &[FieldInfo]) {
        let name = self.types.claim(&(pascal(original) + suffix));
        let mut scope = member_scope(&name.to_string(), &[]);
        let members = Vec::from_iter(fields.iter().map(|field| (field.name.clone(), field.field_type.clone())));
        let (lines, whole, types) = self.struct_fields(&name, &members, &pascal(original), &mut scope);
        let mut parts = Vec::from_iter((!fields.is_empty()).then_some(lines));

        // These are named after the fields, so that they rename none.
        for (field, typed) in fields.iter().zip(types).filter(|_| interface == ARCHETYPE) {
            let (constant, of) =
                (scope.claim(&(pascal(&field.name) + "Field")), format!("_Server.Field<{}>", typed.code));
            let arguments = ["Hash".to_owned(), quote(original), quote(&field.name), typed.shape];
            let kept = self.keep_any(&of, "Field", &call(&format!("new {of}"), &arguments));
            parts.push(noted(&constant, &field.name, arrow(&format!("public static {of} {constant}"), &kept)));
        }

        let (declaration, interface) = (format!("Declaration<{name}>"), format!("_Server.{interface}<{name}>"));
        let arguments = ["Hash".to_owned(), index.to_string(), quote(original), whole.shape];
        let kept = self.keep(&declaration, "Declaration", &call(&format!("new _Binding.{declaration}"), &arguments));
        parts.push(arrow(&format!("readonly _Binding.{declaration} {interface}.Declaration"), &kept));
        let code = block(&format!("public struct {name} : {interface}"), &parts.join("\n\n"));
        self.items.push(noted(&name, original, code));
    }
}
