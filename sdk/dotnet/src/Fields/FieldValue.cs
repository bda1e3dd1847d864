using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>Names an item by its index, its key or its name. A number or a string converts to one.</summary>
    public readonly struct ItemKey
    {
        internal ItemKey(long number, string? name) => (Number, Name) = (number, name);

        /// <summary>
        /// The index of an element, a member or an enum's value, or an integer key. Cast it to get a
        /// <see cref="ulong"/> key.
        /// </summary>
        public long Number { get; }

        /// <summary>The name of a member or an enum's value, or a string key. Otherwise it is null.</summary>
        public string? Name { get; }

        /// <summary>An index or an integer key.</summary>
        public static implicit operator ItemKey(long number) => new ItemKey(number, null);

        /// <summary>A name or a string key.</summary>
        public static implicit operator ItemKey(string name) =>
            new ItemKey(0, name ?? throw new ArgumentNullException(nameof(name)));

        /// <inheritdoc/>
        public override string ToString() => Name ?? FormattableString.Invariant($"{Number}");
    }

    /// <summary>
    /// A view of a value of any type, or of a part of one. It is valid until the next frame. Apart from
    /// <see cref="Type"/> and <see cref="HasValue"/>, its members look through an optional, and throw
    /// <see cref="InvalidOperationException"/> if that is none.
    /// </summary>
    public readonly struct FieldValue
    {
        private readonly Column column;
        private readonly int row;

        // The index within the row's list, where that is stored as memory. Otherwise it is -1.
        private readonly int element;

        internal FieldValue(Column column, int row, int element = -1) =>
            (this.column, this.row, this.element) = (column, row, element);

        /// <summary>What it is.</summary>
        public FieldType Type => element < 0 ? column.Type : column.Type.Element!;

        /// <summary>False only for an optional that is none.</summary>
        public bool HasValue => Type.Kind != FieldKind.Optional || column.CountItems(row) > 0;

        /// <summary>How many elements, members or entries it has. It is 0 for any other type.</summary>
        public int Count => Plain is { element: < 0 } plain ? plain.column.CountItems(plain.row) : 0;

        /// <summary>An integer or an enum's index. A <see cref="ulong"/> gives its bits.</summary>
        internal long IntegerBits => (Type.Plain.Bits, Type.Plain.IsSigned) switch
        {
            (8, false) => As<byte>(),
            (16, false) => As<ushort>(),
            (32, false) => As<uint>(),
            (64, false) => (long)As<ulong>(),
            (8, true) => As<sbyte>(),
            (16, true) => As<short>(),
            (64, true) => As<long>(),
            _ => As<int>(),
        };

        internal double Real => Type.Plain.Kind is FieldKind.F16 or FieldKind.F32 ? As<float>() : As<double>();

        private FieldValue Plain => Type.Kind != FieldKind.Optional ? this
            : HasValue ? column.Item(row, 0)
            : throw new InvalidOperationException($"The {Type} is none.");

        /// <summary>An element by its index, a member by its name or index, or a map's value by its key.</summary>
        /// <exception cref="KeyNotFoundException">There is none.</exception>
        public FieldValue this[ItemKey key] => TryGet(key, out FieldValue item)
            ? item
            : throw new KeyNotFoundException($"The {Type} has no item {key}.");

        /// <summary>The value. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.</summary>
        /// <exception cref="ArgumentException">It has another type.</exception>
        public T As<T>() => TryAs(out T value) || Plain.TryAs(out value)
            ? value
            : throw new ArgumentException($"A value of type {Type} cannot be read as {typeof(T)}.");

        /// <summary>The same as the indexer, but false if there is no such item.</summary>
        public bool TryGet(ItemKey key, out FieldValue item)
        {
            FieldValue plain = Plain;
            long place = plain.PlaceOf(key);
            bool isThere = place >= 0 && place < plain.Count;
            item = isThere ? plain.column.Item(plain.row, (int)place) : default;
            return isThere;
        }

        /// <summary>The key of an item, by its place below <see cref="Count"/>. A map's are in no order.</summary>
        public ItemKey KeyAt(int place)
        {
            FieldValue plain = Plain.Having(place);
            return plain.column is MapColumn map
                ? map.KeyAt(plain.row, place)
                : new ItemKey(place, plain.column is StructColumn ? plain.Type.Members[place].Name : null);
        }

        /// <summary>The item at the same place.</summary>
        public FieldValue ValueAt(int place)
        {
            FieldValue plain = Plain.Having(place);
            return plain.column.Item(plain.row, place);
        }

        /// <summary>Spells it for a person, with the names of members and of enums' values.</summary>
        public override string ToString()
        {
            if (column == null || !HasValue) return "none";
            FieldValue whole = Plain;
            IEnumerable<int> places = Enumerable.Range(0, Count);
            return whole.Type.Kind switch
            {
                FieldKind.Bool => As<bool>() ? "true" : "false",
                _ when whole.Type.IsSigned => FormattableString.Invariant($"{IntegerBits}"),
                _ when whole.Type.IsInteger => FormattableString.Invariant($"{(ulong)IntegerBits}"),
                <= FieldKind.Angle => FormattableString.Invariant($"{Real}"),
                FieldKind.Vec2 => As<Vec2>().ToString(),
                FieldKind.Vec3 => As<Vec3>().ToString(),
                FieldKind.Quat => As<Quat>().ToString(),
                FieldKind.Enum or FieldKind.String => As<string>(),
                FieldKind.Bytes => BitConverter.ToString(As<ReadOnlyMemory<byte>>().ToArray()),
                FieldKind.Reference => $"#{As<Reference>().Serial}",
                FieldKind.Box => $"{As<Box>().Min} to {As<Box>().Max}",
                FieldKind.Ball => FormattableString.Invariant($"{As<Ball>().Radius} around {As<Ball>().Center}"),
                FieldKind.List or FieldKind.Array => $"[{string.Join(", ", places.Select(whole.ValueAt))}]",
                _ => $"{{{string.Join(", ", places.Select(whole.SpellEntry))}}}",
            };
        }

        internal bool TryAs<T>(out T value)
        {
            if (element < 0 && column is Column<T> typed) value = typed.Values.Span[row];
            else if (element >= 0 && column is Column<ReadOnlyMemory<T>> lists) value = lists.Values[row].Span[element];
            else if (Views.Itself is Func<FieldValue, T> itself) value = itself(this);
            else if (typeof(T) == typeof(string) && Type.Kind == FieldKind.Enum)
            {
                value = (T)(object)Type.Variants[As<int>()];
            }
            else
            {
                value = default!;
                return false;
            }

            return true;
        }

        private string SpellEntry(int place) => Type.Key is { IsInteger: true, IsSigned: false }
            ? $"{(ulong)KeyAt(place).Number}: {ValueAt(place)}"
            : $"{KeyAt(place)}: {ValueAt(place)}";

        private FieldValue Having(int place) => (uint)place < Count
            ? this
            : throw new ArgumentOutOfRangeException(nameof(place), place, $"The {Type} has {Count} items.");

        private long PlaceOf(ItemKey key)
        {
            if (column is not MapColumn map)
            {
                return key.Name == null ? key.Number : Declaration.Named(Type.Members, key.Name)?.Index ?? -1;
            }

            FieldType keys = Type.Key!;
            if (keys.Kind != FieldKind.Enum) return map.Find(row, key);
            long index = key.Name == null ? key.Number : keys.IndexOfVariant(key.Name);
            bool isKnown = index >= 0 && index < keys.Variants.Count;
            return isKnown ? map.Find(row, new ItemKey(index, keys.Variants[(int)index])) : -1;
        }

        private static class Views
        {
            // A cast of the delegate gives the view as a T, where a cast of the view would box it.
            public static readonly object Itself = new Func<FieldValue, FieldValue>(value => value);
        }
    }
}
