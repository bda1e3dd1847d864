using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    internal static class FogTests
    {
        public static void ATextureHasAByteForEachTileAndNoMore()
        {
            // The second chunk is all lit, but only one column of two rows is in the realm.
            Fog fog = Opened(Tagged(Lit, 1, 4.0, 9, 2, 0, 0x0201UL, 0, ulong.MaxValue)).Store.Fog;
            var texture = new byte[19];
            fog.Fill(texture, lit: 7, dark: 1);
            Check.Equal(Hex(7, 1, 1, 1, 1, 1, 1, 1, 7, 1, 7, 1, 1, 1, 1, 1, 1, 7, 0), Hex(texture));
            Check.That(fog.IsLit(8, 1));
            Check.That(!fog.IsLit(9, 1) && !fog.IsLit(8, 2) && !fog.IsLit(-1, 0) && !fog.IsLit(0, int.MinValue));
            Check.Throws<ArgumentException>("9 by 2", () => fog.Fill(new byte[17]));
        }

        public static void EachStoreSaysWhenItChanged()
        {
            ClientCore client = Opened(new ClientOptions { Timeline = true });
            client.PollTimeline(1);
            var (newest, drawn) = (new List<(bool, bool)>(), new List<(bool, bool)>());
            client.FrameApplied += store => newest.Add((store.Fog.Changed, store.Fog.IsLit(0, 0)));
            client.Timeline.FrameApplied += store => drawn.Add((store.Fog.Changed, store.Fog.IsLit(0, 0)));
            byte[] reset = Sized(128 + 1 + 16, 2, 0, RealmAndView);
            client.Receive(Join(Frame(Tagged(Lit, 1, 4.0, 1, 1, 0, 1UL)), Frame(), reset), 1);
            client.PollTimeline(5);
            Check.Same(new[] { (true, true), (false, true), (true, false) }, newest);
            Check.Same(newest, drawn);
        }

        public static void ItEndsWithTheSession()
        {
            ClientCore client = Opened(Tagged(Lit, 1, 4.0, 1, 1, 0, 1UL));
            Fog fog = client.Store.Fog;
            Check.That(fog.IsLit(0, 0));
            client.Receive(Close(CloseReason.Shutdown), 0);
            fog.Fill(Span<byte>.Empty);
            Check.Equal((0, (0, 0), false), (fog.TileSide, fog.Size, fog.IsLit(0, 0)));
        }

        public static void ALargeSizeTakesNoMemory()
        {
            ClientCore client = Opened(Tagged(Lit, 1, 4.0, 1, 1, 0, 1UL));
            byte[] largest = Tagged(Lit, 1, 4.0, Var(4096), Var(4096), Var(512 * 512 - 1), 1UL << 63);
            byte[] frame = Frame(Enumerable.Repeat(largest, 1000));
            long before = GC.GetAllocatedBytesForCurrentThread();
            client.Receive(frame, 0);
            long taken = GC.GetAllocatedBytesForCurrentThread() - before;
            Check.That(taken < 4 * frame.Length, $"{frame.Length} bytes took {taken}");
            Check.That(client.Store.Fog.IsLit(4095, 4095));
        }
    }
}
