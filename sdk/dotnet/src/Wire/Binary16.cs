using System;

namespace Kenning.Client
{
    /// <summary>IEEE 754 half precision, which .NET Standard 2.1 lacks.</summary>
    internal static class Binary16
    {
        /// <summary>The least magnitude that rounds to infinity.</summary>
        public const double Overflow = 65520;

        public static double Decode(ushort bits)
        {
            int exponent = (bits >> 10) & 31;
            int fraction = bits & 1023;
            if (exponent == 31) return double.NaN;
            double magnitude =
                (exponent == 0 ? fraction : (1024 + fraction) * Protocol.Pow2(exponent - 1)) / Protocol.Pow2(24);
            return bits >= 0x8000 ? -magnitude : magnitude;
        }

        /// <summary>Rounds to nearest, ties to even. The magnitude must be below <see cref="Overflow"/>.</summary>
        public static ushort Encode(double value)
        {
            double scaled = Math.Abs(value) * Protocol.Pow2(24);
            int halvings = 0;
            for (; scaled >= 2048; scaled /= 2) halvings++;
            // The implicit bit, and any carry from rounding, add into the exponent.
            int bits = (halvings << 10) + (int)Math.Round(scaled, MidpointRounding.ToEven);
            return (ushort)(double.IsNegative(value) ? bits | 0x8000 : bits);
        }
    }
}
