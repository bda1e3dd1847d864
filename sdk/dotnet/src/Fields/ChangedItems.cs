using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>
    /// The indices, keys or members of a field that the last frame changed, each once and in no order. A removed key
    /// is among them, but an index that a list has lost is not. It is valid until the next frame.
    /// </summary>
    public readonly struct ChangedItems
    {
        // Null where they are all that the value has.
        private readonly Growable<ItemKey>? named;
        private readonly FieldValue value;

        internal ChangedItems(FieldValue value, Growable<ItemKey>? named)
        {
            (this.value, this.named) = (value, named);
            Count = value.HasValue ? named?.Count ?? value.Count : 0;
        }

        /// <summary>How many there are.</summary>
        public int Count { get; }

        /// <summary>One of them.</summary>
        public ItemKey this[int index] => (uint)index < Count
            ? named != null ? named[index] : value.KeyAt(index)
            : throw new ArgumentOutOfRangeException(nameof(index), index, $"{Count} items changed.");

        /// <summary>For <c>foreach</c>.</summary>
        public Enumerator GetEnumerator() => new Enumerator(this);

        /// <summary>Goes through them, and allocates nothing.</summary>
        public struct Enumerator
        {
            private readonly ChangedItems items;
            private int index;

            internal Enumerator(ChangedItems items) => (this.items, index) = (items, -1);

            /// <summary>The item that it is at.</summary>
            public ItemKey Current => items[index];

            /// <summary>Goes on to the next. False after the last.</summary>
            public bool MoveNext() => ++index < items.Count;
        }
    }

    /// <summary>What one frame's changes to one field have named.</summary>
    internal sealed class ItemChanges
    {
        private readonly Growable<ItemKey> named = new Growable<ItemKey>();
        private int latestStart;

        // Whether a list has been replaced, and its last length.
        private bool isAll;
        private int? length;

        /// <summary>Names the entity and the field.</summary>
        public long Key { get; private set; }

        public bool LatestIsWhole { get; private set; }

        /// <summary>What the latest change named, unless it replaced a list.</summary>
        public ReadOnlySpan<ItemKey> Latest => named.Span.Slice(latestStart);

        public ChangedItems Of(FieldValue value) => new ChangedItems(value, isAll ? null : named);

        public void Start(long key)
        {
            named.Clear();
            (Key, isAll, length) = (key, false, null);
        }

        public void Begin() => (latestStart, LatestIsWhole) = (named.Count, false);

        public void BeginList(int newLength, bool isWhole) =>
            (length, LatestIsWhole, isAll) = (newLength, isWhole, isAll || isWhole);

        public void Add(ItemKey key) => named.Add(key);

        /// <summary>Drops repeats, and the indices that a later change cut off.</summary>
        public void Finish(HashSet<ItemKey> seen)
        {
            // One change names an index only once, and none past the end.
            if (isAll || (length != null ? latestStart == 0 : named.Count < 2)) return;
            int kept = 0;
            foreach (ItemKey key in named.Span)
            {
                if (!(key.Number >= length) && seen.Add(key)) named[kept++] = key;
            }

            named.Truncate(kept);
            foreach (ItemKey key in named.Span) seen.Remove(key);
        }
    }

    /// <summary>
    /// The changed items of one frame, for all of a store's containers. Its tables are emptied a key at a time, since
    /// clearing one would cost a small frame as much as the largest.
    /// </summary>
    internal sealed class ItemLog
    {
        private readonly Dictionary<long, ItemChanges> byField =
            new Dictionary<long, ItemChanges>(SeededComparer.Instance);
        private readonly Growable<ItemChanges> used = new Growable<ItemChanges>();
        private readonly HashSet<ItemKey> seen = new HashSet<ItemKey>(SeededComparer.Instance);

        /// <summary>For a change that is about to be read.</summary>
        /// <param name="entity">The network id, or for an owned entity the complement of its serial.</param>
        /// <param name="field">The field's index.</param>
        public ItemChanges Begin(long entity, int field)
        {
            if (Find(entity, field) is not ItemChanges changes)
            {
                changes = used.Extend() ??= new ItemChanges();
                changes.Start(KeyOf(entity, field));
                byField.Add(changes.Key, changes);
            }

            changes.Begin();
            return changes;
        }

        public ItemChanges? Find(long entity, int field) =>
            used.Count > 0 && byField.TryGetValue(KeyOf(entity, field), out ItemChanges? found) ? found : null;

        public void Finish()
        {
            foreach (ItemChanges changes in used.Span) changes.Finish(seen);
        }

        public void Clear()
        {
            foreach (ItemChanges changes in used.Span) byField.Remove(changes.Key);
            used.Clear();
        }

        private static long KeyOf(long entity, int field) => entity * 64 + field;
    }
}
