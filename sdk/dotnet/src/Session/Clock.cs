using System;

namespace Kenning.Client
{
    /// <summary>Follows the server's clock through its offset from local time, and never runs backwards.</summary>
    internal sealed class Clock
    {
        private const double WindowSeconds = 3;
        private const double Slew = 0.05;
        private const double FarSeconds = 0.25;

        // More than a window's worth at the highest tick rate, and a power of two.
        private const int MaxSamples = 4096;

        // A ring of the samples that may yet be the greatest in the window, so their offsets fall from first to last.
        private readonly (double Time, double Offset)[] samples = new (double, double)[MaxSamples];
        private readonly double rate;
        private int first;
        private int count;
        private double time;
        private double offset;
        private double lastTick;

        public Clock(int rate, long tick, double now)
        {
            (this.rate, time, offset) = (rate, now, (double)tick / rate - now);
            samples[count++] = (now, offset);
        }

        public void Sample(long tick, double now)
        {
            Advance(now);
            double sample = tick / rate - time;
            while (count > 0 && At(count - 1).Offset <= sample) count--;
            for (; count > 0 && At(0).Time < time - WindowSeconds; count--) first = (first + 1) % MaxSamples;
            if (count == MaxSamples) count--;
            At(count++) = (time, sample);
            if (At(0).Offset - offset > FarSeconds) offset = At(0).Offset;
        }

        public double Tick(double now)
        {
            Advance(now);
            // Rounding alone could otherwise take it back a little.
            return lastTick = Math.Max(lastTick, (time + offset) * rate);
        }

        private ref (double Time, double Offset) At(int index) => ref samples[(first + index) % MaxSamples];

        private void Advance(double now)
        {
            if (now <= time) return;
            double elapsed = now - time;
            double target = At(0).Offset;
            time = now;

            // Splitting the interval where half speed ends makes the result the same however often the clock is read.
            double atHalfSpeed = Math.Clamp((offset - target - FarSeconds) * 2, 0, elapsed);
            offset -= atHalfSpeed / 2;
            double most = (elapsed - atHalfSpeed) * Slew;
            offset += Math.Clamp(target - offset, -most, most);
        }
    }
}
