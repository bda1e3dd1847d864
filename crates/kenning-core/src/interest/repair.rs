//! Making up for lost datagrams: the motions and smooth fields of all that a view holds, as far as they have changed.

use super::findings::Findings;
use super::judge::sort_and_dedup;
use super::scan::{Scan, Task};
use super::{Scratch, View};
use crate::base::simd::Level;
use crate::base::{NetId, Tick};
use crate::replica::{Reading, RecordFormat, World, Zone};

/// Appends Motions blocks with the changes after tick `since`, for a view that has had this tick's frame.
#[inline(never)]
pub(crate) fn repair(
    world: &World<'_>,
    level: Level,
    view: &View,
    since: Tick,
    scratch: &mut Scratch,
    out: &mut Vec<u8>,
) {
    let (Some(holding), zone) = (view.holding(world), world.zone(view.realm)) else { return };
    let (Scratch { noted, picks, repairs, withheld, .. }, ticks) = (scratch, world.tick - since);
    let (can_copy, mask) = (view.can_copy(holding.variant), view.clearance.mask);
    let shared = zone.filter(|_| can_copy).and_then(|zone| {
        zone.sorted()
            .covering(ticks)
            .filter(|it| !zone.replicas().has_unsorted_children(world.tick - it.reading.reach()))
    });
    if let Some(zone) = zone {
        let scan = |task, shape| Scan::new(task, [shape; 2], &view.bands, mask, holding.variant, zone, world.rules);
        let replicas = zone.replicas();
        let findings = &mut Findings {
            out: None,
            motions: repairs,
            noted,
            tally: None,
            picks,
            withheld,
            replicas,
            teams: None,
            level,
        };
        shared.into_iter().for_each(|changes| scan(Task::CopyAll, &view.geometry.shape).run(changes, findings));
        for scan in view.shapes().skip(shared.iter().len()).map(|shape| scan(Task::NoteAll, shape)) {
            since.after_until(world.tick).for_each(|tick| scan.run(zone.sorted().of_tick(tick), findings));
        }
    }
    noted.extend(view.listed.ids());
    for home in zone.map(Zone::replicas).into_iter().chain([world.positionless().replicas()]) {
        view.groups.note_changed(home, since, noted);
    }
    sort_and_dedup(noted);
    let is_copied = |id: NetId| {
        let home = world.home(id, zone);
        shared.is_some() && home.now(home.root_now(id)).is_some_and(|root| holding.by_geometry(&root))
    };
    if let Some(families) = &holding.families {
        // A family is found through any of it, since a child's entries are where its root was then.
        let replicas = families.replicas;
        let related = noted.iter().filter(|&&id| replicas.may_be_related(id, world.tick) && !is_copied(id));
        let mut roots: Vec<_> = related.map(|&id| replicas.root_now(id)).collect();
        sort_and_dedup(&mut roots);
        roots.iter().for_each(|&root| replicas.add_descendants(root, world.tick, noted));
        noted.extend(roots);
        sort_and_dedup(noted);
    }
    noted.iter().for_each(|&id| world.home(id, zone).prefetch(id));
    let (encoder, format) = (world.encoder(), zone.map_or(RecordFormat::NOWHERE, Zone::format));
    for id in noted.drain(..) {
        let history = world.home(id, zone).history_as_seen(id, mask, since);
        if history.now().is_some_and(|it| holding.holds(&it)) && !is_copied(id) {
            encoder.motion_record(history, history.net_change(since), since, format, &mut repairs.bytes);
        }
    }
    repairs.end_section(Reading { span: ticks, horizon: ticks });
    repairs.drain_into(out);
}
