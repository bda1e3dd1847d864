using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>
    /// One session's unsettled commands, kept as encoded so that a resume can send them again unchanged.
    /// </summary>
    internal sealed class CommandQueue
    {
        public const int Limit = 1024;

        private readonly Dictionary<long, Writer> unsettled = new Dictionary<long, Writer>();
        private readonly Stack<Writer> spare = new Stack<Writer>();
        private readonly Queue<CommandResult> settled;
        private long oldest = 1;
        private long nextToSend = 1;
        private long next = 1;

        public CommandQueue(Queue<CommandResult> settled) => this.settled = settled;

        public long Next => next;

        public bool TryAdd(CommandBuilder command, Store store, double drawnTick, uint maxBody, out long sequence)
        {
            sequence = 0;
            if (unsettled.Count == Limit) return false;

            drawnTick = Math.Clamp(drawnTick, 0, Protocol.Var53Limit - 1);
            Writer body = spare.Count > 0 ? spare.Pop() : new Writer();
            body.Begin(ClientMessage.Command);
            body.Var((ulong)next);
            body.U8(store.Epoch);
            body.Var((ulong)store.Tick);
            body.Var((ulong)drawnTick);
            body.U8((byte)(drawnTick % 1 * 256));
            body.Var((ulong)command.Info.Index);
            body.Raw(command.Encoded);
            if (body.Length > maxBody)
            {
                throw new ArgumentException(
                    $"{command.Info} is {body.Length} bytes, and the server takes at most {maxBody}.");
            }

            sequence = next++;
            unsettled.Add(sequence, body);
            return true;
        }

        public void WriteDue(Writer outgoing)
        {
            for (; nextToSend < next; nextToSend++)
            {
                if (unsettled.TryGetValue(nextToSend, out Writer? body)) outgoing.Bytes(body.Span);
            }
        }

        public void ResendFrom(long sequence) => nextToSend = Math.Min(nextToSend, Math.Max(sequence, oldest));

        public void Settle(long sequence, CommandOutcome outcome, Refusal reason = Refusal.None)
        {
            if (!unsettled.Remove(sequence, out Writer? body)) return;
            spare.Push(body);
            settled.Enqueue(new CommandResult(sequence, outcome, reason));
        }

        public void SettleThrough(long last, CommandOutcome outcome)
        {
            for (; oldest <= last && oldest < next; oldest++) Settle(oldest, outcome);
        }
    }
}
