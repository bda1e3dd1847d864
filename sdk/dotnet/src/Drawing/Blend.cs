using System;

namespace Kenning.Client
{
    /// <summary>The numbers of a position or a smooth value, with 0 for those that it lacks.</summary>
    internal readonly struct Components
    {
        public readonly double X, Y, Z, W;

        public Components(double x, double y = 0, double z = 0, double w = 0) => (X, Y, Z, W) = (x, y, z, w);

        public Components(in Vec3 vector) : this(vector.X, vector.Y, vector.Z)
        {
        }

        public Components(in Quat quat) : this(quat.X, quat.Y, quat.Z, quat.W)
        {
        }

        public Vec3 Vec3 => new Vec3(X, Y, Z);

        public Components Times(double factor) => new Components(X * factor, Y * factor, Z * factor, W * factor);

        public Components Plus(in Components other, double times) =>
            new Components(X + other.X * times, Y + other.Y * times, Z + other.Z * times, W + other.W * times);

        public double Dot(in Components other) => X * other.X + Y * other.Y + Z * other.Z + W * other.W;

        public Components FiniteOr(in Components other) =>
            new Components(FiniteOr(X, other.X), FiniteOr(Y, other.Y), FiniteOr(Z, other.Z), FiniteOr(W, other.W));

        private static double FiniteOr(double number, double other) => double.IsFinite(number) ? number : other;
    }

    /// <summary>The way from one value to another: straight, or by the shorter arc.</summary>
    internal enum Blend { Line, Angle, Rotation }

    internal static class Blending
    {
        private const double Turn = 2 * Math.PI;

        // Below it, the sines of a slerp lose more precision than a straight line does.
        private const double LeastArc = 1e-6;

        /// <summary>A rotation with the sign that is nearer to the one before, and any other value as it is.</summary>
        public static Components Aligned(this Blend blend, in Components from, in Components to) =>
            blend == Blend.Rotation && from.Dot(to) < 0 ? to.Times(-1) : to;

        /// <summary>What to add to come to a value, or to one that means the same and is nearer.</summary>
        public static Components Difference(this Blend blend, in Components from, in Components to)
        {
            Components by = blend.Aligned(from, to).Plus(from, -1);
            return blend == Blend.Angle ? new Components(by.X - Turn * Math.Floor((by.X + Math.PI) / Turn)) : by;
        }

        public static Components Between(this Blend blend, in Components from, in Components to, double share)
        {
            double arc = blend == Blend.Rotation ? Math.Acos(Math.Min(Math.Abs(from.Dot(to)), 1)) : 0;
            if (arc < LeastArc)
            {
                // The weighted sum rounds more, but holds where the difference overflows.
                Components weighted = from.Times(1 - share).Plus(to, share);
                return blend.Settle(from.Plus(blend.Difference(from, to), share).FiniteOr(weighted));
            }

            double sine = Math.Sin(arc);
            return from.Times(Math.Sin((1 - share) * arc) / sine)
                .Plus(blend.Aligned(from, to), Math.Sin(share * arc) / sine);
        }

        /// <summary>Adds part of a difference, which is left out of a number that it would overflow.</summary>
        public static Components Offset(this Blend blend, in Components value, in Components by, double share) =>
            blend.Settle(value.Plus(by, share).FiniteOr(value));

        /// <summary>Brings an angle within a turn, and a rotation to length 1.</summary>
        private static Components Settle(this Blend blend, in Components value) => blend switch
        {
            Blend.Angle => new Components(value.X - Turn * Math.Floor(value.X / Turn)),
            Blend.Rotation => value.Times(1 / Math.Sqrt(value.Dot(value))),
            _ => value,
        };
    }
}
