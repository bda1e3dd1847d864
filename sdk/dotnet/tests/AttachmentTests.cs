using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>What the golden streams leave out.</summary>
    internal static class AttachmentTests
    {
        // An offset of 0, in a realm whose quantum is 1.
        private const int Middle = 32_768;

        // A static crate, a positionless note, and a boat that its smooth heading turns.
        private static readonly byte[] Harbour = Join(
            Tagged(1, 10, 5, 5, 8),
            Tagged(3, "crate", 1, 0, 0),
            Tagged(3, "note", 0, 0, 0),
            Tagged(3, "boat", 2, 0, 1, "heading", 128, Tagged(16, 8), 1, 0),
            Tagged(13, "player"));

        public static void ADrawnOffsetIsWhereTheParentSeesItsChildThroughout()
        {
            ClientCore client = Open(
                new ClientOptions(), Harbour, Tagged(Enters, Boat(1, 100, speed: 2, heading: 64), Crate(2, 90, 0)));
            (Table boats, Table crates) = (client.Store.Table("boat"), client.Store.Table("crate"));
            Check.That(crates.Parent(0) == null && crates.Offset(0, 101) == null && crates.DrawnOffset(0, 101) == null);
            client.Take(Frame(Tagged(Parents, Moving(2, parent: 1, Middle + 5))));
            Check.That(crates.Moved(0) && crates.Parent(0)?.Table == boats);
            foreach ((double tick, double x, double y) in new[] { (101, 90, 0), (101.5, 96, 2.5), (103, 104, 5) })
            {
                Vec3 placed = boats.DrawnPose(0, tick).Place(crates.DrawnOffset(0, tick)!.Value);
                Vec3 drawn = crates.DrawnPosition(0, tick);
                Check.Near(0, Math.Abs(drawn.X - x) + Math.Abs(drawn.Y - y));
                Check.Near(0, Math.Abs(placed.X - x) + Math.Abs(placed.Y - y));
            }
        }

        public static void APassengersPredictionIsDrawnFromItsParent()
        {
            ClientCore client = Open(new ClientOptions(), Harbour, Tagged(Enters, Boat(1, 100, speed: 2, heading: 64)));
            var hero = new Prediction<Vec3>(owned => owned.Offset ?? owned.Position, (at, _) => at, at => at);
            Vec3? DrawnWith(params object[] place)
            {
                client.Take(Frame(Tagged(Owner, 0, 1, 9, 0, 0, Join(place))));
                hero.Update(client, 0);
                return hero.DrawnInRealm(client.Store, 102);
            }

            Check.Equal(new Vec3(7, 8, 0), DrawnWith(2, 7f, 8f));
            Vec3 aboard = DrawnWith(6, 7f, 8f, 1, 2, 3f, 0f)!.Value;
            Check.Near(0, Math.Abs(aboard.X - 102) + Math.Abs(aboard.Y - 3));
            Check.That(DrawnWith(6, 7f, 8f, 5, 2, 3f, 0f) == null && hero.Parent == 5);
        }

        public static void OnlyAPositionedEntityHasAPose()
        {
            Table notes = Open(new ClientOptions(), Harbour, Tagged(Enters, 1, 1)).Store.Table("note");
            Check.That(notes.Parent(0) == null && notes.DrawnOffset(0, 101) == null);
            Check.Throws<InvalidOperationException>("note has no position", () => notes.DrawnPose(0, 101));
            Check.Throws<InvalidOperationException>("note has no position", () => notes.Pose(0, 101));
            Check.Throws<ArgumentOutOfRangeException>("1 rows", () => notes.Parent(1));
        }

        public static void AFrameIsRefusedExactlyWhenItLeavesNoForest()
        {
            const int Ids = 12;
            int refused = 0, deepest = 0;
            for (int seed = 0; seed < 300; seed++)
            {
                var (random, parents) = (new Random(seed), new Dictionary<int, int?>());
                int Depth(int id, int far) => far > 8 || !parents.TryGetValue(id, out int? parent) ? 99
                    : parent is int next ? Depth(next, far + 1) : far;
                ClientCore client = Open(new ClientOptions(), Harbour);
                for (int frame = 0; frame < 60 && client.HasSession; frame++)
                {
                    var (blocks, entered) = (new List<byte[]>(), new HashSet<int>());
                    var before = new Dictionary<int, int?>(parents);
                    for (int edits = frame == 0 ? 3 * Ids : random.Next(1, 4); edits > 0; edits--)
                    {
                        int id = frame == 0 ? edits % Ids : random.Next(Ids);
                        bool isWild = frame > 0 && random.Next(20) == 0;
                        if (isWild && random.Next(2) == 0 && parents.Remove(id)) blocks.Add(Tagged(Leaves, id));
                        if (!parents.ContainsKey(id) && (!isWild || random.Next(2) == 0))
                        {
                            blocks.Add(Tagged(Enters, Crate(id, 0, 0)));
                            parents[id] = null;
                            entered.Add(id);
                        }
                        else if (parents.ContainsKey(id))
                        {
                            int parent = Math.Max(-1, isWild ? random.Next(Ids) : id - random.Next(1, 3));
                            parents[id] = parent < 0 ? null : parent;
                            byte[] record = entered.Contains(id) ? Join(id, parent + 1) : Moving(id, parent);
                            blocks.Add(Tagged(Parents, record));
                        }
                    }

                    client.Receive(Frame(blocks), 0);
                    int depth = parents.Keys.Max(id => Depth(id, 0));
                    Check.Equal((seed, frame, depth <= 8), (seed, frame, client.HasSession));
                    if (depth > 8) refused++;
                    else
                    {
                        deepest = Math.Max(deepest, depth);
                        CheckFamily(client.Store, parents, id => entered.Contains(id) ? null : before[id]);
                    }
                }
            }

            Check.That(refused > 100 && deepest == 8, $"{refused} were refused, and the deepest was {deepest}");
        }

        // Past their limit, trails have no poses.
        public static void ACrowdThatBoardsAtOnceIsDrawnAboard()
        {
            const int Crowd = 70_000;
            ClientCore client = Open(new ClientOptions(), Harbour, Tagged(Enters, Boat(0, 100, 0, 0)));
            byte[][] Frames(int block, Func<int, byte[]> record) => Enumerable.Range(0, Crowd / 10_000)
                .Select(part => Frame(Tagged(block, Enumerable.Range(1 + part * 10_000, 10_000).Select(record))))
                .ToArray();
            foreach (byte[] frame in Frames(Enters, id => Crate(id, 7, 0))) client.Take(frame);
            foreach (byte[] frame in Frames(Parents, id => Moving(id, parent: 0, Middle))) client.Take(frame);
            Table crates = client.Store.Table("crate");
            Check.Equal((7.0, 100.0), (crates.DrawnPosition(0, 105).X, crates.DrawnPosition(Crowd - 1, 105).X));
            Check.Equal(100.0, crates.DrawnPosition(0, client.Store.Tick).X);
        }

        // In each frame the boats turn, a crate changes boats, and a boat comes aboard as another leaves.
        public static void MovingParentsAndChildrenAllocateNothing()
        {
            const int All = AllocationTests.Warmup + AllocationTests.Measured;
            ClientCore client = Open(
                new ClientOptions { Timeline = true, RenderDelay = 7 },
                Harbour,
                Tagged(Enters, Boat(0, 100, 1, 0), Boat(1, Middle, 1, 0), Crate(2, 0, 0), Boat(10, Middle, 1, 0)),
                Tagged(Parents, 1, 1, 10, 2));
            byte[][] frames = Enumerable.Range(0, All).Select(index => Frame(
                Tagged(Updates, 1, new[] { 0, 1 }.Select(id => Join(
                    Bits(Turn(id, 100 + index, Middle, 256, index % 3).Append((1, 1)).ToArray()), index % 256))),
                Tagged(Enters, Boat(11 + index, Middle, 1, 0)),
                Tagged(Parents, Moving(2, index % 2), Var(11 + index), 2),
                Tagged(Leaves, Var(10 + index)))).ToArray();
            int children = 0;
            int allocating = AllocationTests.Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                double now = index / 10.0;
                client.Receive(frames[index], now);
                client.PollTimeline(now);
                client.TakeOutgoing(now);
                double tick = client.RenderTick(now);
                foreach (Table table in client.Timeline.Store.Tables)
                {
                    for (int row = 0; row < table.Count; row++)
                    {
                        table.DrawnPose(row, tick).Place(table.Velocity(row));
                        if (table.DrawnOffset(row, tick) != null) children++;
                    }
                }
            });
            Check.Equal((0, 101 + All), (allocating, client.Store.Tick));
            Check.That(children > 3 * (All - 20), $"only {children} children were drawn");
        }

        private static void CheckFamily(Store store, Dictionary<int, int?> parents, Func<int, int?> parentBefore)
        {
            Table crates = store.Table("crate");
            int[] ids = parents.Keys.OrderBy(id => id).ToArray();
            Check.Same(
                ids.Where(id => parents[id] != parentBefore(id)),
                store.Reparented.ToArray().Select(id => (int)id).OrderBy(id => id));
            foreach (int id in ids)
            {
                (int row, var children) = (crates.RowOf((uint)id), new List<int>());
                foreach (EntityRef child in crates.Children(row)) children.Add((int)child.Id);
                Check.Same(ids.Where(child => parents[child] == id), children.OrderBy(child => child));
                Check.Equal(parents[id], (int?)crates.Parent(row)?.Id);
                Check.Equal(parents[id] != parentBefore(id), crates.ParentChanged(row));
            }
        }

        private static byte[] Crate(int id, int x, int y) => Join(Var(id), 0, (ushort)x, (ushort)y);

        private static byte[] Boat(int id, int x, int speed, int heading) =>
            Join(Var(id), 2, Bits(Segment(x, 0, speed * 256, 0)), heading);

        /// <summary>The parent record of a crate that was held.</summary>
        private static byte[] Moving(int id, int parent, int x = Middle) =>
            Join(Var(id), Var(parent + 1), 0, (ushort)x, (ushort)Middle);
    }
}
