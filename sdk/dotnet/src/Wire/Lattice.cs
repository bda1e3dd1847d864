using System;

namespace Kenning.Client
{
    /// <summary>Reads one archetype's positions and motions in one realm.</summary>
    internal sealed class Lattice
    {
        private const int HopWidth = 4;
        private const double NearLimit = 1L << 40;

        private readonly bool hasZ;
        private readonly int bits;
        private readonly long last;
        private readonly int startWidth;

        public Lattice(int axes, int bits, uint step)
        {
            long quanta = 1L << bits;
            Protocol.Require(step > 0 && step < quanta, "an archetype's step is 0, or as large as the realm");
            (hasZ, this.bits, Step) = (axes == 3, bits, step);
            last = Math.Min((quanta + step - 1) / step, quanta - 1);
            while (last >> startWidth != 0) startWidth++;
        }

        // The two bits after 01, read as a number.
        private enum Form : uint { Hop, NearSegment, NearPoint, Full }

        /// <summary>In quanta.</summary>
        public double Step { get; }

        /// <summary>A static entity's position.</summary>
        public Motion ReadPoint(ref Reader reader, long tick) => new Motion(
            Axis(reader.Packed(bits), 0), Axis(reader.Packed(bits), 0), Axis(hasZ ? reader.Packed(bits) : 0, 0), tick);

        public Motion ReadFull(ref Reader reader, long tick)
        {
            (uint x, uint y, uint z) =
                (reader.Bits(startWidth), reader.Bits(startWidth), hasZ ? reader.Bits(startWidth) : 0);
            if (!reader.Flag()) return new Motion(Axis(x, 0), Axis(y, 0), Axis(z, 0), tick);
            int width = (int)reader.Bits(5) + 1;
            return new Motion(
                Axis(x, Ending(reader.Bits(width), width, 0)),
                Axis(y, Ending(reader.Bits(width), width, 0)),
                Axis(z, hasZ ? Ending(reader.Bits(width), width, 0) : 0),
                ReadStartTick(ref reader, tick));
        }

        /// <summary>The motion of an update record that covers <paramref name="span"/> ticks, if it has one.</summary>
        public Motion? ReadUpdate(ref Reader reader, in Motion held, long tick, uint span, out bool isTeleport)
        {
            isTeleport = false;
            if (reader.Flag()) return ReadNudges(ref reader, held, tick, span);
            if (!reader.Flag()) return null;
            switch ((Form)reader.Bits(2))
            {
                case Form.Hop: return ReadNearPoint(ref reader, held, tick, HopWidth);
                case Form.NearPoint: return ReadNearPoint(ref reader, held, tick, (int)reader.Bits(3) + 2);
                case Form.NearSegment: return ReadNearSegment(ref reader, held, tick);
                default:
                    isTeleport = reader.Flag();
                    return ReadFull(ref reader, tick);
            }
        }

        /// <summary>Whether such a motion has the full form.</summary>
        public static bool IsFull(Reader ahead) => !ahead.Flag() && ahead.Flag() && (Form)ahead.Bits(2) == Form.Full;

        /// <summary>Reads past such a motion, and says whether it has its teleport flag.</summary>
        public bool SkipUpdate(ref Reader reader, uint span)
        {
            int axes = hasZ ? 3 : 2;
            if (reader.Flag())
            {
                for (uint tick = 0; tick < span; tick++)
                {
                    if (span > 1 && !reader.Flag()) continue;
                    for (int axis = 0; axis < axes; axis++) reader.Gamma();
                }

                return false;
            }

            if (!reader.Flag()) return false;
            switch ((Form)reader.Bits(2))
            {
                case Form.Hop: Skip(ref reader, axes, HopWidth); return false;
                case Form.NearPoint: Skip(ref reader, axes, (int)reader.Bits(3) + 2); return false;
                case Form.NearSegment:
                    (int width, int sentWidth, _, uint sent) = ReadWidths(ref reader);
                    Skip(ref reader, (int)((sent & 1) + (sent >> 1 & 1) + (sent >> 2)), width + sentWidth);
                    reader.Gamma();
                    return false;
                default:
                    bool isTeleport = reader.Flag();
                    Skip(ref reader, axes, startWidth);
                    if (!reader.Flag()) return isTeleport;
                    Skip(ref reader, axes, (int)reader.Bits(5) + 1);
                    reader.Gamma();
                    return isTeleport;
            }
        }

