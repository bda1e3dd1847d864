//! Finding what differs between two sides' declarations, which are matched by name.

use std::collections::HashSet;
use std::fmt::Display;
use std::mem::discriminant;

use super::{Change, Difference, Effect, Kind, Side};
use crate::catalog::{ArchetypeInfo, Catalog, CommandInfo, EventInfo, FieldInfo, SetInfo};
use crate::declare::{
    ArchetypeDecl, Audience, CommandDecl, EventDecl, FieldDecls, Literal, PositionKind, in_catalog_order,
};
use crate::field_type::{FieldType, as_declared, required};
use crate::value::Value;

const SIDES: [Side; 2] = [Side::First, Side::Second];
const HARMLESS: [Effect; 2] = [Effect::None; 2];

/// Every difference between two catalogs.
pub fn compare(first: &Catalog, second: &Catalog) -> Vec<Difference> {
    let (catalogs, mut found) = ([first, second], Vec::new());
    let mut world = Comparison::new(Kind::World, "");
    world.setting("tick_hz", catalogs.map(|it| it.tick_hz));
    world.setting("request_rate", catalogs.map(|it| it.request_rate));
    world.setting("request_depth", catalogs.map(|it| it.request_depth));
    world.setting("max_groups_per_session", catalogs.map(|it| it.group_limit));
    found.append(&mut world.found);
    let sets = |at: &mut Comparison<'_>, sets: [&SetInfo; 2]| at.set(sets, catalogs);
    found.extend(each(Kind::Archetype, catalogs.map(|it| &it.archetypes[..]), |it| &it.name, Comparison::archetype));
    found.extend(each(Kind::Command, catalogs.map(|it| &it.commands[..]), |it| &it.name, Comparison::command));
    found.extend(each(Kind::Event, catalogs.map(|it| &it.events[..]), |it| &it.name, Comparison::event));
    found.extend(each(Kind::GroupSet, catalogs.map(|it| &it.sets[..]), |it| &it.name, sets));
    found.extend(each(Kind::RealmKind, catalogs.map(|it| &it.realm_kinds[..]), |it| it, |_, _| {}));
    found.extend(each(Kind::Profile, catalogs.map(|it| &it.profiles[..]), |it| it, |_, _| {}));
    found
}

/// The differences in position and fields between a declaration, which is the first side, and a catalog's archetype.
pub fn compare_archetype(declared: &ArchetypeDecl, info: &ArchetypeInfo) -> Vec<Difference> {
    let ours = ArchetypeInfo { position: declared.position, fields: fields_of(&declared.fields), ..info.clone() };
    Comparison::run(Kind::Archetype, &info.name, |at| at.archetype([&ours, info]))
}

/// The same for a command.
pub fn compare_command(declared: &CommandDecl, info: &CommandInfo) -> Vec<Difference> {
    let ours = CommandInfo::new(&info.name, declared.rate, fields_of(&declared.fields), declared.input);
    Comparison::run(Kind::Command, &info.name, |at| at.command([&ours, info]))
}

/// The same for an event.
pub fn compare_event(declared: &EventDecl, info: &EventInfo) -> Vec<Difference> {
    let ours = EventInfo::new(&info.name, declared.reliable, fields_of(&declared.fields));
    Comparison::run(Kind::Event, &info.name, |at| at.event([&ours, info]))
}

/// Declared fields as a catalog would list them.
pub fn fields_of(declared: &FieldDecls) -> Vec<FieldInfo> {
    let infos = in_catalog_order(declared).into_iter().map(|(name, field)| FieldInfo {
        default: field.default.clone(),
        ..FieldInfo::new(name, field.to, field.wire_type(), field.smooth)
    });
    infos.collect()
}

enum Pair<'a, T> {
    Both([&'a T; 2]),
    Only(Side, &'a T),
}

/// Each name of either side once. Should a name repeat, the first is the one.
fn by_name<'a, T>(sides: [&'a [T]; 2], name_of: fn(&T) -> &String) -> impl Iterator<Item = (&'a String, Pair<'a, T>)> {
    let mut names: Vec<&String> = sides.into_iter().flatten().map(name_of).collect();
    names.sort();
    names.dedup();
    names.into_iter().filter_map(move |name| {
        let pair = match sides.map(|items| items.iter().find(|item| name_of(item) == name)) {
            [Some(first), Some(second)] => Pair::Both([first, second]),
            [Some(first), None] => Pair::Only(Side::First, first),
            [None, second] => Pair::Only(Side::Second, second?),
        };
        Some((name, pair))
    })
}

