import { drawMap } from "./draw/map.js";
import { Keyboard } from "./input/keyboard.js";
import { Pointers } from "./input/pointers.js";
import { byId, PANEL_PERIOD_MS } from "./panels/dom.js";
import { showFigures } from "./panels/figures.js";
import { showGroups, wireSubscribeForm } from "./panels/group-lists.js";
import { showInspection, wirePicker } from "./panels/inspection.js";
import { measureMap, showOverlay, showTrouble, wireButtons } from "./panels/overlay.js";
import { showTabs, wireTabs } from "./panels/tabs.js";
import { Viewer } from "./viewer.js";

const LONGEST_FRAME_MS = 250;

function run(viewer: Viewer): void {
  const canvas = byId<HTMLCanvasElement>("map");
  const keyboard = new Keyboard(viewer, canvas);
  new Pointers(viewer, canvas);
  wirePicker(viewer);
  wireButtons(viewer);
  wireSubscribeForm(viewer);
  let [drawnAt, panelsAt] = [performance.now(), -Infinity];
  requestAnimationFrame(function draw(now) {
    requestAnimationFrame(draw);
    measureMap(viewer);
    viewer.advance(keyboard.direction, now, Math.min(Math.max(now - drawnAt, 0), LONGEST_FRAME_MS));
    drawnAt = now;
    drawMap(canvas, viewer, now);
    if (now - panelsAt < PANEL_PERIOD_MS) return;
    panelsAt = now;
    showFigures(viewer, now);
    showInspection(viewer);
    showGroups(viewer);
    showOverlay(viewer, now);
    showTabs();
  });
}

wireTabs();
const query = new URLSearchParams(location.search);
const servers = query.has("server")
  ? query.getAll("server")
  : [location.origin.replace(/^http/, "ws")];
try {
  if (!servers.every((server) => /^(wss?|https):\/\//i.test(server)))
    throw new Error("give one as ?server=ws://HOST:PORT");
  run(
    new Viewer(servers, {
      kind: query.get("kind") ?? "",
      token: query.get("token") ?? "",
      datagrams: query.get("datagrams") !== "off",
    }),
  );
} catch (error) {
  const names = servers.map((server) => `"${server}"`).join(" or ");
  showTrouble(`Cannot connect to the server ${names}: ${(error as Error).message}`);
}
