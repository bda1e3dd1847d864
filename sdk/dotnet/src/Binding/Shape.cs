using System;
using System.Collections.Generic;

namespace Kenning.Client.Binding
{
    /// <summary>
    /// How a value is held in a game's own type. This namespace is for the code that <c>kenning codegen</c> writes,
    /// which names every generic instance, so that an ahead-of-time compiler can find them.
    /// </summary>
    public abstract class Shape
    {
        private protected Shape()
        {
        }

        /// <summary>For a bool.</summary>
        public static Shape<bool> Bool { get; } = new PlainShape<bool>((to, value) => to.Bool(value));

        /// <summary>For a u8.</summary>
        public static KeyShape<byte> Byte { get; } = new IntegerShape<byte>(bits => (byte)bits, it => it, false);

        /// <summary>For a u16.</summary>
        public static KeyShape<ushort> UShort { get; } = new IntegerShape<ushort>(it => (ushort)it, it => it, false);

        /// <summary>For a u32.</summary>
        public static KeyShape<uint> UInt { get; } = new IntegerShape<uint>(bits => (uint)bits, it => it, false);

        /// <summary>For a u64.</summary>
        public static KeyShape<ulong> ULong { get; } = new IntegerShape<ulong>(it => (ulong)it, it => (long)it, false);

        /// <summary>For an i8.</summary>
        public static KeyShape<sbyte> SByte { get; } = new IntegerShape<sbyte>(bits => (sbyte)bits, it => it, true);

        /// <summary>For an i16.</summary>
        public static KeyShape<short> Short { get; } = new IntegerShape<short>(bits => (short)bits, it => it, true);

        /// <summary>For an i32.</summary>
        public static KeyShape<int> Int { get; } = new IntegerShape<int>(bits => (int)bits, it => it, true);

        /// <summary>For an i64.</summary>
        public static KeyShape<long> Long { get; } = new IntegerShape<long>(bits => bits, it => it, true);

        /// <summary>For an f16 or an f32.</summary>
        public static Shape<float> Float { get; } = new RealShape<float>(real => (float)real, it => it);

        /// <summary>For an f64, a quantized float or an angle.</summary>
        public static Shape<double> Double { get; } = new RealShape<double>(real => real, it => it);

        /// <summary>For a 2-vector.</summary>
        public static Shape<Vec2> Vec2 { get; } = new PlainShape<Vec2>((to, value) => to.Vec2(value));

        /// <summary>For a 3-vector.</summary>
        public static Shape<Vec3> Vec3 { get; } = new PlainShape<Vec3>((to, value) => to.Vec3(value));

        /// <summary>For a quaternion.</summary>
        public static Shape<Quat> Quat { get; } = new PlainShape<Quat>((to, value) => to.Quat(value));

        /// <summary>For a string.</summary>
        public static KeyShape<string> String { get; } = new StringShape();

        /// <summary>For bytes.</summary>
        public static Shape<ReadOnlyMemory<byte>> Bytes { get; } =
            new PlainShape<ReadOnlyMemory<byte>>((to, value) => to.Bytes(value.Span));

        /// <summary>For a reference.</summary>
        public static Shape<Reference> Reference { get; } = new PlainShape<Reference>((to, it) => to.Reference(it));

        /// <summary>For a box.</summary>
        public static Shape<Box> Box { get; } = new PlainShape<Box>((to, value) => to.Box(value));

        /// <summary>For a ball.</summary>
        public static Shape<Ball> Ball { get; } = new PlainShape<Ball>((to, value) => to.Ball(value));

        /// <summary>For an enum, as the index of the game's value. One that the game lacks is -1.</summary>
        public static KeyShape<int> EnumIndex { get; } = new EnumShape<int>(index => index, index => index);

        /// <summary>The same, given the casts from and to a .NET enum.</summary>
        public static KeyShape<T> Enum<T>(Func<int, T> fromIndex, Func<T, int> toIndex) where T : struct =>
            new EnumShape<T>(fromIndex, toIndex);

        /// <summary>For an optional of a value type.</summary>
        public static Shape<T?> Optional<T>(Shape<T> value) where T : struct => new NullableShape<T>(value);

        /// <summary>For an optional string or map.</summary>
        public static Shape<T?> OptionalObject<T>(Shape<T> value) where T : class => new NullableObjectShape<T>(value);

        /// <summary>For a list or an array.</summary>
        public static Shape<ReadOnlyMemory<T>> List<T>(Shape<T> element) => new ListShape<T>(element);

        /// <summary>For a map.</summary>
        public static Shape<IReadOnlyDictionary<TKey, T>> Map<TKey, T>(KeyShape<TKey> key, Shape<T> value)
            where TKey : notnull => new MapShape<TKey, T>(key, value);

        /// <summary>For a struct.</summary>
        /// <param name="absent">Where it keeps a bit for each member that the server lacks.</param>
        /// <param name="members">In the order of the game's catalog.</param>
        public static Shape<T> Struct<T>(Part<T, ulong> absent, params MemberShape<T>[] members) where T : struct =>
            new StructShape<T>(absent, members);

        /// <summary>For one of a struct's members.</summary>
        public static MemberShape<TWhole> Member<TWhole, T>(Shape<T> shape, Part<TWhole, T> part) =>
            new MemberShape<TWhole, T>(shape, part);

        /// <summary>All but the last are null for a field that the server lacks.</summary>
        internal abstract BoundField Bind(
            FieldDef? source, Bridge? bridge, Column? column, Func<int, FieldValue?> read);
    }

    /// <summary>Gives a field of a struct.</summary>
    public delegate ref T Part<TWhole, T>(ref TWhole whole);

    /// <inheritdoc/>
    public abstract class Shape<T> : Shape
    {
        private protected Shape()
        {
        }

        /// <summary>What an absent value reads as.</summary>
        internal virtual T Absent => default!;

        /// <summary>Converts a value, in the slot's own buffers. False if the game's type cannot hold it.</summary>
        /// <param name="bridge">How the types meet.</param>
        /// <param name="value">The server's.</param>
        /// <param name="slot">Where it goes.</param>
        /// <param name="change">If the slot has the value as it was before one change, that change.</param>
        internal virtual bool Take(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change = null) =>
            value.HasValue && Read(bridge, value, ref slot, change);

        internal abstract void Write(Bridge bridge, CommandBuilder to, T value);

        internal sealed override BoundField Bind(
            FieldDef? source, Bridge? bridge, Column? column, Func<int, FieldValue?> read) =>
            new BoundField<T>(this, source, bridge, column, read);

        /// <summary>As <see cref="Take"/>, for a value that is not none.</summary>
        private protected abstract bool Read(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change);
    }

    /// <summary>The shape of something that can be a map's key.</summary>
    public abstract class KeyShape<T> : Shape<T>
    {
        private protected KeyShape()
        {
        }

        internal abstract IEqualityComparer<T> Comparer { get; }

        /// <summary>False if the game's type has no such value.</summary>
        internal abstract bool TryConvert(Bridge bridge, ItemKey key, out T converted);
    }
}
