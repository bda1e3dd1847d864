using System;
using System.Threading;
using System.Threading.Tasks;

namespace Kenning.Client
{
    /// <summary>
    /// One attempt to reach the server. A reading and a writing thread move bytes between the transport and two bounded
    /// buffers, so that the game's thread never waits for the network.
    /// </summary>
    internal sealed class Link
    {
        private const int ChunkBytes = 16 << 10;
        private const int BacklogBytes = 64 << 10;
        private const int LingerMilliseconds = 1000;

        private readonly object gate = new object();
        private readonly Uri address;
        private readonly int inboxLimit;
        private readonly Func<double> now;
        private readonly Action onInput;
        private readonly Thread writer;
        private Transport? transport;
        private Inbox inbox = new Inbox(ChunkBytes);
        private Inbox taken = new Inbox(ChunkBytes);
        private Growable<byte> outbox = new Growable<byte>(ChunkBytes);
        private string? ending;
        private bool isClosing;

        public Link(Uri address, int inboxLimit, Func<double> now, Action onInput)
        {
            (this.address, this.inboxLimit, this.now, this.onInput) = (address, inboxLimit, now, onInput);
            writer = new Thread(ConnectAndWrite) { IsBackground = true, Name = "Kenning writer" };
            writer.Start();
        }

        public bool HasConnected { get; private set; }

        public int BufferedBytes
        {
            get { lock (gate) return inbox.Count; }
        }

        /// <summary>
        /// Whether to hold further output back. It then waits in the client's own queues, which are bounded.
        /// </summary>
        public bool IsBacklogged
        {
            get { lock (gate) return outbox.Count >= BacklogBytes; }
        }

        public void Send(ReadOnlySpan<byte> bytes)
        {
            if (bytes.IsEmpty) return;
            lock (gate)
            {
                outbox.Append(bytes);
                Monitor.PulseAll(gate);
            }
        }

        /// <summary>What has arrived, valid until the next call, and why nothing more will, if so.</summary>
        public Inbox Take(out string? ended)
        {
            lock (gate)
            {
                (inbox, taken) = (taken, inbox);
                inbox.Clear();
                ended = ending;
                if (taken.Count >= inboxLimit) Monitor.PulseAll(gate);
                return taken;
            }
        }

        /// <summary>
        /// Sends what is queued and hangs up. A peer that does not follow within a second is cut off.
        /// </summary>
        public void Close()
        {
            lock (gate)
            {
                isClosing = true;
                Monitor.PulseAll(gate);
            }

            Task.Delay(LingerMilliseconds).ContinueWith(_ => transport?.Dispose(), TaskScheduler.Default);
        }

        public void WaitUntilSent(int milliseconds) => writer.Join(milliseconds);

        // Transports throw many types, which differ by runtime, and one that left a thread would end the process.
        private void ConnectAndWrite()
        {
            try
            {
                transport = Transport.For(address);
                transport.Connect();
            }
            catch (Exception exception)
            {
                End($"{address.Authority}: {exception.GetBaseException().Message}");
                return;
            }

            lock (gate)
            {
                HasConnected = true;
                // The greeting of a link that was given up would open a session, or spend the resume token.
                if (isClosing) outbox.Clear();
            }

            new Thread(Read) { IsBackground = true, Name = "Kenning reader" }.Start();
            try
            {
                var sending = new Growable<byte>(ChunkBytes);
                while (WaitForOutput(ref sending)) transport.Write(sending.Segment);
                transport.EndWriting();
            }
            catch (Exception)
            {
                // The reader reports the loss, after any Close that is still on its way in.
            }
        }

        private bool WaitForOutput(ref Growable<byte> sending)
        {
            lock (gate)
            {
                while (outbox.Count == 0 && !isClosing && ending == null) Monitor.Wait(gate);
                (outbox, sending) = (sending, outbox);
                outbox.Clear();
                return sending.Count > 0;
            }
        }

        private void Read()
        {
            try
            {
                var buffer = new byte[ChunkBytes];
                int count;
                while ((count = transport!.Read(new ArraySegment<byte>(buffer, 0, WaitForRoom()))) > 0)
                {
                    lock (gate)
                    {
                        // A closing link reads on, since a socket closed with input unread may lose its goodbye.
                        if (!isClosing) inbox.Add(buffer.AsSpan(0, count), now());
                    }

                    onInput();
                }

                End("the server hung up");
            }
            catch (Exception exception)
            {
                End(exception.GetBaseException().Message);
            }
        }

        private int WaitForRoom()
        {
            lock (gate)
            {
                while (inbox.Count >= inboxLimit && !isClosing) Monitor.Wait(gate);
                return isClosing ? ChunkBytes : Math.Min(ChunkBytes, inboxLimit - inbox.Count);
            }
        }

        private void End(string why)
        {
            lock (gate)
            {
                ending = why;
                Monitor.PulseAll(gate);
            }

            transport?.Dispose();
            onInput();
        }
    }
}
