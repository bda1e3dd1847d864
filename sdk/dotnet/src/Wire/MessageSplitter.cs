using System;

namespace Kenning.Client
{
    /// <summary>Cuts a byte stream into message bodies. It holds at most one unfinished message.</summary>
    internal sealed class MessageSplitter
    {
        private readonly Growable<byte> prefix = new Growable<byte>();
        private readonly Growable<byte> partial = new Growable<byte>();

        // 0 until a whole length has been read.
        private int length;

        public void Reset()
        {
            prefix.Clear();
            length = 0;
        }

        /// <summary>Consumes input up to the end of the next body, which is valid until the next call.</summary>
        public bool TryNext(ref ReadOnlySpan<byte> input, out ReadOnlySpan<byte> body)
        {
            body = default;
            while (length == 0)
            {
                if (input.IsEmpty) return false;
                AddToLength(input[0]);
                input = input.Slice(1);
            }

            ReadOnlySpan<byte> piece = input.Slice(0, Math.Min(input.Length, length - partial.Count));
            input = input.Slice(piece.Length);
            if (piece.Length < length)
            {
                partial.Append(piece);
                if (partial.Count < length) return false;
                piece = partial.Span;
            }

            body = piece;
            length = 0;
            return true;
        }

        private void AddToLength(byte next)
        {
            prefix.Add(next);
            if (next >= 0x80 && prefix.Count < 10) return;
            length = new Reader(prefix.Span).Below(Protocol.MaxServerBody + 1, "a message is over 262,144 bytes");
            Protocol.Require(length > 0, "a message is empty");
            prefix.Clear();
            partial.Clear();
        }
    }
}
