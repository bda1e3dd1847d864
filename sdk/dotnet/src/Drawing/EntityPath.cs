using System;

namespace Kenning.Client
{
    /// <summary>One entity's histories and gaps, from its enter until no store holds it. Then it is reused.</summary>
    internal sealed class EntityPath
    {
        public readonly MotionHistory Motion = new MotionHistory();
        public Gap Gap;

        /// <summary>Once it has left, the last tick up to which it may have gone on moving.</summary>
        public double End;

        /// <summary>How many resets it has been carried over that the timeline has yet to reach.</summary>
        public int Carried;

        /// <summary>For each smooth field, in catalog order. Any more are left over from an earlier entity.</summary>
        public FieldPath[] Fields = Array.Empty<FieldPath>();

        /// <summary>Where the history puts it, if nothing is drawn past <paramref name="limit"/>.</summary>
        public Components At(double tick, double limit) => Motion.At(Math.Min(tick, Math.Min(limit, End)));

        /// <summary>Starts the motion's history afresh, with no gap.</summary>
        public void Restart(in Motion motion, long tick)
        {
            Motion.Clear();
            Motion.Add(motion, false, motion.StartTick, tick, 0);
            Gap = default;
        }

        public void DropGaps()
        {
            Gap = default;
            for (int place = 0; place < Fields.Length; place++) Fields[place].Gap = default;
        }
    }

    internal struct FieldPath
    {
        public FieldHistory History;
        public Gap Gap;
    }

    /// <summary>What was drawn at some tick, less what the history now says of that tick. It fades from then.</summary>
    internal struct Gap
    {
        private Components by;
        private double from;
        private double ticks;

        public readonly Components AddedTo(in Components value, Blend blend, double tick) =>
            tick >= from && tick < from + ticks ? blend.Offset(value, by, 1 - (tick - from) / ticks) : value;

        /// <summary>Keeps what is drawn at a tick as it is, though the history of that tick has changed.</summary>
        public void Absorb(Blend blend, in Components before, in Components after, double tick, double fadeTicks)
        {
            by = blend.Difference(after, AddedTo(before, blend, tick));
            (from, ticks) = (tick, Math.Max(fadeTicks, from + ticks - tick));
        }
    }
}
