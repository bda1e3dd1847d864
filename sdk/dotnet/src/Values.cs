using System;

namespace Kenning.Client
{
    /// <summary>A 2-vector.</summary>
    public readonly struct Vec2
    {
        /// <summary>Makes a vector from its components.</summary>
        public Vec2(double x, double y) => (X, Y) = (x, y);

        /// <summary>The first component.</summary>
        public double X { get; }

        /// <summary>The second component.</summary>
        public double Y { get; }

        /// <inheritdoc/>
        public override string ToString() => FormattableString.Invariant($"({X}, {Y})");
    }

    /// <summary>A 3-vector, or a position. With two axes, <see cref="Z"/> is 0.</summary>
    public readonly struct Vec3
    {
        /// <summary>Makes a vector from its components.</summary>
        public Vec3(double x, double y, double z) => (X, Y, Z) = (x, y, z);

        /// <summary>The first component.</summary>
        public double X { get; }

        /// <summary>The second component.</summary>
        public double Y { get; }

        /// <summary>The third component.</summary>
        public double Z { get; }

        internal bool IsFinite => double.IsFinite(X) && double.IsFinite(Y) && double.IsFinite(Z);

        internal double this[int axis] => axis == 0 ? X : axis == 1 ? Y : Z;

        /// <inheritdoc/>
        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z})");

        internal bool IsNowhereAbove(in Vec3 other) => X <= other.X && Y <= other.Y && Z <= other.Z;
    }

    /// <summary>A quaternion. A smooth one has length 1, and any other is as it was sent.</summary>
    public readonly struct Quat
    {
        /// <summary>Makes a quaternion from its components.</summary>
        public Quat(double x, double y, double z, double w) => (X, Y, Z, W) = (x, y, z, w);

        /// <summary>The first imaginary part.</summary>
        public double X { get; }

        /// <summary>The second imaginary part.</summary>
        public double Y { get; }

        /// <summary>The third imaginary part.</summary>
        public double Z { get; }

        /// <summary>The real part.</summary>
        public double W { get; }

        internal static Quat Identity => new Quat(0, 0, 0, 1);

        /// <inheritdoc/>
        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z}, {W})");

        internal static Quat AboutZ(double angle) => new Quat(0, 0, Math.Sin(angle / 2), Math.Cos(angle / 2));

        internal static Quat Normalized(in Components value)
        {
            double length = Math.Sqrt(value.Dot(value));
            return double.IsNormal(length)
                ? new Quat(value.X / length, value.Y / length, value.Z / length, value.W / length)
                : Identity;
        }
    }

    /// <summary>An axis-aligned box.</summary>
    public readonly struct Box
    {
        /// <summary>Makes a box of 2 or 3 axes.</summary>
        public Box(int axes, Vec3 min, Vec3 max) => (Axes, Min, Max) = (axes, min, max);

        /// <summary>2 or 3.</summary>
        public int Axes { get; }

        /// <summary>The least corner.</summary>
        public Vec3 Min { get; }

        /// <summary>The greatest corner.</summary>
        public Vec3 Max { get; }
    }

    /// <summary>A disc or a sphere.</summary>
    public readonly struct Ball
    {
        /// <summary>Makes a ball of 2 or 3 axes.</summary>
        public Ball(int axes, Vec3 center, double radius) => (Axes, Center, Radius) = (axes, center, radius);

        /// <summary>2 or 3.</summary>
        public int Axes { get; }

        /// <summary>The middle.</summary>
        public Vec3 Center { get; }

        /// <summary>At least 0.</summary>
        public double Radius { get; }
    }

    /// <summary>
    /// Names one entity for ever. Pass it to <see cref="Store.TryResolve"/> each time that it is read.
    /// </summary>
    public readonly struct Reference : IEquatable<Reference>
    {
        /// <summary>Names the entity with this serial.</summary>
        public Reference(long serial) => Serial = serial;

        /// <summary>Below 2⁵³, and 0 for no entity.</summary>
        public long Serial { get; }

        /// <summary>Whether both name the same entity.</summary>
        public static bool operator ==(Reference a, Reference b) => a.Equals(b);

        /// <summary>Whether they name different entities.</summary>
        public static bool operator !=(Reference a, Reference b) => !a.Equals(b);

        /// <inheritdoc/>
        public bool Equals(Reference other) => Serial == other.Serial;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Reference other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Serial.GetHashCode();
    }
}
