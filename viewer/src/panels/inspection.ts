import { formatValue, heldFields, teamFields, valueOf } from "../fields.js";
import type { Viewer } from "../viewer.js";
import { byId, element, pairs, patch } from "./dom.js";

export function showInspection({ inspector }: Viewer): void {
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
    const fields = heldFields(table).map(
      (field) => [field.name, formatValue(valueOf(table, row, field), field.type)] as const,
    );
    const ofTeam = teamFields(table).map(({ name, type }) => {
      const value = table.teamValue(row, name);
      const shown = value === undefined ? element("i", "", "absent") : formatValue(value, type);
      return [`${name} (team)`, shown] as const;
    });
    parts.push(element("dl", "", ...pairs([...fields, ...ofTeam])));
  }
  patch(byId("inspector"), parts);
}
