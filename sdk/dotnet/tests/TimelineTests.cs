using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class TimelineTests
    {
        public static void AShotIsDrawnUntilTheRenderTimeReachesItsHit()
        {
            ClientCore client = WithTimeline(Tagged(Enters, Shot(1, 1000, 10)));
            var hits = new List<long>();
            client.Timeline.FrameApplied += store => hits.AddRange(store.Events.ToArray().Select(_ => store.Tick));
            client.Receive(Frame(Tagged(Leaves, 1), Tagged(Event, 0, (ushort)9)), 0.1);
            client.PollTimeline(0.35);
            Table shots = client.Timeline.Store.Table("shot");
            Check.Equal((0, 1, 0), (client.Store.Count, shots.Count, hits.Count));
            Check.Equal((1005.0, 1010.0), (shots.DrawnPosition(0, 101.5).X, shots.DrawnPosition(0, 103).X));

            client.PollTimeline(0.45);
            Check.Equal((0, 102L), (shots.Count, hits.Single()));
        }

        public static void ItGoesThroughTheSameStatesAsTheStoreAndDrawsItsOwnEntities()
        {
            var random = new Random(1);
            ClientCore client = WithTimeline();
            var (states, held, compared) = (new Queue<string[]>(), new HashSet<int>(), 0);
            client.PollTimeline(0);
            client.FrameApplied += store => states.Enqueue(Report.Frame(store).Concat(Report.Dump(store)).ToArray());
            client.Timeline.FrameApplied += store =>
            {
                if (store.WasReset) return;
                Check.Same(states.Dequeue(), Report.Frame(store).Concat(Report.Dump(store)));
                Table shots = store.Table("shot");
                for (int row = 0; row < shots.Count; row++, compared++)
                {
                    Check.Equal(shots.Position(row, store.Tick), shots.DrawnPosition(row, store.Tick));
                    Check.Equal(shots.Column<float>("glow")[row], shots.DrawnFloat(row, "glow", store.Tick));
                }
            };
            byte[] Change(int id) =>
                held.Add(id) ? Tagged(Enters, Shot(id, random.Next(9000), random.Next(9)))
                : random.Next(3) == 0 && held.Remove(id) ? Tagged(Leaves, id)
                : Tagged(Updates, 1, ShotTurn(id, random.Next(9000), 1), ShotUpdate(id, 0, random.Next(99), 0));
            for (int tick = 1; tick <= 300; tick++)
            {
                IEnumerable<int> ids = Enumerable.Range(0, 8).Where(_ => random.Next(2) == 0);
                client.Receive(Frame(ids.Select(Change)), tick / 10.0);
                client.PollTimeline(tick / 10.0);
            }

            Check.That(compared > 1000 && states.Count is > 0 and < 5, $"{states.Count} frames are waiting");
        }

        public static void AHandlerThatThrowsOrClosesCostsNoFrame()
        {
            ClientCore client = WithTimeline();
            var seen = new List<string>();
            client.Timeline.SessionEnded += () => seen.Add("ended");
            client.Timeline.FrameApplied += store =>
            {
                seen.Add($"{store.Tick}");
                client.Close();
                client.PollTimeline(0.35);
            };
            client.Receive(Frame(Tagged(Enters, Shot(1, 0, 1))), 0.1);
            Check.Throws<InvalidOperationException>("A handler", () => client.PollTimeline(0.35));
            Check.Same(new[] { "101", "102", "ended" }, seen);
            Check.Equal(0, client.Timeline.Store.Count);
        }

        public static void OneThatIsNeverAdvancedStopsTheClientAtItsLimit()
        {
            ClientCore client = Opened(new ClientOptions { Timeline = true, MaxTimelineBytes = 4096 });
            for (int count = 0; count < 100; count++) client.Receive(Frame(), 0);
            Check.Equal((ClientState.Stopped, DisconnectCause.Limit), (client.State, client.LastDisconnect!.Cause));
            Check.Contains("MaxTimelineBytes", client.LastDisconnect.Message);
        }

        public static void ThereIsNoneUnlessItIsAskedFor() =>
            Check.Throws<InvalidOperationException>("set Timeline", () => _ = Opened().Timeline);

        private static ClientCore WithTimeline(params object[] blocks) =>
            Opened(new ClientOptions { Timeline = true, RenderDelay = 3 }, blocks);
    }
}
