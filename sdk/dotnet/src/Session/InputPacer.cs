using System;

namespace Kenning.Client
{
    /// <summary>When inputs are due, as the server steers that. Times are in seconds.</summary>
    internal sealed class InputPacer
    {
        // The inputs of a longer pause are never made. The server has repeated others in their place.
        private const double Latest = 0.1;

        // One input makes up this share of the steering that is owed, and no more ticks than can go unseen.
        private const double Gain = 0.25;
        private const double MostSteering = 1.0 / 16;
        private const double PaceParts = 16;

        private readonly int rate;

        // When the last was due, and when the next is.
        private (double Last, double Next)? due;
        private double target;

        public InputPacer(int rate) => this.rate = rate;

        /// <summary>The ticks by which inputs have been put off in all.</summary>
        public double Steered { get; private set; }

        public int CountDue(double now) => (int)Math.Max(0, Math.Floor((now - NextDue(now)) * rate) + 1);

        /// <summary>How far the time has come from the last input to the next, from 0 to 1.</summary>
        public double Progress(double now) =>
            due is (double last, double next) ? Math.Clamp((now - last) / (next - last), 0, 1) : 1;

        /// <summary>Notes an input, and gives the time at which it was due.</summary>
        public double Take(double now)
        {
            double period = 1.0 / rate;
            double at = Math.Min(NextDue(now), now + period);
            double steering = Math.Clamp((target - Steered) * Gain, -MostSteering, MostSteering);
            (due, Steered) = ((at, at + (1 + steering) * period), Steered + steering);
            return at;
        }

        /// <summary>A pace counts from its own input, so that the steering since then is not done twice.</summary>
        public void Steer(double steeredThen, sbyte pace) => target = steeredThen + pace / PaceParts;

        public void Restart() => (due, target) = (null, Steered);

        private double NextDue(double now) => due is (_, double next) ? Math.Max(next, now - Latest) : now;
    }
}
