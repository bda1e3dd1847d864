using System;

namespace Kenning.Client
{
    /// <summary>
    /// The values of one command. Add one for each field, in catalog order; for a list, call <see cref="List"/> and
    /// then add its elements. A value of the wrong type or out of range throws <see cref="ArgumentException"/> and is
    /// not added.
    /// </summary>
    /// <remarks>Keep a builder and <see cref="Clear"/> it, and sending allocates nothing.</remarks>
    public sealed class CommandBuilder
    {
        private const double Turn = 2 * Math.PI;

        private readonly Writer values = new Writer();
        private int field;
        private int elementsLeft;

        // Where the value being added starts, so that half of a bad one can be taken back.
        private int valueStart;

        /// <summary>Starts a command with no values.</summary>
        public CommandBuilder(CommandDef info) => Info = info ?? throw new ArgumentNullException(nameof(info));

        /// <summary>Which command it is.</summary>
        public CommandDef Info { get; }

        internal ReadOnlySpan<byte> Encoded =>
            field == Info.Fields.Count
                ? values.Span
                : throw new ArgumentException($"{Info}.{Info.Fields[field]} lacks a value.");

        private FieldType Next => field == Info.Fields.Count
            ? throw new ArgumentException($"{Info} has only {field} fields. Call Clear to start again.")
            : elementsLeft > 0 ? Info.Fields[field].Type.Element! : Info.Fields[field].Type;

        /// <summary>Forgets the values, to start again.</summary>
        public CommandBuilder Clear()
        {
            values.Clear();
            (field, elementsLeft, valueStart) = (0, 0, 0);
            return this;
        }

        /// <summary>Adds a bool.</summary>
        public CommandBuilder Bool(bool value)
        {
            Expect(FieldKind.Bool);
            values.U8(value ? (byte)1 : (byte)0);
            return Added();
        }

        /// <summary>Adds an integer of any width and sign, or an enum's index.</summary>
        public CommandBuilder Int(long value) => Integer((ulong)value, value < 0);

        /// <summary>The same, for values that a <see cref="long"/> cannot hold.</summary>
        public CommandBuilder UInt(ulong value) => Integer(value, false);

        /// <summary>
        /// Adds a float of any width, a quantized float, or an angle in radians, rounded to the nearest that the field
        /// holds.
        /// </summary>
        public CommandBuilder Float(double value)
        {
            Real(Next, value);
            return Added();
        }

        /// <summary>Adds a 2-vector.</summary>
        public CommandBuilder Vec2(Vec2 value) => Vector(FieldKind.Vec2, stackalloc[] { value.X, value.Y });

        /// <summary>Adds a 3-vector.</summary>
        public CommandBuilder Vec3(Vec3 value) => Vector(FieldKind.Vec3, stackalloc[] { value.X, value.Y, value.Z });

        /// <summary>Adds a quaternion.</summary>
        public CommandBuilder Quat(Quat value) =>
            Vector(FieldKind.Quat, stackalloc[] { value.X, value.Y, value.Z, value.W });

        /// <summary>Adds a string.</summary>
        public CommandBuilder String(string value)
        {
            CheckCap(FieldKind.String, Reader.StrictUtf8.GetByteCount(value), "bytes of UTF-8");
            values.String(value);
            return Added();
        }

        /// <summary>Adds bytes.</summary>
        public CommandBuilder Bytes(ReadOnlySpan<byte> value)
        {
            CheckCap(FieldKind.Bytes, value.Length, "bytes");
            values.Bytes(value);
            return Added();
        }

        /// <summary>Starts a list, whose elements are the next <paramref name="count"/> values.</summary>
        public CommandBuilder List(int count)
        {
            CheckCap(FieldKind.List, count, "elements");
            values.Var((ulong)count);
            // Added counts the header as one element.
            elementsLeft = count + 1;
            return Added();
        }

        /// <summary>Adds an entity. It resolves on the server only if this session holds or controls it.</summary>
        public CommandBuilder Reference(Reference value)
        {
            Expect(FieldKind.Reference);
            Check(value.Serial is >= 0 and < Protocol.Var53Limit, "is no serial");
            values.Var((ulong)value.Serial);
            return Added();
        }

