using System;
using System.Collections.Generic;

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
        /// <summary><see cref="int"/>, an index into <see cref="FieldType.Variants"/>.</summary>
        Enum,
        /// <summary><see cref="string"/>.</summary>
        String,
        /// <summary>
        /// <see cref="ReadOnlyMemory{T}"/> of bytes, valid until the next frame. Ignorable extensions are this too.
        /// </summary>
        Bytes,
        /// <summary><see cref="ReadOnlyMemory{T}"/> of the element's type, valid until the next frame.</summary>
        List,
        /// <summary><see cref="Client.Reference"/>.</summary>
        Reference,
        /// <summary><see cref="Client.Box"/>.</summary>
        Box,
        /// <summary><see cref="Client.Ball"/>.</summary>
        Ball,
    }

    /// <summary>A field's kind and its parameters. Those that the kind lacks are zero, null or empty.</summary>
    public sealed class FieldType
    {
        private const uint FirstIgnorableCode = 128;
        private const uint RotationCode = 27;

        private FieldType(uint code, Reader parameters)
        {
            IsRotation = code == RotationCode;
            Kind = code >= FirstIgnorableCode ? FieldKind.Bytes : IsRotation ? FieldKind.Quat : (FieldKind)code;
            if (code >= FirstIgnorableCode) Cap = Protocol.MaxCap;
            else ReadParameters(ref parameters);
            Codec = Codec.For(this);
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

        /// <summary>The most bytes in a string or bytes, or the most elements in a list.</summary>
        public int Cap { get; private set; }

        /// <summary>The type of a list's elements, or of a vector's or quaternion's components.</summary>
        public FieldType? Element { get; private set; }

        /// <summary>The names of an enum's values.</summary>
        public IReadOnlyList<string> Variants { get; private set; } = Array.Empty<string>();

        /// <summary>
        /// The step inside a quantized range that means zero, or 0 if none does. With it, the last step is exactly
        /// <see cref="Max"/>.
        /// </summary>
        internal uint? Zero { get; private set; }

        internal Codec Codec { get; }

        /// <summary>Null for a type that cannot be smooth.</summary>
        internal Blend? Blend => Kind switch
        {
            FieldKind.Angle => Client.Blend.Angle,
            >= FieldKind.F16 and <= FieldKind.Vec3 => Client.Blend.Line,
            _ when IsRotation => Client.Blend.Rotation,
            _ => null,
        };

        // The nested type is checked before it is read, which bounds the recursion at three levels.
        internal static FieldType Read(ref Reader reader, FieldKind? inside = null)
        {
            uint code = reader.Var32();
            if (inside == FieldKind.List) Protocol.Require(code != (uint)FieldKind.List, "a list holds lists");
            else if (inside != null) Protocol.Require(
                code >= (uint)FieldKind.F16 && code <= (uint)FieldKind.Quantized,
                "a vector's components are not floats");
            if (code == 0 || (code > RotationCode && code < FirstIgnorableCode))
            {
                throw Catalog.Unsupported($"field type {code}");
            }

            return new FieldType(code, new Reader(reader.Bytes()));
        }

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
                    Element = Read(ref reader, Kind);
                    break;
                case FieldKind.Enum:
                    var variants = new string[reader.Count(65_536)];
                    Protocol.Require(variants.Length > 0, "an enum has no values");
                    for (int i = 0; i < variants.Length; i++) variants[i] = reader.String();
                    Variants = variants;
                    break;
                case FieldKind.String or FieldKind.Bytes or FieldKind.List:
                    Cap = reader.Below(Protocol.MaxCap + 1, "a cap is over 1,048,576");
                    if (Kind == FieldKind.List) Element = Read(ref reader, Kind);
                    break;
            }
        }
    }
}
