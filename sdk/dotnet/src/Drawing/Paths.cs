using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>What an update record says besides its values.</summary>
    internal readonly struct Update
    {
        public readonly long Tick;

        /// <summary>The record covers the ticks after this one.</summary>
        public readonly long Covered;

        /// <summary>The tick at which the entity jumps, if it does.</summary>
        public readonly long? Teleport;

        public Update(long tick, long covered, long? teleport = null) =>
            (Tick, Covered, Teleport) = (tick, covered, teleport);
    }

    /// <summary>
    /// Where one session's movers and smooth fields are drawn. The newest store records them, and a timeline's store
    /// draws from the same ones.
    /// </summary>
    internal sealed class Paths
    {
        // In seconds: how long a mover goes on past what was heard, and how long a gap takes to fade.
        private const double Extrapolation = 0.4;
        private const double ShortestFade = 0.1;
        private const double LongestFade = 0.5;

        // History is kept for a second or the render delay, and for this many ticks more, which covers any cadence.
        private const double SpareTicks = 5;

        // And for up to this many seconds more, while the render time is catching up after a silence.
        private const double CatchingUp = 3;

        // In a silence, even a mover that stands at both ends may have gone this many steps a second.
        private const double UnseenPace = 200;

        private readonly Growable<EntityPath> all = new Growable<EntityPath>();
        private readonly Stack<EntityPath> free = new Stack<EntityPath>();
        private readonly double rate;
        private readonly double keptTicks;
        private long heardBefore;

        // What LastDrawn was when the last message came.
        private double drawn;

        public Paths(int rate, double? fixedDelayTicks)
        {
            (this.rate, keptTicks) = (rate, Math.Max(rate, fixedDelayTicks ?? 0) + SpareTicks);
            Trails = new Trails(this, rate, keptTicks);
        }

        public Trails Trails { get; }

        /// <summary>The last tick that a mover or a smooth field was drawn at.</summary>
        public double LastDrawn { get; set; }

        /// <summary>How far movers had been drawn when the last message came.</summary>
        public double Reached => Math.Min(drawn, Limit);

        /// <summary>The greatest tick of a frame, a datagram or a Heartbeat.</summary>
        public long Heard { get; private set; }

        /// <summary>Whether the frame that has just come is later than any cadence explains.</summary>
        public bool HasBeenSilent => Heard - heardBefore > rate + SpareTicks;

        private double Limit => Heard + Extrapolation * rate;

        /// <summary>Starts on a frame, a datagram or a Heartbeat.</summary>
        public void Hear(long tick)
        {
            if (LastDrawn < drawn)
            {
                foreach (EntityPath path in all.Span) path.DropGaps();
            }

            drawn = LastDrawn;
            (double oldLimit, double fadeTicks) = (Limit, FadeTicks(Heard));
            (heardBefore, Heard) = (Heard, Math.Max(Heard, tick));
            if (drawn <= oldLimit) return;
            foreach (EntityPath path in all.Span)
            {
                if (path.Motion.IsEmpty) continue;
                path.Gap.Absorb(Blend.Line, path.At(drawn, oldLimit), path.At(drawn, Limit), drawn, fadeTicks);
            }
        }

        /// <summary>A path with no gaps, whose smooth fields' histories the caller must restart.</summary>
        public EntityPath Open(Motion? motion, int smoothFields, long tick)
        {
            EntityPath path = free.Count > 0 ? free.Pop() : all.Extend() = new EntityPath();
            if (path.Fields.Length < smoothFields) Array.Resize(ref path.Fields, smoothFields);
            for (int place = 0; place < smoothFields; place++) path.Fields[place].History ??= new FieldHistory();
            if (motion is Motion first) path.Restart(first, tick);
            path.End = double.PositiveInfinity;
            path.DropGaps();
            return path;
        }

        /// <summary>
        /// Whether a mover could have come to a motion during a silence. If not it has teleported, or its id is
        /// another's.
        /// </summary>
        public bool CouldReach(EntityPath path, in Motion motion, long tick)
        {
            (Vec3 from, Vec3 to) = (path.Motion.At(heardBefore).Vec3, motion.At(tick));
            double oldPace = Distance(from, path.Motion.At(heardBefore + 1).Vec3);
            double pace = 2 * Math.Max(oldPace, Distance(to, motion.At(tick + 1))) + UnseenPace / rate;
            return Distance(from, to) <= pace * (tick - heardBefore);
        }

        /// <summary>The update that an enter comes to, if it takes over a path from before a reset.</summary>
        public Update AcrossSilence(long tick) => new Update(tick, heardBefore);

        public void Release(EntityPath path)
        {
            if (path.Carried > 0)
            {
                path.Carried--;
                return;
            }

            path.Motion.Clear();
            free.Push(path);
        }

        /// <summary>
        /// Stops a mover that left after tick <paramref name="covered"/>: not on a guess across a lost link, and not
        /// short of where it has been drawn.
        /// </summary>
        public void Stop(EntityPath path, long covered) =>
            path.End = Math.Max(drawn, Math.Min(covered, heardBefore) + 1);

        public void Turn(EntityPath path, in Motion motion, in Update update)
        {
            long since = Math.Max(update.Covered, path.Motion.ToldAt);
            bool wasDrawn = drawn > since;
            Components before = wasDrawn ? path.At(drawn, Limit) : default;
            path.Motion.Add(motion, update.Teleport != null, since, update.Tick, Oldest(update.Tick));
            if (drawn >= update.Teleport) path.Gap = default;
            else if (wasDrawn) path.Gap.Absorb(Blend.Line, before, path.At(drawn, Limit), drawn, FadeTicks(since));
        }

        public void Swing(ref FieldPath field, in Components to, int writtenEvery, in Update update)
        {
            FieldHistory history = field.History;
            long since = Math.Max(update.Covered, history.ToldAt);
            if (since == update.Tick) return;
            bool wasDrawn = drawn > since;
            Components before = wasDrawn ? history.At(drawn) : default;
            long arrival = update.Teleport ?? update.Tick + writtenEvery - 1;
            history.Add(to, update.Teleport != null, since, arrival, update.Tick, Oldest(update.Tick));
            if (drawn >= update.Teleport) field.Gap = default;
            else if (wasDrawn) field.Gap.Absorb(history.Blend, before, history.At(drawn), drawn, FadeTicks(since));
        }

        /// <summary>A mover's position, in steps.</summary>
        public Vec3 Draw(EntityPath path, double tick)
        {
            NoteDrawn(tick);
            return path.Gap.AddedTo(path.At(tick, Limit), Blend.Line, tick).Vec3;
        }

        public Components Draw(in FieldPath field, double tick)
        {
            NoteDrawn(tick);
            return field.Gap.AddedTo(field.History.At(tick), field.History.Blend, tick);
        }

        /// <summary>The earliest tick that may still be drawn, once this frame has come.</summary>
        public double Oldest(long tick)
        {
            double kept = tick - keptTicks;
            return drawn >= kept - CatchingUp * rate ? Math.Min(kept, drawn) : kept;
        }

        public void NoteDrawn(double tick)
        {
            // Threads that draw one tick then share the cache line, and do not fight over it.
            if (tick != LastDrawn && double.IsFinite(tick)) LastDrawn = tick;
        }

        private static double Distance(in Vec3 a, in Vec3 b)
        {
            (double x, double y, double z) = (a.X - b.X, a.Y - b.Y, a.Z - b.Z);
            return Math.Sqrt(x * x + y * y + z * z);
        }

        private double FadeTicks(long since) => Math.Clamp(drawn - since, ShortestFade * rate, LongestFade * rate);
    }
}
