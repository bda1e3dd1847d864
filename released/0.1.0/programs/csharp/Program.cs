using Kenning.Client;

// The address is tcp://host:port, ws://host:port/path or wss://host:port/path.
using var client = new Connection(new Uri(args[0]), new ConnectionOptions { Kind = "player" });

client.FrameApplied += store =>
{
    Table ships = store.Table("ship");
    ReadOnlySpan<ushort> hulls = ships.Column<ushort>("hull");
    foreach (uint id in ships.Entered)
    {
        int row = ships.RowOf(id);
        Console.WriteLine($"ship {id}: hull {hulls[row]} at {ships.DrawnPosition(row, client.RenderTick)}");
    }
};

Disconnect end = await client.RunAsync();
Console.WriteLine(end.Message);
if (args.Length > 1) {
Catalog catalog = client.Store.Catalog!; // Known from the first Welcomed on.

var steer = new CommandBuilder(catalog.Command("steer"));
client.CommandSettled += result => Console.WriteLine($"command {result.Sequence}: {result.Outcome}");
client.TrySend(steer.Clear().Vec2(new Vec2(10, 20)).String("full ahead"), out long sequence);

RequestResult answer = await client.SubscribeAsync(catalog.Set("sellers"), 42, CancellationToken.None);
if (answer.Outcome == RequestOutcome.Refused) Console.WriteLine($"refused with code {(uint)answer.Code}");

client.TrySetFootprint(new[] { new Vec3(0, 0, 0), new Vec3(90, 0, 0), new Vec3(45, 60, 0) });
}
