using System;
using System.Collections.Generic;

namespace Kenning.Server.Binding
{
    public static unsafe partial class Shape
    {
        private static NativeValue None => new NativeValue { Kind = ValueKind.None };

        /// <summary>Of a list or an array.</summary>
        public static Shape<ReadOnlyMemory<T>> List<T>(Shape<T> item) => new Plain<ReadOnlyMemory<T>>(
            Column.None,
            (arena, list) =>
            {
                ReadOnlySpan<T> span = list.Span;
                NativeValue* items = arena.Take<NativeValue>(span.Length);
                for (int index = 0; index < span.Length; index++) items[index] = item.Write(arena, span[index]);
                return new NativeValue { Kind = ValueKind.List, Count = span.Length, Items = items };
            },
            (in NativeValue list) =>
            {
                T[] items = list.Count == 0 ? Array.Empty<T>() : new T[list.Count];
                for (int index = 0; index < items.Length; index++) items[index] = item.Read(list.Items[index]);
                return items;
            });

        /// <summary>Of an optional whose value is a struct in C#.</summary>
        public static Shape<T?> Optional<T>(Shape<T> value) where T : struct => new Plain<T?>(
            Column.None,
            (arena, it) => it.HasValue ? value.Write(arena, it.Value) : None,
            (in NativeValue it) => it.Kind == ValueKind.None ? (T?)null : value.Read(it));

        /// <summary>Of any other optional.</summary>
        public static Shape<T?> OptionalObject<T>(Shape<T> value) where T : class => new Plain<T?>(
            Column.None,
            (arena, it) => it != null ? value.Write(arena, it) : None,
            (in NativeValue it) => it.Kind == ValueKind.None ? null : value.Read(it));

        /// <summary>Of a map.</summary>
        public static Shape<IReadOnlyDictionary<TKey, T>> Map<TKey, T>(Shape<TKey> key, Shape<T> value)
            where TKey : notnull => new MapOf<TKey, T>(key, value);

        /// <summary>Of a struct, whose members are in the catalog's order.</summary>
        public static Shape<T> Struct<T>(params MemberShape<T>[] members) where T : struct => new Plain<T>(
            Column.None,
            (arena, whole) =>
            {
                NativeValue* pairs = arena.Take<NativeValue>(2 * members.Length);
                for (int index = 0; index < members.Length; index++)
                {
                    pairs[2 * index] = Text(arena, members[index].Name);
                    pairs[2 * index + 1] = members[index].Write(arena, ref whole);
                }

                return new NativeValue { Kind = ValueKind.Struct, Count = members.Length, Items = pairs };
            },
            (in NativeValue it) =>
            {
                T whole = default;
                for (int index = 0; index < it.Count; index++) members[index].Read(it.Items[2 * index + 1], ref whole);
                return whole;
            });

        /// <summary>One of those members.</summary>
        public static MemberShape<TWhole> Member<TWhole, T>(string name, Shape<T> shape, Accessor<TWhole, T> find) =>
            new MemberOf<TWhole, T>(name, shape, find);

        private sealed class MemberOf<TWhole, T> : MemberShape<TWhole>
        {
            private readonly Shape<T> shape;
            private readonly Accessor<TWhole, T> find;

            public MemberOf(string name, Shape<T> shape, Accessor<TWhole, T> find) : base(name) =>
                (this.shape, this.find) = (shape, find);

            internal override NativeValue Write(Arena arena, ref TWhole whole) => shape.Write(arena, find(ref whole));

            internal override void Read(in NativeValue value, ref TWhole whole) => find(ref whole) = shape.Read(value);
        }

        private sealed class MapOf<TKey, T> : Shape<IReadOnlyDictionary<TKey, T>> where TKey : notnull
        {
            private readonly Shape<TKey> key;
            private readonly Shape<T> value;

            public MapOf(Shape<TKey> key, Shape<T> value) => (this.key, this.value) = (key, value);

            // A Dictionary's own enumerator is a struct, which its interface would box.
            internal override NativeValue Write(Arena arena, IReadOnlyDictionary<TKey, T>? map)
            {
                if (map == null) return new NativeValue { Kind = ValueKind.Map };
                if (map is Dictionary<TKey, T> plain) return Write(arena, plain.Count, plain.GetEnumerator());
                arena.Holds++;
                try
                {
                    using IEnumerator<KeyValuePair<TKey, T>> entries = map.GetEnumerator();
                    return Write(arena, Math.Max(map.Count, 0), entries);
                }
                finally
                {
                    arena.Holds--;
                }
            }

            internal override IReadOnlyDictionary<TKey, T> Read(in NativeValue map)
            {
                var entries = new Dictionary<TKey, T>(map.Count);
                for (int index = 0; index < map.Count; index++)
                {
                    entries[key.Read(map.Items[2 * index])] = value.Read(map.Items[2 * index + 1]);
                }

                return entries;
            }

            private NativeValue Write<TEntries>(Arena arena, int most, TEntries entries)
                where TEntries : IEnumerator<KeyValuePair<TKey, T>>
            {
                NativeValue* pairs = arena.Take<NativeValue>(2L * most);
                int count = 0;
                for (; count < most && entries.MoveNext(); count++)
                {
                    pairs[2 * count] = key.Write(arena, entries.Current.Key);
                    pairs[2 * count + 1] = value.Write(arena, entries.Current.Value);
                }

                return new NativeValue { Kind = ValueKind.Map, Count = count, Items = pairs };
            }
        }
    }
}
