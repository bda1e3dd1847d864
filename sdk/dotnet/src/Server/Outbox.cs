using System;

namespace Kenning.Server
{
    /// <summary>A link's part of its stream for a tick, or one of its datagrams.</summary>
    public readonly ref struct Outgoing
    {
        internal Outgoing(in NativeOutgoing native, ReadOnlySpan<byte> bytes)
        {
            (Link, IsDatagram, IsLast) = (native.Link, native.IsDatagram != 0, native.IsLast != 0);
            Bytes = bytes;
        }

        /// <summary>The link to write to.</summary>
        public Link Link { get; }

        /// <summary>What to write. The next tick's output overwrites it, so copy what you keep.</summary>
        public ReadOnlySpan<byte> Bytes { get; }

        /// <summary>Whether it is a datagram. Drop one that cannot be sent at once.</summary>
        public bool IsDatagram { get; }

        /// <summary>Whether to close the link once it is written. Its handle is stale already.</summary>
        public bool IsLast { get; }
    }

    /// <summary>A tick's output, for <c>foreach</c>. It lasts until the next tick.</summary>
    public unsafe ref struct Outbox
    {
        private readonly GameServer server;
        private readonly Lease lease;
        private readonly long term;
        private readonly NativeOutgoing* first;
        private readonly int count;
        private int taken;
        private ReadOnlySpan<byte> bytes;

        internal Outbox(GameServer server, Lease lease, NativeOutgoing* first, int count, ReadOnlySpan<byte> bytes)
        {
            (this.server, this.lease, term, this.count, taken) = (server, lease, lease.Term, count, 0);
            this.first = first;
            this.bytes = bytes;
            Current = default;
        }

        /// <summary>The one that was last moved to.</summary>
        public Outgoing Current { get; private set; }

        /// <summary>Itself.</summary>
        public Outbox GetEnumerator() => this;

        /// <summary>Moves to the next, if there is one.</summary>
        public bool MoveNext()
        {
            lease?.Check(term);
            if (taken == count) return false;
            NativeOutgoing next = first[taken++];
            GC.KeepAlive(server);
            Current = new Outgoing(next, bytes.Slice(0, (int)next.Length));
            bytes = bytes.Slice((int)next.Length);
            return true;
        }
    }
}
