using System;

namespace Kenning.Client
{
    /// <summary>
    /// The values of one command. Add one for each field in catalog order, or choose each field by its name with
    /// <see cref="Field(string)"/>. A field that is left out gets its default, or none if it is an optional. A value of
    /// the wrong type or out of range throws <see cref="ArgumentException"/> and is not added.
    /// </summary>
    /// <remarks>Keep a builder and <see cref="Clear"/> it, and sending allocates nothing.</remarks>
    public sealed partial class CommandBuilder
    {
        private const double Turn = 2 * Math.PI;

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

        /// <summary>Adds an enum's value, by its name.</summary>
        public CommandBuilder Enum(string name)
        {
            int index = Expect(FieldKind.Enum).IndexOfVariant(name ?? throw new ArgumentNullException(nameof(name)));
            if (index < 0) throw Refused($"is \"{Declaration.Excerpt(name, 64)}\", which the server's enum lacks");
            values.Var((ulong)index);
            return Added();
        }

        /// <summary>
        /// Adds a float of any width, a quantized float, or an angle in radians, rounded to the nearest that the field
        /// holds.
        /// </summary>
        public CommandBuilder Float(double value)
        {
            Real(Begin(), value);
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
            if (value == null) throw Refused("is null");
            CheckCap(Expect(FieldKind.String), Reader.StrictUtf8.GetByteCount(value), "bytes of UTF-8");
            values.String(value);
            return Added();
        }

        /// <summary>Adds bytes.</summary>
        public CommandBuilder Bytes(ReadOnlySpan<byte> value)
        {
            CheckCap(Expect(FieldKind.Bytes), value.Length, "bytes");
            values.Bytes(value);
            return Added();
        }

        /// <summary>Starts a list or an array, whose elements are the next <paramref name="count"/> values.</summary>
        public CommandBuilder List(int count)
        {
            FieldType type = Begin();
            if (!type.IsSequence) throw WrongType();
            if (type.Kind == FieldKind.Array && count != type.Cap) throw Refused($"has {count} elements of {type.Cap}");
            CheckCap(type, count, "elements");
            if (type.Kind == FieldKind.List) values.Var((ulong)count);
            return Opened(type, count);
        }

        /// <summary>Starts a map. Add a key and then a value, <paramref name="count"/> times.</summary>
        public CommandBuilder Map(int count)
        {
            FieldType type = Expect(FieldKind.Map);
            CheckCap(type, count, "entries");
            values.Var((ulong)count);
            return Opened(type, 2 * count);
        }

        /// <summary>Starts a struct. Add a value for each of <see cref="FieldType.Members"/>, in that order.</summary>
        public CommandBuilder Struct()
        {
            FieldType type = Expect(FieldKind.Struct);
            return Opened(type, type.Members.Count);
        }

        /// <summary>Adds an optional with no value. For one that has a value, just add that.</summary>
        public CommandBuilder None()
        {
            Check(Next.Kind == FieldKind.Optional, "is none, and the server's type is no optional");
            values.Truncate(valueStart);
            values.U8(0);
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
            FieldType type = Begin();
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

        private void CheckCap(FieldType type, int length, string unit)
        {
            if ((uint)length > type.Cap) throw Refused($"has {length} {unit}, and its cap is {type.Cap}");
        }

        private FieldType Expect(FieldKind kind) => Next.Plain.Kind == kind ? Begin() : throw WrongType();

        private ArgumentException WrongType() =>
            new ArgumentException($"{Info}.{Current} takes a value of kind {Next.Plain.Kind}.");

        private void Check(bool holds, string otherwise)
        {
            if (!holds) throw Refused(otherwise);
        }
    }
}
