using System;

namespace Kenning.Client
{
    /// <summary>
    /// The world as of the render time: a second store, which applies each frame when the render tick reaches it. So an
    /// entity leaves, a field changes and an event happens just as the movers are drawn at that tick.
    /// </summary>
    public sealed class Timeline
    {
        // About what an entry takes, so that empty frames count against the limit too.
        private const int EntryBytes = 96;

        private readonly Ring<Entry> entries = new Ring<Entry>();

        // The waiting frames and datagrams, end to end, and the ticks of those that are frames.
        private readonly ByteQueue contents = new ByteQueue();
        private readonly Ring<long> frameTicks = new Ring<long>();

        // The newest store has acted on these already.
        private readonly Growable<Reply> replies = new Growable<Reply>();
        private readonly Callbacks callbacks;
        private readonly Handlers<Action<Store>> onFrameApplied = new Handlers<Action<Store>>();
        private readonly Handlers<Action> onSessionEnded = new Handlers<Action>();
        private readonly int limit;

        // How many entries end or move a session. All before the last of those are due at once, and have no paths.
        private int endings;

        internal Timeline(ClientOptions options, Ring<EntityPath> handover, Callbacks callbacks)
        {
            Store = new Store(options, handover, isDelayed: true);
            (limit, this.callbacks) = (options.MaxTimelineBytes, callbacks);
        }

        /// <summary>The render tick reached a frame. Read its changes and events now: more may be due.</summary>
        public event Action<Store>? FrameApplied
        {
            add => onFrameApplied.Add(value);
            remove => onFrameApplied.Remove(value);
        }

        /// <summary>The session is over, all of its frames have been handed over, and the store is empty.</summary>
        public event Action? SessionEnded
        {
            add => onSessionEnded.Add(value);
            remove => onSessionEnded.Remove(value);
        }

        private enum Kind { Frame, Datagram, ForgetDatagrams, Start, Move, End }

        /// <summary>
        /// What the client's own store was after the last frame that came due. An entity that has since left can still
        /// be drawn from it. It has its own tables and rows.
        /// </summary>
        public Store Store { get; }

        internal void StartSession(Session session)
        {
            entries.Add(new Entry { Kind = Kind.Start, Catalog = session.Welcome.Catalog, Paths = session.Paths });
            RequireRoom(0);
        }

        internal void MoveSession(Session session)
        {
            entries.Add(new Entry { Kind = Kind.Move, Catalog = session.Welcome.Catalog, Paths = session.Paths });
            endings++;
            Store.Paths = null;
            RequireRoom(0);
        }

        internal void EndSession()
        {
            entries.Add(new Entry { Kind = Kind.End });
            endings++;
            Store.Paths = null;
        }

        internal void RequireRoom(int frameBytes) => Protocol.RequireWithin(
            (long)entries.Count * EntryBytes + contents.Count + frameBytes,
            limit,
            "bytes waiting in the timeline (MaxTimelineBytes)");

        /// <summary>Keeps a frame that the newest store has applied.</summary>
        internal void Add(in FrameHeader header, ReadOnlySpan<byte> content)
        {
            contents.Add(content);
            frameTicks.Add(header.Tick);
            entries.Add(new Entry { Kind = Kind.Frame, Header = header, Length = content.Length });
        }

        internal void Add(in DatagramHeader header, ReadOnlySpan<byte> blocks)
        {
            contents.Add(blocks);
            entries.Add(new Entry { Kind = Kind.Datagram, Datagram = header, Length = blocks.Length });
        }

        internal void ForgetDatagrams()
        {
            if (entries.Count > 0 && entries.Last.Kind == Kind.ForgetDatagrams) return;
            entries.Add(new Entry { Kind = Kind.ForgetDatagrams });
        }

        internal void Advance(double renderTick)
        {
            while (entries.Count > 0 && (endings > 0 || IsDue(entries[0], renderTick)))
            {
                Entry entry = entries.RemoveFirst();
                switch (entry.Kind)
                {
                    case Kind.Start:
                        Store.StartSession(entry.Catalog!, endings == 0 ? entry.Paths : null);
                        break;
                    case Kind.Move:
                        Store.Move(entry.Catalog!, --endings == 0 ? entry.Paths : null);
                        callbacks.Raise(onFrameApplied, Store);
                        break;
                    case Kind.Frame:
                        var content = new Reader(contents.Take(entry.Length));
                        frameTicks.RemoveFirst();
                        replies.Clear();
                        Store.Apply(entry.Header, ref content, replies);
                        callbacks.Raise(onFrameApplied, Store);
                        break;
                    case Kind.Datagram:
                        replies.Clear();
                        Store.ApplyDatagram(entry.Datagram, contents.Take(entry.Length), replies);
                        callbacks.Raise(onFrameApplied, Store);
                        break;
                    case Kind.ForgetDatagrams:
                        Store.ForgetDatagrams();
                        break;
                    case Kind.End:
                        endings--;
                        Store.Clear();
                        callbacks.Raise(onSessionEnded);
                        break;
                }
            }
        }

        // Datagrams that overtook a frame do not hold it up.
        private bool IsDue(in Entry first, double renderTick) => first.Kind switch
        {
            Kind.Frame => first.Header.Tick <= renderTick,
            Kind.Datagram => first.Datagram.Tick <= renderTick || (frameTicks.Count > 0 && frameTicks[0] <= renderTick),
            _ => true,
        };

        private struct Entry
        {
            public Kind Kind;
            public FrameHeader Header;
            public DatagramHeader Datagram;
            public int Length;
            public Catalog? Catalog;
            public Paths? Paths;
        }
    }
}
