//! Letting clients in, and sending them away.

use godot::prelude::*;
use kenning::{Admission, Greeting};

use super::KenningServer;
use super::world::World;
use crate::failure::{Outcome, invalid, narrow};
use crate::values::text;

/// A client that wants to join.
///
/// It is turned away unless the server admits it within the world's `admission_ms`.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KenningGreeting {
    /// The client's credential, for you to check. It is empty if it is not UTF-8.
    #[var(no_set)]
    token: GString,
    /// The same, as it was sent.
    #[var(no_set)]
    token_bytes: PackedByteArray,
    /// The kind of session that the client says it is. Like the token, it is the client's word.
    #[var(no_set)]
    kind: GString,
    /// The IP address that it connected from.
    #[var(no_set)]
    address: GString,
    greeting: Greeting,
    world: u64,
}

impl KenningGreeting {
    pub(super) fn new(world: &World, greeting: Greeting) -> Gd<Self> {
        Gd::from_object(Self {
            token: text(str::from_utf8(greeting.token()).unwrap_or_default()),
            token_bytes: greeting.token().into(),
            kind: text(greeting.kind()),
            address: greeting.address().map(|address| text(&address.to_string())).unwrap_or_default(),
            greeting,
            world: world.number,
        })
    }
}

impl KenningServer {
    fn decide<T>(
        &self,
        greeting: Option<Gd<KenningGreeting>>,
        decide: impl FnOnce(&World, &Greeting) -> Outcome<T>,
    ) -> Outcome<T> {
        let (world, greeting) = (self.world()?, greeting.ok_or_else(|| invalid("the greeting is null"))?);
        let greeting = greeting.bind();
        world.require_own(greeting.world, "greeting")?;
        decide(&world, &greeting.greeting)
    }
}

#[godot_api(secondary)]
impl KenningServer {
    /// Lets a client in, and gives its session. `profile` says what it sees, and `role` which commands it may send.
    /// If the client has gone or the server is full, the session is closed at once.
    #[func]
    fn admit(
        &self,
        greeting: Option<Gd<KenningGreeting>>,
        #[opt(default = "")] profile: GString,
        #[opt(default = "")] role: GString,
    ) -> Outcome<i64> {
        let admission = Admission::new().role(role.to_string());
        let admission = if profile.is_empty() { admission } else { admission.profile(profile.to_string()) };
        self.decide(greeting, |world, greeting| {
            let session = world.engine().admit(greeting, admission)?;
            world.opened.borrow_mut().push_back(session);
            Ok(world.session_handle(session))
        })
    }

    /// Turns a client away, with a code of 100 or more.
    #[func]
    fn reject(
        &self,
        greeting: Option<Gd<KenningGreeting>>,
        code: i64,
        #[opt(default = "")] explanation: GString,
    ) -> Outcome {
        let (code, explanation) = (narrow(code, "a code")?, explanation.to_string());
        self.decide(greeting, |world, greeting| Ok(world.engine().reject(greeting, code, &explanation)?))
    }

    /// Closes a session, with a code of 100 or more. The events that were emitted before arrive first.
    #[func]
    fn kick(&self, session: i64, code: i64, #[opt(default = "")] explanation: GString) -> Outcome {
        let code = narrow(code, "a code")?;
        self.steer(session, |_| Ok(explanation.to_string()), |engine, session, why| engine.kick(session, code, &why))
    }
}
