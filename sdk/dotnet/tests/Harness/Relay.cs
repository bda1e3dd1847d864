using System;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Threading;

namespace Kenning.Client.Tests
{
    /// <summary>Carries links to a server on loopback, so that a test can cut one.</summary>
    internal sealed class Relay : IDisposable
    {
        private readonly TcpListener listener = new TcpListener(IPAddress.Loopback, 0);
        private readonly int serverPort;
        private TcpClient? toClient;
        private TcpClient? toServer;
        private Thread? fromServer;

        public Relay(int serverPort)
        {
            this.serverPort = serverPort;
            listener.Start();
        }

        public EndPoint Address => listener.LocalEndpoint;

        /// <summary>Joins a caller to the server, if one is waiting.</summary>
        public void Answer()
        {
            if (!listener.Pending()) return;
            Cut();
            (toClient, toServer) = (listener.AcceptTcpClient(), new TcpClient(AddressFamily.InterNetwork));
            toServer.Connect(IPAddress.Loopback, serverPort);
            Carry(toClient.GetStream(), toServer.GetStream());
            fromServer = Carry(toServer.GetStream(), toClient.GetStream());
        }

        /// <summary>Waits until the server has ended the link, and passes that on.</summary>
        public void WaitForTheServerToHangUp()
        {
            fromServer!.Join();
            toClient!.Client.Shutdown(SocketShutdown.Send);
        }

        /// <summary>Ends the link with no word to either end.</summary>
        public void Cut()
        {
            toClient?.Dispose();
            toServer?.Dispose();
        }

        public void Dispose()
        {
            Cut();
            listener.Stop();
        }

        private static Thread Carry(Stream from, Stream to)
        {
            var thread = new Thread(() => Copy(from, to)) { IsBackground = true };
            thread.Start();
            return thread;
        }

        private static void Copy(Stream from, Stream to)
        {
            try
            {
                from.CopyTo(to);
            }
            catch (Exception cut) when (cut is IOException or ObjectDisposedException or NotSupportedException)
            {
                // The last is what CopyTo says of a stream that was closed before it began.
            }
        }
    }
}