        private static void Skip(ref Reader reader, int axes, int width)
        {
            for (int axis = 0; axis < axes; axis++) reader.Bits(width);
        }

        private static long ReadStartTick(ref Reader reader, long tick)
        {
            long start = tick - reader.Gamma();
            Protocol.Require(start >= 0, "a motion starts before tick 0");
            return start;
        }

        /// <summary>The number nearest to <paramref name="near"/> that ends in the given bits.</summary>
        private static long Ending(uint low, int width, long near) =>
            near + ((low - near) << (64 - width) >> (64 - width));

        private static long Near(AxisMotion held, long age)
        {
            double steps = held.After(age);
            Protocol.Require(Math.Abs(steps) < NearLimit, "a relative motion follows one far outside the realm");
            return (long)Math.Floor(steps + 0.5);
        }

        private AxisMotion Axis(long start, long velocity)
        {
            Protocol.Require(start >= 0 && start <= last, "a start is outside the realm");
            Protocol.Require(velocity == (int)velocity, "a velocity is over 32 bits");
            return new AxisMotion((uint)start, (int)velocity);
        }

        private Motion ReadNudges(ref Reader reader, Motion held, long tick, uint span)
        {
            for (long at = tick - span + 1; at <= tick; at++)
            {
                if (span > 1 && !reader.Flag()) continue;
                (int x, int y, int z) = (reader.SignedGamma(), reader.SignedGamma(), hasZ ? reader.SignedGamma() : 0);
                long age = at - held.StartTick;
                // The client has had the earlier ones, in an enter or another record.
                if (age <= 0) continue;
                held = new Motion(Nudged(held.X, age, x), Nudged(held.Y, age, y), Nudged(held.Z, age, z), at);
            }

            return held;
        }

        private AxisMotion Nudged(AxisMotion held, long age, long steps) =>
            Axis(Near(held, age) + steps, held.Velocity + steps * AxisMotion.PartsOfAStep);

        private Motion ReadNearPoint(ref Reader reader, in Motion held, long tick, int width)
        {
            long age = tick - held.StartTick;
            return new Motion(
                Axis(Ending(reader.Bits(width), width, Near(held.X, age)), 0),
                Axis(Ending(reader.Bits(width), width, Near(held.Y, age)), 0),
                hasZ ? Axis(Ending(reader.Bits(width), width, Near(held.Z, age)), 0) : default,
                tick);
        }

        /// <summary>Of a near segment: its start, what its velocity sends and keeps, and a bit for each axis.</summary>
        private (int Start, int Sent, int Kept, uint Axes) ReadWidths(ref Reader reader)
        {
            (int width, int velocityWidth) = ((int)reader.Bits(3) + 2, (int)reader.Bits(3) + 9);
            int kept = (int)reader.Bits(2) * 4;
            Protocol.Require(kept <= 8, "a velocity keeps over 8 bits");
            return (width, velocityWidth - kept, kept, hasZ ? reader.Bits(3) : 0b11);
        }

        private Motion ReadNearSegment(ref Reader reader, in Motion held, long tick)
        {
            (int width, int sentWidth, int kept, uint sentAxes) = ReadWidths(ref reader);
            // Each axis has the end of its start, and above that the end of its velocity.
            uint? x = (sentAxes & 1) != 0 ? reader.Bits(width + sentWidth) : (uint?)null;
            uint? y = (sentAxes & 2) != 0 ? reader.Bits(width + sentWidth) : (uint?)null;
            uint? z = (sentAxes & 4) != 0 ? reader.Bits(width + sentWidth) : (uint?)null;
            long startTick = ReadStartTick(ref reader, tick);
            long age = startTick - held.StartTick;
            return new Motion(Next(held.X, x), Next(held.Y, y), Next(held.Z, z), startTick);

            AxisMotion Next(AxisMotion old, uint? sent)
            {
                if (sent is not uint ends) return Axis(Near(old, age), old.Velocity);
                long coarse = old.Velocity >> kept;
                long change = Ending(ends >> width, sentWidth, coarse) - coarse;
                return Axis(Ending(ends, width, Near(old, age)), old.Velocity + (change << kept));
            }
        }
    }
}
