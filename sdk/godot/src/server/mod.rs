//! The server's node. Its other methods are in the files beside this one, by topic.

mod admission;
mod attachments;
mod commands;
mod emit;
mod entities;
mod listen;
mod marker;
mod realms;
mod replica;
mod rewind;
mod sessions;
mod steering;
mod tick;
mod world;

use std::cell::RefCell;
use std::rc::Rc;

use godot::classes::Engine;
use godot::classes::notify::NodeNotification;
use godot::global::Error;
use godot::prelude::*;

use self::admission::KenningGreeting;
use self::commands::{KenningCommand, KenningGroupRequest};
use self::world::World;
use crate::failure::{Outcome, fail, reported};
use crate::input::KenningInput;
use crate::nodes::{self, Hook};
use crate::space::{self, Space};

/// The group of every server in the tree.
const SERVERS: &str = "_kenning_servers";

#[derive(Default)]
enum State {
    /// The first call that needs the world loads it, so that any `_ready` can.
    #[default]
    Unloaded,
    Loaded(Rc<World>),
    ShutDown,
}

/// Runs a world, and sends each client what it sees of it.
///
/// Nobody gets in until you [method admit] their greeting. It replicates each node with a [KenningEntity] that is
/// below its parent. It ticks at the start of a physics frame, even while the tree is paused.
///
/// An `entity` argument is a handle or a replicated node. Points and lengths are the scene's, as [member axes] says.
/// A mistake prints an error, and gives an error code or else 0, null or something empty.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KenningServer {
    /// The TOML file that declares the world. An export takes it along.
    #[export(file = "*.toml")]
    world_file: GString,
    /// Where it listens. `ws://:4001` is loopback alone, and `ws://0.0.0.0:4001` is every interface. Port 0 is any.
    #[export]
    #[init(val = PackedStringArray::from([GString::from("ws://:4001")]))]
    urls: PackedStringArray,
    /// Whether it calls [method listen] by itself, in its first physics frame.
    #[export]
    #[init(val = true)]
    autostart: bool,
    /// How a realm's axes lie in the scene. It is read when the world is loaded.
    #[export]
    #[var(hint = ENUM, hint_string = space::AXES_HINT)]
    axes: i64,
    /// The scale of a 2D game, since a world file is in metres.
    #[export(range = (0.001, 1000.0, or_greater))]
    #[init(val = space::PIXELS_PER_METRE)]
    pixels_per_metre: f64,
    /// How many times in a row `_kenning_step` is given the last input again, when no new one has come.
    #[export(range = (0.0, 30.0, or_greater))]
    #[init(val = 4)]
    max_repeats: i64,

    /// The PEM file of the certificate chain for `tls://`, `wss://` and `https://`. Without it a certificate is made.
    #[export_group(name = "Network")]
    #[export(global_file)]
    certificate_file: GString,
    /// The PEM file of its private key.
    #[export(global_file)]
    key_file: GString,
    /// The origins whose web pages may connect, such as `https://game.example`.
    #[export]
    allowed_origins: PackedStringArray,
    /// The addresses or networks, such as `10.0.0.0/8`, of proxies that are believed about a client's address.
    #[export]
    trusted_proxies: PackedStringArray,

    /// Milliseconds that are added to each round trip, to try the game on a bad network. A release export emulates nothing.
    #[export_group(name = "Emulated Link", prefix = "emulated_")]
    #[export(range = (0.0, 1000.0, or_greater))]
    emulated_lag_ms: i64,
    /// Each packet takes up to this many milliseconds more.
    #[export(range = (0.0, 1000.0, or_greater))]
    emulated_jitter_ms: i64,
    /// The share of packets that are lost.
    #[export(range = (0.0, 1.0, 0.01))]
    emulated_loss: f64,

    state: RefCell<State>,
    hooks: Vec<Hook>,
    has_had_a_frame: bool,
    base: Base<Node>,
}

#[godot_api]
impl INode for KenningServer {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::ENTER_TREE if !nodes::is_in_editor() => {
                let this = self.to_gd();
                self.has_had_a_frame = false;
                self.hooks = vec![
                    Hook::new(&this.get_tree(), "physics_frame", this.clone(), Self::run_frame),
                    Hook::new(&this, "tree_exiting", this.clone(), Self::shut_down),
                ];
                self.base_mut().add_to_group(SERVERS);
                self.loaded().inspect(|world| marker::enrol_all(&this, world));
            }
            NodeNotification::EXIT_TREE => self.hooks.clear(),
            _ => {}
        }
    }

    #[func(gd_self)]
    fn on_set(this: Gd<Self>, _property: StringName, _value: Variant) -> bool {
        nodes::refresh_warnings(this.upcast());
        false
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        self.read_world().err().iter().map(|failure| GString::from(failure.message())).collect()
    }
}

#[godot_api]
impl KenningServer {
    /// Points are `Vector2`, in pixels.
    #[constant]
    const AXES_2D: i64 = space::AXES_2D;
    /// Points are `Vector3`. The realm's z is Godot's y, so a flat realm is the ground, and an angle turns about y.
    #[constant]
    const AXES_Z_UP: i64 = space::AXES_Z_UP;
    /// Points are `Vector3`, on the realm's own axes. An angle turns about z.
    #[constant]
    const AXES_SAME: i64 = space::AXES_SAME;
    /// The client said goodbye.
    #[constant]
    const ENDING_LEFT: i64 = 1;
    /// Its link was lost, and it did not resume in time.
    #[constant]
    const ENDING_LOST: i64 = 2;
    /// The server closed it, as by a kick or a shutdown.
    #[constant]
    const ENDING_CLOSED: i64 = 3;

