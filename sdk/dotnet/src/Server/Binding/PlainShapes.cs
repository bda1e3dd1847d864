using System;
using System.Text;
using Kenning.Client;

namespace Kenning.Server.Binding
{
    /// <summary>The shape of each type of field. Only generated code needs these.</summary>
    public static unsafe partial class Shape
    {
        private delegate T Reader<T>(in NativeValue value);

        /// <summary>Of <c>bool</c>.</summary>
        public static Shape<bool> Bool { get; } = new Plain<bool>(
            Column.Bool, (_, it) => Number(ValueKind.Bool, it ? 1u : 0), (in NativeValue it) => it.Number != 0);

        /// <summary>Of <c>byte</c>.</summary>
        public static Shape<byte> Byte { get; } = new Plain<byte>(
            Column.U8, (_, it) => Number(ValueKind.Unsigned, it), (in NativeValue it) => (byte)it.Number);

        /// <summary>Of <c>ushort</c>.</summary>
        public static Shape<ushort> UShort { get; } = new Plain<ushort>(
            Column.U16, (_, it) => Number(ValueKind.Unsigned, it), (in NativeValue it) => (ushort)it.Number);

        /// <summary>Of <c>uint</c>.</summary>
        public static Shape<uint> UInt { get; } = new Plain<uint>(
            Column.U32, (_, it) => Number(ValueKind.Unsigned, it), (in NativeValue it) => (uint)it.Number);

        /// <summary>Of <c>ulong</c>.</summary>
        public static Shape<ulong> ULong { get; } = new Plain<ulong>(
            Column.U64, (_, it) => Number(ValueKind.Unsigned, it), (in NativeValue it) => it.Number);

        /// <summary>Of <c>sbyte</c>.</summary>
        public static Shape<sbyte> SByte { get; } = new Plain<sbyte>(
            Column.I8, (_, it) => Signed(it), (in NativeValue it) => (sbyte)it.SignedNumber);

        /// <summary>Of <c>short</c>.</summary>
        public static Shape<short> Short { get; } = new Plain<short>(
            Column.I16, (_, it) => Signed(it), (in NativeValue it) => (short)it.SignedNumber);

        /// <summary>Of <c>int</c>.</summary>
        public static Shape<int> Int { get; } = new Plain<int>(
            Column.I32, (_, it) => Signed(it), (in NativeValue it) => (int)it.SignedNumber);

        /// <summary>Of <c>long</c>.</summary>
        public static Shape<long> Long { get; } = new Plain<long>(
            Column.I64, (_, it) => Signed(it), (in NativeValue it) => it.SignedNumber);

        /// <summary>Of <c>float</c>.</summary>
        public static Shape<float> Float { get; } = new Plain<float>(
            Column.F32, (_, it) => Reals(ValueKind.Reals, 1, it), (in NativeValue it) => (float)it.A);

        /// <summary>Of <c>double</c>.</summary>
        public static Shape<double> Double { get; } = new Plain<double>(
            Column.Real, (_, it) => Reals(ValueKind.Reals, 1, it), (in NativeValue it) => it.A);

        /// <summary>Of <c>Vec2</c>.</summary>
        public static Shape<Vec2> Vec2 { get; } = new Plain<Vec2>(
            Column.Vec2, (_, it) => Reals(ValueKind.Reals, 2, it.X, it.Y), (in NativeValue it) => new Vec2(it.A, it.B));

        /// <summary>Of <c>Vec3</c>.</summary>
        public static Shape<Vec3> Vec3 { get; } = new Plain<Vec3>(
            Column.Vec3,
            (_, it) => Reals(ValueKind.Reals, 3, it.X, it.Y, it.Z),
            (in NativeValue it) => new Vec3(it.A, it.B, it.C));

        /// <summary>Of <c>Quat</c>.</summary>
        public static Shape<Quat> Quat { get; } = new Plain<Quat>(
            Column.Quat,
            (_, it) => Reals(ValueKind.Reals, 4, it.X, it.Y, it.Z, it.W),
            (in NativeValue it) => new Quat(it.A, it.B, it.C, it.D));

        /// <summary>Of <c>Entity</c>.</summary>
        public static Shape<Entity> Entity { get; } = new Plain<Entity>(
            Column.Entity,
            (_, it) => Number(ValueKind.Reference, it.Bits),
            (in NativeValue it) => new Entity(it.Number));

