using System;

namespace Kenning.Client
{
    /// <summary>The recent past of a mover. What it says of a tick follows from the frames alone.</summary>
    internal sealed class MotionHistory
    {
        private readonly Ring<Leg> legs = new Ring<Leg>();

        /// <summary>True unless the entity is a mover.</summary>
        public bool IsEmpty => legs.Count == 0;

        /// <summary>The tick of the frame that brought the newest leg.</summary>
        public long ToldAt { get; private set; }

        public void Clear() => legs.Clear();

        /// <summary>Adds a leg, and forgets what only ticks before <paramref name="oldest"/> need.</summary>
        public void Add(in Motion motion, bool isTeleport, long since, long tick, double oldest)
        {
            while (legs.Count > 1 && legs[1].Arrival <= oldest) legs.RemoveFirst();
            // A motion that began before it was news is joined over the frame's ticks, so as not to jump.
            long joined = motion.StartTick > since || isTeleport || IsEmpty ? motion.StartTick : tick;
            legs.Add(new Leg(motion, since, Math.Max(since, joined), isTeleport));
            ToldAt = tick;
        }

        /// <summary>In steps.</summary>
        public Components At(double tick)
        {
            int index = legs.Count - 1;
            while (index > 0 && legs[index].Since > tick) index--;
            ref Leg leg = ref legs[index];
            double arrival = leg.Arrival;
            if (index == 0 || tick >= arrival) return new Components(leg.Motion.At(Math.Max(tick, arrival)));
            var from = new Components(legs[index - 1].Motion.At(leg.Since));
            if (leg.IsTeleport) return from;
            var to = new Components(leg.Motion.At(arrival));
            return Blend.Line.Between(from, to, (tick - leg.Since) / (arrival - leg.Since));
        }

        /// <summary>A motion, and the way onto it from where the leg before was at <c>Since</c>.</summary>
        private readonly struct Leg
        {
            public readonly Motion Motion;
            public readonly long Since;
            public readonly long Arrival;
            public readonly bool IsTeleport;

            public Leg(in Motion motion, long since, long arrival, bool isTeleport) =>
                (Motion, Since, Arrival, IsTeleport) = (motion, since, arrival, isTeleport);
        }
    }

    /// <summary>The same, for a smooth field.</summary>
    internal sealed class FieldHistory
    {
        private readonly Ring<Swing> swings = new Ring<Swing>();

        public Blend Blend { get; private set; }

        /// <summary>The tick of the frame that brought the newest value.</summary>
        public long ToldAt { get; private set; }

        public void Restart(Blend blend, in Components value, long tick)
        {
            (Blend, ToldAt) = (blend, tick);
            swings.Clear();
            swings.Add(new Swing(value, value, tick, tick, false));
        }

        /// <summary>Adds a swing, and forgets what only ticks before <paramref name="oldest"/> need.</summary>
        public void Add(in Components to, bool isTeleport, long since, long arrival, long tick, double oldest)
        {
            Components from = At(since);
            while (swings.Count > 1 && swings[1].Since <= oldest) swings.RemoveFirst();
            swings.Add(new Swing(from, Blend.Aligned(from, to), since, arrival, isTeleport));
            ToldAt = tick;
        }

        public Components At(double tick)
        {
            int index = swings.Count - 1;
            while (index > 0 && swings[index].Since > tick) index--;
            ref Swing swing = ref swings[index];
            if (tick >= swing.Arrival) return swing.To;
            return tick > swing.Since && !swing.IsTeleport
                ? Blend.Between(swing.From, swing.To, (tick - swing.Since) / (swing.Arrival - swing.Since))
                : swing.From;
        }

        /// <summary>The way from one value to another, between two ticks.</summary>
        private readonly struct Swing
        {
            public readonly Components From, To;
            public readonly long Since, Arrival;
            public readonly bool IsTeleport;

            public Swing(in Components from, in Components to, long since, long arrival, bool isTeleport) =>
                (From, To, Since, Arrival, IsTeleport) = (from, to, since, arrival, isTeleport);
        }
    }
}
