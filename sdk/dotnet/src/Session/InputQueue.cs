using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>One session's inputs, from when they are made until an owner state reflects them.</summary>
    internal sealed class InputQueue
    {
        // What a message's inputs may count for, so that it fits the least datagram beside a Receipt.
        private const int MessageBytes = 384;
        private const int BytesAnInput = 16;
        private const int SecondsKept = 2;
        private const int MoreKept = 16;
        private const double DrawnParts = 256;

        // Their numbers run up to Last.
        private readonly Growable<PendingInput> pending = new Growable<PendingInput>();

        // By command.
        private readonly Stack<MadeInput>?[] spare;
        private readonly int limit;

        // How many of the newest have not been sent.
        private int unsent;

        public InputQueue(Catalog catalog, long last)
        {
            Last = last;
            Pacer = new InputPacer(catalog.TickHz);
            spare = catalog.HasInputs ? new Stack<MadeInput>?[catalog.Commands.Count] : Array.Empty<Stack<MadeInput>>();
            limit = SecondsKept * catalog.TickHz + MoreKept;
        }

        public InputPacer Pacer { get; }

        public long Last { get; private set; }

        public bool HasUnsent => unsent > 0;

        public ReadOnlySpan<PendingInput> Pending => pending.Span;

        /// <summary>Gives its number.</summary>
        public long Add(CommandBuilder input, long appliedTick, double drawnTick, double now)
        {
            ReadOnlySpan<byte> fields = input.Encoded;
            if (fields.Length > Protocol.MaxInputBytes)
            {
                throw new ArgumentException(
                    $"{input.Info} is {fields.Length} bytes, and an input takes at most {Protocol.MaxInputBytes}.");
            }

            if (pending.Count == limit) RemoveOldest(1);
            Stack<MadeInput> unused = spare[input.Info.Index] ??= new Stack<MadeInput>();
            MadeInput made = unused.Count > 0 ? unused.Pop() : new MadeInput(input.Info);
            made.Begin(++Last, fields);
            (made.AppliedTick, made.DrawnTick, made.Steered) = (appliedTick, drawnTick, Pacer.Steered);
            made.Due = Pacer.Take(now);
            pending.Add(new PendingInput(made, isReplay: false));
            unsent++;
            return Last;
        }

        public void SettleThrough(long number, sbyte pace)
        {
            long index = number - (Last + 1 - pending.Count);
            if (index < 0) return;
            if (index < pending.Count) Pacer.Steer(pending[(int)index].Made.Steered, pace);
            RemoveOldest((int)Math.Min(index + 1, pending.Count));
        }

        /// <summary>For a new link, on which they would be stale.</summary>
        public void Forget()
        {
            RemoveOldest(pending.Count);
            Pacer.Restart();
        }

        /// <summary>For when the datagrams that had them may not have got through.</summary>
        public void Resend() => unsent = pending.Count;

        /// <summary>
        /// Appends a message with the next that are unsent, and with <paramref name="repeats"/> as many before them as
        /// fit. With none it appends nothing.
        /// </summary>
        public void Write(Writer outgoing, Writer body, bool repeats)
        {
            int start = pending.Count - unsent, end = start, bytes = 0;
            while (end < pending.Count && (bytes += CountsFor(end)) <= MessageBytes) end++;
            unsent = pending.Count - end;
            while (repeats && start > 0 && (bytes += CountsFor(start - 1)) <= MessageBytes) start--;
            if (start == end) return;

            body.Begin(ClientMessage.Inputs);
            body.Var((ulong)pending[start].Number);
            body.Packed((ulong)Nearest(pending[end - 1].Made.Due * 1000 % 65_536), 16);
            for (int index = start; index < end; index++)
            {
                WriteInput(body, pending[index].Made, index > start ? pending[index - 1].Made : null);
            }

            outgoing.Bytes(body.Span);
        }

        private static void WriteInput(Writer body, MadeInput input, MadeInput? before)
        {
            bool isSame = before?.Info == input.Info && before.Encoded.SequenceEqual(input.Encoded);
            body.Var(isSame ? 0 : (ulong)input.Info.Index + 1);
            body.Var((ulong)Math.Max(0, input.AppliedTick - (before?.AppliedTick ?? 0)));
            double behind = (input.AppliedTick - input.DrawnTick) * DrawnParts;
            body.Zig(Nearest(Math.Clamp(behind, int.MinValue, int.MaxValue)));
            if (!isSame) body.Raw(input.Encoded);
        }

        private static long Nearest(double value) => (long)Math.Round(value, MidpointRounding.AwayFromZero);

        private int CountsFor(int index) => BytesAnInput + pending[index].Made.Encoded.Length;

        private void RemoveOldest(int count)
        {
            foreach (PendingInput gone in Pending.Slice(0, count)) spare[gone.Info.Index]!.Push(gone.Made);
            Pending.Slice(count).CopyTo(pending.Span);
            pending.Truncate(pending.Count - count);
            unsent = Math.Min(unsent, pending.Count);
        }
    }
}
