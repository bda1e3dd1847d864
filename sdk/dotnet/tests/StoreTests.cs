using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class StoreTests
    {
        public static void RandomFramesMatchADictionaryAndTheListsRebuildIt()
        {
            for (int seed = 0; seed < 20; seed++)
            {
                var random = new Random(seed);
                ClientCore client = Opened();
                Table ships = client.Store.Table("ship");
                var (truth, mirror) = (new SortedDictionary<uint, string>(), new SortedDictionary<uint, string>());
                string Read(uint id) => Hex(ships.Column<ReadOnlyMemory<byte>>("cargo")[ships.RowOf(id)].ToArray());
                for (int frame = 0; frame < 100; frame++)
                {
                    client.Receive(
                        Frame(Enumerable.Range(0, random.Next(20)).Select(_ => RandomChange(random, truth))), 0);
                    foreach (uint id in ships.Left) Check.That(mirror.Remove(id));
                    foreach (uint id in ships.Entered) mirror.Add(id, Read(id));
                    foreach (uint id in ships.Updated) mirror[id] = Read(id);
                    Check.Same(truth, mirror);
                    Check.Same(truth.Values, ships.Ids.ToArray().OrderBy(id => id).Select(Read));
                }
            }
        }

        public static void ARowSaysWhatTheLastFrameChanged()
        {
            ClientCore client = Opened(Tagged(Enters, Ship(1), Ship(2), Ship(3)));
            Table ships = client.Store.Table("ship");
            int[] Changed(int row) => Enumerable.Range(0, 7).Where(field => ships.Changed(row, field)).ToArray();
            Check.Same(new[] { 0, 1, 3, 4, 5 }, Changed(0));
            Check.That(ships.Moved(0) && client.Store.Aggregate.Changed);

            byte[] turn = Bits(Turn(2, 1000, 2000, 512, -128).Append((0, 1)).ToArray());
            client.Receive(Records(HullUpdate(1, 5), turn, ShipUpdate(1, 0b10, 0)), 0);
            const int Hull = 1, Stance = 3;
            Check.Same(new[] { Hull, Stance }, Changed(0));
            Check.Same(new int[0], Changed(1).Concat(Changed(2)));
            Check.Same(new[] { false, true, false }, Enumerable.Range(0, 3).Select(ships.Moved));
            Check.Equal(new Vec3(20, -5, 0), ships.Velocity(1));
            Check.That(!client.Store.Aggregate.Changed);

            client.Receive(Frame(Tagged(Tiles, 0, 256.0, 2, 0, 0, 1, 4)), 0);
            Check.That(Changed(0).Length == 0 && !ships.Moved(1) && client.Store.Aggregate.Changed);
        }

        public static void AWrongNameIndexOrTypeIsAnErrorThatNamesIt()
        {
            Store store = Opened(Tagged(Enters, Ship(1), 2, 0, 5UL)).Store;
            Table ships = store.Table("ship");
            Check.Throws<KeyNotFoundException>("It has: listing, ship", () => store.Table("boat"));
            Check.Throws<ArgumentException>("ship.hull is read as System.UInt16", () => ships.Column<int>("hull"));
            Check.Throws<ArgumentException>("ship.fuel is absent", () => ships.Column<float>("fuel"));
            Check.Throws<ArgumentException>("ship.secret is absent", () => ships.Column<byte>("secret"));
            Check.Throws<ArgumentOutOfRangeException>("7 fields", () => ships.Column<int>(-1));
            Check.Throws<ArgumentOutOfRangeException>("7 fields", () => ships.Changed(0, 64));
            Check.Throws<ArgumentOutOfRangeException>("1 rows", () => ships.Position(1, 0));
            Check.Throws<InvalidOperationException>(
                "listing has no position", () => store.Table("listing").Position(0, 0));
            Check.Throws<InvalidOperationException>("until a session", () => new ClientCore().Store.Table("ship"));
            Check.Throws<ArgumentException>(
                "another catalog", () => store.Groups.IsComplete(Sellers(Opened().Store), 1));
            Check.Equal(-1, ships.RowOf(2));
        }

        public static void EachOfSixtyFourOwnedEntitiesHasItsOwnState()
        {
            int[] serials = Enumerable.Range(1, 64).ToArray();
            ClientCore client = Opened(
                Tagged(Owner, 0, 64, serials.Select(serial => Join(serial, 1, 0, 2, 1f, 0f, 1, (float)serial))));
            OwnedEntity last = client.Store.Owned[63];

            // The first is given up and the rest change places, so a step goes by the new order.
            int[] kept = serials.Skip(1).OrderByDescending(serial => serial).ToArray();
            client.Receive(Frame(Tagged(Owner, 0, 63, kept.Select(serial => Join(serial, 1, 0, 2, 1f, 0f, 0)))), 0);
            client.Receive(Frame(Tagged(OwnerStep, 0, kept.Select(serial => Join(Zig(serial << 17), 0)))), 0);
            Check.Equal(last, client.Store.Owned[0]);
            Check.Same(
                kept.Select(serial => ((long)serial, (float)serial, 1 + serial / 64.0)),
                client.Store.Owned.ToArray().Select(owned =>
                    (owned.Reference.Serial, owned.Get<float>("fuel"), owned.Position!.Value.X)));
        }

        public static void TablesOutliveASessionWhoseSuccessorHasTheSameCatalog()
        {
            ClientCore client = Opened(Tagged(Enters, Ship(1)));
            Table ships = client.Store.Table("ship");
            client.Receive(Close(CloseReason.Shutdown), 0);
            client.LinkOpened(1);
            client.Receive(Join(Welcome(), Reset(Tagged(Enters, Ship(2)))), 1);
            Check.Same(new[] { 2u }, ships.Ids.ToArray());
        }

        public static void AFloodOfEventsInOneFrameIsRefused()
        {
            ClientCore client = Opened();
            byte[] part = Sized(4, Enumerable.Repeat(Tagged(Event, 0, (ushort)1), 1 << 15));
            client.Receive(Sized(4, 128 + 16, 0), 0);
            for (int count = 0; count < 33; count++) client.Receive(part, 0);
            client.Receive(Sized(5), 0);
            Check.Equal(DisconnectCause.Limit, client.LastDisconnect?.Cause);
            Check.Equal(0, client.Store.Events.Length);
        }

        private static byte[] RandomChange(Random random, IDictionary<uint, string> cargoes)
        {
            uint id = (uint)random.Next(16) << 25;
            if (!cargoes.ContainsKey(id))
            {
                cargoes[id] = Hex(7, 8);
                return Tagged(Enters, Ship(id));
            }

            if (random.Next(3) == 0 && cargoes.Remove(id)) return Tagged(Leaves, Var(id));
            var cargo = new byte[random.Next(9)];
            random.NextBytes(cargo);
            cargoes[id] = Hex(cargo);
            return Tagged(Updates, 1, ShipUpdate(id, 0b100, 2 * cargo.Length, Join(cargo)));
        }
    }
}
