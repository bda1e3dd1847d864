//! A type for each table, owned entity, event, command and input. Indices in them are those of the game's own catalog.

use heck::ToLowerCamelCase;
use kenning_wire::catalog::{ArchetypeInfo, CommandInfo, EventInfo, FieldInfo};
use kenning_wire::declare::{Audience, PositionKind};
use kenning_wire::field_type::{self, FieldType};

use super::File;
use super::layout::{arrow, block, call, member_scope, noted, pascal};
use super::types::Typed;
use crate::codegen::names::{Identifier, Scope, quote};

/// A field, as a generated type offers it.
struct Member<'a> {
    index: usize,
    field: &'a FieldInfo,
    name: Identifier,
    typed: Typed,
    stored: Typed,
}

impl Member<'_> {
    fn is_enum(&self) -> bool {
        matches!(self.field.field_type, FieldType::Enum(_))
    }

    /// The type that it is read as, and the cast to that from what is stored.
    fn read_as(&self) -> (&str, String) {
        if self.is_enum() {
            (&self.typed.code, format!("({})", self.typed.code))
        } else {
            (&self.stored.code, "".into())
        }
    }

    fn noted(&self, code: String) -> String {
        noted(&self.name, &self.field.name, code)
    }

    fn getter(&self) -> String {
        let (Self { index, name, stored, .. }, (code, cast)) = (self, self.read_as());
        self.noted(arrow(&format!("public {code} {name}"), &format!("{cast}bound.Get<{}>({index})", stored.code)))
    }

    /// A table's span, or for a team field a method that gives null while it is absent.
    fn column(&self) -> String {
        let (Self { index, name, stored, .. }, (code, cast)) = (self, self.read_as());
        let column = format!("bound.Column<{}>({index})", stored.code);
        if self.field.audience == Audience::Team {
            // Not `?:`, in which C# would turn the null into an empty `ReadOnlyMemory`.
            let body = format!("if (!bound.Has(row, {index})) return null;\nreturn {cast}{column}[row];");
            return self.noted(block(&format!("public {}? {name}(int row)", code.trim_end_matches('?')), &body));
        }
        let column = if self.is_enum() { format!("MemoryMarshal.Cast<int, {code}>({column})") } else { column };
        self.noted(arrow(&format!("public ReadOnlySpan<{code}> {name}"), &column))
    }

    /// A member that says something about it: a table's method, or a property of anything else.
    fn about(&self, scope: &mut Scope, of_row: bool, question: Question) -> Option<String> {
        let (words, plain) = (pascal(&self.field.name), field_type::required(&self.field.field_type));
        let (returned, words, method, key) = match (question, plain, &self.typed.part) {
            (Question::Has, ..) => ("bool".to_owned(), format!("Has{words}"), "Has", None),
            (Question::Changed, ..) => ("bool".to_owned(), words + "Changed", "Changed", None),
            (Question::Items, FieldType::Map { .. }, Some(key)) => {
                (format!("_Binding.ChangedKeys<{}>", key.code), words + "Changes", "ChangedKeys", Some(&key.shape))
            }
            _ if field_type::is_container(plain) => {
                ("_Client.ChangedItems".to_owned(), words + "Changes", "ChangedItems", None)
            }
            _ => return None,
        };
        let (name, parameters) = (scope.claim(&words), if of_row { "(int row)" } else { "" });
        let arguments = [of_row.then(|| "row".to_owned()), Some(self.index.to_string()), key.cloned()];
        let value = call(&format!("bound.{method}"), &arguments.into_iter().flatten().collect::<Vec<_>>());
        Some(noted(&name, &self.field.name, arrow(&format!("public {returned} {name}{parameters}"), &value)))
    }
}

#[derive(Clone, Copy)]
enum Question {
    Has,
    Changed,
    Items,
}

