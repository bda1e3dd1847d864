import { formatNumber, formatValue } from "../fields.js";
import { allKeyFields } from "../groups.js";
import { HEAT, lookOf, swatchOf } from "../looks.js";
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

  const rows: [string, string | Node][] = [
    ["Entities held", formatNumber(store.count)],
    ["Receiving", formatRate(rates.perSecond("bytes", now))],
    ["Entering", element("span", "ring held", `${rates.perSecond("enters", now)} a second`)],
    ["Leaving", element("span", "ring lacking", `${rates.perSecond("leaves", now)} a second`)],
    ...route(viewer),
    ...timing(viewer),
  ];
  if (viewer.canWalk) rows.push(["Steps predicted", String(viewer.prediction.unconfirmed)]);
  patch(byId("client-figures"), pairs([...rows, ...ownerState(viewer)]));

  const archetypes = store.tables.flatMap((table, index) => {
    if (table.count === 0) return [];
    const swatch = element("span", "swatch");
    swatch.style.background = swatchOf(table, lookOf(table, index));
    return element(
      "li",
      "",
      swatch,
      element("span", "grow", table.name),
      formatNumber(table.count),
    );
  });
  fillSection("archetypes", archetypes);
  fillSection("heat", heatLegend(viewer));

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

function route({ connection: { url, usesDatagrams } }: Viewer): [string, string][] {
  if (url === undefined) return [];
  return [
    ["Link", /^https:/i.test(url) ? "WebTransport" : "WebSocket"],
    ["Motion", usesDatagrams ? "by datagram" : "on the stream"],
  ];
}

function timing({ connection, store }: Viewer): [string, string][] {
  if (!connection.hasSession || !store.catalog) return [];
  const { linkQuality: link, renderDelay } = connection;
  const delayMs = (1000 * renderDelay) / store.catalog.tickHz;
  return [
    ["Round trip", link ? `${link.roundTripMs.toFixed(1)} ms` : "…"],
    ["Jitter", link ? `${link.jitterMs.toFixed(1)} ms` : "…"],
    ["Loss", link ? `${(100 * link.loss).toFixed(1)}%` : "…"],
    ["Render delay", `${delayMs.toFixed(0)} ms`],
  ];
}

function heatLegend({ heat }: Viewer): Node[] {
  if (heat.most === 0) return [];
  const ramp = element("div", "heat");
  ramp.style.background = `linear-gradient(to right, ${HEAT.join()})`;
  const caption = `0 to ${formatNumber(heat.most)} in a tile of ${formatNumber(heat.side)} m`;
  const meaning = "Counts by tile, for ground where the client holds no entities.";
  return [
    element("h2", "", "Heat map"),
    element("p", "", meaning),
    ramp,
    element("small", "", caption),
  ];
}

/** A key is left out, since the list of its group shows it. */
function ownerState({ store, name }: Viewer): [string, string][] {
  const owned = store.owned.at(0);
  if (!owned) return [];
  const keyFields = allKeyFields(store);
  const fields = store
    .table(owned.archetype)
    .info.fields.filter(({ name }) => name in owned.fields && !keyFields.includes(name));
  const rows = fields.map(({ name, type }): [string, string] => [
    `Your ${name}`,
    formatValue(owned.fields[name], type),
  ]);
  return name === undefined ? rows : [["Playing as", name], ...rows];
}

function formatRate(bytes: number): string {
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB/s` : `${(bytes / 1e6).toFixed(2)} MB/s`;
}
