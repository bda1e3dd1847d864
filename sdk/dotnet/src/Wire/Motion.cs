namespace Kenning.Client
{
    /// <summary>A motion on one axis: a start in steps, and a velocity in 256ths of a step a tick.</summary>
    internal readonly struct AxisMotion
    {
        public const int PartsOfAStep = 256;

        public readonly uint Start;
        public readonly int Velocity;

        public AxisMotion(uint start, int velocity) => (Start, Velocity) = (start, velocity);

        public double After(double ticks) => Start + (double)Velocity / PartsOfAStep * ticks;

        public bool SameAs(AxisMotion other) => Start == other.Start && Velocity == other.Velocity;
    }

    /// <summary>A point that moves at a constant velocity, which may be 0. With two axes, Z stays at 0.</summary>
    internal readonly struct Motion
    {
        public readonly AxisMotion X, Y, Z;
        public readonly long StartTick;

        public Motion(AxisMotion x, AxisMotion y, AxisMotion z, long startTick) =>
            (X, Y, Z, StartTick) = (x, y, z, startTick);

        public bool IsSegment => (X.Velocity | Y.Velocity | Z.Velocity) != 0;

        /// <summary>In steps.</summary>
        public Vec3 At(double tick)
        {
            double age = tick - StartTick;
            return new Vec3(X.After(age), Y.After(age), Z.After(age));
        }

        /// <summary>A point is the same whenever it starts.</summary>
        public bool SameAs(in Motion other) =>
            X.SameAs(other.X) && Y.SameAs(other.Y) && Z.SameAs(other.Z) && (!IsSegment || StartTick == other.StartTick);
    }
}
