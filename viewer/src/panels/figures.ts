import { formatNumber, formatValue } from "../fields.js";
import { lookOf } from "../looks.js";
import type { Viewer } from "../viewer.js";
import { byId, element, fillSection, pairs, patch } from "./dom.js";

export function showFigures(viewer: Viewer, now: number): void {
  const { store, rates, serverStats } = viewer;
  const [className, state] = store.complete
    ? ["held", "view complete"]
    : ["waiting", "view filling"];
  patch(
    byId("completeness"),
    viewer.connection.state === "open" ? [element("span", `state ${className}`, state)] : [],
  );

  const rows: [string, string][] = [
    ["Entities held", formatNumber(store.count)],
    ["Receiving", formatRate(rates.perSecond("bytes", now))],
    [
      "Enters / leaves",
      `${rates.perSecond("enters", now)} / ${rates.perSecond("leaves", now)} a second`,
    ],
  ];
  if (viewer.canWalk) rows.push(["Steps predicted", String(viewer.prediction.unconfirmed)]);
  patch(byId("client-figures"), pairs([...rows, ...ownerState(viewer)]));

  const archetypes = store.tables.flatMap((table, index) => {
    if (table.count === 0) return [];
    const swatch = element("span", "swatch");
    swatch.style.background = lookOf(table, index).colour;
    return element(
      "li",
      "",
      swatch,
      element("span", "grow", table.name),
      formatNumber(table.count),
    );
  });
  patch(byId("archetypes"), archetypes);

  fillSection(
    "server-figures",
    serverStats
      ? pairs([
          ["Tick time", `${serverStats.tick_ms.toFixed(2)} ms`],
          ["Entities", formatNumber(serverStats.entities)],
          ["Sessions", formatNumber(serverStats.sessions)],
          ["Sending", formatRate(serverStats.bytes_per_second)],
        ])
      : [],
  );
}

function ownerState({ store }: Viewer): [string, string][] {
  const owned = store.owned.at(0);
  if (!owned) return [];
  const fields = store
    .table(owned.archetype)
    .info.fields.filter(({ name }) => name in owned.fields);
  return fields.map(({ name, type }) => [`Your ${name}`, formatValue(owned.fields[name], type)]);
}

function formatRate(bytes: number): string {
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB/s` : `${(bytes / 1e6).toFixed(2)} MB/s`;
}
