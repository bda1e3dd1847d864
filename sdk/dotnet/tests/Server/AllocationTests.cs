using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Threading;
using Kenning.Client;
using Kenning.Client.Tests;
using Meadow.Served;
using static Kenning.Client.Tests.AllocationTests;
using static Kenning.Server.Tests.Game;

namespace Kenning.Server.Tests
{
    internal static class AllocationTests
    {
        private const int Ticks = Warmup + Measured;

        public static void ASteadyTickOnSocketsAllocatesNothing()
        {
            using var server = new GameServer(MeadowWorld);
            var busy = new Busy(server);
            using var client = new Connection(new Uri(server.Listen("tcp://:0")[0]));
            int ticks = 0;
            void Tick()
            {
                busy.Play(ticks);
                server.Tick(TimeSpan.FromMilliseconds(50 * ++ticks));
            }

            // Time stands still until it is in, so that no timeout can pass.
            for (; !client.HasSession; Thread.Sleep(1))
            {
                busy.Play(0);
                server.Tick(default);
                client.Poll();
            }

            var (walk, smite) = (new Meadow.Seen.WalkCommand(client.Store), new Meadow.Seen.SmiteCommand(client.Store));
            // The client can allocate when frames reach it in a bunch, so its share is left out.
            long clients = 0;
            void PollClient(bool sends)
            {
                long before = GC.GetAllocatedBytesForCurrentThread();
                if (sends) Check.That(client.TrySend(walk.With(1), out _) && client.TrySend(smite.With(), out _));
                client.Poll();
                clients += GC.GetAllocatedBytesForCurrentThread() - before;
            }

            int allocating = Allocating(() => GC.GetAllocatedBytesForCurrentThread() - clients, index =>
            {
                for (PollClient(sends: true); busy.Commands <= index && client.HasSession; Thread.Yield())
                {
                    PollClient(sends: false);
                    busy.TakeEvents();
                }

                Tick();
            });
            Check.Equal(0, allocating);
            Check.That(busy.Commands == Ticks && busy.Inputs > Ticks / 2 && client.Store.Count > Busy.Units);
            Check.That(busy.Hits > 0);
        }

        public static void ASteadyTickOnTheGamesOwnTransportAllocatesNothing()
        {
            using var server = new GameServer(MeadowWorld);
            (var busy, var client, Link link) = (new Busy(server), new ClientCore(), server.OpenLink());
            client.LinkOpened(0);
            Check.Equal(0, Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                server.Receive(link, client.TakeOutgoing(index / 20.0));
                busy.Play(index);
                server.Tick(TimeSpan.FromMilliseconds(50 * index));
                foreach (Outgoing outgoing in server.Outgoing()) client.Receive(outgoing.Bytes, index / 20.0);
            }));
            Check.Equal(Ticks, client.Store.Tick);
        }

        public static void WritingTextAndContainersAllocatesNothing()
        {
            using var server = new GameServer(AwkwardWorld);
            var fields = new Generated.Server.VoyagerEntity
            {
                Bag = new[] { new Generated.Server.VoyagerBag { Label = "salt" } },
                Marks = new Generated.Server.VoyagerMarks[2],
                Plan = new Vec2[2],
                Purse = new Dictionary<string, uint> { ["gold"] = 3 },
                Slots = new ushort[3],
            };
            Entity voyager = server.Spawn(server.Realm("space"), At(1, 1), fields);
            Check.Equal(0, Allocating(GC.GetAllocatedBytesForCurrentThread, _ => server.Update(voyager, fields)));
        }

        /// <summary>A game that makes each kind of call in every tick.</summary>
        private sealed class Busy
        {
            public const int Units = 50;
            private readonly GameServer server;
            private readonly RealmId field;
            private readonly Entity[] units;
            private readonly Vector2[] points = new Vector2[Units];
            private readonly float[] yaws = new float[Units];
            private readonly byte[] healths = new byte[Units];
            private Entity shot;

            public Busy(GameServer server)
            {
                (this.server, field) = (server, server.Realm("field"));
                units = Enumerable.Range(0, Units).Select(_ => Spawn()).ToArray();
                shot = Spawn();
            }

            public int Commands { get; private set; }

            public int Inputs { get; private set; }

            public int Hits { get; private set; }

            public void TakeEvents()
            {
                while (server.PollEvent(out ServerEvent next))
                {
                    if (next.Kind == ServerEventKind.Greeted) server.Admit(next.Greeting, "everything", "admin");
                    if (next.Kind == ServerEventKind.Command && next.Command.TryGet(out SmiteCommand _)) Commands++;
                }
            }

            public void Play(int tick)
            {
                TakeEvents();
                Span<Hit> hits = stackalloc Hit[4];
                while (server.PollInput(out ReceivedInput input) && input.TryGet(out WalkInput walk))
                {
                    Inputs += (int)walk.Speed;
                    Hits += server.Rewind(input.Session, input.DrawnTick).AlongRay(At(90, 100), At(1, 0), 50, 2, hits);
                    server.SetPins(input.Session, units.AsSpan(0, 2));
                    server.Place(input.Session, field, server.Position(units[0])!.Value.Point);
                    server.SetMask(input.Session, (uint)server.SessionState(input.Session).Resets);
                }

                points.AsSpan().Fill(new Vector2(100 + tick % 3, 100));
                yaws.AsSpan().Fill(tick);
                healths[7] = (byte)(server.Get(units[7], UnitEntity.HealthField) + 1);
                server.SetPositions(units, points);
                server.SetMany(UnitEntity.YawField, units, yaws);
                server.SetMany(UnitEntity.HealthField, new Rows(units, stackalloc[] { 7 }), healths);
                server.Set(units[0], UnitEntity.MoodField, (UnitMood)(tick % 2));
                server.Despawn(shot);
                shot = Spawn();
                server.SetVelocity(shot, At(5, 0));
                server.Emit(Route.Holders(units[0]), new ShoutEvent { Volume = (byte)server.State.LastTick });
            }

            private Entity Spawn() => server.Spawn(field, At(100, 100), new UnitEntity { Health = 1 });
        }
    }
}
