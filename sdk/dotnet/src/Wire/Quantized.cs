using System;

namespace Kenning.Client
{
    /// <summary>Which number each step of a quantized range stands for.</summary>
    internal static class Quantized
    {
        // How far past an end a number may be, as a share of the larger end: 8 to 16 roundings of a float.
        private const double Rounding = 1.0 / (1 << 20);

        // The most that this may be of the range, which matters for a narrow one far from zero.
        private const double MostRounding = 1.0 / (1 << 12);

        public static double Value(FieldType type, double step)
        {
            (double zero, double top) = (type.Zero ?? 0, Top(type));
            if (step < zero) return type.Min * ((zero - step) / zero);
            if (zero > 0) return type.Max * ((step - zero) / (top - zero));
            return step == top && type.Zero != null ? type.Max : type.Min + (type.Max - type.Min) * (step / top);
        }

        /// <summary>Whether a finite number is in the range, or outside by no more than rounding explains.</summary>
        public static bool Takes(FieldType type, double value)
        {
            double inside = Math.Clamp(value, type.Min, type.Max);
            double slack = Math.Min(Math.Max(type.Max, -type.Min) * Rounding, (type.Max - type.Min) * MostRounding);
            return Math.Abs(value - inside) <= slack || value == (double)(float)inside;
        }

        public static ulong NearestStep(FieldType type, double value)
        {
            (double inside, uint zero) = (Math.Clamp(value, type.Min, type.Max), type.Zero ?? 0);
            if (zero == 0) return Nearest((inside - type.Min) / (type.Max - type.Min) * Top(type));
            return inside < 0
                ? zero - Nearest(inside / type.Min * zero)
                : zero + Nearest(inside / type.Max * (Top(type) - zero));
        }

        public static ulong Nearest(double value) => (ulong)Math.Round(value, MidpointRounding.AwayFromZero);

        public static double Top(FieldType type) => Protocol.Pow2(type.Bits) - 1;
    }
}
