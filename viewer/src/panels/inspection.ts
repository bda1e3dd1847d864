import { formatRows, heldFields, teamFields } from "../fields.js";
import type { Viewer } from "../viewer.js";
import { byId, element, pairs, patch } from "./dom.js";

export function showInspection({ inspector, store }: Viewer): void {
  const { entity, report, isOn } = inspector;
  if (!entity && !report) {
    const hint = isOn
      ? "Click an entity to see why it is held, or empty ground to see why the nearest is not."
      : "Click an entity to see its fields.";
    return patch(byId("inspector"), [element("h2", "", "Inspector"), element("p", "", hint)]);
  }
  const title = entity?.table.name ?? (report?.archetype || "Entity");
  const parts: Node[] = [
    element("h2", "", title, element("small", "", entity ? `id ${entity.id}` : "")),
  ];
  if (report) parts.push(element("p", report.held ? "held" : "lacking", report.why));
  else if (!isOn) parts.push(element("p", "", "This server does not say why entities are held."));
  if (entity) {
    const { table, row } = entity;
    const parent = store.entity(table.parent(row) ?? -1);
    const rows: [string, Node | string][] = parent
      ? [["attached to", `${parent.table.name}, id ${parent.id}`]]
      : [];
    for (const { name, type, audience } of [...heldFields(table), ...teamFields(table)]) {
      const value = table.value(row, name);
      const note = audience === "team" ? " (team)" : "";
      if (value === undefined) rows.push([name + note, element("i", "", "absent")]);
      else for (const [term, text] of formatRows(name, value, type)) rows.push([term + note, text]);
    }
    parts.push(element("dl", "", ...pairs(rows)));
  }
  patch(byId("inspector"), parts);
}
