using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using Kenning.Client;
using Kenning.Client.Tests;

namespace Kenning.Server.Tests
{
    /// <summary>A server and its clients in one process, on a clock of their own.</summary>
    internal sealed class Game : IDisposable
    {
        private readonly List<Player> players = new List<Player>();
        private int ticks;

        public Game(string? world = null) => Server = new GameServer(world ?? MeadowWorld);

        public static string MeadowWorld => Read("sdk/c/tests/server/world.toml");

        public static string AwkwardWorld =>
            Read("crates/kenning-cli/tests/worlds/types.toml") + Read("crates/kenning-cli/tests/worlds/names.toml");

        public GameServer Server { get; }

        public RealmId Field => Server.Realm("field");

        public double Now => ticks / 20.0;

        /// <summary>How long after a tick what the players say arrives.</summary>
        public TimeSpan AfterTick { get; set; }

        public static Vec3 At(double x, double y) => new Vec3(x, y, 0);

        public static void Fails(ServerError error, string words, Action call) =>
            Check.Throws<ServerException>(words, () =>
            {
                try
                {
                    call();
                }
                catch (ServerException thrown) when (thrown.Error != error)
                {
                    throw new Exception($"expected {error}, got {thrown.Error}: {thrown.Message}");
                }
            });

        public void Dispose() => Server.Dispose();

        public Entity Spawn(double x, double y) => Server.Spawn(Field, At(x, y), default(Meadow.Served.UnitEntity));

        public Player Greet(string token = "", ClientOptions? options = null)
        {
            options ??= new ClientOptions();
            (options.Kind, options.Token) = ("tester", Encoding.UTF8.GetBytes(token));
            var player = new Player(new ClientCore(options), Server.OpenLink("127.0.0.1"));
            players.Add(player);
            player.Client.LinkOpened(Now);
            Speak();
            return player;
        }

        /// <summary>A client that has been admitted, and put at 100, 100 of the first realm.</summary>
        public Player Join(string profile = "player")
        {
            Player player = Greet();
            var realms = new RealmId[1];
            Server.Realms(realms);
            player.Session = Server.Admit(Expect(ServerEventKind.Greeted).Greeting, profile);
            Server.Place(player.Session, realms[0], At(100, 100));
            Tick(2);
            return player;
        }

        public ServerEvent Expect(ServerEventKind kind)
        {
            Check.That(Server.PollEvent(out ServerEvent next), $"no {kind} came");
            Check.Equal(kind, next.Kind);
            return next;
        }

        public ReceivedCommand Send(Player player, CommandBuilder command)
        {
            Check.That(player.Client.TrySend(command, Now, out _));
            Speak();
            return Expect(ServerEventKind.Command).Command;
        }

        public void Speak()
        {
            foreach (Player player in players.Where(it => it.Link != default))
            {
                Server.Receive(player.Link, player.Client.TakeOutgoing(Now), AfterTick);
                for (ReadOnlySpan<byte> next; (next = player.Client.TakeDatagram(Now)).Length > 0;)
                {
                    Server.ReceiveDatagram(player.Link, next, AfterTick);
                }
            }
        }

        /// <summary>In each, the server ticks, and the clients apply what it sent and answer.</summary>
        public void Tick(int count = 1)
        {
            for (; count > 0; count--)
            {
                Server.Tick(TimeSpan.FromMilliseconds(50 * ++ticks));
                foreach (Outgoing outgoing in Server.Outgoing())
                {
                    Link link = outgoing.Link;
                    if (!(players.Find(it => it.Link == link) is Player player)) continue;
                    if (outgoing.IsDatagram) player.Client.ReceiveDatagram(outgoing.Bytes, Now);
                    else player.Client.Receive(outgoing.Bytes, Now);
                    if (outgoing.IsLast) player.Link = default;
                }

                Speak();
            }
        }

        /// <summary>Where a client has one of the server's entities, if it does.</summary>
        public EntityRef? Find(Player player, Entity entity) =>
            Server.NetworkId(entity) is uint id && player.Store.TryFind(id, out EntityRef found) ? found : null;

        public bool Holds(Player player, Entity entity) => Find(player, entity) != null;

        public int Row(Player player, Entity entity) => Find(player, entity)!.Value.Row;

        public void CheckSeenAt(Player player, Entity entity, double x, double y)
        {
            EntityRef found = Find(player, entity)!.Value;
            Vec3 at = found.Table.Position(found.Row, ticks);
            Check.Near(x, at.X, 0.1);
            Check.Near(y, at.Y, 0.1);
        }

        private static string Read(string path) => File.ReadAllText(Repository.Find(path));
    }

    internal sealed class Player
    {
        public Player(ClientCore client, Link link)
        {
            (Client, Link) = (client, link);
            client.CommandSettled += result => Settled = result;
            client.FrameApplied += store => Events += store.Events.Length;
        }

        public ClientCore Client { get; }

        public Store Store => Client.Store;

        public Link Link { get; set; }

        public Session Session { get; set; }

        public CommandResult Settled { get; private set; }

        public int Events { get; set; }
    }
}
