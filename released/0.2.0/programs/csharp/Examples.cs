using Kenning.Client;
using Kenning.Generated;
class Examples(Uri url, Connection client, WolfTable wolves) {
void example2() {

ConnectionOptions options = Schema.Options();
options.Token = System.Text.Encoding.UTF8.GetBytes("from your login service");
using var client = new Connection(new Uri("ws://127.0.0.1:4001"), options);
var wolves = new WolfTable(client.Store);
}
void example3() {
client.Poll();
if (!client.HasSession) return;
double tick = client.RenderTick;
for (int row = 0; row < wolves.Table.Count; row++)
{
    Vec3 at = wolves.DrawnPosition(row, tick);
    Console.WriteLine($"at {at}, facing {wolves.DrawnYaw(row, tick)}, with health {wolves.Health[row]}");
}
}
void example4() {
client.FrameApplied += store =>
{
    if (store.WasReset) Console.WriteLine("destroy everything");
    foreach (uint id in wolves.Table.Left) Console.WriteLine($"destroy wolf {id}");
    foreach (uint id in wolves.Table.Entered) Console.WriteLine($"create wolf {id}");
    foreach (ReceivedEvent received in store.Events)
    {
        if (HowlEvent.From(received) is HowlEvent howl) Console.WriteLine($"howl at {howl.Volume}");
    }
};
client.SessionEnded += () => Console.WriteLine("destroy everything");
}
void example5() {
var feed = new FeedCommand(client.Store);
client.CommandSettled += result => Console.WriteLine($"command {result.Sequence}: {result.Outcome}");
if (client.HasSession) client.TrySend(feed.With(grams: 200), out long sequence);
}
void example6() {
client.Welcomed += async resumed =>
{
    if (resumed) return;
    RequestResult answer = await client.SubscribeAsync(Schema.Packs(client.Store.Catalog!), 7);
    Console.WriteLine(answer.Outcome);
};
}
void example7() {
ConnectionOptions options = Schema.Options();
options.Timeline = true;
using var client = new Connection(url, options);
var wolves = new WolfTable(client.Timeline.Store);
client.Timeline.FrameApplied += store => Console.WriteLine($"play {store.Events.Length} sounds now");
}
void example8() {
var walk = new WalkCommand(client.Store);
var player = new Prediction<Vec3>(
    read: owned => owned.Position,
    step: (at, input) => WalkInput.From(input) is WalkInput it ? new Vec3(at.X + it.By.X, at.Y + it.By.Y, 0) : at,
    position: at => at);

// In each turn of the game loop, after the poll:
for (int due = client.InputsDue; due > 0; due--) client.TrySend(walk.With(by: new Vec2(0.2, 0)), out _);
player.Update(client);
if (player.DrawnPosition is Vec3 drawn) Console.WriteLine($"draw the player at {drawn}");
}
void example9() {
using var client = new Connection(new[] { new Uri("https://game.example"), new Uri("wss://game.example") });
}
void example10() {
Table table = client.Store.Table("Wolf");
FieldValue bag = table.Value(0, "bag");
foreach (ItemKey slot in table.ChangedItems(0, "bag")) Console.WriteLine(bag[slot].As<string>());
}
void example11() {
Fog fog = client.Store.Fog;
byte[] texture = Array.Empty<byte>();
bool isStale = true;
client.FrameApplied += _ => isStale |= fog.Changed;
client.SessionEnded += () => isStale = true;

// In each turn of the game loop, after the poll:
if (isStale)
{
    Array.Resize(ref texture, fog.Size.Columns * fog.Size.Rows);
    fog.Fill(texture);
    isStale = false;
}
}
void example12() {
var feed = new CommandBuilder(client.Store.Catalog!.Command("Feed"));
client.TrySend(feed.Clear().Field("grams").UInt(200), out long sequence);
}
}
