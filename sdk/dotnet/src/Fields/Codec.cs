using System;

namespace Kenning.Client
{
    /// <summary>
    /// Decodes one field type into its .NET type. Every generic instance is named in this file, so an ahead-of-time
    /// compiler can find them all.
    /// </summary>
    internal abstract class Codec
    {
        private delegate T Decode<T>(ref Reader reader);

        public abstract Column NewColumn(FieldType type);

        /// <summary>For a list or array of these. A list has none, or instances would nest without end.</summary>
        public virtual Codec? ListOf(FieldType list) => null;

        public static Codec For(FieldType type) => type.Kind switch
        {
            FieldKind.Bool => Of((ref Reader r) => r.Bool()),
            FieldKind.U8 => Of((ref Reader r) => r.U8()),
            FieldKind.U16 => Of((ref Reader r) => r.U16()),
            FieldKind.U32 => Of((ref Reader r) => r.U32()),
            FieldKind.U64 => Of((ref Reader r) => r.U64()),
            FieldKind.I8 => Of((ref Reader r) => (sbyte)r.U8()),
            FieldKind.I16 => Of((ref Reader r) => (short)r.U16()),
            FieldKind.I32 => Of((ref Reader r) => (int)r.U32()),
            FieldKind.I64 => Of((ref Reader r) => (long)r.U64()),
            FieldKind.VarUnsigned when type.Bits == 8 => Of((ref Reader r) => (byte)r.Var(8)),
            FieldKind.VarUnsigned when type.Bits == 16 => Of((ref Reader r) => (ushort)r.Var(16)),
            FieldKind.VarUnsigned when type.Bits == 32 => Of((ref Reader r) => r.Var32()),
            FieldKind.VarUnsigned => Of((ref Reader r) => r.Var64()),
            FieldKind.VarSigned when type.Bits == 8 => Of((ref Reader r) => (sbyte)r.Zig(8)),
            FieldKind.VarSigned when type.Bits == 16 => Of((ref Reader r) => (short)r.Zig(16)),
            FieldKind.VarSigned when type.Bits == 32 => Of((ref Reader r) => (int)r.Zig(32)),
            FieldKind.VarSigned => Of((ref Reader r) => r.Zig(64)),
            FieldKind.F16 => Of((ref Reader r) => r.F16()),
            FieldKind.F32 => Of((ref Reader r) => r.F32()),
            FieldKind.F64 or FieldKind.Quantized => Of((ref Reader r) => Real(ref r, type)),
            FieldKind.Angle => Of((ref Reader r) => 2 * Math.PI * (r.Packed(type.Bits) / Protocol.Pow2(type.Bits))),
            FieldKind.Quat when type.IsRotation => Of((ref Reader r) => ReadRotation(ref r, type.Element!)),
            FieldKind.Vec2 or FieldKind.Vec3 or FieldKind.Quat => Vector(type.Kind, type.Element!),
            FieldKind.Enum => Of((ref Reader r) => r.Below(type.Variants.Count, "an enum value is not in the catalog")),
            FieldKind.String => Of((ref Reader r) => r.String(type.Cap)),
            FieldKind.Bytes => new BytesCodec(type.Cap),
            FieldKind.Reference => Of((ref Reader r) => new Reference(r.Var53())),
            FieldKind.Box => Of<Box>(ReadBox),
            FieldKind.Ball => Of<Ball>(ReadBall),
            _ => throw new ArgumentOutOfRangeException(nameof(type)),
        };

        private static Codec Of<T>(Decode<T> decode) => new PlainCodec<T>(decode);

        private static Codec Vector(FieldKind kind, FieldType part) => kind switch
        {
            FieldKind.Vec2 => Of((ref Reader r) => new Vec2(Real(ref r, part), Real(ref r, part))),
            FieldKind.Vec3 => Of((ref Reader r) => new Vec3(Real(ref r, part), Real(ref r, part), Real(ref r, part))),
            _ => Of((ref Reader r) =>
                new Quat(Real(ref r, part), Real(ref r, part), Real(ref r, part), Real(ref r, part))),
        };

        private static double Real(ref Reader reader, FieldType type) => type.Kind switch
        {
            FieldKind.F16 => reader.F16(),
            FieldKind.F32 => reader.F32(),
            FieldKind.F64 => reader.F64(),
            _ => Quantized.Value(type, reader.Packed(type.Bits)),
        };

        private static Quat ReadRotation(ref Reader reader, FieldType part)
        {
            (double a, double b, double c) = (Real(ref reader, part), Real(ref reader, part), Real(ref reader, part));
            // If this is finite, so is the result.
            double n = Reader.Finite(a * a + b * b + c * c);
            return new Quat(2 * a / (1 + n), 2 * b / (1 + n), 2 * c / (1 + n), (1 - n) / (1 + n));
        }

        private static Box ReadBox(ref Reader reader)
        {
            int axes = reader.Axes();
            var box = new Box(axes, reader.Point(axes), reader.Point(axes));
            Protocol.Require(box.Min.IsNowhereAbove(box.Max), "a box is inside out");
            return box;
        }

        private static Ball ReadBall(ref Reader reader)
        {
            int axes = reader.Axes();
            var ball = new Ball(axes, reader.Point(axes), reader.F64());
            Protocol.Require(ball.Radius >= 0, "a ball's radius is negative");
            return ball;
        }

        private sealed class PlainCodec<T> : Codec<T>
        {
            private readonly Decode<T> decode;

            public PlainCodec(Decode<T> decode) => this.decode = decode;

            public override void Read(ref Reader reader, ref T slot) => slot = decode(ref reader);

            public override Codec ListOf(FieldType list) => new ListCodec<T>(this, list);
        }

        private sealed class BytesCodec : Codec<ReadOnlyMemory<byte>>
        {
            private readonly int cap;

            public BytesCodec(int cap) => this.cap = cap;

            public override void Read(ref Reader reader, ref ReadOnlyMemory<byte> slot)
            {
                ReadOnlySpan<byte> bytes = reader.Bytes(cap);
                bytes.CopyTo(Buffers.Resize(ref slot, bytes.Length));
            }

            public override Codec ListOf(FieldType list) => new ListCodec<ReadOnlyMemory<byte>>(this, list);
        }

        private sealed class ListCodec<T> : Codec<ReadOnlyMemory<T>>
        {
            private readonly Codec<T> element;
            private readonly FieldType type;

            public ListCodec(Codec<T> element, FieldType type) => (this.element, this.type) = (element, type);

            public override int CountItems(in ReadOnlyMemory<T> value) => value.Length;

            public override void Read(ref Reader reader, ref ReadOnlyMemory<T> slot)
            {
                int length = ListChange.ReadLength(ref reader, type);
                foreach (ref T item in Buffers.Resize(ref slot, length)) element.Read(ref reader, ref item);
            }

            public override void Change(ref Reader reader, ref ReadOnlyMemory<T> slot, bool isHeld, ItemChanges? log)
            {
                var change = new ListChange(ref reader, type, isHeld ? slot.Length : 0, log);
                Span<T> items = Buffers.Resize(ref slot, change.Length);
                while (change.Next(ref reader, out int index)) element.Read(ref reader, ref items[index]);
            }
        }
    }

    internal abstract class Codec<T> : Codec
    {
        public abstract void Read(ref Reader reader, ref T slot);

        public virtual void Change(ref Reader reader, ref T slot, bool isHeld, ItemChanges? log) =>
            Read(ref reader, ref slot);

        public virtual int CountItems(in T value) => 0;

        public sealed override Column NewColumn(FieldType type) => new Column<T>(type, this);
    }
}