fn each<'a, T>(
    kind: Kind,
    sides: [&'a [T]; 2],
    name_of: fn(&T) -> &String,
    compare: impl Fn(&mut Comparison<'a>, [&T; 2]),
) -> impl Iterator<Item = Difference> {
    by_name(sides, name_of).flat_map(move |(name, pair)| {
        Comparison::run(kind, name, |at| match pair {
            Pair::Both(items) => compare(at, items),
            Pair::Only(side, _) => at.note(Change::Declaration(side)),
        })
    })
}

/// A walk through one declaration.
struct Comparison<'a> {
    kind: Kind,
    name: &'a str,
    path: Option<String>,
    found: Vec<Difference>,
}

impl<'a> Comparison<'a> {
    fn new(kind: Kind, name: &'a str) -> Self {
        Self { kind, name, path: None, found: Vec::new() }
    }

    fn run(kind: Kind, name: &'a str, walk: impl FnOnce(&mut Self)) -> Vec<Difference> {
        let mut comparison = Self::new(kind, name);
        walk(&mut comparison);
        comparison.found
    }

    fn note(&mut self, change: Change) {
        self.found.push(Difference { kind: self.kind, name: self.name.to_owned(), path: self.path.clone(), change });
    }

    fn inside(&mut self, step: impl Display, walk: impl FnOnce(&mut Self)) {
        let outer = self.path.replace(format!("{}{step}", self.path.as_deref().unwrap_or_default()));
        walk(self);
        self.path = outer;
    }

    fn setting<T: Display + PartialEq>(&mut self, key: &'static str, values: [T; 2]) {
        self.setting_with(key, values, HARMLESS);
    }

    fn setting_with<T: Display + PartialEq>(&mut self, key: &'static str, values: [T; 2], effects: [Effect; 2]) {
        if values[0] != values[1] {
            self.note(Change::Setting { key, values: values.map(|value| value.to_string()), effects });
        }
    }

    /// A promise of the server's. A client that was built for it loses something without it.
    fn promise(&mut self, key: &'static str, values: [bool; 2], loss: &'static str) {
        self.setting_with(key, values, values.map(|relies| if relies { Effect::Degrades(loss) } else { Effect::None }));
    }

    fn archetype(&mut self, sides: [&ArchetypeInfo; 2]) {
        let effects = match sides.iter().any(|it| it.position == PositionKind::None) {
            true => [Effect::Breaks("only one end gives it a position"); 2],
            false => HARMLESS,
        };
        self.setting_with("position", sides.map(|it| word(it.position)), effects);
        self.promise("referable", sides.map(|it| it.referable), "no reference can name its entities");
        self.setting("written_every", sides.map(|it| it.written_every));
        let facing = |it: &ArchetypeInfo| Some(format!("{:?}", it.fields.get(it.facing?)?.name));
        self.setting("facing", sides.map(|it| facing(it).unwrap_or_else(|| "none".into())));
        self.fields(sides.map(|it| &it.fields[..]));
    }

    fn command(&mut self, sides: [&CommandInfo; 2]) {
        self.setting_with("input", sides.map(|it| it.input), [Effect::Breaks("only one end makes it an input"); 2]);
        let rate = |client: usize| match sides[client].rate > sides[1 - client].rate {
            true => Effect::Degrades("those past the server's rate are refused"),
            false => Effect::None,
        };
        self.setting_with("rate", sides.map(|it| it.rate), [0, 1].map(rate));
        self.fields(sides.map(|it| &it.fields[..]));
    }

    fn event(&mut self, sides: [&EventInfo; 2]) {
        self.promise("reliable", sides.map(|it| it.reliable), "a slow client can lose it");
        self.fields(sides.map(|it| &it.fields[..]));
    }

    fn set(&mut self, sides: [&SetInfo; 2], catalogs: [&Catalog; 2]) {
        self.setting("selector", sides.map(|it| word(it.selector)));
        self.setting("signed keys", sides.map(|it| it.signed));
        self.promise("open to requests", sides.map(|it| it.requestable), "its requests are refused");
        let members = |side: usize| {
            let name = |&(archetype, field): &(usize, usize)| {
                let archetype = catalogs[side].archetypes.get(archetype)?;
                Some(format!("{}.{}", archetype.name, archetype.fields.get(field)?.name))
            };
            format!("{:?}", Vec::from_iter(sides[side].members.iter().filter_map(name)))
        };
        self.setting("members", [0, 1].map(members));
    }

