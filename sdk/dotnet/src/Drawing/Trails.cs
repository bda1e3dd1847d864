using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>Where an entity was drawn until its parent changed, and the way from there to its new path.</summary>
    internal sealed class Trail
    {
        public uint Id;
        public uint Number;

        /// <summary>That of the frame with the parent record.</summary>
        public long Tick;

        /// <summary>One for each whole tick from First to Last. Null if the entity jumps.</summary>
        public Pose[]? Poses;
        public long First, Last;
        public double Arrival;
        public Pose End;
        public bool IsTeleport;

        public bool HasPoses => Poses != null;

        public Pose At(double tick)
        {
            if (tick >= Arrival) return End;
            if (!(tick > First)) return Poses![0];
            int index = (int)(Math.Min(tick, Last) - First);
            ref Pose before = ref Poses![index];
            if (tick < Last) return before.Towards(Poses[index + 1], tick - First - index);
            return IsTeleport ? before : before.Towards(End, (tick - Last) / (Arrival - Last));
        }
    }

    /// <summary>One session's trails. The newest store keeps them, and a timeline's shares them.</summary>
    internal sealed class Trails
    {
        // The seconds that an entity takes to reach its new path, when its old one has been drawn past the change.
        private const double Crossing = 0.1;

        // Past either, an entity jumps. The first comes to 64 MiB.
        private const int MaxPoses = 1 << 20;
        private const int MaxTrails = 1 << 20;

        private readonly Map<long, Trail> byNumber = new Map<long, Trail>(SeededComparer.Instance);

        // Oldest first, with those that have been replaced.
        private readonly Ring<Trail> all = new Ring<Trail>();
        private readonly Stack<Trail> spare = new Stack<Trail>();
        private readonly Stack<Pose[]> sparePoses = new Stack<Pose[]>();
        private readonly Paths paths;
        private readonly double rate;
        private readonly int ticks;
        private int posesMade;

        // How many of the newest are from the frame that is being applied.
        private int unfinished;

        public Trails(Paths paths, double rate, double keptTicks) =>
            (this.paths, this.rate, ticks) = (paths, rate, (int)Math.Ceiling(keptTicks));

        /// <summary>The tick of the last frame that every store has applied.</summary>
        public long Applied { get; set; }

        public Trail? Of(uint number) =>
            all.Count > 0 && byNumber.Items.TryGetValue(number, out Trail? trail) ? trail : null;

        /// <summary>For an entity whose parent record is about to be applied.</summary>
        public void Keep(Store store, EntityRef entity, bool isTeleport, bool canBeDrawn)
        {
            uint number = entity.Table.NumberOf(entity.Row);
            // A second from one frame would have the same poses.
            if (Of(number) is Trail made && made.Tick == store.StreamTick)
            {
                made.IsTeleport = isTeleport;
                return;
            }

            if (all.Count == MaxTrails)
            {
                byNumber.Items.Remove(number);
                return;
            }

            Trail trail = spare.Count > 0 ? spare.Pop() : new Trail();
            (trail.Id, trail.Number, trail.Tick, trail.IsTeleport) = (entity.Id, number, store.StreamTick, isTeleport);
            trail.Last = (long)Math.Max(store.Covered, Math.Ceiling(paths.Reached));
            trail.First = Math.Max(0, trail.Last - ticks);
            trail.Arrival = trail.Last < trail.Tick ? trail.Tick : trail.Last + Crossing * rate;
            trail.Poses = canBeDrawn ? TakePoses() : null;
            if (trail.Poses != null)
            {
                double lastDrawn = paths.LastDrawn;
                for (long tick = trail.First; tick <= trail.Last; tick++)
                {
                    trail.End = trail.Poses[tick - trail.First] = entity.Table.DrawnPose(entity.Row, tick);
                }

                paths.LastDrawn = lastDrawn;
            }

            byNumber.Put(number, trail);
            all.Add(trail);
            unfinished++;
        }

        /// <summary>Gives the frame's trails their ends, and drops those that can no longer be drawn.</summary>
        public void EndFrame(Store store)
        {
            if (all.Count == 0) return;
            double lastDrawn = paths.LastDrawn;
            for (; unfinished > 0; unfinished--)
            {
                Trail trail = all[all.Count - unfinished];
                bool isHeld = store.TryFind(trail.Id, out EntityRef entity)
                    && entity.Table.IsPositioned && entity.Table.NumberOf(entity.Row) == trail.Number;
                if (isHeld && trail.HasPoses) trail.End = entity.Table.DrawnOnPath(entity.Row, trail.Arrival);
            }

            paths.LastDrawn = lastDrawn;
            while (all.Count > 0 && all[0].Tick <= Applied && all[0].Arrival <= paths.Oldest(store.StreamTick))
            {
                if (Of(all[0].Number) == all[0]) byNumber.Items.Remove(all[0].Number);
                if (all[0].Poses is Pose[] poses) sparePoses.Push(poses);
                spare.Push(all.RemoveFirst());
            }
        }

        private Pose[]? TakePoses()
        {
            if (sparePoses.Count > 0) return sparePoses.Pop();
            if (posesMade + ticks >= MaxPoses) return null;
            posesMade += ticks + 1;
            return new Pose[ticks + 1];
        }
    }
}
