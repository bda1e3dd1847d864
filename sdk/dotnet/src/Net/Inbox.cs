using System;

namespace Kenning.Client
{
    /// <summary>
    /// Reads and datagrams that wait for a poll, and when they came. Timed by the poll, they would make every link look
    /// as jittery as the game's frames are long.
    /// </summary>
    internal sealed class Inbox
    {
        // Past it, a read is joined to the one before. That one then seems late, which never misleads the clock.
        private const int MaxReads = 1024;

        private readonly Growable<byte> bytes;
        private readonly Growable<(int Length, double At, bool IsDatagram)> reads =
            new Growable<(int, double, bool)>(MaxReads);

        public Inbox(int capacity) => bytes = new Growable<byte>(capacity);

        public int Count => bytes.Count;

        public ReadOnlySpan<byte> Bytes => bytes.Span;

        public ReadOnlySpan<(int Length, double At, bool IsDatagram)> Reads => reads.Span;

        public void Add(ReadOnlySpan<byte> read, double at)
        {
            bytes.Append(read);
            if (reads.Count < MaxReads) reads.Add((read.Length, at, false));
            else reads[MaxReads - 1] = (reads[MaxReads - 1].Length + read.Length, at, false);
        }

        /// <summary>With too many reads waiting it is lost. The last place is the stream's, to be joined to.</summary>
        public void AddDatagram(ReadOnlySpan<byte> datagram, double at)
        {
            if (reads.Count >= MaxReads - 1) return;
            bytes.Append(datagram);
            reads.Add((datagram.Length, at, true));
        }

        public void Clear()
        {
            bytes.Clear();
            reads.Clear();
        }
    }
}
