using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class TeamTests
    {
        public static void RandomFramesMatchADictionaryAndTheListsRebuildIt()
        {
            for (int seed = 0; seed < 20; seed++)
            {
                var random = new Random(seed);
                ClientCore client = OpenedWithUnits(new ClientOptions());
                Table units = client.Store.Table("unit");
                var (truth, mirror) = (new SortedDictionary<uint, string>(), new SortedDictionary<uint, string>());
                string Read(uint id) => units.TryGet(units.RowOf(id), "route", out ReadOnlyMemory<byte> route)
                    ? Hex(route.ToArray())
                    : "absent";
                for (int frame = 0; frame < 100; frame++)
                {
                    client.Receive(
                        Frame(Enumerable.Range(0, random.Next(20)).Select(_ => RandomChange(random, truth))), 0);
                    foreach (uint id in units.Left) Check.That(mirror.Remove(id));
                    foreach (uint id in units.Entered) mirror.Add(id, Read(id));
                    foreach (uint id in units.Updated)
                    {
                        if (units.Changed(units.RowOf(id), 3)) mirror[id] = Read(id);
                    }

                    Check.Same(truth, mirror);
                    Check.Same(truth.Values, units.Ids.ToArray().OrderBy(id => id).Select(Read));
                }
            }
        }

        public static void ARowSaysWhichArrivedOrWereCleared()
        {
            ClientCore client = OpenedWithUnits(
                new ClientOptions(), Tagged(Enters, Unit(1), Unit(2)), Tagged(Team, 1, 3, 0, Sized()));
            Table units = client.Store.Table("unit");
            string Changed(int row) =>
                string.Join(" ", units.Archetype.Fields.Where(field => units.Changed(row, field.Index)));
            Check.Equal(("health ammo route", "health"), (Changed(0), Changed(1)));
            Check.Equal((true, false), (units.HasTeamFields(0), units.HasTeamFields(1)));

            client.Receive(Frame(Tagged(Team, 1, 1, 9)), 0);
            Check.Equal(("ammo", ""), (Changed(0), Changed(1)));

            client.Receive(Frame(Tagged(Team, 1, 0, 2, 0)), 0);
            Check.Equal(("ammo route", ""), (Changed(0), Changed(1)));
            Check.That(!units.HasTeamFields(0) && !units.TryGet(0, "ammo", out byte _));
        }

        public static void TheTimelineHasThemWhenTheirFrameIsDrawn()
        {
            ClientCore client = OpenedWithUnits(new ClientOptions { Timeline = true }, Tagged(Enters, Unit(1)));
            var seen = new List<(int? Ammo, bool Changed)>();
            client.Timeline.FrameApplied += store =>
            {
                Table units = store.Table("unit");
                seen.Add((units.TryGet(0, "ammo", out byte ammo) ? ammo : null, units.Changed(0, 1)));
            };
            client.Receive(Join(Frame(Tagged(Team, 1, 3, 0, Sized())), Frame(Tagged(Team, 1, 0))), 0);
            client.PollTimeline(5);
            Check.Same(new (int?, bool)[] { (null, false), (0, true), (null, true) }, seen);
        }

        public static void AWrongReadThrowsEvenWhileTheyAreAbsent()
        {
            Table units = OpenedWithUnits(new ClientOptions(), Tagged(Enters, Unit(1))).Store.Table("unit");
            Check.Throws<ArgumentException>("Table.TryGet", () => units.Column<byte>("ammo"));
            Check.Throws<ArgumentException>("Table.TryGet", () => units.DrawnFloat(0, "ammo", 0));
            Check.Throws<ArgumentException>("read as System.Byte", () => units.TryGet(0, "ammo", out int _));
            Check.Throws<ArgumentException>("audience is Owner", () => units.TryGet(0, "gold", out byte _));
            Check.Throws<ArgumentOutOfRangeException>("4 fields", () => units.TryGet(0, 4, out byte _));
            Check.Throws<ArgumentOutOfRangeException>("1 rows", () => units.TryGet(1, "ammo", out byte _));
            Check.Throws<ArgumentOutOfRangeException>("1 rows", () => units.HasTeamFields(1));
            Check.That(units.TryGet(0, "health", out byte health) && health == 100);
        }

        private static byte[] RandomChange(Random random, IDictionary<uint, string> routes)
        {
            int id = random.Next(16);
            if (routes.TryAdd((uint)id, "absent")) return Tagged(Enters, Unit(id));
            if (random.Next(4) == 0 && routes.Remove((uint)id)) return Tagged(Leaves, id);
            if (random.Next(4) == 0)
            {
                routes[(uint)id] = "absent";
                return Tagged(Team, id, 0);
            }

            var route = new byte[random.Next(9)];
            random.NextBytes(route);
            bool isFirst = routes[(uint)id] == "absent";
            routes[(uint)id] = Hex(route);
            return Tagged(Team, id, isFirst ? Join(3, 0) : Join(2), Sized(route));
        }
    }
}
