//! A session between a client that was built for one schema and a server of another.

use std::cell::RefCell;
use std::time::Duration;

use kenning::catalog::FieldInfo;
use kenning::client::{Client, ClientConfig, ClientEvent, SendError};
use kenning::{
    Admission, Audience, Command, CommandDecl, FieldType, Group, Link, PositionKind, Profile, ReceivedCommand, Route,
    Schema, Server, ServerEvent, Value, ValueError,
};
use kenning_wire::bridge::convert;
use kenning_wire::declare::FieldDecls;
use kenning_wire::typed::{FromValues, Record};
use kenning_wire::value;

use super::mutation::{KEY, NAMES, STEP, World};
use super::samples::{agree, sample, settled};

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    /// The client expects nothing, and uses dynamic values.
    None,
    /// It expects its declarations, sends typed commands, and reads values in its own types.
    ByName,
}

type Outcome = Result<(), String>;

struct Session {
    server: Server,
    client: Client,
    link: Link,
    commands: Vec<ReceivedCommand>,
    events: Vec<ClientEvent>,
}

/// An error says what went wrong first.
pub fn play(ours: &World, theirs: &World, binding: Binding) -> Outcome {
    let config = match binding {
        Binding::None => ClientConfig::default(),
        Binding::ByName => ClientConfig::default().expect_declarations(start(ours).catalog()),
    };
    let (mut server, mut client) = (start(theirs), Client::new(config));
    client.link_opened(Duration::ZERO);
    let link = server.open_link(None, [1; 16]);
    let mut session = Session { server, client, link, commands: Vec::new(), events: Vec::new() };
    session.tick()?;
    session.read_entities(ours, theirs, binding)?;
    session.read_events(ours, theirs, binding)?;
    session.send_commands(ours, theirs, binding)
}

fn start(world: &World) -> Server {
    let (mut schema, mut profile) = (toml::from_str::<Schema>(&world.file()).unwrap(), Profile::world());
    for (name, archetype) in &world.archetypes {
        if archetype.position == PositionKind::None {
            let key = sample(&archetype.fields[KEY].field_type, None, KEY, false);
            let Value::UInt(key) = key else { panic!("{key:?}") };
            (schema, profile) = (schema.group(name, Group::shared(key).member_named(name, KEY)), profile.group(name));
        } else {
            profile = profile.of_named(name);
        }
    }
    Server::new(schema.max_groups_per_session(NAMES.len()).profile("all", profile)).unwrap()
}

/// What an end writes to each of its fields.
fn samples<'a>(ours: &'a FieldDecls, theirs: Option<&FieldDecls>, trims: bool) -> Vec<(&'a str, Value)> {
    let field = |(name, field): (&'a String, &kenning::FieldDecl)| {
        let theirs = theirs.and_then(|fields| fields.get(name)).map(|field| &field.field_type);
        (theirs.is_some() || !trims).then(|| (name.as_str(), sample(&field.field_type, theirs, name, trims)))
    };
    ours.iter().filter_map(field).collect()
}

/// Checks each field that both ends have. `got` gives a value with its type.
fn receive(reader: &FieldDecls, sender: &FieldDecls, got: impl Fn(&str) -> Option<(Value, FieldType)>) -> Outcome {
    for (name, awaited) in samples(reader, Some(sender), false) {
        let (ours, Some(theirs)) = (&reader[name], sender.get(name)) else { continue };
        if ours.to != Audience::None && theirs.to != Audience::None {
            let (awaited, (value, field_type)) = (settled(&awaited, &ours.field_type), got(name).unwrap());
            if !agree((&value, &field_type), (&awaited, &ours.field_type), &theirs.field_type) {
                return Err(format!("field {name} is {value:?}, and not {awaited:?}"));
            }
        }
    }
    Ok(())
}

/// Checks what the client has of the server's fields.
fn read(ours: &FieldDecls, theirs: &FieldDecls, binding: Binding, value: impl Fn(&str) -> Option<Value>) -> Outcome {
    receive(ours, theirs, |name| {
        let (value, from, to) = (value(name)?, &theirs[name].field_type, &ours[name].field_type);
        Some(match binding {
            Binding::None => (value, from.clone()),
            Binding::ByName => (settled(&convert(value, from, to).unwrap(), to), to.clone()),
        })
    })
}

