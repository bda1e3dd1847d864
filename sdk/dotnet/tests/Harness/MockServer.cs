using System;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Security.Cryptography;
using System.Text;
using System.Threading;

namespace Kenning.Client.Tests
{
    /// <summary>
    /// Plays the server's part on loopback, one link at a time, on the test's own thread. It polls the client whenever
    /// it has to wait.
    /// </summary>
    internal sealed class MockServer : IDisposable
    {
        private readonly TcpListener listener = new TcpListener(IPAddress.Loopback, 0);
        private readonly bool isWebSocket;
        private readonly byte[] scratch = new byte[4096];
        private Socket? link;
        private byte[] mask = new byte[4];
        private int payloadLength;
        private int payloadRead;

        public MockServer(string scheme)
        {
            listener.Start();
            isWebSocket = scheme == "ws";
            Address = new Uri($"{scheme}://{listener.LocalEndpoint}/play");
        }

        public Uri Address { get; }

        public bool HasCaller => listener.Pending();

        /// <summary>The seconds that the last Ack says its frame waited.</summary>
        public double AckWait { get; private set; }

        /// <summary>The client to poll, unless it polls itself.</summary>
        public Connection? Polled { get; set; }

        public Connection Connect(ConnectionOptions? options = null) => Polled = new Connection(Address, options);

        public void Until(Func<bool> condition)
        {
            for (Polled?.Poll(); !condition(); Polled?.Poll()) Thread.Sleep(1);
        }

        /// <summary>Takes the next link, and gives its Hello.</summary>
        public string Accept()
        {
            TakeLink();
            if (isWebSocket) Upgrade();
            return Read()!;
        }

        public int AcceptFirstByte()
        {
            TakeLink();
            return ReadByte();
        }

        /// <summary>Takes a link as far as the acknowledgement of a reset with these blocks.</summary>
        public void Open(params object[] blocks) => OpenWith(World.Sections, blocks);

        /// <summary>The same, with another catalog.</summary>
        public void OpenWith(byte[] sections, params object[] blocks)
        {
            Accept();
            Send(World.Welcome(sections: sections), World.Reset(blocks));
            Check.Equal(World.Ack(101), Read());
        }

        /// <summary>
        /// The body of the client's next message, or null once it has hung up. An Ack's time, which no test can know,
        /// goes to <see cref="AckWait"/> and reads as 0.
        /// </summary>
        public string? Read()
        {
            if (Wire.ReadBody(isWebSocket ? ReadPayloadByte : ReadByte) is not byte[] body) return null;
            if (body[0] != 2) return Wire.Hex(body);
            int start = Array.FindLastIndex(body, body.Length - 2, next => next < 128) + 1;
            AckWait = body.Skip(start).Select((next, at) => (long)(next & 127) << 7 * at).Sum() / 10_000.0;
            return Wire.Hex(body.Take(start).ToArray(), 0);
        }

        public void Send(params object[] messages) => SendRaw(Wrap(Wire.Join(messages)));

        public void SendRaw(byte[] bytes) => link!.Send(bytes);

        /// <summary>What carries these bytes on this transport.</summary>
        public byte[] Wrap(byte[] bytes)
        {
            if (!isWebSocket) return bytes;
            byte[] length = BitConverter.GetBytes((long)bytes.Length).Reverse().ToArray();
            if (bytes.Length < 126) return Wire.Join(0x82, bytes.Length, bytes);
            return bytes.Length < 65536
                ? Wire.Join(0x82, 126, length.Skip(6).ToArray(), bytes)
                : Wire.Join(0x82, 127, length, bytes);
        }

        /// <summary>Waits for something from the client, and allocates nothing.</summary>
        public void Discard() => link!.Receive(scratch);

        public void HangUp() => link?.Dispose();

        public void Dispose()
        {
            HangUp();
            listener.Stop();
        }

        private void TakeLink()
        {
            Until(() => HasCaller);
            HangUp();
            link = listener.AcceptSocket();
            (link.NoDelay, payloadLength, payloadRead) = (true, 0, 0);
        }

        private int ReadByte()
        {
            Until(() => link!.Poll(0, SelectMode.SelectRead));
            return link!.Receive(scratch, 1, SocketFlags.None) == 1 ? scratch[0] : -1;
        }

        private int ReadPayloadByte()
        {
            while (payloadRead == payloadLength)
            {
                int head = ReadByte();
                if (head is -1 or 0x88) return -1;
                Check.Equal(0x82, head);
                (payloadLength, payloadRead) = (ReadByte() & 127, 0);
                if (payloadLength == 126) payloadLength = ReadByte() << 8 | ReadByte();
                mask = mask.Select(_ => (byte)ReadByte()).ToArray();
            }

            return ReadByte() ^ mask[payloadRead++ % 4];
        }

        private void Upgrade()
        {
            string request = "";
            while (!request.EndsWith("\r\n\r\n", StringComparison.Ordinal)) request += checked((char)ReadByte());
            Check.Contains("GET /play ", request);
            string key = request.Split("\r\n")
                .Single(line => line.StartsWith("Sec-WebSocket-Key:", StringComparison.Ordinal)).Split(' ')[1];
            using var sha1 = SHA1.Create();
            byte[] accept = sha1.ComputeHash(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
            SendRaw(Encoding.ASCII.GetBytes(
                "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                + $"Sec-WebSocket-Accept: {Convert.ToBase64String(accept)}\r\n\r\n"));
        }
    }
}
