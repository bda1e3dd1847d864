using System;
using System.IO;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Threading;

namespace Kenning.Client
{
    /// <summary>
    /// A blocking byte stream. One thread may read while another writes, and disposing it fails both.
    /// </summary>
    internal abstract class Transport : IDisposable
    {
        public static Transport For(Uri address) =>
            address.Scheme == "tcp" ? new TcpTransport(address) : new WebSocketTransport(address);

        public abstract void Connect();

        /// <summary>Reads at least one byte, or gives 0 at the end.</summary>
        public abstract int Read(ArraySegment<byte> buffer);

        public abstract void Write(ArraySegment<byte> bytes);

        public abstract void EndWriting();

        public abstract void Dispose();
    }

    internal sealed class TcpTransport : Transport
    {
        private readonly Socket socket = new Socket(SocketType.Stream, ProtocolType.Tcp);
        private readonly Uri address;

        public TcpTransport(Uri address) => this.address = address;

        public override void Connect()
        {
            // After any asynchronous call, .NET imitates blocking on this socket, and allocates for each read.
            socket.Connect(address.IdnHost, address.Port);
            socket.NoDelay = true;
        }

        public override int Read(ArraySegment<byte> buffer) =>
            socket.Receive(buffer.Array!, buffer.Offset, buffer.Count, SocketFlags.None);

        public override void Write(ArraySegment<byte> bytes)
        {
            while (bytes.Count > 0)
            {
                bytes = bytes.Slice(socket.Send(bytes.Array!, bytes.Offset, bytes.Count, SocketFlags.None));
            }
        }

        public override void EndWriting() => socket.Shutdown(SocketShutdown.Send);

        public override void Dispose() => socket.Dispose();
    }

    internal sealed class WebSocketTransport : Transport
    {
        // Servers limit the size of a WebSocket message, and boundaries mean nothing to the protocol.
        private const int MaxMessageBytes = 4096;

        private readonly ClientWebSocket socket = new ClientWebSocket();
        private readonly Uri address;

        public WebSocketTransport(Uri address) => this.address = address;

        public override void Connect() => socket.ConnectAsync(address, CancellationToken.None).GetAwaiter().GetResult();

        public override int Read(ArraySegment<byte> buffer)
        {
            while (true)
            {
                WebSocketReceiveResult read =
                    socket.ReceiveAsync(buffer, CancellationToken.None).GetAwaiter().GetResult();
                if (read.MessageType == WebSocketMessageType.Close) return 0;
                if (read.MessageType == WebSocketMessageType.Text)
                {
                    throw new IOException("the server sent text, so it is no Kenning server");
                }

                if (read.Count > 0) return read.Count;
            }
        }

        public override void Write(ArraySegment<byte> bytes)
        {
            for (int at = 0; at < bytes.Count; at += MaxMessageBytes)
            {
                ArraySegment<byte> message = bytes.Slice(at, Math.Min(MaxMessageBytes, bytes.Count - at));
                socket.SendAsync(message, WebSocketMessageType.Binary, true, CancellationToken.None)
                    .GetAwaiter().GetResult();
            }
        }

        public override void EndWriting() =>
            socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, "", CancellationToken.None)
                .GetAwaiter().GetResult();

        public override void Dispose() => socket.Dispose();
    }
}