impl Session {
    fn tick(&mut self) -> Outcome {
        let now = self.server.tick_period() * self.server.last_tick() as u32;
        self.server.receive(self.link, self.client.take_outgoing(now));
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Greeted(greeting) => _ = self.server.admit(&greeting, Admission::new().profile("all")),
                ServerEvent::Command(command) => self.commands.push(command),
                other => panic!("{other:?}"),
            }
        }
        self.server.tick(now).for_each(|outgoing| self.client.receive(outgoing.bytes(), now));
        self.events = std::iter::from_fn(|| self.client.poll(now)).collect();
        match self.events.last() {
            Some(ClientEvent::Disconnected { cause, .. }) => Err(cause.to_string()),
            _ => Ok(()),
        }
    }

    fn read_entities(&mut self, ours: &World, theirs: &World, binding: Binding) -> Outcome {
        for (name, theirs) in &theirs.archetypes {
            let ours = ours.archetypes.get(name);
            let place = self.server.first_realm().filter(|_| theirs.position != PositionKind::None);
            let values = samples(&theirs.fields, ours.map(|it| &it.fields), false);
            let entity = self.server.spawn_values(name, place.map(|realm| (realm, [1.0, 1.0, 0.0])), &values).unwrap();
            self.tick()?;
            let held = self.client.store().entity(self.server.network_id(entity).unwrap()).unwrap();
            let Some(ours) = ours else { continue };
            if held.position(0.0).is_some() != (ours.position != PositionKind::None) {
                return Err(format!("{name} is at {:?}", held.position(0.0)));
            }
            read(&ours.fields, &theirs.fields, binding, |name| held.value(name))?;
        }
        Ok(())
    }

    fn read_events(&mut self, ours: &World, theirs: &World, binding: Binding) -> Outcome {
        for (name, theirs) in &theirs.events {
            let ours = ours.events.get(name).map(|it| &it.fields);
            self.server.emit_values(Route::Everyone, name, &samples(&theirs.fields, ours, false)).unwrap();
            self.tick()?;
            let Some(ClientEvent::Event(event)) = self.events.last() else { panic!("{:?}", self.events) };
            ours.map_or(Ok(()), |ours| read(ours, &theirs.fields, binding, |name| event.value(name)))?;
        }
        Ok(())
    }

    fn send_commands(&mut self, ours: &World, theirs: &World, binding: Binding) -> Outcome {
        for (name, ours) in &ours.commands {
            let theirs = theirs.commands.get(name).map(|it| &it.fields);
            let sent = match binding {
                Binding::None => self.client.send_values(name, &samples(&ours.fields, theirs, true)),
                Binding::ByName => send_typed(&mut self.client, name, ours, theirs),
            };
            let Some(theirs) = theirs else {
                assert_eq!(sent, Err(SendError::Unknown(format!("command {name:?}"))));
                continue;
            };
            sent.map_err(|error| error.to_string())?;
            self.tick()?;
            let command = match (self.commands.pop(), ours.input) {
                (Some(command), false) => command,
                (None, true) => continue,
                _ => return Err(format!("{name} is an input at one end")),
            };
            let got = |name: &str| command.values().find(|(other, _)| *other == name).map(|(_, value)| value.clone());
            receive(theirs, &ours.fields, |name| Some((got(name)?, theirs[name].field_type.clone())))?;
            for (name, field) in theirs.iter().filter(|(name, _)| !ours.fields.contains_key(*name)) {
                let default = field.default.as_ref().unwrap_or(&Value::Optional(None));
                assert_eq!(got(name), Some(settled(default, &field.field_type)));
            }
        }
        Ok(())
    }
}

thread_local!(static DECLARED: RefCell<CommandDecl> = RefCell::default());

/// What the derive would make of the command in `DECLARED`.
struct Typed<const NAME: usize>(Vec<Value>);

fn send_typed(
    client: &mut Client,
    name: &str,
    ours: &CommandDecl,
    theirs: Option<&FieldDecls>,
) -> Result<u64, SendError> {
    DECLARED.set(ours.clone());
    let values = samples(&ours.fields, theirs, false).into_iter();
    let values = values.map(|(name, value)| settled(&value, &ours.fields[name].field_type)).collect();
    match NAMES.iter().position(|other| *other == name) {
        Some(0) => client.send(&Typed::<0>(values)),
        Some(1) => client.send(&Typed::<1>(values)),
        Some(_) => client.send(&Typed::<2>(values)),
        None => client.send(&Typed::<3>(values)),
    }
}

impl<const NAME: usize> Record for Typed<NAME> {
    const NAME: &str = [NAMES[0], NAMES[1], NAMES[2], STEP][NAME];

    fn encode_field(&self, index: usize, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        value::encode(&self.0[index], field_type, out)
    }
}

impl<const NAME: usize> FromValues for Typed<NAME> {
    fn from_values(values: &[Value]) -> Option<Self> {
        Some(Self(values.into()))
    }

    fn read_fields(_: &[FieldInfo], values: &mut [Value]) -> Option<Self> {
        Self::from_values(values)
    }

    fn field_value(&self, index: usize) -> Option<Value> {
        self.0.get(index).cloned()
    }
}

impl<const NAME: usize> Command for Typed<NAME> {
    fn declaration() -> CommandDecl {
        DECLARED.with_borrow(Clone::clone)
    }
}
