// On a small screen the panels share one sheet, which shows a tab's sections at a time.
import { byId } from "./dom.js";

const buttons = () => [...byId("tabs").querySelectorAll("button")];

export function wireTabs(): void {
  for (const button of buttons()) button.onclick = () => showTab(button.value);
  showTab("client");
}

export function showTab(tab: string): void {
  for (const section of document.querySelectorAll("section"))
    section.classList.toggle("shown", section.dataset.tab === tab);
  for (const button of buttons()) button.ariaPressed = String(button.value === tab);
  byId("panels").scrollTop = 0;
}

/** Offers only the tabs that have something in them. */
export function showTabs(): void {
  for (const button of buttons())
    button.hidden = !document.querySelector(`section[data-tab="${button.value}"]:not([hidden])`);
}
