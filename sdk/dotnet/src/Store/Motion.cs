using System;

namespace Kenning.Client
{
    /// <summary>Where an entity is at any tick, in quanta, and the fading gap that hides its last correction.</summary>
    internal struct Motion
    {
        public const int Point = 0;
        public const int Segment = 1;
        public const int FullStart = 4;
        private const int Teleport = 8;
        private const int HasAge = 16;
        private const double NearLimit = 1L << 40;

        private Vec3 start;
        private Vec3 velocity;
        private Vec3 gap;
        private long startTick;
        private long changedTick;
        private int fadeTicks;

        public readonly Vec3 Velocity => velocity;

        public readonly long ChangedTick => changedTick;

        public readonly Vec3 At(double tick) => start.Plus(velocity, tick - startTick);

        public readonly Vec3 DrawnAt(double tick) =>
            At(tick).Plus(gap, Math.Clamp(1 - (tick - (changedTick - 1)) / fadeTicks, 0, 2));

        public static Motion ReadFirst(ref Reader reader, int mode, Realm realm, double step, long tick)
        {
            Protocol.Require((mode & FullStart) != 0, "an entity enters with a short start");
            return default(Motion).ReadNext(ref reader, mode, realm, step, tick);
        }

        public void ReadChange(ref Reader reader, int mode, Realm realm, double step, long tick)
        {
            Motion next = ReadNext(ref reader, mode, realm, step, tick);
            bool isSegment = !next.velocity.SameAs(default);
            bool isSameLine = next.start.SameAs(start) && next.velocity.SameAs(velocity);
            if (isSameLine && (!isSegment || next.startTick == startTick)) return;

            if ((mode & Teleport) == 0) next.gap = DrawnAt(tick - 1).Plus(next.At(tick - 1), -1);
            next.fadeTicks = isSegment ? 2 : 1 + (int)Math.Min(4, tick - changedTick);
            this = next;
        }

        private readonly Motion ReadNext(ref Reader reader, int mode, Realm realm, double step, long tick)
        {
            Protocol.Require((mode & ~(Segment | FullStart | Teleport | HasAge)) == 0, "a motion has an unknown mode");
            bool hasZ = realm.Axes == 3;
            bool isFull = (mode & FullStart) != 0;
            int bits = isFull ? realm.Bits : 8;
            var next = new Motion { changedTick = tick, fadeTicks = 1 };
            next.start = new Vec3(reader.Packed(bits), reader.Packed(bits), hasZ ? reader.Packed(bits) : 0);
            if ((mode & Segment) != 0)
            {
                double unit = step / 256;
                next.velocity =
                    new Vec3(reader.Zig(32) * unit, reader.Zig(32) * unit, hasZ ? reader.Zig(32) * unit : 0);
            }

            next.startTick = (mode & HasAge) != 0 ? tick - reader.Var32() : tick;
            Protocol.Require(next.startTick >= 0, "a motion starts before tick 0");
            if (!isFull)
            {
                // With two axes, z is 0 in both and widens to 0.
                Vec3 held = At(next.startTick);
                Vec3 low = next.start;
                next.start = new Vec3(
                    Widen(low.X, held.X, step, realm),
                    Widen(low.Y, held.Y, step, realm),
                    Widen(low.Z, held.Z, step, realm));
            }

            return next;
        }

        /// <summary>The multiple of the step, near the held position, that ends in the given byte.</summary>
        private static double Widen(double lowByte, double held, double step, Realm realm)
        {
            double near = Math.Floor(held / step);
            Protocol.Require(Math.Abs(near) < NearLimit, "a short start follows a motion far outside the realm");
            double start = (near + (((long)lowByte - (long)near + 128) & 255) - 128) * step;
            Protocol.Require(start >= 0 && start < Protocol.Pow2(realm.Bits), "a short start is outside the realm");
            return start;
        }
    }
}
