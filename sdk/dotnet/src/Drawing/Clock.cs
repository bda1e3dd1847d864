using System;

namespace Kenning.Client
{
    /// <summary>
    /// The server's time as a client can tell it, and the render time that trails it. Times are in seconds.
    /// </summary>
    internal sealed class Clock
    {
        private const double Window = 3;

        // More than a window's worth at the highest tick rate.
        private const int MaxSamples = 4096;

        // The share of the time that passes by which the offset and the delay may change. It is too little to see.
        private const double Slew = 0.05;

        // An offset that is further off is not slewed. It also bounds what jitter and the round trip count for.
        private const double Far = 0.25;
        private const double JitterHalfLife = 2;
        private const double SpareTicks = 0.25;

        // The time constant with which the render time comes back to where it should be.
        private const double Recovery = 0.15;
        private const double SlowestPace = 0.5;

        // Those that may yet be the greatest in the window, so their offsets fall from first to last.
        private readonly Ring<(double At, double Offset)> samples;
        private readonly double rate;
        private readonly double? fixedDelay;
        private double jitter;
        private double roundTrip;
        private double cadence = 1;

        // What the render time goes by. They change slowly.
        private double offset;
        private double delay;
        private double readAt;
        private double renderTime;
        private double serverTime;

        public Clock(int rate, double? fixedDelayTicks, long tick, double arrivedAt)
        {
            (this.rate, fixedDelay) = (rate, fixedDelayTicks / rate);
            samples = new Ring<(double, double)>((int)Window * rate + 8);
            Sample(tick, arrivedAt);
            StartView(1);
            (readAt, serverTime) = (arrivedAt, tick / this.rate);
            renderTime = serverTime - delay;
        }

        public double DelayTicks => delay * rate;

        // Late arrivals only lower an offset, so the greatest is the truest.
        private double BestOffset => samples[0].Offset;

        // The least that keeps the render time within what has been heard.
        private double NeededDelay => (cadence + SpareTicks) / rate + jitter;

        // How far past what has been heard movers are drawn: for as long as a lost packet takes to come again, and for
        // whatever the delay lacks.
        private double Lookahead => roundTrip + Math.Max(0, NeededDelay - delay);

        public void Sample(long tick, double arrivedAt)
        {
            double sinceLast = samples.Count > 0 ? Math.Max(0, arrivedAt - samples.Last.At) : 0;
            double sample = tick / rate - arrivedAt;
            while (samples.Count > 0 && arrivedAt - samples[0].At > Window) samples.RemoveFirst();
            while (samples.Count > 0 && samples.Last.Offset <= sample) samples.RemoveLast();
            if (samples.Count == MaxSamples) samples.RemoveLast();
            samples.Add((arrivedAt, sample));
            jitter = Math.Max(jitter * Math.Pow(0.5, sinceLast / JitterHalfLife), Math.Min(BestOffset - sample, Far));
        }

        /// <summary>Overrules all samples before it, since the server's ticks have fallen behind the time.</summary>
        public void SampleAfterHitch(long tick, double arrivedAt)
        {
            samples.Clear();
            Sample(tick, arrivedAt);
            offset = BestOffset;
            double time = tick / rate;
            if (serverTime > time + roundTrip + 2 / rate) serverTime = time;
            renderTime = Math.Min(renderTime, time + Lookahead);
        }

        public void SetRoundTrip(TimeSpan measured) => roundTrip = Math.Min(measured.TotalSeconds, Far);

        /// <summary>For a reset, in which nothing is drawn that could show a sudden change of delay.</summary>
        public void StartView(int cadence)
        {
            this.cadence = cadence;
            (offset, delay) = (BestOffset, fixedDelay ?? NeededDelay);
        }

        public double ServerTick(double now) => (serverTime = Math.Max(serverTime, now + BestOffset)) * rate;

        /// <param name="now">The time.</param>
        /// <param name="heard">The last tick that the server has spoken of, if anything is moving.</param>
        public double RenderTick(double now, long? heard)
        {
            double elapsed = Math.Max(0, now - readAt);
            if (Math.Abs(BestOffset - offset) > Far) offset = BestOffset;
            double ahead = renderTime - (readAt + offset - delay);
            ahead = Math.Max(ahead * Math.Exp(-elapsed / Recovery), ahead - elapsed * (1 - SlowestPace));
            double most = elapsed * Slew;
            offset += Math.Clamp(BestOffset - offset, -most, most);
            delay = fixedDelay ?? delay + Math.Clamp(NeededDelay - delay, -most, most);
            readAt += elapsed;
            double limit = heard is long tick ? tick / rate + Lookahead : double.PositiveInfinity;
            renderTime = Math.Max(renderTime, Math.Min(readAt + offset - delay + ahead, limit));
            return Math.Max(0, renderTime * rate);
        }
    }
}
