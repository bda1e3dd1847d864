using System;
using System.Buffers.Binary;
using System.Text;

namespace Kenning.Client
{
    /// <summary>
    /// Reads the protocol's encodings, and throws <see cref="ProtocolException"/> at anything malformed.
    /// </summary>
    internal ref struct Reader
    {
        public static readonly UTF8Encoding StrictUtf8 = new UTF8Encoding(false, true);

        private readonly ReadOnlySpan<byte> data;
        private int at;

        // What Bits has taken from the data and not yet given.
        private ulong word;
        private int wordBits;

        public Reader(ReadOnlySpan<byte> data)
        {
            this.data = data;
            (at, word, wordBits) = (0, 0, 0);
        }

        public int Remaining => data.Length - at;

        public bool HasMore => at < data.Length;

        public ReadOnlySpan<byte> Rest => data.Slice(at);

        public ReadOnlySpan<byte> Take(int count)
        {
            Protocol.Require(count <= Remaining, "a value is cut short");
            at += count;
            return data.Slice(at - count, count);
        }

        public byte U8()
        {
            Protocol.Require(HasMore, "a value is cut short");
            return data[at++];
        }

        public ushort U16() => BinaryPrimitives.ReadUInt16LittleEndian(Take(2));

        public uint U32() => BinaryPrimitives.ReadUInt32LittleEndian(Take(4));

        public ulong U64() => BinaryPrimitives.ReadUInt64LittleEndian(Take(8));

        public bool Bool()
        {
            byte value = U8();
            Protocol.Require(value <= 1, "a bool is neither 0 nor 1");
            return value == 1;
        }

        public float F16() => (float)Finite(Binary16.Decode(U16()));

        public float F32() => (float)Finite(BitConverter.Int32BitsToSingle((int)U32()));

        public double F64() => Finite(BitConverter.Int64BitsToDouble((long)U64()));

        /// <summary>An integer of 1 to 32 bits, in as few whole bytes as hold them.</summary>
        public uint Packed(int bits)
        {
            ulong value = 0;
            for (int shift = 0; shift < bits; shift += 8) value |= (ulong)U8() << shift;
            Protocol.Require(value >> bits == 0, "a value is wider than its declared bits");
            return (uint)value;
        }

        public ulong Var64()
        {
            ulong value = 0;
            for (int shift = 0; ; shift += 7)
            {
                byte next = U8();
                Protocol.Require(shift < 63 || next <= 1, "a variable integer is over 64 bits");
                value |= (ulong)(next & 0x7F) << shift;
                if (next < 0x80) return value;
            }
        }

        public ulong Var(int bits)
        {
            ulong value = Var64();
            Protocol.Require(bits == 64 || value >> bits == 0, "a variable integer is too large");
            return value;
        }

        public long Var53() => (long)Var(53);

        public uint Var32() => (uint)Var(32);

        public long Zig(int bits)
        {
            ulong value = Var(bits);
            return (long)(value >> 1) ^ -(long)(value & 1);
        }

        public TimeSpan Time() => TimeSpan.FromTicks(Var32() * (TimeSpan.TicksPerSecond / Protocol.TimeUnitsASecond));

        /// <summary>Up to 32 bits. After the last of a run, call <see cref="SkipPadding"/>.</summary>
        public uint Bits(int width)
        {
            for (; wordBits < width; wordBits += 8) word |= (ulong)U8() << wordBits;
            uint value = (uint)(word & ((1UL << width) - 1));
            word >>= width;
            wordBits -= width;
            return value;
        }

        public bool Flag() => Bits(1) != 0;

        /// <summary>The network id that an update record or a motion record starts with.</summary>
        public uint Id(int width)
        {
            uint idPlusOne = Bits(width);
            return idPlusOne > 0 ? idPlusOne - 1 : Bits(Protocol.IdBits);
        }

        public uint Gamma()
        {
            int zeros = 0;
            while (!Flag()) Protocol.Require(++zeros < 32, "a gamma code has over 31 zeros");
            return (1u << zeros | Bits(zeros)) - 1;
        }

        public int SignedGamma()
        {
            uint value = Gamma();
            return (int)(value >> 1) ^ -(int)(value & 1);
        }

        public void SkipPadding() => (word, wordBits) = (0, 0);

        /// <summary>A <c>var32</c> below <paramref name="limit"/>.</summary>
        public int Below(int limit, string otherwise)
        {
            uint value = Var32();
            Protocol.Require(value < limit, otherwise);
            return (int)value;
        }

        /// <summary>
        /// How many items follow. Each takes a byte or more, so the input bounds what a count can allocate.
        /// </summary>
        public int Count(int cap)
        {
            int count = Below(cap + 1, "a length or count is over its limit");
            Protocol.Require(count <= Remaining, "a length or count runs past the end");
            return count;
        }

        /// <summary>Mask bytes with a bit for each of up to 64 fields or members.</summary>
        public ulong Mask(int count)
        {
            ulong mask = 0;
            for (int shift = 0; shift < count; shift += 8) mask |= (ulong)U8() << shift;
            Protocol.Require(count == 64 || mask >> count == 0, "a mask marks a field or member that is not there");
            return mask;
        }

        public ReadOnlySpan<byte> Bytes(int cap = int.MaxValue - 1) => Take(Count(cap));

        public string String(int cap = Protocol.MaxCap)
        {
            try
            {
                return StrictUtf8.GetString(Bytes(cap));
            }
            catch (DecoderFallbackException)
            {
                throw new ProtocolException("a string is not UTF-8");
            }
        }

        public int Axes()
        {
            int axes = U8();
            Protocol.Require(axes == 2 || axes == 3, "the number of axes is neither 2 nor 3");
            return axes;
        }

        public Vec3 Point(int axes) => new Vec3(F64(), F64(), axes == 3 ? F64() : 0);

        public static double Finite(double value)
        {
            Protocol.Require(double.IsFinite(value), "a number is NaN or infinite");
            return value;
        }
    }
}
