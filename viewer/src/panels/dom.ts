// Strings become text nodes here and never markup, so a server's names cannot do anything.
type Child = Node | string;

export const PANEL_PERIOD_MS = 100;

export function byId<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** The terms and descriptions of a `dl`. */
export function pairs(rows: readonly (readonly [string, Child])[]): Node[] {
  return rows.map(([term, value]) =>
    element("div", "", element("dt", "", term), element("dd", "", value)),
  );
}

/** Gives a node these children, and leaves alone those that are the same, so that focus and clicks survive. */
export function patch(parent: Node, children: readonly Child[]): void {
  children.forEach((child, index) => {
    const next = typeof child === "string" ? new Text(child) : child;
    const old = parent.childNodes[index] as ChildNode | undefined;
    if (!old) parent.appendChild(next);
    else if (old.cloneNode().isEqualNode(next.cloneNode())) patch(old, [...next.childNodes]);
    else old.replaceWith(next);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** Fills a part of a panel, and hides the panel while that part is empty. */
export function fillSection(id: string, children: readonly Child[]): void {
  patch(byId(id), children);
  byId(id).closest("section")!.hidden = children.length === 0;
}
