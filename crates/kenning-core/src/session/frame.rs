//! The blocks of one session's frame.

use std::ops::Range;

use kenning_wire::block::{self, observer};
use kenning_wire::codec::Put;
use kenning_wire::frame::{FrameFormat, FrameHeader};

use super::SessionState;
use super::budget::Budget;
use super::datagrams::Mode;
use super::framing::{HEADROOM, seal};
use super::pieces;
use super::writer::{FrameWriter, Shared};
use crate::base::Tick;
use crate::interest::{FrameSpec, repair, select};
use crate::replica::{RecordFormat, World, Zone};
use crate::schema::rules::{Observer, Variant};

/// How often a fill of one entity a frame may pass the limit and start over.
const SLOWEST_RESTARTS: u8 = 3;

/// No fill is slow enough for its frames to be within the limit.
pub(super) struct Oversized;

/// Appends the session's frame to the writer's output, and gives its messages, unless it would say nothing.
#[inline]
pub(super) fn publish(
    shared: &Shared<'_>,
    session: &mut SessionState,
    writer: &mut FrameWriter,
) -> Result<Option<Range<usize>>, Oversized> {
    let (world, rules, tick) = (&shared.world, shared.world.rules, shared.world.tick);
    if session.steering.realm != session.view.realm() {
        leave_realm(session, tick);
    }

    let (start, was_filling) = (writer.output.bytes.len(), session.view.is_filling());
    let span = tick - session.view.synced();
    let is_weighed = session.budget.as_ref().is_some_and(|budget| budget.needs_tally());
    let is_tallied_for_budget = is_weighed && writer.scratch.tally().is_none();
    is_tallied_for_budget.then(|| writer.scratch.set_tallying(true));
    let mut records = put_view(shared, session, writer);
    put_private(world, session, writer);
    while let excess @ 1.. = (writer.output.bytes.len() - start).saturating_sub(rules.limits.frame_bytes as usize) {
        writer.output.bytes.truncate(start);
        writer.scratch.tally().into_iter().for_each(Vec::clear);
        make_room(session, excess, was_filling, rules.enter_budget)
            .inspect_err(|_| _ = is_tallied_for_budget.then(|| writer.scratch.set_tallying(false)))?;
        records = put_view(shared, session, writer);
        put_private(world, session, writer);
    }
    is_weighed.then(|| count_bytes_in_radius(world, session, writer));
    is_tallied_for_budget.then(|| writer.scratch.set_tallying(false));
    count_archetype_bytes(world, session, writer);
    if session.fill_halvings > 0 && !session.view.is_filling() {
        session.fill_halvings = 0;
    }

    let is_reset = std::mem::take(&mut session.needs_reset);
    let is_complete = session.view.is_whole(world) && !session.steering.withholds_view && has_all_named(session, world);
    let (told, out) = (&mut session.told, &mut writer.output.bytes);
    if out.len() == start + HEADROOM && is_complete == told.is_complete {
        out.truncate(start);
        return Ok(None);
    }
    told.epoch = told.epoch.wrapping_add(is_reset.into());
    told.is_complete = is_complete;
    let span = if is_reset { rules.variant(session.variant).map_or(1, |variant| variant.every) } else { span };
    let id_bits = world.zone(session.view.realm()).map_or(RecordFormat::NOWHERE, Zone::format).id_bits;
    let header = FrameHeader {
        reset: is_reset.then_some(told.epoch),
        complete: is_complete,
        step: (tick - std::mem::replace(&mut told.frame_tick, tick)) as u32,
        format: FrameFormat { span: span as u32, id_bits },
        records: (out.len() > start + HEADROOM + records).then_some(records),
    };
    let messages = seal(&header, std::mem::replace(&mut told.format, header.format), start, out);

    session.notices.mark_sent(tick);
    session.requests.iter_mut().for_each(|requests| requests.mark_sent(&session.view, tick));
    session.flow.sent(tick, shared.now, messages.len());
    writer.count(session, |counters| {
        counters.frames += 1;
        counters.resets += u64::from(is_reset);
        counters.bytes += messages.len() as u64;
    });
    Ok(Some(messages))
}

