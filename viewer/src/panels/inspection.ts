import type { EntityRef, FieldInfo } from "@kenning/client";
import { formatRows, heldFields, nameOf, teamFields } from "../fields.js";
import { nameGroups, regionKeyedBy } from "../groups.js";
import type { Viewer } from "../viewer.js";
import { byId, element, pairs, patch } from "./dom.js";
import { showTab } from "./tabs.js";

type Row = [string, Node | string];

/** The inspector's count of picks when a pick was last brought into sight, and what was last read out. */
const shown = { picks: 0, subject: "" };

export function wirePicker({ picker }: Viewer): void {
  const archetype = byId<HTMLSelectElement>("pick-archetype");
  archetype.onchange = () => picker.keepTo(archetype.value);
  byId("pick-previous").onclick = () => picker.step(-1);
  byId("pick-next").onclick = () => picker.step(1);
  byId("pick-unheld").onclick = () => picker.beyondTheView();
}

export function showInspection(viewer: Viewer): void {
  const { inspector, store } = viewer;
  const { entity, report, isOn } = inspector;
  // An archetype stays listed once one has been held, so that the list does not change under the user.
  const list = byId<HTMLSelectElement>("pick-archetype");
  const listed = new Set([...list.options].map(({ value }) => value));
  for (const name of ["", ...store.tables.filter(({ count }) => count > 0).map(({ name }) => name)])
    if (!listed.has(name)) list.add(new Option(name || "Any", name));
  byId("pick-unheld").hidden = !inspector.canPickUnheld;
  if (!entity && !report) return patch(byId("inspector"), [element("p", "", hint(viewer))]);

  const title = entity ? titleOf(entity) : report?.archetype || "Entity";
  const why = report && nameGroups(report.why, viewer.groups);
  const parts: Node[] = [
    element("h3", "", title, element("small", "", entity ? `id ${entity.id}` : "")),
  ];
  if (why) parts.push(element("p", report.held ? "held" : "lacking", why));
  else if (!isOn) parts.push(element("p", "", "This server does not say why entities are held."));
  if (entity) parts.push(element("dl", "", ...pairs(rowsOf(viewer, entity))));
  patch(byId("inspector"), parts);

  if (shown.picks !== inspector.picks) showTab("inspector");
  // A distance changes all the time, so a screen reader is told only of a new pick or a new answer.
  const subject = [inspector.picks, report?.held].join();
  if (shown.subject !== subject && (why || !isOn))
    patch(byId("announcement"), [`${title}. ${why ?? ""}`]);
  Object.assign(shown, { picks: inspector.picks, subject });
}

function hint({ inspector, isTouched, canWalkTo }: Viewer): string {
  const pick = !isTouched ? "Click" : canWalkTo ? "Touch and hold" : "Tap";
  return inspector.isOn
    ? `${pick} an entity to see why it is held, or empty ground to see why the nearest is not.`
    : `${pick} an entity to see its fields.`;
}

function titleOf({ table, row }: EntityRef): string {
  const name = nameOf(table, row);
  return name ? `${name} (${table.name})` : table.name;
}

function rowsOf(viewer: Viewer, entity: EntityRef): Row[] {
  const { table, row } = entity;
  const parent = viewer.store.entity(table.parent(row) ?? -1);
  const rows: Row[] = parent ? [["attached to", `${titleOf(parent)}, id ${parent.id}`]] : [];
  for (const field of [...heldFields(table), ...teamFields(table)]) {
    const note = field.audience === "team" ? " (team)" : "";
    for (const [term, text] of rowsOfField(viewer, entity, field)) rows.push([term + note, text]);
  }
  return rows;
}

/** A group's key and a reference are given as what they stand for, where that is held. */
function rowsOfField({ store, groups }: Viewer, entity: EntityRef, field: FieldInfo): Row[] {
  const { name, type } = field;
  const value = entity.table.value(entity.row, name);
  if (value === undefined) return [[name, element("i", "", "absent")]];
  const target = type.kind === "reference" ? store.resolve(value as number) : undefined;
  if (target) return [[name, `${titleOf(target)}, id ${target.id}`]];
  const region = regionKeyedBy(entity, field, store, groups);
  return region ? [[name, region]] : formatRows(name, value, type);
}
