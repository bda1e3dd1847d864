using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class SessionTests
    {
        public static void TheWaitDoublesUpToTenSecondsAndAWelcomeResetsIt()
        {
            var client = new ClientCore();
            double now = 0;
            void Fail(double ceiling)
            {
                client.ConnectFailed(now, "refused");
                double wait = client.RetryAt - now;
                Check.That(wait >= ceiling / 2 - 0.001 && wait <= ceiling + 0.001, $"it waits {wait} s of {ceiling} s");
                now = client.RetryAt;
            }

            foreach (double ceiling in new[] { 0.25, 0.5, 1, 2, 4, 8, 10, 10 }) Fail(ceiling);
            client.LinkOpened(now);
            client.Receive(Welcome(), now);
            client.LinkLost(now);
            Fail(0.5);
        }

        public static void ALinkThatIsBackLateInTheGracePeriodIsTriedInTime()
        {
            for (int round = 0; round < 50; round++)
            {
                // The server may have started its 60 s as the silence began.
                ClientCore client = Opened();
                client.Advance(10);
                int attempts = 1;
                for (; client.RetryAt < 58.9; attempts++) client.ConnectFailed(client.RetryAt, "unreachable");
                Check.That(client.RetryAt < 60 && attempts < 25, $"attempt {attempts} is at {client.RetryAt} s");
            }
        }

        public static void WithReconnectOffALostLinkEndsTheSession()
        {
            var client = new ClientCore(new ClientOptions { Reconnect = false });
            client.LinkOpened(0);
            client.Receive(Join(Welcome(), Reset(Tagged(Enters, Ship(1)))), 0);
            client.LinkLost(0);
            Check.Equal((ClientState.Stopped, false, 0), (client.State, client.HasSession, client.Store.Count));
        }

        public static void AMismatchNamesBothSides()
        {
            static Disconnect Meet(byte[] welcome)
            {
                var client = new ClientCore(new ClientOptions { ExpectedCatalogHash = "00000000000000FF" });
                client.LinkOpened(0);
                client.Receive(welcome, 0);
                return client.LastDisconnect!;
            }

            Check.Contains(
                "is 01020304050607ab, but this client was built for 00000000000000ff", Meet(Welcome()).Message);
            Check.Contains("version 9 and this client 2", Meet(Sized(1, 9)).Message);
        }

        public static void TheClockFollowsADriftingServerThroughJitterAndAStall()
        {
            foreach (double speed in new[] { 0.99, 1, 1.01 })
            {
                var random = new Random(1);
                ClientCore client = Opened();
                double last = 0, now = 0;
                for (int tick = 102; tick < 2000; tick++)
                {
                    double stall = tick < 1000 ? 0 : 2;
                    now = Math.Max(now, (tick - 100) / 10.0 / speed + stall + random.NextDouble() * 0.05);
                    client.Receive(Frame(), now);
                    double reading = client.ServerTick(now);
                    Check.That(reading >= last, "it ran backwards");
                    Check.That(
                        tick is < 200 or (>= 1000 and < 1200) || Math.Abs(reading - tick) < 1,
                        $"it reads {reading} at {tick}");
                    last = reading;
                }
            }
        }

        public static void AHandlerThatThrowsCostsNoFrame()
        {
            ClientCore client = Opened();
            client.FrameApplied += store => throw new FormatException($"at {store.Tick}");
            byte[] frames = Join(Frame(Tagged(Enters, Ship(1))), Frame(Tagged(Enters, Ship(2))));
            Check.Throws<FormatException>("at 102", () => client.Receive(frames, 0));
            Check.Equal(2, client.Store.Count);
            Check.Same(new[] { Ack(103) }, client.Sent(0));
        }

        public static void AHandlerThatThrowsCostsNoOtherHandlerItsTurn()
        {
            ClientCore client = Opened();
            var heard = new List<string>();
            Action<Store> removed = _ => heard.Add("removed"), fails = _ => throw new FormatException("frame");
            client.FrameApplied += removed;
            client.FrameApplied += fails + (store => heard.Add($"frame {store.Tick}"));
            client.FrameApplied -= removed;
            client.SessionEnded += () => throw new FormatException("ended");
            client.SessionEnded += () => heard.Add("ended");
            client.Disconnected += _ => throw new FormatException("disconnected");
            client.Disconnected += _ => heard.Add("disconnected");
            Check.Throws<FormatException>("frame", () => client.Receive(Join(Frame(), Frame()), 0));
            Check.Throws<FormatException>("ended", client.Close);
            Check.Same(new[] { "frame 102", "frame 103", "ended", "disconnected" }, heard);
        }

        public static void AHandlerMayNotFeedItsClient()
        {
            ClientCore client = Opened();
            client.FrameApplied += _ => client.Receive(Frame(), 0);
            Check.Throws<InvalidOperationException>("A handler", () => client.Receive(Frame(), 0));
            Check.Equal(102, client.Store.Tick);
        }

        public static void AnyHandlerMaySendOrCloseAtAnyPoint()
        {
            for (int closeAt = 0; closeAt < 30; closeAt++)
            {
                ClientCore client = Opened();
                var (sent, settled, calls) = (0, 0, 0);
                var ends = new List<DisconnectCause>();
                void Meddle()
                {
                    if (sent < 20 && client.TrySend(Steer(client.Store), 0, out _)) sent++;
                    client.TakeOutgoing(0);
                    if (calls++ == closeAt) client.Close();
                }

                client.Welcomed += _ => Meddle();
                client.SessionEnded += Meddle;
                client.FrameApplied += _ => Meddle();
                client.FootprintRefused += _ => Meddle();
                client.CommandSettled += _ => settled++;
                client.CommandSettled += _ => Meddle();
                client.Disconnected += end => ends.Add(end.Cause);
                client.Disconnected += _ => Meddle();
                foreach (bool resumed in new[] { true, false })
                {
                    client.Receive(Join(Frame(), Frame(Tagged(Refused, 2, 0, 6), Tagged(Owner, 1, 0))), 0);
                    client.LinkLost(0);
                    if (client.State == ClientState.Waiting) client.LinkOpened(0);
                    client.Receive(Join(Welcome(resumed), Reset()), 0);
                }

                client.Close();
                Check.Equal((ClientState.Stopped, false, sent), (client.State, client.HasSession, settled));
                Check.Same(new[] { DisconnectCause.Left }, ends.SkipWhile(cause => cause == DisconnectCause.Lost));
            }
        }
    }
}
