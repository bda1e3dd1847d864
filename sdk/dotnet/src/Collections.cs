using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Kenning.Client
{
    /// <summary>A list that gives spans.</summary>
    internal sealed class Growable<T>
    {
        private T[] items;

        public Growable(int capacity = 0) => items = capacity == 0 ? Array.Empty<T>() : new T[capacity];

        public int Count { get; private set; }

        public Span<T> Span => items.AsSpan(0, Count);

        public ArraySegment<T> Segment => new ArraySegment<T>(items, 0, Count);

        public ref T this[int index] => ref items[index];

        public void Add(in T item) => Extend() = item;

        /// <summary>Adds a slot that still holds what it last did, so that the caller can reuse its buffers.</summary>
        public ref T Extend()
        {
            Reserve(Count + 1);
            return ref items[Count++];
        }

        /// <summary>The same, for several slots.</summary>
        public Span<T> Extend(int count)
        {
            Reserve(Count + count);
            Count += count;
            return items.AsSpan(Count - count, count);
        }

        public void Append(ReadOnlySpan<T> more) => more.CopyTo(Extend(more.Length));

        /// <summary>Swaps, where a copy would leave two slots sharing one buffer.</summary>
        public void SwapRemove(int index)
        {
            Count--;
            (items[index], items[Count]) = (items[Count], items[index]);
        }

        public void Truncate(int count) => Count = count;

        public void Clear() => Count = 0;

        private void Reserve(int count)
        {
            if (count > items.Length) Array.Resize(ref items, Math.Max(count, Math.Max(4, items.Length * 2)));
        }
    }

    internal static class Buffers
    {
        /// <summary>Resizes a slot and keeps its items, in the array that it has when that is large enough.</summary>
        public static Span<T> Resize<T>(ref ReadOnlyMemory<T> slot, int count)
        {
            T[] array = MemoryMarshal.TryGetArray(slot, out ArraySegment<T> held) ? held.Array! : Array.Empty<T>();
            if (array.Length < count) Array.Resize(ref array, Math.Max(count, array.Length * 2));
            slot = new ReadOnlyMemory<T>(array, 0, count);
            return array.AsSpan(0, count);
        }
    }

    /// <summary>A queue that can be read anywhere, and cut at both ends.</summary>
    internal sealed class Ring<T>
    {
        private T[] items;
        private int first;

        public Ring(int capacity = 1) => items = new T[capacity];

        public int Count { get; private set; }

        public ref T Last => ref this[Count - 1];

        public ref T this[int index] =>
            ref items[first + index < items.Length ? first + index : first + index - items.Length];

        public void Add(in T item)
        {
            if (Count == items.Length)
            {
                var larger = new T[Count * 2];
                for (int index = 0; index < Count; index++) larger[index] = this[index];
                (items, first) = (larger, 0);
            }

            this[Count++] = item;
        }

        public T RemoveFirst()
        {
            T item = items[first];
            items[first] = default!;
            first = first + 1 < items.Length ? first + 1 : 0;
            Count--;
            return item;
        }

        public void RemoveLast() => Count--;

        public void Clear() => Count = 0;
    }

    /// <summary>A queue of bytes that are always in one piece.</summary>
    internal sealed class ByteQueue
    {
        private readonly Growable<byte> bytes = new Growable<byte>();
        private int consumed;

        public int Count => bytes.Count - consumed;

        public ReadOnlySpan<byte> Span => bytes.Span.Slice(consumed);

        public void Add(ReadOnlySpan<byte> more)
        {
            if (consumed >= Count)
            {
                Span.CopyTo(bytes.Span);
                bytes.Truncate(Count);
                consumed = 0;
            }

            bytes.Append(more);
        }

        /// <summary>Removes the first bytes, which are valid until more are added.</summary>
        public ReadOnlySpan<byte> Take(int count)
        {
            consumed += count;
            return bytes.Span.Slice(consumed - count, count);
        }

        public void Clear() => consumed = bytes.Count;
    }

    /// <summary>A dictionary whose cost the server cannot inflate, given a comparer with a random seed.</summary>
    internal sealed class Map<TKey, TValue> where TKey : notnull
    {
        private int peak;

        public Map(IEqualityComparer<TKey> comparer) => Items = new Dictionary<TKey, TValue>(comparer);

        public Dictionary<TKey, TValue> Items { get; private set; }

        public void Put(TKey key, TValue value)
        {
            Items[key] = value;
            peak = Math.Max(peak, Items.Count);
        }

        public void Clear()
        {
            // Clearing costs the capacity. Drop a mostly empty table, or many small resets could each pay for a large
            // past.
            if (peak > 1024 && Items.Count < peak / 8)
            {
                Items = new Dictionary<TKey, TValue>(Items.Comparer);
                peak = 0;
            }

            Items.Clear();
        }
    }

    /// <summary>Hashes with the process's random seed, so that chosen keys do not collide.</summary>
    internal sealed class SeededComparer
        : IEqualityComparer<long>, IEqualityComparer<string>, IEqualityComparer<ItemKey>, IEqualityComparer<Tile>
    {
        public static readonly SeededComparer Instance = new SeededComparer();

        public bool Equals(long a, long b) => a == b;

        public int GetHashCode(long key) => HashCode.Combine((int)key, (int)(key >> 32));

        public bool Equals(string a, string b) => a == b;

        // Mono's own hash of a string has no seed.
        public int GetHashCode(string text)
        {
            int hash = 0;
            foreach (char letter in text) hash = HashCode.Combine(hash, (int)letter);
            return hash;
        }

        public bool Equals(ItemKey a, ItemKey b) => a.Number == b.Number && a.Name == b.Name;

        public int GetHashCode(ItemKey key) => GetHashCode(key.Number) ^ GetHashCode(key.Name ?? "");

        /// <summary>The count is no part of a tile's identity.</summary>
        public bool Equals(Tile a, Tile b) => a.X == b.X && a.Y == b.Y && a.Z == b.Z && a.Archetype == b.Archetype;

        public int GetHashCode(Tile tile) => HashCode.Combine(tile.X, tile.Y, tile.Z, tile.Archetype.Index);
    }
}
