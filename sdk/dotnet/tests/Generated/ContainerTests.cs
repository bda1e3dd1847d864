using System;
using System.Collections.Generic;
using System.Linq;
using Awkward;
using static Kenning.Client.Tests.Server;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>Structs, optionals, arrays and maps, with generated code and without.</summary>
    internal static class ContainerTests
    {
        public static void EachIsReadInItsOwnType()
        {
            ClientCore client = WithVoyager();
            var voyagers = new VoyagerTable(client.Store);
            ReadOnlySpan<VoyagerBag> bag = voyagers.Bag[0].Span;
            Check.Equal((2, 7, "rope", null), (bag.Length, (int)bag[0].Item, bag[0].Label, bag[1].Label));
            Check.Equal(-1, voyagers.Counts[0][ulong.MaxValue]);
            Check.Equal(9, voyagers.Gear[0][VoyagerGearKey.Hand].Span[0]);
            Check.Equal(5, voyagers.Grid[0].Span[1].Span[0]);
            Check.Equal((2.0, VoyagerHomeKind.Hall), (voyagers.Home[0].At.Y, voyagers.Home[0].Kind));
            Check.Same(new[] { VoyagerMarks.Yes, VoyagerMarks.No }, voyagers.Marks[0].ToArray());
            Check.Same(new ushort[] { 1, 2, 3 }, voyagers.Slots[0].ToArray());
            Check.That(voyagers.Pet[0] == null && voyagers.HasPet(0));
            Check.That(voyagers.Plan(0) == null && !voyagers.HasPlan(0));

            client.Take(Frame(Tagged(Team, 5, 1, 1, 2, 3f, 4f)));
            Check.Equal((4.0, 1), (voyagers.Plan(0)!.Value.Span[0].Y, voyagers.PlanChanges(0).Count));
            client.Take(Frame(Tagged(Team, 5, 1, 0)));
            Check.That(voyagers.Plan(0) == null && voyagers.HasPlan(0) && voyagers.PlanChanged(0));
        }

        public static void AnyIsReadAsAFieldValue()
        {
            Table table = WithVoyager().Store.Table("voyager");
            FieldValue bag = table.Value(0, "bag"), gear = table.Value(0, "gear");
            Check.Equal(("rope", false), (bag[0]["label"].As<string>(), bag[1]["label"].HasValue));
            Check.Equal("[{count: 1, item: 7, label: rope}, {count: 2, item: 8, label: none}]", bag.ToString());
            Check.Equal((9, 9), (gear["hand"][0].As<ushort>(), gear[1][0].As<ushort>()));
            Check.That(!gear.TryGet("head", out _) && !gear.TryGet("tail", out _) && !bag.TryGet(-1, out _));
            Check.Equal("hall", table.Value(0, "home")["kind"].As<string>());
            Check.Equal("{18446744073709551615: -1}", table.Value(0, "counts").ToString());
            Check.Equal(3, table.Column<ReadOnlyMemory<ushort>>("slots")[0].Span[2]);

            Check.Throws<KeyNotFoundException>("no item 2", () => _ = bag[2]);
            Check.Throws<ArgumentException>("u16 cannot be read as System.Int32", () => bag[0]["item"].As<int>());
            Check.Throws<InvalidOperationException>("is none", () => table.Value(0, "pet").As<Reference>());
            Check.Throws<ArgumentException>("Use Table.Value", () => table.Column<FieldValue>("bag"));
            Check.Throws<ArgumentException>("its audience is Team", () => table.Value(0, "plan"));
        }

        public static void AnEnumColumnHasItsNames()
        {
            ClientCore client = Opened(Tagged(Enters, Ship(1), Ship(2)));
            Table ships = client.Store.Table("ship");
            Check.Same(new[] { "hostile", "hostile" }, ships.Column<string>("stance").ToArray());
            client.Take(Frame(Tagged(Updates, 1, ShipUpdate(2, 0b10, 0)), Tagged(Leaves, 1), Tagged(Enters, Ship(3))));
            Check.Same(new[] { "calm", "hostile" }, ships.Column<string>("stance").ToArray());
            Check.That(ships.TryGet(0, "stance", out string? name) && name == "calm");
        }

        public static void OwnerFieldsAndEventsHaveThemToo()
        {
            ClientCore client = WithVoyager();
            int voyager = client.Store.Catalog!.Archetype("voyager").Index;
            client.Take(Frame(Tagged(Owner, 0, 1, 6, voyager, 0, 0, 1, 4, "gold", 1, 0, 0, 0, "ore", 2, 0, 0, 0)));
            OwnedVoyager owned = OwnedVoyager.From(client.Store.Owned[0])!.Value;
            client.Take(Frame(
                Tagged(Owner, 0, 1, 6, voyager, 0, 0, 1, 3, "gold", 0),
                Tagged(Event, client.Store.Catalog.Event("voyage").Index, 2, "a", 0, "b", 1, Sized(9), 1, 1f, 2f)));
            Check.Same(new[] { KeyValuePair.Create("ore", 2u) }, owned.Purse);
            var changed = new List<string>();
            foreach (string key in owned.PurseChanges) changed.Add(key);
            Check.Same(new[] { "gold" }, changed);

            VoyageEvent voyage = VoyageEvent.From(client.Store.Events[0])!.Value;
            Check.That(voyage.Cargo["a"] == null && voyage.Cargo["b"]!.Value.Span[0] == 9 && voyage.To?.Y == 2);
        }

        // The typed copies take only what each change names, so they could drift from the server's values.
        public static void CopiesKeepUpWithRandomChangesAndChurn()
        {
            ClientCore client = WithVoyager();
            var (voyagers, random) = (new VoyagerTable(client.Store), new Random(1));
            client.Take(Frame(Tagged(Enters, Voyager(client, 6), Voyager(client, 7))));
            for (int frame = 0; frame < 2000; frame++)
            {
                int id = random.Next(5, 8), row = voyagers.Table.RowOf((uint)id);
                int held = voyagers.Bag[row].Length, length = random.Next(Math.Min(held + 2, 9));
                int index = length > held ? held : random.Next(length), count = random.Next(200);
                byte[] item = length > held ? Join(0b111, count, (ushort)frame, 0) : Join(0b101, count, 1, $"{frame}");
                byte[] bag = length == 0 ? Join(0) : Join(2 * length + 1, 1, index, item);
                byte[] gear = random.Next(4) switch
                {
                    0 => Join(3, random.Next(2), 0),
                    1 => Join(2, random.Next(2), 1, (ushort)frame),
                    _ => Join(3, random.Next(2), 1, 4, (ushort)count, (ushort)frame),
                };
                int churned = random.Next(5, 30);
                client.Take(Frame(
                    Tagged(Updates, 1, Change(client, "voyager", id, "bag", bag)),
                    Tagged(Updates, 1, Change(client, "voyager", id, "gear", gear)),
                    churned < 8 ? Join(Tagged(Leaves, churned), Tagged(Enters, Voyager(client, churned))) : Join()));
                for (row = 0; row < 3; row++)
                {
                    IEnumerable<string> items = voyagers.Bag[row].ToArray()
                        .Select(it => $"{{count: {it.Count}, item: {it.Item}, label: {it.Label ?? "none"}}}");
                    Check.Equal(voyagers.Table.Value(row, "bag").ToString(), $"[{string.Join(", ", items)}]");
                    FieldValue exact = voyagers.Table.Value(row, "gear");
                    Check.Equal(exact.Count, voyagers.Gear[row].Count);
                    foreach ((VoyagerGearKey key, ReadOnlyMemory<ushort> worn) in voyagers.Gear[row])
                    {
                        Check.Same(exact[(int)key].As<ReadOnlyMemory<ushort>>().ToArray(), worn.ToArray());
                    }
                }
            }
        }

        public static void EachIsSentWithGeneratedCodeAndWithout()
        {
            ClientCore client = WithVoyager();
            byte[] bagAndGear = Join(1, 2, (ushort)7, 1, "rope", 1, 1, 1, (ushort)9);
            byte[] slots = Join((ushort)1, (ushort)2, (ushort)3);
            CommandBuilder typed = new StowCommand(client.Store).With(
                bag: new[] { new StowBag { Count = 2, Item = 7, Label = "rope" } },
                gear: new Dictionary<StowGearKey, ReadOnlyMemory<ushort>> { [StowGearKey.Hand] = new ushort[] { 9 } },
                haste: 5, note: "now", slots: new ushort[] { 1, 2, 3 });
            Check.Equal(Hex(bagAndGear, 5, 1, "now", slots), client.ValuesOf(typed));

            var stow = new CommandBuilder(client.Store.Catalog!.Command("stow"));
            Check.Throws<ArgumentException>("stow.slots has 2 elements of 3", () => stow.Field("slots").List(2));
            stow.List(3).Int(1).Int(2);
            Check.Throws<ArgumentException>("stow.slots lacks a value", () => stow.Field("bag"));
            stow.Int(3).Field("bag").List(1).Struct().Int(2).Int(7);
            Check.Throws<ArgumentException>("stow.bag has 256 bytes", () => stow.String(new string('x', 256)));
            stow.String("rope");
            Check.Throws<ArgumentException>("stow.gear lacks a value", () => client.TrySend(stow, 0, out _));
            Check.Throws<ArgumentException>("stow.gear is none", () => stow.None());
            stow.Map(1).Enum("hand").List(1).Int(9);
            Check.Throws<ArgumentException>("stow.bag has a value", () => stow.Field("bag").List(0));
            Check.Equal(Hex(bagAndGear, 3, 0, slots), client.ValuesOf(stow));
        }

        public static void ChangingReadingAndSendingThemAllocatesNothing()
        {
            ClientCore client = WithVoyager();
            var stow = new StowCommand(client.Store);
            var (bag, slots) = (new[] { new StowBag { Label = "rope" } }, new ushort[3]);
            var gear = new Dictionary<StowGearKey, ReadOnlyMemory<ushort>> { [StowGearKey.Hand] = slots };
            const int All = AllocationTests.Warmup + AllocationTests.Measured;
            byte[][] frames = Enumerable.Range(0, All).Select(index => Frame(
                Tagged(
                    Updates, 1,
                    Change(client, "voyager", 5, "bag", 5, 1, 1, 0b001, 1),
                    Change(client, "voyager", 5, "counts", 5, (ulong)index, 0, (ulong)index + 1, 1, 1),
                    Change(client, "voyager", 5, "gear", 3, 1, 1, 3, 1, 0, (ushort)1),
                    Change(client, "voyager", 5, "pet", index % 2 == 0 ? Join(0) : Join(1, 6))),
                Tagged(Owner, Var(index), 0))).ToArray();
            int sum = 0;
            int allocating = AllocationTests.Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                client.Take(frames[index]);
                var voyagers = new VoyagerTable(client.Store);
                foreach (ItemKey slot in voyagers.BagChanges(0)) sum += voyagers.Bag[0].Span[(int)slot.Number].Count;
                foreach (VoyagerGearKey key in voyagers.GearChanges(0)) sum += voyagers.Gear[0][key].Span[0];
                sum += voyagers.Table.Value(0, "counts")[index + 1].As<sbyte>();
                client.TrySend(stow.With(bag, gear, 1, null, slots), 0, out _);
                client.TakeOutgoing(0);
            });
            Check.Equal((0, 3 * All), (allocating, sum));
        }

        private static ClientCore WithVoyager()
        {
            ClientCore client = Meet(Schema.Options(), Schema.Options());
            client.Take(Frame(Tagged(Enters, Voyager(client, 5))));
            return client;
        }

        // Its bag, counts, gear, grid, home, marks, pet, side, slots and yaw.
        private static byte[] Voyager(ClientCore client, int id) => Enter(
            client, "voyager", id, Join(2, 1, (ushort)7, 1, "rope", 2, (ushort)8, 0), Join(1, ulong.MaxValue, 255),
            Join(1, 1, 1, (ushort)9), Join(2, 0, 1, 5), Join(1f, 2f, 1), Join(1, 0), 0, new byte[4],
            Join((ushort)1, (ushort)2, (ushort)3), 0);
    }
}
