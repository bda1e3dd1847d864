import { malformed } from "./errors.js";

export const NO_PARENT = -1;
export const MAX_ANCESTORS = 8;

interface Node {
  readonly id: number;
  parent: Node | undefined;
  children?: Set<number>;
  /** How many descendants it has at each depth, children first. */
  readonly below: number[];
}

/**
 * Checks that each frame leaves the attachments sound. Between its blocks they need not be, so this
 * is a copy that changes only at a frame's end. A change costs the same however much hangs from it.
 */
export class Forest {
  /** The held ids whose parent the last frame changed. */
  readonly reparented = new Set<number>();
  /** The ids that have left in this frame, whose old parents say nothing of an entity that takes the id. */
  private readonly left = new Set<number>();
  /** By id, for each entity that has a parent or a child. */
  private readonly nodes = new Map<number, Node>();
  /** This frame's last word on each id's parent. */
  private readonly news = new Map<number, number>();

  get hasNews(): boolean {
    return this.news.size > 0;
  }

  childrenOf(id: number): number[] {
    return [...(this.nodes.get(id)?.children ?? [])];
  }

  clearChanges(): void {
    if (this.reparented.size > 0) this.reparented.clear();
  }

  setParent(id: number, parent: number): void {
    this.news.set(id, parent);
  }

  leave(id: number): void {
    this.news.delete(id);
    if (!this.nodes.has(id)) return;
    this.news.set(id, NO_PARENT);
    this.left.add(id);
  }

  /** All are detached before any is attached, so each step on the way is a part of the result. */
  settle(isPositioned: (id: number) => boolean): void {
    const { nodes, news, left } = this;
    for (const [id, parent] of news) {
      const old = left.has(id) ? undefined : nodes.get(id)?.parent;
      if (parent !== (old?.id ?? NO_PARENT)) this.reparented.add(id);
      this.detach(id);
    }
    for (const [id, parent] of news) if (parent !== NO_PARENT) this.attach(id, parent);
    for (const [id, parent] of news) {
      if (parent !== NO_PARENT && !isPositioned(parent)) throw lacking(parent);
      if (nodes.has(id) && !isPositioned(id)) throw lacking(id);
    }
    news.clear();
    left.clear();
  }

  private detach(id: number): void {
    const node = this.nodes.get(id);
    const parent = node?.parent;
    if (!parent) return;
    count(node, -1);
    node.parent = undefined;
    parent.children!.delete(id);
    for (const each of [node, parent])
      if (!each.parent && each.below[0] === 0) this.nodes.delete(each.id);
  }

  private attach(id: number, parentId: number): void {
    const [node, parent] = [this.node(id), this.node(parentId)];
    let depth = node.below.filter((count) => count > 0).length;
    for (let above: Node | undefined = parent; above; above = above.parent) {
      if (above === node) throw malformed(`id ${id} is its own ancestor`);
      if (++depth > MAX_ANCESTORS) throw malformed(`an entity has over ${MAX_ANCESTORS} ancestors`);
    }
    node.parent = parent;
    (parent.children ??= new Set()).add(id);
    count(node, 1);
  }

  private node(id: number): Node {
    let node = this.nodes.get(id);
    if (node) return node;
    node = { id, parent: undefined, below: new Array<number>(MAX_ANCESTORS).fill(0) };
    this.nodes.set(id, node);
    return node;
  }
}

/** Adds a node and all below it to the counts of its ancestors, or takes them away. */
function count(node: Node, sign: number): void {
  for (let above = node.parent, depth = 0; above; above = above.parent, depth++) {
    above.below[depth] += sign;
    for (let i = depth + 1; i < MAX_ANCESTORS; i++)
      above.below[i] += sign * node.below[i - depth - 1];
  }
}

function lacking(id: number) {
  return malformed(`id ${id} is a parent, and is not held with a position`);
}
