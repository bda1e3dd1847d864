using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>A field's type on the wire. Each member names the .NET type that it is read as.</summary>
    public enum FieldKind
    {
        /// <summary><see cref="bool"/>.</summary>
        Bool = 1,
        /// <summary><see cref="byte"/>.</summary>
        U8,
        /// <summary><see cref="ushort"/>.</summary>
        U16,
        /// <summary><see cref="uint"/>.</summary>
        U32,
        /// <summary><see cref="ulong"/>.</summary>
        U64,
        /// <summary><see cref="sbyte"/>.</summary>
        I8,
        /// <summary><see cref="short"/>.</summary>
        I16,
        /// <summary><see cref="int"/>.</summary>
        I32,
        /// <summary><see cref="long"/>.</summary>
        I64,
        /// <summary>The unsigned integer of <see cref="FieldType.Bits"/> bits.</summary>
        VarUnsigned,
        /// <summary>The signed integer of <see cref="FieldType.Bits"/> bits.</summary>
        VarSigned,
        /// <summary><see cref="float"/>.</summary>
        F16,
        /// <summary><see cref="float"/>.</summary>
        F32,
        /// <summary><see cref="double"/>.</summary>
        F64,
        /// <summary><see cref="double"/>.</summary>
        Quantized,
        /// <summary><see cref="double"/>, in radians from 0 up to 2π.</summary>
        Angle,
        /// <summary><see cref="Client.Vec2"/>.</summary>
        Vec2,
        /// <summary><see cref="Client.Vec3"/>.</summary>
        Vec3,
        /// <summary><see cref="Client.Quat"/>.</summary>
        Quat,
        /// <summary>
        /// <see cref="int"/>, an index into <see cref="FieldType.Variants"/>, or <see cref="string"/> for the name.
        /// </summary>
        Enum,
        /// <summary><see cref="string"/>.</summary>
        String,
        /// <summary>
        /// <see cref="ReadOnlyMemory{T}"/> of bytes, valid until the next frame. Ignorable extensions are this too.
        /// </summary>
        Bytes,
        /// <summary>
        /// <see cref="ReadOnlyMemory{T}"/> of the element's type, valid until the next frame. A list of containers is
        /// read only as a <see cref="FieldValue"/>, which any field can be.
        /// </summary>
        List,
        /// <summary><see cref="Client.Reference"/>.</summary>
        Reference,
        /// <summary><see cref="Client.Box"/>.</summary>
        Box,
        /// <summary><see cref="Client.Ball"/>.</summary>
        Ball,
        /// <summary><see cref="FieldValue"/>, with a value for each of <see cref="FieldType.Members"/>.</summary>
        Struct = 28,
        /// <summary><see cref="FieldValue"/>, which may have no value.</summary>
        Optional,
        /// <summary>As a <see cref="List"/>, with always <see cref="FieldType.Cap"/> elements.</summary>
        Array,
        /// <summary><see cref="FieldValue"/>, with a value for each key.</summary>
        Map,
    }

    /// <summary>A member of a struct.</summary>
    public sealed class MemberDef : Declaration
    {
        internal MemberDef(int index, ref Reader reader, int depth) : base(index, ref reader) =>
            Type = FieldType.Read(ref reader, depth);

        /// <summary>What it holds.</summary>
        public FieldType Type { get; }
    }

    /// <summary>A field's kind and its parameters. Those that the kind lacks are zero, null or empty.</summary>
    public sealed class FieldType
    {
        private const uint FirstIgnorableCode = 128;
        private const uint RotationCode = 27;
        private const int MaxDepth = 8;
        private const int MaxSize = 65_536;

        // Null for a container, unless it is a list or an array of values that are none.
        private readonly Codec? codec;
        private long size = 1;
        private Dictionary<string, int>? variantIndices;

        private FieldType(uint code, Reader parameters, int depth)
        {
            IsRotation = code == RotationCode;
            Kind = code >= FirstIgnorableCode ? FieldKind.Bytes : IsRotation ? FieldKind.Quat : (FieldKind)code;
            if (code >= FirstIgnorableCode) Cap = Protocol.MaxCap;
            else if (IsContainer) ReadParts(ref parameters, depth + 1);
            else ReadParameters(ref parameters);
            codec = !IsContainer ? Codec.For(this) : IsSequence ? Element!.codec?.ListOf(this) : null;
        }

        /// <summary>How values are encoded.</summary>
        public FieldKind Kind { get; }

        /// <summary>
        /// Whether it is a quaternion that travels as three numbers and reads with length 1, as a smooth one does.
        /// </summary>
        public bool IsRotation { get; }

        /// <summary>The width of an integer, a quantized float or an angle.</summary>
        public int Bits { get; private set; }

        /// <summary>The least value of a quantized float.</summary>
        public double Min { get; private set; }

        /// <summary>The greatest value of a quantized float.</summary>
        public double Max { get; private set; }

        /// <summary>The most bytes in a string or bytes, the most items in a list or map, or an array's.</summary>
        public int Cap { get; private set; }

        /// <summary>
        /// The type of the values in a list, an array, an optional or a map, or of a vector's or quaternion's
        /// components.
        /// </summary>
        public FieldType? Element { get; private set; }

        /// <summary>The type of a map's keys: an integer, an enum or a string.</summary>
        public FieldType? Key { get; private set; }

        /// <summary>A struct's members, in catalog order.</summary>
        public IReadOnlyList<MemberDef> Members { get; private set; } = Array.Empty<MemberDef>();

        /// <summary>The names of an enum's values.</summary>
        public IReadOnlyList<string> Variants { get; private set; } = Array.Empty<string>();

        /// <summary>
        /// The step inside a quantized range that means zero, or 0 if none does. With it, the last step is exactly
        /// <see cref="Max"/>.
        /// </summary>
        internal uint? Zero { get; private set; }

        internal bool IsContainer => Kind is FieldKind.List or >= FieldKind.Struct;

        internal bool IsSequence => Kind is FieldKind.List or FieldKind.Array;

        internal bool IsInteger => Kind is >= FieldKind.U8 and <= FieldKind.VarSigned;

        internal bool IsSigned => Kind is >= FieldKind.I8 and <= FieldKind.I64 or FieldKind.VarSigned;

        /// <summary>The type of an optional's value, or else this.</summary>
        internal FieldType Plain => Kind == FieldKind.Optional ? Element! : this;

        internal bool HoldsRotation =>
            IsRotation || Element?.HoldsRotation == true || Members.Any(member => member.Type.HoldsRotation);

        /// <summary>Null for a type that cannot be smooth.</summary>
        internal Blend? Blend => Kind switch
        {
            FieldKind.Angle => Client.Blend.Angle,
            >= FieldKind.F16 and <= FieldKind.Vec3 => Client.Blend.Line,
            _ when IsRotation => Client.Blend.Rotation,
            _ => null,
        };

        /// <summary>Spells it for a person, such as <c>list of u16 (cap 8)</c>.</summary>
        public override string ToString() => Kind switch
        {
            _ when IsInteger => $"{(IsSigned ? 'i' : 'u')}{Bits}",
            FieldKind.Enum => $"enum {{ {string.Join(", ", Variants)} }}",
            FieldKind.List => $"list of {Element} (cap {Cap})",
            FieldKind.Struct => $"struct {{ {string.Join(", ", Members.Select(it => $"{it}: {it.Type}"))} }}",
            FieldKind.Optional => $"optional {Element}",
            FieldKind.Array => $"array of {Cap} {Element}",
            FieldKind.Map => $"map from {Key} to {Element}",
            _ => Kind.ToString().ToLowerInvariant(),
        };

        /// <summary>Reads a type that is inside <paramref name="depth"/> containers.</summary>
        internal static FieldType Read(ref Reader reader, int depth = 0)
        {
            uint code = reader.Var32();
            if (code == 0 || (code > (uint)FieldKind.Map && code < FirstIgnorableCode))
            {
                throw Catalog.Unsupported($"field type {code}");
            }

            return new FieldType(code, new Reader(reader.Bytes()), depth);
        }

        internal Column NewColumn() => codec?.NewColumn(this) ?? Kind switch
        {
            FieldKind.Struct => new StructColumn(this),
            FieldKind.Optional => new OptionalColumn(this),
            FieldKind.Map => new MapColumn(this),
            _ => (Column)new ListColumn(this),
        };

        /// <summary>The index of an enum's value, or -1.</summary>
        internal int IndexOfVariant(string name)
        {
            if (variantIndices == null)
            {
                var indices = new Dictionary<string, int>(SeededComparer.Instance);
                for (int index = 0; index < Variants.Count; index++) indices.TryAdd(Variants[index], index);
                variantIndices = indices;
            }

            return variantIndices.TryGetValue(name, out int found) ? found : -1;
        }

        // The code is checked before the type is read, so that vectors cannot nest without end.
        private static FieldType ReadComponent(ref Reader reader)
        {
            uint code = reader.Var32();
            Protocol.Require(
                code >= (uint)FieldKind.F16 && code <= (uint)FieldKind.Quantized,
                "a vector's components are not floats");
            return new FieldType(code, new Reader(reader.Bytes()), 0);
        }

        private static int ReadCap(ref Reader reader) => reader.Below(Protocol.MaxCap + 1, "a cap is over 1,048,576");

        private static int ReadBits(ref Reader reader)
        {
            int bits = reader.U8();
            Protocol.Require(bits is >= 1 and <= 32, "a quantized float or angle is not of 1 to 32 bits");
            return bits;
        }

        private void ReadParameters(ref Reader reader)
        {
            switch (Kind)
            {
                case >= FieldKind.U8 and <= FieldKind.I64:
                    Bits = 8 << ((Kind - FieldKind.U8) % 4);
                    break;
                case FieldKind.VarUnsigned or FieldKind.VarSigned:
                    Bits = reader.U8();
                    Protocol.Require(Bits is 8 or 16 or 32 or 64, "a variable integer is not of 8, 16, 32 or 64 bits");
                    break;
                case FieldKind.Quantized:
                    (Min, Max) = (reader.F64(), reader.F64());
                    Protocol.Require(Max > Min && double.IsFinite(Max - Min), "a quantized range is empty or infinite");
                    Bits = ReadBits(ref reader);
                    if (reader.HasMore) Zero = reader.Var32();
                    Protocol.Require(
                        Zero is null or 0 || (Min < 0 && Max > 0 && Zero < Quantized.Top(this)),
                        "a quantized zero is not inside its range");
                    break;
                case FieldKind.Angle:
                    Bits = ReadBits(ref reader);
                    break;
                case FieldKind.Vec2 or FieldKind.Vec3 or FieldKind.Quat:
                    Element = ReadComponent(ref reader);
                    break;
                case FieldKind.Enum:
                    var variants = new string[reader.Count(65_536)];
                    Protocol.Require(variants.Length > 0, "an enum has no values");
                    for (int i = 0; i < variants.Length; i++) variants[i] = reader.String();
                    Variants = variants;
                    break;
                case FieldKind.String or FieldKind.Bytes:
                    Cap = ReadCap(ref reader);
                    break;
            }
        }

        private void ReadParts(ref Reader reader, int depth)
        {
            Protocol.Require(depth <= MaxDepth, "containers nest over 8 deep");
            if (Kind == FieldKind.Struct)
            {
                var members = new MemberDef[reader.Count(64)];
                for (int i = 0; i < members.Length; i++) members[i] = new MemberDef(i, ref reader, depth);
                (Members, size) = (members, members.Sum(member => member.Type.size));
            }
            else
            {
                if (Kind != FieldKind.Optional) Cap = ReadCap(ref reader);
                if (Kind == FieldKind.Map) Key = Read(ref reader, depth);
                Element = Read(ref reader, depth);
                if (Kind == FieldKind.Array) size = Cap * Element.size;
            }

            Protocol.Require(size is > 0 and <= MaxSize, "a struct or an array is empty, or has over 65,536 values");
            Protocol.Require(Plain.Kind != FieldKind.Optional, "an optional holds an optional");
            Protocol.Require(
                Key == null || Key.IsInteger || Key.Kind is FieldKind.Enum or FieldKind.String,
                "a map's keys are not integers, enums or strings");
        }
    }
}