        /// <summary>Of <c>Box</c>.</summary>
        public static Shape<Box> Box { get; } = new Plain<Box>(
            Column.None,
            (_, it) => it.Axes == 3
                ? Reals(ValueKind.Box, 6, it.Min.X, it.Min.Y, it.Min.Z, it.Max.X, it.Max.Y, it.Max.Z)
                : Reals(ValueKind.Box, 2 * Flat(it.Axes), it.Min.X, it.Min.Y, it.Max.X, it.Max.Y),
            (in NativeValue it) => it.Count == 6
                ? new Box(3, new Vec3(it.A, it.B, it.C), new Vec3(it.D, it.E, it.F))
                : new Box(2, new Vec3(it.A, it.B, 0), new Vec3(it.C, it.D, 0)));

        /// <summary>Of <c>Ball</c>.</summary>
        public static Shape<Ball> Ball { get; } = new Plain<Ball>(
            Column.None,
            (_, it) => it.Axes == 3
                ? Reals(ValueKind.Ball, 4, it.Center.X, it.Center.Y, it.Center.Z, it.Radius)
                : Reals(ValueKind.Ball, Flat(it.Axes) + 1, it.Center.X, it.Center.Y, it.Radius),
            (in NativeValue it) => it.Count == 4
                ? new Ball(3, new Vec3(it.A, it.B, it.C), it.D)
                : new Ball(2, new Vec3(it.A, it.B, 0), it.C));

        /// <summary>Of <c>string</c>.</summary>
        public static Shape<string> String { get; } = new Plain<string>(
            Column.None, Text, (in NativeValue it) => it.Count == 0 ? "" : Encoding.UTF8.GetString(it.Bytes, it.Count));

        /// <summary>Of bytes.</summary>
        public static Shape<ReadOnlyMemory<byte>> Bytes { get; } = new Plain<ReadOnlyMemory<byte>>(
            Column.None, Copy, (in NativeValue it) => new ReadOnlySpan<byte>(it.Bytes, it.Count).ToArray());

        /// <summary>Of an enum of <c>int</c>, whose numbers are the indices of its names.</summary>
        public static Shape<T> Enum<T>(Func<int, T> fromIndex, Func<T, int> toIndex) => new Plain<T>(
            Column.Enum,
            (_, it) => Number(ValueKind.Enum, (uint)toIndex(it)),
            (in NativeValue it) => fromIndex((int)it.Number));

        // A struct's default has null where it would have an empty string.
        internal static NativeValue Text(Arena arena, string? text)
        {
            byte* bytes = arena.Utf8(text ?? "", out int length);
            return new NativeValue { Kind = ValueKind.String, Count = length, Bytes = bytes };
        }

        private static NativeValue Copy(Arena arena, ReadOnlyMemory<byte> bytes)
        {
            byte* copy = arena.Take<byte>(bytes.Length);
            bytes.Span.CopyTo(new Span<byte>(copy, bytes.Length));
            return new NativeValue { Kind = ValueKind.Bytes, Count = bytes.Length, Bytes = copy };
        }

        // A default box or ball has no axes.
        private static int Flat(int axes) => axes == 0 || axes == 2
            ? 2
            : throw new ServerException(ServerError.Value, $"a box or a ball has 2 or 3 axes, and not {axes}");

        private static NativeValue Number(ValueKind kind, ulong it) => new NativeValue { Kind = kind, Number = it };

        private static NativeValue Signed(long it) => new NativeValue { Kind = ValueKind.Signed, SignedNumber = it };

        private static NativeValue Reals(
            ValueKind kind, int count,
            double a, double b = 0, double c = 0, double d = 0, double e = 0, double f = 0) =>
            new NativeValue { Kind = kind, Count = count, A = a, B = b, C = c, D = d, E = e, F = f };

        private sealed class Plain<T> : Shape<T>
        {
            private readonly Func<Arena, T, NativeValue> write;
            private readonly Reader<T> read;

            public Plain(Column column, Func<Arena, T, NativeValue> write, Reader<T> read) =>
                (Column, this.write, this.read) = (column, write, read);

            internal override Column Column { get; }

            internal override NativeValue Write(Arena arena, T value) => write(arena, value);

            internal override T Read(in NativeValue value) => read(value);
        }
    }
}
