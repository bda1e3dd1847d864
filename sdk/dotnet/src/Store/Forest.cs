using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>
    /// Checks the attachments that each frame leaves. It has the parents as of the last frame, and counts the
    /// descendants of each, so a change costs the same however many hang from it.
    /// </summary>
    internal sealed class Forest
    {
        public const int MaxAncestors = 8;

        // Only the ids that have a parent or a child, or that this frame has named.
        private readonly Map<long, Node> nodes = new Map<long, Node>(SeededComparer.Instance);
        private readonly Growable<Node> changed = new Growable<Node>();
        private readonly Stack<Node> spare = new Stack<Node>();

        /// <summary>The held ids whose parent the last frame changed.</summary>
        public Growable<uint> Reparented { get; } = new Growable<uint>();

        public Node? FirstChildOf(uint id) => nodes.Items.TryGetValue(id, out Node? node) ? node.FirstChild : null;

        /// <summary>Notes a parent record, which gives the parent's id + 1.</summary>
        public void Attach(uint id, uint parent) => Note(NodeOf(id), parent);

        public void Leave(uint id)
        {
            if (nodes.Items.Count == 0 || !nodes.Items.TryGetValue(id, out Node? node)) return;
            Note(node, 0);
            if (!node.IsAlone) return;
            // At once, or one frame could make nodes without limit.
            changed.SwapRemove(node.ChangedAt);
            changed[node.ChangedAt].ChangedAt = node.ChangedAt;
            Free(node);
        }

        /// <summary>
        /// Takes every changed link out before it puts any in. Each forest on the way is then part of the last, so a
        /// fault in it is a fault in that.
        /// </summary>
        public void Check(Store store)
        {
            int named = changed.Count;
            for (int index = 0; index < named; index++)
            {
                Node node = changed[index];
                bool differs = node.Wanted != (node.Parent?.Id + 1 ?? 0);
                if (store.TryFind(node.Id, out EntityRef held) && held.Table.MarkReparented(held.Row, differs))
                {
                    Reparented.Add(node.Id);
                }

                if (node.Parent is not Node old) continue;
                Count(node, -1);
                node.Unlink();
                changed.Add(old);
            }

            foreach (Node node in changed.Span.Slice(0, named))
            {
                if (node.FirstChild != null) RequireParent(store, node.Id);
                if (node.Wanted == 0) continue;
                RequireParent(store, node.Wanted - 1);
                node.Link(NodeOf(node.Wanted - 1));
                Count(node, 1);
            }

            foreach (Node node in changed.Span)
            {
                node.ChangedAt = -1;
                if (node.IsAlone) Free(node);
            }

            changed.Clear();
        }

        public void Clear()
        {
            nodes.Clear();
            changed.Clear();
        }

        private static void RequireParent(Store store, uint id) => Protocol.Require(
            store.TryFind(id, out EntityRef parent) && parent.Table.IsPositioned,
            "a parent is not held, or has no position");

        /// <summary>Adds a node and its descendants to the counts of its ancestors, or takes them away.</summary>
        private static void Count(Node node, int sign)
        {
            int distance = 0;
            for (Node? ancestor = node.Parent; ancestor != null; ancestor = ancestor.Parent, distance++)
            {
                Protocol.Require(
                    ancestor != node && distance < MaxAncestors && node.Descendants[MaxAncestors - 1 - distance] == 0,
                    "an entity has over 8 ancestors, or is its own");
                ancestor.Descendants[distance] += sign;
                for (int below = distance + 1; below < MaxAncestors; below++)
                {
                    ancestor.Descendants[below] += sign * node.Descendants[below - distance - 1];
                }
            }
        }

        private void Note(Node node, uint wanted)
        {
            node.Wanted = wanted;
            if (node.ChangedAt >= 0) return;
            node.ChangedAt = changed.Count;
            changed.Add(node);
        }

        private Node NodeOf(uint id)
        {
            if (nodes.Items.TryGetValue(id, out Node? node)) return node;
            node = spare.Count > 0 ? spare.Pop() : new Node();
            (node.Id, node.ChangedAt) = (id, -1);
            nodes.Put(id, node);
            return node;
        }

        private void Free(Node node)
        {
            if (nodes.Items.Remove(node.Id)) spare.Push(node);
        }

        internal sealed class Node
        {
            // Its children, its grandchildren, and so on.
            public readonly int[] Descendants = new int[MaxAncestors];
            public uint Id;
            public Node? Parent, FirstChild, Previous, Next;

            // Its place among the changed, or -1, and the id + 1 of the parent that it is to have.
            public int ChangedAt;
            public uint Wanted;

            public bool IsAlone => Parent == null && FirstChild == null;

            public void Link(Node parent)
            {
                (Parent, Next, parent.FirstChild) = (parent, parent.FirstChild, this);
                if (Next != null) Next.Previous = this;
            }

            public void Unlink()
            {
                if (Previous != null) Previous.Next = Next;
                else Parent!.FirstChild = Next;
                if (Next != null) Next.Previous = Previous;
                (Parent, Previous, Next) = (null, null, null);
            }
        }
    }

    /// <summary>The held children of an entity, in no order, for <c>foreach</c>. Valid until the next frame.</summary>
    public struct ChildEntities
    {
        private readonly Store store;
        private Forest.Node? next;
        private EntityRef current;

        internal ChildEntities(Store store, Forest.Node? first) =>
            (this.store, next, current) = (store, first, default);

        /// <summary>The child that it is at.</summary>
        public readonly EntityRef Current => current;

        /// <summary>A copy of itself.</summary>
        public readonly ChildEntities GetEnumerator() => this;

        /// <summary>Goes on to the next. False after the last.</summary>
        public bool MoveNext()
        {
            if (next == null || !store.TryFind(next.Id, out current)) return false;
            next = next.Next;
            return true;
        }
    }
}