    /// A client wants to join. [method admit] or [method reject] it, now or after asking a database.
    #[signal]
    fn greeted(greeting: Gd<KenningGreeting>);
    /// A client has been admitted. It comes before any other signal about the session.
    #[signal]
    fn session_opened(session: i64);
    /// A session has lost its link, and may yet resume.
    #[signal]
    fn session_detached(session: i64);
    /// A session has a link again.
    #[signal]
    fn session_resumed(session: i64);
    /// A session is over. Its handle is good until the end of this tick. `close_reason` is for `ENDING_CLOSED`.
    #[signal]
    fn session_closed(session: i64, ending: i64, close_reason: i64);
    /// The realm that a session was in has been removed.
    #[signal]
    fn realm_closed(session: i64);
    /// A command has come. It counts as applied unless you [method refuse] or [method defer] it in this tick.
    #[signal]
    fn command_received(command: Gd<KenningCommand>);
    /// A session's one input for this tick. The controlled node's `_kenning_step` has just had it.
    #[signal]
    fn input_received(input: Gd<KenningInput>);
    /// A client asks for a group. It is denied unless you allow it.
    #[signal]
    fn group_requested(request: Gd<KenningGroupRequest>);
    /// Step your game now. This tick's commands and inputs have come, and its nodes are about to be read.
    #[signal]
    fn ticking(delta: f64);

    /// Starts to take clients at [member urls], and to tick. After a [method shut_down] the world starts afresh.
    #[func]
    fn listen(&self) -> Outcome {
        if matches!(*self.state.borrow(), State::ShutDown) {
            self.state.take();
        }
        let world = self.world()?;
        if world.is_ending.get() {
            return Err(fail(Error::ERR_BUSY, "the server is still shutting down: defer the call"));
        }
        if world.net.borrow().is_some() {
            return Err(fail(Error::ERR_ALREADY_IN_USE, "the server is listening already"));
        }
        world.net.replace(Some(self.bind_urls()?));
        let (physics_hz, tick_hz) = (Engine::singleton().get_physics_ticks_per_second(), world.catalog.tick_hz);
        if !physics_hz.unsigned_abs().is_multiple_of(tick_hz) {
            godot_warn!(
                "Kenning: ticks will be uneven, since {physics_hz} physics ticks a second is no multiple of the world's \
                 {tick_hz}: change physics/common/physics_ticks_per_second"
            );
        }
        Ok(())
    }

    /// Tells every client why, emits [signal session_closed] for each, and drops the world. Leaving the tree does so too.
    #[func(gd_self)]
    fn shut_down(this: Gd<Self>) {
        let Some(world) = this.bind().loaded() else { return };
        if tick::shut_down(&this, &world) && this.is_instance_valid() {
            this.bind().state.replace(State::ShutDown);
        }
    }

    /// Whether it is taking clients.
    #[func]
    fn is_listening(&self) -> bool {
        self.loaded().is_some_and(|world| world.net.borrow().is_some())
    }

    /// For each of [member urls], the one by which a client on this machine reaches it, with its port and certificate.
    #[func]
    fn get_local_urls(&self) -> PackedStringArray {
        let urls = self.loaded().and_then(|world| Some(world.net.borrow().as_ref()?.1.clone()));
        urls.iter().flatten().map(GString::from).collect()
    }
}

impl KenningServer {
    fn loaded(&self) -> Option<Rc<World>> {
        if let State::Loaded(world) = &*self.state.borrow() { Some(world.clone()) } else { None }
    }

    fn world(&self) -> Outcome<Rc<World>> {
        match &*self.state.borrow() {
            State::Loaded(world) => return Ok(world.clone()),
            State::ShutDown => return Err(fail(Error::ERR_UNCONFIGURED, "the server has shut down: call listen()")),
            State::Unloaded => {}
        }
        let world = Rc::new(self.read_world()?);
        self.state.replace(State::Loaded(world.clone()));
        marker::enrol_all(&self.to_gd(), &world);
        Ok(world)
    }

    fn read_world(&self) -> Outcome<World> {
        if self.world_file.is_empty() {
            return Err(fail(Error::ERR_UNCONFIGURED, "set `world_file` to the TOML file that declares the world"));
        }
        let (mut file, path) = listen::open(&self.world_file)?;
        let length = file.get_length().min(kenning_world::MAX_BYTES + 1);
        let bytes = file.get_buffer(length.cast_signed());
        let started = kenning_world::start(&path, bytes.as_slice());
        let (engine, _) = started.map_err(|mistakes| fail(Error::ERR_PARSE_ERROR, mistakes.join("\n")))?;
        Ok(World::new(engine, Space::new(self.axes, self.pixels_per_metre)?))
    }

    fn run_frame(mut this: Gd<Self>) {
        let is_first = !std::mem::replace(&mut this.bind_mut().has_had_a_frame, true);
        if is_first && this.bind().autostart && !this.bind().is_listening() {
            let started = this.bind().listen();
            reported(started);
        }
        let world = this.bind().loaded();
        if let Some(world) = world {
            tick::run_frame(&this, &world);
        }
    }
}
