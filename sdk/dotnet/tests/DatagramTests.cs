using System.Collections.Generic;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>What the golden streams do not reach.</summary>
    internal static class DatagramTests
    {
        private static readonly byte[] Probe = Join(0, 101);

        public static void AProbeIsAnsweredUnlessDatagramsAreOff()
        {
            foreach (bool isOn in new[] { true, false })
            {
                ClientCore client = Opened(new ClientOptions { Datagrams = isOn });
                client.ReceiveDatagram(Probe, 1, arrivedAt: 0.99);
                string receipt = Hex(Sized(7, 101, 0, 101, 100, 0, 0, 0));
                Check.Same(isOn ? new[] { receipt } : new string[0], client.SentDatagrams(1));
            }
        }

        public static void ALateFrameHasItsOwnTickAndListsOnlyWhatItDid()
        {
            ClientCore client = WithBase(new ClientOptions());
            Table shots = client.Store.Table("shot");
            var seen = new List<(long, long, bool, bool)>();
            int glow = shots.Archetype.Field("glow").Index;
            client.FrameApplied += store =>
                seen.Add((store.FrameTick, store.Tick, shots.Moved(0), shots.Changed(0, glow)));
            client.ReceiveDatagram(Datagram(103, 102, Tagged(Motions, 1, 2, ShotMotion(5, 40, 2, 1))), 0);
            client.Receive(Frame(), 0);
            Check.Same(new[] { (103L, 103L, true, true), (102L, 103L, false, false) }, seen);
        }

        public static void ALostLinkHasNoBaseAndOwesNoReceipt()
        {
            ClientCore client = WithBase(new ClientOptions());
            client.ReceiveDatagram(Probe, 0);
            Check.That(client.UsesDatagrams);
            client.LinkLost(0);
            Check.That(!client.UsesDatagrams && client.TakeDatagram(0).IsEmpty);
        }

        public static void ThoseThatWaitForAFrameStopTheClientAtItsLimit()
        {
            ClientCore client = WithBase(new ClientOptions { MaxDatagramBytes = 4096 });
            for (int tick = 102; tick < 200; tick++) client.ReceiveDatagram(Datagram(tick, 102), 0);
            Check.Equal((ClientState.Stopped, DisconnectCause.Limit), (client.State, client.LastDisconnect!.Cause));
            Check.Contains("MaxDatagramBytes", client.LastDisconnect.Message);
        }

        public static void AHandlerMayCloseTheClient()
        {
            ClientCore client = WithBase(new ClientOptions());
            client.FrameApplied += _ => client.Close();
            client.ReceiveDatagram(Datagram(102, 101), 0);
            Check.Same(new[] { Hex(6) }, client.Sent(0));
            Check.That(client.TakeDatagram(0).IsEmpty);
        }

        private static ClientCore WithBase(ClientOptions options)
        {
            ClientCore client = Opened(options, Tagged(Enters, Shot(5, 0, 1)));
            client.Receive(Base(), 0);
            return client;
        }
    }
}
