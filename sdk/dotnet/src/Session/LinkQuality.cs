using System;

namespace Kenning.Client
{
    /// <summary>How good a link is. The server measures it, and tells the client once a second.</summary>
    public readonly struct LinkQuality
    {
        /// <summary>A link with these figures.</summary>
        public LinkQuality(TimeSpan roundTrip, TimeSpan jitter, double loss) =>
            (RoundTrip, Jitter, Loss) = (roundTrip, jitter, loss);

        internal LinkQuality(ref Reader reader) : this(reader.Time(), reader.Time(), reader.U8() / 255.0)
        {
        }

        /// <summary>
        /// From sending a frame until it is acknowledged, less the time that the client took. It is smoothed.
        /// </summary>
        public TimeSpan RoundTrip { get; }

        /// <summary>How far a round trip typically is from that.</summary>
        public TimeSpan Jitter { get; }

        /// <summary>
        /// The share of recent frames that did not get through, from 0 to 1. On a stream, those are the ones skipped.
        /// </summary>
        public double Loss { get; }
    }
}
