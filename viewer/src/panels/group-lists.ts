import type { SetInfo, Table } from "@kenning/client";
import { formatNumber, formatValue, heldFields, nameOf } from "../fields.js";
import { allKeyFields, type Group, isFilling } from "../groups.js";
import type { Viewer } from "../viewer.js";
import { byId, element, fillSection, patch } from "./dom.js";

const MAX_ROWS = 8;

export function wireSubscribeForm(viewer: Viewer): void {
  byId("subscribe").addEventListener("submit", (event) => {
    event.preventDefault();
    const key = BigInt(byId<HTMLInputElement>("subscribe-key").value);
    const output = byId<HTMLOutputElement>("subscription");
    output.value = "Asking…";
    void viewer.subscribe(byId<HTMLSelectElement>("subscribe-set").value, key).then((text) => {
      output.value = text;
      output.scrollIntoView({ block: "nearest" });
    });
    // Gives the keyboard back to the map.
    byId("map").focus();
  });
}

export function showGroups(viewer: Viewer): void {
  const sets = viewer.store.catalog?.sets ?? [];
  const regions = sets
    .filter(({ selector }) => selector === "region")
    .flatMap((set) => regionRows(viewer, set));
  fillSection(
    "regions",
    regions.length > 0 ? [element("h2", "", "Regions in reach"), list(regions)] : [],
  );
  fillSection(
    "lists",
    sets.filter(({ selector }) => selector !== "region").flatMap((set) => memberList(viewer, set)),
  );

  const requestable = sets.filter((set) => set.requestable);
  patch(
    byId("subscribe-set"),
    requestable.map(({ name }) => new Option(name, name)),
  );
  byId("subscribe").hidden = requestable.length === 0;
}

function regionRows({ groups, store }: Viewer, set: SetInfo): HTMLElement[] {
  const rows = groups
    .filter((group) => group.set === set && (group.isComplete || isFilling(group, store)))
    .map(({ key, region, members, isComplete }) =>
      element(
        "li",
        "",
        element("span", "grow", region?.name ?? `${set.name} ${key}`),
        members.length > 0 ? formatNumber(members.length) : "",
        isComplete
          ? element("span", "state held", "complete")
          : element("span", "state waiting", "filling"),
      ),
    );
  const { leftOut } = store.groups(set.name);
  if (leftOut > 0) rows.push(element("li", "lacking", `${leftOut} of ${set.name} left out`));
  return rows;
}

/** The members of a set's complete groups. */
function memberList(viewer: Viewer, set: SetInfo): Node[] {
  const groups = viewer.groups.filter((group) => group.set === set && group.isComplete);
  const keys = groups
    .slice(0, MAX_ROWS)
    .map(({ key }) => key)
    .join(", ");
  const note =
    set.selector === "shared"
      ? "shared by everyone"
      : keys
        ? `subscribed to key ${keys}`
        : "not subscribed";
  const members = groups.flatMap((group) => group.members.map((member) => ({ group, ...member })));
  members.sort((a, b) => a.table.ids[a.row] - b.table.ids[b.row]);
  const rows = members
    .slice(0, MAX_ROWS)
    .map(({ group, table, row }) => memberRow(viewer, group, table, row));
  return [element("h2", "", set.name, element("small", "", note)), list(rows, members.length)];
}

function memberRow(viewer: Viewer, group: Group, table: Table, row: number): HTMLElement {
  const { store, groups } = viewer;
  const keyFields = allKeyFields(store);
  const detail = heldFields(table).find(({ name }) => name !== "name" && !keyFields.includes(name));
  const name = nameOf(table, row) ?? `${table.name} ${table.ids[row]}`;
  const item = element(
    "li",
    "",
    element("span", "grow", name),
    detail
      ? element(
          "small",
          "",
          `${detail.name} ${formatValue(table.value(row, detail.name)!, detail.type)}`,
        )
      : "",
  );
  if (!group.set.requestable || !viewer.has("Offer") || !table.info.referable) return item;
  const isShared = groups.some(
    ({ set, members }) =>
      set.selector === "shared" &&
      members.some((member) => member.table === table && member.row === row),
  );
  const offer = element("button", "", "Offer");
  offer.ariaLabel = `Offer ${name}`;
  const listing = table.serials[row];
  // The value tells `patch` when a button has come to stand for another listing.
  offer.value = String(listing);
  offer.onclick = () => viewer.send("Offer", { listing });
  item.append(isShared ? element("span", "state held", "on sale") : offer);
  return item;
}

function list(rows: HTMLElement[], total = rows.length): HTMLElement {
  const more =
    total > MAX_ROWS
      ? [element("li", "", element("small", "", `and ${formatNumber(total - MAX_ROWS)} more`))]
      : [];
  return element("ul", "", ...rows.slice(0, MAX_ROWS), ...more);
}