/// Appends the frame that goes before a Close, if there is anything to say in it.
pub(super) fn put_last(session: &mut SessionState, world: &World<'_>, out: &mut Vec<u8>) {
    let mut frame = vec![0; HEADROOM];
    if session.needs_reset {
        block::put(&mut frame, block::REALM, |out| out.u8(0));
        put_view_block(None, None, 0.0, 0, &mut frame);
    }
    let (opening, limit) = (frame.len(), world.rules.limits.frame_bytes as usize);
    session.notices.put(&mut frame);
    if frame.len() > limit {
        frame.truncate(opening);
        session.notices.lose_best_effort();
        session.notices.put(&mut frame);
    }
    if (opening + 1..=limit).contains(&frame.len()) {
        let (told, format) = (&session.told, session.told.format);
        let (reset, step) = (session.needs_reset.then(|| told.epoch.wrapping_add(1)), world.tick - told.frame_tick);
        let header = FrameHeader { reset, complete: false, step: step as u32, format, records: Some(0) };
        let messages = seal(&header, format, 0, &mut frame);
        out.raw(&frame[messages]);
    }
}

/// Turns a frame that is over the limit into a reset, and makes a reset smaller for as long as that can be done.
#[cold]
fn make_room(
    session: &mut SessionState,
    excess: usize,
    was_filling: bool,
    enter_budget: usize,
) -> Result<(), Oversized> {
    let (was_reset, events) = (std::mem::replace(&mut session.needs_reset, true), session.notices.best_effort_bytes());
    if was_reset && events > 0 {
        session.notices.lose_best_effort();
    } else if was_reset || (was_filling && excess > events) {
        // A fill that started over at the same pace would only pass the limit again.
        session.fill_halvings += 1;
        if session.fill_halvings > enter_budget.ilog2() as u8 + if was_reset { 0 } else { SLOWEST_RESTARTS } {
            return Err(Oversized);
        }
    }
    Ok(())
}

/// Forgets what belonged to the realm that the session is leaving.
fn leave_realm(session: &mut SessionState, tick: Tick) {
    if session.view.realm().is_some() {
        session.commands.left_realm_tick = tick;
        session.footprint = None;
    }
}

/// Appends room for the header and all that follows from the view, and gives the length of the leading update records.
#[inline]
fn put_view(shared: &Shared<'_>, session: &mut SessionState, writer: &mut FrameWriter) -> usize {
    let (world, rules, is_reset) = (&shared.world, shared.world.rules, session.needs_reset);
    let (steering, level, out) = (&session.steering, session.detail_level(), &mut writer.output.bytes);
    let variant = rules.variant(session.variant);
    let full_radius = match variant.map(|variant| variant.observer) {
        Some(Observer::Sphere { radius, max, .. }) => steering.radius.map_or(radius, |chosen| chosen.min(max)),
        _ => 0.0,
    };
    let radius = Budget::radius(level, full_radius);

    out.raw(&[0; HEADROOM]);
    if is_reset {
        match world.zone(steering.realm) {
            Some(zone) => out.raw(zone.description()),
            None => block::put(out, block::REALM, |out| out.u8(0)),
        }
    }
    let spec = FrameSpec {
        is_reset,
        interest: &session.interest,
        radius,
        steering,
        kept: steering.controlled.filter(|&it| radius < full_radius && session.interest.covers_root_of(it, world)),
        keys: &session.keys,
        bands: variant.and_then(|variant| variant.layout(level)),
        enter_budget: session.enter_budget(rules),
        baseline: session.baseline().filter(|_| !is_reset),
    };
    let records = select(world, shared.level, &spec, &mut session.view, &mut writer.scratch, out);
    session.keys.forget_changes();
    if let Some(before) = writer.scratch.viewer_before() {
        session.owner.mark_differences([before, session.view.viewer()], steering, world);
    }
    if let Some(datagrams) = session.datagrams.as_ref().filter(|_| !is_reset) {
        if datagrams.mode == Mode::Ending {
            writer.scratch.motions.clear();
        } else if !pieces::fit(&writer.scratch.motions, datagrams.size) {
            writer.scratch.motions.drain_into(out);
        }
        if let Some(since) = datagrams.repair_since() {
            repair(world, shared.level, &session.view, since, &mut writer.scratch, out);
        }
    }

    if is_reset || (radius, level) != (session.told.radius, session.told.detail_level) {
        (session.told.radius, session.told.detail_level) = (radius, level);
        put_view_block(steering.profile, variant, radius, level, out);
    }
    records
}

