using System;
using System.Threading;
using static Kenning.Client.Tests.Wire;
using static Kenning.Client.Tests.World;

namespace Kenning.Client.Tests
{
    /// <summary>
    /// Links through the C library, most of them to a running <c>kenning demo</c>. Run it with sdk/with-demo, where the
    /// runtime can find that library.
    /// </summary>
    internal static class NativeVisit
    {
        public static readonly Action[] All =
        {
            WebTransportPlaysThroughARelayThatDropsPackets,
            ANetworkThatDropsAllUdpFallsBackToAWebSocket,
            OnlyTheNamedCertificateIsTrusted,
            ALostLinkIsResumedAndDisposingSaysGoodbye,
            APollAllocatesNothingOnItsThread,
        };

        private static Uri Demo(string scheme) => new Uri(DemoVisit.Variable($"DEMO_{scheme}_URL"));

        private static Uri Through(UdpRelay relay) => new Uri($"https://{relay.Address}{Demo("HTTPS").Fragment}");

        private static void Until(Connection client, Func<bool> condition)
        {
            for (client.Poll(); !condition(); client.Poll())
            {
                Check.That(client.LastDisconnect == null, $"{client.LastDisconnect}");
                Thread.Sleep(2);
            }
        }

        private static void WebTransportPlaysThroughARelayThatDropsPackets()
        {
            using var relay = new UdpRelay(Demo("HTTPS").Port, loss: 0.1);
            DemoVisit.MakeWithDatagrams(Through(relay));
            Check.That(relay.Dropped > 0, "no packet was dropped");
        }

        private static void ANetworkThatDropsAllUdpFallsBackToAWebSocket()
        {
            using var relay = new UdpRelay(null);
            var webSocket = new Uri($"ws://127.0.0.1:{DemoVisit.Variable("DEMO_WS_PORT")}");
            using var client = new Connection(new[] { Through(relay), webSocket });
            Until(client, () => client.Store.Count > 0);
            Check.Equal((true, webSocket, false), (relay.WasCalled, client.Url, client.UsesDatagrams));
        }

        private static void OnlyTheNamedCertificateIsTrusted()
        {
            foreach (Uri address in new[] { Demo("TLS"), Demo("WSS"), Demo("HTTPS") })
            {
                using var client = new Connection(address);
                Until(client, () => client.Store.Count > 0);

                var another = new Uri($"{address.Scheme}://{address.Authority}#sha256={new string('0', 64)}");
                using var wary = new Connection(another, new ConnectionOptions { Reconnect = false });
                Check.Contains("certificate", wary.RunAsync().Result.Message);
            }
        }

        private static void ALostLinkIsResumedAndDisposingSaysGoodbye()
        {
            using var server = new MockServer("tcp");
            Connection client = Natively(server);
            server.Open();
            server.HangUp();
            Check.Equal(Hello(cached: true, token: 1, tick: 101), server.Accept());
            Check.Contains("or the network failed", client.LastDisconnect!.Message);
            server.Send(Welcome(resumed: true, withCatalog: false, token: 2), Reset());
            Check.Equal(Ack(101), server.Read());
            client.Dispose();
            Check.Same(new[] { Hex(6), null }, new[] { server.Read(), server.Read() });
        }

        private static void APollAllocatesNothingOnItsThread()
        {
            using var server = new MockServer("tcp");
            using Connection client = Natively(server);
            Check.Equal(0, AllocationTests.AllocatingOver(server, client, GC.GetAllocatedBytesForCurrentThread));
        }

        private static Connection Natively(MockServer server) => server.Polled =
            new Connection(new Uri($"tcp://{server.Address.Authority}"), new ConnectionOptions { NativeLink = true });
    }
}
