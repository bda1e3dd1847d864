//! Running the controlled entity ahead of the server.

use std::time::Duration;

use kenning_wire::pose::Pose;
use kenning_wire::value::Reference;

use crate::{Client, Owned, PendingInput, Store};

/// The seconds in which a correction fades to a third or so.
const FADE: f64 = 0.1;
/// Less than this many metres is rounding, and is not counted.
const LEAST_CORRECTION: f64 = 0.001;
const DEFAULT_SNAP_DISTANCE: f64 = 5.0;

/// The client's count of its sessions and moves, the realm's id, the entity and its parent.
type Subject = (u64, Option<u64>, Reference, Option<u32>);

#[derive(Clone, Debug)]
struct Run<S> {
    subject: Subject,
    state: S,
    /// The store's count of owner states, when one was last read.
    read: u64,
    /// The last input that `state` reflects, and where it was before that.
    stepped: u64,
    before: [f64; 3],
    /// What is still drawn of corrections, as of `updated_at`.
    offset: [f64; 3],
    updated_at: Duration,
    drawn: [f64; 3],
}

/// The controlled entity as it will be once the server has applied every input. `S` is all that your step function changes.
///
/// ```
/// # use std::time::Duration;
/// # use kenning_client::{Client, ClientConfig, PendingInput, Prediction};
/// # let (client, now) = (Client::new(ClientConfig::default()), Duration::ZERO);
/// # fn step(_: &mut [f64; 3], _: &PendingInput<'_>) {}
/// let mut prediction = Prediction::new(|at: &[f64; 3]| *at);
/// // In each drawn frame, after sending the inputs that are due:
/// prediction.update(&client, now, |owned| owned.position(), step);
/// if let Some(at) = prediction.drawn_position() {
///     println!("draw the player at {at:?}");
/// }
/// ```
///
/// A passenger predicts its offset, and is drawn from where its parent is drawn. The state starts afresh when the parent
/// changes.
///
/// ```
/// # use std::time::Duration;
/// # use kenning_client::{Client, ClientConfig, PendingInput, Prediction};
/// # let (mut client, now) = (Client::new(ClientConfig::default()), Duration::ZERO);
/// # fn step(_: &mut [f64; 3], _: &PendingInput<'_>) {}
/// # let mut prediction = Prediction::new(|at: &[f64; 3]| *at);
/// let tick = client.render_tick(now);
/// prediction.update(&client, now, |owned| owned.offset().or(owned.position()), step);
/// if let Some(at) = prediction.drawn_in_realm(client.store(), tick) {
///     println!("draw the player at {at:?}");
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Prediction<S> {
    position: fn(&S) -> [f64; 3],
    snap_distance: f64,
    run: Option<Run<S>>,
    corrections: u64,
}

impl<S> Prediction<S> {
    /// `position` says where a state is, with z = 0 in a flat realm.
    pub fn new(position: fn(&S) -> [f64; 3]) -> Self {
        Self { position, snap_distance: DEFAULT_SNAP_DISTANCE, run: None, corrections: 0 }
    }

    /// A longer correction than this is a teleport, and is not faded. The default is 5 m.
    pub fn snap_distance(self, metres: f64) -> Self {
        Self { snap_distance: metres, ..self }
    }

    /// Brings it up to `now`. Call it in each drawn frame, after sending the inputs that are due.
    ///
    /// `read` makes a state from each new owner state, and `step` is then given every pending input again. Otherwise `step`
    /// is given only the new ones.
    pub fn update(
        &mut self,
        client: &Client,
        now: Duration,
        read: impl FnOnce(&Owned) -> Option<S>,
        mut step: impl FnMut(&mut S, &PendingInput<'_>),
    ) {
        let (store, position, old) = (client.store(), self.position, self.run.take());
        let Some((owned, inputs)) = store.owned().first().zip(client.inputs()) else { return };
        let subject = (client.sessions(), store.realm().map(|realm| realm.id), owned.reference(), owned.parent());
        let stepped = old.as_ref().filter(|old| old.subject.0 == subject.0).map_or(0, |old| old.stepped);
        let mut pending = inputs.pending(store.catalog(), stepped).peekable();
        let mut run = match old.filter(|old| old.subject == subject && store.last_input().min(inputs.last()) <= stepped)
        {
            Some(run) if run.read == store.owner_states() => run,
            old => {
                let Some(mut state) = read(owned) else { return };
                while let Some(input) = pending.next_if(PendingInput::is_replay) {
                    step(&mut state, &input);
                }
                let (at, read) = (position(&state), store.owner_states());
                let fresh =
                    Run { subject, state, read, stepped, before: at, offset: [0.0; 3], updated_at: now, drawn: at };
                old.into_iter().fold(fresh, |fresh, old| self.correct(&old, fresh, now))
            }
        };
        for input in pending.filter(|input| !input.is_replay()) {
            run.before = position(&run.state);
            step(&mut run.state, &input);
        }
        run.offset = run.offset_at(now);
        let (at, progress) = (position(&run.state), inputs.progress(now.as_secs_f64()));
        run.drawn =
            std::array::from_fn(|axis| run.before[axis] + (at[axis] - run.before[axis]) * progress + run.offset[axis]);
        (run.stepped, run.updated_at) = (inputs.last(), now);
        self.run = Some(run);
    }

    /// Has `fresh` be drawn where `old` would be, unless that is too far.
    fn correct(&mut self, old: &Run<S>, mut fresh: Run<S>, now: Duration) -> Run<S> {
        let [from, to] = [old, &fresh].map(|run| (self.position)(&run.state));
        let error: [f64; 3] = std::array::from_fn(|axis| from[axis] - to[axis]);
        let distance = error.iter().map(|it| it * it).sum::<f64>().sqrt();
        self.corrections += u64::from(distance > LEAST_CORRECTION);
        if distance <= self.snap_distance {
            fresh.before = std::array::from_fn(|axis| old.before[axis] - error[axis]);
            fresh.offset = std::array::from_fn(|axis| old.offset_at(now)[axis] + error[axis]);
        }
        fresh
    }

    /// The state after the newest input. There is none while the session controls nothing.
    pub fn state(&self) -> Option<&S> {
        Some(&self.run.as_ref()?.state)
    }

    /// Where to draw it: between its last two steps, with what is left of any corrections.
    pub fn drawn_position(&self) -> Option<[f64; 3]> {
        Some(self.run.as_ref()?.drawn)
    }

    /// The network id of the entity that it was attached to at the last update.
    pub fn parent(&self) -> Option<u32> {
        self.run.as_ref()?.subject.3
    }

    /// Where in the realm to draw it, if the state of a passenger is its [offset](Owned::offset). That is
    /// `parent.drawn_pose(tick).place(offset)`, and with no parent it is [`drawn_position`](Self::drawn_position). Pass the
    /// store that the parent is drawn from. `None` while that does not hold the parent.
    pub fn drawn_in_realm(&self, store: &Store, tick: f64) -> Option<[f64; 3]> {
        let own = Pose { position: self.drawn_position()?, rotation: Pose::UNTURNED };
        let Some(parent) = self.parent() else { return Some(own.position) };
        Some(store.entity(parent)?.drawn_pose(tick)?.carry(own, store.realm()?.axes).position)
    }

    /// How many owner states have moved it by more than a millimetre.
    pub fn corrections(&self) -> u64 {
        self.corrections
    }
}

impl<S> Run<S> {
    fn offset_at(&self, now: Duration) -> [f64; 3] {
        self.offset.map(|it| it * (-now.saturating_sub(self.updated_at).as_secs_f64() / FADE).exp())
    }
}
