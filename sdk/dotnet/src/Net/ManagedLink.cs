using System;
using System.Threading;
using System.Threading.Tasks;

namespace Kenning.Client
{
    /// <summary>A link over the runtime's own sockets, with a reading and a writing thread.</summary>
    internal sealed class ManagedLink : Link
    {
        private const int LingerMilliseconds = 1000;

        private readonly Thread reader;
        private Transport? transport;
        private Growable<byte> outbox = new Growable<byte>(ChunkBytes);

        public ManagedLink(Uri address, int inboxLimit, Func<double> now, Action onInput)
            : base(address, inboxLimit, now, onInput)
        {
            reader = new Thread(Read) { IsBackground = true, Name = "Kenning reader" };
            new Thread(ConnectAndWrite) { IsBackground = true, Name = "Kenning writer" }.Start();
        }

        public override bool IsBacklogged
        {
            get { lock (Gate) return outbox.Count >= BacklogBytes; }
        }

        public override void Send(ReadOnlySpan<byte> bytes)
        {
            if (bytes.IsEmpty) return;
            lock (Gate)
            {
                outbox.Append(bytes);
                Monitor.PulseAll(Gate);
            }
        }

        // An exit before the peer has hung up can reset the link, and Windows then discards what is unread there.
        public override void WaitUntilSent(int milliseconds) => reader.Join(milliseconds);

        // A peer that does not follow is cut off.
        protected override void OnClosing() =>
            Task.Delay(LingerMilliseconds).ContinueWith(_ => transport?.Dispose(), TaskScheduler.Default);

        // Transports throw many types, which differ by runtime, and one that left a thread would end the process.
        private void ConnectAndWrite()
        {
            try
            {
                transport = Transport.For(Address);
                transport.Connect();
            }
            catch (Exception exception)
            {
                Drop(exception.GetBaseException().Message);
                return;
            }

            MarkConnected();
            reader.Start();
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
            lock (Gate)
            {
                while (outbox.Count == 0 && !IsClosing && Ending == null) Monitor.Wait(Gate);
                (outbox, sending) = (sending, outbox);
                outbox.Clear();
                return sending.Count > 0;
            }
        }

        // A closing link reads on, since a socket closed with input unread may lose its goodbye.
        private void Read()
        {
            try
            {
                var buffer = new byte[ChunkBytes];
                int count;
                while ((count = transport!.Read(new ArraySegment<byte>(buffer, 0, NextReadSize()))) > 0)
                {
                    lock (Gate) Keep(buffer.AsSpan(0, count));
                    OnInput();
                }

                Drop("the server hung up");
            }
            catch (Exception exception)
            {
                Drop(exception.GetBaseException().Message);
            }
        }

        private int NextReadSize()
        {
            lock (Gate)
            {
                WaitForRoom();
                return Room;
            }
        }

        private void Drop(string why)
        {
            End(why);
            transport?.Dispose();
        }
    }
}
