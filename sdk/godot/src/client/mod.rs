//! The client's node. Its other methods are in `sending` and `reading`.

mod events;
mod link;
mod mirror;
mod prediction;
mod reading;
mod scenes;
mod sending;

use std::cell::RefCell;
use std::rc::Rc;

use godot::classes::notify::NodeNotification;
use godot::global::Error;
use godot::prelude::*;
use kenning_client::{ClientConfig, State};
use kenning_net::Connection;

use self::events::KenningDisconnection;
use self::link::Link;
pub use self::mirror::KenningMirror;
use crate::failure::{Outcome, fail, reported};
use crate::nodes::{self, Hook};
use crate::space::{self, Space};

/// Connects to a server, and keeps a scene for each entity that it is shown.
///
/// Scenes are spawned, moved, turned and freed at the start of each frame, even while the tree is paused. They and the
/// signals all show one moment, a little behind the server. It reconnects and resumes by itself.
///
/// Points and lengths are the scene's, as [member axes] says. A mistake prints an error, and gives an error code or else 0.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KenningClient {
    /// Up to 8 URLs of one server, of which it uses the first that works.
    #[export]
    #[init(val = PackedStringArray::from([GString::from("ws://127.0.0.1:4001")]))]
    urls: PackedStringArray,
    /// The credential for the server to check. Each new link sends the latest.
    #[export]
    #[var(set)]
    token: GString,
    /// The kind of session that it tells the server it is.
    #[export]
    kind: GString,
    /// Whether it calls [method open] by itself, in its first frame.
    #[export]
    #[init(val = true)]
    autoconnect: bool,
    /// Whether it tries again when a link fails or is lost.
    #[export]
    #[init(val = true)]
    reconnect: bool,

    /// The scene to spawn for each archetype, by name. Its properties that have the names of fields are kept set.
    #[export_group(name = "Drawing")]
    #[export]
    scenes: Dictionary<StringName, Option<Gd<PackedScene>>>,
    /// The node to which those scenes are added. The realm's origin is that node's.
    #[export]
    #[init(val = NodePath::from("."))]
    spawn_path: NodePath,
    /// How a realm's axes lie in the scene. Give the server the same.
    #[export]
    #[var(hint = ENUM, hint_string = space::AXES_HINT)]
    axes: i64,
    /// The scale of a 2D game, since a world file is in metres. Give the server the same.
    #[export(range = (0.001, 1000.0, or_greater))]
    #[init(val = space::PIXELS_PER_METRE)]
    pixels_per_metre: f64,
    /// How many ticks it draws behind the server. With 0 that adapts to the link.
    #[export(range = (0.0, 10.0, 0.25, or_greater))]
    render_delay: f64,
    /// Whether the controlled node runs ahead of the server, if it has a `_kenning_step(input, delta)`.
    #[export]
    #[init(val = true)]
    predict: bool,

    /// The last is the one in use. Any before it have closed, and have their last signals to give.
    links: RefCell<Vec<Rc<Link>>>,
    hook: Option<Hook>,
    has_had_a_frame: bool,
    base: Base<Node>,
}

#[godot_api]
impl INode for KenningClient {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::ENTER_TREE if !nodes::is_in_editor() => {
                self.has_had_a_frame = false;
                self.hook = Some(Hook::new(&self.base().get_tree(), "process_frame", self.to_gd(), Self::run_frame));
            }
            NodeNotification::EXIT_TREE => {
                self.hook = None;
                self.links.take().iter().for_each(|link| link.abandon());
            }
            _ => {}
        }
    }

    #[func(gd_self)]
    fn on_set(this: Gd<Self>, _property: StringName, _value: Variant) -> bool {
        nodes::refresh_warnings(this.upcast());
        false
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let empty = self.scenes.iter_shared().filter(|(_, scene)| scene.is_none());
        let mut warnings = Vec::from_iter(empty.map(|(name, _)| format!("`scenes` has no scene for {name}")));
        let failures = [self.spawn_parent().err(), Space::new(self.axes, self.pixels_per_metre).err()];
        warnings.extend(failures.iter().flatten().map(|failure| failure.message().to_owned()));
        warnings.extend((self.autoconnect && self.urls.is_empty()).then(|| "`urls` is empty".to_owned()));
        warnings.iter().map(GString::from).collect()
    }
}

#[godot_api]
impl KenningClient {
    /// Points are `Vector2`, in pixels.
    #[constant]
    const AXES_2D: i64 = space::AXES_2D;
    /// Points are `Vector3`. The realm's z is Godot's y, so a flat realm is the ground, and an angle turns about y.
    #[constant]
    const AXES_Z_UP: i64 = space::AXES_Z_UP;
    /// Points are `Vector3`, on the realm's own axes. An angle turns about z.
    #[constant]
    const AXES_SAME: i64 = space::AXES_SAME;
    /// The command or request took effect.
    #[constant]
    const OUTCOME_APPLIED: i64 = 1;
    /// The server said no. A code of 100 or more is the game's own.
    #[constant]
    const OUTCOME_REFUSED: i64 = 2;
    /// The server would not consider the request.
    #[constant]
    const OUTCOME_REJECTED: i64 = 3;
    /// The session ended first.
    #[constant]
    const OUTCOME_DROPPED: i64 = 4;
    /// Every member of the group is held.
    #[constant]
    const GROUP_COMPLETE: i64 = 1;
    /// The group is no longer known to be whole, though its members stay.
    #[constant]
    const GROUP_WITHDRAWN: i64 = 2;
    /// The group is no longer delivered.
    #[constant]
    const GROUP_RELEASED: i64 = 3;

