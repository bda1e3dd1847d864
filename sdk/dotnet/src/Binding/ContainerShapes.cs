using System;
using System.Collections.Generic;
using System.Collections.ObjectModel;

namespace Kenning.Client.Binding
{
    /// <summary>For a type whose default is none.</summary>
    internal abstract class OptionalShape<T> : Shape<T>
    {
        internal override bool Take(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change = null)
        {
            if (value.HasValue) return Read(bridge, value, ref slot, change);
            slot = default!;
            return true;
        }
    }

    internal sealed class NullableShape<T> : OptionalShape<T?> where T : struct
    {
        private readonly Shape<T> inner;

        public NullableShape(Shape<T> inner) => this.inner = inner;

        internal override void Write(Bridge bridge, CommandBuilder to, T? value)
        {
            if (value.HasValue) inner.Write(bridge, to, value.GetValueOrDefault());
            else to.None();
        }

        private protected override bool Read(Bridge bridge, FieldValue value, ref T? slot, ItemChanges? change)
        {
            T held = slot.GetValueOrDefault();
            bool fits = inner.Take(bridge, value, ref held, slot.HasValue ? change : null);
            slot = held;
            return fits;
        }
    }

    internal sealed class NullableObjectShape<T> : OptionalShape<T?> where T : class
    {
        private readonly Shape<T> inner;

        public NullableObjectShape(Shape<T> inner) => this.inner = inner;

        internal override void Write(Bridge bridge, CommandBuilder to, T? value)
        {
            if (value != null) inner.Write(bridge, to, value);
            else to.None();
        }

        private protected override bool Read(Bridge bridge, FieldValue value, ref T? slot, ItemChanges? change) =>
            inner.Take(bridge, value, ref slot!, slot != null ? change : null);
    }

    internal sealed class ListShape<T> : Shape<ReadOnlyMemory<T>>
    {
        private readonly Shape<T> element;

        public ListShape(Shape<T> element) => this.element = element;

        public static void Write(Bridge bridge, CommandBuilder to, Shape<T> element, ReadOnlySpan<T> items)
        {
            to.List(items.Length);
            foreach (T item in items) element.Write(bridge.Element!, to, item);
        }

        internal override void Write(Bridge bridge, CommandBuilder to, ReadOnlyMemory<T> value) =>
            Write(bridge, to, element, value.Span);

        private protected override bool Read(
            Bridge bridge, FieldValue value, ref ReadOnlyMemory<T> slot, ItemChanges? change)
        {
            Span<T> items = Buffers.Resize(ref slot, value.Count);
            bool isWhole = change == null || change.LatestIsWhole;
            for (int at = 0; at < (isWhole ? items.Length : change!.Latest.Length); at++)
            {
                int index = isWhole ? at : (int)change!.Latest[at].Number;
                if (!element.Take(bridge.Element!, value.ValueAt(index), ref items[index])) return false;
            }

            return true;
        }
    }

    /// <summary>An entry whose key is an enum value that the game lacks is left out.</summary>
    internal sealed class MapShape<TKey, T> : Shape<IReadOnlyDictionary<TKey, T>> where TKey : notnull
    {
        private readonly KeyShape<TKey> keys;
        private readonly Shape<T> values;

        public MapShape(KeyShape<TKey> keys, Shape<T> values)
        {
            (this.keys, this.values) = (keys, values);
            var empty = new Dictionary<TKey, T>(keys.Comparer);
            Absent = new ReadOnlyDictionary<TKey, T>(empty);
            // This never loops. Mono's ahead-of-time compiler makes instances of what a constructor calls, but not of
            // what a virtual method does, and the shared code that it falls back on boxes each key.
            foreach (TKey key in empty.Keys)
            {
                if (empty.ContainsKey(key) && empty.TryGetValue(key, out _)) empty[key] = empty[key];
                empty.Remove(key);
            }
        }

        internal override IReadOnlyDictionary<TKey, T> Absent { get; }

        internal override void Write(Bridge bridge, CommandBuilder to, IReadOnlyDictionary<TKey, T> value)
        {
            to.Map(value?.Count ?? throw to.Refused("is null"));
            // The interface's enumerator is allocated.
            if (value is Dictionary<TKey, T> plain)
            {
                foreach (KeyValuePair<TKey, T> entry in plain) WriteEntry(bridge, to, entry);
            }
            else
            {
                foreach (KeyValuePair<TKey, T> entry in value) WriteEntry(bridge, to, entry);
            }
        }

