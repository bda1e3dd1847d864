using System;
using System.Threading;

namespace Kenning.Client
{
    /// <summary>
    /// One attempt to reach the server. What arrives waits in a bounded inbox, so that the game's thread never waits
    /// for the network.
    /// </summary>
    internal abstract class Link
    {
        protected const int ChunkBytes = 16 << 10;
        protected const int BacklogBytes = 64 << 10;

        private readonly int inboxLimit;
        private readonly Func<double> now;
        private Inbox inbox = new Inbox(ChunkBytes);
        private Inbox taken = new Inbox(ChunkBytes);
        private volatile bool hasConnected;
        private volatile string? ending;

        protected Link(Uri address, int inboxLimit, Func<double> now, Action onInput) =>
            (Address, this.inboxLimit, this.now, OnInput) = (address, inboxLimit, now, onInput);

        public Uri Address { get; }

        /// <summary>Nothing may be sent until then.</summary>
        public bool HasConnected => hasConnected;

        /// <summary>Why nothing more will arrive, if so.</summary>
        public string? Ending => ending;

        public int BufferedBytes
        {
            get { lock (Gate) return inbox.Count; }
        }

        /// <summary>
        /// Whether to hold further output back. It then waits in the client's own queues, which are bounded.
        /// </summary>
        public abstract bool IsBacklogged { get; }

        /// <summary>Guards all that the link's threads share with the game's.</summary>
        protected object Gate { get; } = new object();

        protected Action OnInput { get; }

        protected bool IsClosing { get; private set; }

        /// <summary>How many bytes to read next, at most. A closing link reads on, and keeps nothing.</summary>
        protected int Room => IsClosing ? ChunkBytes : Math.Clamp(inboxLimit - inbox.Count, 0, ChunkBytes);

        public abstract void Send(ReadOnlySpan<byte> bytes);

        /// <summary>A link that has no datagrams is owed none.</summary>
        public virtual void SendDatagram(ReadOnlySpan<byte> datagram)
        {
        }

        /// <summary>What has arrived, valid until the next call, and why nothing more will, if so.</summary>
        public Inbox Take(out string? ended)
        {
            lock (Gate)
            {
                (inbox, taken) = (taken, inbox);
                inbox.Clear();
                ended = Ending;
                if (taken.Count >= inboxLimit) Monitor.PulseAll(Gate);
                return taken;
            }
        }

        /// <summary>Sends what is queued and hangs up.</summary>
        public void Close()
        {
            lock (Gate)
            {
                if (IsClosing) return;
                IsClosing = true;
                OnClosing();
                Monitor.PulseAll(Gate);
            }
        }

        public abstract void WaitUntilSent(int milliseconds);

        protected abstract void OnClosing();

        protected void MarkConnected()
        {
            hasConnected = true;
            OnInput();
        }

        protected void WaitForRoom()
        {
            while (Room == 0) Monitor.Wait(Gate);
        }

        protected void Keep(ReadOnlySpan<byte> read)
        {
            if (!IsClosing) inbox.Add(read, now());
        }

        protected void KeepDatagram(ReadOnlySpan<byte> datagram)
        {
            if (!IsClosing) inbox.AddDatagram(datagram, now());
        }

        protected void End(string why)
        {
            lock (Gate)
            {
                ending = why;
                Monitor.PulseAll(Gate);
            }

            OnInput();
        }
    }
}
