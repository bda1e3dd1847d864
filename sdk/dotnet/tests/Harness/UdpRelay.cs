using System;
using System.Net;
using System.Net.Sockets;
using System.Threading;

namespace Kenning.Client.Tests
{
    /// <summary>Carries one client's packets to a server on loopback and back, and drops some.</summary>
    internal sealed class UdpRelay : IDisposable
    {
        private readonly Socket socket = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        private readonly Thread? carrier;
        private volatile bool isDone;
        private int dropped;

        /// <param name="serverPort">Null to drop every packet.</param>
        /// <param name="loss">The share to drop otherwise.</param>
        public UdpRelay(int? serverPort, double loss = 0)
        {
            socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
            if (serverPort is not int port) return;
            carrier = new Thread(() => Carry(new IPEndPoint(IPAddress.Loopback, port), loss)) { IsBackground = true };
            carrier.Start();
        }

        public EndPoint Address => socket.LocalEndPoint;

        public int Dropped => Volatile.Read(ref dropped);

        /// <summary>For one that drops every packet.</summary>
        public bool WasCalled => socket.Available > 0;

        public void Dispose()
        {
            isDone = true;
            carrier?.Join();
            socket.Dispose();
        }

        private void Carry(EndPoint server, double loss)
        {
            var (random, packet) = (new Random(1), new byte[65_536]);
            EndPoint? client = null;
            while (!isDone)
            {
                if (!socket.Poll(10_000, SelectMode.SelectRead)) continue;
                EndPoint from = new IPEndPoint(IPAddress.Loopback, 0);
                int length = socket.ReceiveFrom(packet, ref from);
                if (!from.Equals(server)) client = from;
                if (random.NextDouble() < loss) Interlocked.Increment(ref dropped);
                else socket.SendTo(packet, length, SocketFlags.None, from.Equals(server) ? client! : server);
            }
        }
    }
}