        private protected override bool Read(
            Bridge bridge, FieldValue value, ref IReadOnlyDictionary<TKey, T> slot, ItemChanges? change)
        {
            Dictionary<TKey, T> map = slot as Dictionary<TKey, T> ?? new Dictionary<TKey, T>(keys.Comparer);
            slot = map;
            if (change != null)
            {
                foreach (ItemKey key in change.Latest)
                {
                    bool isKnown = keys.TryConvert(bridge.Key!, key, out TKey mine);
                    if (!value.TryGet(key, out FieldValue item))
                    {
                        if (isKnown) map.Remove(mine);
                    }
                    else if (isKnown ? !Put(bridge, map, mine, item) : bridge.Key!.Mine.IsInteger) return false;
                }

                return true;
            }

            // Values keep their buffers, unless some key has gone.
            int? count = PutAll(bridge, map, value);
            if (count == null || count == map.Count) return count != null;
            map.Clear();
            return PutAll(bridge, map, value) != null;
        }

        /// <summary>Gives how many keys the game knows, or null if something does not fit.</summary>
        private int? PutAll(Bridge bridge, Dictionary<TKey, T> map, FieldValue value)
        {
            int known = 0;
            for (int place = 0; place < value.Count; place++)
            {
                bool isKnown = keys.TryConvert(bridge.Key!, value.KeyAt(place), out TKey mine);
                if (isKnown ? !Put(bridge, map, mine, value.ValueAt(place)) : bridge.Key!.Mine.IsInteger) return null;
                if (isKnown) known++;
            }

            return known;
        }

        private bool Put(Bridge bridge, Dictionary<TKey, T> map, TKey key, FieldValue item)
        {
            map.TryGetValue(key, out T held);
            bool fits = values.Take(bridge.Element!, item, ref held);
            map[key] = held;
            return fits;
        }

        private void WriteEntry(Bridge bridge, CommandBuilder to, KeyValuePair<TKey, T> entry)
        {
            keys.Write(bridge.Key!, to, entry.Key);
            values.Write(bridge.Element!, to, entry.Value);
        }
    }

    internal sealed class StructShape<T> : Shape<T> where T : struct
    {
        private readonly Part<T, ulong> absent;
        private readonly MemberShape<T>[] members;

        public StructShape(Part<T, ulong> absent, MemberShape<T>[] members)
        {
            (this.absent, this.members) = (absent, members);
            T nothing = default;
            foreach (MemberShape<T> member in members) member.Forget(ref nothing);
            absent(ref nothing) = ulong.MaxValue;
            Absent = nothing;
        }

        internal override T Absent { get; }

        internal override void Write(Bridge bridge, CommandBuilder to, T value)
        {
            to.Struct();
            foreach (int mine in bridge.ToMine)
            {
                if (mine < 0) to.None();
                else members[mine].Write(bridge.Members[mine]!.Value.Bridge, to, ref value);
            }
        }

        private protected override bool Read(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change)
        {
            if (change != null)
            {
                foreach (ItemKey member in change.Latest)
                {
                    int mine = bridge.ToMine[member.Number];
                    if (mine >= 0 && !ReadMember(bridge, value, ref slot, mine)) return false;
                }

                return true;
            }

            absent(ref slot) = 0;
            for (int mine = 0; mine < members.Length; mine++)
            {
                if (!ReadMember(bridge, value, ref slot, mine)) return false;
            }

            return true;
        }

        private bool ReadMember(Bridge bridge, FieldValue value, ref T slot, int mine)
        {
            if (bridge.Members[mine] is (int theirs, Bridge member))
            {
                return members[mine].Take(member, value.ValueAt(theirs), ref slot);
            }

            members[mine].Forget(ref slot);
            absent(ref slot) |= 1UL << mine;
            return true;
        }
    }

    /// <summary>How one member is held in a game's struct.</summary>
    public abstract class MemberShape<TWhole>
    {
        private protected MemberShape()
        {
        }

        internal abstract bool Take(Bridge bridge, FieldValue value, ref TWhole whole);

        internal abstract void Forget(ref TWhole whole);

        internal abstract void Write(Bridge bridge, CommandBuilder to, ref TWhole whole);
    }

    internal sealed class MemberShape<TWhole, T> : MemberShape<TWhole>
    {
        private readonly Shape<T> shape;
        private readonly Part<TWhole, T> part;

        public MemberShape(Shape<T> shape, Part<TWhole, T> part) => (this.shape, this.part) = (shape, part);

        internal override bool Take(Bridge bridge, FieldValue value, ref TWhole whole) =>
            shape.Take(bridge, value, ref part(ref whole));

        internal override void Forget(ref TWhole whole) => part(ref whole) = shape.Absent;

        internal override void Write(Bridge bridge, CommandBuilder to, ref TWhole whole) =>
            shape.Write(bridge, to, part(ref whole));
    }
}
