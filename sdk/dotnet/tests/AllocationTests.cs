using System;
using System.Linq;
using System.Threading;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class AllocationTests
    {
        internal const int Warmup = 300, Measured = 500;
        private const int Ships = 200, Shots = 20, FirstShot = 500;

        public static void ASteadyFrameAllocatesNothing() => RunSteadily(new ClientOptions());

        // With no delay, each frame corrects what was drawn.
        public static void ACorrectionAllocatesNothing() => RunSteadily(new ClientOptions { RenderDelay = 0 });

        public static void ATimelineAllocatesNothing() =>
            RunSteadily(new ClientOptions { Timeline = true, RenderDelay = 7 });

        // Each datagram overtakes a frame that brings one of its shots, and some are lost or come twice.
        public static void ADatagramAllocatesNothing()
        {
            ClientCore client = Opened(new ClientOptions { Timeline = true, RenderDelay = 7 }, Fleet());
            client.Receive(Join(Base(), Frame(Tagged(Owner, 0, 1, 1, 1, 1, 0, 1, 0.5f))), 0);
            (byte[] Frame, byte[] Datagram)[] ticks = Enumerable.Range(0, Warmup + Measured).Select(index => (
                Frame(Tagged(Leaves, Var(2000 + index)), Tagged(Enters, Shot(2001 + index, 0, 1))),
                Datagram(
                    104 + index,
                    103 + index,
                    Tagged(Motions, 1, 3, Enumerable.Range(FirstShot, Shots).Append(2001 + index).Select(id =>
                        ShotMotion(id, index, index % 5, index))),
                    Tagged(OwnerState, 102, 0, 2, (float)index, 2f, 1, 0.25f)))).ToArray();
            int receipts = 0;
            int allocating = Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                double now = index / 10.0;
                for (int copy = 0; copy < (index + 1) % 3; copy++) client.ReceiveDatagram(ticks[index].Datagram, now);
                client.Receive(ticks[index].Frame, now);
                client.PollTimeline(now);
                client.Store.Table("shot").DrawnPosition(0, client.RenderTick(now));
                client.TakeOutgoing(now);
                while (!client.TakeDatagram(now).IsEmpty) receipts++;
            });
            const int Last = Warmup + Measured - 1;
            Check.Equal((0, Last + 1, 104L + Last), (allocating, receipts, client.Store.Tick));
            Check.That(client.Store.Table("shot").Column<float>("glow").ToArray().All(glow => glow == Last));
            Check.Equal(Last, client.Store.Owned[0].Position!.Value.X);
            Check.That(client.Timeline.Store.Tick > 90 + Last, "the timeline is stuck");
        }

        // In each frame a unit comes with its team fields, one has them cleared, one leaves, and the light moves.
        public static void TeamFieldsAndFogAllocateNothing()
        {
            ClientCore client = OpenedWithUnits(
                new ClientOptions { Timeline = true, RenderDelay = 7 },
                Tagged(Enters, Unit(0), Unit(1)),
                Tagged(Lit, 1, 4.0, Var(256), Var(256)));
            byte[][] frames = Enumerable.Range(0, Warmup + Measured).Select(index => Frame(
                Tagged(Leaves, Var(index)),
                Tagged(Enters, Unit(index + 2)),
                Tagged(Team, Var(index + 2), 3, 1, Sized(1, 2, 3), Var(index + 1), 0),
                Tagged(Lit, 0, Var(index), 0UL, 0, 1UL))).ToArray();
            var (texture, ammo, lit) = (new byte[256 * 256], 0, 0);
            int allocating = Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                double now = index / 10.0;
                client.Receive(frames[index], now);
                client.PollTimeline(now);
                client.TakeOutgoing(now);
                Table units = client.Store.Table("unit");
                for (int row = 0; row < units.Count; row++) ammo += units.TryGet(row, "ammo", out byte has) ? has : 0;
                (int column, int line) = ((index + 1) % 32 * 8, (index + 1) / 32 * 8);
                client.Store.Fog.Fill(texture, lit: 1);
                if (client.Store.Fog.IsLit(column, line)) lit += texture[line * 256 + column];
            });
            Check.Equal((0, Warmup + Measured, Warmup + Measured), (allocating, ammo, lit));
        }

        public static void InputsAndAPredictionAllocateNothing() => PredictSteadily(usesDatagrams: false);

        public static void NorDoTheyInDatagrams() => PredictSteadily(usesDatagrams: true);

        public static void NorDoTheyOnAConnection(string scheme)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            server.OpenWith(SectionsWithInputs, Owning(0, 0));
            var prediction = new Prediction<Vec3>(owned => owned.Position, Walked, at => at);
            CommandBuilder walk = Walk(client.Store);
            byte[][] frames = Enumerable.Range(0, Warmup + Measured)
                .Select(index => server.Wrap(Frame(Owning(index, index)))).ToArray();
            int due = 0;
            int allocating = Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                due += client.InputsDue;
                client.TrySend(walk, out _);
                prediction.Update(client);
                server.SendRaw(frames[index]);
                for (; client.Store.Tick < 102 + index && client.HasSession; Thread.Yield()) client.Poll();
                server.Discard();
            });
            Check.Equal((0, Warmup + Measured, true), (allocating, prediction.State!.Value.X, due > 0));
        }

        public static void ASteadyPollAllocatesNothingOnItsThread(string scheme) =>
            Check.Equal(0, AllocatingOver(scheme, GC.GetAllocatedBytesForCurrentThread));

        public static void TheTcpThreadsAllocateNothingForAFrame()
        {
            // Only .NET can count for the whole process. The margin is for the runtime's own threads.
            if (Check.IsMono) return;
            var total = (Func<bool, long>)typeof(GC).GetMethod("GetTotalAllocatedBytes")
                .CreateDelegate(typeof(Func<bool, long>));
            int allocating = AllocatingOver("tcp", () => total(true));
            Check.That(allocating < Measured / 10, $"{allocating} of {Measured} frames allocate");
        }

        private static void RunSteadily(ClientOptions options)
        {
            ClientCore client = Opened(options, Fleet());
            client.PollTimeline(0);
            Store drawn = options.Timeline ? client.Timeline.Store : client.Store;
            var (game, frames) = (new Game(drawn, client.Store), Frames());
            if (options.Timeline) client.Timeline.FrameApplied += game.Read;
            else client.FrameApplied += game.Read;
            byte[] pulse = Join(Heartbeat(0), Sized(2, 101, 2, Var(500), 10, 0));
            int allocating = Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                double now = index / 10.0;
                client.TrySend(game.Command(), now, out _);
                client.TrySetFootprint(game.Camera);
                client.Receive(frames[index].AsSpan(0, 100), now);
                client.Receive(frames[index].AsSpan(100), now);
                client.Receive(pulse, now);
                client.Advance(now);
                client.PollTimeline(now);
                game.Draw(client.RenderTick(now + 0.05), client.LinkQuality);
                client.TakeOutgoing(now);
            });
            Check.Equal((0, 101 + Warmup + Measured), (allocating, client.Store.Tick));
            Check.That(game.Frames > Warmup + Measured - 10, $"only {game.Frames} frames were read");
        }

        // The owner state is five inputs behind, and corrects each frame.
        private static void PredictSteadily(bool usesDatagrams)
        {
            const int Behind = 5, All = Warmup + Measured;
            ClientCore client = OpenedWithInputs();
            if (usesDatagrams) client.Receive(Base(), 0);
            byte[][] states = Enumerable.Range(0, All).Select(index =>
            {
                (int last, float x) = (Math.Max(0, index - Behind), index / 2f);
                return usesDatagrams
                    ? Datagram(102 + index, 101, Tagged(OwnerState, 0, 0, Var(last), 0, 2, x, 0f, 0))
                    : Frame(Owning(last, x));
            }).ToArray();
            var prediction = new Prediction<Vec3>(owned => owned.Position, Walked, at => at);
            CommandBuilder walk = Walk(client.Store);
            int sending = 0;
            int allocating = Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                // A little later in each tick, so that rounding puts no input off.
                double now = index * 0.100001;
                if (usesDatagrams) client.ReceiveDatagram(states[index], now);
                else client.Receive(states[index], now);
                for (int due = client.InputsDue(now); due > 0; due--)
                {
                    client.TrySend(walk.Clear().Vec2(new Vec2(1, index)).Float(1), now, out _);
                }

                prediction.Update(client, now);
                int bytes = client.TakeOutgoing(now).Length;
                if (usesDatagrams) bytes = client.TakeDatagram(now).Length;
                if (bytes > 20) sending++;
            });
            Check.Equal((0, All, All - 1L), (allocating, sending, prediction.Corrections));
            Check.Equal((All - 1) / 2.0 + Behind + 1, prediction.State!.Value.X);
        }

        private static int AllocatingOver(string scheme, Func<long> meter)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            return AllocatingOver(server, client, meter);
        }

        internal static int AllocatingOver(MockServer server, Connection client, Func<long> meter)
        {
            server.Open();
            server.Send(Frame(Fleet()));
            server.Read();
            var (game, frames) = (new Game(client.Store, client.Store), Frames().Select(server.Wrap).ToArray());
            client.FrameApplied += game.Read;
            return Allocating(meter, index =>
            {
                client.TrySend(game.Command(), out _);
                server.SendRaw(frames[index]);
                for (; game.Frames <= index && client.HasSession; Thread.Yield()) client.Poll();
                game.Draw(client.RenderTick, client.LinkQuality);
                server.Discard();
            });
        }

        /// <summary>How many frames allocate, once the buffers have grown.</summary>
        internal static int Allocating(Func<long> meter, Action<int> frame)
        {
            bool Allocates(Action<int> action, int index)
            {
                long before = meter();
                action(index);
                return meter() != before;
            }

            Check.That(Allocates(size => GC.KeepAlive(new byte[size]), 1), "the meter sees nothing");
            return Enumerable.Range(0, Warmup + Measured).Count(index => Allocates(frame, index) && index >= Warmup);
        }

        private static byte[] Fleet() => Join(
            Tagged(Enters, Enumerable.Range(0, Ships).Select(id => Ship(id))),
            Tagged(Enters, Enumerable.Range(FirstShot, Shots).Select(id => Shot(id, 0, 1))),
            Tagged(Enters, Var(1000), 0, 5UL, Shot(2000, 0, 1)));

        // Every ship turns and changes its hull and cargo, and every shot its smooth fields. A listing and a shot come
        // and go, and every other kind of block is there.
        private static byte[][] Frames()
        {
            byte[] turns = Tagged(Updates, 1, Enumerable.Range(0, Ships).Select(id => Join(
                Bits(Turn(id, 1000, 2000, id, -id).Append((0b0101_1, 5)).ToArray()), (ushort)id, 6, 1, 2, 3)));
            return Enumerable.Range(0, Warmup + Measured).Select(index => Frame(
                turns,
                Tagged(Updates, 1, Enumerable.Range(FirstShot, Shots).Select(id =>
                    ShotUpdate(id, index % 256, index, index % 7 / 7f))),
                Tagged(Leaves, Var(1000 + index), Var(2000 + index)),
                Tagged(Enters, Var(1001 + index), 0, 5UL, Shot(2001 + index, 0, 1)),
                Tagged(Owner, Var(index), 1, 1, 1, 1, 1, 1000.0, 2000.0, 1, 0.5f),
                Tagged(OwnerStep, 1, Zig(1), Zig(2), Zig(-3), Zig(4)),
                Tagged(Event, 0, (ushort)3),
                Tagged(Group, 0, 0, Var(index + 2), 2, 0, Var(index + 1)),
                Tagged(Tiles, index % 2, 256.0, 2, index % 4, 1, 1, index % 3))).ToArray();
        }

        private sealed class Game
        {
            private readonly Store drawn;
            private readonly CommandBuilder steer;
            private double sum;

            public Game(Store drawn, Store newest) => (this.drawn, steer) = (drawn, Steer(newest));

            public Vec3[] Camera { get; } = { new Vec3(0, 0, 0), new Vec3(9, 0, 0), new Vec3(0, 9, 0) };

            public int Frames { get; private set; }

            public CommandBuilder Command() => steer.Clear().Vec2(new Vec2(sum % 10, 1)).String("onwards");

            public void Read(Store store)
            {
                if (store.WasReset) return;
                Frames++;
                Table ships = store.Table("ship");
                foreach (uint id in ships.Updated) sum += ships.Column<ushort>("hull")[ships.RowOf(id)];
                sum += store.Table("ship").Column<ReadOnlyMemory<byte>>("cargo")[0].Span[2];
                sum += store.Events[0].Get<ushort>("damage") + store.Owned[0].Get<float>("fuel");
                sum += store.Groups.Complete(Sellers(store))[0] + store.Aggregate.Tiles.Length;
            }

            public void Draw(double tick, LinkQuality? link)
            {
                (Table ships, Table shots) = (drawn.Table("ship"), drawn.Table("shot"));
                for (int row = 0; row < ships.Count; row++) sum += ships.DrawnPosition(row, tick).X;
                for (int row = 0; row < shots.Count; row++)
                {
                    sum += shots.DrawnFloat(row, "heading", tick) + shots.DrawnFloat(row, "glow", tick);
                    sum += shots.DrawnVec2(row, "aim", tick).X + shots.DrawnVec3(row, "size", tick).Z;
                    sum += shots.DrawnQuat(row, "facing", tick).W + shots.DrawnFloat(row, "charge", tick);
                }

                sum += link?.Loss ?? 0;
            }
        }
    }
}
