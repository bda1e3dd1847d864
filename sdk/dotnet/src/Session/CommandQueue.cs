using System;
using System.Collections.Generic;
using System.Linq;
using Kenning.Client.Binding;

namespace Kenning.Client
{
    /// <summary>
    /// One session's unsettled commands, kept as encoded so that a resume can send them again unchanged.
    /// </summary>
    internal sealed class CommandQueue
    {
        public const int Limit = 1024;

        // A body is empty if the server that the session has moved to could not take it.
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
            WriteHeader(body, next, store.Epoch, store.Tick, drawnTick, command.Info);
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
                if (unsettled.TryGetValue(nextToSend, out Writer? body) && body.Length > 0) outgoing.Bytes(body.Span);
            }
        }

        public void ResendFrom(long sequence) => nextToSend = Math.Min(nextToSend, Math.Max(sequence, oldest));

        /// <summary>Rewrites them for another server, even those it has had, which a later one may ask for.</summary>
        public void Move(Catalog from, Welcome welcome)
        {
            foreach (long sequence in unsettled.Keys.OrderBy(sequence => sequence).ToArray())
            {
                Writer body = unsettled[sequence];
                if (body.Length > 0 && TryRewrite(body, sequence, from, welcome)) continue;
                body.Clear();
                if (sequence >= nextToSend) Settle(sequence, CommandOutcome.Dropped);
            }
        }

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

        private static void WriteHeader(
            Writer body, long sequence, byte epoch, long appliedTick, double drawnTick, CommandDef command)
        {
            body.Begin(ClientMessage.Command);
            body.Var((ulong)sequence);
            body.U8(epoch);
            body.Var((ulong)appliedTick);
            body.Var((ulong)drawnTick);
            body.U8((byte)(drawnTick % 1 * 256));
            body.Var((ulong)command.Index);
        }

        private static bool TryRewrite(Writer body, long sequence, Catalog from, Welcome welcome)
        {
            var reader = new Reader(body.Span);
            // The header, up to the command's index.
            _ = (reader.U8(), reader.Var53(), reader.U8(), reader.Var53(), reader.Var53(), reader.U8());
            CommandDef old = from.Commands[(int)reader.Var32()];
            if (Declaration.Named(welcome.Catalog.Commands, old.Name) is not CommandDef command) return false;
            byte[]? values = command == old ? reader.Rest.ToArray() : Recoder.Recode(ref reader, old, command);
            if (values == null) return false;
            WriteHeader(body, sequence, 0, 0, welcome.Tick, command);
            body.Raw(values);
            return body.Length <= welcome.MaxClientBody;
        }
    }
}