    /// The server has let it in. Unless it `resumed`, subscribe and set the footprint now.
    #[signal]
    fn welcomed(resumed: bool);
    /// A link has ended, or could not be opened.
    #[signal]
    fn disconnected(cause: Gd<KenningDisconnection>);
    /// The session is over, and every entity has left.
    #[signal]
    fn session_ended();
    /// It is in another realm, or in none. The old realm's entities have left, and the new one's come next.
    #[signal]
    fn realm_changed();
    /// Everything that it should see has entered.
    #[signal]
    fn view_completed();
    /// An entity has come into view. Its scene, if it has one, is ready.
    #[signal]
    fn entity_entered(entity: Gd<KenningMirror>);
    /// Some of an entity's fields have changed, and its properties have been set.
    #[signal]
    fn entity_changed(entity: Gd<KenningMirror>, fields: PackedStringArray);
    /// An entity has gone from view. Its scene is freed next, unless you release it.
    #[signal]
    fn entity_left(entity: Gd<KenningMirror>);
    /// The session controls other entities, or their owner fields have changed. A move alone does not count.
    #[signal]
    fn owned_changed();
    /// The server has emitted an event.
    #[signal]
    fn event_received(event: GString, fields: VarDictionary);
    /// The server has dropped events, because the client was behind.
    #[signal]
    fn events_lost(count: i64);
    /// [method send] one input now. It comes once for each of the server's ticks, if the world has inputs.
    #[signal]
    fn input_due();
    /// The server has begun to pass over inputs.
    #[signal]
    fn input_refused(code: i64);
    /// A command's fate is known, and the scenes show what it did.
    #[signal]
    fn command_settled(sequence: i64, outcome: i64, code: i64);
    /// The fate of a subscription or an unsubscription is known.
    #[signal]
    fn request_settled(sequence: i64, outcome: i64, code: i64);
    /// A group has become whole, or has ceased to be.
    #[signal]
    fn group_changed(group_set: GString, key: i64, change: i64);
    /// The server has turned a footprint away, and kept the one before.
    #[signal]
    fn footprint_refused(code: i64);
    /// Other tiles are lit.
    #[signal]
    fn fog_changed();
    /// The counts of entities by tile have changed.
    #[signal]
    fn aggregate_changed();

    /// Starts connecting to [member urls], and closes any connection that it had. Most properties are read now.
    #[func]
    fn open(&self) -> Outcome {
        let space = Space::new(self.axes, self.pixels_per_metre)?;
        let config = ClientConfig::default().timeline().reconnect(self.reconnect);
        let config = config.token(self.token.to_string()).kind(self.kind.to_string());
        let config = if self.render_delay > 0.0 { config.render_delay(self.render_delay) } else { config };
        let connection = Connection::open_any(self.urls.as_slice().iter().map(GString::to_string), config)?;
        self.close();
        self.links.borrow_mut().push(Link::new(self.to_gd(), connection, space));
        Ok(())
    }

    /// Says goodbye, after the commands that are queued. Its last signals come in the next frame.
    /// Leaving the tree says goodbye too, and frees the scenes with no signals.
    #[func]
    fn close(&self) {
        self.link().and_then(|link| link.write(Connection::close));
    }

    /// Whether it has a link and a session.
    #[func]
    fn is_open(&self) -> bool {
        self.read(|_, connection| Some(connection.client().state() == State::Open))
    }

    /// Whether it can send. While a session is being resumed, what it sends waits.
    #[func]
    fn has_session(&self) -> bool {
        self.read(|_, connection| Some(connection.client().has_session()))
    }

    #[func]
    fn set_token(&mut self, token: GString) {
        self.link().and_then(|link| link.write(|connection| connection.client_mut().set_token(token.to_string())));
        self.token = token;
    }
}

impl KenningClient {
    fn link(&self) -> Option<Rc<Link>> {
        self.links.borrow().last().cloned()
    }

    /// With no connection, the answer is zero or empty.
    fn read<T: Default>(&self, read: impl FnOnce(&Link, &Connection) -> Option<T>) -> T {
        self.link().and_then(|link| link.read(|connection| read(&link, connection))).unwrap_or_default()
    }

    fn spawn_parent(&self) -> Outcome<Gd<Node>> {
        let refuse = || fail(Error::ERR_UNCONFIGURED, format_args!("`spawn_path` names no node: {}", self.spawn_path));
        self.base().get_node_or_null(&self.spawn_path).ok_or_else(refuse)
    }

    fn run_frame(mut this: Gd<Self>) {
        let is_first = !std::mem::replace(&mut this.bind_mut().has_had_a_frame, true);
        if is_first && this.bind().autoconnect && this.bind().link().is_none() {
            let opened = this.bind().open();
            reported(opened);
        }
        let links = this.bind().links.borrow().clone();
        for (index, link) in links.iter().enumerate() {
            link.run_frame();
            if index + 1 < links.len() && this.is_instance_valid() {
                link.abandon();
                this.bind().links.borrow_mut().retain(|other| !Rc::ptr_eq(other, link));
            }
        }
    }
}
