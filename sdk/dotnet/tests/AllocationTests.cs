using System;
using System.Linq;
using System.Threading;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class AllocationTests
    {
        private const int Ships = 200, Warmup = 300, Measured = 500;

        public static void ASteadyFrameAllocatesNothing()
        {
            ClientCore client = Opened(Fleet());
            var (game, frames) = (new Game(client.Store), Frames());
            client.FrameApplied += game.Read;
            int allocating = Allocating(GC.GetAllocatedBytesForCurrentThread, index =>
            {
                double now = index / 10.0;
                client.TrySend(game.Command(), now, out _);
                client.TrySetFootprint(game.Camera);
                client.Receive(frames[index].AsSpan(0, 100), now);
                client.Receive(frames[index].AsSpan(100), now);
                client.Advance(now);
                game.Draw(client.RenderTick(now));
                client.TakeOutgoing(now);
            });
            Check.Equal((0, Warmup + Measured), (allocating, game.Frames));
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

        private static int AllocatingOver(string scheme, Func<long> meter)
        {
            using var server = new MockServer(scheme);
            using Connection client = server.Connect();
            server.Open(Fleet());
            var (game, frames) = (new Game(client.Store), Frames().Select(server.Wrap).ToArray());
            client.FrameApplied += game.Read;
            return Allocating(meter, index =>
            {
                client.TrySend(game.Command(), out _);
                server.SendRaw(frames[index]);
                for (; game.Frames <= index; Thread.Yield()) client.Poll();
                game.Draw(client.RenderTick);
                server.Discard();
            });
        }

        /// <summary>How many frames allocate, once the buffers have grown.</summary>
        private static int Allocating(Func<long> meter, Action<int> frame)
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

        private static byte[] Fleet() =>
            Join(Tagged(Enters, Enumerable.Range(0, Ships).Select(id => Ship(id))), Tagged(Enters, Var(1000), 0, 5UL));

        // Every ship turns and changes its hull and cargo. A listing comes and goes, and every other kind of block is
        // there.
        private static byte[][] Frames()
        {
            byte[] updates = Tagged(Updates, Enumerable.Range(0, Ships).Select(id =>
                Join(Var(id * 8 + 4 + 2), 1000 % 256, 2000 % 256, Zig(id), Zig(-id),
                    0b101, (ushort)id, Sized(1, 2, 3))));
            return Enumerable.Range(0, Warmup + Measured).Select(index => Frame(
                updates,
                Tagged(Leaves, Var(1000 + index)),
                Tagged(Enters, Var(1001 + index), 0, 5UL),
                Tagged(Owner, Var(index + 1), 1, 1, 1, 1, 1, 1000.0, 2000.0, 1, 0.5f),
                Tagged(Event, 0, (ushort)3),
                Tagged(Group, 0, 0, Var(index + 2), 2, 0, Var(index + 1)),
                Tagged(Tiles, index % 2, 256.0, 2, index % 4, 1, 1, index % 3))).ToArray();
        }

        private sealed class Game
        {
            private readonly Table ships;
            private readonly CommandBuilder steer;
            private double sum;

            public Game(Store store) => (ships, steer) = (store.Table("ship"), Steer(store));

            public Vec3[] Camera { get; } = { new Vec3(0, 0, 0), new Vec3(9, 0, 0), new Vec3(0, 9, 0) };

            public int Frames { get; private set; }

            public CommandBuilder Command() => steer.Clear().Vec2(new Vec2(sum % 10, 1)).String("onwards");

            public void Read(Store store)
            {
                Frames++;
                foreach (uint id in ships.Updated) sum += ships.Column<ushort>("hull")[ships.RowOf(id)];
                sum += store.Table("ship").Column<ReadOnlyMemory<byte>>("cargo")[0].Span[2];
                sum += store.Events[0].Get<ushort>("damage") + store.Owned[0].Get<float>("fuel");
                sum += store.Groups.Complete(Sellers(store))[0] + store.Aggregate.Tiles.Length;
            }

            public void Draw(double tick)
            {
                for (int row = 0; row < ships.Count; row++) sum += ships.DrawnPosition(row, tick).X;
            }
        }
    }
}
