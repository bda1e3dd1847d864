//! Running the controlled node ahead of the server, with its own step function.
//!
//! The state is the node itself: its position, its rotation and the properties of its owner fields. While it steps, a
//! passenger's position is its offset, as on the server.

use std::rc::Rc;
use std::time::Duration;

use godot::prelude::*;
use kenning::{Audience, Value};
use kenning_client::{Owned, PendingInput, Pose, Prediction};
use kenning_net::Connection;

use super::link::{Link, References};
use super::mirror::{Mirror, Scene};
use super::scenes::is_flat;
use crate::failure::reported;
use crate::input::{self, KenningInput};
use crate::space::{self, Body, ORIGIN};
use crate::values::{self, text};

/// The ticks in which the drawn rotation goes about two thirds of the way to the stepped one.
const TURNING_TICKS: f64 = 0.5;

#[derive(Clone)]
pub struct Predicted {
    pub mirror: Rc<Mirror>,
    pub prediction: Prediction<Pose>,
    /// In the realm.
    pub drawn: Option<Pose>,
    drawn_at: Duration,
}

/// What a [`Prediction`] asks for in one update.
#[derive(Default)]
struct Plan {
    /// The owner state to start again from.
    start: Option<(Pose, Vec<Option<Value>>)>,
    inputs: Vec<Gd<KenningInput>>,
    is_flat: bool,
    tick_hz: u32,
}

impl Link {
    pub fn is_predicted(&self, mirror: &Mirror) -> bool {
        self.predicted.borrow().as_ref().is_some_and(|predicted| std::ptr::eq(&*predicted.mirror, mirror))
    }

    pub fn predict(&self) {
        let subject = self.subject();
        let is_subject = |old: &Predicted| subject.as_ref().is_some_and(|(new, ..)| Rc::ptr_eq(&old.mirror, new));
        let ended = self.predicted.borrow_mut().take_if(|old| !is_subject(old));
        if let Some(Predicted { mirror, .. }) = ended {
            let values = mirror.values.borrow().clone();
            self.set_owner_properties(&mirror, values);
        }
        let Some((mirror, node, body)) = subject else { return };
        let prediction = Prediction::new(|pose: &Pose| pose.position);
        let fresh = Predicted { mirror, prediction, drawn: None, drawn_at: Duration::ZERO };
        let mut predicted = self.predicted.borrow_mut().get_or_insert(fresh).clone();
        if self.advance(&mut predicted, &node, &body).is_some() {
            self.predicted.replace(Some(predicted));
        }
    }

    fn subject(&self) -> Option<(Rc<Mirror>, Gd<Node>, Body)> {
        let mirror = self.mirror(self.shown(|store| store.owned().first()?.id())?)?;
        let Scene { node, body, .. } = mirror.scene()?;
        (self.client.bind().predict && node.is_inside_tree() && input::has_step(&node)).then_some((mirror, node, body?))
    }

    fn set_owner_properties(&self, mirror: &Mirror, values: Vec<Option<Value>>) {
        for (index, value) in values.into_iter().enumerate() {
            if mirror.archetype.fields[index].audience == Audience::Owner {
                self.set_property(mirror, index, value);
            }
        }
    }

    /// No script may run while a prediction has the connection. So a copy of it says what it will ask for, the node is
    /// stepped, and then the prediction is given the answers.
    fn advance(&self, predicted: &mut Predicted, node: &Gd<Node>, body: &Body) -> Option<()> {
        let mirror = predicted.mirror.clone();
        let Plan { start, inputs, is_flat, tick_hz } = self.read(|connection| self.plan(connection, predicted))?;
        let first = start.as_ref().map(|(pose, _)| *pose).or(predicted.prediction.state().copied())?;
        let is_there = || (mirror.is_held.get() && node.is_instance_valid()).then_some(());
        start.into_iter().for_each(|(_, values)| self.set_owner_properties(&mirror, values));
        if !inputs.is_empty() {
            is_there()?;
            self.space.place(body, first.position, is_flat);
            mirror.archetype.facing.inspect(|_| self.space.turn(body, first));
        }
        let mut stepped = Vec::new();
        for input in &inputs {
            is_there()?;
            reported(input::step(node, input, tick_hz))?;
            is_there()?;
            let mut pose = self.space.local_pose(body);
            pose.position[2] *= f64::from(!is_flat);
            stepped.push(mirror.archetype.facing.map_or(Pose { rotation: Pose::UNTURNED, ..pose }, |_| pose));
        }
        self.read(|connection| {
            let (mut stepped, now) = (stepped.into_iter(), connection.now());
            let step = |pose: &mut Pose, _: &PendingInput<'_>| *pose = stepped.next().unwrap_or(*pose);
            predicted.prediction.update(connection.client(), now, |_| Some(first), step);
            let ticks =
                now.saturating_sub(std::mem::replace(&mut predicted.drawn_at, now)).as_secs_f64() * f64::from(tick_hz);
            predicted.drawn = self.drawn_pose(connection, predicted, ticks).or(predicted.drawn);
            Some(())
        })
    }

    /// `None` while the newest frame has gone on to another entity or realm, and the timeline has yet to follow.
    fn plan(&self, connection: &Connection, predicted: &Predicted) -> Option<Plan> {
        let (newest, shown) = (connection.store(), connection.timeline());
        let [ahead, behind] = [newest, shown].map(|it| Some((it.realm()?.id, it.owned().first()?.reference())));
        (ahead? == behind? && newest.owned()[0].info() == &*predicted.mirror.archetype).then_some(())?;
        let mut plan = Plan { is_flat: is_flat(newest), tick_hz: newest.catalog().tick_hz, ..Plan::default() };
        let read = |owned: &Owned| {
            let held = owned.id().and_then(|id| newest.entity(id));
            let poses = held.and_then(|it| Some((it.parent().map_or(Some(ORIGIN), |it| it.pose(0.0))?, it.pose(0.0)?)));
            let rotation = poses.map_or(Pose::UNTURNED, |(parent, own)| space::relative(parent, own).rotation);
            let pose = Pose { position: owned.offset().or(owned.position())?, rotation };
            plan.start = Some((pose, (0..owned.info().fields.len()).map(|field| owned.value(field)).collect()));
            Some(pose)
        };
        let step = |_: &mut Pose, input: &PendingInput<'_>| plan.inputs.push(describe(input));
        predicted.prediction.clone().update(connection.client(), connection.now(), read, step);
        Some(plan)
    }

    /// `ticks` have passed since it was last drawn.
    fn drawn_pose(&self, connection: &Connection, predicted: &Predicted, ticks: f64) -> Option<Pose> {
        let (prediction, store, tick) = (&predicted.prediction, connection.timeline(), self.render_tick.get());
        let parent = prediction.parent().map_or(Some(ORIGIN), |parent| store.entity(parent)?.drawn_pose(tick))?;
        let target = parent.carry(*prediction.state()?, 3).rotation;
        let share = 1.0 - (-ticks / TURNING_TICKS).exp();
        let rotation = predicted.drawn.map_or(target, |drawn| space::turn_towards(drawn.rotation, target, share));
        Some(Pose { position: prediction.drawn_in_realm(store, tick)?, rotation })
    }
}

fn describe(input: &PendingInput<'_>) -> Gd<KenningInput> {
    Gd::from_object(KenningInput {
        name: text(&input.info().name),
        fields: values::to_dictionary(&input.info().fields, input.values(), &References),
        number: input.number().cast_signed(),
        session: 0,
        repeats: 0,
        drawn_tick: 0.0,
        is_replay: input.is_replay(),
    })
}