/// These are named last, so that they rename no field.
fn answers(fields: &[Member<'_>], scope: &mut Scope, of_row: bool, questions: &[Question]) -> Vec<String> {
    let pairs = fields.iter().flat_map(|field| questions.iter().map(move |question| (field, *question)));
    pairs.filter_map(|(field, question)| field.about(scope, of_row, question)).collect()
}

/// The members of a view of an event or an input. `source` is the SDK's type for that.
fn row_view(name: &Identifier, record: &str, source: &str, fields: &[Member<'_>], scope: &mut Scope) -> Vec<String> {
    let mut members = vec![
        "private readonly _Binding.BoundRow bound;".to_owned(),
        arrow(&format!("private {name}(_Binding.BoundRow bound)"), "this.bound = bound"),
    ];
    members.extend(fields.iter().map(Member::getter));
    members.extend(answers(fields, scope, false, &[Question::Has]));
    members.push(arrow(
        &format!("public static {name}? From({source} source)"),
        &format!("{record}.Bind(source) is _Binding.BoundRow bound ? new {name}(bound) : null"),
    ));
    members
}

impl File {
    /// Names the fields that go to `audiences`, and declares their types.
    fn members<'a>(
        &mut self,
        owner: &str,
        fields: &'a [FieldInfo],
        audiences: &[Audience],
        mut name: impl FnMut(&str) -> Identifier,
    ) -> Vec<Member<'a>> {
        let fields = fields.iter().enumerate().filter(|(_, field)| audiences.contains(&field.audience));
        let member = |(index, field): (usize, &'a FieldInfo)| {
            let typed = self.typed(&field.field_type, &(pascal(owner) + &pascal(&field.name)), &field.name);
            Member { index, field, name: name(&field.name), stored: self.stored(&field.field_type, &typed), typed }
        };
        fields.map(member).collect()
    }

    /// Keeps the `RecordShape` that reads these of a declaration's `count` fields.
    fn record(&mut self, declaration: String, count: usize, members: &[Member<'_>]) -> String {
        let mut arguments = vec![format!("Catalog.{declaration}")];
        arguments.resize(count + 1, "default(_Binding.Shape)".to_owned());
        members.iter().for_each(|member| arguments[member.index + 1].clone_from(&member.stored.shape));
        self.keep("RecordShape", "Record", &call("new _Binding.RecordShape", &arguments))
    }

    pub(super) fn table(&mut self, index: usize, archetype: &ArchetypeInfo) {
        let name = self.types.claim(&(pascal(&archetype.name) + "Table"));
        let mut scope = member_scope(&name.to_string(), &["MemoryMarshal", "Table"]);
        let audiences = [Audience::All, Audience::Enter, Audience::Team];
        let fields = self.members(&archetype.name, &archetype.fields, &audiences, |it| scope.claim(&pascal(it)));
        let record = self.record(format!("Archetypes[{index}]"), archetype.fields.len(), &fields);
        let constant = |Member { field, .. }: &Member<'_>| {
            let constant = scope.claim(&(pascal(&field.name) + "Field"));
            format!("public const string {constant} = {};", quote(&field.name))
        };
        let mut members = vec![
            fields.iter().map(constant).collect::<Vec<_>>().join("\n"),
            "private readonly _Binding.BoundTable bound;".to_owned(),
            arrow(&format!("public {name}(Store store)"), &format!("bound = {record}.Bind(store)")),
            arrow("public Table Table", "bound.Table"),
        ];
        members.retain(|member| !member.is_empty());
        members.extend(fields.iter().map(Member::column));
        // These are named after the fields, so that making a field smooth renames no other.
        let mut drawn = |returned: &str, original: &str, call: String| {
            let name = scope.claim(&format!("Drawn{}", pascal(original)));
            let method = arrow(&format!("public {returned} {name}(int row, double tick)"), &call);
            members.push(noted(&name, original, method));
        };
        let is_positioned = archetype.position != PositionKind::None;
        if is_positioned {
            drawn("Vec3", "position", "Table.DrawnPosition(row, tick)".to_owned());
        }
        for Member { index, field, typed, .. } in fields.iter().filter(|member| member.field.smooth) {
            drawn(&typed.code, &field.name, format!("bound.Drawn{}(row, {index}, tick)", pascal(&typed.code)));
        }
        if is_positioned {
            drawn("_Client.Pose", "pose", "Table.DrawnPose(row, tick)".to_owned());
        }
        members.extend(answers(&fields, &mut scope, true, &[Question::Has, Question::Changed, Question::Items]));
        self.declare("readonly struct", &name, &archetype.name, &members);
    }

    pub(super) fn owned(&mut self, index: usize, archetype: &ArchetypeInfo) {
        let name = self.types.claim(&format!("Owned{}", pascal(&archetype.name)));
        let mut scope = member_scope(&name.to_string(), &["Entity", "From"]);
        let fields =
            self.members(&archetype.name, &archetype.fields, &[Audience::Owner], |it| scope.claim(&pascal(it)));
        let record = self.record(format!("Archetypes[{index}]"), archetype.fields.len(), &fields);
        let constructor = format!("private {name}(OwnedEntity entity, _Binding.BoundRow bound)");
        let mut members = vec![
            "private readonly _Binding.BoundRow bound;".to_owned(),
            arrow(&constructor, "(Entity, this.bound) = (entity, bound)"),
            "public OwnedEntity Entity { get; }".to_owned(),
        ];
        members.extend(fields.iter().map(Member::getter));
        members.extend(answers(&fields, &mut scope, false, &[Question::Has, Question::Items]));
        members.push(arrow(
            &format!("public static {name}? From(OwnedEntity entity)"),
            &format!("{record}.Bind(entity) is _Binding.BoundRow bound ? new {name}(entity, bound) : null"),
        ));
        self.declare("readonly struct", &name, &archetype.name, &members);
    }

    pub(super) fn event(&mut self, index: usize, event: &EventInfo) {
        let name = self.types.claim(&(pascal(&event.name) + "Event"));
        let mut scope = member_scope(&name.to_string(), &["From"]);
        let fields = self.members(&event.name, &event.fields, &[Audience::All], |it| scope.claim(&pascal(it)));
        let record = self.record(format!("Events[{index}]"), event.fields.len(), &fields);
        let members = row_view(&name, &record, "ReceivedEvent", &fields, &mut scope);
        self.declare("readonly struct", &name, &event.name, &members);
    }

    pub(super) fn command(&mut self, index: usize, command: &CommandInfo) {
        let name = self.types.claim(&(pascal(&command.name) + "Command"));
        let mut scope = Scope::reserving(["builder", "item"]);
        let parameter = |name: &str| scope.claim(&name.to_lower_camel_case());
        let (mut parameters, mut body) = (Vec::new(), vec!["CommandBuilder builder = this.bound.Begin();".to_owned()]);
        let fields = self.members(&command.name, &command.fields, &[Audience::All], parameter);
        for member @ Member { index, field, name, typed, .. } in &fields {
            let (declared, statement) = match (&field.field_type, &typed.part) {
                (FieldType::List { .. } | FieldType::Array { .. }, Some(item)) => {
                    (format!("ReadOnlySpan<{}>", item.code), format!("AddList({index}, {}, {name})", item.shape))
                }
                (FieldType::Bytes { .. }, _) => ("ReadOnlySpan<byte>".to_owned(), format!("AddBytes({index}, {name})")),
                _ => (typed.code.clone(), format!("Add({index}, {}, {name})", typed.shape)),
            };
            parameters.push(format!("{declared} {name}"));
            body.push(member.noted(format!("this.bound.{statement};")));
        }
        body.push("return builder;".to_owned());
        let constructor = |source: &str| {
            let argument = source.to_lowercase();
            let bound = format!("bound = new _Binding.BoundCommand(_Declared.Catalog.Commands[{index}], {argument})");
            arrow(&format!("public {name}({source} {argument})"), &bound)
        };
        let members = [
            "private readonly _Binding.BoundCommand bound;".to_owned(),
            constructor("Store"),
            constructor("Catalog"),
            arrow("public bool Exists", "bound.Exists"),
            block(&call("public CommandBuilder With", &parameters), &body.join("\n")),
        ];
        self.declare("sealed class", &name, &command.name, &members);
        if command.input {
            self.input(index, command, fields);
        }
    }

    /// How a prediction's step reads an input. It has the types of the command's parameters.
    fn input(&mut self, index: usize, command: &CommandInfo, mut fields: Vec<Member<'_>>) {
        let name = self.types.claim(&(pascal(&command.name) + "Input"));
        let mut scope = member_scope(&name.to_string(), &["From"]);
        fields.iter_mut().for_each(|member| member.name = scope.claim(&pascal(&member.field.name)));
        let record = self.record(format!("Commands[{index}]"), command.fields.len(), &fields);
        let members = row_view(&name, &record, "PendingInput", &fields, &mut scope);
        self.declare("readonly struct", &name, &command.name, &members);
    }
}
