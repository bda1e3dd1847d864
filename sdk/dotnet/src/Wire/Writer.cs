using System;

namespace Kenning.Client
{
    /// <summary>Writes the protocol's encodings into a buffer that is reused.</summary>
    internal sealed class Writer
    {
        // Room for a usual message, which would otherwise grow it in mid-game, as its ticks come to take more bytes.
        private readonly Growable<byte> bytes = new Growable<byte>(64);

        public int Length => bytes.Count;

        public ReadOnlySpan<byte> Span => bytes.Span;

        public void Clear() => bytes.Clear();

        public void Truncate(int length) => bytes.Truncate(length);

        /// <summary>Starts a message body afresh.</summary>
        public void Begin(ClientMessage type)
        {
            Clear();
            U8((byte)type);
        }

        public void U8(byte value) => bytes.Add(value);

        public void Packed(ulong value, int bits)
        {
            for (int shift = 0; shift < bits; shift += 8) U8((byte)(value >> shift));
        }

        public void F64(double value) => Packed((ulong)BitConverter.DoubleToInt64Bits(value), 64);

        public void Point(in Vec3 point, int axes)
        {
            for (int axis = 0; axis < axes; axis++) F64(point[axis]);
        }

        public void Var(ulong value)
        {
            for (; value >= 0x80; value >>= 7) U8((byte)(value | 0x80));
            U8((byte)value);
        }

        public void Zig(long value) => Var((ulong)((value << 1) ^ (value >> 63)));

        public void Time(double seconds)
        {
            // A difference of two doubles may fall a hair short of a whole unit.
            Var((ulong)Math.Clamp(seconds * Protocol.TimeUnitsASecond + 1e-6, 0, uint.MaxValue));
        }

        public void String(string value)
        {
            int length = Reader.StrictUtf8.GetByteCount(value);
            Var((ulong)length);
            if (length > 0) Reader.StrictUtf8.GetBytes(value.AsSpan(), bytes.Extend(length));
        }

        public void Raw(ReadOnlySpan<byte> value) => bytes.Append(value);

        /// <summary>A length and then the bytes, which is also how a body becomes a message.</summary>
        public void Bytes(ReadOnlySpan<byte> value)
        {
            Var((ulong)value.Length);
            Raw(value);
        }
    }
}