    fn fields(&mut self, sides: [&[FieldInfo]; 2]) {
        for (name, pair) in by_name(sides, |field| &field.name) {
            self.inside(name, |at| match pair {
                Pair::Both(fields) => at.field(fields),
                Pair::Only(side, field) => at.note(Change::Field {
                    side,
                    field_type: field.field_type.clone(),
                    has_fallback: super::fallback(field).is_some(),
                    travels: field.audience != Audience::None,
                }),
            });
        }
    }

    fn field(&mut self, sides: [&FieldInfo; 2]) {
        let audience = |client: usize| match (sides[client].audience, sides[1 - client].audience) {
            (Audience::None, _) | (_, Audience::All) => Effect::None,
            (_, Audience::None) => Effect::Degrades("it is absent"),
            (_, Audience::Enter) => Effect::Degrades("it comes with the entity's enter, and never changes"),
            (_, Audience::Owner) => Effect::Degrades("it is only in the owner state"),
            (_, Audience::Team) => Effect::Degrades("it is absent outside the entity's team"),
        };
        self.setting_with("to", sides.map(|it| word(it.audience)), [0, 1].map(audience));
        self.promise("smooth", sides.map(|it| it.smooth), "it is not drawn between ticks");
        let default = |it: &FieldInfo, value: &Value| Literal::of(value, &it.field_type).to_string();
        self.setting("default", sides.map(|it| it.default.as_ref().map_or("unset".into(), |value| default(it, value))));
        let types = sides.map(|it| as_declared(&it.field_type));
        if sides.iter().all(|it| it.audience != Audience::None) {
            self.types(types.each_ref());
        } else {
            self.setting("type", types.map(|it| format!("{it:#}")));
        }
    }

    fn types(&mut self, sides: [&FieldType; 2]) {
        use FieldType::*;
        let [first, second] = sides.map(required);
        let (bridges, is_same) = match (first, second) {
            (List { cap, .. }, Array { len, .. }) | (Array { len, .. }, List { cap, .. }) => (cap >= len, false),
            (Array { len: a, .. }, Array { len: b, .. }) => (a == b, true),
            (List { cap: a, .. }, List { cap: b, .. }) | (Map { cap: a, .. }, Map { cap: b, .. }) => (true, a == b),
            (Struct(_), Struct(_)) | (Enum(_), Enum(_)) => (true, true),
            _ => (discriminant(first) == discriminant(second), first == second),
        };
        if !bridges {
            return self.note(Change::Unbridged(sides.map(Clone::clone)));
        }
        if !is_same || matches!(sides[0], Optional(_)) != matches!(sides[1], Optional(_)) {
            self.note(Change::Bridged(sides.map(Clone::clone)));
        }
        match (first, second) {
            (List { of: a, .. } | Array { of: a, .. }, List { of: b, .. } | Array { of: b, .. }) => {
                self.inside("[]", |at| at.types([a, b]));
            }
            (Map { key: key_a, of: a, .. }, Map { key: key_b, of: b, .. }) => {
                self.inside("[key]", |at| at.types([key_a, key_b]));
                self.inside("[]", |at| at.types([a, b]));
            }
            (Struct(a), Struct(b)) => self.members([a, b]),
            (Enum(a), Enum(b)) if a != b => self.variants([a, b]),
            _ => {}
        }
    }

    fn members(&mut self, sides: [&[(String, FieldType)]; 2]) {
        for (name, pair) in by_name(sides, |(name, _)| name) {
            self.inside(format_args!(".{name}"), |at| match pair {
                Pair::Both(members) => at.types(members.map(|(_, of)| of)),
                Pair::Only(side, (_, of)) => {
                    let has_fallback = matches!(of, FieldType::Optional(_));
                    at.note(Change::Field { side, field_type: of.clone(), has_fallback, travels: true });
                }
            });
        }
    }

    fn variants(&mut self, sides: [&[String]; 2]) {
        let known: [HashSet<_>; 2] = sides.map(|names| names.iter().collect());
        let [first, second] = SIDES.map(|side| {
            let (shared, own): (Vec<_>, _) =
                sides[side as usize].iter().partition(|name| known[1 - side as usize].contains(name));
            own.into_iter().for_each(|name| self.note(Change::Variant(side, name.clone())));
            shared
        });
        if first != second {
            self.note(Change::Order);
        }
    }
}

/// A plain enum's variant, as a world file spells it.
fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
