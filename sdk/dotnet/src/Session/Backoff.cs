using System;

namespace Kenning.Client
{
    /// <summary>How long to wait before another link.</summary>
    internal sealed class Backoff
    {
        private const double FirstSeconds = 0.25;
        private const double LongestSeconds = 10;
        private const double LastChancesSeconds = 1;

        // Mono seeds by the time, which would make clients that start together retry together.
        private readonly Random jitter = new Random(Guid.NewGuid().GetHashCode());
        private double ceiling = FirstSeconds;

        public void Reset() => ceiling = FirstSeconds;

        /// <summary>
        /// The waits shorten as a session's time runs out, so that none outlasts a link that is back in time.
        /// </summary>
        public TimeSpan NextDelay(double? secondsLeft)
        {
            double longest = Math.Max(LastChancesSeconds, secondsLeft / 2 ?? LongestSeconds);
            double seconds = Math.Min(ceiling, longest) * (1 + jitter.NextDouble()) / 2;
            ceiling = Math.Min(ceiling * 2, LongestSeconds);
            return TimeSpan.FromSeconds(seconds);
        }
    }
}