        /// <summary>Adds a box.</summary>
        public CommandBuilder Box(Box value)
        {
            Expect(FieldKind.Box);
            Check(
                value.Axes is 2 or 3 && value.Min.IsFinite && value.Max.IsFinite && value.Min.IsNowhereAbove(value.Max),
                "is no finite box of 2 or 3 axes");
            values.U8((byte)value.Axes);
            values.Point(value.Min, value.Axes);
            values.Point(value.Max, value.Axes);
            return Added();
        }

        /// <summary>Adds a ball.</summary>
        public CommandBuilder Ball(Ball value)
        {
            Expect(FieldKind.Ball);
            Check(
                value.Axes is 2 or 3 && value.Center.IsFinite && value.Radius >= 0 && double.IsFinite(value.Radius),
                "is no finite ball of 2 or 3 axes");
            values.U8((byte)value.Axes);
            values.Point(value.Center, value.Axes);
            values.F64(value.Radius);
            return Added();
        }

        private CommandBuilder Integer(ulong bits, bool isNegative)
        {
            FieldType type = Next;
            long signed = (long)bits;
            bool fits = type.Kind switch
            {
                >= FieldKind.U8 and <= FieldKind.U64 or FieldKind.VarUnsigned =>
                    !isNegative && (type.Bits == 64 || bits >> type.Bits == 0),
                >= FieldKind.I8 and <= FieldKind.I64 or FieldKind.VarSigned =>
                    signed >> (type.Bits - 1) == (isNegative ? -1 : 0),
                FieldKind.Enum => bits < (ulong)type.Variants.Count,
                _ => throw WrongType(),
            };
            Check(fits, "is out of range");
            if (type.Kind <= FieldKind.I64) values.Packed(bits, type.Bits);
            else if (type.Kind == FieldKind.VarSigned) values.Zig(signed);
            else values.Var(bits);
            return Added();
        }

        private void Real(FieldType type, double value)
        {
            Check(double.IsFinite(value), "is not finite");
            switch (type.Kind)
            {
                case FieldKind.F16:
                    Check(Math.Abs(value) < Binary16.Overflow, "is out of range");
                    values.Packed(Binary16.Encode(value), 16);
                    break;
                case FieldKind.F32:
                    Check(float.IsFinite((float)value), "is out of range");
                    values.Packed((uint)BitConverter.SingleToInt32Bits((float)value), 32);
                    break;
                case FieldKind.F64:
                    values.F64(value);
                    break;
                case FieldKind.Quantized:
                    Check(Quantized.Takes(type, value), "is out of range");
                    values.Packed(Quantized.NearestStep(type, value), type.Bits);
                    break;
                case FieldKind.Angle:
                    double radians = value % Turn;
                    double turns = (radians < 0 ? radians + Turn : radians) / Turn;
                    values.Packed(Quantized.Nearest(turns * Protocol.Pow2(type.Bits)) % (1UL << type.Bits), type.Bits);
                    break;
                default:
                    throw WrongType();
            }
        }

        private CommandBuilder Vector(FieldKind kind, ReadOnlySpan<double> components)
        {
            FieldType part = Expect(kind).Element!;
            foreach (double component in components) Real(part, component);
            return Added();
        }

        private void CheckCap(FieldKind kind, int length, string unit)
        {
            int cap = Expect(kind).Cap;
            if ((uint)length > cap) throw Refused($"has {length} {unit}, and its cap is {cap}");
        }

        private CommandBuilder Added()
        {
            valueStart = values.Length;
            if (elementsLeft == 0 || --elementsLeft == 0) field++;
            return this;
        }

        private FieldType Expect(FieldKind kind) => Next.Kind == kind ? Next : throw WrongType();

        private ArgumentException WrongType() =>
            new ArgumentException($"{Info}.{Info.Fields[field]} takes a value of kind {Next.Kind}.");

        private void Check(bool holds, string otherwise)
        {
            if (!holds) throw Refused(otherwise);
        }

        private ArgumentException Refused(string why)
        {
            values.Truncate(valueStart);
            return new ArgumentException($"The value for {Info}.{Info.Fields[field]} {why}.");
        }
    }
}
