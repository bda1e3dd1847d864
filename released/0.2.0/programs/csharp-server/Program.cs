using Kenning.Client;
using Kenning.Generated.Server;
using Kenning.Server;

using var server = new GameServer(File.ReadAllText("world.toml"));
Entity wolf = server.Spawn(server.Realm("forest"), new Vec3(100, 500, 0), new WolfEntity { Meal = 0 });
server.SetVelocity(wolf, new Vec3(1, 0, 0));

using var stop = new CancellationTokenSource();
Console.CancelKeyPress += (_, press) => { press.Cancel = true; stop.Cancel(); };
Console.Error.WriteLine(server.Listen(args.Length > 0 ? args[0] : "ws://:4001")[0]);
while (!stop.IsCancellationRequested)
{
    TimeSpan now = server.Wait();
    while (server.PollEvent(out ServerEvent next))
    {
        if (next.Kind == ServerEventKind.Greeted) server.Admit(next.Greeting, "watcher");
        if (next.Kind == ServerEventKind.Command && next.Command.TryGet(out FeedCommand feed))
        {
            server.Set(wolf, WolfEntity.MealField, feed.Grams);
            server.Emit(Route.Holders(wolf), new HowlEvent());
        }
    }
    server.Tick(now);
}
server.ShutDown();
