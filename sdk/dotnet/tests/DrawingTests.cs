using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>What a player sees. The reset is tick 101 at time 0, and a tick is a tenth of a second.</summary>
    internal static class DrawingTests
    {
        private const int DrawsATick = 6;

        public static void ALongerDelayDrawsTheSamePath()
        {
            // It turns back at every fourth tick.
            static double Truth(double tick) => 1000 + 10 * (4 - Math.Abs((tick - 101) % 8 - 4));
            foreach (double delay in new[] { 1.25, 3, 10 })
            {
                var options = new ClientOptions { RenderDelay = delay };
                ClientCore client = Opened(options, Tagged(Enters, Shot(1, 1000, 10)));
                byte[] Message(int tick) => (tick - 101) % 4 != 0
                    ? Frame()
                    : Records(ShotTurn(1, (int)Truth(tick), (int)(Truth(tick + 1) - Truth(tick))));
                var seen = Watch(client, 60, Message).Where(drawn => drawn.Tick >= 101).ToArray();
                Check.That(seen.Length > 40 * DrawsATick);
                foreach ((double tick, double x) in seen) Check.Near(Truth(tick), x);
            }
        }

        public static void HeartbeatsKeepAMoverGoingAndASilenceStopsItWithNoSnapAfterwards()
        {
            ClientCore client = Opened(Tagged(Enters, Shot(1, 1000, 10)));
            var seen = Watch(client, 60, tick => tick is > 120 and <= 130 ? new byte[0] : Heartbeat(tick - 101));
            double At(int tick) => seen[(tick - 102) * DrawsATick].X;
            Check.Near(1000 + 10 * (120 - 101 - 1.25), At(120), 0.01);
            Check.That(At(130) == At(125) && At(130) <= 1000 + 10 * (125 - 101), "it went on through the silence");
            Check.Near(1000 + 10 * (160 - 101 - 1.25), At(160), 0.01);
            double[] strides = seen.Zip(seen.Skip(1), (before, after) => after.X - before.X).ToArray();
            Check.That(strides.Min() >= 0 && strides.Max() < 15, $"it moved {strides.Min()} to {strides.Max()}");
        }

        public static void AWrongGuessFadesFromWhereItWasDrawn()
        {
            ClientCore client = Opened(Tagged(Enters, Shot(1, 1000, 10)));
            Table shots = client.Store.Table("shot");
            Check.Equal((1040.0, 1040.0), (shots.DrawnPosition(0, 200).X, shots.DrawnPosition(0, 105).X));
            Check.Equal(1030, shots.DrawnPosition(0, 104).X);
            client.Receive(Records(ShotTurn(1, 1010, 0)), 0);
            Check.Same(
                new[] { 1030, 1020, 1010.0 }, new[] { 104, 105.5, 107 }.Select(at => shots.DrawnPosition(0, at).X));
        }

        public static void TheDelayGrowsWithJitterTooSlowlyToSeeUnlessItIsFixed()
        {
            foreach (ClientOptions options in new[] { new ClientOptions(), new ClientOptions { RenderDelay = 2 } })
            {
                ClientCore client = Opened(options);
                for (int tick = 1; tick <= 100; tick++)
                {
                    double before = client.RenderDelay;
                    client.Receive(Frame(), tick / 10.0 + 0.09, arrivedAt: tick / 10.0 + tick % 2 * 0.08);
                    client.RenderTick(tick / 10.0 + 0.09);
                    Check.Near(before, client.RenderDelay, 0.1);
                }

                Check.Near(options.RenderDelay ?? 1.25 + 0.8, client.RenderDelay, 0.05);
            }
        }

        public static void SmoothFieldsGoByTheShorterArcAndOthersStep()
        {
            ClientCore client = Opened(Tagged(Enters, Shot(1, 0, 0)));
            client.Receive(Records(ShotUpdate(1, heading: 192, all: 8, spin: 2)), 0);
            Table shots = client.Store.Table("shot");
            Check.Near(2 * Math.PI * 15 / 16, shots.DrawnFloat(0, "heading", 101.25));
            Check.Equal((2.0, 8.0), (shots.DrawnFloat(0, "glow", 101.25), shots.DrawnFloat(0, "charge", 101.25)));
            Check.Equal(new Vec2(2, -2), shots.DrawnVec2(0, "aim", 101.25));
            Check.Equal(new Vec3(2, 2, -2), shots.DrawnVec3(0, "size", 101.25));

            // It is sent as more than half a turn.
            Check.Equal(new Quat(0, 0, 0.8, -0.6), shots.Column<Quat>("facing")[0]);
            Check.Near(Math.Sin(-Math.Asin(0.8) / 4), shots.DrawnQuat(0, "facing", 101.25).Z);
            Check.Equal(FieldKind.Quat, shots.Archetype.Field("facing").Type.Kind);
        }

        public static void DrawingAWrongFieldOrRowIsAnErrorThatNamesIt()
        {
            Store store = Opened(Tagged(Enters, Ship(1), Shot(2, 0, 0))).Store;
            (Table ships, Table shots) = (store.Table("ship"), store.Table("shot"));
            Check.Throws<ArgumentException>("shot.aim is read as", () => shots.DrawnQuat(0, "aim", 0));
            Check.Throws<ArgumentException>("ship.hull is read as", () => ships.DrawnFloat(0, "hull", 0));
            Check.Throws<ArgumentException>("ship.fuel is absent", () => ships.DrawnFloat(0, "fuel", 0));
            Check.Throws<ArgumentOutOfRangeException>("6 fields", () => shots.DrawnFloat(0, 6, 0));
            Check.Throws<ArgumentOutOfRangeException>("1 rows", () => shots.DrawnFloat(1, "glow", 0));
            Check.Throws<ArgumentOutOfRangeException>("1 rows", () => shots.DrawnPosition(1, 0));
        }

        /// <summary>Gives the client each tick's message on time, and draws its first shot at 60 Hz.</summary>
        private static List<(double Tick, double X)> Watch(ClientCore client, int ticks, Func<int, byte[]> message)
        {
            var seen = new List<(double, double)>();
            for (int draw = DrawsATick; draw < (ticks + 1) * DrawsATick; draw++)
            {
                double now = draw / (10.0 * DrawsATick);
                if (draw % DrawsATick == 0) client.Receive(message(101 + draw / DrawsATick), now);
                double tick = client.RenderTick(now);
                seen.Add((tick, client.Store.Table("shot").DrawnPosition(0, tick).X));
            }

            return seen;
        }
    }
}
