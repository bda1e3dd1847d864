using Harbor;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class GeneratedTests
    {
        public static void TypedViewsReadTheStoreAndWriteCommands()
        {
            var client = new ClientCore(Schema.Options());
            client.LinkOpened(0);
            client.Receive(Welcome(), 0);
            client.Receive(
                Reset(
                    Tagged(Enters, Ship(7, hull: 42), 8, 0, ulong.MaxValue),
                    Tagged(Owner, 0, 1, 8, 1, 8, 0, 1, 0.5f),
                    Tagged(Event, 0, (ushort)9),
                    Tagged(Group, 0, 0, 3)),
                0);
            Store store = client.Store;
            Catalog catalog = store.Catalog!;

            var ships = new ShipTable(store);
            Check.Equal(("Petrel", 42, ShipStance.Hostile), (ships.Name[0], (int)ships.Hull[0], ships.Stance[0]));
            Check.Same(new byte[] { 7, 8 }, ships.Cargo[0].ToArray());
            Check.That(ships.Target[0] == default);
            Check.Equal(ulong.MaxValue, new ListingTable(store).Seller[0]);
            Check.Equal(0.5f, OwnedShip.From(store.Owned[0])?.Fuel);
            Check.Equal((ushort)9, HitEvent.From(store.Events[0])?.Damage);
            Check.That(store.Groups.IsComplete(Schema.Sellers(catalog), 3));

            client.TakeOutgoing(0);
            client.TrySend(new SteerCommand(catalog).With(new Vec2(1, 2), "é"), 0, out _);
            client.TrySend(new TrimCommand(catalog).With(0.1f, new[] { 1f, -2f }), 0, out _);
            string[] expected =
            {
                Hex(3, 1, 1, 101, 99, 0, 0, 1f, 2f, "é"),
                Hex(3, 2, 1, 101, 99, 0, 1, 255, 2, (ushort)0x3c00, (ushort)0xc000),
            };
            Check.Same(expected, client.Sent(0));
        }
    }
}