fn put_view_block(profile: Option<u16>, variant: Option<&Variant>, radius: f64, level: u8, out: &mut Vec<u8>) {
    let (observer, size, leave) = match variant.map_or(Observer::Nothing, |variant| variant.observer) {
        Observer::Nothing => (observer::NOTHING, 0.0, 0.0),
        Observer::World => (observer::WORLD, 0.0, 0.0),
        Observer::Sphere { margin, .. } => (observer::SPHERE, radius, radius + margin),
        Observer::Footprint { max_edge, .. } => (observer::REGION, max_edge, 0.0),
    };
    block::put(out, block::VIEW, |out| {
        out.var(profile.map_or(0, |profile| profile + 1));
        out.u8(observer);
        out.f64(size);
        out.f64(leave);
        out.u8(level);
        out.u8(variant.map_or(1, |variant| variant.every as u8));
    });
}

/// Appends what is the session's alone. Refusals come before the Owner block that passes them.
#[inline]
fn put_private(world: &World<'_>, session: &mut SessionState, writer: &mut FrameWriter) {
    let (out, view) = (&mut writer.output.bytes, &session.view);
    session.notices.put(out);
    session.requests.iter().for_each(|requests| requests.put(view, out));
    if let Some(datagrams) = &mut session.datagrams {
        writer.owner_state.clear();
        match datagrams.mode {
            Mode::On if !session.needs_reset => {
                if session.notices.has_refusal() {
                    datagrams.owner.needs = world.tick;
                }
                return session.owner.put_unconfirmed(
                    (world, &session.steering, view),
                    &mut datagrams.owner,
                    &mut writer.owner_state,
                    out,
                );
            }
            Mode::Ending => session.owner.restate(),
            _ => {}
        }
    }
    session.owner.put(world, &session.steering, view, session.needs_reset, out);
}

#[inline(never)]
fn count_bytes_in_radius(world: &World<'_>, session: &mut SessionState, writer: &mut FrameWriter) {
    let records = writer.scratch.tally().into_iter().flatten().filter(|(id, _)| session.view.surrounds(*id, world));
    let bytes: usize = records.map(|(_, bytes)| *bytes).sum();
    session.budget.iter_mut().for_each(|budget| budget.bytes_in_radius += bytes);
}

#[inline]
fn count_archetype_bytes(world: &World<'_>, session: &SessionState, writer: &mut FrameWriter) {
    let Some(tally) = writer.scratch.tally() else { return };
    let zone = world.zone(session.view.realm());
    writer.archetype_bytes.resize(world.rules.archetypes.len(), 0);
    for (id, bytes) in tally.drain(..) {
        writer.archetype_bytes[usize::from(world.home(id, zone).get(id).archetype)] += bytes as u64;
    }
}

/// Whether every entity that the application has named for the session is here, or known to be nowhere.
#[inline]
fn has_all_named(session: &SessionState, world: &World<'_>) -> bool {
    !world.is_mirrored() || session.steering.named().all(|entity| world.is_entity_ready(entity))
}
