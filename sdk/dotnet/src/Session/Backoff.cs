using System;

namespace Kenning.Client
{
    /// <summary>How long to wait before another link.</summary>
    internal sealed class Backoff
    {
        private const double FirstSeconds = 0.25;
        private const double LongestSeconds = 10;

        // Mono seeds by the time, which would make clients that start together retry together.
        private readonly Random jitter = new Random(Guid.NewGuid().GetHashCode());
        private double ceiling = FirstSeconds;

        public void Reset() => ceiling = FirstSeconds;

        public TimeSpan NextDelay()
        {
            double seconds = ceiling * (1 + jitter.NextDouble()) / 2;
            ceiling = Math.Min(ceiling * 2, LongestSeconds);
            return TimeSpan.FromSeconds(seconds);
        }
    }
}
